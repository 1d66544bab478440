/* Waiting together, and agreeing on what went wrong. */
#include "rank.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

/* The checker knows of no end to a request but MPI_Wait, which spins. */
// NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker)

void hd_mpi_keep_first(failure *kept, int status)
{
    if (status && !kept->status) {
        kept->status = status;
        snprintf(kept->reason, sizeof kept->reason, "%s", heddle_error());
    }
}

int hd_mpi_note(heddle_mpi *mpi, int status)
{
    hd_mpi_keep_first(&mpi->of_call, status);
    hd_mpi_keep_first(&mpi->since_wait, status);
    return status;
}

/* One rank's failure skips tasks on the others, so a skip is reported only if nobody knows a cause. */
enum standing { CAUSE, CONSEQUENCE, FINE };

static int agree(heddle_mpi *mpi, failure *mine, bool stopping, bool *some_stop, bool *all_stop)
{
    enum standing standing = !mine->status ? FINE : mine->status == HEDDLE_SKIPPED ? CONSEQUENCE : CAUSE;
    int64_t own[] = {(int64_t)standing << 32 | mpi->rank, stopping, !stopping}, least[3];
    MPI_Request request;
    *some_stop = *all_stop = true;
    int status =
        hd_mpi_complete(MPI_Iallreduce(own, least, 3, MPI_INT64_T, MPI_MIN, mpi->comm, &request), &request);
    if (status)
        return status;
    *all_stop = least[1];
    *some_stop = !least[2];
    if (least[0] >> 32 == FINE)
        return 0;
    int teller = (int)(least[0] & INT_MAX);
    status = hd_mpi_complete(MPI_Ibcast(mine, sizeof *mine, MPI_BYTE, teller, mpi->comm, &request), &request);
    return status ? status : heddle_fail(mine->status, "rank %d: %s", teller, mine->reason);
}

int hd_mpi_agree(heddle_mpi *mpi, int status)
{
    failure mine = {0};
    bool some_stop, all_stop;
    hd_mpi_keep_first(&mine, status);
    return agree(mpi, &mine, false, &some_stop, &all_stop);
}

/* Differences that cause no message show here. A rank that saw fewer of another's tasks left some out, which
 * it may. */
static int compare_tallies(heddle_mpi *mpi)
{
    tally own[] = {mpi->tallies[mpi->rank], mpi->tallies[mpi->ranks]};
    MPI_Request request;
    int status = hd_mpi_complete(MPI_Iallgather(own, sizeof own, MPI_BYTE, mpi->their_tallies, sizeof own,
                                                MPI_BYTE, mpi->comm, &request),
                                 &request);
    for (int rank = 0; !status && rank < mpi->ranks; rank++) {
        const tally *seen = &mpi->tallies[rank], *theirs = &mpi->their_tallies[(size_t)2 * rank];
        if (seen->count > theirs->count || (seen->count == theirs->count && seen->hash != theirs->hash))
            status =
                heddle_fail(HEDDLE_BAD_ARGUMENT,
                            "the ranks' graphs differ: the %" PRIu64 " tasks that rank %d submitted for rank "
                            "%d are not among the %" PRIu64 " that ran there",
                            seen->count, mpi->rank, rank, theirs->count);
        else if (theirs[1].hash != own[1].hash)
            status =
                heddle_fail(HEDDLE_BAD_ARGUMENT,
                            "the ranks' graphs differ: ranks %d and %d disagree on the tasks that run on "
                            "every rank",
                            mpi->rank, rank);
    }
    memset(mpi->tallies, 0, ((size_t)mpi->ranks + 1) * sizeof *mpi->tallies);
    return status;
}

static int wait_together(heddle_mpi *mpi, bool stopping, bool *all_stop)
{
    while (mpi->first_reduction)
        hd_mpi_combine_parts(mpi, &mpi->data[mpi->first_reduction->data.slot]);
    hd_mpi_wait_begins(mpi->courier, mpi->since_wait.status != 0);
    failure mine = mpi->since_wait;
    mpi->since_wait.status = 0;
    hd_mpi_keep_first(&mine, heddle_wait(mpi->rt));
    hd_mpi_wait_for_audit(mpi->courier);
    if (!mine.status || mine.status == HEDDLE_SKIPPED) {
        int halted = hd_mpi_halted(mpi->courier);
        mine.status = halted ? 0 : mine.status;
        hd_mpi_keep_first(&mine, halted);
    }

    bool some_stop;
    int status = agree(mpi, &mine, stopping, &some_stop, all_stop);
    if (some_stop && !*all_stop) {
        hd_mpi_keep_first(&mine, status);
        hd_mpi_halt(mpi->courier,
                    heddle_fail(HEDDLE_BAD_ARGUMENT, "the ranks' graphs differ: some ranks have "
                                                     "stopped, and others go on"));
        status = status ? heddle_fail(status, "%s", mine.reason) : HEDDLE_BAD_ARGUMENT;
    }
    if (mpi->checking && status)
        memset(mpi->tallies, 0, ((size_t)mpi->ranks + 1) * sizeof *mpi->tallies);
    else if (mpi->checking)
        status = hd_mpi_agree(mpi, compare_tallies(mpi));
    hd_mpi_wait_ends(mpi->courier);
    return status;
}

static int wait_alone(heddle_mpi *mpi)
{
    hd_mpi_keep_first(&mpi->since_wait, heddle_wait(mpi->rt));
    int status = mpi->since_wait.status;
    mpi->since_wait.status = 0;
    return status ? heddle_fail(status, "%s", mpi->since_wait.reason) : 0;
}

int heddle_mpi_wait(heddle_mpi *mpi)
{
    bool all_stop;
    int refusal = begin_call(mpi, __func__);
    if (refusal)
        return refusal;
    return mpi->cluster ? wait_alone(mpi) : wait_together(mpi, false, &all_stop);
}

/* Ranks that stop early answer the waits of the rest, which then fail and do not hang. */
int hd_mpi_last_wait(heddle_mpi *mpi)
{
    if (mpi->cluster)
        return wait_alone(mpi);
    failure first = {0};
    for (bool all_stop = false; !all_stop;)
        hd_mpi_keep_first(&first, wait_together(mpi, true, &all_stop));
    return first.status ? heddle_fail(first.status, "%s", first.reason) : 0;
}

// NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker)
