/* Steps the workers of a simulation, and advances its clock when none can move. Most workers have nothing to
 * do at most instants, so only those are stepped that something has stirred: the wake-ups that a thread would
 * get, news from the store, or an end of their own. */
#include "engine/lanes.h"

/* The order in which real workers would get to a task: the one that has just released it, those that are
 * looking for work, and last those that already have some. */
enum { TURN_FREED, TURN_IDLE, TURN_LOADED, TURNS };

hd_route hd_simulated_route(const heddle_runtime *rt, int from, int to)
{
    hd_device *any = rt->workers[0].device;
    return any->driver->route(any, rt->store.memories[from].device, rt->store.memories[to].device);
}

/* Policies ask for dozens of routes for each task. */
static int tabulate_routes(heddle_runtime *rt)
{
    enum { MOST_MEMORIES = 128 };
    int count = rt->store.memory_count;
    if (count > MOST_MEMORIES)
        return 0;
    hd_route *routes = rt->simulation.routes = calloc((size_t)count * (size_t)count, sizeof *routes);
    for (int from = 0; routes && from < count; from++)
        for (int to = 0; to < count; to++)
            if (from != rt->store.disk && to != rt->store.disk)
                routes[from * count + to] = hd_simulated_route(rt, from, to);
    return routes ? 0 : hd_no_memory();
}

int hd_simulation_open(heddle_runtime *rt)
{
    hd_simulation *sim = &rt->simulation;
    size_t workers = (size_t)rt->worker_count + 1;
    sim->words = (workers + 63) / 64;
    sim->stirred = calloc(sim->words, sizeof *sim->stirred);
    sim->due = calloc(workers, sizeof *sim->due);
    sim->turns = calloc(TURNS * workers, sizeof *sim->turns);
    if (!sim->stirred || !sim->due || !sim->turns)
        return hd_no_memory();
    for (size_t w = 0; w < workers; w++) {
        sim->due[w] = INFINITY;
        hd_store(rt->workers[w].state, HD_ASLEEP, relaxed); /* for good, so that every wake-up comes here */
    }
    return tabulate_routes(rt);
}

void hd_simulation_close(heddle_runtime *rt)
{
    free(rt->simulation.stirred);
    free(rt->simulation.due);
    free(rt->simulation.turns);
    free(rt->simulation.routes);
}

void hd_stir(hd_worker *worker)
{
    _Atomic uint64_t *word = &worker->rt->simulation.stirred[worker->index / 64];
    uint64_t bit = (uint64_t)1 << worker->index % 64;
    if (!(hd_load(*word, relaxed) & bit))
        atomic_fetch_or_explicit(word, bit, memory_order_release);
}

void hd_stir_all(heddle_runtime *rt)
{
    hd_store(rt->simulation.all_stirred, true, release);
}

static bool is_empty(const hd_worker *worker)
{
    return !worker->staged_count && (worker->role == HD_STEWARD || !hd_lanes_load(worker).launches);
}

static void set_due(hd_worker *worker)
{
    heddle_runtime *rt = worker->rt;
    double *due = &rt->simulation.due[worker->index];
    double next = worker->owes_poll && !worker->stepping ? hd_load(rt->clock.virtual_now, relaxed)
                  : hd_device_is_busy(worker)            ? worker->device->driver->next_event(worker->device)
                                                         : INFINITY;
    *due = next < *due ? next : *due;
}

/* Polls a worker, which then takes a turn whatever it is offered. */
static bool poll(hd_worker *worker)
{
    worker->rt->simulation.due[worker->index] = INFINITY;
    worker->owes_poll = worker->stepping; /* its lanes stand still while a body of its waits */
    bool moved = hd_device_poll(worker);
    worker->freed |= moved && is_empty(worker);
    worker->polled = true;
    hd_stir(worker);
    return moved;
}

static void poll_due(heddle_runtime *rt)
{
    for (int w = 0; w <= rt->worker_count; w++)
        if (rt->simulation.due[w] <= hd_load(rt->clock.virtual_now, relaxed))
            poll(&rt->workers[w]);
}

static bool hear_store(heddle_runtime *rt)
{
    hd_store *store = &rt->store;
    bool progress = false;
    while (rt->simulation.store_epoch != hd_load(store->epoch, acquire)) {
        rt->simulation.store_epoch = hd_load(store->epoch, acquire);
        for (hd_memory *memory = store->memories + 1; memory < store->memories + store->memory_count;
             memory++) {
            hd_worker *mover = &rt->workers[memory->mover];
            unsigned errands = hd_load(memory->errands_given, relaxed);
            if (errands != mover->errands_seen) {
                mover->errands_seen = errands;
                progress |= poll(mover);
            }
        }
        for (hd_link *link = rt->simulation.staging.first; link; link = link->next) {
            hd_worker *worker = hd_container(link, hd_worker, staging);
            if (hd_staged_can_retry(worker))
                hd_stir(worker);
        }
    }
    return progress;
}

/* `barren` has a bit for each kind that has found nothing to steal, since looking takes a visit to every
 * worker. */
static bool sees_work(hd_worker *worker, unsigned *barren)
{
    unsigned kind = 1U << worker->info.kind;
    if (*barren & kind || worker->role == HD_STEWARD || !hd_load(worker->rt->steals, relaxed))
        return hd_work_offered(worker);
    bool sees = hd_work_visible(worker);
    *barren |= sees ? 0 : kind;
    return sees;
}

static bool take_turn(hd_worker *worker, unsigned *barren)
{
    hd_list *staging = &worker->rt->simulation.staging;
    bool polled = worker->polled;
    worker->polled = worker->freed = false;
    if (!polled && !hd_staged_may_move(worker) && (worker->full || !sees_work(worker, barren)))
        return false;
    bool moved = hd_device_issue(worker);
    *barren = moved ? 0 : *barren;
    worker->full = !hd_device_has_room(worker);
    worker->loaded = !is_empty(worker);
    if (!worker->staged.first)
        hd_list_forget(staging, &worker->staging);
    else if (!hd_list_has(staging, &worker->staging))
        hd_list_append(staging, &worker->staging);
    if (moved && !worker->full) /* it takes one task a turn */
        hd_stir(worker);
    set_due(worker);
    return moved;
}

static bool take_turns(heddle_runtime *rt)
{
    hd_simulation *sim = &rt->simulation;
    size_t workers = (size_t)rt->worker_count + 1, counts[TURNS] = {0};
    bool all = hd_load(sim->all_stirred, relaxed) && hd_exchange(sim->all_stirred, false, acquire);
    for (size_t word = 0; word < sim->words; word++) {
        uint64_t bits =
            hd_load(sim->stirred[word], relaxed) ? hd_exchange(sim->stirred[word], 0, acquire) : 0;
        for (bits = all ? UINT64_MAX : bits; bits; bits &= bits - 1) {
            size_t w = 64 * word + (size_t)__builtin_ctzll(bits);
            if (w >= workers)
                break;
            size_t turn = rt->workers[w].freed ? TURN_FREED : rt->workers[w].loaded ? TURN_LOADED : TURN_IDLE;
            sim->turns[turn * workers + counts[turn]++] = (int)w;
        }
    }
    bool progress = false;
    unsigned barren = 0;
    uint64_t round = ++sim->rounds;
    for (size_t turn = 0; turn < TURNS; turn++)
        for (size_t i = 0; i < counts[turn] && sim->rounds == round; i++)
            progress |= take_turn(&rt->workers[sim->turns[turn * workers + i]], &barren);
    if (sim->rounds != round) /* a body waited, and the steps that it made have used the list */
        hd_stir_all(rt);
    return progress;
}

static bool is_stirred(heddle_runtime *rt)
{
    hd_simulation *sim = &rt->simulation;
    bool stirred =
        hd_load(sim->all_stirred, relaxed) || sim->store_epoch != hd_load(rt->store.epoch, relaxed);
    for (size_t word = 0; word < sim->words; word++)
        stirred |= hd_load(sim->stirred[word], relaxed) != 0;
    return stirred;
}

static double next_instant(const heddle_runtime *rt)
{
    double next = INFINITY;
    for (int w = 0; w <= rt->worker_count; w++)
        next = rt->simulation.due[w] < next ? rt->simulation.due[w] : next;
    return next;
}

/* Does all that can be done at this instant without another end. */
static bool settle(heddle_runtime *rt)
{
    bool progress = false;
    while (is_stirred(rt)) {
        progress |= hear_store(rt);
        progress |= take_turns(rt);
    }
    return progress;
}

static bool step(heddle_runtime *rt)
{
    if (settle(rt))
        return true;
    double next = next_instant(rt);
    if (next < INFINITY) {
        hd_store(rt->clock.virtual_now, next, relaxed);
        poll_due(rt); /* all that ends at one instant is seen before anything is chosen at that instant */
        return true;
    }
    bool progress = false;
    for (hd_worker *worker = rt->workers; worker <= hd_steward(rt); worker++) {
        if (worker->starved_count) /* as a thread would, after a while */
            hd_owe_retry(worker);
        progress |= poll(worker);
    }
    return settle(rt) || progress || next_instant(rt) < INFINITY;
}

bool hd_simulate_step(heddle_runtime *rt)
{
    pthread_mutex_lock(&rt->simulation.mutex);
    rt->simulation.depth++;
    bool progress = step(rt);
    rt->simulation.depth--;
    pthread_mutex_unlock(&rt->simulation.mutex);
    return progress;
}

void hd_simulation_yield(heddle_runtime *rt)
{
    hd_simulation *sim = &rt->simulation;
    pthread_mutex_lock(&sim->mutex);
    int depth = sim->depth;
    sim->depth = 0;
    for (int i = 0; i <= depth; i++)
        pthread_mutex_unlock(&sim->mutex);
    nanosleep(&(struct timespec){.tv_nsec = 100000}, NULL);
    for (int i = 0; i <= depth; i++)
        pthread_mutex_lock(&sim->mutex);
    sim->depth = depth;
    pthread_mutex_unlock(&sim->mutex);
}
