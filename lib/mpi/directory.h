/* This rank's records of the data that have owners. */
#ifndef HD_MPI_DIRECTORY_H
#define HD_MPI_DIRECTORY_H

#include "rank.h"

static inline datum *hd_mpi_find(const heddle_mpi *mpi, heddle_data data)
{
    datum *d =
        data.slot < mpi->data.count && data.runtime == mpi->runtime_id ? &mpi->data.at[data.slot] : NULL;
    return d && d->serial == data.serial && data.serial ? d : NULL;
}

static inline datum *hd_mpi_datum_of(const heddle_mpi *mpi, const sharing *s)
{
    return &mpi->data.at[s->data.slot];
}

/* A record with no owner yet. This and the next give NULL after halting for want of memory. */
datum *hd_mpi_add_datum(heddle_mpi *mpi, heddle_data data, uint64_t id);
/* On the owner it has its sets. */
sharing *hd_mpi_sharing(heddle_mpi *mpi, heddle_data data, datum *d);
void hd_mpi_set_owner(heddle_mpi *mpi, datum *d, int owner, size_t bytes);
void hd_mpi_free_data(heddle_mpi *mpi);

/* Whether the program has changed the value here since the last call. A datum that is gone counts as changed.
 */
bool hd_mpi_has_changed(heddle_mpi *mpi, sharing *s);
/* Bars reads on this rank, or allows them again. */
void hd_mpi_set_out_of_date(heddle_mpi *mpi, heddle_data data, bool out_of_date);

bool hd_mpi_has_rank(const heddle_mpi *mpi, const sharing *s, enum rank_set set, int rank);
/* The lowest member above `after`, or -1. An `after` of -1 gives the first. */
int hd_mpi_next_rank(const heddle_mpi *mpi, const sharing *s, enum rank_set set, int after);
void hd_mpi_add_rank(const heddle_mpi *mpi, sharing *s, enum rank_set set, int rank);
void hd_mpi_clear_ranks(const heddle_mpi *mpi, sharing *s, enum rank_set set);
void hd_mpi_copy_ranks(const heddle_mpi *mpi, sharing *s, enum rank_set to, enum rank_set from);

#endif
