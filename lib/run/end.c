#include "run/end.h"

#include "dispatch/failure.h"
#include "dispatch/forecast.h"
#include "dispatch/place.h"
#include "dispatch/push.h"
#include "dispatch/wake.h"
#include "run/claim.h"

static void give_back_data(heddle_sched *s, hd_task *task)
{
    for (const hd_slot *slot = task->slots; slot < task->slots + task->slot_count; slot++)
        if (slot->mode & HD_COMMUTE)
            hd_subtract(slot->as.datum->commuters, 1, relaxed);
    hd_unclaim(s, task);
}

void hd_enter_callback(heddle_sched *s, hd_frame *frame, uint16_t thread)
{
    if (s->worker)
        hd_spill_next(s->worker);
    hd_wake_now(s);
    hd_enter(s, frame, HD_IN_CALLBACK, NULL, thread);
}

static void run_end_callback(heddle_sched *s, const hd_task *task, int status)
{
    hd_frame frame;
    hd_enter_callback(s, &frame, task->thread);
    task->extras.on_end(status, task->extras.user);
    hd_leave(s, &frame);
}

static void trace_end(heddle_sched *s, const hd_task *task, int status)
{
    hd_trace_run *run = hd_task_trace(task);
    run->task = hd_task_serial(task);
    run->status = status;
    if (!run->batch)
        run->worker = -1;
    if (!run->end)
        run->start = run->end = hd_clock_now(&s->rt->machine.clock);
    else if (task->extended)
        run->finished = hd_clock_now(&s->rt->machine.clock);
    hd_trace_ran(s->rt->trace,
                 s->worker && s->worker->role != HD_SERVICE_WORKER ? s->worker->index : HD_TRACE_ANY, run);
    *run = (hd_trace_run){0};
}

static void tell_ended(heddle_sched *s, hd_task *task, int worker)
{
    hd_frame frame;
    s->subject = task;
    hd_enter_policy(s, &frame);
    s->rt->policy.table->ended(s, task, worker);
    hd_leave(s, &frame);
    s->subject = NULL;
}

/* Takes the cache misses that release_successors() would, before others must wait for the policy's lock. */
HD_INLINE void prefetch_successors(hd_task *task)
{
    for (hd_edge *edge = hd_first_edge(hd_load(task->successors, acquire)); edge; edge = edge->next)
        __builtin_prefetch(edge->to, 1);
    __builtin_prefetch(task, 1);
}

static void release_successors(heddle_sched *s, hd_task *task, int status)
{
    /* From this exchange on, the slot may belong to a new task. */
    for (hd_edge *edge = hd_first_edge(hd_exchange(task->successors, 0, seq_cst)), *next; edge; edge = next) {
        hd_task *successor = edge->to;
        uintptr_t flags = hd_load(edge->from, relaxed);
        next = edge->next;
        __builtin_prefetch(next, 0);
        if (hd_unlikely(s->rt->trace))
            __builtin_prefetch(hd_task_trace(successor), 1);
        if (hd_unlikely(status) && flags & HD_EXPLICIT)
            hd_set(successor->skip_status, HEDDLE_SKIPPED, relaxed);
        enum hd_progress progress = hd_task_count_down(successor, flags & HD_ISSUED ? 1 : HD_UNISSUED + 1);
        if (progress != HD_STILL_WAITS)
            hd_advance(s, successor, progress);
    }
}

uint64_t hd_count_down_body(heddle_sched *s, hd_scope *body, uint64_t amount)
{
    uint64_t left = hd_subtract(body->in_flight, amount, seq_cst) - amount;
    if (!left) {
        hd_set(body->parent->state, HD_ENDING, relaxed);
        hd_list_append(&s->to_run, &body->parent->claim.link);
    }
    return left;
}

/* A scope may be freed as soon as its count has fallen, so all that is needed of it is read before. */
static void count_in_scopes(heddle_sched *s, hd_scope *scope)
{
    for (hd_scope *outer; scope; scope = outer) {
        outer = hd_scope_counts_in(scope);
        uint64_t half = scope->window / 2;
        bool in_body = scope->body;
        int waiter = in_body ? scope->body->worker : -1;
        uint64_t left = hd_scope_is_body(scope) ? hd_count_down_body(s, scope, 1)
                                                : hd_subtract(scope->in_flight, 1, seq_cst) - 1;
        if ((uint32_t)left && (uint32_t)left != half)
            continue;
        if (!in_body)
            hd_ring_waiters(s->rt);
        else if (waiter >= 0 && &s->rt->workers[waiter] != s->worker && (left || outer))
            hd_wake_later(s, &s->rt->workers[waiter]);
    }
}

void hd_count_ended(heddle_sched *s, hd_scope *scope, bool internal)
{
    hd_runtime *rt = s->rt;
    if (scope->body) {
        if (hd_likely(s->worker && !internal))
            hd_bump(s->worker->children_ended, 1);
        else if (!internal)
            hd_add(rt->children_ended_elsewhere, 1, relaxed);
        count_in_scopes(s, scope);
        return;
    }
    /* The root counts last, so that its wait finds every group's count settled. */
    if (hd_unlikely(scope->outer))
        count_in_scopes(s, scope);
    if (hd_unlikely(internal))
        hd_add(rt->ended_internal, 1, seq_cst);
    else if (hd_likely(s->worker))
        hd_bump(s->worker->ended, 1);
    else
        hd_add(rt->ended_elsewhere, 1, seq_cst);
    if (hd_unlikely(!s->worker))
        hd_tell_waiters(rt, NULL);
}

static void free_room(heddle_sched *s, const hd_task *task)
{
    hd_list granted = {0};
    hd_leave_memory_window(&s->rt->graph.temporaries, &task->extras, &granted);
    hd_let_go_on(s, &granted);
}

void hd_end(heddle_sched *s, hd_task *task, int status)
{
    hd_runtime *rt = s->rt;
    enum hd_role role = hd_task_role(task);
    hd_scope *scope = hd_scope_of(&rt->graph.scopes, task);
    if (hd_unlikely(hd_is_wide(task)) && hd_placement_of(task)->counted_wide)
        hd_subtract(rt->wide_tasks, 1, relaxed);
    if (hd_unlikely(status) && (role < HD_SETTLE || role == HD_EVENT)) {
        hd_fail_outputs(rt, task);
        hd_graph_note_outcome(&rt->graph, hd_task_serial(task), status);
    }
    if (hd_unlikely(task->claiming || task->flags & HD_NEEDS_CLAIM))
        give_back_data(s, task);
    if (hd_unlikely(role == HD_REMOVE))
        hd_graph_remove(&rt->graph, task);
    if (hd_unlikely(hd_task_extras(task)->on_end))
        run_end_callback(s, task, status);
    if (hd_unlikely(rt->trace))
        trace_end(s, task, status);

    if (hd_forecasts(rt))
        hd_forecast_ended(rt, task);
    if (rt->policy.serial && !rt->machine.clock.simulated)
        prefetch_successors(task);
    hd_policy_lock(rt);
    if (rt->policy.table->ended && role == HD_JOB && hd_policy_listens(rt))
        tell_ended(s, task, task->extended ? task->worker : s->worker->index);
    if (hd_unlikely(hd_task_extras(task)->window))
        free_room(s, task);
    release_successors(s, task, status);
    if (rt->policy.table->idle)
        hd_policy_changed(s);
    hd_policy_unlock(rt);

    if (role < HD_ACQUIRE)
        hd_count_ended(s, scope, role >= HD_SETTLE);
}
