/* Waiting for MPI, which cannot wake a thread that sleeps. Any thread. */
#ifndef HD_MPI_POLLING_H
#define HD_MPI_POLLING_H

#include "base/clock.h"

#include <mpi.h>

/* In seconds, like all times here. */
#define SHORTEST_NAP 20e-6

/* How long to sleep before the next poll, when nothing has happened for `quiet`. */
double hd_mpi_nap_after(double quiet);
/* Sleeps for a small part of the time that a wait has taken so far. */
void hd_mpi_pause(double since);
/* Completes a request without burning a core. `error` is the status of the call that began it. */
int hd_mpi_complete(int error, MPI_Request *request);
/* 0, or HEDDLE_IO_ERROR with MPI's message. */
int hd_mpi_status_of(int error);

#endif
