/* Ends a task: marks its failure, gives back its data, and releases its successors. */
#include "engine/engine.h"

#include <stdio.h>
#include <string.h>

void hd_keep_failure(heddle_runtime *rt, hd_family *family, int status)
{
    hd_lock_take(&rt->failure_lock);
    if (family && !family->child_status) {
        family->child_status = status;
        family->child_message = strdup(heddle_error());
    } else if (!family && !hd_load(rt->failure, relaxed)) {
        snprintf(rt->failure_text, sizeof rt->failure_text, "%s", heddle_error());
        hd_store(rt->failure, status, relaxed);
    }
    hd_unlock(&rt->failure_lock);
}

int hd_take_failure(heddle_runtime *rt)
{
    if (!hd_load(rt->failure, relaxed))
        return 0;
    hd_lock_take(&rt->failure_lock);
    int status = hd_exchange(rt->failure, 0, relaxed);
    if (status)
        heddle_fail(status, "%s", rt->failure_text);
    hd_unlock(&rt->failure_lock);
    return status;
}

int hd_report(heddle_runtime *rt, const hd_task *task, int status)
{
    char label[HD_LABEL_SIZE];
    hd_fail_within(status, "%s failed", hd_task_label(task, label));
    hd_keep_failure(rt, hd_parent_family(task), status);
    return status;
}

void hd_report_doom(heddle_runtime *rt, const hd_task *task, int status)
{
    if (!hd_parent_family(task) && hd_load(rt->failure, relaxed))
        return; /* one failure may skip millions of tasks, and only the first is told */
    char label[HD_LABEL_SIZE], name[HD_LABEL_SIZE];
    const hd_datum *input = status == HEDDLE_SKIPPED ? hd_failed_input(task) : NULL;
    hd_task_label(task, label);
    if (input)
        heddle_fail(status, "%s was skipped: it reads %s, which is marked failed", label,
                    hd_store_label(&rt->store, input, name));
    else if (status == HEDDLE_SKIPPED)
        heddle_fail(status, "%s was skipped: a task that it follows failed or was refused", label);
    else if (status == HEDDLE_CANCELLED)
        heddle_fail(status, "%s was cancelled", label);
    else if (status == HEDDLE_POLICY_FAULT)
        heddle_fail(status, "%s did not run, through a fault of policy '%s'", label, rt->policy.table->name);
    else
        heddle_fail(status, "%s did not run: %s", label, heddle_status_text(status));
    hd_keep_failure(rt, hd_parent_family(task), status);
}

void hd_fail_outputs(const hd_task *task)
{
    for (const hd_slot *slot = task->slots; slot < task->slots + task->slot_count; slot++)
        if (slot->mode & HD_WRITE)
            hd_store(slot->as.datum->failed, true, relaxed);
}

static void give_back_data(heddle_sched *s, hd_task *task)
{
    for (const hd_slot *slot = task->slots; slot < task->slots + task->slot_count; slot++)
        if (slot->mode & HD_COMMUTE)
            hd_subtract(slot->as.datum->commuters, 1, relaxed);
    hd_unclaim(s, task);
}

static void run_end_callback(heddle_sched *s, const hd_task *task, int status)
{
    hd_frame frame;
    if (s->worker) /* the callback may take a while */
        hd_spill_next(s->worker);
    hd_wake_now(s);
    hd_enter(&frame, s->rt, HD_IN_CALLBACK, NULL);
    task->extras.on_end(status, task->extras.user);
    hd_leave(&frame);
}

static void trace_end(heddle_sched *s, const hd_task *task, int status)
{
    hd_trace_run *run = hd_task_trace(task);
    run->task = hd_task_serial(task);
    run->status = status;
    if (!run->batch)
        run->worker = -1;
    if (!run->end)
        run->start = run->end = hd_clock_now(&s->rt->clock);
    else if (task->extended)
        run->finished = hd_clock_now(&s->rt->clock);
    hd_trace_ran(s->rt->trace, s->worker && s->worker->role != HD_STEWARD ? s->worker->index : HD_TRACE_ANY,
                 run);
    *run = (hd_trace_run){0};
}

static void tell_ended(heddle_sched *s, hd_task *task, int worker)
{
    hd_frame frame;
    s->subject = task;
    hd_sched_enter(s, &frame, HD_UNDER_LOCK, NULL);
    s->rt->policy.table->ended(s, task, worker);
    hd_sched_leave(s, &frame);
    s->subject = NULL;
}

/* Takes the cache misses that release_successors() would, before others must wait for the policy's lock. */
static void prefetch_successors(hd_task *task)
{
    for (hd_edge *edge = hd_first_edge(hd_load(task->successors, acquire)); edge; edge = edge->next)
        __builtin_prefetch(edge->to, 1);
    __builtin_prefetch(task, 1);
}

static void release_successors(heddle_sched *s, hd_task *task, int status)
{
    /* From this exchange on, the slot may belong to a new task. */
    for (hd_edge *edge = hd_first_edge(hd_exchange(task->successors, 0, acq_rel)), *next; edge; edge = next) {
        hd_task *successor = edge->to;
        uintptr_t flags = hd_load(edge->from, relaxed);
        next = edge->next;
        __builtin_prefetch(next, 0);
        if (hd_unlikely(s->rt->trace))
            __builtin_prefetch(hd_task_trace(successor), 1);
        if (hd_unlikely(status) && flags & HD_EXPLICIT)
            hd_store(successor->doom, HEDDLE_SKIPPED, relaxed);
        enum hd_progress progress = hd_task_count_down(successor, flags & HD_ISSUED ? 1 : HD_UNISSUED + 1);
        if (progress != HD_STILL_WAITS)
            hd_advance(s, successor, progress);
    }
}

void hd_count_ended(heddle_sched *s, bool internal)
{
    if (hd_unlikely(internal))
        hd_add(s->rt->ended_internal, 1, seq_cst);
    else if (hd_likely(s->worker))
        hd_bump(s->worker->ended, 1);
    else
        hd_add(s->rt->ended_elsewhere, 1, seq_cst);
    if (hd_unlikely(!s->worker))
        hd_tell_waiters(s->rt, NULL);
}

uint64_t hd_ended(heddle_runtime *rt)
{
    uint64_t ended = hd_load(rt->ended_elsewhere, seq_cst) + hd_load(rt->ended_internal, seq_cst);
    for (int w = 0; w <= rt->worker_count; w++)
        ended += hd_load(rt->workers[w].ended, seq_cst);
    return ended;
}

void hd_end(heddle_sched *s, hd_task *task, int status)
{
    heddle_runtime *rt = s->rt;
    enum hd_role role = hd_task_role(task);
    hd_family *family = hd_parent_family(task);
    if (hd_unlikely(status) && role < HD_SETTLE) {
        hd_fail_outputs(task);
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

    if (rt->policy.serial && !rt->clock.simulated)
        prefetch_successors(task);
    hd_policy_lock(rt);
    if (rt->policy.table->ended && role == HD_JOB && hd_policy_listens(rt))
        tell_ended(s, task, task->extended ? task->worker : s->worker->index);
    release_successors(s, task, status);
    if (rt->policy.table->idle)
        hd_policy_changed(s);
    hd_policy_unlock(rt);

    if (hd_unlikely(family))
        hd_family_child_over(s, family);
    if (role != HD_ACQUIRE) /* which counts as ended once it is granted */
        hd_count_ended(s, role >= HD_SETTLE);
}

void hd_do_chores(heddle_sched *s)
{
    for (hd_wake_now(s); s->chores.first; hd_wake_now(s)) {
        hd_task *task = hd_task_of_link(s->chores.first);
        hd_list_remove(&s->chores, s->chores.first);
        if (hd_load(task->state, relaxed) == HD_RAN)
            hd_conclude(s, task);
        else
            hd_serve(s, task);
    }
}
