/* How a public call begins and ends, and where its errors go. A call goes on after an error, because the
 * other ranks still count on its messages. So a function that takes a heddle_mpi and gives no status notes
 * its own errors. */
#ifndef HD_MPI_CALL_H
#define HD_MPI_CALL_H

#include "rank.h"

/* Gives the status with which a public function must return at once, or 0. */
int hd_mpi_begin_call(heddle_mpi *mpi, const char *function);
/* The first error that was noted in the call, with its message. */
int hd_mpi_end_call(const heddle_mpi *mpi);
/* Notes a status other than 0, with this thread's message, for the end of the call and for the next wait.
 * Returns `status`. */
int hd_mpi_note_error(heddle_mpi *mpi, int status);
static inline int hd_mpi_note(heddle_mpi *mpi, int status)
{
    return status ? hd_mpi_note_error(mpi, status) : 0;
}
void hd_mpi_note_no_memory(heddle_mpi *mpi);
int hd_mpi_check_rank(heddle_mpi *mpi, int rank, const char *function);

#endif
