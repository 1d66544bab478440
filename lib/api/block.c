#include "api/block.h"

#include "api/stall.h"
#include "dispatch/wake.h"
#include "replay/capture.h"
#include "workers/simulate.h"

#include <stdio.h>

#define FIRST_TIMEOUT 2e-3
#define LONGEST_TIMEOUT 0.1

void hd_ask_to_be_woken(hd_runtime *rt, uint64_t ended)
{
    uint64_t target = hd_load(rt->wake_at, seq_cst);
    while (ended < target && !hd_replace(rt->wake_at, &target, ended, seq_cst, seq_cst))
        continue;
}

static bool spin_for(hd_runtime *rt, const hd_goal *goal, unsigned heard)
{
    const double seconds = 50e-6;
    for (double start = hd_real_time(); hd_real_time() - start < seconds; hd_relax())
        if (hd_bell_count(&rt->bell) != heard)
            return true;
    return goal->reached(rt, goal, true);
}

/* A thread that waits again soon after a time limit is blocked all the same, so its stall goes on. Otherwise
 * short limits would never show one, and a task that the policy has lost would be awaited for ever. */
static _Thread_local struct {
    const hd_runtime *rt;
    double until; /* on the real clock */
    hd_stall stall;
} polling;

static bool block_live(hd_runtime *rt, const hd_goal *goal)
{
    const hd_machine *machine = &rt->machine;
    hd_stall stall = polling.rt == rt && hd_real_time() < polling.until ? polling.stall : (hd_stall){0};
    polling.rt = NULL;
    double timeout = FIRST_TIMEOUT,
           deadline = isinf(goal->seconds) ? INFINITY : hd_real_time() + goal->seconds;
    for (bool patient = true;;) {
        unsigned heard = hd_bell_count(&rt->bell);
        if (goal->ended)
            hd_ask_to_be_woken(rt, goal->ended);
        if (goal->reached(rt, goal, patient))
            return true;
        if (hd_check_for_stall(rt, &stall, goal->what))
            continue;
        double left = isinf(deadline) ? INFINITY : deadline - hd_real_time();
        if (left <= 0) {
            polling.rt = rt;
            polling.until = deadline + goal->seconds;
            polling.stall = stall;
            return patient && goal->reached(rt, goal, false);
        }
        bool has_core = !machine->crowded || hd_load(rt->sleepers, relaxed) == machine->cpu_count;
        if (!has_core || machine->oversubscribed || !patient || !spin_for(rt, goal, heard))
            patient = hd_bell_wait(&rt->bell, heard, fmin(timeout, left));
        if (!patient)
            timeout = fmin(2 * timeout, LONGEST_TIMEOUT);
    }
}

/* Where only another thread can set anything going, the limit is on the real clock. A limit of 0 lets the
 * virtual one move to the next event, or a program that polls would never get further. */
static bool block_simulated(hd_runtime *rt, const hd_goal *goal)
{
    hd_stall stall = {0};
    double until = goal->seconds > 0 ? hd_clock_now(&rt->machine.clock) + goal->seconds : INFINITY, idle = 0;
    for (bool patient = true, stepped = false;; stepped = true) {
        unsigned heard = hd_bell_count(&rt->bell);
        if (goal->reached(rt, goal, patient))
            return true;
        if (stepped && goal->seconds == 0)
            return false;
        if ((patient = hd_simulate_step(rt, until)))
            continue;
        if (hd_clock_now(&rt->machine.clock) >= until) /* tasks are still running, so this is no stall */
            return goal->reached(rt, goal, false);
        if (idle >= goal->seconds)
            return hd_check_for_stall(rt, &stall, goal->what), goal->reached(rt, goal, false);
        if (hd_check_for_stall(rt, &stall, goal->what) || goal->reached(rt, goal, false))
            continue;
        patient = hd_bell_wait(&rt->bell, heard, FIRST_TIMEOUT);
        idle += patient ? 0 : FIRST_TIMEOUT;
    }
}

int hd_block_until(hd_runtime *rt, const hd_goal *goal)
{
    hd_resume_after_exit(rt);
    if (goal->reached(rt, goal, true))
        return 0;
    hd_set(rt->store.throttled, goal->throttles, relaxed);
    hd_add(rt->waiters, 1, seq_cst);
    hd_submitter_moves(rt, &rt->intakes[hd_program_shard(rt, &hd_self)->index], -1);
    hd_announce_block(rt, false);
    hd_allow_captures(rt);
    bool reached = rt->machine.clock.simulated ? block_simulated(rt, goal) : block_live(rt, goal);
    hd_forbid_captures(rt);
    hd_subtract(rt->waiters, 1, seq_cst);
    return reached ? 0
                   : heddle_fail(HEDDLE_TIMED_OUT, "%s was not over within %g s", goal->what, goal->seconds);
}

int hd_check_can_block(const hd_caller *caller, double seconds, const char *function)
{
    hd_runtime *rt = caller->rt;
    if (!(seconds >= 0))
        return heddle_fail(HEDDLE_BAD_ARGUMENT, "%s cannot wait for %g seconds", function, seconds);
    if (hd_likely(hd_load(rt->pauses, relaxed) <= hd_load(rt->exiting, relaxed)) || !isinf(seconds) ||
        (uint32_t)hd_load(rt->paused_by, relaxed) != hd_thread_number(caller->self) ||
        (hd_ended(rt) == hd_graph_submitted(&rt->graph) && !hd_load(rt->graph.open_reductions, relaxed)))
        return 0;
    return heddle_fail(HEDDLE_BAD_CONTEXT,
                       "%s would wait for ever, as this thread has paused the runtime: resume it first",
                       function);
}

void hd_signal_init(hd_signal *signal, hd_runtime *rt)
{
    signal->rt = rt;
    signal->waiter = &hd_self;
    atomic_init(&signal->raised, false);
}

void hd_signal_raise(int status, void *context)
{
    hd_signal *signal = context;
    hd_runtime *rt = signal->rt;
    bool is_waiter = signal->waiter == &hd_self; /* then the bell would only wake other threads */
    signal->status = status;
    if (status)
        snprintf(signal->message, sizeof signal->message, "%s", heddle_error());
    hd_set(signal->raised, true, seq_cst); /* the waiter may now return, and the signal with it */
    if (!is_waiter)
        hd_ring_waiters(rt);
}

static bool is_raised(hd_runtime *rt, const hd_goal *goal, bool patient)
{
    (void)rt, (void)patient;
    return hd_load(((hd_signal *)goal->context)->raised, seq_cst);
}

int hd_signal_await(hd_signal *signal, const char *what, double seconds)
{
    return hd_block_until(
        signal->rt, &(hd_goal){.reached = is_raised, .context = signal, .what = what, .seconds = seconds});
}

int hd_signal_wait(hd_signal *signal, const char *what)
{
    hd_signal_await(signal, what, INFINITY);
    return signal->status ? heddle_fail(signal->status, "%s", signal->message) : 0;
}
