/* The figures of a run, as results and plots name them. */
#ifndef LAB_FIGURES_H
#define LAB_FIGURES_H

#include <heddle/lab.h>
#include <jansson.h>

enum study_measure {
    MEASURE_MAKESPAN,
    MEASURE_BOUND,
    MEASURE_BYTES,
    MEASURE_SLR,
    MEASURE_SPEEDUP,
    MEASURE_PEAK,
    MEASURE_JOULES,
    MEASURE_POLICY,
    MEASURE_RATIO, /* last, as no result has it: it follows from the first two */
    MEASURES
};

extern const struct figure {
    const char *key;   /* in JSON and CSV, and for --metric */
    const char *title; /* of a plot */
    bool bytes;
} figures[MEASURES];

/* NAN if the run has no such figure. */
double figure_of(const heddle_result *result, enum study_measure measure);
json_t *figures_as_json(const heddle_result *result); /* NULL without memory */

#endif
