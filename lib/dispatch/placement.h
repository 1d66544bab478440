/* What queues, lanes and policies keep about a task. It lies behind the task, in its slot. */
#ifndef HD_PLACEMENT_H
#define HD_PLACEMENT_H

#include "graph/task.h"

typedef struct hd_placement {
    double key;                    /* that it was placed with */
    uint64_t arrival;              /* in its queue */
    int queue;                     /* that it goes back to if it cannot run yet */
    int lane;                      /* on a device, from here to `variant` */
    uint64_t launch;               /* the number of its launch on that lane */
    double lane_mark;              /* the lane's predicted work up to and including it */
    void *status_word;             /* the driver's, if the body asked for one */
    int result, status_value;      /* of its launch; of that word */
    const heddle_codelet *variant; /* the alternative that runs */

    _Atomic(hd_model *) model;     /* of its codelet on one core or a device, kept to spare a search */
    _Atomic uint64_t model_serial; /* `model` is good if this is the task's serial */
    uint64_t visit;                /* the policy's latest walk of the graph that met it */
    uint64_t path_serial;          /* the latest task when `path` was measured */
    double path;                   /* its critical path, in seconds */
    int width;                     /* of a wide task: how many cores it gets, or 0 until that is chosen */
    bool counted_wide;             /* it is among the runtime's `wide_tasks` */
    uint8_t team_kinds;            /* as its `kinds`, among the members of its team */
    int backlog_of;                /* 1 + the worker whose backlog counts it, or 0 */
    double backlog_seconds;        /* that it added there */
} hd_placement;

_Static_assert(sizeof(hd_placement) <= HD_PLACEMENT_ROOM, "a task's placement fits behind it");

static inline hd_placement *hd_placement_of(const hd_task *task)
{
    return (hd_placement *)(void *)(task + 1);
}

/* Whether it may have several cores. */
static inline bool hd_is_wide(const hd_task *task)
{
    return task->flags & HD_WATCHED && hd_task_extras(task)->most_cores > 1;
}

/* How many cores it has, or else needs. */
static inline int hd_width(const hd_task *task)
{
    return !hd_is_wide(task)              ? 1
           : hd_placement_of(task)->width ? hd_placement_of(task)->width
                                          : task->extras.least_cores;
}

/* Fetches the cache lines that a device's worker uses. It has thousands of tasks in hand, and would otherwise
 * spend most of its time waiting for them. */
HD_INLINE void hd_task_prefetch(const hd_task *task)
{
    __builtin_prefetch(task, 1);
    __builtin_prefetch(task->tail, 1);
    __builtin_prefetch(task->tail + 64, 1);
    __builtin_prefetch(task->tail + 128, 1);
    __builtin_prefetch(&task->claim, 1);
    __builtin_prefetch(&task->worker, 1);
    __builtin_prefetch(hd_placement_of(task), 1);
    __builtin_prefetch(&hd_placement_of(task)->model, 1);
}

#endif
