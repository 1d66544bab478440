#include "graph/scope.h"

#include "base/thread.h"

#include <stdio.h>
#include <string.h>

/* A scope has at most one for each thread, oldest first. */
typedef struct hd_failure {
    struct hd_failure *next;
    int status;
    unsigned thread;
    uint64_t epoch;       /* tells its thread from a later one that reuses the number */
    bool heard;           /* by some wait on the scope */
    bool passed_on;       /* to a wait on a scope further out */
    bool passed_to_owner; /* to such a wait by `thread` itself */
    char text[];
} hd_failure;

void hd_scope_open_group(hd_scopes *scopes, hd_scope *group, hd_scope *outer)
{
    group->outer = outer;
    group->group = group;
    group->body = outer->body;
    group->shard = outer->shard;
    hd_lock_take(&scopes->lock);
    hd_list_append(&scopes->groups, &group->link);
    hd_add(outer->inner_groups, 1, relaxed);
    hd_unlock(&scopes->lock);
}

void hd_scope_close_group(hd_scopes *scopes, hd_scope *group)
{
    hd_lock_take(&scopes->lock);
    hd_list_remove(&scopes->groups, &group->link);
    hd_subtract(group->outer->inner_groups, 1, relaxed);
    hd_unlock(&scopes->lock);
    hd_scope_forget_failures(group);
}

static bool is_orphaned(hd_scope *group)
{
    return hd_load(group->orphaned, relaxed);
}

void hd_scope_orphan_groups(hd_scopes *scopes, hd_scope *body)
{
    hd_lock_take(&scopes->lock);
    for (hd_link *link = scopes->groups.first; link; link = link->next) {
        hd_scope *group = hd_container(link, hd_scope, link);
        if (group->body == body)
            hd_set(group->orphaned, true, relaxed);
    }
    hd_unlock(&scopes->lock);
}

bool hd_group_is_within(const hd_scope *group, const hd_scope *outer)
{
    while (group != outer && group->outer && !is_orphaned((hd_scope *)group))
        group = group->outer->group;
    return group == outer || !outer->outer;
}

static hd_failure *first_failure(hd_scope *scope)
{
    return hd_load(scope->failures, relaxed);
}

static void set_next(hd_scope *scope, hd_failure *before, hd_failure *next)
{
    if (before)
        before->next = next;
    else
        hd_set(scope->failures, next, relaxed);
}

static void unlink_failure(hd_scope *scope, hd_failure *failure)
{
    hd_failure *before = NULL;
    for (hd_failure *other = first_failure(scope); other != failure; other = other->next)
        before = other;
    set_next(scope, before, failure->next);
    free(failure);
}

static hd_failure *failure_of(hd_scope *scope, unsigned thread)
{
    hd_failure *failure = first_failure(scope);
    while (failure && failure->thread != thread)
        failure = failure->next;
    return failure;
}

/* Only the body waits for a scope that lies in one, so its failures are no particular thread's. */
static hd_scope *keeper_of(hd_scope *scope, unsigned *thread)
{
    while (scope->hands_back)
        scope = scope->outer;
    *thread = scope->body ? HD_NO_THREAD : *thread;
    return scope;
}

bool hd_scope_has_failed(hd_scopes *scopes, hd_scope *scope, unsigned thread)
{
    scope = keeper_of(scope, &thread);
    hd_lock_take(&scopes->lock);
    const hd_failure *kept = failure_of(scope, thread);
    bool has = kept && !kept->heard && !kept->passed_on && kept->epoch == hd_thread_epoch();
    hd_unlock(&scopes->lock);
    return has;
}

static void append_failure(hd_scope *scope, unsigned thread, int status)
{
    size_t size = strlen(heddle_error()) + 1;
    hd_failure *added = malloc(sizeof *added + size), *last = first_failure(scope);
    if (!added) {
        hd_set(scope->lost_failure, status, relaxed);
        return;
    }
    *added = (hd_failure){.status = status, .thread = thread, .epoch = hd_thread_epoch()};
    memcpy(added->text, heddle_error(), size);
    while (last && last->next)
        last = last->next;
    set_next(scope, last, added);
}

int hd_scope_fail(hd_scopes *scopes, hd_scope *scope, unsigned thread, int status)
{
    scope = keeper_of(scope, &thread);
    hd_lock_take(&scopes->lock);
    hd_failure *kept = failure_of(scope, thread);
    if (kept && !kept->heard) {
        kept->epoch = hd_thread_epoch();
        kept->passed_on = kept->passed_to_owner = false;
    } else {
        if (kept)
            unlink_failure(scope, kept);
        append_failure(scope, thread, hd_as_failure(status));
    }
    hd_unlock(&scopes->lock);
    return status;
}

static bool is_callers(const hd_failure *failure)
{
    return failure->thread == hd_self.number && failure->epoch >= hd_self.born;
}

/* The oldest failure that is the caller's or nobody's, or else the oldest that nobody has heard of. */
static int take_own(hd_scope *scope)
{
    const hd_failure *chosen = NULL, *unheard = NULL;
    for (const hd_failure *failure = first_failure(scope); failure && !chosen; failure = failure->next) {
        if (failure->thread == HD_NO_THREAD || is_callers(failure))
            chosen = failure;
        else if (!failure->heard && !unheard)
            unheard = failure;
    }
    chosen = chosen ? chosen : unheard;
    int lost = hd_exchange(scope->lost_failure, 0, relaxed);
    int status = chosen ? heddle_fail(chosen->status, "%s", chosen->text)
                 : lost
                     ? heddle_fail(lost, "%s, and there was no memory to keep why", heddle_status_text(lost))
                     : 0;
    for (hd_failure *failure = first_failure(scope), *next; failure; failure = next) {
        next = failure->next;
        failure->heard = true;
        if (failure->thread == HD_NO_THREAD || failure->thread == hd_self.number)
            unlink_failure(scope, failure);
    }
    return status;
}

/* Without passing a body, whose end would have answered for it. */
static bool lies_directly_in(hd_scope *group, const hd_scope *outer)
{
    if (is_orphaned(group) || group->body != outer->body)
        return false;
    while (group->outer && !hd_scope_is_body(group) && group->outer != outer)
        group = group->outer;
    return group->outer == outer;
}

int hd_scope_take_failures(hd_scopes *scopes, hd_scope *scope)
{
    hd_lock_take(&scopes->lock);
    int status = take_own(scope);
    /* The wait has covered the groups inside too, whose own waits will still hear of their failures. */
    for (hd_link *link = hd_load(scope->inner_groups, relaxed) ? scopes->groups.first : NULL; link;
         link = link->next) {
        hd_scope *group = hd_container(link, hd_scope, link);
        for (hd_failure *failure = lies_directly_in(group, scope) ? first_failure(group) : NULL; failure;
             failure = failure->next) {
            bool is_new =
                is_callers(failure) ? !failure->passed_to_owner : !failure->heard && !failure->passed_on;
            if (!status && is_new)
                status = heddle_fail(failure->status, "%s", failure->text);
            failure->passed_on = true;
            failure->passed_to_owner |= is_callers(failure);
        }
    }
    hd_unlock(&scopes->lock);
    return status;
}

void hd_scope_forget_failures(hd_scope *scope)
{
    while (first_failure(scope))
        unlink_failure(scope, first_failure(scope));
}

void hd_note_latest_failure(hd_scopes *scopes)
{
    hd_lock_take(&scopes->lock);
    snprintf(scopes->latest, sizeof scopes->latest, "%s", heddle_error());
    hd_unlock(&scopes->lock);
}

const char *hd_latest_failure(hd_scopes *scopes, char text[HD_CAUSE_SIZE])
{
    hd_lock_take(&scopes->lock);
    memcpy(text, scopes->latest, HD_CAUSE_SIZE);
    hd_unlock(&scopes->lock);
    return text;
}
