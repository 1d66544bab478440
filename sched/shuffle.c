/* A bad schedule on purpose. Each job draws a rank, and only a few run at a time, so one that draws badly is
 * overtaken by long chains of others. Any legal order can come out. */
#include "builtin.h"

#include <math.h>
#include <stdlib.h>

#include "base/heap.h"
#include "plan/costs.h"

typedef struct shuffle {
    hd_heap held;
    int placed, limit; /* jobs that are placed and have not ended; the most at which another may join */
} shuffle;

static int any_capable_worker(heddle_sched *s, const heddle_job *job)
{
    int chosen = 0, capable = 0, workers = heddle_worker_count(heddle_sched_runtime(s));
    for (int worker = 0; worker < workers; worker++)
        if (heddle_job_runs_on(s, job, worker) && heddle_sched_random(s) * ++capable < 1)
            chosen = worker;
    return chosen;
}

static void place_lowest(heddle_sched *s, shuffle *state)
{
    heddle_job *job = hd_heap_take(&state->held, 0).item;
    state->placed++;
    heddle_place(s, job, any_capable_worker(s, job), 0);
}

static void ready(heddle_sched *s, heddle_job *job)
{
    shuffle *state = heddle_sched_state(s);
    if (!hd_heap_push(&state->held, (hd_heap_entry){.key = heddle_sched_random(s), .item = job}))
        hd_policy_give_up(s);
}

static void idle(heddle_sched *s, int worker)
{
    (void)worker;
    shuffle *state = heddle_sched_state(s);
    while (state->held.count && state->placed <= state->limit)
        place_lowest(s, state);
}

static void ended(heddle_sched *s, heddle_job *job, int worker)
{
    (void)job;
    (void)worker;
    shuffle *state = heddle_sched_state(s);
    state->placed--;
    state->limit = (int)(pow(heddle_sched_random(s), 3) * heddle_worker_count(heddle_sched_runtime(s)));
}

/* What is placed may be deferred until a held job has run. */
static void blocked(heddle_sched *s)
{
    shuffle *state = heddle_sched_state(s);
    if (state->held.count)
        place_lowest(s, state);
}

static void stop(heddle_sched *s)
{
    shuffle *state = heddle_sched_state(s);
    free(state->held.at);
}

const heddle_policy hd_policy_shuffle =
    HEDDLE_POLICY(.name = "shuffle",
                  .summary = "a random order and placement, to bring out wrong access modes",
                  .state_size = sizeof(shuffle), .stop = stop, .ready = ready, .idle = idle, .ended = ended,
                  .blocked = blocked);
