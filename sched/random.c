#include "builtin.h"

#include <math.h>

#include "plan/costs.h"

static int start(heddle_sched *s)
{
    return hd_costs_start(heddle_sched_state(s), s);
}

/* 0 where the job cannot run. */
static double speed(const hd_price *seat)
{
    return 1 / fmax(seat->seconds, 1e-12);
}

static void ready(heddle_sched *s, heddle_job *job)
{
    hd_costs *costs = heddle_sched_state(s);
    int chosen = hd_costs_price(costs, s, job);
    double total = 0;
    for (int worker = 0; worker < costs->workers; worker++)
        total += speed(&costs->on[worker]);
    double draw = total * heddle_sched_random(s);
    for (int worker = 0; worker < costs->workers && draw >= 0; worker++) {
        draw -= speed(&costs->on[worker]);
        if (draw < 0)
            chosen = worker;
    }
    heddle_place(s, job, chosen, 0);
}

const heddle_policy hd_policy_random =
    HEDDLE_POLICY(.name = "random", .summary = "a capable worker at random, weighted by its speed",
                  .state_size = sizeof(hd_costs), .start = start, .stop = hd_costs_stop_policy,
                  .ready = ready);
