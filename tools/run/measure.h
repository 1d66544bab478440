/* Takes an application through its steps. `heddle run` and the benchmarks share this. */
#ifndef TOOLS_RUN_MEASURE_H
#define TOOLS_RUN_MEASURE_H

#include "transport.h"

/* One repetition. Counts cover the timed span, on all ranks. */
typedef struct app_sample {
    double seconds, residual;
    double tasks[HEDDLE_KINDS], launches, bytes_moved, evictions;
    double joules[HEDDLE_KINDS]; /* NAN where they are not known */
} app_sample;

/* Starts the runtime and prepares the application. The caller has set run->app, transport and the inputs, and
 * calls app_close() whatever this returns. */
int app_open(app_run *run, const char *options);

/* Fills, computes and checks. A residual above the tolerance is left for the caller to judge. */
int app_measure(app_run *run, app_sample *sample);

/* Stops the runtime and frees all but run->reported. */
int app_close(app_run *run);

#endif
