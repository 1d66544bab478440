#include "run/announce.h"

#include "dispatch/place.h"

/* Counts a task as issued in its successors, and tells later ones so through its list. */
static void announce(hd_worker *worker, hd_task *task)
{
    uintptr_t head = hd_set_bits(task->successors, HD_ISSUED, acq_rel);
    for (hd_edge *edge = hd_first_edge(head); edge; edge = edge->next) {
        if (edge->next)
            __builtin_prefetch(edge->next, 1);
        hd_set(edge->from, hd_load(edge->from, relaxed) | HD_ISSUED, relaxed);
        hd_task_follows_on(edge->to, worker->index);
        hd_advance(&worker->sched, edge->to, hd_task_count_down(edge->to, HD_UNISSUED));
    }
}

/* Each edge is a cache miss that tells where the next is. Walking many lists in turn lets the misses overlap.
 */
static hd_link *prefetch_successors(hd_link *link)
{
    enum { LISTS = 16 };
    const hd_edge *edges[LISTS];
    int count = 0;
    for (int taken = 0; link && taken < LISTS; link = link->next, taken++)
        if ((edges[count] = hd_first_edge(hd_load(hd_task_of_link(link)->successors, acquire))))
            __builtin_prefetch(edges[count++], 1);
    while (count > 0)
        for (int i = 0; i < count;) {
            if (edges[i]->next) {
                __builtin_prefetch(edges[i]->to, 1);
                __builtin_prefetch(edges[i] = edges[i]->next, 1);
                i++;
            } else {
                hd_task_prefetch(edges[i]->to);
                edges[i] = edges[--count];
            }
        }
    return link;
}

void hd_announce(hd_worker *worker, const hd_launch *launch)
{
    hd_runtime *rt = worker->rt;
    bool may_fail_late = false;
    if (rt->options.check)
        return;
    for (hd_link *link = launch->tasks.first; link; link = link->next) {
        const hd_task *task = hd_task_of_link(link);
        may_fail_late |= task->extended || hd_placement_of(task)->result ||
                         (hd_placement_of(task)->status_word &&
                          !(hd_placement_of(task)->variant->flags & HEDDLE_SPECULATIVE));
    }
    hd_policy_lock(rt);
    for (hd_link *link = launch->tasks.first, *cold = link; link && !may_fail_late; link = link->next) {
        if (link == cold && link->next)
            cold = prefetch_successors(link);
        announce(worker, hd_task_of_link(link));
    }
    hd_policy_unlock(rt);
}
