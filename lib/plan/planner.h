/* Runs a planner. Whenever the program blocks, the jobs submitted since the last plan go to its `plan`
 * callback, and its bookings go to the follower, after those of earlier plans. */
#ifndef HD_PLANNER_H
#define HD_PLANNER_H

#include "follower.h"
#include "plan.h"

typedef struct hd_planner {
    hd_follower follower;
    hd_plan plan;
    HD_ARRAY(heddle_job *) unplanned, neighbours;
    uint64_t *turns; /* by worker: how many jobs it has been given */
} hd_planner;

/* These stand for the policy's callbacks of the same names, and the follower's for the rest. */
int hd_planner_start(hd_planner *self, heddle_sched *s);
void hd_planner_stop(hd_planner *self);
void hd_planner_submitted(hd_planner *self, heddle_sched *s, heddle_job *job);
void hd_planner_blocked(hd_planner *self, heddle_sched *s, int (*method)(heddle_sched *s, heddle_plan *plan));

#endif
