/* A comparison: every policy, under every seed, on every case. A case is a graph on a machine. */
#ifndef LAB_STUDY_H
#define LAB_STUDY_H

#include "trial.h"

enum { STUDY_MAX_RUNS = 1000000, STUDY_MAX_DRAWN_CASES = 24, STUDY_MAX_DRAWN_TASKS = 3000 };

typedef struct study_case {
    const graph *graph; /* under the first seed */
    char *machine;
    trial_slot *schedules; /* of each policy under the first seed, where the report will draw them */
} study_case;

typedef struct study_run {
    bool done;
    trial_figures figures;
    char error[384]; /* if it is not done */
} study_run;

typedef struct study {
    HD_ARRAY(study_case) cases;
    HD_ARRAY(char *) policies;
    size_t seeds;
    uint64_t first_seed;
    const char *options, *command;
    study_run *runs;
    void *shared; /* holds the runs and the schedules */
    size_t shared_size;
} study;

static inline size_t study_run_count(const study *s)
{
    return s->cases.count * s->policies.count * s->seeds;
}

static inline study_run *study_run_at(const study *s, size_t which_case, size_t policy, size_t seed)
{
    return &s->runs[(which_case * s->policies.count + policy) * s->seeds + seed];
}

/* Gives each run a process, `jobs` at a time, so that a plug-in's globals and crashes stay its own.
 * A run that fails is no error of this function. */
int study_perform(study *s, int jobs, bool keep_schedules);
void study_free(study *s);

/* Statistics */

/* A mean, and half the width of its 95% confidence interval by Student's t, which is 0 for one sample. */
typedef struct estimate {
    double mean, margin;
    size_t samples;
} estimate;

enum study_measure { MEASURE_MAKESPAN, MEASURE_BOUND, MEASURE_RATIO, MEASURE_BYTES };
#define STUDY_ALL_CASES SIZE_MAX

/* Over the seeds. For all cases, each seed's sample is the geometric mean over the cases. */
estimate study_estimate(const study *s, size_t which_case, size_t policy, enum study_measure measure);

/* How often one policy's makespan is shorter than another's, on the same case and seed. */
typedef struct study_score {
    size_t wins, ties, losses;
} study_score;

study_score study_duel(const study *s, size_t policy, size_t other);

void study_write_report(const study *s, FILE *out);

#endif
