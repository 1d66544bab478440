#include "dispatch/wake.h"

#define STARVED_RETRY_SECONDS 5e-3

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
    if (worker->rt->machine.clock.simulated && state != HD_AWAKE)
        hd_mark_runnable(worker);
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

void hd_wake_all(hd_runtime *rt)
{
    for (int w = 0; w <= rt->machine.worker_count; w++)
        hd_wake(&rt->workers[w]);
}

/* The worker on the caller's own core comes last, since it would only take that core from the caller. */
void hd_wake_a_core(hd_runtime *rt)
{
    if (hd_load(rt->searchers, seq_cst) > 0)
        return;
    int here = rt->workers[0].bound ? hd_current_core(&rt->machine.topology) : -1;
    hd_worker *last_resort = NULL;
    for (hd_worker *worker = rt->workers; worker < rt->workers + rt->machine.cpu_count; worker++) {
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
    hd_runtime *rt = s->rt;
    if (!s->has_wakes)
        return;
    while (s->wake_count)
        hd_wake(s->wakes[--s->wake_count]);
    if (s->wake_cpu)
        hd_wake_a_core(rt);
    if (rt->machine.clock.simulated && s->wake_all)
        hd_mark_all_runnable(rt);
    if (!rt->machine.clock.simulated && (s->wake_all || s->wake_kinds))
        for (int w = s->wake_all ? 0 : rt->machine.cpu_count; w < rt->machine.worker_count; w++)
            if (s->wake_all ? hd_load(rt->workers[w].state, seq_cst) != HD_ASIDE
                            : s->wake_kinds & 1U << rt->workers[w].info.kind)
                hd_wake(&rt->workers[w]);
    s->has_wakes = s->wake_cpu = s->wake_all = false;
    s->wake_kinds = 0;
}

bool hd_has_copy_requests(const hd_worker *worker)
{
    hd_store *store = &worker->rt->store;
    return worker->moves &&
           hd_load(store->memories[worker->role == HD_SERVICE_WORKER ? store->disk : worker->info.memory]
                       .has_requests,
                   seq_cst);
}

void hd_wake_for_data(void *runtime)
{
    hd_runtime *rt = runtime;
    if (rt->machine.clock.simulated)
        return;
    for (int w = hd_load(rt->awaiting_data, seq_cst) ? 0 : rt->machine.cpu_count;
         w <= rt->machine.worker_count; w++) {
        hd_worker *worker = &rt->workers[w];
        int state = hd_load(worker->state, seq_cst);
        if (state != HD_AWAKE && (hd_load(worker->awaits_data, seq_cst) || hd_has_copy_requests(worker)))
            wake_from(worker, state);
    }
}

/* A core that waits for copies or children is idle too, unless a gang is using it. */
bool hd_wake_for_errand(hd_runtime *rt)
{
    if (hd_is_paused(rt))
        return false;
    if (hd_load(rt->searchers, seq_cst) > 0 || hd_load(rt->sleepers, seq_cst)) {
        hd_wake_a_core(rt);
        return true;
    }
    for (int w = 0; w < rt->machine.cpu_count && !hd_load(rt->gangs, relaxed); w++)
        if (wake_from(&rt->workers[w], HD_IN_WAIT))
            break;
    return false;
}

void hd_doze(hd_worker *worker, enum hd_worker_state state, double seconds,
             bool (*has_work)(hd_worker *, void *), void *context)
{
    hd_runtime *rt = worker->rt;
    unsigned heard = hd_bell_count(&worker->bell);
    bool counted = state == HD_ASLEEP && worker->role == HD_CPU_WORKER;
    if (counted)
        hd_add(rt->sleepers, 1, seq_cst);
    hd_set(worker->state, state, seq_cst);
    if (counted)
        hd_subtract(rt->searchers, 1, seq_cst);
    /* Only an exit halts the copies and the runtime's own tasks too. */
    bool paused =
        hd_load(rt->pauses, seq_cst) && (worker->role == HD_CPU_WORKER || hd_load(rt->exiting, seq_cst));
    if (!hd_load(rt->stopping, seq_cst) && (paused || !has_work(worker, context))) {
        if (state >= HD_ASLEEP && hd_load(rt->policy.held, seq_cst) > 0 && hd_load(rt->waiters, seq_cst) &&
            hd_all_asleep(rt, NULL))
            hd_bell_ring(&rt->bell); /* the policy may be waiting to hear that the program is still blocked */
        /* Two claims can each find the other's pins in the way, and then the store never changes. */
        if (!hd_bell_wait(&worker->bell, heard,
                          worker->starved_count && !paused ? fmin(seconds, STARVED_RETRY_SECONDS)
                                                           : seconds) &&
            worker->starved_count)
            hd_owe_retry(worker);
    }
    leave_state(worker, (int)state);
}

bool hd_all_asleep(hd_runtime *rt, const hd_worker *except)
{
    for (int w = 0; w <= rt->machine.worker_count && !rt->machine.clock.simulated; w++)
        if (hd_load(rt->workers[w].state, seq_cst) < HD_ASLEEP && &rt->workers[w] != except)
            return false;
    return true;
}

void hd_wake_team_later(heddle_sched *s, const hd_team *team)
{
    for (int w = 0; w < s->rt->machine.worker_count; w++)
        if (team->has[w])
            hd_wake_later(s, &s->rt->workers[w]);
}

void hd_mark_runnable(hd_worker *worker)
{
    _Atomic uint64_t *word = &worker->rt->runnable[worker->index / 64];
    uint64_t bit = (uint64_t)1 << worker->index % 64;
    if (!(hd_load(*word, relaxed) & bit))
        hd_set_bits(*word, bit, release);
}

void hd_mark_all_runnable(hd_runtime *rt)
{
    hd_set(rt->all_runnable, true, release);
}

/* Where workers are bound, each has the core of its own number. A second submitter on one core has another
 * worker stand aside, and the kernel then moves it there. */
bool hd_submitter_moves(hd_runtime *rt, hd_intake *intake, int core)
{
    int cores = rt->machine.cpu_count;
    if (hd_load(intake->seen_on, relaxed) == core && (hd_load(intake->core, relaxed) < 0) == (core < 0))
        return false;
    hd_set(intake->seen_on, core, relaxed);
    int left = hd_exchange(intake->core, core, relaxed);
    hd_intake *expected = intake;
    if (left >= 0 && left < cores &&
        hd_replace(rt->workers[left].displaced_by, &expected, NULL, seq_cst, relaxed))
        wake_from(&rt->workers[left], HD_ASIDE);
    for (int step = 0; core >= 0 && core < cores && step < cores; step++) {
        hd_worker *worker = &rt->workers[(core + step) % cores];
        expected = NULL;
        if (hd_replace(worker->displaced_by, &expected, intake, seq_cst, relaxed)) {
            hd_set(intake->core, worker->index, relaxed);
            return !step && hd_load(worker->state, relaxed) == HD_AWAKE;
        }
    }
    return false;
}

void hd_tell_waiters(hd_runtime *rt, hd_worker *worker)
{
    if (worker) /* orders its plain stores before the load below; pairs with a waiter's setting wake_at */
        hd_add(worker->ended, 0, seq_cst);
    uint64_t target = hd_load(rt->wake_at, seq_cst);
    if (target != UINT64_MAX && hd_ended(rt) >= target &&
        hd_exchange(rt->wake_at, UINT64_MAX, seq_cst) != UINT64_MAX)
        hd_bell_ring(&rt->bell);
}
