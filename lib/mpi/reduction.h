/* A reduction across ranks is one on each rank that contributes, into that rank's own replica. The owner then
 * combines the parts in the order of their ranks, so the result does not depend on which arrives first. */
#ifndef HD_MPI_REDUCTION_H
#define HD_MPI_REDUCTION_H

#include "rank.h"

static inline bool hd_mpi_is_reducing(const datum *d)
{
    return d->sharing && d->sharing->combine;
}

/* These two come before and after a task on `rank` that reduces into a datum with an open reduction. */
void hd_mpi_before_contribution(heddle_mpi *mpi, heddle_data data, datum *d, int rank);
void hd_mpi_after_contribution(heddle_mpi *mpi, const datum *d, int rank);
/* Does nothing if none is open. */
void hd_mpi_close_reduction(heddle_mpi *mpi, datum *d);
void hd_mpi_close_all_reductions(heddle_mpi *mpi);

#endif
