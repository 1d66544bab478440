/* Max-min (Ibarra and Kim, 1977), on each round of ready tasks. */
#include "builtin.h"
#include "support/pairing.h"

static int plan_maxmin(heddle_sched *s, heddle_plan *plan)
{
    return hd_pairing_plan(
        s, plan, (hd_pairing_rule){.cost = HD_BY_END, .first = HD_GREATEST_COST, .in_rounds = true});
}

const heddle_policy hd_policy_maxmin =
    HEDDLE_POLICY(.name = "maxmin",
                  .summary = "plans in rounds of ready tasks: first the one whose best end is latest",
                  .plan = plan_maxmin, HD_PAIRING_CALLBACKS);
