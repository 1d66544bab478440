/* Comparing, at a wait, what the ranks have submitted. Collective, unless a comment says otherwise. */
#ifndef HD_MPI_COMPARE_H
#define HD_MPI_COMPARE_H

#include "rank.h"

/* This rank's term of a sum that is 0 if both ends of each pair have the same history. Not collective. */
uint64_t hd_mpi_history_term(const heddle_mpi *mpi);
/* For when that sum is not 0: halts, and names a pair. */
int hd_mpi_report_histories(heddle_mpi *mpi);

/* Writes two numbers a rank. Once they are the least over all ranks, the second function tells whether a rank
 * was given more tasks than it ran. It may have run more, since the others may leave them out. Neither is
 * collective. */
void hd_mpi_write_counts(const heddle_mpi *mpi, int64_t *counts);
int hd_mpi_check_counts(const heddle_mpi *mpi, const int64_t *counts);
/* In check mode: whether ranks that saw the same number of tasks saw the same tasks. */
int hd_mpi_compare_tasks(heddle_mpi *mpi);

#endif
