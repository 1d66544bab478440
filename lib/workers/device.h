/* The step of a device's worker, which never blocks, so that a thread or the simulator can drive it. The
 * service worker is such a worker with no lanes. */
#ifndef HD_DEVICE_WORKER_H
#define HD_DEVICE_WORKER_H

#include "dispatch/runtime.h"

/* Whether it has launches or copies in flight. Any sort of worker. */
bool hd_is_busy(const hd_worker *worker);

/* The two halves of a step. Each gives whether anything happened. */
bool hd_device_poll(hd_worker *worker);
bool hd_device_issue(hd_worker *worker);
/* Whether it would take a task now. */
bool hd_device_has_room(hd_worker *worker);

#endif
