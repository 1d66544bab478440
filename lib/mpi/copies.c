#include "copies.h"

#include "call.h"
#include "directory.h"
#include "halt.h"
#include "history.h"
#include "send.h"
#include "tasks.h"

#include <inttypes.h>

void hd_mpi_outdate_copies(heddle_mpi *mpi, sharing *s)
{
    hd_mpi_clear_ranks(mpi, s, CURRENT);
    hd_mpi_group_release(s->group);
    s->group = NULL;
}

void hd_mpi_forget_copies(heddle_mpi *mpi, heddle_data data, datum *d)
{
    if (d->has_copy) {
        hd_mpi_free_copy(mpi, data);
        hd_mpi_set_out_of_date(mpi, data, true);
    }
    d->has_copy = false;
    if (d->sharing && d->owner == mpi->rank) {
        hd_mpi_outdate_copies(mpi, d->sharing);
        hd_mpi_clear_ranks(mpi, d->sharing, HOLDERS);
        hd_mpi_clear_ranks(mpi, d->sharing, TRUSTING);
    }
}

static void list_as_copied(heddle_mpi *mpi, sharing *s)
{
    s->period = mpi->period;
    if (!hd_list_has(&mpi->copied, &s->in_copied))
        hd_list_append(&mpi->copied, &s->in_copied);
}

/* On the owner */

static void add_holder(heddle_mpi *mpi, sharing *s, int rank)
{
    hd_mpi_add_rank(mpi, s, HOLDERS, rank);
    hd_mpi_add_rank(mpi, s, CURRENT, rank);
    hd_mpi_add_rank(mpi, s, TRUSTING, rank);
    hd_mpi_add_rank(mpi, s, SERVED, rank);
    list_as_copied(mpi, s);
}

/* Without one, each rank gets the value straight from the owner. */
static send_group *group_of(const heddle_mpi *mpi, const datum *d)
{
    sharing *s = d->sharing;
    if (!s->group && mpi->ranks >= TREE_RANKS && d->owned_bytes && (s->group = calloc(1, sizeof *s->group)))
        atomic_init(&s->group->references, 1);
    return s->group;
}

/* The holder may have run the task already and passed on its results, so nothing that any rank holds is safe.
 */
static void halt_for_old_copy(heddle_mpi *mpi, const datum *d, int holder)
{
    hd_mpi_note(mpi, hd_mpi_halt(mpi->transport,
                                 heddle_fail(HEDDLE_BAD_ARGUMENT,
                                             "a task on rank %d reads an old copy of datum %" PRIu64
                                             ", which its owner, rank %d, has changed on its own; "
                                             "all ranks must call heddle_mpi_drop() after such a change",
                                             holder, d->id, mpi->rank)));
}

static void supply(heddle_mpi *mpi, heddle_data data, datum *d, int rank, purpose why, bool trusts)
{
    bool all = rank == HEDDLE_MPI_ALL;
    sharing *s = rank == mpi->rank || mpi->ranks == 1 ? NULL : hd_mpi_sharing(mpi, data, d);
    if (!s)
        return;
    if (hd_mpi_has_changed(mpi, s))
        hd_mpi_outdate_copies(mpi, s);
    if (s->period != mpi->period)
        hd_mpi_clear_ranks(mpi, s, TRUSTING);
    for (int to = all ? 0 : rank; to < (all ? mpi->ranks : rank + 1); to++) {
        if (to == mpi->rank)
            continue;
        bool current = hd_mpi_has_rank(mpi, s, CURRENT, to);
        if (hd_mpi_has_rank(mpi, s, HOLDERS, to))
            hd_mpi_record_reuse(mpi->transport, mpi->rank, to, d->id);
        if (trusts && hd_mpi_has_rank(mpi, s, TRUSTING, to)) {
            if (!current)
                halt_for_old_copy(mpi, d, to);
            continue;
        }
        if (current)
            hd_mpi_send_unchanged(mpi, data, d, to, why);
        else
            hd_mpi_send(mpi, data, d, group_of(mpi, d), to, why);
        add_holder(mpi, s, to);
    }
}

/* On the other ranks */

/* Follows the task that gives this rank the value. */
static void keep_copy(heddle_mpi *mpi, heddle_data data, datum *d)
{
    d->has_copy = hd_mpi_sharing(mpi, data, d) != NULL;
    if (!d->has_copy)
        return;
    hd_mpi_set_out_of_date(mpi, data, false);
    hd_mpi_has_changed(mpi, d->sharing);
    list_as_copied(mpi, d->sharing);
}

static void reuse_copy(heddle_mpi *mpi, heddle_data data, const datum *d, bool intact)
{
    bool halted = hd_mpi_halted(mpi->transport) != 0; /* perhaps because of this very copy */
    if (!intact && !halted)
        hd_mpi_note(
            mpi,
            heddle_fail(HEDDLE_BAD_ARGUMENT,
                        "a task on rank %d reads its copy of datum %" PRIu64
                        ", which that rank has changed on its own; "
                        "all ranks must call heddle_mpi_scatter() or heddle_mpi_drop() after such a change",
                        mpi->rank, d->id));
    if (!intact || halted)
        hd_mpi_mark_failed(mpi, data);
}

static void obtain(heddle_mpi *mpi, heddle_data data, datum *d, purpose why, bool trusts)
{
    bool intact = d->has_copy && !hd_mpi_has_changed(mpi, d->sharing);
    if (d->has_copy)
        hd_mpi_record_reuse(mpi->transport, d->owner, mpi->rank, d->id);
    if (trusts && d->has_copy && d->sharing->period == mpi->period) {
        reuse_copy(mpi, data, d, intact);
        return;
    }
    hd_mpi_receive(mpi, intact ? heddle_update(data) : heddle_write(data), d->id, d->owner, why);
    keep_copy(mpi, data, d);
}

/* On both */

static void fetch(heddle_mpi *mpi, heddle_data data, datum *d, int rank, purpose why, bool trusts)
{
    if (d->owner == mpi->rank)
        supply(mpi, data, d, rank, why, trusts);
    else if (rank == HEDDLE_MPI_ALL || rank == mpi->rank)
        obtain(mpi, data, d, why, trusts);
}

void hd_mpi_fetch(heddle_mpi *mpi, heddle_data data, datum *d, int rank, purpose why)
{
    fetch(mpi, data, d, rank, why, true);
}

void hd_mpi_fetch_confirmed(heddle_mpi *mpi, heddle_data data, datum *d, int rank)
{
    fetch(mpi, data, d, rank, (purpose){0}, false);
}

void hd_mpi_written(heddle_mpi *mpi, heddle_data data, datum *d, int rank, purpose why)
{
    if (rank == mpi->rank) {
        d->has_copy = false;
        d->likely_on_device = why.for_device;
    }
    hd_mpi_forget_copies(mpi, data, d);
    if (rank == d->owner)
        return;
    if (rank == mpi->rank) {
        keep_copy(mpi, data, d);
        hd_mpi_send(mpi, data, d, NULL, d->owner, why);
    } else if (d->owner == mpi->rank) {
        d->likely_on_device = why.for_device;
        hd_mpi_receive(mpi, heddle_write(data), d->id, rank, why);
        if (hd_mpi_sharing(mpi, data, d)) {
            hd_mpi_has_changed(mpi, d->sharing);
            add_holder(mpi, d->sharing, rank);
        }
    }
}
