#include "dispatch/queue.h"

#include <assert.h>

void hd_queue_open(hd_queue *queue)
{
    for (int kind = 0; kind < HEDDLE_KINDS; kind++)
        atomic_init(&queue->best[kind], INFINITY);
}

void hd_queue_close(hd_queue *queue)
{
    for (unsigned kinds = 0; kinds < 1 << HEDDLE_KINDS; kinds++)
        free(queue->subqueues[kinds].heap.at);
}

static const hd_heap_entry *front(const hd_subqueue *subqueue)
{
    bool from_list = subqueue->in_order.first &&
                     (!subqueue->heap.count || hd_heap_precedes(&subqueue->first, subqueue->heap.at));
    return from_list ? &subqueue->first : subqueue->heap.at;
}

static hd_subqueue *best_subqueue(hd_queue *queue, int kind)
{
    assert(hd_is_locked(&queue->lock));
    hd_subqueue *best = NULL;
    for (unsigned left = queue->filled; left; left &= left - 1) {
        int kinds = __builtin_ctz(left);
        if (kinds & 1 << kind && (!best || hd_heap_precedes(front(&queue->subqueues[kinds]), front(best))))
            best = &queue->subqueues[kinds];
    }
    return best;
}

/* Spinning workers read `best`, so it is written only when it changes. */
static void publish(hd_queue *queue, unsigned kinds)
{
    for (; kinds; kinds &= kinds - 1) {
        int kind = __builtin_ctz(kinds);
        const hd_subqueue *subqueue = best_subqueue(queue, kind);
        double key = subqueue ? front(subqueue)->key : INFINITY;
        if (key != hd_load(queue->best[kind], relaxed))
            hd_set(queue->best[kind], key, seq_cst); /* pairs with a worker's announcing that it will sleep */
    }
}

void hd_queue_push(hd_queue *queue, hd_task *task, unsigned kinds)
{
    hd_subqueue *subqueue = &queue->subqueues[kinds];
    hd_lock_take(&queue->lock);
    if (queue->keyless && hd_placement_of(task)->key == 0 && hd_load(queue->best[HEDDLE_CPU], relaxed) > 0 &&
        hd_ring_push(queue->keyless, &task, 1)) {
        hd_unlock(&queue->lock);
        return;
    }
    hd_heap_entry entry = {hd_placement_of(task)->key, hd_placement_of(task)->arrival = queue->arrivals++,
                           task};
    /* If the heap cannot grow, the task goes out of order, which is better than not at all. */
    if (!subqueue->in_order.first || entry.key >= subqueue->last.key ||
        !hd_array_reserve(subqueue->heap, 1)) {
        if (!subqueue->in_order.first)
            subqueue->first = entry;
        subqueue->last = entry;
        hd_list_append(&subqueue->in_order, &task->claim.link);
    } else {
        hd_heap_push(&subqueue->heap, entry);
    }
    queue->filled |= 1U << kinds;
    hd_bump(queue->length, 1);
    publish(queue, kinds);
    hd_unlock(&queue->lock);
}

static void remove_front(hd_subqueue *subqueue)
{
    if (front(subqueue) == &subqueue->first) {
        hd_list_remove(&subqueue->in_order, subqueue->in_order.first);
        if (subqueue->in_order.first) {
            hd_task *next = hd_task_of_link(subqueue->in_order.first);
            subqueue->first =
                (hd_heap_entry){hd_placement_of(next)->key, hd_placement_of(next)->arrival, next};
        }
        return;
    }
    hd_heap_take(&subqueue->heap, 0);
}

static hd_task *pop_locked(hd_queue *queue, int kind)
{
    hd_lock_take(&queue->lock);
    hd_subqueue *subqueue = best_subqueue(queue, kind);
    hd_task *task = subqueue ? front(subqueue)->item : NULL;
    if (task) {
        unsigned kinds = (unsigned)(subqueue - queue->subqueues);
        remove_front(subqueue);
        hd_bump(queue->length, UINT64_MAX);
        if (!subqueue->in_order.first && !subqueue->heap.count)
            queue->filled &= ~(1U << kinds);
        publish(queue, kinds);
        queue->upcoming = queue->filled & 1U << kinds ? front(subqueue)->item : NULL;
        hd_link *second = subqueue->in_order.first ? subqueue->in_order.first->next : NULL;
        queue->after_upcoming = second ? hd_task_of_link(second) : NULL;
    }
    hd_unlock(&queue->lock);
    return task;
}

hd_task *hd_queue_pop(hd_queue *queue, int kind)
{
    if (!queue->keyless)
        return pop_locked(queue, kind);
    hd_task *task;
    double best = hd_load(queue->best[kind], acquire);
    if (best >= 0 && hd_ring_take(queue->keyless, hd_ring_fresh_tail(queue->keyless), &task, 1))
        return task;
    return best < INFINITY ? pop_locked(queue, kind) : NULL;
}
