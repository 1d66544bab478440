/* What it costs one rank of 1,024 to submit a Cholesky graph, with and without leaving out the tasks of
 * others.
 *
 * It runs as one process. Through MPI's profiling interface the library is told that it is one rank of many,
 * and its packets go nowhere. No input ever arrives, so this is the cost of submission alone. */
#include "timing.h"

#include <heddle/mpi.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>

enum { GRID = 32, RANKS = GRID * GRID, RANK = 17 * GRID + 5, ACROSS = 512, SIDE = 64 };

int MPI_Comm_size(MPI_Comm comm, int *size)
{
    *size = RANKS;
    return comm == MPI_COMM_WORLD ? MPI_SUCCESS : PMPI_Comm_size(comm, size);
}

int MPI_Comm_rank(MPI_Comm comm, int *rank)
{
    *rank = RANK;
    return comm == MPI_COMM_WORLD ? MPI_SUCCESS : PMPI_Comm_rank(comm, rank);
}

int MPI_Isend(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
              MPI_Request *request)
{
    (void)dest;
    return PMPI_Isend(buf, count, datatype, MPI_PROC_NULL, tag, comm, request);
}

static heddle_mpi *mpi;
static heddle_data tiles[ACROSS][ACROSS];
static uint64_t calls;

static int nothing(heddle_call *call)
{
    (void)call;
    return 0;
}

static const heddle_codelet kernel = HEDDLE_CODELET(.name = "kernel", .cpu = nothing);

static bool is_mine(int i, int j)
{
    return i % GRID == RANK / GRID && j % GRID == RANK % GRID;
}

static void update(int i, int j, int k)
{
    const heddle_arg none = {0};
    calls++;
    HEDDLE_MPI_SUBMIT(mpi, &kernel, heddle_update(tiles[i][j]), j > k ? heddle_read(tiles[i][k]) : none,
                      i > k ? heddle_read(tiles[j][k]) : none);
}

/* No tile is read by another rank before its last write, so only owners matter. */
static void submit_column(int j, int k, bool skipping)
{
    if (!skipping || is_mine(j, k)) {
        for (int i = j; i < ACROSS; i++)
            update(i, j, k);
    } else if (j % GRID == RANK % GRID || k % GRID == RANK % GRID) {
        for (int i = j + (RANK / GRID - j % GRID + GRID) % GRID; i < ACROSS; i += GRID)
            update(i, j, k);
    }
}

int main(int argc, char **argv)
{
    bool skipping = argc > 1 && !strcmp(argv[1], "--skip");
    const heddle_setup setup = HEDDLE_SETUP(.options = "cpus=1 cuda=0 opencl=0 models=off window=0");
    if (heddle_mpi_start(&mpi, MPI_COMM_WORLD, &setup)) {
        fprintf(stderr, "%s\n", heddle_error());
        return 1;
    }
    heddle_runtime *rt = heddle_mpi_runtime(mpi);
    static double homes[ACROSS / GRID][ACROSS / GRID][SIDE * SIDE];
    double start = bench_now();
    for (int j = 0; j < ACROSS; j++)
        for (int i = j; i < ACROSS; i++) {
            double *home = is_mine(i, j) ? homes[i / GRID][j / GRID] : NULL;
            tiles[i][j] = heddle_matrix(rt, home, SIDE, SIDE, 0, sizeof(double));
            if (heddle_mpi_own(mpi, tiles[i][j], heddle_mpi_block_cyclic(mpi, i, j, 0),
                               (uint64_t)i * ACROSS + j))
                return 1;
        }
    double registered = bench_now();
    for (int k = 0; k < ACROSS; k++)
        for (int j = k; j < ACROSS; j++)
            submit_column(j, k, skipping);
    double seconds = bench_now() - registered, tasks = ACROSS * (ACROSS + 1.0) * (ACROSS + 2) / 6;

    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf(
        "%.0f tasks in the graph, %.0f calls, %.0f local tasks with messages: registering %.3f s, submitting "
        "%.3f s, %.1f ns a task of the graph, peak %ld MiB\n",
        tasks, (double)calls, (double)heddle_count(rt, HEDDLE_TASKS_SUBMITTED, 0), registered - start,
        seconds, seconds / tasks * 1e9, usage.ru_maxrss / 1024);
    fflush(stdout);
    _Exit(0); /* a stop would wait for the ranks that are not there */
}
