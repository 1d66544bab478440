#include "builtin.h"

static void ready(heddle_sched *s, heddle_job *job)
{
    heddle_place(s, job, HEDDLE_LOCAL, 0);
}

const heddle_policy hd_policy_ws =
    HEDDLE_POLICY(.name = "ws", .summary = "a deque for each worker; idle workers steal from anyone",
                  .flags = HEDDLE_CONCURRENT, .ready = ready);
