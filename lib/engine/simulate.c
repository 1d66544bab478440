/* Steps the workers of a simulation, and advances its clock when none can move. Most workers have nothing
 * to do at most instants, so a step first asks cheaply which might. */
#include "engine/lanes.h"

/* The order in which real workers would get to a task: the one that has just released it, those that are
 * looking for work, and last those that already have some. */
enum { TURN_FREED, TURN_IDLE, TURN_LOADED, TURNS };

static bool may_have_ended(const hd_worker *worker)
{
    const heddle_runtime *rt = worker->rt;
    return worker->due <= rt->clock.virtual_now ||
           (worker->moves &&
            hd_load(rt->store.memories[worker->role == HD_STEWARD ? rt->store.disk : worker->info.memory]
                        .has_errands,
                    relaxed));
}

static bool is_empty(const hd_worker *worker)
{
    return !worker->staged_count && (worker->role == HD_STEWARD || !hd_lanes_load(worker).launches);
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

static bool issue_if_able(hd_worker *worker, unsigned *barren)
{
    if (!worker->stirred && !hd_staged_may_move(worker) && (worker->full || !sees_work(worker, barren)))
        return false;
    bool moved = hd_device_issue(worker);
    *barren = moved ? 0 : *barren;
    worker->stirred = worker->stepping;
    worker->full = !hd_device_has_room(worker);
    worker->loaded = !is_empty(worker);
    /* It may have more to take, and what it has launched may take no time. */
    worker->due = moved || worker->stepping   ? worker->rt->clock.virtual_now
                  : hd_device_is_busy(worker) ? worker->device->driver->next_event(worker->device)
                                              : INFINITY;
    return moved;
}

static bool step_workers(heddle_runtime *rt, bool all)
{
    bool progress = false;
    hd_worker *end = hd_steward(rt) + 1;
    /* All that ends at one instant is seen before anything is chosen at that instant. */
    for (hd_worker *worker = rt->workers; worker < end; worker++) {
        worker->turn = worker->loaded ? TURN_LOADED : TURN_IDLE;
        if (!all && !may_have_ended(worker))
            continue;
        bool moved = hd_device_poll(worker);
        worker->stirred |= moved || all || worker->due <= rt->clock.virtual_now;
        if (moved && is_empty(worker))
            worker->turn = TURN_FREED;
        progress |= moved;
    }
    unsigned barren = 0;
    for (int turn = 0; turn < TURNS; turn++)
        for (hd_worker *worker = rt->workers; worker < end; worker++)
            progress |= worker->turn == turn && issue_if_able(worker, &barren);
    return progress;
}

/* When a worker can next move, which may be now. */
static double next_instant(heddle_runtime *rt)
{
    double next = INFINITY;
    for (hd_worker *worker = rt->workers; worker <= hd_steward(rt); worker++) {
        if (worker->stepping && hd_device_is_busy(worker))
            worker->due = worker->device->driver->next_event(worker->device);
        else if (worker->stepping)
            worker->due = INFINITY;
        else if (hd_staged_may_move(worker))
            return rt->clock.virtual_now;
        next = worker->due < next ? worker->due : next;
    }
    return next;
}

bool hd_simulate_step(heddle_runtime *rt)
{
    pthread_mutex_lock(&rt->simulation);
    double next = step_workers(rt, false) ? rt->clock.virtual_now : next_instant(rt);
    if (next == INFINITY && step_workers(rt, true))
        next = rt->clock.virtual_now;
    if (next < INFINITY)
        rt->clock.virtual_now = next;
    pthread_mutex_unlock(&rt->simulation);
    return next < INFINITY;
}
