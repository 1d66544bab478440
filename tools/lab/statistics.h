/* What the runs of a comparison say. Policies meet the same graphs and the same noise under one seed, so they
 * are compared in pairs of runs, which takes out the spread that they have in common. */
#ifndef LAB_STATISTICS_H
#define LAB_STATISTICS_H

#include "study.h"

/* A mean, and half the width of its 95% confidence interval by Student's t, which is 0 for one sample. */
typedef struct estimate {
    double mean, margin;
    size_t samples;
} estimate;

#define STUDY_ALL_CASES SIZE_MAX

/* Over the seeds. For all cases, each seed's sample is the geometric mean over the cases. */
estimate study_estimate(const study *s, size_t which_case, size_t policy, enum study_measure measure);
/* Whether any run of a case has that figure. */
bool study_has(const study *s, size_t which_case, enum study_measure measure);
/* As study_estimate(), with the arithmetic mean over the cases in which a swept parameter has a value. */
estimate study_estimate_at(const study *s, const char *parameter, double value, size_t policy,
                           enum study_measure measure);

/* One policy's measure less another's, and the two-sided p of the paired t-test, which is NAN for one sample.
 * For all cases the measure's logarithm is taken, and if there is only one seed, the cases are the samples.
 */
typedef struct study_pair {
    estimate difference;
    double p;
} study_pair;

study_pair study_compare(const study *s, size_t which_case, size_t policy, size_t other,
                         enum study_measure measure);

/* A policy against the one with the least mean, with p times the number of pairs of policies (Bonferroni). */
typedef struct study_standing {
    bool leads; /* it has that mean, or is not behind at the 5% level */
    double p;   /* NAN for the one with that mean */
} study_standing;

study_standing study_stand(const study *s, size_t which_case, size_t policy, enum study_measure measure);
/* By makespan: "best" for one that leads alone, "tied" for each of several, or "". */
const char *study_verdict(const study *s, size_t which_case, size_t policy);

/* How often one policy's makespan is shorter than another's, on the same case and seed. */
typedef struct study_score {
    size_t wins, ties, losses;
} study_score;

study_score study_duel(const study *s, size_t which_case, size_t policy, size_t other);

/* A run's makespan over the least of any policy's on that case and seed; INFINITY if it failed. */
double study_shortfall(const study *s, size_t which_case, size_t policy, size_t seed);

#endif
