/* StarPU-MPI's tagged transfers, on libheddle-mpi's engine.
 *
 * That library's own protocol would change their meaning. It matches by order, on private copies of one
 * communicator, ends a large send only once its receive is ready, and calls MPI at any time. Here they match
 * by tag on any of the program's communicators, a value may arrive before its receive is posted, and MPI is
 * the program's alone while no request is pending. */
#ifndef HD_SP_MESSAGES_H
#define HD_SP_MESSAGES_H

#include "starpu/handle.h"

#include <starpu_mpi.h>

enum hd_sp_action { HD_SP_SEND, HD_SP_RECEIVE, HD_SP_MEET };

typedef struct hd_sp_request {
    enum hd_sp_action action;
    hd_sp_handle *handle; /* NULL for a barrier */
    MPI_Comm comm;
    int peer; /* once a receive is over, where the value came from */
    starpu_mpi_tag_t tag;
    void (*callback)(void *), *arg;
    heddle_task event;   /* null if it is detached; otherwise its waiter frees it */
    bool is_synchronous; /* a send that ends only once its receive has begun */
} hd_sp_request;

/* Starts a copy of `wanted`, and gives that unless it is detached. */
hd_sp_request *hd_sp_post(hd_sp_request wanted, bool sequential);

void hd_sp_start_messages(void);
/* Blocks until no detached request is left. Whether there was any. */
bool hd_sp_drain_messages(void);
/* Unless it is the last stop, early messages are kept: their senders may have started again already. */
void hd_sp_stop_messages(bool is_last);

static inline int hd_sp_rank_in(MPI_Comm comm)
{
    int rank;
    MPI_Comm_rank(comm, &rank);
    return rank;
}

static inline int hd_sp_size_of(MPI_Comm comm)
{
    int size;
    MPI_Comm_size(comm, &size);
    return size;
}

#endif
