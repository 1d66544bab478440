/* Times tasks and workers while profiling is on. Each of these does nothing for a task with no record. */
#ifndef HD_SP_PROFILING_H
#define HD_SP_PROFILING_H

#include "layer.h"

void hd_sp_start_profiling(void);
void hd_sp_stop_profiling(void);

/* Gives a task its record, if profiling is on or, as in StarPU, its codelet has an energy model. */
void hd_sp_profile_submission(struct starpu_task *task);
void hd_sp_profile_start(struct starpu_task *task, int worker);
/* Only the first call after a start counts. */
void hd_sp_profile_end(struct starpu_task *task);
void hd_sp_profile_callback(struct starpu_task *task, bool is_over);

/* models.c */
void hd_sp_forget_samples(void);

#endif
