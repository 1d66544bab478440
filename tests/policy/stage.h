/* A simulated machine on which tasks last as long as a test says, and tell where and when they ran. */
#ifndef TESTS_POLICY_STAGE_H
#define TESTS_POLICY_STAGE_H

#include "suite.h"

enum { STAGE_WORKERS = 4 };

typedef struct role {
    double seconds[STAGE_WORKERS]; /* by worker; 0 repeats the one before */
    int worker;                    /* these two are filled in when it runs */
    double start;
} role;

/* Two codelets that differ only in name. Their argument 0 points to a role. */
extern const heddle_codelet act, other_act;

heddle_runtime *open_stage(const char *policy, const char *options);
heddle_runtime *open_stage_with(const struct heddle_policy *own, const char *options);
/* Waits, stops, and returns the makespan. */
double close_stage(heddle_runtime *rt);
/* A datum with no home. In the classic model, it takes `delay` to reach another processor. */
heddle_data edge(heddle_runtime *rt, double delay);

/* Of the built-in ones. */
int policy_count(void);

#define PLAY(rt, which, ...) assert_ok(HEDDLE_SUBMIT(rt, &act, heddle_pointer(which), __VA_ARGS__))

#endif
