#include "reduction.h"

#include "call.h"
#include "copies.h"
#include "directory.h"
#include "tasks.h"

#include <inttypes.h>

static int check_reduction(heddle_mpi *mpi, heddle_data data, const heddle_codelet *identity,
                           const heddle_codelet *combine)
{
    const heddle_layout *layout = NULL;
    int status = heddle_describe(mpi->rt, data, NULL, &layout);
    if (!status && (!identity || !combine))
        return heddle_fail(HEDDLE_BAD_ARGUMENT, "a reduction needs both an identity and a combine codelet");
    if (!status && layout)
        return heddle_fail(HEDDLE_UNSUPPORTED, "a user's layout cannot be reduced across ranks");
    return status;
}

int heddle_mpi_begin_reduction(heddle_mpi *mpi, heddle_data data, enum heddle_reduction_start start,
                               const heddle_codelet *identity, const heddle_codelet *combine)
{
    int refusal = hd_mpi_begin_call(mpi, __func__);
    if (refusal)
        return refusal;
    datum *d = mpi->cluster ? NULL : hd_mpi_find(mpi, data);
    if (d) {
        if (hd_mpi_note(mpi, check_reduction(mpi, data, identity, combine)) || !hd_mpi_sharing(mpi, data, d))
            return hd_mpi_end_call(mpi);
        hd_mpi_close_reduction(mpi, d);
        hd_mpi_forget_copies(mpi, data, d);
        d->sharing->identity = identity;
        d->sharing->combine = combine;
        hd_list_append(&mpi->reductions, &d->sharing->in_reductions);
    }
    if (!d || d->owner == mpi->rank)
        hd_mpi_note(mpi, heddle_begin_reduction(mpi->rt, data, start, identity, combine));
    if (d && d->owner == mpi->rank)
        hd_mpi_has_changed(mpi, d->sharing);
    return hd_mpi_end_call(mpi);
}

void hd_mpi_before_contribution(heddle_mpi *mpi, heddle_data data, datum *d, int rank)
{
    sharing *s = d->sharing;
    if (rank == d->owner)
        return;
    if (d->owner == mpi->rank) {
        if (hd_mpi_next_rank(mpi, s, WITH_PART, -1) < 0) /* from now on the owner has only a part too */
            hd_mpi_set_out_of_date(mpi, data, true);
        hd_mpi_add_rank(mpi, s, WITH_PART, rank);
    } else if (rank == mpi->rank && !d->has_part) {
        d->has_part = true;
        hd_mpi_note(mpi, heddle_begin_reduction(mpi->rt, data, HEDDLE_RESTART, s->identity, s->combine));
    }
}

void hd_mpi_after_contribution(heddle_mpi *mpi, const datum *d, int rank)
{
    if (rank == mpi->rank)
        hd_mpi_has_changed(mpi, d->sharing);
}

static void combine_part(heddle_mpi *mpi, const datum *d, const heddle_codelet *combine, int from)
{
    heddle_data data = d->sharing->data;
    heddle_tensor shape = {0};
    hd_mpi_note(mpi, heddle_describe_tensor(mpi->rt, data, &shape));
    shape.ptr = shape.buffer = NULL;
    heddle_data part = heddle_register_tensor(mpi->rt, HEDDLE_HOST, &shape);
    hd_mpi_receive(mpi, heddle_write(part), d->id, from, (purpose){0});
    hd_mpi_note(mpi, HEDDLE_SUBMIT(mpi->rt, combine, heddle_update(data), heddle_read(part)));
    hd_mpi_free_copy(mpi, part);
    heddle_unregister_async(mpi->rt, part);
}

/* Lets this rank's part be read, unless something other than a contribution has changed it. */
static void finish_part(heddle_mpi *mpi, const datum *d)
{
    sharing *s = d->sharing;
    if (heddle_describe(mpi->rt, s->data, NULL, NULL)) {
        hd_mpi_note(mpi, heddle_fail(HEDDLE_BAD_ARGUMENT,
                                     "rank %d has unregistered datum %" PRIu64
                                     " while a reduction across ranks was open, and so lost parts of it; "
                                     "gather it or call heddle_mpi_wait() first",
                                     mpi->rank, d->id));
        return;
    }
    hd_mpi_set_out_of_date(mpi, s->data, false);
    if (!hd_mpi_has_changed(mpi, s))
        return;
    hd_mpi_note(mpi, heddle_fail(HEDDLE_BAD_ARGUMENT,
                                 "rank %d has changed datum %" PRIu64
                                 " on its own while a reduction across ranks was open",
                                 mpi->rank, d->id));
    hd_mpi_mark_failed(mpi, s->data);
}

void hd_mpi_close_reduction(heddle_mpi *mpi, datum *d)
{
    if (!hd_mpi_is_reducing(d))
        return;
    sharing *s = d->sharing;
    int rank = hd_mpi_next_rank(mpi, s, WITH_PART, -1);
    if (rank >= 0 || d->has_part)
        finish_part(mpi, d);
    for (; rank >= 0; rank = hd_mpi_next_rank(mpi, s, WITH_PART, rank))
        combine_part(mpi, d, s->combine, rank);
    hd_mpi_clear_ranks(mpi, s, WITH_PART);
    d->likely_on_device = false;
    if (d->has_part)
        hd_mpi_send(mpi, s->data, d, NULL, d->owner, (purpose){0});
    d->has_copy = d->has_part; /* so that the part is freed */
    d->has_part = false;
    hd_list_remove(&mpi->reductions, &s->in_reductions);
    s->identity = s->combine = NULL;
    hd_mpi_forget_copies(mpi, s->data, d);
}

void hd_mpi_close_all_reductions(heddle_mpi *mpi)
{
    while (mpi->reductions.first)
        hd_mpi_close_reduction(
            mpi, hd_mpi_datum_of(mpi, hd_container(mpi->reductions.first, sharing, in_reductions)));
}
