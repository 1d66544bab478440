/* The search for a graph's shortest schedule. It is there only in a build with Z3. */
#ifndef LAB_OPTIMAL_H
#define LAB_OPTIMAL_H

#include "trial.h"

/* As trial_simulate(), for the shortest schedule that is found in `seconds`. If that is proven to be the
 * shortest of all, its makespan is the `optimum` and the lower bound. */
int optimal_simulate(const graph *g, const heddle_lab_setup *setup, double seconds, trial_outcome *outcome);

#endif
