/* Giving all ranks the same error. Collective. */
#ifndef HD_MPI_AGREE_H
#define HD_MPI_AGREE_H

#include "rank.h"

/* One rank's error causes others, so the one that is reported is the nearest to the cause. */
enum error_order { CAUSE, HALTED, SKIPPED, NO_ERROR };

/* Among the ranks' bids, the lowest is that of the rank whose error is to be reported. */
static inline int64_t hd_mpi_bid(const heddle_mpi *mpi, enum error_order order)
{
    return (int64_t)order << 32 | mpi->rank;
}

/* Gives the error of the rank that bid lowest, with its message, or 0. It may overwrite *mine. */
int hd_mpi_share_error(heddle_mpi *mpi, int64_t lowest_bid, hd_first_error *mine);
/* Gives all ranks the same one of their statuses, with its message. */
int hd_mpi_agree(heddle_mpi *mpi, int status);

#endif
