/* A task's claim on its data in the store. */
#ifndef HD_CLAIM_H
#define HD_CLAIM_H

#include "dispatch/runtime.h"

/* Gives 0, HD_WAIT, HD_EXCLUDED or an error. Both requeue the tasks that were excluded and may now go on. */
int hd_claim_in(heddle_sched *s, hd_task *task, int memory, hd_parcel *parcel);
void hd_unclaim(heddle_sched *s, hd_task *task);

#endif
