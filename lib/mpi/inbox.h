/* How other threads hand work to the progress thread, and wake it. */
#ifndef HD_MPI_INBOX_H
#define HD_MPI_INBOX_H

#include "transport.h"

/* Any thread. */
void hd_mpi_post(transport *t, event *e, void (*handle)(transport *t, event *e));
/* Dropped copies have given back this much memory. Any thread. */
void hd_mpi_freed(transport *t, size_t bytes);
/* Follows a sequentially consistent store to something that hd_mpi_sleep() looks at. Any thread. */
void hd_mpi_wake(transport *t);

/* Returns whether there were any. */
bool hd_mpi_handle_events(transport *t);
/* Returns early for an event, a halt, the stop, or if `freed` moves from the value given. */
void hd_mpi_sleep(transport *t, double seconds, int64_t freed_seen);

#endif
