/* Calls that all ranks make to move owned data. */
#include "batch.h"
#include "owners.h"

int starpu_mpi_get_data_on_node_detached(MPI_Comm comm, starpu_data_handle_t handle, int rank,
                                         void (*callback)(void *), void *arg)
{
    hd_sp_fetch(comm, handle, rank, callback, arg);
    return 0;
}

static void signal_event(void *event)
{
    hd_sp_signal(*(heddle_task *)event);
}

/* The owner waits for its send. The other may have posted its receive in an earlier call. */
int starpu_mpi_get_data_on_node(MPI_Comm comm, starpu_data_handle_t handle, int rank)
{
    int me = hd_sp_rank_in(comm), owner = hd_sp_owner_of(handle);
    hd_sp_require_program(__func__);
    heddle_task sent = me == owner ? hd_sp_event() : (heddle_task){0};
    hd_sp_fetch(comm, handle, rank, me == owner ? signal_event : NULL, &sent);
    if (me == owner)
        hd_sp_await(sent);
    return me == rank && me != owner ? starpu_data_fetch_on_node(handle, STARPU_MAIN_RAM, 0) : 0;
}

void starpu_mpi_get_data_on_all_nodes_detached(MPI_Comm comm, starpu_data_handle_t handle)
{
    for (int rank = 0; rank < hd_sp_size_of(comm); rank++)
        hd_sp_fetch(comm, handle, rank, NULL, NULL);
}

void starpu_mpi_data_migrate(MPI_Comm comm, starpu_data_handle_t handle, int rank)
{
    int old = hd_sp_owner_of(handle);
    if (old == rank)
        return;
    hd_sp_fetch(comm, handle, rank, NULL, NULL);
    starpu_mpi_data_set_rank_comm(handle, rank, comm);
    starpu_mpi_cache_flush(comm, handle);
    if (old == hd_sp_rank_in(comm))
        starpu_data_invalidate_submit(handle);
}

/* As in StarPU, the callback does not run on a rank that has nothing to send or receive. */
static int exchange(starpu_data_handle_t *handles, int count, int root, MPI_Comm comm, bool scatters,
                    void (*callback)(void *), void *arg)
{
    int me = hd_sp_rank_in(comm);
    hd_sp_batch *batch = hd_sp_open_batch(NULL, arg);
    for (int i = 0; i < count; i++) {
        int owner = handles[i] ? hd_sp_owner_of(handles[i]) : root;
        if (owner == root || (me != root && me != owner))
            continue;
        batch->callback = callback;
        hd_sp_post_in(batch,
                      (hd_sp_request){scatters == (me == root) ? HD_SP_SEND : HD_SP_RECEIVE, handles[i], comm,
                                      me == root ? owner : root, .tag = hd_sp_tag_of(handles[i])});
    }
    hd_sp_close_batch(batch);
    return 0;
}

int starpu_mpi_scatter_detached(starpu_data_handle_t *handles, int count, int root, MPI_Comm comm,
                                void (*on_root)(void *), void *root_arg, void (*elsewhere)(void *), void *arg)
{
    bool is_root = hd_sp_rank_in(comm) == root;
    return exchange(handles, count, root, comm, true, is_root ? on_root : elsewhere,
                    is_root ? root_arg : arg);
}

int starpu_mpi_gather_detached(starpu_data_handle_t *handles, int count, int root, MPI_Comm comm,
                               void (*on_root)(void *), void *root_arg, void (*elsewhere)(void *), void *arg)
{
    bool is_root = hd_sp_rank_in(comm) == root;
    return exchange(handles, count, root, comm, false, is_root ? on_root : elsewhere,
                    is_root ? root_arg : arg);
}

int starpu_mpi_data_cpy_priority(starpu_data_handle_t to, starpu_data_handle_t from, MPI_Comm comm, int async,
                                 void (*callback)(void *), void *arg, int priority)
{
    int me = hd_sp_rank_in(comm), source = hd_sp_owner_of(from), target = hd_sp_owner_of(to);
    starpu_mpi_redux_data(comm, from);
    starpu_mpi_cache_flush(comm, to);
    if (me == source && me == target)
        return starpu_data_cpy_priority(to, from, async, callback, arg, priority);
    if (me != source && me != target)
        return 0;
    starpu_mpi_req request =
        hd_sp_post((hd_sp_request){me == source ? HD_SP_SEND : HD_SP_RECEIVE, me == source ? from : to, comm,
                                   me == source ? target : source, hd_sp_tag_of(to), callback, arg,
                                   .event = async ? (heddle_task){0} : hd_sp_event()},
                   true);
    return starpu_mpi_wait(&request, NULL);
}

int starpu_mpi_data_cpy(starpu_data_handle_t to, starpu_data_handle_t from, MPI_Comm comm, int async,
                        void (*callback)(void *), void *arg)
{
    return starpu_mpi_data_cpy_priority(to, from, comm, async, callback, arg, STARPU_DEFAULT_PRIO);
}

void starpu_mpi_coop_sends_set_use(int use)
{
    (void)use;
}

int starpu_mpi_coop_sends_get_use(void)
{
    return 0;
}

void starpu_mpi_coop_sends_data_handle_nb_sends(starpu_data_handle_t handle, int count)
{
    (void)handle, (void)count;
}
