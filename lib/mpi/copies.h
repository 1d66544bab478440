/* Which ranks hold a copy of a datum's value. The owner knows all the holders, and any other rank knows only
 * of itself; that is what lets a rank leave out the tasks of others. On a rank with no copy the datum is out
 * of date, so nothing there can read it.
 *
 * The program can also change a value without this library, and only the rank where it does so can tell. So a
 * holder has its copy confirmed by a message whenever that is cheap: in a gather, in a move, and at the first
 * use in each period. The bytes travel again only if either end has changed. Any other use trusts the copy,
 * and the end that finds it changed raises an error. */
#ifndef HD_MPI_COPIES_H
#define HD_MPI_COPIES_H

#include "rank.h"

/* Makes sure that a rank, or HEDDLE_MPI_ALL, has the present value. The first form trusts a copy from this
 * period. */
void hd_mpi_fetch(heddle_mpi *mpi, heddle_data data, datum *d, int rank, purpose why);
void hd_mpi_fetch_confirmed(heddle_mpi *mpi, heddle_data data, datum *d, int rank);
/* A rank has just written a new value: the other copies go, and the owner gets it. */
void hd_mpi_written(heddle_mpi *mpi, heddle_data data, datum *d, int rank, purpose why);
void hd_mpi_forget_copies(heddle_mpi *mpi, heddle_data data, datum *d);
/* The owner's value is no longer what it has sent, though the holders may not know. */
void hd_mpi_outdate_copies(heddle_mpi *mpi, sharing *s);

#endif
