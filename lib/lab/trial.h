/* One simulated run of a graph, under the same engine and policies as a real one. */
#ifndef LAB_TRIAL_H
#define LAB_TRIAL_H

#include "figures.h"

/* A silent trial records no trace and gives no warnings, whatever the set-up says. */
enum trial_mode { TRIAL_TRACED, TRIAL_UNTRACED, TRIAL_SILENT };

/* Call trial_outcome_free() whatever this returns. That leaves zeros, which it takes too. */
int trial_simulate(const graph *g, const heddle_lab_setup *setup, enum trial_mode mode,
                   trial_outcome *outcome);
/* The same in two halves. Call the second whatever the first returns, and with that status. */
typedef struct trial trial;
int trial_open(trial **made, const graph *g, const heddle_lab_setup *setup, enum trial_mode mode,
               trial_outcome *outcome);
int trial_close(trial *t, int status);
heddle_runtime *trial_runtime(const trial *t);
void trial_outcome_free(trial_outcome *outcome);

/* As heddle_lab_check(). */
int trial_check(const graph *g, const heddle_lab_setup *setup);

#endif
