/* cholesky-scalapack ORDER BLOCK: pdpotrf on the squarest grid, with a BLAS thread for each core of a rank.
 */
#include "peer.h"
#include "timing.h"

#include <cblas.h>

void Cblacs_get(int context, int what, int *value);
void Cblacs_gridinit(int *context, const char *order, int rows, int cols);
void Cblacs_gridinfo(int context, int *rows, int *cols, int *row, int *col);
int numroc_(const int *n, const int *block, const int *place, const int *first, const int *places);
void descinit_(int *descriptor, const int *m, const int *n, const int *row_block, const int *col_block,
               const int *first_row, const int *first_col, const int *context, const int *ld, int *info);
void pdpotrf_(const char *triangle, const int *n, double *a, const int *i, const int *j,
              const int *descriptor, int *info, size_t triangle_length);

static long global_index(long local, int block, int place, int places)
{
    return (local / block * places + place) * block + local % block;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    int order = (int)strtol(argv[1], NULL, 10), block = (int)strtol(argv[2], NULL, 10), rank, ranks, level;
    char cpus[1024];
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    openblas_set_num_threads(take_share(rank, ranks, cpus, sizeof cpus));

    const int zero = 0, one = 1;
    int context, grid_rows = grid_rows_for(ranks), grid_cols = ranks / grid_rows, row, col, descriptor[9],
                 info;
    Cblacs_get(0, 0, &context);
    Cblacs_gridinit(&context, "Row", grid_rows, grid_cols);
    Cblacs_gridinfo(context, &grid_rows, &grid_cols, &row, &col);
    int rows = numroc_(&order, &block, &row, &zero, &grid_rows), ld = rows + 8;
    int cols = numroc_(&order, &block, &col, &zero, &grid_cols);
    descinit_(descriptor, &order, &order, &block, &block, &zero, &zero, &context, &ld, &info);
    double *a = calloc((size_t)ld * (size_t)cols + 1, sizeof *a);
    if (!a)
        return 1;
    for (long j = 0; j < cols; j++)
        for (long i = 0; i < rows; i++) {
            long at_row = global_index(i, block, row, grid_rows),
                 at_col = global_index(j, block, col, grid_cols);
            if (at_row >= at_col)
                a[i + j * ld] = entry(at_row, at_col, order);
        }

    MPI_Barrier(MPI_COMM_WORLD);
    double start = bench_now();
    pdpotrf_("L", &order, a, &one, &one, descriptor, &info, 1);
    MPI_Barrier(MPI_COMM_WORLD);
    double seconds = bench_now() - start, squares = 0;

    for (long j = 0; rows && global_index(rows - 1, block, row, grid_rows) == order - 1 && j < cols; j++)
        squares += pow(a[rows - 1 + j * ld], 2);
    int status = report_cholesky(order, seconds, squares) || info;
    free(a);
    MPI_Finalize();
    return status;
}
