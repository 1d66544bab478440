/* with-starpu cholesky ORDER TILE, or with-starpu pingpong: the two workloads on StarPU-MPI. */
#include "peer.h"
#include "pingpong.h"
#include "workers.h"

#include <cblas.h>
#include <lapacke.h>
#include <starpu_mpi.h>
#include <stdbool.h>
#include <string.h>

static int rank, ranks, side;

static double *tile_of(void **buffers, int index)
{
    return (double *)STARPU_MATRIX_GET_PTR(buffers[index]);
}

static void potrf_cpu(void **buffers, void *unused)
{
    (void)unused;
    LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'L', side, tile_of(buffers, 0), side);
}

static void trsm_cpu(void **buffers, void *unused)
{
    (void)unused;
    cblas_dtrsm(CblasColMajor, CblasRight, CblasLower, CblasTrans, CblasNonUnit, side, side, 1,
                tile_of(buffers, 1), side, tile_of(buffers, 0), side);
}

static void syrk_cpu(void **buffers, void *unused)
{
    (void)unused;
    cblas_dsyrk(CblasColMajor, CblasLower, CblasNoTrans, side, side, -1, tile_of(buffers, 1), side, 1,
                tile_of(buffers, 0), side);
}

static void gemm_cpu(void **buffers, void *unused)
{
    (void)unused;
    cblas_dgemm(CblasColMajor, CblasNoTrans, CblasTrans, side, side, side, -1, tile_of(buffers, 1), side,
                tile_of(buffers, 2), side, 1, tile_of(buffers, 0), side);
}

static void increment_cpu(void **buffers, void *unused)
{
    (void)unused;
    ++*(int64_t *)STARPU_VARIABLE_GET_PTR(buffers[0]);
}

#define CODELET(name, count)              \
    static struct starpu_codelet name = { \
        .cpu_funcs = {name##_cpu}, .nbuffers = (count), .modes = {STARPU_RW, STARPU_R, STARPU_R}}
CODELET(potrf, 1);
CODELET(trsm, 2);
CODELET(syrk, 2);
CODELET(gemm, 3);
CODELET(increment, 1);

static void wait_for_all(void)
{
    starpu_mpi_wait_for_all(MPI_COMM_WORLD);
    starpu_mpi_barrier(MPI_COMM_WORLD);
}

static double *register_tile(starpu_data_handle_t *handle, int i, int j, int across)
{
    int grid_rows = grid_rows_for(ranks), grid_cols = ranks / grid_rows;
    int owner = i % grid_rows * grid_cols + j % grid_cols;
    double *tile = owner == rank ? aligned_alloc(4096, sizeof(double) * side * side) : NULL;
    for (long col = 0; tile && col < side; col++)
        for (long row = 0; row < side; row++)
            tile[row + col * side] = entry((long)i * side + row, (long)j * side + col, (long)across * side);
    starpu_matrix_data_register(handle, tile ? STARPU_MAIN_RAM : -1, (uintptr_t)tile, side, side, side,
                                sizeof(double));
    starpu_mpi_data_register(*handle, i * across + j, owner);
    return tile;
}

#define A(i, j) handles[(i)*across + (j)]
/* In step k, with the priorities of Heddle's application. */
#define UPDATE(codelet, i, j, ...)                                                                           \
    starpu_mpi_task_insert(MPI_COMM_WORLD, &(codelet), STARPU_PRIORITY, 3 * across - (i) - (j)-k, STARPU_RW, \
                           A(i, j), __VA_ARGS__)

static int cholesky(int across)
{
    starpu_data_handle_t *handles = calloc((size_t)across * across, sizeof *handles);
    double **tiles = calloc((size_t)across * across, sizeof *tiles), squares = 0;
    if (!handles || !tiles)
        exit(1);
    for (int i = 0; i < across; i++)
        for (int j = 0; j <= i; j++)
            tiles[i * across + j] = register_tile(&A(i, j), i, j, across);

    wait_for_all();
    double start = bench_now();
    for (int k = 0; k < across; k++) {
        UPDATE(potrf, k, k, 0);
        for (int i = k + 1; i < across; i++)
            UPDATE(trsm, i, k, STARPU_R, A(k, k), 0);
        for (int j = k + 1; j < across; j++) {
            UPDATE(syrk, j, j, STARPU_R, A(j, k), 0);
            for (int i = j + 1; i < across; i++)
                UPDATE(gemm, i, j, STARPU_R, A(i, k), STARPU_R, A(j, k), 0);
        }
        for (int i = k; i < across; i++)
            starpu_mpi_cache_flush(MPI_COMM_WORLD, A(i, k));
    }
    wait_for_all();
    double seconds = bench_now() - start;

    for (int i = 0; i < across; i++)
        for (int j = 0; j <= i; j++) {
            double *tile = tiles[i * across + j];
            starpu_data_unregister(A(i, j));
            for (long col = 0; tile && i == across - 1 && col < side; col++)
                squares += pow(tile[side - 1 + col * side], 2);
            free(tile);
        }
    free(handles);
    free(tiles);
    return report_cholesky((long)across * side, seconds, squares);
}

static void play(void *ball)
{
    for (int trip = 0; trip < TRIPS; trip++)
        for (int player = 1; player >= 0; player--)
            starpu_mpi_task_insert(MPI_COMM_WORLD, &increment, STARPU_RW, ball, STARPU_EXECUTE_ON_NODE,
                                   player, 0);
    wait_for_all();
}

static int pingpong(void)
{
    int64_t count = 0;
    starpu_data_handle_t ball;
    starpu_variable_data_register(&ball, STARPU_MAIN_RAM, (uintptr_t)&count, sizeof count);
    starpu_mpi_data_register(ball, 0, 0);
    double seconds = time_trips(play, ball);
    starpu_data_unregister(ball);
    return rank == 0 ? report_trips(seconds, count) : 0;
}

int main(int argc, char **argv)
{
    bool is_cholesky = argc == 4 && !strcmp(argv[1], "cholesky");
    if (!is_cholesky && (argc != 2 || strcmp(argv[1], "pingpong") != 0))
        return 2;
    int level;
    char cpus[1024], workers[16];
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    snprintf(workers, sizeof workers, "%d", take_share(rank, ranks, cpus, sizeof cpus));
    setenv("STARPU_NCPU", workers, 0);
    setenv("STARPU_WORKERS_CPUID", cpus, 0);
    *strrchr(cpus, ' ') = '\0';
    setenv("STARPU_MPI_THREAD_CPUID", strrchr(cpus, ' ') ? strrchr(cpus, ' ') + 1 : cpus, 0); /* the last */
    openblas_set_num_threads(1);
    if (starpu_mpi_init_conf(NULL, NULL, 0, MPI_COMM_WORLD, NULL))
        return 1;
    const char *asked = getenv("STARPU_NCPU");
    bench_require_workers("StarPU", starpu_cpu_worker_get_count(), strtol(asked ? asked : workers, NULL, 10));
    side = is_cholesky ? (int)strtol(argv[3], NULL, 10) : 0;
    int status = side ? cholesky((int)strtol(argv[2], NULL, 10) / side) : pingpong();
    starpu_mpi_shutdown();
    MPI_Finalize();
    return status;
}
