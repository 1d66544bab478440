/* Sets up the workers and their queues, and adds up their counts. */
#include "dispatch/runtime.h"

#include "base/random.h"

#include <string.h>

enum { WORKER_RING = 1 << 10, SMALL_WORKER_RING = 1 << 6, MANY_CORES = 1 << 10, COMMON_RING = 1 << 14 };

void *hd_aligned_zeros(size_t alignment, size_t bytes)
{
    bytes = (bytes + alignment - 1) / alignment * alignment;
    void *memory = aligned_alloc(alignment, bytes);
    return memory ? memset(memory, 0, bytes) : NULL;
}

static void set_up_worker(hd_runtime *rt, int index)
{
    const hd_seat *seat = &rt->machine.seats[index];
    hd_worker *worker = &rt->workers[index];
    worker->rt = rt;
    worker->index = index;
    worker->role = index < rt->machine.core_count     ? HD_CPU_WORKER
                   : index < rt->machine.worker_count ? HD_DEVICE_WORKER
                                                      : HD_SERVICE_WORKER;
    worker->device = seat->device;
    worker->info = seat->info;
    worker->core = seat->core;
    worker->bound = seat->bound;
    worker->moves = seat->moves;
    worker->random = hd_mix(rt->options.seed) + (uint64_t)index;
    worker->sched = (heddle_sched){
        .rt = rt, .worker = worker, .ring = worker->role == HD_CPU_WORKER ? &worker->ring : NULL};
    atomic_init(&worker->idle, true);
    hd_queue *sources[HD_SOURCES] = {&worker->own, &worker->deque, &rt->by_kind[worker->info.kind],
                                     &rt->shared, &rt->inbox};
    memcpy(worker->sources, sources, sizeof sources);
    hd_queue_open(&worker->own);
    hd_queue_open(&worker->deque);
    hd_bell_init(&worker->bell);
}

int hd_workers_open(hd_runtime *rt)
{
    const hd_machine *machine = &rt->machine;
    if (!(rt->workers = hd_aligned_zeros(_Alignof(hd_worker),
                                         ((size_t)machine->worker_count + 1) * sizeof *rt->workers)))
        return hd_no_memory();
    hd_queue_open(&rt->shared);
    hd_queue_open(&rt->inbox);
    for (int kind = 0; kind < HEDDLE_KINDS; kind++)
        hd_queue_open(&rt->by_kind[kind]);
    for (int w = 0; w <= machine->worker_count; w++)
        set_up_worker(rt, w);
    for (int w = 0; w < machine->core_count; w++)
        if (!hd_ring_open(&rt->workers[w].ring,
                          machine->core_count > MANY_CORES ? SMALL_WORKER_RING : WORKER_RING))
            return hd_no_memory();
    if (machine->cpu_count != machine->worker_count)
        return 0;
    rt->shared.keyless = &rt->shared_ring;
    return hd_ring_open(&rt->shared_ring, COMMON_RING) ? 0 : hd_no_memory();
}

int hd_intakes_open(hd_runtime *rt)
{
    int count = rt->graph.shard_count, spare = count - HD_PROGRAM_SHARDS;
    if (!(rt->intakes = hd_aligned_zeros(_Alignof(hd_intake), (size_t)count * sizeof *rt->intakes)))
        return hd_no_memory();
    for (int i = 0; i < count; i++) {
        rt->intakes[i].shard = &rt->graph.shards[i];
        atomic_init(&rt->intakes[i].core, -1);
    }
    for (int w = 0; w <= rt->machine.worker_count; w++)
        rt->workers[w].shard = &rt->graph.shards[spare > 0 ? HD_PROGRAM_SHARDS + w % spare : 0];
    return 0;
}

void hd_open_ring_of(hd_runtime *rt, hd_intake *intake)
{
    assert(hd_is_locked(&intake->shard->lock));
    /* A task that does not fit goes in the locked inbox, and overtakes. A simulation fills its whole window.
     */
    if (!hd_ring_open(&intake->ring, rt->machine.clock.simulated ? 4 * COMMON_RING : COMMON_RING))
        return;
    hd_lock_take(&rt->holds_lock);
    int count = hd_load(rt->open_intake_count, relaxed);
    rt->open_intakes[count] = intake;
    hd_set(rt->open_intake_count, count + 1,
           seq_cst); /* pairs with a worker's announcing that it will sleep */
    hd_unlock(&rt->holds_lock);
}

int hd_find_team(hd_runtime *rt, const hd_team *within, const int *workers, size_t count, hd_team **found)
{
    enum { MOST_TEAMS = 1024 }; /* each costs its members a look whenever they take a task */
    size_t all = (size_t)rt->machine.worker_count;
    for (size_t i = 0; i < count; i++)
        if (workers[i] < 0 || (size_t)workers[i] >= all || (within && !within->has[workers[i]]))
            return heddle_fail(HEDDLE_BAD_ARGUMENT, "there is no worker %d%s", workers[i],
                               within ? " in the outer group" : "");
    hd_team *team = hd_aligned_zeros(_Alignof(hd_team), sizeof *team + all);
    if (!team)
        return hd_no_memory();
    for (size_t i = 0; i < count; i++)
        team->has[workers[i]] = true;
    hd_queue_open(&team->queue);
    int teams = 0;
    hd_lock_take(&rt->holds_lock);
    team->next = hd_load(rt->teams, relaxed);
    for (*found = team->next; *found && memcmp((*found)->has, team->has, all) != 0; *found = (*found)->next)
        teams++;
    if (!*found && teams < MOST_TEAMS)
        hd_set(rt->teams, *found = team, seq_cst); /* pairs with a worker's announcing that it will sleep */
    hd_unlock(&rt->holds_lock);
    if (*found != team)
        free(team);
    return *found
               ? 0
               : heddle_fail(HEDDLE_BAD_ARGUMENT,
                             "a runtime's groups can have at most %d different sets of workers", MOST_TEAMS);
}

static void close_worker(hd_worker *worker)
{
    hd_queue_close(&worker->own);
    hd_queue_close(&worker->deque);
    hd_bell_destroy(&worker->bell);
    free(worker->ring.slots);
    free(worker->victims);
    free(worker->lanes);
    for (hd_scope *spare; (spare = worker->spare_scopes); free(spare))
        worker->spare_scopes = spare->outer;
}

void hd_workers_close(hd_runtime *rt)
{
    for (int w = 0; rt->workers && w <= rt->machine.worker_count; w++)
        close_worker(&rt->workers[w]);
    hd_queue_close(&rt->shared);
    hd_queue_close(&rt->inbox);
    for (int kind = 0; kind < HEDDLE_KINDS; kind++)
        hd_queue_close(&rt->by_kind[kind]);
    for (hd_team *team = hd_load(rt->teams, relaxed), *next; team; team = next) {
        next = team->next;
        hd_queue_close(&team->queue);
        free(team);
    }
    for (int i = 0; i < hd_load(rt->open_intake_count, relaxed); i++)
        free(rt->open_intakes[i]->ring.slots);
    free(rt->intakes);
    free(rt->shared_ring.slots);
    free(rt->workers);
}

uint64_t hd_ended(hd_runtime *rt)
{
    uint64_t ended = hd_load(rt->ended_elsewhere, seq_cst) + hd_load(rt->ended_internal, seq_cst);
    for (hd_worker *worker = rt->workers, *last = hd_service_worker(rt); worker <= last; worker++)
        ended += hd_load(worker->ended, seq_cst);
    return ended;
}

uint64_t hd_progress_mark(hd_runtime *rt)
{
    uint64_t mark =
        hd_ended(rt) + hd_graph_submitted(&rt->graph) + hd_load(rt->children_ended_elsewhere, relaxed);
    for (int w = 0; w <= rt->machine.worker_count; w++)
        mark += hd_load(rt->workers[w].children_ended, relaxed);
    for (int i = 0; i < rt->graph.shard_count; i++)
        mark += hd_load(rt->graph.shards[i].children, relaxed);
    return mark - ((uint64_t)hd_load(rt->policy.held, seq_cst) << 32);
}
