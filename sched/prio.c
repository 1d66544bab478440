#include "builtin.h"

static void ready(heddle_sched *s, heddle_job *job)
{
    heddle_place(s, job, HEDDLE_SHARED, -(double)heddle_job_priority(job));
}

const heddle_policy hd_policy_prio = HEDDLE_POLICY(.name = "prio", .summary = "one shared queue, by priority",
                                                   .flags = HEDDLE_CONCURRENT, .ready = ready);
