/* The search for a shortest schedule in the classic model. It is there only in a build with Z3. */
#ifndef LAB_SOLVE_H
#define LAB_SOLVE_H

#include "classic.h"

enum { SOLVE_MAX_TASKS = 128, SOLVE_MAX_PROCESSORS = 32 };
#define SOLVE_TOLERANCE 1e-6 /* a schedule that is shorter by less than this share may be missed */

typedef struct solution {
    trial_slot *slots; /* by place in the graph's order */
    double makespan;
    bool proven;
} solution;

/* Looks for up to `seconds` for schedules shorter than best->makespan, and keeps the shortest. */
int solve_classic(const classic *c, double seconds, solution *best);

#endif
