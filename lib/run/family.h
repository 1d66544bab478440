/* What comes between a body's return and its task's end: children, a deferral, or work on a device. */
#ifndef HD_FAMILY_H
#define HD_FAMILY_H

#include "run/end.h"

/* The scope of a body's children. NULL if memory is short. */
hd_scope *hd_open_children(heddle_call *call, hd_thread *self);

static inline hd_scope *hd_children_of(heddle_call *call, hd_thread *self)
{
    return call->task->extended ? call->task->children : hd_open_children(call, self);
}

/* Submits into `scope`, a body's or a group in one, the tasks that bring the body's data up to date in
 * `memory`. With a memory of -1 the body has returned, and they only make its data whole for its successors.
 */
int hd_settle_slowly(heddle_sched *s, hd_scope *scope, int memory, bool hands_back);

/* Without groups no other thread touches the scope, so a look without the lock is enough. */
static inline int hd_settle(heddle_sched *s, hd_scope *scope, int memory, bool hands_back)
{
    hd_scope *body = scope->body;
    bool may_need =
        hd_load(body->inner_groups, relaxed) || body->entry_count || (hands_back && body->has_lent);
    return may_need ? hd_settle_slowly(s, scope, memory, hands_back) : 0;
}

enum { HD_MOST_SPARE_SCOPES = 256 };

static inline void hd_keep_spare_scope(hd_worker *worker, hd_scope *body)
{
    body->outer = worker->spare_scopes;
    worker->spare_scopes = body;
    worker->spare_scope_count++;
}

/* Whether all that is left of a body's scope is to be freed, as after a wait for children with no data. */
static inline bool hd_is_spent(hd_scope *body)
{
    return hd_own_count(body) == HD_SCOPE_HOLD && !hd_scope_may_have_failure(body) && !body->bucket_count &&
           !body->has_lent && !body->memory_window && !hd_load(body->status, relaxed);
}

void hd_parent_body_over(heddle_sched *s, hd_task *task, int status);

static inline void hd_body_over(heddle_sched *s, hd_task *task, int status)
{
    if (task->extended)
        hd_parent_body_over(s, task, status);
    else
        hd_end(s, task, status);
}

/* Goes on with a task whose launch has run, and whose predecessors have ended. */
void hd_conclude(heddle_sched *s, hd_task *task);
/* Ends a task in the state HD_ENDING. */
void hd_end_parent(heddle_sched *s, hd_task *task);

/* Keeps a task alive past its body. Gives its handle. */
heddle_task hd_defer(hd_runtime *rt, hd_scope *body);
/* Ends a deferral, or signals an event, with this thread's message for a status other than 0. False if the
 * task with that serial has none. */
bool hd_finish(heddle_sched *s, hd_task *task, uint64_t serial, int status);

#endif
