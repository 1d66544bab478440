/* Finds a slot for the next task, and learns on the way which tasks have ended. */
#ifndef HD_SLOTS_H
#define HD_SLOTS_H

#include "graph/internal.h"

static inline void hd_note_skipped(hd_graph *graph, uint64_t serial)
{
    if (serial && (!graph->oldest_skipped[1] || serial < graph->oldest_skipped[1]))
        graph->oldest_skipped[1] = serial;
}

static inline void hd_note_ended(hd_graph *graph, uint64_t serial)
{
    for (int round = 0; round < 2; round++)
        if (graph->oldest_skipped[round] && graph->oldest_skipped[round] <= serial)
            serial = graph->oldest_skipped[round] - 1;
    if (serial > graph->ended_through)
        graph->ended_through = serial;
}

/* Slots are taken in turn, so the next ones can be fetched from the workers' caches ahead of time. */
static inline hd_task *hd_find_free_task(hd_graph *graph)
{
    enum { AHEAD = 6, BEHIND = 192 };
    uint32_t capacity = hd_table_capacity(&graph->tasks);
    for (uint32_t passed = 0; passed < capacity; passed++) {
        if (++graph->hand >= capacity) {
            graph->hand = 0;
            graph->oldest_skipped[0] = graph->oldest_skipped[1];
            graph->oldest_skipped[1] = 0;
        }
#ifdef HD_CHECK_INVARIANTS
        if (graph->hand % (capacity / 4) == 0)
            hd_check_graph(graph);
#endif
        hd_task *task = hd_table_at(&graph->tasks, graph->hand);
        /* Past the ends of a chunk these are of no use, and do no harm. */
        uintptr_t coming = (uintptr_t)task + AHEAD * graph->tasks.item_size;
        __builtin_prefetch((void *)coming, 1);
        __builtin_prefetch((void *)(coming + 64), 1);
        __builtin_prefetch((void *)(coming + 128), 1);
        __builtin_prefetch((void *)(coming + 192), 1);
        if (hd_unlikely(graph->trace)) /* the submitter writes the stages of a task that is ready at once */
            __builtin_prefetch(hd_task_trace((hd_task *)coming), 1);
        /* That task has probably ended by now, and a later one will have to see that it has. */
        __builtin_prefetch((void *)((uintptr_t)task - BEHIND * graph->tasks.item_size), 0);
        uint64_t serial = hd_task_serial(task);
        if (hd_likely(!hd_load(task->successors, acquire))) {
            hd_note_ended(graph, serial);
            return task;
        }
        hd_note_skipped(graph, serial);
    }
    if (!hd_table_grow(&graph->tasks))
        return NULL;
    hd_note_skipped(graph, graph->oldest_skipped[0]); /* the hand jumps over the rest of this round */
    return hd_table_at(&graph->tasks, graph->hand = capacity);
}

#endif
