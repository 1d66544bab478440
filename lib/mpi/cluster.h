/* A simulated cluster. One process runs the program as rank 0 would and submits every rank's tasks to the one
 * simulated runtime, each confined to its node. The simulator then moves the data over its network. */
#ifndef HD_MPI_CLUSTER_H
#define HD_MPI_CLUSTER_H

#include "rank.h"

/* Sets mpi->cluster and mpi->ranks if the runtime is simulated. */
int hd_mpi_cluster_open(heddle_mpi *mpi);
void hd_mpi_cluster_free(struct cluster *c);
int hd_mpi_cluster_submit(heddle_mpi *mpi, int node, const heddle_codelet *codelet, const heddle_arg *args,
                          size_t count);
/* Accesses a datum on a node, in no time. */
int hd_mpi_cluster_touch(heddle_mpi *mpi, int node, heddle_arg access);

#endif
