/* A reduction across ranks is one on each rank that contributes, into that rank's own replica. The owner then
 * combines the parts in the order of their ranks, so the result does not depend on which arrives first. */
#include "rank.h"

static void open_reduction(heddle_mpi *mpi, sharing *s, const heddle_codelet *identity,
                           const heddle_codelet *combine)
{
    s->identity = identity;
    s->combine = combine;
    s->earlier = mpi->last_reduction;
    s->later = NULL;
    *(s->earlier ? &s->earlier->later : &mpi->first_reduction) = s;
    mpi->last_reduction = s;
}

void hd_mpi_unlist_reduction(heddle_mpi *mpi, sharing *s)
{
    *(s->earlier ? &s->earlier->later : &mpi->first_reduction) = s->later;
    *(s->later ? &s->later->earlier : &mpi->last_reduction) = s->earlier;
    s->identity = s->combine = NULL;
}

static int check_reduction(heddle_mpi *mpi, heddle_data data, const heddle_codelet *identity,
                           const heddle_codelet *combine)
{
    heddle_view shape;
    const heddle_layout *layout = NULL;
    int status = heddle_describe(mpi->rt, data, &shape, &layout);
    if (!status && (!identity || !combine))
        return heddle_fail(HEDDLE_BAD_ARGUMENT, "a reduction needs both an identity and a combine codelet");
    if (!status && layout)
        return heddle_fail(HEDDLE_UNSUPPORTED, "a user's layout cannot be reduced across ranks");
    return status;
}

int heddle_mpi_begin_reduction(heddle_mpi *mpi, heddle_data data, enum heddle_reduction_start start,
                               const heddle_codelet *identity, const heddle_codelet *combine)
{
    int refusal = begin_call(mpi, __func__);
    if (refusal)
        return refusal;
    datum *d = mpi->cluster ? NULL : hd_mpi_find(mpi, data);
    if (d) {
        if (hd_mpi_note(mpi, check_reduction(mpi, data, identity, combine)) || !hd_mpi_sharing(mpi, data, d))
            return end_call(mpi);
        close_reduction(mpi, d);
        hd_mpi_forget_copies(mpi, data, d);
        open_reduction(mpi, d->sharing, identity, combine);
    }
    if (!d || d->owner == mpi->rank)
        hd_mpi_note(mpi, heddle_begin_reduction(mpi->rt, data, start, identity, combine));
    return end_call(mpi);
}

void hd_mpi_contribute(heddle_mpi *mpi, heddle_data data, datum *d, int rank)
{
    sharing *s = d->sharing;
    if (rank == d->owner)
        return;
    if (d->owner == mpi->rank) {
        add_rank(s, rank);
    } else if (rank == mpi->rank && !d->has_part) {
        d->has_part = true;
        hd_mpi_note(mpi, heddle_begin_reduction(mpi->rt, data, HEDDLE_RESTART, s->identity, s->combine));
    }
}

static void combine_part(heddle_mpi *mpi, const datum *d, const heddle_codelet *combine, int from)
{
    heddle_data data = d->sharing->data;
    heddle_view shape = {0};
    hd_mpi_note(mpi, heddle_describe(mpi->rt, data, &shape, NULL));
    heddle_data part =
        heddle_block(mpi->rt, NULL, shape.rows, shape.cols, shape.layers, 0, 0, shape.element_size);
    hd_mpi_receive(mpi, part, d->id, from, (purpose){0});
    hd_mpi_note(mpi, HEDDLE_SUBMIT(mpi->rt, combine, heddle_update(data), heddle_read(part)));
    hd_mpi_free_copy(mpi, part);
    heddle_unregister_async(mpi->rt, part);
}

void hd_mpi_combine_parts(heddle_mpi *mpi, datum *d)
{
    sharing *s = d->sharing;
    for (int rank = 0; d->owner == mpi->rank && rank < mpi->ranks; rank++)
        if (has_rank(s, rank))
            combine_part(mpi, d, s->combine, rank);
    d->likely_on_device = false;
    if (d->has_part)
        hd_mpi_send(mpi, s->data, d, NULL, d->owner, (purpose){0});
    d->has_copy = d->has_part; /* so that the part is freed */
    d->has_part = false;
    hd_mpi_unlist_reduction(mpi, s);
    hd_mpi_forget_copies(mpi, s->data, d);
}
