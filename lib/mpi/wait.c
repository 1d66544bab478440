#include "wait.h"

#include "agree.h"
#include "audit.h"
#include "call.h"
#include "compare.h"
#include "halt.h"
#include "history.h"
#include "invalidate.h"
#include "polling.h"
#include "reduction.h"

/* The checker knows of no end to a request but MPI_Wait, which spins. */
// NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker)

enum wait_kind { HANDING_BACK, IN_PLACE, STOPPING };

/* What the ranks find out together once their tasks have ended. */
typedef struct summary {
    struct {
        int64_t bid, all_stop, none_stop, none_hands_back;
    } least;
    struct {
        uint64_t histories, copies;
    } sums;
} summary;

/* Gives this rank's first error since the last wait. */
static enum error_order wait_here(heddle_mpi *mpi, enum wait_kind kind, hd_first_error *mine)
{
    *mine = mpi->since_wait;
    mpi->since_wait.status = 0;
    bool refused = mine->status != 0;
    hd_first_error_keep(mine, kind == HANDING_BACK ? heddle_wait(mpi->rt) : heddle_wait_in_place(mpi->rt));
    if (mpi->transport)
        hd_mpi_wait_for_audit(mpi->transport);
    int halted = mpi->transport ? hd_mpi_halted(mpi->transport) : 0;
    if (halted && (!mine->status || mine->status == HEDDLE_SKIPPED)) {
        mine->status = 0;
        hd_first_error_keep(mine, halted);
    }
    if (!mine->status)
        return NO_ERROR;
    return mine->status == HEDDLE_SKIPPED ? SKIPPED : mine->status == halted && !refused ? HALTED : CAUSE;
}

/* The counts of tasks, in mpi->scratch, travel behind the other least numbers. */
static int summarise(heddle_mpi *mpi, summary *all)
{
    int64_t *behind_counts = mpi->scratch + (size_t)2 * mpi->ranks;
    int count = 2 * mpi->ranks + (int)(sizeof all->least / sizeof(int64_t));
    hd_mpi_write_counts(mpi, mpi->scratch);
    memcpy(behind_counts, &all->least, sizeof all->least);
    MPI_Request least, sums;
    int least_error =
        MPI_Iallreduce(MPI_IN_PLACE, mpi->scratch, count, MPI_INT64_T, MPI_MIN, mpi->comm, &least);
    int sums_error = MPI_Iallreduce(MPI_IN_PLACE, &all->sums, 2, MPI_UINT64_T, MPI_SUM, mpi->comm, &sums);
    int status = hd_mpi_complete(least_error, &least), second = hd_mpi_complete(sums_error, &sums);
    if (!status)
        memcpy(&all->least, behind_counts, sizeof all->least);
    return status ? status : second;
}

/* All ranks have the same summary and the same `first`, so they make the same collective calls. */
static void act_on(heddle_mpi *mpi, const summary *all, hd_first_error *first)
{
    if (!all->least.all_stop && !all->least.none_stop)
        hd_first_error_keep(
            first,
            hd_mpi_halt(mpi->transport,
                        heddle_fail(HEDDLE_BAD_ARGUMENT,
                                    "the ranks' graphs differ: some ranks have stopped, and others go on")));
    if (!first->status)
        hd_first_error_keep(first, hd_mpi_check_counts(mpi, mpi->scratch));
    if (all->sums.histories)
        hd_first_error_keep(first, hd_mpi_report_histories(mpi));
    if (mpi->checking && !first->status)
        hd_first_error_keep(first, hd_mpi_compare_tasks(mpi));
    hd_first_error_keep(first, hd_mpi_invalidate_old_copies(mpi, all->sums.copies));
    mpi->period += !all->least.none_hands_back;
}

static int wait_together(heddle_mpi *mpi, enum wait_kind kind, bool *all_stop)
{
    hd_mpi_close_all_reductions(mpi);
    hd_mpi_record_wait(mpi->transport);
    hd_mpi_audit_wait(mpi->transport);
    summary all = {.least = {.all_stop = kind == STOPPING,
                             .none_stop = kind != STOPPING,
                             .none_hands_back = kind != HANDING_BACK},
                   .sums = {hd_mpi_history_term(mpi), hd_mpi_copies_term(mpi)}};
    hd_first_error mine, first = {0};
    all.least.bid = hd_mpi_bid(mpi, wait_here(mpi, kind, &mine));
    int status = summarise(mpi, &all);
    *all_stop = status || all.least.all_stop;
    if (status)
        return status;
    hd_first_error_keep(&first, hd_mpi_share_error(mpi, all.least.bid, &mine));
    act_on(mpi, &all, &first);
    memset(mpi->tallies, 0, ((size_t)mpi->ranks + 1) * sizeof *mpi->tallies);
    return hd_first_error_raise(&first);
}

static int wait_once(heddle_mpi *mpi, enum wait_kind kind, bool *all_stop)
{
    if (!mpi->cluster)
        return wait_together(mpi, kind, all_stop);
    hd_first_error mine;
    wait_here(mpi, kind, &mine);
    *all_stop = true;
    return hd_first_error_raise(&mine);
}

int heddle_mpi_wait(heddle_mpi *mpi)
{
    bool all_stop;
    int refusal = hd_mpi_begin_call(mpi, __func__);
    return refusal ? refusal : wait_once(mpi, HANDING_BACK, &all_stop);
}

int heddle_mpi_wait_in_place(heddle_mpi *mpi)
{
    bool all_stop;
    int refusal = hd_mpi_begin_call(mpi, __func__);
    return refusal ? refusal : wait_once(mpi, IN_PLACE, &all_stop);
}

/* Ranks that stop early answer the waits of the rest, which then fail and do not hang. */
int hd_mpi_last_wait(heddle_mpi *mpi)
{
    hd_first_error first = {0};
    for (bool all_stop = false; !all_stop;)
        hd_first_error_keep(&first, wait_once(mpi, STOPPING, &all_stop));
    return hd_first_error_raise(&first);
}

// NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker)
