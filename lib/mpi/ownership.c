/* The public calls that say who owns a datum, and that move its value. */
#include "call.h"
#include "cluster.h"
#include "copies.h"
#include "directory.h"
#include "image.h"
#include "reduction.h"

int heddle_mpi_block_cyclic(const heddle_mpi *mpi, size_t i, size_t j, int grid_rows)
{
    if (!mpi)
        return 0;
    size_t rows = (size_t)(grid_rows > 0 && mpi->ranks % grid_rows == 0 ? grid_rows : mpi->squarest_rows);
    size_t cols = (size_t)mpi->ranks / rows;
    return (int)(i % rows * cols + j % cols);
}

/* As hd_mpi_find(), for a function that takes only owned data. */
static datum *require_owned(heddle_mpi *mpi, heddle_data data, const char *function)
{
    datum *d = hd_mpi_find(mpi, data);
    heddle_tensor shape;
    if (!d && !hd_mpi_note(mpi, heddle_describe_tensor(mpi->rt, data, &shape)))
        hd_mpi_note(mpi, heddle_fail(HEDDLE_BAD_ARGUMENT, "%s: the datum has no owner; see heddle_mpi_own()",
                                     function));
    return d;
}

static void own(heddle_mpi *mpi, heddle_data data, int owner, uint64_t id)
{
    heddle_tensor shape;
    if (hd_mpi_check_rank(mpi, owner, "heddle_mpi_own") ||
        hd_mpi_note(mpi, heddle_describe_tensor(mpi->rt, data, &shape)))
        return;
    datum *d = hd_mpi_find(mpi, data);
    if (d) {
        hd_mpi_note(mpi, heddle_fail(HEDDLE_BAD_ARGUMENT,
                                     "heddle_mpi_own: the datum already belongs to "
                                     "rank %d; see heddle_mpi_move()",
                                     d->owner));
        return;
    }
    if (data.slot < mpi->data.count) /* the slot's last datum may have been unregistered with one open */
        hd_mpi_close_reduction(mpi, &mpi->data.at[data.slot]);
    if (!(d = hd_mpi_add_datum(mpi, data, id)))
        return;
    hd_mpi_set_owner(mpi, d, owner, element_bytes(&shape));
    if (owner == mpi->rank)
        return;
    if (mpi->cluster) /* the ranks that a simulation stands for would have given their data values */
        hd_mpi_cluster_touch(mpi, owner, heddle_write(data));
    else
        hd_mpi_set_out_of_date(mpi, data, true);
}

int heddle_mpi_own(heddle_mpi *mpi, heddle_data data, int owner, uint64_t id)
{
    int refusal = hd_mpi_begin_call(mpi, __func__);
    if (refusal)
        return refusal;
    own(mpi, data, owner, id);
    return hd_mpi_end_call(mpi);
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
    int refusal = hd_mpi_begin_call(mpi, __func__);
    if (refusal)
        return refusal;
    datum *d = hd_mpi_check_rank(mpi, owner, __func__) ? NULL : require_owned(mpi, data, __func__);
    heddle_tensor shape;
    if (!d || d->owner == owner || hd_mpi_note(mpi, heddle_describe_tensor(mpi->rt, data, &shape)))
        return hd_mpi_end_call(mpi);
    if (mpi->cluster) {
        hd_mpi_cluster_touch(mpi, owner, heddle_update(data));
    } else {
        hd_mpi_close_reduction(mpi, d);
        hd_mpi_fetch_confirmed(mpi, data, d, owner);
        d->has_copy = owner != mpi->rank && (d->has_copy || d->owner == mpi->rank);
        hd_mpi_forget_copies(mpi, data, d);
    }
    hd_mpi_set_owner(mpi, d, owner, element_bytes(&shape));
    return hd_mpi_end_call(mpi);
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
            hd_mpi_close_reduction(mpi, d);
            step(mpi, data[i], d, root);
        }
    }
    return hd_mpi_end_call(mpi);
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
    int refusal = hd_mpi_begin_call(mpi, __func__);
    if (refusal || (refusal = hd_mpi_check_rank(mpi, root, __func__)))
        return refusal;
    return for_each_datum(mpi, data, count, root, scatter_one, __func__);
}

static void gather_one(heddle_mpi *mpi, heddle_data data, datum *d, int root)
{
    if (!mpi->cluster)
        hd_mpi_fetch_confirmed(mpi, data, d, root);
    for (int node = 0; mpi->cluster && node < mpi->ranks; node++)
        if (root == HEDDLE_MPI_ALL || root == node)
            hd_mpi_cluster_touch(mpi, node, heddle_read(data));
}

int heddle_mpi_gather(heddle_mpi *mpi, const heddle_data *data, size_t count, int root)
{
    int refusal = hd_mpi_begin_call(mpi, __func__);
    if (refusal || (root != HEDDLE_MPI_ALL && (refusal = hd_mpi_check_rank(mpi, root, __func__))))
        return refusal;
    return for_each_datum(mpi, data, count, root, gather_one, __func__);
}

int heddle_mpi_drop(heddle_mpi *mpi, heddle_data data)
{
    int refusal = hd_mpi_begin_call(mpi, __func__);
    if (refusal)
        return refusal;
    datum *d = require_owned(mpi, data, __func__);
    if (d && !hd_mpi_is_reducing(d)) /* during a reduction there are no copies */
        hd_mpi_forget_copies(mpi, data, d);
    return hd_mpi_end_call(mpi);
}
