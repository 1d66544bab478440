/* Chooses the lane of a device for a launch. Only its worker's thread calls these. */
#ifndef HD_LANE_CHOICE_H
#define HD_LANE_CHOICE_H

#include "run/lane.h"

/* Notes in each lane the latest of its unfinished launches that the tasks follow. */
void hd_find_needs(hd_lanes *lanes, const hd_list *tasks);
/* How long it is predicted to be until the launches that a task follows are over. */
double hd_needed_seconds(hd_lanes *lanes, hd_task *task);
/* After hd_find_needs(): where they could start soonest, of the first `width` lanes and the one that they
 * wait longest for. Crossing has a price, so a chain stays on its lane. */
int hd_choose_lane(hd_worker *worker, double key, int width, bool may_post);
/* Whether a task with this key comes before all that is in flight, and so may have the lane with priority. */
bool hd_lanes_is_urgent(const hd_worker *worker, double key);

#endif
