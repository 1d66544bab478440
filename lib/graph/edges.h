/* Links a new task to its predecessors. */
#ifndef HD_EDGES_H
#define HD_EDGES_H

#include "graph/internal.h"

#include <string.h>

/* More than any task has predecessors. It keeps `pending` above zero while edges are being linked. */
#define HD_BIAS ((uint64_t)1 << 30)

typedef struct hd_new_edges {
    hd_task *task;
    hd_edge *edges; /* its room for them */
    uint32_t count, unissued;
    hd_shard *shard, *shards;
} hd_new_edges;

/* The predecessor's slot is not reused meanwhile, if it is alive. */
HD_INLINE bool hd_add_edge(hd_new_edges *link, const hd_ref *ref, uintptr_t flags)
{
    hd_task *task = link->task, *before = ref->task;
    uintptr_t head = hd_load(before->successors, seq_cst);
    if (!head || hd_task_serial(before) != ref->serial)
        return false;
    hd_edge *edge = &link->edges[link->count];
    /* An edge that this task already has is at the head of the list, unless another shard came between. */
    if ((uintptr_t)hd_first_edge(head) - (uintptr_t)link->edges < link->count * sizeof *edge)
        return true;
    while (head) {
        edge->next = hd_first_edge(head);
        edge->to = task;
        hd_set(edge->from, (uintptr_t)before | flags | (head & HD_ISSUED), relaxed);
        if (hd_unlikely(head & HD_ISSUED))
            hd_task_follows_on(task, before->worker);
        if (hd_replace(before->successors, &head, (uintptr_t)edge | (head & HD_TAGS), acq_rel, acquire)) {
            link->count++;
            link->unissued += !(head & HD_ISSUED);
            return true;
        }
    }
    return false;
}

/* False if the predecessor has ended. */
HD_INLINE bool hd_follow(hd_new_edges *link, hd_ref *ref, uintptr_t flags)
{
    if (!ref->task)
        return false;
    hd_shard *other = hd_likely(ref->shard == link->shard->index) ? NULL : &link->shards[ref->shard];
    if (other)
        hd_shard_begin_visit(other);
    bool alive = hd_add_edge(link, ref, flags);
    if (other)
        hd_shard_end_visit(other);
    if (!alive)
        ref->task = NULL;
    return alive;
}

HD_INLINE void hd_forget_or_prefetch(const hd_shard *shard, hd_ref *ref)
{
#ifdef HD_CHECK_INVARIANTS
    assert(!hd_is_known_to_have_ended(shard, ref) || !ref->task || hd_task_serial(ref->task) != ref->serial ||
           !hd_load(ref->task->successors, acquire));
#endif
    if (hd_is_known_to_have_ended(shard, ref))
        ref->task = NULL;
    else
        __builtin_prefetch(ref->task, 0);
}

/* Gives a free slot a serial, and the fields that every new task starts with. */
HD_INLINE void hd_reset_task(hd_task *task, uint64_t serial, enum hd_role role, uint16_t thread)
{
    enum { KEPT_OVERFLOW = 2048 }; /* a slot keeps a tail up to this size for its next task */
    if (hd_unlikely(task->flags & HD_OVERFLOWS) && task->overflow_size > KEPT_OVERFLOW) {
        free(task->overflow);
        task->overflow = NULL;
        task->overflow_size = 0;
    }
    hd_set(task->serial, serial, relaxed);
    hd_set(task->device, HD_NO_DEVICE, relaxed);
    hd_set(task->role, (uint8_t)role, relaxed);
    hd_set(task->state, HD_BUILDING, relaxed);
    hd_set(task->skip_status, 0, relaxed);
    task->edge_count = 0;
    task->thread = thread;
    task->claiming = task->early = task->extended = task->bare = false;
}

/* A wide or masked store, as memset() would make, cannot be forwarded to the loads that follow, which would
 * then wait for the slot to arrive from a worker's cache. `bytes` is a multiple of 16. */
HD_INLINE void hd_clear_policy_bytes(char *tail, size_t bytes)
{
    for (char *end = tail + bytes; tail < end; tail += 16) {
        memset(tail, 0, 16);
        __asm__("" ::: "memory"); /* keeps the compiler from making one call of the loop */
    }
}

/* Gives the task's values and scratch their places, from `room` on. Gives the end of those. */
char *hd_copy_into_tail(hd_task *task, char *room);

/* Gives the flags for it. */
HD_INLINE uint8_t hd_attach_scope(hd_task *task, hd_scope *scope)
{
    if (!scope->outer)
        return 0;
    task->scope = scope;
    task->group = scope->group;
    task->body = scope->body;
    return HD_SCOPED | (scope->body ? HD_IS_CHILD : 0);
}

/* From here on the task exists, and can be followed. */
HD_INLINE void hd_publish_task(hd_shard *shard, hd_task *task, bool is_child)
{
    hd_set(task->pending, HD_BIAS * HD_UNISSUED + HD_BIAS, relaxed);
    hd_set(task->successors, HD_LIVE, release);
    shard->next_serial++;
    hd_bump(*(is_child ? &shard->children : &shard->submitted), 1);
}

/* What to count the task down by, now that it has all its edges; or 0 if it has none. */
HD_INLINE uint64_t hd_close_edges(const hd_new_edges *link)
{
    link->task->edge_count = link->count;
    return link->count ? (HD_BIAS - link->unissued) * HD_UNISSUED + HD_BIAS - link->count - 1 : 0;
}

/* The same for a task that also waits for something other than a task, which counts it down as an end would.
 */
HD_INLINE uint64_t hd_with_one_more_edge(uint64_t bias)
{
    return (bias ? bias : HD_BIAS * HD_UNISSUED + HD_BIAS - 1) - HD_UNISSUED - 1;
}

/* These put a task in a datum's history: among the readers or commuters, which has room, or as the writer. */

HD_INLINE void hd_join_group(hd_history *history, hd_ref self, bool commutes)
{
    history->group.at[history->group.count++] = self;
    history->commuting = commutes;
}

HD_INLINE void hd_become_writer(hd_history *history, hd_ref self)
{
    history->writer = self;
    history->group.count = 0;
}

#endif
