/* Finds a slot and a serial for the next task, and learns on the way which tasks have ended. */
#ifndef HD_SLOTS_H
#define HD_SLOTS_H

#include "graph/internal.h"

static inline void hd_note_skipped(hd_shard *shard, uint64_t serial)
{
    if (serial && (!shard->oldest_skipped[1] || serial < shard->oldest_skipped[1]))
        shard->oldest_skipped[1] = serial;
}

HD_INLINE void hd_note_ended(hd_shard *shard, uint64_t serial)
{
    for (int round = 0; round < 2 && shard->oldest_skipped[0] | shard->oldest_skipped[1]; round++)
        if (shard->oldest_skipped[round] && shard->oldest_skipped[round] <= serial)
            serial = shard->oldest_skipped[round] - 1;
    if (serial > shard->ended_through)
        shard->ended_through = serial;
}

/* Slots are taken in order, so the next ones can be fetched from the workers' caches ahead of time. */
HD_INLINE void hd_prefetch_slots(const hd_submitter *by, const hd_task *task)
{
    enum { AHEAD = 6, BEHIND = 192 };
    size_t size = by->shard->tasks.item_size;
    /* Past the ends of a chunk these are of no use, and do no harm. */
    uintptr_t coming = (uintptr_t)task + AHEAD * size;
    __builtin_prefetch((void *)coming, 1);
    __builtin_prefetch((void *)(coming + 64), 1);
    __builtin_prefetch((void *)(coming + 128), 1);
    __builtin_prefetch((void *)(coming + 192), 1);
    if (hd_unlikely(by->graph->trace)) /* the submitter writes the stages of a task that is ready at once */
        __builtin_prefetch(hd_task_trace((hd_task *)coming), 1);
    /* That task has probably ended by now, and a later one will have to see that it has. */
    __builtin_prefetch((void *)((uintptr_t)task - BEHIND * size), 0);
}

/* The table grows once half of a round has met live tasks, which keeps the search short. */
HD_INLINE hd_task *hd_find_free_task(hd_submitter *by)
{
    hd_shard *shard = by->shard;
    uint32_t capacity = hd_table_capacity(&shard->tasks);
    for (; shard->skipped < capacity / 2; shard->skipped++) {
        if (++shard->hand >= capacity) {
            shard->hand = 0;
            shard->oldest_skipped[0] = shard->oldest_skipped[1];
            shard->oldest_skipped[1] = 0;
            shard->skipped = 0;
        }
#ifdef HD_CHECK_INVARIANTS
        if (shard->hand % (capacity / 4) == 0)
            hd_check_shard(by->graph, shard);
#endif
        hd_task *task = hd_table_at(&shard->tasks, shard->hand);
        hd_prefetch_slots(by, task);
        uint64_t serial = hd_task_serial(task);
        if (hd_likely(!hd_load(task->successors, seq_cst))) {
            hd_note_ended(shard, serial);
            return task;
        }
        hd_note_skipped(shard, serial);
    }
    shard->skipped = 0;
    if (2 * (uint64_t)capacity > UINT32_MAX / (unsigned)by->graph->shard_count ||
        !hd_table_grow(&shard->tasks))
        return NULL;
    /* The hand jumps over the rest of this round, where any task may be alive. */
    shard->oldest_skipped[1] = shard->ended_through + 1;
    return hd_table_at(&shard->tasks, shard->hand = capacity);
}

/* Has the next search find the same slot. Gives NULL. */
static inline hd_task *hd_put_slot_back(hd_shard *shard)
{
    shard->hand--; /* from 0 it wraps, and comes back to 0 without a new round */
    return NULL;
}

/* Call it after finding the slot, and before writing to that. */
static inline uint64_t hd_draw_serial(hd_graph *graph, hd_shard *shard)
{
    if (hd_unlikely(shard->next_serial > shard->last_serial ||
                    hd_load(shard->visits, seq_cst) != shard->visits_seen))
        hd_renew_serials(graph, shard);
    return shard->next_serial;
}

#endif
