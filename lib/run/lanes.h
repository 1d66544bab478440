/* Puts launches on a device's lanes, in order with those that they follow. Only its worker's thread calls
 * these. */
#ifndef HD_LANES_H
#define HD_LANES_H

#include "run/lane.h"

int hd_lanes_open(hd_worker *worker);
void hd_lanes_launch(hd_worker *worker, const hd_draft *draft);
/* Takes back the launches that cores have enqueued, and enqueues any that no core will. */
bool hd_lanes_collect(hd_worker *worker);
bool hd_lanes_mark(hd_worker *worker); /* records an event on each lane that has work past its last */
bool hd_lanes_feeds_have_room(const hd_lanes *lanes);

#endif
