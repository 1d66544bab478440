/* One simulated run of a graph, under the same engine and policies as a real one. */
#ifndef LAB_TRIAL_H
#define LAB_TRIAL_H

#include "network.h"

typedef struct trial_setup {
    const char *machine; /* or NULL for the default; ignored if the graph brings its own */
    const char *policy;  /* or NULL, to leave it to the options */
    uint64_t seed;
    const char *options; /* any others, as for heddle_setup.overrides */
    double noise;        /* or 0, to leave it to the options */
    bool untraced;       /* whatever the options say */
} trial_setup;

typedef struct trial_slot {
    double start, end;
    int worker;
} trial_slot;

typedef struct trial_figures {
    double makespan, lower_bound;
    double work, critical_path; /* of the durations on worker 0, and on each task's fastest worker */
    double slr,
        speedup; /* the makespan over the critical path; the best one worker's time over the makespan */
    double busy; /* the share of the workers' time spent in tasks */
    uint64_t bytes_moved;
    int workers;
    bool is_classic, shares_memory; /* classic.h describes the run exactly; and as its `shared` */
} trial_figures;

/* Runs the graph and fills the slots, one for each of g->tasks. Returns a status of the library. */
int trial_simulate(const graph *g, const trial_setup *setup, trial_slot *slots, trial_figures *figures);

/* Writes the slots as CSV, which the policy `fixed` can follow. */
void trial_write_schedule(FILE *out, const graph *g, const trial_slot *slots, bool with_hidden);

/* Only starts and stops, to find a bad machine, policy or option early. The graph may be NULL. */
int trial_check(const graph *g, const trial_setup *setup);

#endif
