#include "api/caller.h"

#include "replay/record.h"

int hd_refuse_context(const hd_caller *caller, const heddle_runtime *handle, const char *function)
{
    static const char *const places[] = {[HD_IN_BODY] = "a body",
                                         [HD_IN_DEVICE_BODY] = "a device's body",
                                         [HD_IN_CALLBACK] = "a callback",
                                         [HD_RECORDING] = "a region that is being recorded",
                                         [HD_UNDER_LOCK] = "a policy, a hook or a codelet's question"};
    if (!handle)
        return heddle_fail(HEDDLE_BAD_ARGUMENT, "%s was given a null runtime", function);
    if (!caller->rt)
        return heddle_fail(HEDDLE_BAD_CONTEXT,
                           "%s was given a runtime from before a fork, which only the parent process can use",
                           function);
    return heddle_fail(HEDDLE_BAD_CONTEXT, "%s cannot be called from %s", function,
                       places[caller->frame->kind]);
}

int hd_refuse_orphan(void)
{
    return heddle_fail(HEDDLE_BAD_HANDLE, "the body that opened the group has returned");
}

hd_scope *hd_detached_scope(const hd_caller *caller)
{
    const heddle_call *call = hd_calling_body(caller);
    hd_scope *group = call ? hd_scope_of(&caller->rt->graph.scopes, call->task)->group : caller->scope;
    while (group->body && !hd_load(group->orphaned, relaxed))
        group = group->outer->group;
    return group;
}

int hd_begin(hd_caller *caller, hd_submission *sub, const heddle_runtime *handle, unsigned allowed,
             const char *function)
{
    int status = hd_caller_of(caller, handle, allowed, function);
    return status ? status : hd_begin_in(caller, hd_target_scope(caller), sub);
}

int hd_refuse(const hd_caller *caller, int status)
{
    if (!status || !caller->rt)
        return status;
    if (hd_recording(caller))
        return hd_refuse_in_region(hd_recording(caller), status);
    const hd_frame *frame = caller->frame;
    hd_scope *scope = hd_target_scope(caller);
    if (!scope || hd_load(scope->orphaned, relaxed))
        scope = hd_root(caller->rt);
    hd_note_latest_failure(&caller->rt->graph.scopes);
    return hd_scope_fail(&caller->rt->graph.scopes, scope,
                         frame ? frame->thread : hd_thread_number(caller->self), status);
}

int hd_close_or_refuse(const hd_caller *caller, hd_submission *sub, int status)
{
    return hd_submission_close(sub, hd_refuse(caller, status));
}

int heddle_refuse(heddle_runtime *handle, int status)
{
    hd_caller caller;
    if (!status || !handle || handle->runtime->generation != hd_load(hd_generation, relaxed))
        return status; /* and the message stays */
    hd_caller_of(&caller, handle, HD_EVEN_UNDER_LOCK, __func__);
    return hd_refuse(&caller, status);
}
