/* Earliest Task First (Hwang, Chow, Anger and Lee, 1989). */
#include "builtin.h"
#include "support/pairing.h"

static int plan_etf(heddle_sched *s, heddle_plan *plan)
{
    return hd_pairing_plan(s, plan, (hd_pairing_rule){.cost = HD_BY_START, .first = HD_LEAST_COST});
}

const heddle_policy hd_policy_etf =
    HEDDLE_POLICY(.name = "etf", .summary = "plans first the task and worker that can start soonest",
                  .plan = plan_etf, HD_PAIRING_CALLBACKS);
