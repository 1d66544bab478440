/* The bodies that Heddle runs, which call a StarPU codelet's functions. */
#ifndef HD_SP_LAUNCH_H
#define HD_SP_LAUNCH_H

#include "codelets.h"

/* Argument 0 of each task. Most inserted tasks need only this, and travel inside Heddle's own, with no
 * allocation. Their struct starpu_task is made if their function asks for it. */
typedef struct hd_sp_compact {
    union {
        struct starpu_codelet *codelet; /* if it is compact */
        struct starpu_task *task;       /* if not; then only the flags below matter */
    } as;
    bool is_compact, has_on_end; /* the latter: an end callback does what follows its function */
    bool frees_arg, has_values;  /* the latter: its argument lies after the handles */
    uint8_t count;               /* of buffers */
    int16_t worker;              /* StarPU's number for the one that it is pinned to, if it is not compact */
    uint8_t modes[STARPU_NMAXBUFS]; /* without the hints */
    uint32_t arg_size;
    int priority;
    void *arg;
    const char *name;
    starpu_data_handle_t handles[];
} hd_sp_compact;

enum { HD_SP_MOST_EXTRAS = 6, HD_SP_SMALL_VALUES = 512 };

/* These fill in the first of `args`, add up to HD_SP_MOST_EXTRAS after the `count` given, and submit. */
void hd_sp_send(struct starpu_task *task, const hd_sp_placement *placement, heddle_arg *args, size_t count);
void hd_sp_send_compact(hd_sp_compact *task, size_t bytes, unsigned kinds, heddle_arg *args, size_t count);

/* The memory that a codelet wants a buffer in wherever it runs, or -1. */
int hd_sp_fixed_node(const struct starpu_task *task, unsigned index);

#endif
