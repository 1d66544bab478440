/* Blocks that one thread allocates for a task and another is done with. Freed there, they would all contend
 * for the first one's arena, so they go back in batches. */
#ifndef HD_SP_SPARES_H
#define HD_SP_SPARES_H

#include "layer.h"

/* Uninitialised memory for a task, and its return. */
struct starpu_task *hd_sp_take_spare(void);
void hd_sp_give_spare(struct starpu_task *task);

/* Stands for free() on a task's small argument. A thread that submits such a task frees one of these for it,
 * which the program's next malloc() then finds in that thread's own cache. */
void hd_sp_free_arg_later(void *arg);
void hd_sp_free_an_arg(void);

/* Frees all but what other threads hold, which goes as they end. */
void hd_sp_free_spares(void);

#endif
