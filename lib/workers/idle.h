/* A worker's thread with nothing to do spins briefly, and then sleeps. */
#ifndef HD_IDLE_H
#define HD_IDLE_H

#include "dispatch/runtime.h"

#define HD_SPIN_SECONDS 60e-6
#define HD_SHORT_SPIN_SECONDS 5e-6 /* where the thread has no core of its own */

/* Returns when there may be work. It may give a task that it found. */
hd_task *hd_core_idle(hd_worker *worker);
/* Does one chunk of a staged copy for a device, if there is any. Tasks come first, so call it when idle. */
bool hd_core_stage_chunk(hd_worker *worker);
/* Leaves its core to a thread that submits fast from there, for as long as that lasts. */
void hd_stand_aside(hd_worker *worker);
/* Spins a little, or sleeps for at most `longest` seconds. */
void hd_device_idle(hd_worker *worker, double idle_since, double longest);

#endif
