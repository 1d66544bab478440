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

void hd_wake_for_child(heddle_sched *s, const hd_task *task, hd_worker *only);

/* Puts a child in one core's list. */
HD_INLINE void hd_list_child(heddle_sched *s, hd_worker *keeper, hd_task *task, hd_worker *only)
{
    hd_runtime *rt = s->rt;
    hd_placement_of(task)->queue = only ? only->index : HD_AMONG_CHILDREN;
    if (hd_unlikely(!hd_load(rt->has_children, seq_cst)))
        hd_set(rt->has_children, true, seq_cst); /* pairs with a worker's announcing that it will sleep */

    /* A worker that is about to sleep takes this lock after it has said so. Either it sees the task, or the
     * looks at the sleepers below see it, with no fence of their own. */
    hd_lock_take(&keeper->children_lock);
    hd_list_append(&keeper->children, &task->claim.link);
    hd_set(keeper->child_count, hd_load(keeper->child_count, relaxed) + 1, relaxed);
    if (hd_unlikely(only || hd_load(rt->sleepers, seq_cst) || hd_load(rt->sleeping_parents, seq_cst) ||
                    keeper->simulated))
        hd_wake_for_child(s, task, only);
    hd_unlock(&keeper->children_lock);
}

/* Takes a worker's newest child if it is bare, and is directly in a body's scope. */
HD_INLINE hd_task *hd_take_bare_child(hd_worker *worker, const hd_scope *body)
{
    hd_lock_take(&worker->children_lock);
    hd_link *link = worker->children.last;
    hd_task *task = link ? hd_task_of_link(link) : NULL;
    if (hd_likely(task && task->bare && task->scope == body)) {
        hd_list_remove(&worker->children, link);
        hd_set(worker->child_count, hd_load(worker->child_count, relaxed) - 1, relaxed);
    } else {
        task = NULL;
    }
    hd_unlock(&worker->children_lock);
    return task;
}

/* Lists a child with the core that has made it ready, or else with its parent's. `only` is the one core that
 * may take it, or NULL. */
void hd_add_child(heddle_sched *s, hd_task *task, hd_worker *only);

/* `awaited` is the body that the worker waits in, or NULL. Unless they are `thorough`, these look only at the
 * end of a list. */
hd_task *hd_take_own_child(hd_worker *worker, const hd_scope *awaited, bool thorough);
hd_task *hd_steal_child(hd_worker *worker, const hd_scope *awaited, bool thorough);
/* Whether a thorough look would find one. It reads everything afresh, for a worker that is about to sleep. */
bool hd_child_visible(hd_worker *worker, const hd_scope *awaited);

#endif
