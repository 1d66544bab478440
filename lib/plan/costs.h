/* A job's predicted duration on every worker, asking only once for workers that are alike. */
#ifndef HD_PLAN_COSTS_H
#define HD_PLAN_COSTS_H

#include <heddle/policy.h>

#include "base/heap.h"

typedef struct hd_price {
    int kind, memory;
    int twin;       /* the first worker with its kind and identity */
    double seconds; /* of the job last priced; INFINITY if it cannot run there */
} hd_price;

typedef struct hd_costs {
    heddle_runtime *runtime;
    int workers, memories;
    hd_price *on; /* by worker; free() it */
} hd_costs;

/* Returns 0, or fails with HEDDLE_NO_MEMORY. */
int hd_costs_start(hd_costs *costs, const heddle_sched *s);
/* The `stop` of a policy whose state is just its costs. */
void hd_costs_stop_policy(heddle_sched *s);
/* Fills in `seconds` for every worker, and returns the fastest. */
int hd_costs_price(hd_costs *costs, const heddle_sched *s, heddle_job *job);

/* The ways to give up when an allocation fails, in a callback that returns a status and in any other. */
int hd_policy_no_memory(void);
void hd_policy_give_up(heddle_sched *s);

/* Whether a time is less than another by more than rounding explains. */
static inline bool hd_clearly_less(double a, double b)
{
    return a * (1 + 1e-12) < b;
}

/* A lost device never asks for the jobs that are held for it. This shares them out, or lets them fail. */
void hd_pass_on_if_lost(heddle_sched *s, hd_heap *jobs, int worker);

#endif
