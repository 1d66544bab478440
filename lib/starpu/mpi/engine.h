/* Moves values between ranks. One thread makes all the calls to MPI that are not local questions.
 *
 * StarPU-MPI has tagged transfers, from any thread and beside plain tasks, and needs only
 * MPI_THREAD_SERIALIZED. libheddle-mpi has none of that, so this does not stand on it. */
#ifndef HD_SP_ENGINE_H
#define HD_SP_ENGINE_H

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

    hd_link link;                  /* among the unmatched, or those that the thread has to act on */
    struct hd_sp_message *message; /* that a receive has been matched with */
    bool granted;                  /* its datum is acquired */
} hd_sp_request;

/* Starts a copy of `wanted`, and gives that unless it is detached. */
hd_sp_request *hd_sp_post(hd_sp_request wanted, bool sequential);

void hd_sp_start_engine(void);
/* Blocks until no detached request is left. Whether there was any. */
bool hd_sp_drain_engine(void);
/* Unless it is the last stop, early messages are kept: their senders may have started again already. */
void hd_sp_stop_engine(bool is_last);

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
