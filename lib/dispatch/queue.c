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
        free(queue->lines[kinds].heap.at);
}

static const hd_heap_entry *front(const hd_line *line)
{
    bool from_list =
        line->in_order.first && (!line->heap.count || hd_heap_precedes(&line->first, line->heap.at));
    return from_list ? &line->first : line->heap.at;
}

static hd_line *best_line(hd_queue *queue, int kind)
{
    assert(hd_is_locked(&queue->lock));
    hd_line *best = NULL;
    for (unsigned left = queue->filled; left; left &= left - 1) {
        int kinds = __builtin_ctz(left);
        if (kinds & 1 << kind && (!best || hd_heap_precedes(front(&queue->lines[kinds]), front(best))))
            best = &queue->lines[kinds];
    }
    return best;
}

/* Spinning workers read `best`, so it is written only when it changes. */
static void publish(hd_queue *queue, unsigned kinds)
{
    for (; kinds; kinds &= kinds - 1) {
        int kind = __builtin_ctz(kinds);
        const hd_line *line = best_line(queue, kind);
        double key = line ? front(line)->key : INFINITY;
        if (key != hd_load(queue->best[kind], relaxed))
            hd_store(queue->best[kind], key,
                     seq_cst); /* pairs with a worker's announcing that it will sleep */
    }
}

void hd_queue_push(hd_queue *queue, hd_task *task, unsigned kinds)
{
    hd_line *line = &queue->lines[kinds];
    hd_lock_take(&queue->lock);
    if (queue->keyless && hd_placement_of(task)->key == 0 && hd_load(queue->best[HEDDLE_CPU], relaxed) > 0 &&
        hd_ring_push(queue->keyless, &task, 1)) {
        hd_unlock(&queue->lock);
        return;
    }
    hd_heap_entry entry = {hd_placement_of(task)->key, hd_placement_of(task)->arrival = queue->arrivals++,
                           task};
    /* If the heap cannot grow, the task goes out of order, which is better than not at all. */
    if (!line->in_order.first || entry.key >= line->last.key || !hd_array_reserve(line->heap, 1)) {
        if (!line->in_order.first)
            line->first = entry;
        line->last = entry;
        hd_list_append(&line->in_order, &task->claim.link);
    } else {
        hd_heap_push(&line->heap, entry);
    }
    queue->filled |= 1U << kinds;
    hd_bump(queue->length, 1);
    publish(queue, kinds);
    hd_unlock(&queue->lock);
}

static void remove_front(hd_line *line)
{
    if (front(line) == &line->first) {
        hd_list_remove(&line->in_order, line->in_order.first);
        if (line->in_order.first) {
            hd_task *next = hd_task_of_link(line->in_order.first);
            line->first = (hd_heap_entry){hd_placement_of(next)->key, hd_placement_of(next)->arrival, next};
        }
        return;
    }
    hd_heap_take(&line->heap, 0);
}

static hd_task *pop_from_lines(hd_queue *queue, int kind)
{
    hd_lock_take(&queue->lock);
    hd_line *line = best_line(queue, kind);
    hd_task *task = line ? front(line)->item : NULL;
    if (task) {
        unsigned kinds = (unsigned)(line - queue->lines);
        remove_front(line);
        hd_bump(queue->length, UINT64_MAX);
        if (!line->in_order.first && !line->heap.count)
            queue->filled &= ~(1U << kinds);
        publish(queue, kinds);
        queue->upcoming = queue->filled & 1U << kinds ? front(line)->item : NULL;
        for (size_t i = 0; i < line->heap.count && i < 3; i++)
            hd_task_prefetch(line->heap.at[i].item);
        if (line->in_order.first && line->in_order.first->next)
            hd_task_prefetch(hd_task_of_link(line->in_order.first->next));
    }
    hd_unlock(&queue->lock);
    return task;
}

hd_task *hd_queue_pop(hd_queue *queue, int kind)
{
    if (!queue->keyless)
        return pop_from_lines(queue, kind);
    hd_task *task;
    double best = hd_load(queue->best[kind], acquire);
    if (best >= 0 && hd_ring_take(queue->keyless, hd_ring_fresh_tail(queue->keyless), &task, 1))
        return task;
    return best < INFINITY ? pop_from_lines(queue, kind) : NULL;
}
