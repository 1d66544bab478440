/* Spare task structs. One thread allocates tasks and others free them, which makes them all contend in
 * malloc(), so they are passed back in batches. Each is still a block of malloc()'s own. */
#ifndef HD_SP_SPARES_H
#define HD_SP_SPARES_H

#include "layer.h"

struct starpu_task *hd_sp_take_spare(void);
void hd_sp_give_spare(struct starpu_task *task);
/* Frees all but those that other threads have in hand, which go when these end. */
void hd_sp_free_spares(void);

#endif
