/* The plots of a report. Each is one SVG element that needs no style sheet, so it can be saved as it is. */
#ifndef LAB_PLOT_H
#define LAB_PLOT_H

#include "statistics.h"

/* A bar for each policy with its confidence interval, and the lower bound where the measure has one. */
void plot_bars(FILE *out, const study *s, size_t which_case, enum study_measure measure);
void plot_duels(FILE *out, const study *s);
/* A line for each policy: the study's metric against a swept parameter; and all of those, side by side. */
void plot_sweep(FILE *out, const study *s, const char *parameter);
void plot_sweeps(FILE *out, const study *s);
/* Dolan and More's performance profile: the share of runs in which a policy is within a factor of the best.
 */
void plot_profile(FILE *out, const study *s);
/* One policy's schedule under the first seed, on a time axis that reaches `horizon`. */
void plot_gantt(FILE *out, const study *s, size_t which_case, size_t policy, double horizon);

#endif
