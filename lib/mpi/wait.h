/* Waiting together. */
#ifndef HD_MPI_WAIT_H
#define HD_MPI_WAIT_H

#include "rank.h"

/* Waits until every rank has come to its stop. Collective. */
int hd_mpi_last_wait(heddle_mpi *mpi);

#endif
