/* Who owns each datum, and who holds a copy of its current value. The owner knows all the holders, and any
 * other rank knows only of itself; that is what lets a rank leave out the tasks of others. */
#include "rank.h"

#include <stdlib.h>
#include <string.h>

int heddle_mpi_block_cyclic(const heddle_mpi *mpi, size_t i, size_t j, int grid_rows)
{
    if (!mpi)
        return 0;
    size_t rows = (size_t)(grid_rows > 0 && mpi->ranks % grid_rows == 0 ? grid_rows : mpi->squarest_rows);
    size_t cols = (size_t)mpi->ranks / rows;
    return (int)(i % rows * cols + j % cols);
}

int hd_mpi_check_rank(heddle_mpi *mpi, int rank, const char *function)
{
    if (rank >= 0 && rank < mpi->ranks)
        return 0;
    return hd_mpi_note(mpi, heddle_fail(HEDDLE_BAD_ARGUMENT, "%s: there is no rank %d among %d", function,
                                        rank, mpi->ranks));
}

/* As hd_mpi_find(), for a function that takes only owned data. */
static datum *require_owned(heddle_mpi *mpi, heddle_data data, const char *function)
{
    datum *d = hd_mpi_find(mpi, data);
    heddle_view shape;
    if (!d && !hd_mpi_note(mpi, heddle_describe(mpi->rt, data, &shape, NULL)))
        hd_mpi_note(mpi, heddle_fail(HEDDLE_BAD_ARGUMENT, "%s: the datum has no owner; see heddle_mpi_own()",
                                     function));
    return d;
}

static void halt_for_memory(heddle_mpi *mpi)
{
    int status = heddle_fail(HEDDLE_NO_MEMORY, "rank %d has no memory to keep track of a datum", mpi->rank);
    hd_mpi_note(mpi, mpi->courier ? hd_mpi_halt(mpi->courier, status) : status);
}

static size_t rank_set_size(const heddle_mpi *mpi)
{
    return ((size_t)mpi->ranks + 63) / 64 * sizeof(uint64_t);
}

sharing *hd_mpi_sharing(heddle_mpi *mpi, heddle_data data, datum *d)
{
    if (d->sharing)
        return d->sharing;
    d->sharing = calloc(1, sizeof(sharing) + rank_set_size(mpi));
    if (d->sharing)
        d->sharing->data = data;
    else
        halt_for_memory(mpi);
    return d->sharing;
}

static void clear_datum(heddle_mpi *mpi, datum *d)
{
    if (is_reducing(d))
        hd_mpi_unlist_reduction(mpi, d->sharing);
    if (d->sharing)
        hd_mpi_version_release(d->sharing->version);
    free(d->sharing);
    *d = (datum){0};
}

void hd_mpi_free_data(heddle_mpi *mpi)
{
    for (size_t slot = 0; slot < mpi->data_room; slot++)
        clear_datum(mpi, &mpi->data[slot]);
    free(mpi->data);
}

static datum *datum_at(heddle_mpi *mpi, size_t slot)
{
    if (slot >= mpi->data_room) {
        size_t room = 2 * slot + 64;
        datum *data = realloc(mpi->data, room * sizeof *data);
        if (!data)
            return NULL;
        memset(data + mpi->data_room, 0, (room - mpi->data_room) * sizeof *data);
        mpi->data = data;
        mpi->data_room = room;
    }
    return &mpi->data[slot];
}

static void set_owner(heddle_mpi *mpi, datum *d, int owner, size_t bytes)
{
    mpi->owned_bytes -= (int64_t)d->owned_bytes;
    d->owner = owner;
    d->owned_bytes = owner == mpi->rank ? bytes : 0;
    mpi->owned_bytes += (int64_t)d->owned_bytes;
}

void hd_mpi_forget_copies(heddle_mpi *mpi, heddle_data data, datum *d)
{
    if (d->has_copy)
        hd_mpi_free_copy(mpi, data);
    d->has_copy = false;
    if (d->sharing && d->owner == mpi->rank) {
        memset(d->sharing->others, 0, rank_set_size(mpi));
        hd_mpi_version_release(d->sharing->version);
        d->sharing->version = NULL;
    }
}

/* Without one, each rank gets the value straight from the owner. */
static version *version_of(const heddle_mpi *mpi, sharing *s)
{
    if (!s->version && mpi->ranks >= TREE_RANKS && (s->version = calloc(1, sizeof *s->version)))
        atomic_init(&s->version->references, 1);
    return s->version;
}

void hd_mpi_fetch(heddle_mpi *mpi, heddle_data data, datum *d, int rank, purpose why)
{
    bool all = rank == HEDDLE_MPI_ALL;
    if (d->owner != mpi->rank) {
        if ((all || rank == mpi->rank) && !d->has_copy) {
            hd_mpi_receive(mpi, data, d->id, d->owner, why);
            d->has_copy = true;
        }
        return;
    }
    for (int to = all ? 0 : rank; to < (all ? mpi->ranks : rank + 1); to++) {
        sharing *s = to == mpi->rank ? NULL : hd_mpi_sharing(mpi, data, d);
        if (s && !has_rank(s, to)) {
            add_rank(s, to);
            hd_mpi_send(mpi, data, d, version_of(mpi, s), to, why);
        }
    }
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
        d->has_copy = true;
        hd_mpi_send(mpi, data, d, NULL, d->owner, why);
    } else if (d->owner == mpi->rank) {
        d->likely_on_device = why.for_device;
        hd_mpi_receive(mpi, data, d->id, rank, why);
        if (hd_mpi_sharing(mpi, data, d))
            add_rank(d->sharing, rank);
    }
}

static void own(heddle_mpi *mpi, heddle_data data, int owner, uint64_t id)
{
    heddle_view shape;
    if (hd_mpi_check_rank(mpi, owner, "heddle_mpi_own") ||
        hd_mpi_note(mpi, heddle_describe(mpi->rt, data, &shape, NULL)))
        return;
    datum *d = datum_at(mpi, data.slot);
    if (!d) {
        halt_for_memory(mpi);
        return;
    }
    if (d->serial == data.serial) {
        hd_mpi_note(mpi, heddle_fail(HEDDLE_BAD_ARGUMENT,
                                     "heddle_mpi_own: the datum already belongs to "
                                     "rank %d; see heddle_mpi_move()",
                                     d->owner));
        return;
    }
    set_owner(mpi, d, HEDDLE_MPI_ALL, 0); /* the slot's last datum has been unregistered */
    clear_datum(mpi, d);
    mpi->runtime_id = data.runtime;
    *d = (datum){.serial = data.serial, .id = id};
    set_owner(mpi, d, owner, image_size(&shape));
    /* The ranks that a simulation stands for would have given their data values. */
    if (mpi->cluster && owner != mpi->rank)
        hd_mpi_cluster_touch(mpi, owner, heddle_write(data));
}

int heddle_mpi_own(heddle_mpi *mpi, heddle_data data, int owner, uint64_t id)
{
    int refusal = begin_call(mpi, __func__);
    if (refusal)
        return refusal;
    own(mpi, data, owner, id);
    return end_call(mpi);
}

int heddle_mpi_owner(const heddle_mpi *mpi, heddle_data data, bool *held)
{
    const datum *d = mpi ? hd_mpi_find(mpi, data) : NULL;
    if (held)
        *held = !d || d->owner == mpi->rank || d->has_copy || d->has_part || mpi->cluster;
    return d ? d->owner : HEDDLE_MPI_ALL;
}

int heddle_mpi_move(heddle_mpi *mpi, heddle_data data, int owner)
{
    int refusal = begin_call(mpi, __func__);
    if (refusal)
        return refusal;
    datum *d = hd_mpi_check_rank(mpi, owner, __func__) ? NULL : require_owned(mpi, data, __func__);
    heddle_view shape;
    if (!d || d->owner == owner || hd_mpi_note(mpi, heddle_describe(mpi->rt, data, &shape, NULL)))
        return end_call(mpi);
    if (mpi->cluster) {
        hd_mpi_cluster_touch(mpi, owner, heddle_update(data));
    } else {
        close_reduction(mpi, d);
        hd_mpi_fetch(mpi, data, d, owner, (purpose){0});
        d->has_copy = owner != mpi->rank && (d->has_copy || d->owner == mpi->rank);
        hd_mpi_forget_copies(mpi, data, d);
    }
    set_owner(mpi, d, owner, image_size(&shape));
    return end_call(mpi);
}

typedef void datum_step(heddle_mpi *mpi, heddle_data data, datum *d, int root);

static int for_each_datum(heddle_mpi *mpi, const heddle_data *data, size_t count, int root, datum_step *step,
                          const char *function)
{
    if (count && !data)
        hd_mpi_note(mpi, heddle_fail(HEDDLE_BAD_ARGUMENT, "%s: the array of data is NULL", function));
    for (size_t i = 0; data && i < count; i++) {
        datum *d = require_owned(mpi, data[i], function);
        if (d) {
            close_reduction(mpi, d);
            step(mpi, data[i], d, root);
        }
    }
    return end_call(mpi);
}

static void scatter_one(heddle_mpi *mpi, heddle_data data, datum *d, int root)
{
    if (!mpi->cluster)
        hd_mpi_written(mpi, data, d, root, (purpose){0});
    else if (root != d->owner && !hd_mpi_cluster_touch(mpi, root, heddle_write(data)))
        hd_mpi_cluster_touch(mpi, d->owner, heddle_read(data));
}

int heddle_mpi_scatter(heddle_mpi *mpi, const heddle_data *data, size_t count, int root)
{
    int refusal = begin_call(mpi, __func__);
    if (refusal || (refusal = hd_mpi_check_rank(mpi, root, __func__)))
        return refusal;
    return for_each_datum(mpi, data, count, root, scatter_one, __func__);
}

static void gather_one(heddle_mpi *mpi, heddle_data data, datum *d, int root)
{
    if (!mpi->cluster)
        hd_mpi_fetch(mpi, data, d, root, (purpose){0});
    for (int node = 0; mpi->cluster && node < mpi->ranks; node++)
        if (root == HEDDLE_MPI_ALL || root == node)
            hd_mpi_cluster_touch(mpi, node, heddle_read(data));
}

int heddle_mpi_gather(heddle_mpi *mpi, const heddle_data *data, size_t count, int root)
{
    int refusal = begin_call(mpi, __func__);
    if (refusal || (root != HEDDLE_MPI_ALL && (refusal = hd_mpi_check_rank(mpi, root, __func__))))
        return refusal;
    return for_each_datum(mpi, data, count, root, gather_one, __func__);
}

int heddle_mpi_drop(heddle_mpi *mpi, heddle_data data)
{
    int refusal = begin_call(mpi, __func__);
    if (refusal)
        return refusal;
    datum *d = require_owned(mpi, data, __func__);
    if (d && !is_reducing(d)) /* during a reduction there are no copies */
        hd_mpi_forget_copies(mpi, data, d);
    return end_call(mpi);
}
