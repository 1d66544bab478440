/* Starting and stopping, waiting, and questions about communicators and tags. */
#include "starpu/start.h"
#include "base/array.h"
#include "mpi/share.h"
#include "owners.h"

static bool is_started, owns_mpi, owns_starpu;

static void initialise_mpi(int *argc, char ***argv, bool asked)
{
    int is_initialised, level;
    MPI_Initialized(&is_initialised);
    if (!is_initialised && !asked)
        hd_sp_die("MPI is not initialised, and starpu_mpi_init() was told not to");
    owns_mpi = !is_initialised;
    if (owns_mpi)
        MPI_Init_thread(argc, argv, MPI_THREAD_MULTIPLE, &level);
    MPI_Query_thread(&level);
    if (level < MPI_THREAD_SERIALIZED)
        hd_sp_warn("a thread of this library calls MPI, which should run at MPI_THREAD_SERIALIZED or above");
}

static void start(void)
{
    starpu_mpi_cache_set(starpu_getenv_number("STARPU_MPI_CACHE") != 0);
    hd_sp_start_messages();
    is_started = true;
}

int starpu_mpi_init_comm(int *argc, char ***argv, int initialises_mpi, MPI_Comm comm)
{
    if (is_started)
        return 0;
    if (!starpu_is_initialized())
        return starpu_mpi_init_conf(argc, argv, initialises_mpi, comm, NULL);
    initialise_mpi(argc, argv, initialises_mpi);
    start();
    return 0;
}

int starpu_mpi_init(int *argc, char ***argv, int initialises_mpi)
{
    return starpu_mpi_init_comm(argc, argv, initialises_mpi, MPI_COMM_WORLD);
}

int starpu_mpi_initialize(void)
{
    return starpu_mpi_init(NULL, NULL, 0);
}

int starpu_mpi_initialize_extended(int *rank, int *ranks)
{
    int status = starpu_mpi_init(NULL, NULL, 1);
    if (!status) {
        *rank = starpu_mpi_world_rank();
        *ranks = starpu_mpi_world_size();
    }
    return status;
}

int starpu_mpi_init_conf(int *argc, char ***argv, int initialises_mpi, MPI_Comm comm,
                         struct starpu_conf *conf)
{
    if (is_started)
        return 0;
    initialise_mpi(argc, argv, initialises_mpi);
    heddle_setup share = HEDDLE_SETUP();
    hd_sp_check(hd_mpi_find_share(comm, false, &share)); /* StarPU's variables name a rank's devices */
    int status = hd_sp_start(conf, share.core_share, share.core_shares);
    if (status)
        return status;
    start();
    owns_starpu = true;
    return 0;
}

int starpu_mpi_wait_for_all(MPI_Comm comm)
{
    (void)comm;
    hd_sp_reduce_all();
    do
        starpu_task_wait_for_all();
    while (hd_sp_drain_messages() || starpu_task_nsubmitted());
    return 0;
}

int starpu_mpi_shutdown_comm(MPI_Comm comm)
{
    if (!is_started)
        return 0;
    starpu_mpi_wait_for_all(comm);
    starpu_mpi_cache_flush_all_data(comm);
    hd_sp_stop_messages(owns_mpi);
    if (owns_starpu)
        starpu_shutdown();
    if (owns_mpi)
        MPI_Finalize();
    is_started = owns_mpi = owns_starpu = false;
    return 0;
}

int starpu_mpi_shutdown(void)
{
    return starpu_mpi_shutdown_comm(MPI_COMM_WORLD);
}

/* A communicator is known from its first transfer. */
int starpu_mpi_comm_register(MPI_Comm comm)
{
    (void)comm;
    return 0;
}

int starpu_mpi_comm_size(MPI_Comm comm, int *size)
{
    return MPI_Comm_size(comm, size);
}

int starpu_mpi_comm_rank(MPI_Comm comm, int *rank)
{
    return MPI_Comm_rank(comm, rank);
}

int starpu_mpi_world_size(void)
{
    return hd_sp_size_of(MPI_COMM_WORLD);
}

int starpu_mpi_world_rank(void)
{
    return hd_sp_rank_in(MPI_COMM_WORLD);
}

int starpu_mpi_comm_get_attr(MPI_Comm comm, int key, void *value, int *found)
{
    static const int64_t largest_tag = INT64_MAX;
    (void)comm;
    if ((*found = key == STARPU_MPI_TAG_UB))
        *(const int64_t **)value = &largest_tag;
    return 0;
}

typedef struct range {
    int64_t first, end;
} range;

/* In order. All ranks make the same calls, and so get the same tags. */
static HD_ARRAY(range) ranges;

int64_t starpu_mpi_tags_allocate(int64_t count)
{
    size_t place = 0;
    int64_t first = 0;
    for (; place < ranges.count && ranges.at[place].first - first < count; place++)
        first = ranges.at[place].end;
    if (count <= 0 || count > INT64_MAX - first || !hd_array_reserve(ranges, 1))
        return -1;
    memmove(ranges.at + place + 1, ranges.at + place, (ranges.count++ - place) * sizeof(range));
    ranges.at[place] = (range){first, first + count};
    return first;
}

void starpu_mpi_tags_free(int64_t first)
{
    for (size_t place = 0; place < ranges.count; place++)
        if (ranges.at[place].first == first)
            memmove(ranges.at + place, ranges.at + place + 1, (--ranges.count - place) * sizeof(range));
}
