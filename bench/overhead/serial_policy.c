/* A plug-in as a researcher would first write it: not concurrent, so the core serialises its callbacks. */
#include <heddle/policy.h>

static void ready(heddle_sched *s, heddle_job *job)
{
    heddle_place(s, job, HEDDLE_SHARED, -heddle_job_priority(job));
}

const heddle_policy heddle_plugin =
    HEDDLE_POLICY(.name = "serial", .summary = "one shared queue, by priority", .ready = ready);
