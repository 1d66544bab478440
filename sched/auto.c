/* Work stealing that keeps a released task with its worker, steals from the nearest first, and respects
 * priorities. */
#include "builtin.h"

static void ready(heddle_sched *s, heddle_job *job)
{
    heddle_place(s, job, HEDDLE_HERE, -(double)heddle_job_priority(job));
}

static void early(heddle_sched *s, heddle_job *job, int worker)
{
    heddle_place(s, job, worker, -(double)heddle_job_priority(job));
}

const heddle_policy hd_policy_auto =
    HEDDLE_POLICY(.name = "auto", .summary = "a deque per worker, by priority; thieves try the nearest first",
                  .flags = HEDDLE_CONCURRENT | HEDDLE_STEAL_NEAREST, .ready = ready, .early = early);
