/* Min-min (Ibarra and Kim, 1977), on each round of ready tasks. */
#include "builtin.h"
#include "support/pairing.h"

static int plan_minmin(heddle_sched *s, heddle_plan *plan)
{
    return hd_pairing_plan(s, plan,
                           (hd_pairing_rule){.cost = HD_BY_END, .first = HD_LEAST_COST, .in_rounds = true});
}

const heddle_policy hd_policy_minmin =
    HEDDLE_POLICY(.name = "minmin",
                  .summary = "plans in rounds of ready tasks: first the one that can end soonest",
                  .plan = plan_minmin, HD_PAIRING_CALLBACKS);
