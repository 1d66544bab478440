/* The short way for an insertion. Most need no struct starpu_task, and travel inside Heddle's own task with
 * no allocation. */
#ifndef HD_SP_COMPACT_H
#define HD_SP_COMPACT_H

#include "layer.h"

/* Has the effect of starpu_task_insert(), or gives false with nothing changed but the list. */
bool hd_sp_insert_compact(struct starpu_codelet *cl, va_list *list);

#endif
