/* Planners: policies that schedule a whole graph before it runs, as HEFT does.
 *
 * A planner is a heddle_policy with a `plan` callback. Whenever the program blocks, that is given the jobs
 * submitted since the last plan, and books each on a worker. The core then follows the plan: each worker
 * starts its jobs in the order of their bookings, and outputs set off for their readers as soon as they
 * exist.
 *
 * Times are predicted seconds, and order the jobs but are not waited for. A plan assumes that copies never
 * contend. The functions here may be called only inside `plan`. A wrong call fails the run with
 * HEDDLE_POLICY_FAULT, and later calls book nothing. */
#ifndef HEDDLE_PLAN_H
#define HEDDLE_PLAN_H

#include <heddle/policy.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Two tasks have at most one edge. */
typedef struct heddle_plan_edge {
    size_t task;    /* at its other end */
    size_t bytes;   /* of all the data that pass along it; 0 on a machine with one memory */
    double seconds; /* for the largest of those, as a mean over pairs of workers */
} heddle_plan_edge;

typedef struct heddle_plan_task {
    heddle_job *job;                          /* for the queries of policy.h */
    const heddle_plan_edge *inputs, *outputs; /* from and to tasks of this plan */
    size_t input_count, output_count;
    size_t unbooked_inputs; /* it may be booked once this is 0 */
    double seconds;         /* its mean duration on the workers that can run it */
    double upward;          /* the longest path from its start to an exit, in mean costs */
    double downward;        /* the same from an entry to its start */
    double start, end;      /* of its booking */
    int worker;             /* likewise, or -1 */
} heddle_plan_task;

/* The library owns all of this, and keeps it up to date. */
struct heddle_plan {
    const heddle_plan_task *tasks; /* in submission order, so edges lead to higher numbers */
    size_t count;                  /* at least 1 */
    const double *free_at;         /* by worker: when its last booking ends, in this plan or an earlier one */
    int workers;
};

/* What a task would get on one worker. All but `ready` are INFINITY if it cannot run there. */
typedef struct heddle_plan_slot {
    double seconds;
    double ready;      /* when its inputs could be there, leaving out any from unbooked tasks */
    double start, end; /* in the first gap that fits, or else after the worker's last booking */
} heddle_plan_slot;

/* The numbers of all the tasks: of those whose inputs are listed, always the one of highest rank. `ranks` has
 * one for each task, or is NULL for the upward ranks. Ranks that agree to seven digits tie, and submission
 * order decides. Valid until the next call. */
HEDDLE_API const size_t *heddle_plan_order(heddle_plan *plan, const double *ranks);

/* A slot for each worker. Valid until the next call. */
HEDDLE_API const heddle_plan_slot *heddle_plan_slots(heddle_plan *plan, size_t task);

/* In place of a worker: the first of those that would end the task soonest. */
enum { HEDDLE_EARLIEST_END = -1 };

/* Books a task, once, in the worker's first slot that starts at `not_before` or later, and returns its end.
 * Pass 0 to fill gaps, or the worker's `free_at` to append. */
HEDDLE_API double heddle_plan_book(heddle_plan *plan, size_t task, int worker, double not_before);

/* The first begins a trial, and the second takes back all that was booked since. Trials nest, and must all be
 * undone. Within one, a task may be booked before its inputs are. */
HEDDLE_API void heddle_plan_begin_trial(heddle_plan *plan);
HEDDLE_API void heddle_plan_undo(heddle_plan *plan);

#ifdef __cplusplus
}
#endif

#endif
