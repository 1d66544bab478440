/* A policy that decides late: an idle worker takes the ready job whose inputs would reach it soonest.
 *   cc -shared -fPIC nearest.c -o nearest.so $(pkg-config --cflags --libs heddle)
 *   heddle policy check ./nearest.so */
#include <heddle/policy.h>

/* The held jobs form a list, newest first. Its head is the policy's state, and each link is a job's. */
static void ready(heddle_sched *s, heddle_job *job)
{
    heddle_job **head = heddle_sched_state(s), **next = heddle_job_state(job);
    *next = *head;
    *head = job;
}

static void idle(heddle_sched *s, int worker)
{
    heddle_job **best = NULL;
    double least = 0;
    for (heddle_job **link = heddle_sched_state(s); *link; link = heddle_job_state(*link)) {
        if (!heddle_job_runs_on(s, *link, worker))
            continue;
        double seconds = heddle_job_fetch_seconds(s, *link, worker, NULL);
        if (!best || seconds <= least) { /* of equals, the oldest */
            best = link;
            least = seconds;
        }
    }
    if (best) {
        heddle_job *job = *best, **next = heddle_job_state(job);
        *best = *next;
        heddle_place(s, job, worker, 0);
    }
}

const heddle_policy heddle_plugin =
    HEDDLE_POLICY(.name = "nearest", .summary = "the job whose inputs are nearest",
                  .state_size = sizeof(heddle_job *), .job_size = sizeof(heddle_job *), .ready = ready,
                  .idle = idle);
