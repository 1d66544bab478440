/* Each core has a list of ready children. It takes its newest, as a call would, and thieves take the oldest,
 * which is likely to be the largest. A core whose body waits takes only that body's descendants, so that the
 * wait is never held up by other work, and the stack is no deeper than the recursion. */
#ifndef HD_CHILDREN_H
#define HD_CHILDREN_H

#include "dispatch/runtime.h"

/* Whether a body has put a child, or an ancestor of it, in a group with fewer workers. That body may be
 * unable to run it, so any member does, even one that waits in another body. */
static inline bool hd_child_is_confined(const hd_task *child)
{
    for (const hd_scope *group = child->group; group->team && group->body; group = group->outer->group)
        if (group->team != group->outer->group->team)
            return true;
    return false;
}

/* `only` is the one core that may take it, or NULL. */
void hd_add_child(heddle_sched *s, hd_task *task, hd_worker *only);

/* `awaited` is the body that the worker waits in, or NULL. Unless they are `thorough`, these look only at the
 * end of a list. */
hd_task *hd_take_own_child(hd_worker *worker, const hd_scope *awaited, bool thorough);
hd_task *hd_steal_child(hd_worker *worker, const hd_scope *awaited, bool thorough);
/* Whether a thorough look would find one. It reads everything afresh, for a worker that is about to sleep. */
bool hd_child_visible(hd_worker *worker, const hd_scope *awaited);

#endif
