/* Idle workers spin briefly and then sleep.
 *
 * A worker announces its state and then looks for work once more; whoever adds work then looks at the
 * states. Both sides use sequentially consistent operations, so at least one sees the other. New work wakes
 * a CPU worker only if none is searching, and the last searcher to find something passes the duty on. */
#include "engine/engine.h"

#include <sched.h>

#define SPIN_SECONDS 60e-6
#define LONG_SPIN_SECONDS 400e-6
#define SHORT_SPIN_SECONDS 5e-6
#define STARVED_RETRY_SECONDS 5e-3
#define PAUSES 3

static void pause_for(int turns)
{
    for (int i = 0; i < turns; i++)
        hd_relax();
}

/* Whoever takes a CPU worker out of its sleep also counts it as a searcher. */
static bool leave_state(hd_worker *worker, int state)
{
    if (state == HD_AWAKE || !hd_replace(worker->state, &state, HD_AWAKE, seq_cst, seq_cst))
        return false;
    if (state == HD_ASLEEP && worker->role == HD_CPU_WORKER) {
        hd_add(worker->rt->searchers, 1, seq_cst);
        hd_subtract(worker->rt->sleepers, 1, seq_cst);
    }
    return true;
}

static bool wake_from(hd_worker *worker, int state)
{
    if (hd_load(worker->state, seq_cst) != state || !leave_state(worker, state))
        return false;
    hd_bell_ring(&worker->bell);
    return true;
}

void hd_wake(hd_worker *worker)
{
    int state = hd_load(worker->state, seq_cst);
    if (worker->rt->clock.simulated && state != HD_AWAKE)
        hd_stir(worker);
    else
        wake_from(worker, state);
}

void hd_wake_later(heddle_sched *s, hd_worker *worker)
{
    if (hd_load(worker->state, seq_cst) == HD_AWAKE ||
        (s->wake_count && s->wakes[s->wake_count - 1] == worker))
        return;
    if (s->wake_count == HD_WAKES) {
        hd_wake(worker);
        return;
    }
    s->wakes[s->wake_count++] = worker;
    s->has_wakes = true;
}

void hd_wake_all(heddle_runtime *rt)
{
    for (int w = 0; w <= rt->worker_count; w++)
        hd_wake(&rt->workers[w]);
}

/* The worker on the caller's own core comes last, since it would only take that core from the caller. */
static void wake_cpu_worker(heddle_runtime *rt)
{
    if (hd_load(rt->searchers, seq_cst) > 0)
        return;
    int here = rt->workers[0].bound ? hd_current_core(&rt->topology) : -1;
    hd_worker *last_resort = NULL;
    for (hd_worker *worker = rt->workers; worker < rt->workers + rt->cpu_count; worker++) {
        if (worker->core == here)
            last_resort = worker;
        else if (wake_from(worker, HD_ASLEEP))
            return;
    }
    if (last_resort)
        wake_from(last_resort, HD_ASLEEP);
}

void hd_wake_now(heddle_sched *s)
{
    heddle_runtime *rt = s->rt;
    if (!s->has_wakes)
        return;
    while (s->wake_count)
        hd_wake(s->wakes[--s->wake_count]);
    if (s->wake_cpu)
        wake_cpu_worker(rt);
    if (rt->clock.simulated && s->wake_all)
        hd_stir_all(rt);
    if (!rt->clock.simulated && (s->wake_all || s->wake_kinds))
        for (int w = s->wake_all ? 0 : rt->cpu_count; w < rt->worker_count; w++)
            if (s->wake_all ? hd_load(rt->workers[w].state, seq_cst) != HD_ASIDE
                            : s->wake_kinds & 1U << rt->workers[w].info.kind)
                hd_wake(&rt->workers[w]);
    s->has_wakes = s->wake_cpu = s->wake_all = false;
    s->wake_kinds = 0;
}

static bool has_errands(const hd_worker *worker)
{
    hd_store *store = &worker->rt->store;
    return worker->moves &&
           hd_load(
               store->memories[worker->role == HD_STEWARD ? store->disk : worker->info.memory].has_errands,
               seq_cst);
}

void hd_wake_for_data(void *runtime)
{
    heddle_runtime *rt = runtime;
    if (rt->clock.simulated)
        return;
    for (int w = hd_load(rt->awaiting_data, seq_cst) ? 0 : rt->cpu_count; w <= rt->worker_count; w++) {
        hd_worker *worker = &rt->workers[w];
        int state = hd_load(worker->state, seq_cst);
        if (state != HD_AWAKE && (hd_load(worker->awaits_data, seq_cst) || has_errands(worker)))
            wake_from(worker, state);
    }
}

void hd_doze(hd_worker *worker, enum hd_worker_state state, double seconds,
             bool (*has_work)(hd_worker *, void *), void *context)
{
    heddle_runtime *rt = worker->rt;
    unsigned heard = hd_bell_count(&worker->bell);
    bool counted = state == HD_ASLEEP && worker->role == HD_CPU_WORKER;
    if (counted)
        hd_add(rt->sleepers, 1, seq_cst);
    hd_store(worker->state, state, seq_cst);
    if (counted)
        hd_subtract(rt->searchers, 1, seq_cst);
    bool paused = hd_load(rt->paused, seq_cst);
    if (!hd_load(rt->stopping, seq_cst) && (paused || !has_work(worker, context))) {
        if (state >= HD_ASLEEP && hd_load(rt->policy.held, seq_cst) > 0 && hd_load(rt->waiters, seq_cst) &&
            hd_all_asleep(rt))
            hd_bell_ring(&rt->bell); /* the policy may be waiting to hear that the program is still blocked */
        /* Two claims can each find the other's pins in the way, and then no news follows. */
        if (!hd_bell_wait(&worker->bell, heard,
                          worker->starved_count && !paused ? fmin(seconds, STARVED_RETRY_SECONDS)
                                                           : seconds) &&
            worker->starved_count)
            hd_owe_retry(worker);
    }
    leave_state(worker, (int)state);
}

bool hd_all_asleep(heddle_runtime *rt)
{
    for (int w = 0; w <= rt->worker_count && !rt->clock.simulated; w++)
        if (hd_load(rt->workers[w].state, seq_cst) < HD_ASLEEP)
            return false;
    return true;
}

static bool cpu_has_work(hd_worker *worker, void *unused)
{
    (void)unused;
    return hd_staged_may_move(worker) || (hd_cpu_has_room(worker) && hd_work_visible(worker));
}

static bool stands_in_the_way(hd_worker *worker)
{
    return worker->bound && hd_load(worker->rt->submitter_core, relaxed) == worker->core &&
           !worker->staged.first && hd_queue_best(&worker->own, HEDDLE_CPU) == INFINITY;
}

static bool search_is_over(hd_worker *worker)
{
    heddle_runtime *rt = worker->rt;
    return hd_load(rt->stopping, relaxed) || hd_staged_may_move(worker) || stands_in_the_way(worker);
}

static hd_task *search(hd_worker *worker)
{
    const double report_after = 2e-6, yield_period = 10e-6;
    heddle_runtime *rt = worker->rt;
    double start = hd_real_time(), yielded = start;
    double patience = rt->oversubscribed      ? SHORT_SPIN_SECONDS
                      : worker->slept_briefly ? LONG_SPIN_SECONDS
                                              : SPIN_SECONDS;
    bool reported = false;
    for (double now = start; now - start < patience; now = hd_real_time()) {
        if (search_is_over(worker) || hd_load(rt->paused, relaxed) || !hd_cpu_has_room(worker))
            break;
        hd_task *task = hd_take(worker);
        hd_wake_now(&worker->sched);
        if (task)
            return task;
        if (!reported && now - start > report_after) {
            hd_tell_waiters(rt, worker);
            reported = true;
        }
        if (rt->crowded && now - yielded > yield_period) {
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

/* A worker that can take nothing must not pass for a searcher, or be the one that new work wakes. */
static void wait_for_staged(hd_worker *worker)
{
    hd_spill_next(worker);
    hd_wake_now(&worker->sched);
    hd_tell_waiters(worker->rt, worker);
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

hd_task *hd_cpu_idle(hd_worker *worker)
{
    heddle_runtime *rt = worker->rt;
    if (!hd_cpu_has_room(worker)) {
        wait_for_staged(worker);
        return NULL;
    }
    hd_task *task;
    hd_add(rt->searchers, 1, seq_cst);
    while (!(task = search(worker)) && (!search_is_over(worker) || hd_load(rt->paused, relaxed)) &&
           !hd_load(rt->stopping, relaxed))
        sleep_until_needed(worker);
    /* The count is less than 1 if the thread that woke this worker has yet to add it. */
    if (hd_subtract(rt->searchers, 1, seq_cst) <= 1 && hd_load(rt->sleepers, seq_cst) &&
        hd_work_visible(worker))
        wake_cpu_worker(rt);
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
    heddle_runtime *rt = worker->rt;
    if (!stands_in_the_way(worker))
        return;
    hd_spill_next(worker);
    worker->sched.has_wakes = worker->sched.wake_cpu = hd_work_visible(worker);
    hd_wake_now(&worker->sched);
    hd_tell_waiters(rt, worker);
    while (stands_in_the_way(worker) && !hd_load(rt->stopping, relaxed)) {
        uint64_t before = hd_load(rt->graph.submitted, relaxed);
        hd_doze(worker, HD_ASIDE, period, is_needed, NULL);
        int core = worker->core;
        if (hd_load(rt->graph.submitted, relaxed) - before < BUSY_SUBMITTER)
            hd_replace(rt->submitter_core, &core, -1, seq_cst, relaxed);
    }
}

bool hd_submitter_moves(heddle_runtime *rt, int core)
{
    if (hd_load(rt->submitter_core, relaxed) == core)
        return false;
    int left = hd_exchange(rt->submitter_core, core, seq_cst);
    bool displaces = false;
    for (hd_worker *worker = rt->workers; worker < rt->workers + rt->cpu_count; worker++) {
        if (left >= 0 && worker->core == left)
            wake_from(worker, HD_ASIDE);
        displaces |= worker->core == core && hd_load(worker->state, relaxed) == HD_AWAKE;
    }
    return displaces;
}

static bool device_has_work(hd_worker *worker, void *unused)
{
    (void)unused;
    return hd_staged_may_move(worker) || (has_errands(worker) && !hd_device_is_busy(worker)) ||
           (hd_device_has_room(worker) && hd_work_visible(worker));
}

/* While a device works, its thread polls, and naps for a small part of the time that it has waited so far. */
void hd_device_idle(hd_worker *worker, double idle_since)
{
    const double polling = 2e-3, longest_nap = 20e-3;
    heddle_runtime *rt = worker->rt;
    bool busy = hd_device_is_busy(worker) && !hd_load(rt->paused, relaxed);
    bool has_core = worker->role == HD_DEVICE_WORKER
                        ? !rt->oversubscribed && !(worker->info.features & HEDDLE_ON_HOST_CORES)
                        : !rt->crowded;
    double idle = hd_real_time() - idle_since;
    if (idle < (!has_core ? SHORT_SPIN_SECONDS
                : busy    ? polling
                          : SPIN_SECONDS) &&
        !hd_load(rt->paused, relaxed)) {
        if (rt->crowded && idle > SPIN_SECONDS)
            sched_yield();
        pause_for(PAUSES);
        return;
    }
    hd_doze(worker, busy ? HD_NAPPING : HD_ASLEEP, busy ? fmin(idle / 16, longest_nap) : INFINITY,
            device_has_work, NULL);
}
