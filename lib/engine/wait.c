/* How the program's threads block, and drive a simulation meanwhile. */
#include "engine/engine.h"

#include <stdio.h>

void hd_tell_waiters(heddle_runtime *rt, hd_worker *worker)
{
    if (worker) /* orders its plain stores before the load below; pairs with hd_block_until()'s setting
                   wake_at */
        hd_add(worker->ended, 0, seq_cst);
    uint64_t target = hd_load(rt->wake_at, seq_cst);
    if (target != UINT64_MAX && hd_ended(rt) >= target &&
        hd_exchange(rt->wake_at, UINT64_MAX, seq_cst) != UINT64_MAX)
        hd_bell_ring(&rt->bell);
}

static void ask_to_be_woken(heddle_runtime *rt, uint64_t ended)
{
    uint64_t target = hd_load(rt->wake_at, seq_cst);
    while (ended < target && !hd_replace(rt->wake_at, &target, ended, seq_cst, seq_cst))
        continue;
}

static bool spin_for(heddle_runtime *rt, const hd_goal *goal, unsigned heard)
{
    const double seconds = 50e-6;
    for (double start = hd_real_time(); hd_real_time() - start < seconds; hd_relax())
        if (hd_bell_count(&rt->bell) != heard)
            return true;
    return goal->reached(rt, goal, true);
}

void hd_block_until(heddle_runtime *rt, const hd_goal *goal)
{
    const double first_timeout = 2e-3, longest_timeout = 0.1;
    if (hd_exchange(rt->paused, false, seq_cst))
        hd_wake_all(rt);
    if (goal->reached(rt, goal, true))
        return;
    hd_store(rt->store.throttled, goal->ended != UINT64_MAX, relaxed);
    hd_add(rt->waiters, 1, seq_cst);
    hd_submitter_moves(rt, -1);
    hd_tell_blocked(rt, false);
    hd_allow_captures(rt);
    hd_watchdog dog = {0};
    double timeout = first_timeout;
    for (bool patient = true;;) {
        unsigned heard = hd_bell_count(&rt->bell);
        if (!rt->clock.simulated)
            ask_to_be_woken(rt, goal->ended);
        if (goal->reached(rt, goal, patient))
            break;
        if (rt->clock.simulated && (patient = hd_simulate_step(rt)))
            continue;
        if (hd_watch(rt, &dog, goal->what))
            continue;
        bool has_core = !rt->crowded || hd_load(rt->sleepers, relaxed) == rt->cpu_count;
        if (rt->clock.simulated || !has_core || rt->oversubscribed || !patient || !spin_for(rt, goal, heard))
            patient = hd_bell_wait(&rt->bell, heard, rt->clock.simulated ? first_timeout : timeout);
        if (!patient)
            timeout = fmin(2 * timeout, longest_timeout);
    }
    hd_forbid_captures(rt);
    hd_subtract(rt->waiters, 1, seq_cst);
}

typedef struct horizon {
    uint64_t serial; /* the latest when the wait began */
    bool releasing;
} horizon;

static bool any_alive_through(heddle_runtime *rt, uint64_t serial)
{
    bool found = false;
    hd_lock_take(&rt->graph.lock);
    for (uint32_t slot = 0; slot < hd_table_capacity(&rt->graph.tasks) && !found; slot++) {
        hd_task *task = hd_table_at(&rt->graph.tasks, slot);
        found = hd_load(task->successors, acquire) && hd_task_serial(task) <= serial;
    }
    hd_unlock(&rt->graph.lock);
    return found;
}

/* It waits for what bodies and callbacks submit too. If the program's other threads keep submitting, the
 * two counts may never meet, and then the tasks from before the wait are enough. */
static bool all_ended(heddle_runtime *rt, const hd_goal *goal, bool patient)
{
    const horizon *until = goal->context;
    if (until->releasing)
        hd_release_all(rt);
    uint64_t ended = hd_ended(rt), submitted = hd_load(rt->graph.submitted, acquire);
    while (!rt->clock.simulated && ended != submitted) {
        ask_to_be_woken(rt, submitted);
        if ((ended = hd_ended(rt)) < submitted)
            break;
        submitted = hd_load(rt->graph.submitted, acquire);
    }
    return ended == submitted ||
           (!patient && !until->releasing && hd_load(rt->submitted_by_program, relaxed) > until->serial &&
            !any_alive_through(rt, until->serial));
}

void hd_wait_for_all(heddle_runtime *rt, bool releasing)
{
    horizon until = {hd_load(rt->graph.submitted, acquire), releasing};
    hd_block_until(rt, &(hd_goal){all_ended, UINT64_MAX, &until, "a wait"});
    hd_add(rt->waits, 1, relaxed);
}

/* Spares the next submissions a look at their predecessors. A granted acquire counts as ended but is not, and
 * one that was just released has yet to pass that on. */
static void note_all_ended(heddle_runtime *rt, uint64_t waited_for)
{
    hd_lock_take(&rt->graph.lock);
    uint64_t submitted = hd_load(rt->graph.submitted, relaxed);
    if (hd_ended(rt) == submitted && !hd_load(rt->live_acquires, acquire))
        rt->graph.ended_through = submitted;
    if (waited_for)
        hd_graph_checksum_watched(&rt->graph, waited_for);
    hd_unlock(&rt->graph.lock);
}

int hd_hand_back(heddle_runtime *rt, uint64_t hand_backs)
{
    hd_turn turn;
    hd_turn_open_for(&turn, rt, NULL);
    int status = hd_graph_hand_back(&turn.by);
    if (status)
        hd_keep_failure(rt, NULL, status);
    hd_turn_close(&turn, 0);
    /* Another thread's wait may have submitted some that this one relies on. */
    if (status || hand_backs != hd_load(rt->graph.hand_backs, relaxed))
        hd_wait_for_all(rt, false);
    return status;
}

static int wait(heddle_runtime *rt, bool hands_back, const char *function)
{
    int status = hd_check_context(rt, HD_OR_BODY, function);
    if (status)
        return status;
    const hd_frame *frame = hd_frame_in(rt);
    if (frame)
        return hd_wait_for_children(frame->call, hands_back);
    uint64_t hand_backs = hd_load(rt->graph.hand_backs, relaxed),
             waited_for = hd_load(rt->graph.submitted, acquire);
    hd_wait_for_all(rt, false);
    if (hands_back)
        hd_hand_back(rt, hand_backs);
    note_all_ended(rt, hands_back ? waited_for : 0);
    return hd_take_failure(rt);
}

int heddle_wait(heddle_runtime *rt)
{
    return wait(rt, true, __func__);
}

int heddle_wait_in_place(heddle_runtime *rt)
{
    return wait(rt, false, __func__);
}

void hd_signal_init(hd_signal *signal, heddle_runtime *rt)
{
    signal->rt = rt;
    atomic_init(&signal->raised, false);
}

void hd_signal_raise(int status, void *context)
{
    hd_signal *signal = context;
    heddle_runtime *rt = signal->rt;
    signal->status = status;
    if (status)
        snprintf(signal->message, sizeof signal->message, "%s", heddle_error());
    hd_store(signal->raised, true, seq_cst); /* the waiter may now return, and the signal with it */
    if (hd_load(rt->waiters, seq_cst))
        hd_bell_ring(&rt->bell);
}

static bool is_raised(heddle_runtime *rt, const hd_goal *goal, bool patient)
{
    (void)rt, (void)patient;
    return hd_load(((hd_signal *)goal->context)->raised, seq_cst);
}

int hd_signal_wait(hd_signal *signal, const char *what)
{
    hd_block_until(signal->rt, &(hd_goal){is_raised, UINT64_MAX, signal, what});
    return signal->status ? heddle_fail(signal->status, "%s", signal->message) : 0;
}

int heddle_wait_task(heddle_runtime *rt, heddle_task handle)
{
    hd_turn turn;
    hd_task *task;
    hd_signal signal;
    hd_signal_init(&signal, rt);
    hd_extras extras = hd_no_extras;
    extras.on_end = hd_signal_raise;
    extras.user = &signal;
    int status = hd_turn_open(&turn, rt, HD_PROGRAM_ONLY, __func__);
    if (status)
        return status;
    if (!(status = hd_graph_find_task(&rt->graph, handle, &task)) && task)
        status = hd_graph_watch(&turn.by, handle, &extras);
    if (hd_turn_close(&turn, status))
        return status;
    if (task)
        hd_signal_wait(&signal, "a wait for one task");
    if (!(status = hd_graph_outcome(&rt->graph, handle.serial)))
        return 0;
    hd_lock_take(&rt->failure_lock);
    bool known = hd_load(rt->failure, relaxed);
    heddle_fail(status, "task number %llu: %s%s%s", (unsigned long long)handle.serial,
                heddle_status_text(status), known ? "; first, " : "", known ? rt->failure_text : "");
    hd_unlock(&rt->failure_lock);
    return status;
}
