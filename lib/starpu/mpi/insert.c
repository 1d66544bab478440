/* Insertion on all ranks: one runs the task, and the owners of its data send and receive. */
#include "starpu/insert.h"
#include "owners.h"

enum { MOST_POLICIES = 24, NOBODY = -1 };

/* The owner of most of the bytes. What is written counts twice, since it would have to go back too. */
static int most_data(int rank, int ranks, struct starpu_data_descr *buffers, int count)
{
    int best = 0;
    size_t most = 0;
    (void)rank, (void)ranks;
    for (int i = 0; i < count; i++) {
        int owner = starpu_mpi_data_get_rank(buffers[i].handle);
        size_t bytes = 0;
        for (int j = 0; j < count; j++)
            if (starpu_mpi_data_get_rank(buffers[j].handle) == owner)
                bytes += starpu_data_get_size(buffers[j].handle) *
                         (!!(buffers[j].mode & STARPU_R) + !!(buffers[j].mode & STARPU_W));
        if (owner >= 0 && (bytes > most || (bytes == most && owner < best))) {
            most = bytes;
            best = owner;
        }
    }
    return best;
}

static starpu_mpi_select_node_policy_func_t policies[MOST_POLICIES] = {most_data};
static int current_policy;

int starpu_mpi_node_selection_register_policy(starpu_mpi_select_node_policy_func_t policy)
{
    int free_place = 0;
    while (policies[free_place])
        if (++free_place == MOST_POLICIES)
            hd_sp_die("there can be only %d policies that select ranks", MOST_POLICIES);
    policies[free_place] = policy;
    return free_place;
}

static int checked(int policy)
{
    if (policy < 0 || policy >= MOST_POLICIES || !policies[policy])
        hd_sp_die("there is no policy %d to select ranks", policy);
    return policy;
}

int starpu_mpi_node_selection_unregister_policy(int policy)
{
    if (checked(policy) == STARPU_MPI_NODE_SELECTION_MOST_R_DATA)
        hd_sp_die("the built-in policy to select ranks cannot be unregistered");
    policies[policy] = NULL;
    return 0;
}

int starpu_mpi_node_selection_get_current_policy(void)
{
    return current_policy;
}

int starpu_mpi_node_selection_set_current_policy(int policy)
{
    current_policy = checked(policy);
    return 0;
}

typedef struct insertion {
    MPI_Comm comm;
    struct starpu_data_descr few[STARPU_NMAXBUFS], *buffers; /* those that are no scratch, and exist here */
    int count;
    int rank; /* that runs it, STARPU_MPI_PER_NODE for all, or NOBODY if it does not concern this one */
} insertion;

static bool reduces(int mode)
{
    return mode & (STARPU_REDUX | STARPU_MPI_REDUX);
}

/* A rank that lacks what is written can neither run the task nor tell who does. */
static int choose_rank(insertion *in, const hd_sp_draft *draft, bool lacks_output)
{
    if (draft->rank != -1 || draft->on_data)
        return draft->on_data ? hd_sp_owner_of(draft->on_data) : draft->rank;
    if (lacks_output)
        return NOBODY;
    int rank = NOBODY;
    bool agree = true;
    for (const struct starpu_data_descr *b = in->buffers; b < in->buffers + in->count; b++) {
        if (!(b->mode & STARPU_W) || b->mode & STARPU_REDUX)
            continue;
        agree &= rank == NOBODY || rank == hd_sp_owner_of(b->handle);
        rank = hd_sp_owner_of(b->handle);
    }
    if (rank != NOBODY && agree)
        return rank;
    return policies[checked(draft->policy < 0 ? current_policy : draft->policy)](
        hd_sp_rank_in(in->comm), hd_sp_size_of(in->comm), in->buffers, in->count);
}

static void open_insertion(insertion *in, MPI_Comm comm, size_t count)
{
    in->comm = comm;
    in->count = 0;
    in->buffers = count > STARPU_NMAXBUFS ? hd_sp_zeros(count * sizeof *in->buffers) : in->few;
}

static void close_insertion(insertion *in)
{
    if (in->buffers != in->few)
        free(in->buffers);
}

/* False if this rank lacks something that is written. */
static bool add_buffer(insertion *in, struct starpu_data_descr buffer)
{
    if (buffer.handle && !(buffer.mode & STARPU_SCRATCH))
        in->buffers[in->count++] = buffer;
    return buffer.handle || !(buffer.mode & STARPU_W);
}

static void read_insertion(insertion *in, MPI_Comm comm, struct starpu_codelet *codelet, va_list given)
{
    struct starpu_task task = STARPU_TASK_INITIALIZER;
    hd_sp_draft draft;
    bool has_outputs = true;
    va_list list;
    va_copy(list, given);
    hd_sp_read_draft(&draft, &task, codelet, &list);
    va_end(list);
    open_insertion(in, comm, (size_t)draft.count);
    for (int i = 0; i < draft.count; i++)
        has_outputs &= add_buffer(in, (struct starpu_data_descr){STARPU_TASK_GET_HANDLE(&task, i),
                                                                 HEDDLE_STARPU_EITHER(&task, modes)[i]});
    hd_sp_drop_draft(&draft);
    in->rank = choose_rank(in, &draft, !has_outputs);
    if (in->rank >= hd_sp_size_of(comm) || in->rank < STARPU_MPI_PER_NODE)
        hd_sp_die("a task is to run on rank %d, which does not exist", in->rank);
}

static bool runs_here(const insertion *in)
{
    return in->rank == STARPU_MPI_PER_NODE || in->rank == hd_sp_rank_in(in->comm);
}

static void fetch_inputs(const insertion *in)
{
    bool is_everywhere = in->rank == STARPU_MPI_PER_NODE;
    for (const struct starpu_data_descr *b = in->buffers; in->rank != NOBODY && b < in->buffers + in->count;
         b++) {
        if (reduces(b->mode))
            hd_sp_contribute(in->comm, b->handle, in->rank);
        else if (!(b->mode & STARPU_R))
            starpu_mpi_redux_data(in->comm, b->handle);
        else if (is_everywhere)
            starpu_mpi_get_data_on_all_nodes_detached(in->comm, b->handle);
        else
            hd_sp_fetch(in->comm, b->handle, in->rank, NULL, NULL);
    }
}

/* What is written goes back first, since the task may also name it as an input whose copy is dropped. */
static void return_outputs(const insertion *in)
{
    for (int writes = 1; writes >= 0 && in->rank != NOBODY; writes--)
        for (const struct starpu_data_descr *b = in->buffers; b < in->buffers + in->count; b++)
            if (!reduces(b->mode) && !!(b->mode & STARPU_W) == writes)
                hd_sp_used(in->comm, b->handle, b->mode,
                           in->rank == STARPU_MPI_PER_NODE ? hd_sp_owner_of(b->handle) : in->rank);
}

static int insert_among_ranks(MPI_Comm comm, struct starpu_codelet *codelet, va_list list)
{
    insertion in;
    read_insertion(&in, comm, codelet, list);
    fetch_inputs(&in);
    int status = runs_here(&in) ? hd_sp_insert(codelet, list) : 0;
    if (!status)
        return_outputs(&in);
    close_insertion(&in);
    return status;
}

/* Libraries that are built for MPI often run in one process, which owns everything. */
int starpu_mpi_task_insert(MPI_Comm comm, struct starpu_codelet *codelet, ...)
{
    va_list list;
    va_start(list, codelet);
    int status =
        hd_sp_size_of(comm) == 1 ? hd_sp_insert(codelet, list) : insert_among_ranks(comm, codelet, list);
    va_end(list);
    return status;
}

int starpu_mpi_insert_task(MPI_Comm comm, struct starpu_codelet *codelet, ...)
    __attribute__((alias("starpu_mpi_task_insert")));

struct starpu_task *starpu_mpi_task_build_v(MPI_Comm comm, struct starpu_codelet *codelet, va_list list)
{
    insertion in;
    read_insertion(&in, comm, codelet, list);
    fetch_inputs(&in);
    close_insertion(&in);
    return runs_here(&in) ? hd_sp_build(codelet, list) : NULL;
}

int starpu_mpi_task_post_build_v(MPI_Comm comm, struct starpu_codelet *codelet, va_list list)
{
    insertion in;
    read_insertion(&in, comm, codelet, list);
    return_outputs(&in);
    close_insertion(&in);
    return 0;
}

struct starpu_task *starpu_mpi_task_build(MPI_Comm comm, struct starpu_codelet *codelet, ...)
{
    va_list list;
    va_start(list, codelet);
    struct starpu_task *task = starpu_mpi_task_build_v(comm, codelet, list);
    va_end(list);
    return task;
}

int starpu_mpi_task_post_build(MPI_Comm comm, struct starpu_codelet *codelet, ...)
{
    va_list list;
    va_start(list, codelet);
    int status = starpu_mpi_task_post_build_v(comm, codelet, list);
    va_end(list);
    return status;
}

int starpu_mpi_task_exchange_data_before_execution(MPI_Comm comm, struct starpu_task *task,
                                                   struct starpu_data_descr *buffers,
                                                   struct starpu_mpi_task_exchange_params *params)
{
    insertion in;
    bool has_outputs = true;
    open_insertion(&in, comm, STARPU_TASK_GET_NBUFFERS(task));
    for (unsigned i = 0; i < STARPU_TASK_GET_NBUFFERS(task); i++) {
        buffers[i] =
            (struct starpu_data_descr){STARPU_TASK_GET_HANDLE(task, i), STARPU_TASK_GET_MODE(task, i)};
        has_outputs &= add_buffer(&in, buffers[i]);
    }
    in.rank = choose_rank(&in, &(hd_sp_draft){.rank = -1, .policy = -1}, !has_outputs);
    fetch_inputs(&in);
    close_insertion(&in);
    *params = (struct starpu_mpi_task_exchange_params){runs_here(&in), in.rank, task->priority};
    return 0;
}

int starpu_mpi_task_exchange_data_after_execution(MPI_Comm comm, struct starpu_data_descr *buffers,
                                                  unsigned count,
                                                  struct starpu_mpi_task_exchange_params params)
{
    insertion in;
    open_insertion(&in, comm, count);
    for (unsigned i = 0; i < count; i++)
        add_buffer(&in, buffers[i]);
    in.rank = params.xrank;
    return_outputs(&in);
    close_insertion(&in);
    return 0;
}
