/* Giving up for good, on all ranks: every message fails from then on. It is the way out when ranks can no
 * longer agree on what comes next. Any thread. */
#ifndef HD_MPI_HALT_H
#define HD_MPI_HALT_H

#include "transport.h"

/* Halts with this thread's message, and returns `status`. */
int hd_mpi_halt(transport *t, int status);
int hd_mpi_halt_for_memory(transport *t);
/* Halts this rank alone, since the others know already. */
void hd_mpi_halt_here(transport *t, int status, const char *reason);
/* The status of the halt, with its message set, or 0. */
int hd_mpi_halted(transport *t);

#endif
