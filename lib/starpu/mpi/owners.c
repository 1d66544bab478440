#include "owners.h"

typedef struct record {
    hd_sp_handle *handle;
    MPI_Comm comm;
    starpu_mpi_tag_t tag;
    int owner;
    bool received;        /* this rank has a copy */
    bool *sent, *parts;   /* by rank, or NULL: who has a copy from this one; who has contributed */
    hd_link cached, open; /* in the two lists below */
} record;

static hd_list cached, reducing;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool caches = true;

static void free_record(void *gone)
{
    record *r = gone;
    pthread_mutex_lock(&lock);
    hd_list_forget(&cached, &r->cached);
    hd_list_forget(&reducing, &r->open);
    pthread_mutex_unlock(&lock);
    free(r->sent);
    free(r->parts);
    free(r);
}

static record *record_of(hd_sp_handle *handle)
{
    if (!handle->mpi) {
        handle->mpi = memcpy(hd_sp_resize(NULL, sizeof(record)),
                             &(record){handle, MPI_COMM_WORLD, .tag = -1, .owner = -1}, sizeof(record));
        handle->free_mpi = free_record;
    }
    return handle->mpi;
}

void starpu_mpi_data_set_rank_comm(starpu_data_handle_t handle, int rank, MPI_Comm comm)
{
    record_of(handle)->owner = rank;
    record_of(handle)->comm = comm;
}

void starpu_mpi_data_set_tag(starpu_data_handle_t handle, starpu_mpi_tag_t tag)
{
    record_of(handle)->tag = tag;
}

void starpu_mpi_data_register_comm(starpu_data_handle_t handle, starpu_mpi_tag_t tag, int rank, MPI_Comm comm)
{
    if (tag != -1)
        starpu_mpi_data_set_tag(handle, tag);
    if (rank != -1)
        starpu_mpi_data_set_rank_comm(handle, rank, comm);
}

int starpu_mpi_data_get_rank(starpu_data_handle_t handle)
{
    return record_of(handle)->owner;
}

starpu_mpi_tag_t starpu_mpi_data_get_tag(starpu_data_handle_t handle)
{
    return record_of(handle)->tag;
}

int hd_sp_owner_of(hd_sp_handle *handle)
{
    if (record_of(handle)->owner == -1)
        hd_sp_die("datum '%s' has no owner: call starpu_mpi_data_register() first", hd_sp_name_of(handle));
    return record_of(handle)->owner;
}

starpu_mpi_tag_t hd_sp_tag_of(hd_sp_handle *handle)
{
    if (record_of(handle)->tag == -1)
        hd_sp_die("datum '%s' has no tag: call starpu_mpi_data_register() first", hd_sp_name_of(handle));
    return record_of(handle)->tag;
}

int starpu_mpi_cache_is_enabled(void)
{
    return caches;
}

int starpu_mpi_cache_set(int enabled)
{
    if (!enabled)
        starpu_mpi_cache_flush_all_data(MPI_COMM_NULL);
    caches = enabled != 0;
    return 0;
}

/* Sets a flag of the cache's, and gives what it was. */
static bool note(record *r, bool *flag)
{
    if (!starpu_mpi_cache_is_enabled() || *flag)
        return *flag;
    pthread_mutex_lock(&lock);
    if (!hd_list_has(&cached, &r->cached))
        hd_list_append(&cached, &r->cached);
    pthread_mutex_unlock(&lock);
    *flag = true;
    return false;
}

int starpu_mpi_cached_receive(starpu_data_handle_t handle)
{
    return record_of(handle)->received;
}

int starpu_mpi_cached_receive_set(starpu_data_handle_t handle)
{
    return note(record_of(handle), &record_of(handle)->received);
}

int starpu_mpi_cached_send(starpu_data_handle_t handle, int peer)
{
    return record_of(handle)->sent && record_of(handle)->sent[peer];
}

static bool *by_rank(void)
{
    return hd_sp_zeros((size_t)hd_sp_size_of(MPI_COMM_WORLD) * sizeof(bool));
}

int starpu_mpi_cached_send_set(starpu_data_handle_t handle, int peer)
{
    record *r = record_of(handle);
    if (!r->sent)
        r->sent = by_rank();
    return note(r, &r->sent[peer]);
}

void starpu_mpi_cache_flush(MPI_Comm comm, starpu_data_handle_t handle)
{
    record *r = handle->mpi;
    (void)comm;
    if (!r || (!r->sent && !r->received))
        return;
    if (r->received && r->owner != hd_sp_rank_in(r->comm))
        starpu_data_invalidate_submit(handle);
    free(r->sent);
    r->sent = NULL;
    r->received = false;
    pthread_mutex_lock(&lock);
    hd_list_forget(&cached, &r->cached);
    pthread_mutex_unlock(&lock);
}

static hd_link *first_of(hd_list *list)
{
    pthread_mutex_lock(&lock);
    hd_link *first = list->first;
    pthread_mutex_unlock(&lock);
    return first;
}

void starpu_mpi_cache_flush_all_data(MPI_Comm comm)
{
    for (hd_link *link; (link = first_of(&cached));)
        starpu_mpi_cache_flush(comm, hd_container(link, record, cached)->handle);
}

void hd_sp_fetch(MPI_Comm comm, hd_sp_handle *handle, int rank, void (*callback)(void *), void *arg)
{
    int me = hd_sp_rank_in(comm), owner = hd_sp_owner_of(handle);
    starpu_mpi_redux_data(comm, handle);
    if (owner == STARPU_MPI_PER_NODE || (me != owner && me != rank))
        return;
    if (me != owner && !starpu_mpi_cached_receive_set(handle))
        starpu_mpi_irecv_detached(handle, owner, hd_sp_tag_of(handle), comm, callback, arg);
    else if (me != rank && !starpu_mpi_cached_send_set(handle, rank))
        starpu_mpi_isend_detached(handle, rank, hd_sp_tag_of(handle), comm, callback, arg);
    else
        hd_sp_call_back(callback, arg, NULL);
}

void hd_sp_used(MPI_Comm comm, hd_sp_handle *handle, int mode, int rank)
{
    int me = hd_sp_rank_in(comm), owner = hd_sp_owner_of(handle);
    bool is_guest = me == rank && me != owner, writes = mode & STARPU_W;
    if (owner == STARPU_MPI_PER_NODE)
        return;
    if (writes && is_guest)
        starpu_mpi_isend_detached(handle, owner, hd_sp_tag_of(handle), comm, NULL, NULL);
    else if (writes && me == owner && me != rank)
        starpu_mpi_irecv_detached(handle, rank, hd_sp_tag_of(handle), comm, NULL, NULL);
    if (is_guest && !starpu_mpi_cache_is_enabled())
        starpu_data_invalidate_submit(handle);
    if (writes)
        starpu_mpi_cache_flush(comm, handle);
}

/* A rank's part starts with no value, so its first task has it initialised. */
void hd_sp_contribute(MPI_Comm comm, hd_sp_handle *handle, int rank)
{
    record *r = record_of(handle);
    starpu_mpi_cache_flush(comm, handle);
    if (hd_sp_owner_of(handle) == STARPU_MPI_PER_NODE || rank == r->owner || rank < 0)
        return;
    if (!r->parts) {
        r->parts = by_rank();
        pthread_mutex_lock(&lock);
        hd_list_append(&reducing, &r->open);
        pthread_mutex_unlock(&lock);
    }
    if (!r->parts[rank] && rank == hd_sp_rank_in(comm))
        starpu_data_invalidate_submit(handle);
    r->parts[rank] = true;
}

static void combine_from(MPI_Comm comm, hd_sp_handle *handle, int rank, int priority)
{
    starpu_data_handle_t part;
    starpu_data_register_same(&part, handle);
    starpu_mpi_irecv_detached(part, rank, hd_sp_tag_of(handle), comm, NULL, NULL);
    if (!handle->reduction.combine ||
        starpu_task_insert(handle->reduction.combine, STARPU_RW | STARPU_COMMUTE, handle, STARPU_R, part,
                           STARPU_CL_ARGS_NFREE, handle->reduction.combine_arg, (size_t)0, STARPU_PRIORITY,
                           priority, 0))
        hd_sp_die("the parts of datum '%s' cannot be combined: see starpu_data_set_reduction_methods()",
                  hd_sp_name_of(handle));
    starpu_data_unregister_submit(part);
}

/* The owner combines all the parts itself, so the arity is not used. */
int starpu_mpi_redux_data_prio_tree(MPI_Comm comm, starpu_data_handle_t handle, int priority, int arity)
{
    record *r = record_of(handle);
    (void)arity;
    if (!r->parts)
        return 0;
    int me = hd_sp_rank_in(comm);
    for (int rank = 0; me == r->owner && rank < hd_sp_size_of(comm); rank++)
        if (r->parts[rank])
            combine_from(comm, handle, rank, priority);
    if (r->parts[me]) {
        starpu_mpi_isend_detached(handle, r->owner, hd_sp_tag_of(handle), comm, NULL, NULL);
        starpu_data_invalidate_submit(handle);
    }
    free(r->parts);
    r->parts = NULL;
    pthread_mutex_lock(&lock);
    hd_list_remove(&reducing, &r->open);
    pthread_mutex_unlock(&lock);
    return 0;
}

int starpu_mpi_redux_data_prio(MPI_Comm comm, starpu_data_handle_t handle, int priority)
{
    return starpu_mpi_redux_data_prio_tree(comm, handle, priority, 0);
}

int starpu_mpi_redux_data_tree(MPI_Comm comm, starpu_data_handle_t handle, int arity)
{
    return starpu_mpi_redux_data_prio_tree(comm, handle, STARPU_DEFAULT_PRIO, arity);
}

int starpu_mpi_redux_data(MPI_Comm comm, starpu_data_handle_t handle)
{
    return starpu_mpi_redux_data_tree(comm, handle, 0);
}

void hd_sp_reduce_all(void)
{
    for (hd_link *link; (link = first_of(&reducing));)
        starpu_mpi_redux_data(hd_container(link, record, open)->comm,
                              hd_container(link, record, open)->handle);
}
