/* Initialising MPI for a program that has not, and finalising it at the process's exit. */
#ifndef HD_MPI_PROCESS_H
#define HD_MPI_PROCESS_H

#include <heddle.h>

/* Also checks that MPI can be used from several threads. */
int hd_mpi_initialise(void);
/* Takes 1 at a start, and -1 at a stop. */
void hd_mpi_count_running(int change);

#endif
