#include "compare.h"

#include "agree.h"
#include "history.h"
#include "polling.h"

#include <inttypes.h>

/* The checker knows of no end to a request but MPI_Wait, which spins. */
// NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker)

uint64_t hd_mpi_history_term(const heddle_mpi *mpi)
{
    uint64_t sum = 0;
    for (int peer = 0; peer < mpi->rank; peer++)
        sum += hash_mix(hash_mix(hd_mpi_history_hash(mpi->transport, peer), (uint64_t)peer),
                        (uint64_t)mpi->rank);
    for (int peer = mpi->rank + 1; peer < mpi->ranks; peer++)
        sum -= hash_mix(hash_mix(hd_mpi_history_hash(mpi->transport, peer), (uint64_t)mpi->rank),
                        (uint64_t)peer);
    return sum;
}

int hd_mpi_report_histories(heddle_mpi *mpi)
{
    uint64_t *mine = (uint64_t *)mpi->scratch, *theirs = mine + mpi->ranks;
    for (int peer = 0; peer < mpi->ranks; peer++)
        mine[peer] = hd_mpi_history_hash(mpi->transport, peer);
    MPI_Request request;
    int status = hd_mpi_complete(
        MPI_Ialltoall(mine, 1, MPI_UINT64_T, theirs, 1, MPI_UINT64_T, mpi->comm, &request), &request);
    for (int peer = 0; !status && peer < mpi->ranks; peer++)
        if (mine[peer] != theirs[peer])
            status = hd_mpi_halt_for_histories(mpi->transport, mpi->rank, peer);
    return hd_mpi_agree(mpi, status);
}

void hd_mpi_write_counts(const heddle_mpi *mpi, int64_t *counts)
{
    for (int rank = 0; rank < mpi->ranks; rank++) {
        int64_t seen = (int64_t)mpi->tallies[rank].count;
        counts[rank] = -seen;
        counts[mpi->ranks + rank] = rank == mpi->rank ? seen : INT64_MAX;
    }
}

int hd_mpi_check_counts(const heddle_mpi *mpi, const int64_t *counts)
{
    for (int rank = 0; rank < mpi->ranks; rank++)
        if (-counts[rank] > counts[mpi->ranks + rank])
            return heddle_fail(HEDDLE_BAD_ARGUMENT,
                               "the ranks' graphs differ: rank %d ran %" PRId64
                               " tasks, and another rank submitted %" PRId64 " for it",
                               rank, counts[mpi->ranks + rank], -counts[rank]);
    return 0;
}

int hd_mpi_compare_tasks(heddle_mpi *mpi)
{
    tally own[] = {mpi->tallies[mpi->rank], mpi->tallies[mpi->ranks]};
    const tally *all = (const tally *)mpi->scratch;
    MPI_Request request;
    int status = hd_mpi_complete(
        MPI_Iallgather(own, sizeof own, MPI_BYTE, mpi->scratch, sizeof own, MPI_BYTE, mpi->comm, &request),
        &request);
    for (int rank = 0; !status && rank < mpi->ranks; rank++) {
        const tally *seen = &mpi->tallies[rank], *theirs = &all[(size_t)2 * rank];
        if (seen->count == theirs->count && seen->hash != theirs->hash)
            status = heddle_fail(HEDDLE_BAD_ARGUMENT,
                                 "the ranks' graphs differ: the %" PRIu64
                                 " tasks that rank %d submitted for rank %d are not those that ran there",
                                 seen->count, mpi->rank, rank);
        else if (theirs[1].hash != own[1].hash)
            status = heddle_fail(
                HEDDLE_BAD_ARGUMENT,
                "the ranks' graphs differ: ranks %d and %d disagree on the tasks that run on every rank",
                mpi->rank, rank);
    }
    return hd_mpi_agree(mpi, status);
}

// NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker)
