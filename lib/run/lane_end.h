/* Sees a device's launches end, times them, and ends their tasks. Only its worker's thread calls these. */
#ifndef HD_LANE_END_H
#define HD_LANE_END_H

#include "run/lane.h"

bool hd_lanes_poll(hd_worker *worker);
/* Charges the time up to `now` to the lanes that are running. */
void hd_share_time(hd_lanes *lanes, double now);
/* Once the driver says that the device is lost, fails what was only there. */
void hd_notice_loss(hd_worker *worker);

#endif
