/* Turns the tasks that a device's worker has staged into launches: alone, as a batch or as a bundle. */
#ifndef HD_ISSUE_H
#define HD_ISSUE_H

#include "dispatch/runtime.h"

/* Work in flight is bounded, so that an urgent task never queues behind much. */
#define HD_FLIGHT_SECONDS 5e-3

/* Gives whether the task has been launched alone. If not, it may be waiting for others to join it. */
bool hd_issue(hd_worker *worker, hd_task *task);
/* Launches all that are waiting so. */
void hd_issue_gathered(hd_worker *worker);

/* Issues and completes the copies of a worker's memory, if they are its to do. Any sort of worker. */
bool hd_pump_copies(hd_worker *worker);

#endif
