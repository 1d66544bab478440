/* A policy that places children too, which no built-in one does. It puts each job anywhere that it may go, on
 * any number of cores, holds some until a worker idles, and prefetches at any time. */
#include "run.h"

static heddle_job **next_of(const heddle_job *job)
{
    return heddle_job_state(job);
}

static int draw(heddle_sched *s, int limit)
{
    return (int)(heddle_sched_random(s) * limit);
}

static void place_anywhere(heddle_sched *s, heddle_job *job)
{
    int worker = draw(s, heddle_worker_count(heddle_sched_runtime(s)));
    const int queues[] = {HEDDLE_SHARED, HEDDLE_LOCAL, HEDDLE_HERE, HEDDLE_DEQUE(worker), worker, worker};
    if (draw(s, 2))
        heddle_job_set_cores(s, job, 1 + draw(s, 6));
    heddle_place(s, job, queues[draw(s, heddle_job_runs_on(s, job, worker) ? 6 : 3)], draw(s, 3) - 1);
}

static void prefetch_sometimes(heddle_sched *s, heddle_job *job)
{
    if (draw(s, 3) == 0)
        heddle_job_prefetch(s, job, HEDDLE_ALL, draw(s, heddle_worker_count(heddle_sched_runtime(s))));
}

static void ready(heddle_sched *s, heddle_job *job)
{
    prefetch_sometimes(s, job);
    heddle_job **held = heddle_sched_state(s);
    if (draw(s, 3)) {
        place_anywhere(s, job);
    } else {
        *next_of(job) = *held;
        *held = job;
    }
}

static void idle(heddle_sched *s, int worker)
{
    (void)worker;
    for (heddle_job **held = heddle_sched_state(s), *job; (job = *held); place_anywhere(s, job))
        *held = *next_of(job);
}

const heddle_policy placer =
    HEDDLE_POLICY(.name = "placer", .flags = HEDDLE_PLACES_CHILDREN, .state_size = sizeof(heddle_job *),
                  .job_size = sizeof(heddle_job *), .submitted = prefetch_sometimes, .ready = ready,
                  .idle = idle);
