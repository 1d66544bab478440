/* The plots of a report. Each is one SVG element that needs no style sheet, so it can be saved as it is. */
#ifndef LAB_PLOT_H
#define LAB_PLOT_H

#include "study.h"

/* A bar for each policy with its confidence interval, and the lower bound where the measure has one. */
void plot_bars(FILE *out, const study *s, size_t which_case, enum study_measure measure);
void plot_duels(FILE *out, const study *s);
/* One policy's schedule under the first seed, on a time axis that reaches `horizon`. */
void plot_gantt(FILE *out, const study *s, size_t which_case, size_t policy, double horizon);

#endif
