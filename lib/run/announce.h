/* Tells the successors of tasks that these are enqueued, so that they may follow on the same device. */
#ifndef HD_ANNOUNCE_H
#define HD_ANNOUNCE_H

#include "run/lane.h"

/* It does nothing if the launch might yet fail in a way that its successors must not run after. */
void hd_announce(hd_worker *worker, const hd_launch *launch);

#endif
