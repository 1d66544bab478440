/* Dealing a node's cores and devices among its ranks. */
#ifndef HD_MPI_SHARE_H
#define HD_MPI_SHARE_H

#include <heddle.h>
#include <mpi.h>

/* Fills in a set-up's shares. Of a node's ranks, those bound alike share their cores, and with `of_devices`
 * those that see the same devices share them. Collective. */
int hd_mpi_find_share(MPI_Comm comm, bool of_devices, heddle_setup *setup);

#endif
