#include "cuda_kernels.h"

#ifndef BLOCK_W
#define BLOCK_W 32
#define PER 1
#endif
enum { THREADS = 128, BLOCK = BLOCK_W, ROWS_PER_THREAD = PER };

static __global__ void store(double **to, const __grid_constant__ tile_list a,
                             const __grid_constant__ tile_list b, const __grid_constant__ tile_list c)
{
    to[threadIdx.x] = a.at[threadIdx.x];
    to[threadIdx.x + MOST_TILES] = b.at[threadIdx.x];
    to[threadIdx.x + 2 * MOST_TILES] = c.at[threadIdx.x];
}

cudaError_t store_lists(cudaStream_t stream, double **to, const tile_list *a, const tile_list *b,
                        const tile_list *c)
{
    store<<<1, MOST_TILES, 0, stream>>>(to, *a, *b, *c);
    return cudaGetLastError();
}

/* Rows of B are independent, so each thread solves its own, BLOCK columns at a time in registers. */
static __global__ void __launch_bounds__(THREADS)
    solve(int rows, int cols, const __grid_constant__ tile_list ls, const __grid_constant__ tile_list bs)
{
    __shared__ __align__(16) double l[WIDEST_STRIP][BLOCK]; /* l[k][j] is L(first + j, k) */
    __shared__ double reciprocal[BLOCK];
    const double *factor = ls.at[blockIdx.y];
    const size_t ld = bs.ld;
    double *row[ROWS_PER_THREAD];
    bool inside[ROWS_PER_THREAD];
    for (int r = 0; r < ROWS_PER_THREAD; r++) {
        int i = (blockIdx.x * ROWS_PER_THREAD + r) * THREADS + threadIdx.x;
        inside[r] = i < rows;
        row[r] = bs.at[blockIdx.y] + (inside[r] ? i : 0);
    }

    for (int first = 0; first < cols; first += BLOCK) {
        double x[ROWS_PER_THREAD][BLOCK];
#pragma unroll
        for (int j = 0; j < BLOCK; j++)
            for (int r = 0; r < ROWS_PER_THREAD; r++)
                x[r][j] = inside[r] && first + j < cols ? row[r][(first + j) * ld] : 0;

        __syncthreads();
        const int mine = first + threadIdx.x % BLOCK;
#pragma unroll 8
        for (int k = threadIdx.x / BLOCK; k < first + BLOCK; k += THREADS / BLOCK)
            l[k][mine - first] = mine < cols && k < mine ? __ldg(&factor[mine + (size_t)k * ls.ld]) : 0;
        if (threadIdx.x < BLOCK)
            reciprocal[threadIdx.x] = mine < cols ? 1 / factor[mine + (size_t)mine * ls.ld] : 0;
        __syncthreads();

#pragma unroll 8
        for (int k = 0; k < first; k++)
            for (int r = 0; r < ROWS_PER_THREAD; r++) {
                double solved = inside[r] ? row[r][k * ld] : 0;
#pragma unroll
                for (int j = 0; j < BLOCK; j++)
                    x[r][j] -= solved * l[k][j];
            }
#pragma unroll
        for (int k = 0; k < BLOCK; k++)
            for (int r = 0; r < ROWS_PER_THREAD; r++) {
                x[r][k] *= reciprocal[k];
#pragma unroll
                for (int j = k + 1; j < BLOCK; j++)
                    x[r][j] -= x[r][k] * l[first + k][j];
                if (inside[r] && first + k < cols)
                    row[r][(first + k) * ld] = x[r][k];
            }
    }
}

cudaError_t solve_strips(cudaStream_t stream, int count, int rows, int cols, const tile_list *l,
                         const tile_list *b)
{
    const int rows_per_block = THREADS * ROWS_PER_THREAD;
    solve<<<dim3((rows + rows_per_block - 1) / rows_per_block, count), THREADS, 0, stream>>>(rows, cols, *l,
                                                                                             *b);
    return cudaGetLastError();
}
