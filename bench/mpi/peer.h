/* What the peers' programs share: the ranks' cores, and the matrix with its check. */
#ifndef BENCH_MPI_PEER_H
#define BENCH_MPI_PEER_H

#include <math.h>
#include <mpi.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

/* Binds the caller to its rank's equal share of the CPUs, as Heddle does for itself, and lists them. Call it
 * before any thread that computes exists. */
static inline int take_share(int rank, int ranks, char *list, size_t room)
{
    cpu_set_t all, share;
    sched_getaffinity(0, sizeof all, &all);
    CPU_ZERO(&share);
    int each = CPU_COUNT(&all) >= ranks ? CPU_COUNT(&all) / ranks : 1, first = rank * each % CPU_COUNT(&all);
    size_t used = 0;
    for (int cpu = 0, seen = 0; cpu < CPU_SETSIZE; cpu++) {
        if (!CPU_ISSET(cpu, &all) || seen++ < first || seen > first + each)
            continue;
        CPU_SET(cpu, &share);
        if (used < room)
            used += (size_t)snprintf(list + used, room - used, "%d ", cpu);
    }
    sched_setaffinity(0, sizeof share, &share);
    return each;
}

static inline int grid_rows_for(int ranks)
{
    int rows = (int)sqrt(ranks);
    while (ranks % rows)
        rows--;
    return rows;
}

/* Entry (i, j), for i >= j, of a diagonally dominant matrix. */
static inline double entry(long i, long j, long order)
{
    return (double)((i * 31 + j * 17 + i * j) % 1021) / 1021 - 0.5 + (i == j ? (double)order : 0);
}

/* `squares` is this rank's part of the sum of squares of the factor's last row, which must give the last
 * entry back. Prints the result, and returns the exit status. */
static inline int report_cholesky(long order, double seconds, double squares)
{
    int rank;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Allreduce(MPI_IN_PLACE, &squares, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    double error = fabs(squares / entry(order - 1, order - 1, order) - 1);
    if (rank == 0)
        printf("{\"gflops\": %.1f, \"residual\": %.1e}\n", pow((double)order, 3) / 3e9 / seconds, error);
    return !(error < 1e-10);
}

#endif
