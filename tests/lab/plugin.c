/* Puts everything on worker 0, or with `crash=1` dies. */
#include <heddle/policy.h>
#include <signal.h>

static void ready(heddle_sched *s, heddle_job *job)
{
    if (*heddle_sched_option(s, "crash") == '1')
        raise(SIGKILL);
    heddle_place(s, job, 0, 0);
}

static const heddle_option options[] = {{"crash", "0", "whether to die"}, {0}};
const heddle_policy heddle_plugin =
    HEDDLE_POLICY(.name = "first", .summary = "all on worker 0", .options = options, .ready = ready);
