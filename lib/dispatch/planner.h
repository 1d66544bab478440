/* Makes a whole policy of a planner, which has only `plan`. */
#ifndef HD_DISPATCH_PLANNER_H
#define HD_DISPATCH_PLANNER_H

#include "dispatch/runtime.h"

/* Replaces the policy's table with one that plans and follows. free() the policy's `planning` after `stop`.
 */
int hd_adopt_planner(hd_policy *policy);

#endif
