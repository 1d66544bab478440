/* Sufferage (Maheswaran, Ali, Siegel, Hensgen and Freund, 1999). */
#include "builtin.h"
#include "support/pairing.h"

static int plan_sufferage(heddle_sched *s, heddle_plan *plan)
{
    return hd_pairing_plan(s, plan, (hd_pairing_rule){.cost = HD_BY_END, .first = HD_GREATEST_REGRET});
}

const heddle_policy hd_policy_sufferage =
    HEDDLE_POLICY(.name = "sufferage",
                  .summary = "plans first the task that would lose most on its second best worker",
                  .plan = plan_sufferage, HD_PAIRING_CALLBACKS);
