/* What a simulated run comes to, and the bounds that it is held against. */
#ifndef LAB_FIGURES_H
#define LAB_FIGURES_H

#include "durations.h"

typedef struct trial_slot {
    double start, end;
    int worker, cores;
    double luck; /* the factor that noise put on its duration */
} trial_slot;

typedef struct trial_outcome {
    durations durations;
    trial_slot *slots;      /* for each of the graph's tasks */
    bool has_classic_links; /* so the bounds of classic.h hold, */
    bool is_classic;        /* and it describes the run exactly */
    bool shares_memory;     /* as its `shared` */
    heddle_result figures;  /* without the schedule */
} trial_outcome;

/* Works out those figures that follow from the slots. */
int figures_sum_up(trial_outcome *outcome);
int figures_find_peak(trial_outcome *outcome); /* the last of them */

#endif
