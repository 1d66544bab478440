/* The many spellings of a send and a receive. */
#include "batch.h"

#define SEND .action = HD_SP_SEND, .handle = handle, .comm = comm, .peer = peer, .tag = tag
#define RECEIVE .action = HD_SP_RECEIVE, .handle = handle, .comm = comm, .peer = peer, .tag = tag

int starpu_mpi_isend(starpu_data_handle_t handle, starpu_mpi_req *request, HEDDLE_STARPU_PEER, MPI_Comm comm)
{
    *request = hd_sp_post((hd_sp_request){SEND, .event = hd_sp_event()}, true);
    return 0;
}

int starpu_mpi_irecv(starpu_data_handle_t handle, starpu_mpi_req *request, HEDDLE_STARPU_PEER, MPI_Comm comm)
{
    *request = hd_sp_post((hd_sp_request){RECEIVE, .event = hd_sp_event()}, true);
    return 0;
}

int starpu_mpi_wait(starpu_mpi_req *given, MPI_Status *status)
{
    hd_sp_request *request = *given;
    if (!request)
        return 0;
    hd_sp_require_program(__func__);
    hd_sp_await(request->event);
    if (status && status != MPI_STATUS_IGNORE)
        *status =
            (MPI_Status){.MPI_SOURCE = request->peer, .MPI_TAG = (int)request->tag, .MPI_ERROR = MPI_SUCCESS};
    free(request);
    *given = NULL;
    return 0;
}

int starpu_mpi_test(starpu_mpi_req *given, int *is_over, MPI_Status *status)
{
    const hd_sp_request *request = *given;
    *is_over =
        !request || heddle_wait_task_for(heddle_starpu_runtime(), request->event, 0) != HEDDLE_TIMED_OUT;
    return *is_over ? starpu_mpi_wait(given, status) : 0;
}

int starpu_mpi_send(starpu_data_handle_t handle, HEDDLE_STARPU_PEER, MPI_Comm comm)
{
    starpu_mpi_req request;
    starpu_mpi_isend(handle, &request, peer, tag, comm);
    return starpu_mpi_wait(&request, NULL);
}

int starpu_mpi_recv(starpu_data_handle_t handle, HEDDLE_STARPU_PEER, MPI_Comm comm, MPI_Status *status)
{
    starpu_mpi_req request;
    starpu_mpi_irecv(handle, &request, peer, tag, comm);
    return starpu_mpi_wait(&request, status);
}

int starpu_mpi_barrier(MPI_Comm comm)
{
    starpu_mpi_req request =
        hd_sp_post((hd_sp_request){.action = HD_SP_MEET, .comm = comm, .event = hd_sp_event()}, true);
    return starpu_mpi_wait(&request, NULL);
}

int starpu_mpi_isend_detached(starpu_data_handle_t handle, HEDDLE_STARPU_PEER, HEDDLE_STARPU_THEN)
{
    hd_sp_post((hd_sp_request){SEND, .callback = callback, .arg = arg}, true);
    return 0;
}

int starpu_mpi_irecv_detached_sequential_consistency(starpu_data_handle_t handle, HEDDLE_STARPU_PEER,
                                                     HEDDLE_STARPU_THEN, int sequential)
{
    hd_sp_post((hd_sp_request){RECEIVE, .callback = callback, .arg = arg}, sequential);
    return 0;
}

int starpu_mpi_irecv_detached(starpu_data_handle_t handle, HEDDLE_STARPU_PEER, HEDDLE_STARPU_THEN)
{
    return starpu_mpi_irecv_detached_sequential_consistency(handle, peer, tag, comm, callback, arg, 1);
}

int starpu_mpi_send_prio(starpu_data_handle_t handle, HEDDLE_STARPU_PEER, int priority, MPI_Comm comm)
{
    (void)priority;
    return starpu_mpi_send(handle, peer, tag, comm);
}

int starpu_mpi_isend_prio(starpu_data_handle_t handle, starpu_mpi_req *request, HEDDLE_STARPU_PEER,
                          int priority, MPI_Comm comm)
{
    (void)priority;
    return starpu_mpi_isend(handle, request, peer, tag, comm);
}

int starpu_mpi_isend_detached_prio(starpu_data_handle_t handle, HEDDLE_STARPU_PEER, int priority,
                                   HEDDLE_STARPU_THEN)
{
    (void)priority;
    return starpu_mpi_isend_detached(handle, peer, tag, comm, callback, arg);
}

int starpu_mpi_irecv_detached_prio(starpu_data_handle_t handle, HEDDLE_STARPU_PEER, int priority,
                                   HEDDLE_STARPU_THEN)
{
    (void)priority;
    return starpu_mpi_irecv_detached(handle, peer, tag, comm, callback, arg);
}

int starpu_mpi_recv_prio(starpu_data_handle_t handle, HEDDLE_STARPU_PEER, int priority, MPI_Comm comm,
                         MPI_Status *status)
{
    (void)priority;
    return starpu_mpi_recv(handle, peer, tag, comm, status);
}

int starpu_mpi_issend_prio(starpu_data_handle_t handle, starpu_mpi_req *request, HEDDLE_STARPU_PEER,
                           int priority, MPI_Comm comm)
{
    (void)priority;
    *request = hd_sp_post((hd_sp_request){SEND, .event = hd_sp_event(), .is_synchronous = true}, true);
    return 0;
}

int starpu_mpi_issend(starpu_data_handle_t handle, starpu_mpi_req *request, HEDDLE_STARPU_PEER, MPI_Comm comm)
{
    return starpu_mpi_issend_prio(handle, request, peer, tag, STARPU_DEFAULT_PRIO, comm);
}

int starpu_mpi_issend_detached_prio(starpu_data_handle_t handle, HEDDLE_STARPU_PEER, int priority,
                                    HEDDLE_STARPU_THEN)
{
    (void)priority;
    hd_sp_post((hd_sp_request){SEND, .callback = callback, .arg = arg, .is_synchronous = true}, true);
    return 0;
}

int starpu_mpi_issend_detached(starpu_data_handle_t handle, HEDDLE_STARPU_PEER, HEDDLE_STARPU_THEN)
{
    return starpu_mpi_issend_detached_prio(handle, peer, tag, STARPU_DEFAULT_PRIO, comm, callback, arg);
}

static void notify(void *tag)
{
    starpu_tag_notify_from_apps(*(starpu_tag_t *)tag);
    free(tag);
}

static int post_all(enum hd_sp_action action, unsigned count, starpu_data_handle_t *handles, const int *peers,
                    const starpu_mpi_tag_t *tags, MPI_Comm *comms, starpu_tag_t unlocked)
{
    hd_sp_batch *batch =
        hd_sp_open_batch(notify, memcpy(hd_sp_zeros(sizeof unlocked), &unlocked, sizeof unlocked));
    for (unsigned i = 0; i < count; i++)
        hd_sp_post_in(batch, (hd_sp_request){action, handles[i], comms[i], peers[i], .tag = tags[i]});
    hd_sp_close_batch(batch);
    return 0;
}

#define UNLOCKING(verb, action)                                                                            \
    int starpu_mpi_##verb##_array_detached_unlock_tag(unsigned count, starpu_data_handle_t *handles,       \
                                                      int *peers, starpu_mpi_tag_t *tags, MPI_Comm *comms, \
                                                      starpu_tag_t unlocked)                               \
    {                                                                                                      \
        return post_all(action, count, handles, peers, tags, comms, unlocked);                             \
    }                                                                                                      \
    int starpu_mpi_##verb##_detached_unlock_tag(starpu_data_handle_t handle, HEDDLE_STARPU_PEER,           \
                                                MPI_Comm comm, starpu_tag_t unlocked)                      \
    {                                                                                                      \
        return post_all(action, 1, &handle, &peer, &tag, &comm, unlocked);                                 \
    }
UNLOCKING(isend, HD_SP_SEND)
UNLOCKING(irecv, HD_SP_RECEIVE)
