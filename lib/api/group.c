#include "api/group.h"

#include "api/wait.h"

typedef struct group {
    heddle_runtime handle;
    hd_scope scope;
} group;

static int open_group(const hd_caller *caller, heddle_runtime **opened, const int *workers, size_t count)
{
    hd_runtime *rt = caller->rt;
    hd_scope *outer = hd_target_scope(caller);
    if (!outer)
        return hd_no_memory();
    if (hd_load(outer->orphaned, relaxed))
        return hd_refuse_orphan();
    if (outer->body ? !hd_is_body_of(caller, outer) : caller->frame != NULL)
        return heddle_fail(HEDDLE_BAD_CONTEXT,
                           "a group can be opened only where its outer one can be waited for");
    if (caller->frame && caller->frame->call->worker < 0)
        return heddle_fail(HEDDLE_BAD_CONTEXT, "a prompt body cannot wait, and so cannot open a group");
    hd_team *team = outer->group->team;
    int status = count ? hd_find_team(rt, team, workers, count, &team) : 0;
    group *made = status ? NULL : calloc(1, sizeof *made);
    if (!made)
        return status ? status : hd_no_memory();
    made->handle = (heddle_runtime){rt, &made->scope};
    made->scope.team = team;
    made->scope.window = outer->body                            ? outer->window
                         : rt->machine.kinds == 1 << HEDDLE_CPU ? hd_load(rt->window, relaxed)
                                                                : rt->long_window;
    hd_scope_open_group(&rt->graph.scopes, &made->scope, outer);
    *opened = &made->handle;
    return 0;
}

int heddle_group_open(heddle_runtime *handle, heddle_runtime **opened, const int *workers, size_t count)
{
    hd_caller caller;
    int status = hd_caller_of(&caller, handle, HD_OR_BODY, __func__);
    if (opened)
        *opened = NULL;
    if (!status)
        status = opened && (workers || !count)
                     ? open_group(&caller, opened, workers, count)
                     : heddle_fail(
                           HEDDLE_BAD_ARGUMENT,
                           "heddle_group_open() needs a place for the group, and the workers that it counts");
    return hd_refuse(&caller, status);
}

static int check_can_close(const hd_caller *caller)
{
    if (!caller->scope->outer)
        return heddle_fail(HEDDLE_BAD_ARGUMENT,
                           "the runtime itself is no group, and ends with heddle_stop()");
    if (hd_calling_body(caller))
        return heddle_fail(HEDDLE_BAD_CONTEXT, "a body cannot close the group that its task is in");
    if (hd_load(caller->scope->inner_groups, relaxed))
        return heddle_fail(HEDDLE_BAD_CONTEXT, "the groups inside a group must be closed first");
    return hd_check_can_wait(caller, INFINITY, "heddle_group_close");
}

int heddle_group_close(heddle_runtime *handle)
{
    hd_caller caller;
    hd_submission sub;
    int status = hd_caller_of(&caller, handle, HD_OR_BODY, __func__);
    if (status || (status = check_can_close(&caller)))
        return hd_refuse(&caller, status);
    status = hd_wait(&caller, true, INFINITY);
    /* A cancellation that saw one of its tasks alive may still be looking at it, under every shard's lock. */
    hd_submission_open(&sub, caller.rt, caller.scope->outer, caller.self, caller.frame);
    hd_scope_close_group(&caller.rt->graph.scopes, caller.scope);
    hd_close_memory_window(&caller.rt->graph.temporaries, caller.scope);
    free(handle);
    return hd_submission_close(&sub, status);
}

void hd_free_groups(hd_runtime *rt)
{
    for (hd_link *link = rt->graph.scopes.groups.first, *next; link; link = next) {
        group *open = hd_container(link, group, scope.link);
        next = link->next;
        hd_scope_forget_failures(&open->scope);
        hd_close_memory_window(&rt->graph.temporaries, &open->scope);
        free(open);
    }
    rt->graph.scopes.groups = (hd_list){0};
}
