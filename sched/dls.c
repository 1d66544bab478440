/* Dynamic Level Scheduling (Sih and Lee, 1993), with the first dynamic level for unequal processors. */
#include "builtin.h"
#include "support/pairing.h"

static int plan_dls(heddle_sched *s, heddle_plan *plan)
{
    return hd_pairing_plan(s, plan, (hd_pairing_rule){.cost = HD_BY_DYNAMIC_LEVEL, .first = HD_LEAST_COST});
}

const heddle_policy hd_policy_dls =
    HEDDLE_POLICY(.name = "dls", .summary = "plans first the task and worker with the highest dynamic level",
                  .plan = plan_dls, HD_PAIRING_CALLBACKS);
