/* One shared queue, in order of arrival. */
#include "builtin.h"

static void ready(heddle_sched *s, heddle_job *job)
{
    heddle_place(s, job, HEDDLE_SHARED, 0);
}

const heddle_policy hd_policy_eager =
    HEDDLE_POLICY(.name = "eager", .summary = "one shared queue, in order of arrival",
                  .flags = HEDDLE_CONCURRENT, .ready = ready);
