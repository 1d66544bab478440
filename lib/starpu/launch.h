/* The bodies that Heddle runs, which call a StarPU codelet's functions. */
#ifndef HD_SP_LAUNCH_H
#define HD_SP_LAUNCH_H

#include "codelets.h"

/* Argument 0 of each task. A compact one has nothing else, and gets a struct starpu_task only if its function
 * asks for that. Its handles are followed by any packed values, and then by any notes. */
typedef struct hd_sp_compact {
    union {
        struct starpu_codelet *codelet; /* if it is compact */
        struct starpu_task *task;       /* if not; then only the next line and `worker` matter */
    } as;
    bool is_compact, has_on_end; /* the latter: an end callback does what follows its function */
    bool frees_arg : 1, has_values : 1, has_notes : 1;
    uint8_t count, room;            /* of handles; the values lie after the room */
    int16_t worker;                 /* StarPU's number for the one that it is pinned to, or -1 */
    uint8_t modes[STARPU_NMAXBUFS]; /* without the hints */
    uint32_t arg_size;
    int priority;
    void *arg;
    const char *name;
    starpu_data_handle_t handles[];
} hd_sp_compact;

/* Fields of a task that few insertions set. They are not aligned. */
typedef struct hd_sp_notes {
    starpu_tag_t tag;
    double flops;
} hd_sp_notes;

static inline void *hd_sp_values_of(const hd_sp_compact *task)
{
    return (void *)(task->handles + task->room);
}

static inline const enum starpu_data_access_mode *hd_sp_modes_of(const struct starpu_task *task)
{
    return task->cl->nbuffers < 0 || task->dyn_modes ? HEDDLE_STARPU_EITHER(task, modes)
                                                     : HEDDLE_STARPU_EITHER(task->cl, modes);
}

enum { HD_SP_MOST_EXTRAS = 6 };

/* These fill in the first of `args`, add up to HD_SP_MOST_EXTRAS after the accesses, and submit. */
void hd_sp_send(struct starpu_task *task, const hd_sp_placement *placement, heddle_arg *args, size_t count);
void hd_sp_send_compact(hd_sp_compact *task, size_t bytes, unsigned kinds, double flops, heddle_arg *args);

/* The memory that a codelet wants a buffer in wherever it runs, or -1. */
int hd_sp_fixed_node(const struct starpu_task *task, unsigned index);

#endif
