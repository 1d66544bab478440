/* heddle simulate --optimal. */
#ifndef LAB_OPTIMAL_H
#define LAB_OPTIMAL_H

#include "trial.h"

/* As trial_simulate(), for the shortest schedule that is found in `seconds`. If that is *proven to be the
 * shortest of all, the lower bound is its makespan. */
int optimal_simulate(const graph *g, const trial_setup *setup, double seconds, trial_slot *slots,
                     trial_figures *figures, bool *proven);

#endif
