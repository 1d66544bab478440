/* Submission of a task, by the program or as a child. */
#include "api/window.h"
#include "dispatch/children.h"
#include "dispatch/cost.h"
#include "dispatch/place.h"
#include "dispatch/wake.h"
#include "graph/plain.h"
#include "replay/record.h"
#include "run/handover.h"

static bool is_detached(const heddle_arg *args, size_t count)
{
    for (size_t i = 0; args && i < count; i++)
        if (hd_unlikely(args[i].type == HEDDLE_ARG_DETACHED))
            return true;
    return false;
}

static hd_scope *detach(const hd_caller *caller, const heddle_arg *args, size_t count)
{
    hd_graph_detach_data(&caller->rt->graph, args, count);
    return hd_detached_scope(caller);
}

/* A child may have to run on top of its parent's body. */
static int check_room_for_child(const hd_caller *caller)
{
    const heddle_call *call = caller->frame->call;
    if (hd_unlikely(!hd_stack_has_room(caller->self)))
        return heddle_fail(
            HEDDLE_NO_MEMORY,
            "bodies that wait for children have filled the %zu bytes that the option stack gives them",
            caller->rt->stack);
    if (hd_unlikely(!caller->rt->machine.core_count) && caller->rt->machine.clock.simulated &&
        call->worker >= 0)
        return heddle_fail(HEDDLE_NO_WORKER, "a simulated machine needs a core to run children");
    return 0;
}

HD_INLINE bool submit_plain(hd_submission *sub, const heddle_codelet *codelet, const heddle_arg *args,
                            size_t count)
{
    hd_runtime *rt = sub->sched.rt;
    uint64_t bias;
    if (!hd_may_be_plain(&rt->graph, codelet))
        return false;
    unsigned kinds = hd_is_for_all_cores(rt, codelet) && !sub->by.scope->team ? 1U << HEDDLE_CPU : 0;
    hd_task *task = hd_graph_submit_plain(&sub->by, codelet, args, count, kinds, false, &bias);
    if (task)
        hd_admit(&sub->sched, task, bias);
    return task;
}

/* Fork-join recursion. No question is put to such a codelet, so the worker needs no frame and no new sched.
 */
static bool submit_bare_child(const hd_frame *frame, const heddle_codelet *codelet, const heddle_arg *args,
                              size_t count)
{
    enum { MOST_UNCOUNTED = 1024 };
    hd_runtime *rt = frame->rt;
    heddle_sched *s = frame->sched;
    if (!codelet || codelet->size != sizeof *codelet || !hd_is_for_all_cores(rt, codelet) || rt->trace ||
        rt->graph.places_children || !hd_stack_has_room(s->thread))
        return false;
    hd_scope *body = hd_children_of(frame->call, s->thread);
    if (!body || body->group->team || (uint32_t)hd_own_count(body) >= body->window)
        return false;
    hd_submitter by = {
        .graph = &rt->graph, .shard = body->shard, .scope = body, .body = body, .thread = frame->thread};
    uint64_t bias;
    hd_graph_lock(&by);
    hd_task *task = hd_graph_submit_plain(&by, codelet, args, count, 1U << HEDDLE_CPU, true, &bias);
    hd_graph_unlock(&by);
    if (!task)
        return false;
    if (hd_unlikely(++body->uncounted == MOST_UNCOUNTED))
        hd_count_children(body);
    hd_set(task->state, HD_PLACED, relaxed);
    hd_list_child(s, s->worker, task, NULL);
    if (hd_unlikely(s->has_wakes))
        hd_wake_now(s);
    return true;
}

static __attribute__((noinline)) int submit(heddle_runtime *handle, const heddle_codelet *codelet,
                                            const heddle_arg *args, size_t count, bool may_block)
{
    hd_caller caller;
    hd_submission sub;
    int status = hd_caller_of(&caller, handle, HD_OR_BODY | HD_OR_CALLBACK, "heddle_submit");
    if (hd_unlikely(status))
        return hd_recording(&caller) ? hd_record_submission(hd_recording(&caller), codelet, args, count)
                                     : hd_refuse(&caller, status);
    hd_scope *scope = caller.scope;
    if (caller.frame || scope->body)
        scope = is_detached(args, count) ? detach(&caller, args, count) : hd_target_scope(&caller);
    hd_follow_homes(caller.rt, args, count);
    if (hd_unlikely(status = hd_begin_in(&caller, scope, &sub)))
        return hd_refuse(&caller, status);
    if (hd_unlikely(status = hd_pass_window(&caller, &sub, 1, may_block)))
        return hd_submission_close(&sub, status);
    if (hd_likely(!scope->body && submit_plain(&sub, codelet, args, count)))
        status = 0;
    else if (scope->body && hd_is_body_of(&caller, scope) &&
             hd_unlikely(status = check_room_for_child(&caller)))
        hd_graph_refuse(&sub.by, codelet, args, count, status);
    else
        status = hd_graph_submit(&sub.by, codelet, args, count);
    if (!caller.frame)
        hd_set(sub.intake->by_program, sub.by.shard->next_serial - 1, relaxed);
    if (hd_unlikely(status))
        return hd_close_or_refuse(&caller, &sub, status);
    hd_submission_unlock(&sub);
    return 0;
}

int heddle_submit(heddle_runtime *rt, const heddle_codelet *codelet, const heddle_arg *args, size_t count)
{
    const hd_frame *frame = hd_frame_on_core(rt, &hd_self);
    return frame && submit_bare_child(frame, codelet, args, count) ? 0
                                                                   : submit(rt, codelet, args, count, true);
}

int heddle_try_submit(heddle_runtime *rt, const heddle_codelet *codelet, const heddle_arg *args, size_t count)
{
    return submit(rt, codelet, args, count, false);
}
