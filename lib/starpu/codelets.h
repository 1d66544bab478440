/* Where a task may run, and the codelet of Heddle's that stands for its own. */
#ifndef HD_SP_CODELETS_H
#define HD_SP_CODELETS_H

#include "layer.h"

typedef struct hd_sp_placement {
    heddle_runtime *scope; /* the runtime, or its context's group */
    unsigned kinds;        /* of the workers that may run it; 0 if it has nothing to run */
    int worker;            /* StarPU's number for the one that must, or -1 */
    int least, most;       /* cores; 0 unless it is parallel */
} hd_sp_placement;

/* False if no worker can run it. */
bool hd_sp_place(struct starpu_task *task, hd_sp_placement *placement);

/* NULL if it has no such one. */
static inline starpu_cpu_func_t hd_sp_function(const struct starpu_codelet *cl, int kind, unsigned index)
{
    starpu_cpu_func_t listed = (kind == HEDDLE_CPU    ? cl->cpu_funcs
                                : kind == HEDDLE_CUDA ? cl->cuda_funcs
                                                      : cl->opencl_funcs)[index];
    if (hd_likely(listed) || index)
        return listed;
    return kind == HEDDLE_CPU ? cl->cpu_func : kind == HEDDLE_CUDA ? cl->cuda_func : cl->opencl_func;
}

/* The number of its first function for a kind of worker, or -1. A program may leave gaps in the list. */
static inline int hd_sp_first_implementation(const struct starpu_codelet *cl, int kind)
{
    for (int i = 0; i < STARPU_MAXIMPLEMENTATIONS; i++)
        if (hd_likely(hd_sp_function(cl, kind, (unsigned)i)))
            return i;
    return -1;
}

/* The kinds of worker here that a codelet has functions for and allows. */
static inline unsigned hd_sp_kinds(const struct starpu_codelet *cl, int32_t where)
{
    unsigned mask = where != -1 ? (unsigned)where : cl->where ? cl->where : ~0U;
    unsigned kinds = 0, allowed = mask / STARPU_CPU & hd_sp.kinds;
    for (int kind = 0; allowed >> kind; kind++)
        if (allowed >> kind & 1 && hd_sp_first_implementation(cl, kind) >= 0)
            kinds |= 1U << kind;
    return kinds;
}

/* The first of a task's functions that a worker can run, or -1. */
int hd_sp_implementation(struct starpu_task *task, int worker);

static inline bool hd_sp_is_async(const struct starpu_codelet *cl, int kind, unsigned index)
{
    return (kind == HEDDLE_CUDA ? cl->cuda_flags : cl->opencl_flags)[index] & STARPU_CUDA_ASYNC;
}

/* Cores alone are all alike, so there it would decide nothing. */
static inline bool hd_sp_uses_cost_function(const struct starpu_codelet *cl)
{
    return (hd_sp.has_devices || hd_sp.simulated) && cl->model && cl->model->type >= STARPU_PER_WORKER &&
           cl->model->type <= STARPU_COMMON;
}

/* Gives a codelet like `pattern` that lasts as long as the process, named for `cl` and with only the bodies
 * of `kinds`. A StarPU codelet may be constant or short-lived, so nothing is kept in it. */
const heddle_codelet *hd_sp_intern(const struct starpu_codelet *cl, unsigned kinds,
                                   const heddle_codelet *pattern);

/* The name that its models have. It may be written in `room`. */
const char *hd_sp_model_name(const struct starpu_codelet *cl, char *room, size_t bytes);

#endif
