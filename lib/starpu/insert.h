/* Reads the arguments of starpu_task_insert() and its like. */
#ifndef HD_SP_INSERT_H
#define HD_SP_INSERT_H

#include "layer.h"

typedef struct hd_sp_draft {
    struct starpu_task *task;
    int count, room; /* of buffers; the room is 0 until they are allocated */
    struct starpu_codelet_pack_arg_data values;
    struct {
        unsigned count;
        struct starpu_task **tasks;
    } after[2];       /* what its start and its end depend on */
    int end_count;    /* for starpu_task_end_dep_add() */
    int rank, policy; /* these three say where StarPU-MPI runs it; -1 or NULL if not given */
    starpu_data_handle_t on_data;
} hd_sp_draft;

/* For libheddle-starpumpi to see a task's data. It fills in `task`, but for its values and dependencies. */
void hd_sp_read_draft(hd_sp_draft *draft, struct starpu_task *task, struct starpu_codelet *codelet,
                      va_list *list);
void hd_sp_drop_draft(hd_sp_draft *draft);

/* As starpu_task_build() and starpu_task_insert(). */
struct starpu_task *hd_sp_build(struct starpu_codelet *codelet, va_list list);
int hd_sp_insert(struct starpu_codelet *codelet, va_list list);

#endif
