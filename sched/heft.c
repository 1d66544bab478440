/* Heterogeneous Earliest Finish Time (Topcuoglu, Hariri and Wu, 2002). */
#include "builtin.h"

#include <heddle/plan.h>

static int plan_heft(heddle_sched *s, heddle_plan *plan)
{
    (void)s;
    const size_t *order = heddle_plan_order(plan, NULL);
    for (size_t i = 0; i < plan->count; i++)
        heddle_plan_book(plan, order[i], HEDDLE_EARLIEST_END, 0);
    return 0;
}

const heddle_policy hd_policy_heft =
    HEDDLE_POLICY(.name = "heft",
                  .summary = "plans the whole graph: by upward rank, each at its earliest finish",
                  .plan = plan_heft);
