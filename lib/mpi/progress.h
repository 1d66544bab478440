/* The progress thread's start, loop and end. For the program's thread. */
#ifndef HD_MPI_PROGRESS_H
#define HD_MPI_PROGRESS_H

#include "transport.h"

/* `fixed` gives the fields that are fixed at the start. *made may be set even after a failure, and is then to
 * be freed. */
int hd_mpi_transport_create(transport **made, const transport *fixed);
/* Collective, once no rank has a task left. */
void hd_mpi_transport_drain(transport *t);
void hd_mpi_transport_free(transport *t);
/* Any thread. */
void hd_mpi_count_traffic(const transport *t, heddle_mpi_info *info);

#endif
