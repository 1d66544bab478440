/* Which workers can run a task, and how long it would take them. */
#ifndef HD_COST_H
#define HD_COST_H

#include "dispatch/runtime.h"

/* With real cores and all of the host's memory, a plain CPU body is all that it takes for every core, and no
 * other worker, to run a task that is not restricted otherwise. */
static inline bool hd_is_for_all_cores(const hd_runtime *rt, const heddle_codelet *codelet)
{
    return rt->machine.cpu_count && rt->machine.disk < 0 && codelet->cpu && !codelet->accepts &&
           !codelet->alternative &&
           (!(codelet->cuda || codelet->opencl) || rt->machine.kinds == 1 << HEDDLE_CPU);
}

/* Sets the kinds of a new task, or refuses it. */
int hd_vet(hd_runtime *rt, hd_task *task);
bool hd_can_run(hd_runtime *rt, const hd_task *task, const hd_worker *worker);
bool hd_fits(const hd_runtime *rt, const hd_task *task, int memory);
/* The most cores that a task could have with a worker. */
int hd_cores_with(const hd_task *task, const hd_worker *worker);
/* Predicts with the alternative that the worker would choose, which goes to *variant if that is not NULL. */
double hd_predict(hd_runtime *rt, hd_task *task, const hd_worker *worker, bool *known,
                  const heddle_codelet **variant);
/* Its model on a device or on one core; and on as many cores as it has. NULL if memory is short. */
hd_model *hd_model_of(hd_runtime *rt, hd_task *task, const heddle_codelet *variant);
hd_model *hd_model_on_cores(hd_runtime *rt, hd_task *task, const heddle_codelet *variant);
/* Predicted seconds for a copy between two different memories. */
double hd_transfer_seconds(hd_runtime *rt, int from, int to, size_t bytes);
/* The same for all inputs that are neither in a memory nor on their way. `bytes` may be NULL. */
double hd_fetch_seconds(hd_runtime *rt, const hd_task *task, int memory, size_t *bytes);

#endif
