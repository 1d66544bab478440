/* Gets a task that a worker has taken its data, or decides that it must not run. */
#ifndef HD_STAGE_H
#define HD_STAGE_H

#include "dispatch/runtime.h"

bool hd_stage_slowly(hd_worker *worker, hd_task *task);

/* If it gives false, the task has been staged, sent back or ended. */
static inline bool hd_stage(hd_worker *worker, hd_task *task)
{
    bool simple = worker->info.memory == HEDDLE_HOST && !(task->flags & HD_NEEDS_CLAIM) && !task->claiming &&
                  !hd_load(task->skip_status, relaxed) && !worker->rt->options.check;
    for (const hd_slot *slot = task->slots; slot < task->slots + task->slot_count && simple; slot++)
        simple = !slot->mode ||
                 !(hd_load(slot->as.datum->tracked, acquire) || hd_load(slot->as.datum->failed, relaxed));
    return hd_likely(simple) || hd_stage_slowly(worker, task);
}

/* Takes the staged tasks that may now go further, leaving out any that cannot run while `awaited` waits. */
void hd_unstage(hd_worker *worker, const hd_scope *awaited, hd_list *retry);
void hd_keep_staged(hd_worker *worker, hd_task *task);
/* Whether hd_unstage() would take any. */
bool hd_staged_can_retry(hd_worker *worker);
/* Has the staged tasks that cannot run while a body waits give back their memory, which its descendants may
 * need. Other bodies' children go back among the rest, since those bodies may be waiting too. */
void hd_unclaim_staged(hd_worker *worker, const hd_scope *awaited);

static inline bool hd_staged_may_move(hd_worker *worker)
{
    return worker->staged.first && hd_load(worker->rt->store.epoch, seq_cst) != worker->store_epoch;
}

/* Whether it must take nothing that could overtake a task that waits for its data. */
static inline bool hd_keeps_order(const hd_worker *worker)
{
    return worker->staged_count > 0 && worker->rt->policy.table->flags & HEDDLE_IN_ORDER;
}

/* A core with no room still takes children, since their parents may hold the memory that it waits for. */
static inline bool hd_core_has_room(const hd_worker *worker)
{
    enum { MOST_STAGED = 4 };
    if (hd_keeps_order(worker))
        return false;
    return worker->staged_count - worker->starved_count < MOST_STAGED && worker->starved_count < MOST_STAGED;
}

HD_INLINE void hd_prefetch_data(const hd_task *task, int memory)
{
    for (const hd_slot *slot = task->slots; slot < task->slots + task->slot_count; slot++) {
        if (!(slot->mode & (HD_READ | HD_WRITE)))
            continue;
        const hd_node *node = hd_node_of(slot->as.datum);
        __builtin_prefetch(node, 0);
        __builtin_prefetch(&node->datum.shape, 0);
        __builtin_prefetch(&node->datum.shape.view.plane, 0);
        __builtin_prefetch(&node->datum.directory, 0);
        __builtin_prefetch(&node->replicas[memory], 1);
        __builtin_prefetch(&node->replicas[memory].pins, 1);
        if (slot->mode & HD_WRITE) {
            __builtin_prefetch(&node->datum.copies, 1);
            __builtin_prefetch(&node->datum.last_writer, 0);
        }
    }
}

#endif
