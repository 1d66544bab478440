/* A comparison: every policy, under every seed, on every case. A case is a graph on a machine,
 * with some noise and some error in the estimates. */
#ifndef LAB_STUDY_H
#define LAB_STUDY_H

#include "figures.h"
#include "formats/text.h"
#include "setup.h"

enum { STUDY_MAX_RUNS = 1000000, STUDY_MAX_DRAWN_CASES = 24, STUDY_MAX_DRAWN_TASKS = 3000 };

/* The options that can be swept. */
enum { STUDY_NOISE, STUDY_ESTIMATES, STUDY_OPTIONS };
extern const char *const study_options[STUDY_OPTIONS];

typedef struct study_case {
    const heddle_graph *graph;      /* under the first seed */
    const heddle_graph_info *about; /* that graph */
    const char *machine;
    double options[STUDY_OPTIONS]; /* INFINITY stands for "none" */
    heddle_slot *schedules;        /* of each policy under the first seed, where the report will draw them */
} study_case;

typedef struct study_run {
    bool done;
    heddle_result figures; /* without the schedule */
    char error[384];       /* if it is not done */
} study_run;

typedef struct study {
    HD_ARRAY(heddle_graph *) graphs;
    HD_ARRAY(study_case) cases;
    HD_ARRAY(char *) policies; /* as they are shown */
    HD_ARRAY(char *) choices;  /* the same, as the `policy` option takes them */
    HD_ARRAY(double) values[STUDY_OPTIONS];
    trace_names swept; /* the parameters that have several values */
    size_t seeds;
    heddle_lab_setup setup;    /* what all runs share, and the first seed */
    trace_names warnings;      /* that have been shown */
    enum study_measure metric; /* that is plotted against the swept parameters */
    const char *command;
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

/* The options of a case that are not 0, as in ", noise 0.1"; or nothing. */
void study_write_options(FILE *out, const study_case *c);
lab_word study_option_text(double value);

/* A case's option, or a parameter of its generator; NAN if it names no such one. */
double study_parameter(const study *s, size_t which_case, const char *parameter);

/* The results */

void study_print_table(const study *s);
void study_write_csv(const study *s, FILE *out);
json_t *study_as_json(const study *s);
size_t study_warn_of_failures(const study *s); /* gives how many runs failed */
void study_write_report(const study *s, FILE *out);

#endif
