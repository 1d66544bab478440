#include "workers/simulate.h"

#include "dispatch/children.h"
#include "dispatch/sources.h"
#include "dispatch/take.h"
#include "dispatch/wake.h"
#include "run/stage.h"
#include "workers/core.h"
#include "workers/device.h"
#include "workers/issue.h"
#include "workers/simulated.h"
#include "workers/stopwatch.h"
#include "workers/watch.h"

/* The order in which real workers would get to a task: the one that has just released it, those that are
 * looking for work, and last those that already have some. */
enum { RANK_FREED, RANK_IDLE, RANK_LOADED, RANKS };

typedef struct hd_simulation {
    pthread_mutex_t mutex; /* for all of it, and for the workers */
    size_t words;          /* of the runtime's `runnable` */
    uint64_t *marked;      /* as that, for the simulator's own marks, which so need no locked instruction */
    double *due;           /* when each worker must next be polled */
    int *order;            /* for each rank, the workers to step in this round */
    hd_list staging;       /* the workers that have staged tasks */
    unsigned store_epoch;
    hd_watchdog watch; /* one for all blocked threads, or each would take the others' looks for progress */
    hd_stopwatch stopwatch; /* for the policy */
    hd_simulated workers[];
} hd_simulation;

int hd_simulation_open(hd_runtime *rt)
{
    size_t workers = (size_t)rt->machine.worker_count + 1;
    hd_simulation *sim = rt->simulation = calloc(1, sizeof *sim + workers * sizeof *sim->workers);
    if (!sim)
        return hd_no_memory();
    pthread_mutex_init(&sim->mutex, NULL);
    sim->words = (workers + 63) / 64;
    rt->runnable = calloc(sim->words, sizeof *rt->runnable);
    sim->marked = calloc(sim->words, sizeof *sim->marked);
    sim->due = calloc(workers, sizeof *sim->due);
    sim->order = calloc(RANKS * workers, sizeof *sim->order);
    int status = rt->runnable && sim->marked && sim->due && sim->order ? 0 : hd_no_memory();
    for (size_t w = 0; w < workers && !status; w++) {
        hd_worker *worker = sim->workers[w].worker = &rt->workers[w];
        worker->simulated = &sim->workers[w];
        sim->due[w] = INFINITY;
        hd_set(worker->state, HD_ASLEEP, relaxed); /* for good, so that every wake-up marks it */
        if (rt->options.bodies && worker->role != HD_SERVICE_WORKER)
            status = hd_simulated_start(worker);
    }
    return status;
}

void hd_simulation_close(hd_runtime *rt)
{
    hd_simulation *sim = rt->simulation;
    if (!sim)
        return;
    for (int w = 0; w <= rt->machine.worker_count && rt->workers[w].simulated; w++)
        hd_simulated_stop(&rt->workers[w]);
    pthread_mutex_destroy(&sim->mutex);
    free(rt->runnable);
    free(sim->marked);
    free(sim->due);
    free(sim->order);
    free(sim);
}

double hd_time_policy(hd_runtime *rt)
{
    return hd_stopwatch_read(&rt->simulation->stopwatch, &rt->policy);
}

static bool is_empty(const hd_worker *worker)
{
    return !worker->staged_count && !worker->in_flight;
}

static void mark(const hd_worker *worker)
{
    worker->rt->simulation->marked[worker->index / 64] |= (uint64_t)1 << worker->index % 64;
}

static void set_due(hd_worker *worker, double time)
{
    double *due = &worker->rt->simulation->due[worker->index];
    *due = time < *due ? time : *due;
}

/* Polls a worker, which then makes a step whatever it is offered. */
static bool poll(hd_worker *worker)
{
    hd_simulated *own = worker->simulated;
    worker->rt->simulation->due[worker->index] = INFINITY;
    bool moved;
    if (worker->role == HD_CPU_WORKER) {
        moved = hd_pump_copies(worker);
        moved |= hd_core_poll(worker);
    } else { /* a device's lanes stand still while a body of its waits */
        moved = own->parked ? hd_pump_copies(worker) : hd_device_poll(worker);
    }
    own->freed |= moved && is_empty(worker);
    own->polled = true;
    mark(worker);
    return moved;
}

static void poll_due(hd_runtime *rt)
{
    const double *due = rt->simulation->due, now = hd_load(rt->machine.clock.virtual_now, relaxed);
    for (int w = 0, last = rt->machine.worker_count; w <= last; w++)
        if (due[w] <= now)
            poll(&rt->workers[w]);
}

static bool poll_store(hd_runtime *rt)
{
    hd_store *store = &rt->store;
    hd_simulation *sim = rt->simulation;
    bool progress = false;
    while (sim->store_epoch != hd_load(store->epoch, acquire)) {
        sim->store_epoch = hd_load(store->epoch, acquire);
        for (hd_memory *memory = store->memories + 1; memory < store->memories + store->memory_count;
             memory++) {
            hd_simulated *mover = &sim->workers[memory->mover];
            unsigned requests = hd_load(memory->requests_made, relaxed);
            if (requests != mover->requests_seen) {
                mover->requests_seen = requests;
                progress |= poll(mover->worker);
            }
        }
        for (hd_link *link = sim->staging.first; link; link = link->next) {
            hd_worker *worker = hd_container(link, hd_simulated, staging)->worker;
            if (hd_staged_can_retry(worker))
                mark(worker);
        }
    }
    return progress;
}

/* `found_none` has a bit for each kind that has found nothing to steal, since looking takes a visit to every
 * worker. */
static bool sees_work(hd_worker *worker, unsigned *found_none)
{
    hd_runtime *rt = worker->rt;
    unsigned kind = 1U << worker->info.kind;
    if (worker->role == HD_CPU_WORKER && (hd_intakes_have_tasks(rt) || hd_child_visible(worker, NULL)))
        return true;
    if (*found_none & kind || worker->role == HD_SERVICE_WORKER || !hd_load(rt->steals, relaxed))
        return hd_work_offered(worker);
    bool sees = hd_work_visible(worker);
    *found_none |= sees ? 0 : kind;
    return sees;
}

static bool step_core(hd_worker *worker)
{
    return hd_core_step(worker, NULL, true) == HD_MOVED;
}

static bool has_room(hd_worker *worker)
{
    return worker->role == HD_CPU_WORKER ? !worker->in_flight : hd_device_has_room(worker);
}

static bool may_move(hd_worker *worker, unsigned *found_none)
{
    const hd_simulated *own = worker->simulated;
    if (worker->role != HD_SERVICE_WORKER && hd_is_paused(worker->rt))
        return false;
    if (worker->role != HD_CPU_WORKER)
        return own->polled || own->parked || hd_staged_may_move(worker) ||
               (!own->full && sees_work(worker, found_none));
    return !worker->in_flight && (own->polled || own->parked || hd_load(worker->rt->gangs, relaxed) ||
                                  hd_staged_may_move(worker) || sees_work(worker, found_none));
}

static bool step_worker(hd_worker *worker, unsigned *found_none)
{
    hd_simulated *own = worker->simulated;
    hd_list *staging = &worker->rt->simulation->staging;
    bool steps = may_move(worker, found_none), was_parked = own->parked, polled = own->polled;
    own->polled = own->freed = false;
    if (!steps && !polled)
        return false;
    bool moved =
        steps && hd_simulated_step(worker, worker->role == HD_CPU_WORKER ? step_core : hd_device_issue);
    *found_none = moved ? 0 : *found_none;
    own->full = !has_room(worker);
    own->loaded = !is_empty(worker);
    if (!worker->staged.first)
        hd_list_forget(staging, &own->staging);
    else if (!hd_list_has(staging, &own->staging))
        hd_list_append(staging, &own->staging);
    if (moved && !own->full) /* it takes one task a step */
        mark(worker);
    if (was_parked && !own->parked && worker->role == HD_DEVICE_WORKER)
        set_due(worker, hd_load(worker->rt->machine.clock.virtual_now, relaxed));
    if (hd_is_busy(worker))
        set_due(worker, worker->device->driver->next_event(worker->device));
    return moved;
}

static bool step_runnable(hd_runtime *rt)
{
    hd_simulation *sim = rt->simulation;
    size_t workers = (size_t)rt->machine.worker_count + 1, counts[RANKS] = {0};
    bool all = hd_load(rt->all_runnable, relaxed) && hd_exchange(rt->all_runnable, false, acquire);
    for (size_t word = 0; word < sim->words; word++) {
        uint64_t bits =
            hd_load(rt->runnable[word], relaxed) ? hd_exchange(rt->runnable[word], 0, acquire) : 0;
        bits |= sim->marked[word];
        sim->marked[word] = 0;
        for (bits = all ? UINT64_MAX : bits; bits; bits &= bits - 1) {
            size_t w = 64 * word + (size_t)__builtin_ctzll(bits);
            if (w >= workers)
                break;
            size_t rank = sim->workers[w].freed    ? RANK_FREED
                          : sim->workers[w].loaded ? RANK_LOADED
                                                   : RANK_IDLE;
            sim->order[rank * workers + counts[rank]++] = (int)w;
        }
    }
    bool progress = false;
    unsigned found_none = 0;
    for (size_t rank = 0; rank < RANKS; rank++)
        for (size_t i = 0; i < counts[rank]; i++)
            progress |= step_worker(&rt->workers[sim->order[rank * workers + i]], &found_none);
    return progress;
}

static bool has_runnable(hd_runtime *rt)
{
    hd_simulation *sim = rt->simulation;
    bool has = hd_load(rt->all_runnable, relaxed) || sim->store_epoch != hd_load(rt->store.epoch, relaxed);
    for (size_t word = 0; word < sim->words; word++)
        has |= (sim->marked[word] | hd_load(rt->runnable[word], relaxed)) != 0;
    return has;
}

static double next_instant(const hd_runtime *rt)
{
    double next = INFINITY;
    for (int w = 0; w <= rt->machine.worker_count; w++)
        next = rt->simulation->due[w] < next ? rt->simulation->due[w] : next;
    return next;
}

/* Does all that can be done at this instant without another end. */
static bool settle(hd_runtime *rt)
{
    bool progress = false;
    while (has_runnable(rt)) {
        progress |= poll_store(rt);
        progress |= step_runnable(rt);
    }
    return progress;
}

/* Each does what its thread would after a while with nothing to do. */
static bool time_out_all(hd_runtime *rt)
{
    bool progress = false;
    for (hd_worker *worker = rt->workers; worker <= hd_service_worker(rt); worker++) {
        if (worker->starved_count)
            hd_owe_retry(worker);
        worker->simulated->stuck = true;
        progress |= poll(worker);
    }
    progress |= step_runnable(rt);
    for (hd_worker *worker = rt->workers; worker <= hd_service_worker(rt); worker++)
        worker->simulated->stuck = false;
    return settle(rt) || progress || next_instant(rt) < INFINITY;
}

static bool step(hd_runtime *rt, double until)
{
    if (settle(rt))
        return true;
    double next = next_instant(rt);
    if (next == INFINITY)
        return time_out_all(rt);
    hd_set(rt->machine.clock.virtual_now,
           fmin(next, fmax(until, hd_load(rt->machine.clock.virtual_now, relaxed))), relaxed);
    poll_due(rt); /* all that ends at one instant is seen before anything is chosen at that instant */
    return next <= until;
}

bool hd_simulate_step(hd_runtime *rt, double until)
{
    pthread_mutex_lock(&rt->simulation->mutex);
    bool progress = step(rt, until);
    pthread_mutex_unlock(&rt->simulation->mutex);
    return progress;
}

void hd_simulate_watchdog(hd_runtime *rt)
{
    pthread_mutex_lock(&rt->simulation->mutex);
    hd_watchdog_check(&(heddle_sched){.rt = rt}, &rt->simulation->watch);
    pthread_mutex_unlock(&rt->simulation->mutex);
}
