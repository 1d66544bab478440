/* Heterogeneous Earliest Finish Time (Topcuoglu, Hariri and Wu, 2002). */
#include "builtin.h"
#include "support/planner.h"

static bool plan_heft(hd_planner *plan, heddle_sched *s)
{
    hd_plan_rank_upward(plan);
    return hd_plan_nodes(plan, s, NULL, NULL);
}

static void blocked(heddle_sched *s)
{
    hd_planner_blocked(s, plan_heft);
}

const heddle_policy hd_policy_heft =
    HEDDLE_POLICY(.name = "heft",
                  .summary = "plans the whole graph: by upward rank, each at its earliest finish",
                  .blocked = blocked, HD_PLANNER_CALLBACKS);
