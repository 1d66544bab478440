/* How the calls of app.h reach the runtime: directly, or through libheddle-mpi. */
#ifndef TOOLS_RUN_TRANSPORT_H
#define TOOLS_RUN_TRANSPORT_H

#include "app.h"

typedef struct app_transport {
    /* Sets run->rt, rank and ranks, and may keep something in run->transport_state. */
    int (*start)(app_run *run, const heddle_setup *setup);
    int (*stop)(app_run *run);
    int (*agree)(app_run *run, int status);
    int (*owner)(const app_run *run, size_t i, size_t j); /* `j` may be APP_1D */
    int (*place)(app_run *run, heddle_data data, int rank);
    int (*submit)(app_run *run, const heddle_codelet *codelet, const heddle_arg *args, size_t count);
    int (*begin_reduction)(app_run *run, heddle_data data, enum heddle_reduction_start start,
                           const heddle_codelet *identity, const heddle_codelet *combine);
    int (*discard)(app_run *run, heddle_data data);
    int (*drop_copies)(app_run *run, heddle_data data);
    int (*wait)(app_run *run);
    int (*read)(app_run *run, heddle_data data, void *to, size_t bytes);
    int (*sum)(app_run *run, double *numbers, size_t count);
} app_transport;

/* The second exists if the build defines HAVE_MPI. */
extern const app_transport app_one_process, app_mpi;

#endif
