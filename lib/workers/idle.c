#include "workers/idle.h"

#include "dispatch/push.h"
#include "dispatch/sources.h"
#include "dispatch/take.h"
#include "dispatch/wake.h"
#include "run/feed.h"
#include "run/gang.h"
#include "run/lanes.h"
#include "run/service.h"
#include "run/stage.h"
#include "workers/device.h"

#include <sched.h>

#define LONG_SPIN_SECONDS 400e-6
#define PAUSES 3

static void pause_for(int pauses)
{
    for (int i = 0; i < pauses; i++)
        hd_relax();
}

static bool errands_wait(hd_runtime *rt)
{
    return hd_staging_waits(&rt->store.staging_queue) || hd_feeds_wait(rt);
}

static bool cpu_has_work(hd_worker *worker, void *unused)
{
    (void)unused;
    return hd_staged_may_move(worker) || hd_gang_calls(worker) || errands_wait(worker->rt) ||
           (hd_core_has_room(worker) ? hd_work_visible(worker) : hd_child_work_visible(worker, NULL));
}

static bool stands_in_the_way(hd_worker *worker)
{
    return hd_load(worker->displaced_by, seq_cst) && !worker->staged.first &&
           hd_queue_best(&worker->own, HEDDLE_CPU) == INFINITY && !hd_load(worker->child_count, relaxed) &&
           !hd_load(worker->rt->gangs, seq_cst);
}

static bool search_is_over(hd_worker *worker)
{
    hd_runtime *rt = worker->rt;
    return hd_load(rt->stopping, relaxed) || hd_staged_may_move(worker) || stands_in_the_way(worker) ||
           hd_gang_calls(worker) || errands_wait(rt);
}

static hd_task *search(hd_worker *worker)
{
    const double report_after = 2e-6, yield_period = 10e-6;
    hd_runtime *rt = worker->rt;
    double start = hd_real_time(), yielded = start;
    double patience = rt->machine.oversubscribed ? HD_SHORT_SPIN_SECONDS
                      : worker->slept_briefly    ? LONG_SPIN_SECONDS
                                                 : HD_SPIN_SECONDS;
    bool reported = false;
    for (double now = start; now - start < patience; now = hd_real_time()) {
        if (search_is_over(worker) || hd_is_paused(rt) || !hd_core_has_room(worker))
            break;
        hd_task *task = hd_take(worker);
        hd_wake_now(&worker->sched);
        if (task)
            return task;
        if (!reported && now - start > report_after) {
            hd_tell_waiters(rt, worker);
            reported = true;
        }
        if (rt->machine.crowded && now - yielded > yield_period) {
            sched_yield();
            yielded = now;
        }
        /* Together the searchers look as often as one would, and so do not all pounce on one task. */
        pause_for(PAUSES * hd_load(rt->searchers, relaxed));
    }
    if (!reported)
        hd_tell_waiters(rt, worker);
    return NULL;
}

bool hd_core_stage_chunk(hd_worker *worker)
{
    hd_runtime *rt = worker->rt;
    return !hd_is_paused(rt) && hd_staging_help(&rt->store.staging_queue);
}

/* Work that any core could do is left to the idle ones. */
static bool is_needed_elsewhere(hd_worker *worker)
{
    hd_runtime *rt = worker->rt;
    if (hd_is_paused(rt) || hd_load(rt->stopping, relaxed) || hd_staged_may_move(worker) ||
        hd_gang_calls(worker) || hd_load(worker->displaced_by, relaxed) ||
        hd_queue_best(&worker->own, HEDDLE_CPU) < INFINITY)
        return true;
    return hd_load(rt->searchers, relaxed) <= 0 && !hd_load(rt->sleepers, relaxed) &&
           cpu_has_work(worker, NULL);
}

static bool run_errand(hd_worker *worker)
{
    hd_runtime *rt = worker->rt;
    if (!hd_is_paused(rt) && hd_feed_help(worker, is_needed_elsewhere)) {
        hd_flush(&worker->sched);
        return true;
    }
    if (!hd_staging_waits(&rt->store.staging_queue))
        return false;
    hd_add(rt->stagers, 1, relaxed);
    bool helped = hd_core_stage_chunk(worker);
    hd_subtract(rt->stagers, 1, relaxed);
    return helped;
}

/* A worker that can take nothing must not pass for a searcher, or be the one that new work wakes. */
static void wait_for_staged(hd_worker *worker)
{
    hd_spill_next(worker);
    hd_wake_now(&worker->sched);
    hd_tell_waiters(worker->rt, worker);
    if (!run_errand(worker))
        hd_doze(worker, HD_IN_WAIT, INFINITY, cpu_has_work, NULL);
}

/* Workers wake one after another, which costs a program with short gaps between its phases more than the gaps
 * do. So one that is soon woken searches for longer, until it has had a long sleep. */
static void sleep_until_needed(hd_worker *worker)
{
    double start = hd_real_time();
    hd_doze(worker, HD_ASLEEP, INFINITY, cpu_has_work, NULL);
    worker->slept_briefly = hd_real_time() - start < LONG_SPIN_SECONDS;
}

hd_task *hd_core_idle(hd_worker *worker)
{
    hd_runtime *rt = worker->rt;
    if (!hd_core_has_room(worker)) {
        wait_for_staged(worker);
        return NULL;
    }
    hd_task *task;
    hd_add(rt->searchers, 1, seq_cst);
    while (!(task = search(worker)) && (!search_is_over(worker) || hd_is_paused(rt)) &&
           !hd_load(rt->stopping, relaxed))
        sleep_until_needed(worker);
    /* The count is less than 1 if the thread that woke this worker has yet to add it. */
    if (hd_subtract(rt->searchers, 1, seq_cst) <= 1 && hd_load(rt->sleepers, seq_cst) &&
        (hd_work_visible(worker) || errands_wait(rt)))
        hd_wake_a_core(rt);
    if (!task)
        run_errand(worker);
    return task;
}

static bool is_needed(hd_worker *worker, void *unused)
{
    (void)unused;
    return !stands_in_the_way(worker);
}

void hd_stand_aside(hd_worker *worker)
{
    enum { BUSY_SUBMITTER = 100 }; /* tasks in a period */
    const double period = 1e-3;
    hd_runtime *rt = worker->rt;
    if (!stands_in_the_way(worker))
        return;
    hd_spill_next(worker);
    worker->sched.has_wakes = worker->sched.wake_cpu = hd_work_visible(worker);
    hd_wake_now(&worker->sched);
    hd_tell_waiters(rt, worker);
    while (stands_in_the_way(worker) && !hd_load(rt->stopping, relaxed)) {
        hd_intake *submitter = hd_load(worker->displaced_by, acquire);
        if (!submitter)
            break;
        uint64_t before = hd_load(submitter->shard->submitted, relaxed);
        hd_doze(worker, HD_ASIDE, period, is_needed, NULL);
        int core = worker->core;
        if (hd_load(submitter->shard->submitted, relaxed) - before < BUSY_SUBMITTER) {
            hd_replace(submitter->core, &core, -1, relaxed, relaxed);
            hd_replace(worker->displaced_by, &submitter, NULL, seq_cst, relaxed);
        }
    }
}

static bool device_has_work(hd_worker *worker, void *unused)
{
    (void)unused;
    bool owes_retry =
        worker->lanes && worker->lanes->owes_retry && !worker->in_flight && !hd_is_paused(worker->rt);
    return owes_retry || hd_staged_may_move(worker) ||
           (hd_has_copy_requests(worker) && !hd_is_busy(worker)) ||
           (hd_device_has_room(worker) && hd_work_visible(worker));
}

/* While a device works, its thread polls, and naps for a small part of the time that it has waited so far. */
void hd_device_idle(hd_worker *worker, double idle_since, double longest)
{
    const double polling = 2e-3, longest_nap = 20e-3;
    hd_runtime *rt = worker->rt;
    bool busy = hd_is_busy(worker) && !hd_load(rt->exiting, relaxed);
    bool has_core = worker->role == HD_DEVICE_WORKER
                        ? !rt->machine.oversubscribed && !(worker->info.features & HEDDLE_ON_HOST_CORES)
                        : !rt->machine.crowded;
    double idle = hd_real_time() - idle_since;
    if (idle < (!has_core ? HD_SHORT_SPIN_SECONDS
                : busy    ? polling
                          : HD_SPIN_SECONDS) &&
        !hd_load(rt->exiting, relaxed)) {
        if (rt->machine.crowded && idle > HD_SPIN_SECONDS)
            sched_yield();
        pause_for(PAUSES);
        return;
    }
    hd_doze(worker, busy ? HD_NAPPING : HD_ASLEEP, busy ? fmin(idle / 16, longest_nap) : longest,
            device_has_work, NULL);
}
