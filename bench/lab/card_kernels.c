/* The rate of each kernel of a tiled factorisation on a GPU, in TFLOP/s: a library call for each tile, issued
 * by one thread on four streams. These are the figures for the card in lib/lab/durations_measured.c. */
#include <cublas_v2.h>
#include <cuda_runtime_api.h>
#include <cusolverDn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#include "kernels.h"
#include "timing.h"

enum { STREAMS = 4, CALLS = 128, ROUNDS = 5 };

typedef struct lane {
    cublasHandle_t blas;
    cusolverDnHandle_t solver;
    double *workspace; /* twice the largest tile */
    int *verdict;      /* followed by the pivots */
} lane;

static void must(bool failed, const char *what)
{
    if (!failed)
        return;
    fprintf(stderr, "card-kernels: could not %s\n", what);
    exit(1);
}

static lane open_lane(void)
{
    lane l = {0};
    cudaStream_t stream;
    must(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking) || cublasCreate(&l.blas) ||
             cublasSetStream(l.blas, stream) || cusolverDnCreate(&l.solver) ||
             cusolverDnSetStream(l.solver, stream) ||
             cudaMalloc((void **)&l.workspace, 2 * sizeof(double) * LARGEST * LARGEST) ||
             cudaMalloc((void **)&l.verdict, sizeof(int) * (1 + LARGEST)),
         "start CUDA and its libraries");
    return l;
}

static bool call(const lane *l, int kernel, int n, const double *a, const double *b, double *c)
{
    static const double one = 1, minus_one = -1;
    const cublasFillMode_t lower = CUBLAS_FILL_MODE_LOWER;
    if (kernel == GEMM)
        return !cublasDgemm(l->blas, CUBLAS_OP_N, CUBLAS_OP_T, n, n, n, &minus_one, a, n, b, n, &one, c, n);
    if (kernel == SYRK)
        return !cublasDsyrk(l->blas, lower, CUBLAS_OP_N, n, n, &minus_one, a, n, &one, c, n);
    if (kernel == TRSM)
        return !cublasDtrsm(l->blas, CUBLAS_SIDE_RIGHT, lower, CUBLAS_OP_T, CUBLAS_DIAG_NON_UNIT, n, n, &one,
                            a, n, c, n);
    if (kernel == POTRF)
        return !cusolverDnDpotrf(l->solver, lower, n, c, n, l->workspace, 2 * LARGEST * LARGEST, l->verdict);
    return !cusolverDnDgetrf(l->solver, n, n, c, n, l->workspace, l->verdict + 1, l->verdict);
}

/* `tiles` holds two inputs and an output for each call. */
static double rate_of(const lane *lanes, int kernel, int n, double *tiles)
{
    const size_t words = (size_t)n * n;
    double rates[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        for (size_t i = 1; i < 3 * (size_t)CALLS; i++)
            must(cudaMemcpy(tiles + i * words, tiles, words * sizeof *tiles, cudaMemcpyDeviceToDevice),
                 "fill the tiles");
        must(cudaDeviceSynchronize(), "fill the tiles");
        double start = bench_now();
        for (size_t i = 0; i < CALLS; i++) {
            double *a = tiles + 3 * i * words;
            must(!call(&lanes[i % STREAMS], kernel, n, a, a + words, a + 2 * words), "call a kernel");
        }
        must(cudaDeviceSynchronize(), "run a kernel");
        rates[round] = CALLS * cubes[kernel] * n * (double)words / (bench_now() - start);
    }
    return bench_median(rates, ROUNDS);
}

int main(void)
{
    const size_t most_bytes = sizeof(double) * LARGEST * LARGEST;
    lane lanes[STREAMS];
    for (int i = 0; i < STREAMS; i++)
        lanes[i] = open_lane();
    double *first = malloc(most_bytes), *tiles = NULL;
    must(!first || cudaMalloc((void **)&tiles, most_bytes * 3 * CALLS), "allocate the tiles");
    puts(HEADING);
    for (int n = SMALLEST; n <= LARGEST; n *= 2) {
        fill(first, n);
        must(cudaMemcpy(tiles, first, sizeof *first * n * n, cudaMemcpyHostToDevice), "fill the tiles");
        printf("%5d", n);
        for (int kernel = 0; kernel < KERNELS; kernel++)
            printf(" %6.3g", 1e-12 * rate_of(lanes, kernel, n, tiles));
        putchar('\n');
    }
    free(first);
    return 0;
}
