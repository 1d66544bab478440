#include "api/control.h"

#include "api/caller.h"
#include "dispatch/failure.h"
#include "dispatch/wake.h"

int heddle_event(heddle_runtime *handle, heddle_task *event)
{
    hd_caller caller;
    hd_submission sub;
    hd_task *task;
    int status = hd_caller_of(&caller, handle, HD_OR_BODY | HD_OR_CALLBACK, __func__);
    if (event)
        *event = (heddle_task){0};
    if (status || !event)
        return hd_refuse(&caller, status ? status
                                         : heddle_fail(HEDDLE_BAD_ARGUMENT,
                                                       "heddle_event() needs a place for the handle"));
    hd_runtime *rt = caller.rt;
    hd_submission_open(&sub, rt, hd_root(rt), caller.self, caller.frame);
    if (!(status = hd_graph_event(&sub.by, event)) && !hd_graph_find_task(&rt->graph, *event, &task)) {
        hd_add(rt->events, 1, relaxed);
        hd_add(rt->lingering, 1, relaxed);
        hd_set(task->deferred, event->serial, release);
        hd_count_ended(&sub.sched, hd_root(rt), true);
    }
    return hd_close_or_refuse(&caller, &sub, status);
}

heddle_task heddle_defer(heddle_call *call)
{
    hd_runtime *rt = hd_runtime_of(call);
    const hd_frame *frame = hd_frame_from(hd_self.innermost, rt);
    bool allowed =
        frame && frame->call == call && (frame->kind == HD_IN_BODY || call->codelet->flags & HEDDLE_BLOCKING);
    hd_scope *body = allowed ? hd_children_of(call, &hd_self) : NULL;
    if (body)
        return hd_defer(rt, body);
    hd_report(rt, call->task,
              allowed
                  ? hd_no_memory()
                  : heddle_fail(HEDDLE_BAD_CONTEXT, "only a CPU body or a blocking one can defer its end"));
    hd_set(call->task->skip_status, HEDDLE_BAD_ARGUMENT, relaxed);
    return (heddle_task){0};
}

static bool finish(hd_runtime *rt, const hd_frame *within, hd_task *task, uint64_t serial, int status)
{
    heddle_sched s = {.rt = rt};
    hd_add(rt->visitors, 1, seq_cst); /* this end may let another thread stop the runtime */
    bool finished = hd_finish(&s, task, serial, status);
    hd_flush_within(&s, within);
    hd_subtract(rt->visitors, 1, release);
    return finished;
}

int heddle_finish(heddle_runtime *handle, heddle_task deferred, int status)
{
    hd_caller caller;
    hd_task *task;
    int error = hd_caller_of(&caller, handle, HD_ANYWHERE, __func__);
    if (error || (error = hd_graph_find_task(&caller.rt->graph, deferred, &task)))
        return hd_refuse(&caller, error);
    if (status && hd_error_status() != status && (status == HEDDLE_SKIPPED || status == HEDDLE_CANCELLED))
        heddle_fail(status, "%s", heddle_status_text(status));
    if (task && finish(caller.rt, caller.frame, task, deferred.serial,
                       status ? hd_adopt_status(status, "it was finished with status") : 0))
        return 0;
    return hd_refuse(&caller, heddle_fail(HEDDLE_BAD_HANDLE,
                                          "task number %llu is not deferred, or was finished already",
                                          (unsigned long long)deferred.serial));
}

int heddle_as_callback(heddle_runtime *handle, void (*function)(void *user), void *user)
{
    hd_caller caller;
    hd_frame frame;
    int status = hd_caller_of(&caller, handle, HD_ANYWHERE & ~HD_OR_RECORDING, __func__);
    if (status || !function)
        return hd_refuse(
            &caller, status ? status : heddle_fail(HEDDLE_BAD_ARGUMENT, "%s() needs a function", __func__));
    heddle_sched s = {.rt = caller.rt, .thread = caller.self};
    hd_enter(&s, &frame, HD_IN_CALLBACK, NULL, caller.frame ? caller.frame->thread : HD_NO_THREAD);
    function(user);
    hd_leave(&s, &frame);
    hd_flush_within(&s, caller.frame);
    return 0;
}

void hd_cancel_events(hd_runtime *rt)
{
    hd_task_walk walk = {0};
    for (hd_task *task; hd_load(rt->events, acquire) && (task = hd_graph_next_alive(&rt->graph, &walk));) {
        uint64_t serial = hd_task_serial(task);
        if (hd_task_role(task) == HD_EVENT)
            finish(rt, NULL, task, serial, HEDDLE_CANCELLED);
    }
}

/* The task still goes through its queue, since its successors must keep their order. */
static void cancel(hd_runtime *rt, hd_task *task)
{
    uint8_t none = 0;
    hd_set(rt->has_cancelled, true, relaxed);
    if (!hd_task_is_internal(task))
        hd_replace(task->skip_status, &none, HEDDLE_CANCELLED, relaxed, relaxed);
}

int heddle_cancel(heddle_runtime *handle, heddle_task cancelled)
{
    hd_caller caller;
    hd_submission sub;
    hd_task *task;
    int status = hd_caller_of(&caller, handle, HD_ANYWHERE, __func__);
    if (status)
        return hd_refuse(&caller, status);
    hd_runtime *rt = caller.rt;
    hd_submission_open(&sub, rt, hd_root(rt), caller.self, caller.frame);
    hd_graph_lock_all(&sub.by); /* so that its slot is not reused meanwhile */
    if (!(status = hd_graph_find_task(&rt->graph, cancelled, &task)) && task)
        cancel(rt, task);
    bool is_event = task && hd_task_role(task) == HD_EVENT;
    status = hd_close_or_refuse(&caller, &sub, status);
    if (is_event)
        finish(rt, caller.frame, task, cancelled.serial, HEDDLE_CANCELLED);
    return status;
}

int heddle_cancel_all(heddle_runtime *handle)
{
    hd_caller caller;
    hd_submission sub;
    hd_task_walk walk = {0};
    int status = hd_caller_of(&caller, handle, HD_ANYWHERE, __func__);
    if (status)
        return hd_refuse(&caller, status);
    hd_runtime *rt = caller.rt;
    hd_submission_open(&sub, rt, hd_root(rt), caller.self, caller.frame);
    hd_graph_lock_all(&sub.by); /* which also keeps the tasks' groups from being freed */
    for (hd_task *task; (task = hd_graph_next_alive(&rt->graph, &walk));)
        if (!hd_task_is_internal(task) &&
            (!caller.scope->outer ||
             (task->flags & HD_SCOPED && hd_group_is_within(task->group, caller.scope))))
            cancel(rt, task);
    return hd_submission_close(&sub, 0);
}

/* Any thread may resume, so each resume is taken to end the latest pause. */
static void count_pause(hd_runtime *rt, uint16_t thread, bool begins)
{
    const uint64_t one = (uint64_t)1 << 32;
    uint64_t old = hd_load(rt->paused_by, relaxed), next;
    do {
        if (begins)
            next = ((uint32_t)old == thread ? old : thread) + one;
        else
            next = old < 2 * one ? HD_NO_THREAD : old - one;
    } while (!hd_replace(rt->paused_by, &old, next, relaxed, relaxed));
}

int heddle_pause(heddle_runtime *handle)
{
    hd_caller caller;
    int status = hd_caller_of(&caller, handle, HD_ANYWHERE, __func__);
    if (status)
        return hd_refuse(&caller, status);
    count_pause(caller.rt, hd_thread_number(caller.self), true);
    hd_add(caller.rt->pauses, 1, seq_cst);
    return 0;
}

/* The process's own pause, at its exit, is not the program's to end. */
static bool end_a_pause(hd_runtime *rt)
{
    int pauses = hd_load(rt->pauses, relaxed);
    do {
        if (pauses <= hd_load(rt->exiting, relaxed))
            return false;
    } while (!hd_replace(rt->pauses, &pauses, pauses - 1, seq_cst, relaxed));
    count_pause(rt, HD_NO_THREAD, false);
    if (pauses == 1) { /* pairs with a worker's announcing that it will sleep */
        hd_wake_all(rt);
        hd_ring_waiters(rt);
    }
    return true;
}

int heddle_resume(heddle_runtime *handle)
{
    hd_caller caller;
    int status = hd_caller_of(&caller, handle, HD_ANYWHERE, __func__);
    if (!status && !end_a_pause(caller.rt))
        status = heddle_fail(HEDDLE_BAD_CONTEXT, "the runtime is not paused");
    return hd_refuse(&caller, status);
}

void hd_end_pauses(hd_runtime *rt)
{
    while (end_a_pause(rt))
        continue;
}
