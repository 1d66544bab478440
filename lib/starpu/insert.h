/* Reads the arguments of starpu_task_insert() and its like. */
#ifndef HD_SP_INSERT_H
#define HD_SP_INSERT_H

#include "launch.h"

typedef struct hd_sp_draft {
    struct starpu_task *task;
    unsigned count, room; /* of buffers */
    int values;           /* how many are packed */
    char *packed;         /* `small`, or memory from malloc() */
    size_t used, packed_room;
    struct {
        unsigned count;
        struct starpu_task **tasks;
    } after[2];       /* what its start and its end depend on */
    int end_count;    /* for starpu_task_end_dep_add() */
    int rank, policy; /* these three say where StarPU-MPI runs it; -1 or NULL if not given */
    starpu_data_handle_t on_data;
    bool is_refused;
    char small[HD_SP_SMALL_VALUES];
} hd_sp_draft;

/* Fills in `task`, which may be on the stack. One of the next three must follow. */
void hd_sp_read_draft(hd_sp_draft *draft, struct starpu_task *task, struct starpu_codelet *codelet,
                      va_list *list);
/* As starpu_task_build() and starpu_task_insert(). The third makes no task. */
struct starpu_task *hd_sp_build_draft(hd_sp_draft *draft);
int hd_sp_submit_draft(hd_sp_draft *draft);
void hd_sp_drop_draft(hd_sp_draft *draft);

#endif
