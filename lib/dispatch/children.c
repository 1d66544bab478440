#include "dispatch/children.h"

#include "base/random.h"
#include "dispatch/cost.h"
#include "dispatch/wake.h"

enum { GLANCE = 4 };

static bool is_core(const hd_worker *worker)
{
    return worker && worker->role == HD_CPU_WORKER;
}

static void wake_ancestors(heddle_sched *s, const hd_task *task)
{
    for (hd_worker *worker = s->rt->workers; is_core(worker); worker++) {
        const hd_scope *awaited = hd_load(worker->awaited, seq_cst);
        if (awaited && hd_body_at_depth(task->body, hd_load(worker->awaited_depth, relaxed)) == awaited)
            hd_wake_later(s, worker);
    }
}

void hd_add_child(heddle_sched *s, hd_task *task, hd_worker *only)
{
    hd_runtime *rt = s->rt;
    hd_worker *parents = &rt->workers[task->body->worker >= 0 ? task->body->worker : 0];
    hd_worker *keeper = only                 ? only
                        : is_core(s->worker) ? s->worker
                        : is_core(parents)   ? parents
                                             : rt->workers;
    hd_list_child(s, keeper, task, only);
}

void hd_wake_for_child(heddle_sched *s, const hd_task *task, hd_worker *only)
{
    if (only) {
        hd_wake_later(s, only);
        return;
    }
    if (hd_load(s->rt->sleeping_parents, seq_cst))
        wake_ancestors(s, task);
    if (hd_team_of(task))
        hd_wake_team_later(s, hd_team_of(task));
    else
        hd_wake_kinds_later(s, 1U << HEDDLE_CPU);
}

/* A child that is for this worker alone must not wait until that worker's wait is over, whoever its parent.
 */
static inline bool may_take(hd_worker *worker, const hd_task *task, const hd_scope *awaited)
{
    int only = hd_placement_of(task)->queue;
    if (hd_unlikely(only >= 0))
        return only == worker->index;
    return (!awaited || task->body == awaited || hd_descends(task, awaited) || hd_child_is_confined(task)) &&
           (hd_likely(task->kinds & 1U << HEDDLE_CPU) || hd_can_run(worker->rt, task, worker));
}

static inline hd_link *find(hd_worker *worker, hd_worker *keeper, const hd_scope *awaited, bool thorough)
{
    assert(hd_is_locked(&keeper->children_lock));
    bool own = keeper == worker;
    hd_link *link = own ? keeper->children.last : keeper->children.first;
    for (int seen = 0; link && (thorough || seen++ < GLANCE); link = own ? link->previous : link->next)
        if (may_take(worker, hd_task_of_link(link), awaited))
            return link;
    return NULL;
}

static inline hd_task *take_from(hd_worker *worker, hd_worker *keeper, const hd_scope *awaited, bool thorough)
{
    if (!hd_load(keeper->child_count, relaxed))
        return NULL;
    hd_lock_take(&keeper->children_lock);
    hd_link *link = find(worker, keeper, awaited, thorough);
    if (link) {
        hd_list_remove(&keeper->children, link);
        hd_set(keeper->child_count, hd_load(keeper->child_count, relaxed) - 1, relaxed);
    }
    hd_unlock(&keeper->children_lock);
    return link ? hd_task_of_link(link) : NULL;
}

hd_task *hd_take_own_child(hd_worker *worker, const hd_scope *awaited, bool thorough)
{
    return take_from(worker, worker, awaited, thorough);
}

hd_task *hd_steal_child(hd_worker *worker, const hd_scope *awaited, bool thorough)
{
    hd_runtime *rt = worker->rt;
    int cores = rt->machine.core_count;
    if (!hd_load(rt->has_children, relaxed))
        return NULL;
    int victim = (int)(hd_random(&worker->random) % (unsigned)cores);
    for (int left = cores; left; left--, victim = victim + 1 < cores ? victim + 1 : 0) {
        hd_task *task =
            victim == worker->index ? NULL : take_from(worker, &rt->workers[victim], awaited, thorough);
        if (task)
            return task;
    }
    return NULL;
}

bool hd_child_visible(hd_worker *worker, const hd_scope *awaited)
{
    bool found = false;
    if (!hd_load(worker->rt->has_children, seq_cst))
        return false;
    for (hd_worker *keeper = worker->rt->workers; is_core(keeper) && !found; keeper++) {
        hd_lock_take(&keeper->children_lock);
        found = find(worker, keeper, awaited, true);
        hd_unlock(&keeper->children_lock);
    }
    return found;
}
