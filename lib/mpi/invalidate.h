/* After a wait, no rank can acquire a copy that is older than its owner's value. A rank keeps one until then
 * if the owner changed the value on its own, or if the rank left out the call that ended its copy. The second
 * is an error. */
#ifndef HD_MPI_INVALIDATE_H
#define HD_MPI_INVALIDATE_H

#include "rank.h"

/* Looks for changes to what this rank owns. Gives its term of a sum that is 0 if the copies which all ranks
 * hold are just those that the owners know to be current. */
uint64_t hd_mpi_copies_term(heddle_mpi *mpi);
/* Takes that sum, and unless it is 0 has the owners name the old copies. Collective. */
int hd_mpi_invalidate_old_copies(heddle_mpi *mpi, uint64_t sum);

#endif
