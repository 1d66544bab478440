#include "agree.h"

#include "call.h"
#include "polling.h"

/* The checker knows of no end to a request but MPI_Wait, which spins. */
// NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker)

int hd_mpi_share_error(heddle_mpi *mpi, int64_t lowest_bid, hd_first_error *mine)
{
    if (lowest_bid >> 32 == NO_ERROR)
        return 0;
    int reporter = (int)(lowest_bid & INT32_MAX);
    MPI_Request request;
    int status =
        hd_mpi_complete(MPI_Ibcast(mine, sizeof *mine, MPI_BYTE, reporter, mpi->comm, &request), &request);
    return status ? status : heddle_fail(mine->status, "rank %d: %s", reporter, mine->message);
}

int hd_mpi_agree(heddle_mpi *mpi, int status)
{
    hd_first_error mine = {0};
    hd_first_error_keep(&mine, status);
    int64_t bid = hd_mpi_bid(mpi, !status ? NO_ERROR : status == HEDDLE_SKIPPED ? SKIPPED : CAUSE);
    MPI_Request request;
    status = hd_mpi_complete(MPI_Iallreduce(MPI_IN_PLACE, &bid, 1, MPI_INT64_T, MPI_MIN, mpi->comm, &request),
                             &request);
    return status ? status : hd_mpi_share_error(mpi, bid, &mine);
}

// NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker)
