/* The rate of each kernel of a tiled factorisation on one core, as a share of DGEMM's on the same tile. These
 * are the figures for the cores in lib/lab/durations_measured.c. Each is a median over rounds of all the
 * kernels, in the thread's CPU time, so other processes disturb it little. */
#include <cblas.h>
#include <lapacke.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "kernels.h"
#include "timing.h"

enum { ROUNDS = 21 };

static double cpu_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static double time_call(int kernel, int n, const double *a, const double *b, double *c)
{
    fill(c, n);
    double start = cpu_seconds();
    if (kernel == GEMM)
        cblas_dgemm(CblasColMajor, CblasNoTrans, CblasTrans, n, n, n, -1, a, n, b, n, 1, c, n);
    else if (kernel == SYRK)
        cblas_dsyrk(CblasColMajor, CblasLower, CblasNoTrans, n, n, -1, a, n, 1, c, n);
    else if (kernel == TRSM)
        cblas_dtrsm(CblasColMajor, CblasRight, CblasLower, CblasTrans, CblasNonUnit, n, n, 1, a, n, c, n);
    else if (kernel == POTRF)
        LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'L', n, c, n);
    else
        LAPACKE_dgetrf_work(LAPACK_COL_MAJOR, n, n, c, n, (lapack_int[LARGEST]){0});
    return cpu_seconds() - start;
}

int main(void)
{
    const size_t words = (size_t)LARGEST * LARGEST;
    double *a = malloc(3 * words * sizeof *a);
    if (!a)
        return 1;
    openblas_set_num_threads(1);
    printf("OpenBLAS for %s\n" HEADING "\n", openblas_get_corename());
    for (int n = SMALLEST; n <= LARGEST; n *= 2) {
        double shares[KERNELS][ROUNDS], gemm = 0;
        fill(a, n);
        fill(a + words, n);
        for (int round = 0; round < ROUNDS; round++)
            for (int kernel = GEMM; kernel < KERNELS; kernel++) {
                double rate = cubes[kernel] / time_call(kernel, n, a, a + words, a + 2 * words);
                gemm = kernel == GEMM ? rate : gemm;
                shares[kernel][round] = rate / gemm;
            }
        printf("%5d", n);
        for (int kernel = 0; kernel < KERNELS; kernel++)
            printf(" %6.2f", bench_median(shares[kernel], ROUNDS));
        putchar('\n');
    }
    free(a);
    return 0;
}
