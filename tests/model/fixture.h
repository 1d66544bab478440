/* Models without a runtime, on made-up workers and in a cache of the test's own. */
#ifndef TESTS_MODEL_FIXTURE_H
#define TESTS_MODEL_FIXTURE_H

#include "suite.h"

#include <math.h>

#include "model/model.h"

typedef struct fixture {
    hd_options options;
    hd_models *models;
    int warnings;
} fixture;

/* Each letter is a worker: c for "some cpu", g and h for two kinds of GPU, and s for a simulated g. */
void open_models(fixture *f, const char *workers, const char *cache);
/* Saves, and returns how many warnings there were since the open. */
int close_models(fixture *f);
void record(hd_model *model, int worker, double seconds, int times);

#define assert_near(value, expected, share) ck_assert_double_eq_tol(value, expected, (share) * (expected))

#endif
