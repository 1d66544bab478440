/* Running sums over blocks that are dealt out to the ranks. Any number of ranks prints 36000. */
#include <heddle/mpi.h>
#include <stdio.h>

enum { BLOCKS = 8, LENGTH = 1000 };

static int fill_cpu(heddle_call *call)
{
    double *x = heddle_view_of(call, 0).ptr;
    for (int i = 0; i < LENGTH; i++)
        x[i] = heddle_double_of(call, 1);
    return 0;
}

static int add_cpu(heddle_call *call)
{
    double *x = heddle_view_of(call, 0).ptr, *y = heddle_view_of(call, 1).ptr;
    for (int i = 0; i < LENGTH; i++)
        y[i] += x[i];
    return 0;
}

static const heddle_codelet fill = HEDDLE_CODELET(.name = "fill", .cpu = fill_cpu);
static const heddle_codelet add = HEDDLE_CODELET(.name = "add", .cpu = add_cpu);

int main(void)
{
    heddle_mpi *mpi;
    if (heddle_mpi_start(&mpi, MPI_COMM_WORLD, NULL)) {
        fprintf(stderr, "%s\n", heddle_error());
        return 1;
    }
    heddle_mpi_info me = heddle_mpi_describe(mpi);
    static double last[LENGTH];
    heddle_data blocks[BLOCKS];
    for (int b = 0; b < BLOCKS; b++) {
        double *home = b == BLOCKS - 1 && me.rank == 0 ? last : NULL;
        blocks[b] = heddle_vector(heddle_mpi_runtime(mpi), home, LENGTH, sizeof(double));
        heddle_mpi_own(mpi, blocks[b], b % me.ranks, (uint64_t)b);
        HEDDLE_MPI_SUBMIT(mpi, &fill, heddle_write(blocks[b]), heddle_double(1000.0 * (b + 1)));
    }
    for (int b = 1; b < BLOCKS; b++) {
        HEDDLE_MPI_SUBMIT(mpi, &add, heddle_read(blocks[b - 1]), heddle_update(blocks[b]));
        heddle_mpi_drop(mpi, blocks[b - 1]);
    }
    heddle_mpi_gather(mpi, &blocks[BLOCKS - 1], 1, 0);

    int status = heddle_mpi_stop(mpi); /* waits, and brings `last` home */
    if (me.rank == 0 && status)
        fprintf(stderr, "%s\n", heddle_error());
    else if (me.rank == 0)
        printf("%g\n", last[0]);
    return status != 0;
}
