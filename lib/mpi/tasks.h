/* The tasks that stand for messages in a rank's own graph. A message is a deferred task at each end, so the
 * runtime orders it, holds its replica, counts it in the window and carries failure through it as for any
 * other. */
#ifndef HD_MPI_TASKS_H
#define HD_MPI_TASKS_H

#include "rank.h"

/* `group` may be NULL. */
void hd_mpi_send(heddle_mpi *mpi, heddle_data data, const datum *d, struct send_group *group, int to,
                 purpose why);
/* Offers a rank the value that it was last sent. It takes the bytes only if it no longer has them. */
void hd_mpi_send_unchanged(heddle_mpi *mpi, heddle_data data, const datum *d, int to, purpose why);
/* `into` is an update if the datum holds what `from` last sent, and otherwise a write. */
void hd_mpi_receive(heddle_mpi *mpi, heddle_arg into, uint64_t id, int from, purpose why);
/* Tells a rank how a task ended; a null one counts as failed. The second gives a task that ends alike. */
void hd_mpi_send_outcome(heddle_mpi *mpi, heddle_task task, int to, purpose why);
heddle_task hd_mpi_receive_outcome(heddle_mpi *mpi, int from, purpose why);
/* Frees a received value's memory after the tasks submitted so far. */
void hd_mpi_free_copy(heddle_mpi *mpi, heddle_data data);
void hd_mpi_mark_failed(heddle_mpi *mpi, heddle_data data);
/* A body, and its duration. */
int hd_mpi_do_nothing(heddle_call *call);
double hd_mpi_no_time(const heddle_call *call, int worker);

#endif
