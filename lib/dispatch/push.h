/* Puts ready tasks in queues, and notes whom to wake for them. */
#ifndef HD_PUSH_H
#define HD_PUSH_H

#include "dispatch/runtime.h"

#include <float.h>

/* The key of a child on a device. Its parent may hold what other tasks there are waiting for. */
#define HD_CHILD_KEY (-DBL_MAX)

/* Into a queue that a policy has named. */
void hd_push(heddle_sched *s, hd_task *task, int queue, double key);
/* A child that no policy has placed: among the cores' children, or on a device if that is faster. */
void hd_push_child(heddle_sched *s, hd_task *task);
/* Back into the queue that it came from. */
void hd_requeue(heddle_sched *s, hd_task *task);
void hd_send_to(heddle_sched *s, hd_task *task, hd_worker *worker);
/* To some other worker that can run it. False if there is none. */
bool hd_send_elsewhere(heddle_sched *s, hd_task *task, const hd_worker *except, bool only_cpu);
/* Queues the task that a worker meant to take next, if any, so that others can have it. */
void hd_spill_next(hd_worker *worker);

/* A bit for each kind of worker that takes from a queue other than a worker's own; 0 if there is no such one.
 */
unsigned hd_kinds_served(const hd_runtime *rt, int queue);
/* A worker of those kinds that can run a task, or NULL. */
hd_worker *hd_capable_worker(hd_runtime *rt, const hd_task *task, unsigned kinds, const hd_worker *except);

#endif
