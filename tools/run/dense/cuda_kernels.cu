#include "cuda_kernels.h"

/* A team of TEAM threads in one warp solves ROWS rows of B. Each member holds every TEAM-th column. */
enum { THREADS = 128, TEAM = 8, TEAMS_IN_WARP = 32 / TEAM, ROWS = 2, HELD = WIDEST_STRIP / TEAM };
enum { ROWS_IN_BLOCK = THREADS / TEAM * ROWS, LOADS = WIDEST_STRIP / THREADS };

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

/* This thread's part of the TEAM columns of L from `first`, with zeros outside the triangle. */
static __device__ void load_columns(double (&part)[TEAM][LOADS], const double *l, size_t ld, int order,
                                    int first)
{
#pragma unroll
    for (int k = 0; k < TEAM; k++)
        for (int load = 0; load < LOADS; load++) {
            int i = threadIdx.x + load * THREADS;
            part[k][load] = i >= first + k && i < order ? __ldg(&l[i + (first + k) * ld]) : 0;
        }
}

/* B stays in registers throughout. L passes through shared memory, TEAM columns at a time, and the next
 * columns are on their way while these are used. */
static __global__ void __launch_bounds__(THREADS)
    solve(int rows, int cols, const __grid_constant__ tile_list ls, const __grid_constant__ tile_list bs)
{
    __shared__ double columns[2][TEAM][WIDEST_STRIP];
    const int team = threadIdx.x % TEAMS_IN_WARP, member = threadIdx.x % 32 / TEAMS_IN_WARP;
    const int top = blockIdx.x * ROWS_IN_BLOCK + threadIdx.x / 32 * TEAMS_IN_WARP * ROWS + team;
    const size_t ld = bs.ld;
    double *b = bs.at[blockIdx.y] + top + member * ld, x[HELD][ROWS], next[TEAM][LOADS];
    load_columns(next, ls.at[blockIdx.y], ls.ld, cols, 0);
#pragma unroll
    for (int j = 0; j < HELD; j++)
        for (int r = 0; r < ROWS; r++) {
            bool inside = top + r * TEAMS_IN_WARP < rows && j * TEAM + member < cols;
            x[j][r] = inside ? b[r * TEAMS_IN_WARP + j * TEAM * ld] : 0;
        }

#pragma unroll
    for (int step = 0; step < HELD; step++) {
        const int first = step * TEAM;
        if (first >= cols)
            return;
        double(&l)[TEAM][WIDEST_STRIP] = columns[step % 2];
#pragma unroll
        for (int k = 0; k < TEAM; k++)
            for (int load = 0; load < LOADS; load++)
                l[k][threadIdx.x + load * THREADS] = next[k][load];
        __syncthreads();
        load_columns(next, ls.at[blockIdx.y], ls.ld, cols, first + TEAM);

        const double reciprocal = first + member < cols ? 1 / l[member][first + member] : 0;
#pragma unroll 2
        for (int k = 0; k < TEAM; k++) {
            double solved[ROWS];
            for (int r = 0; r < ROWS; r++) {
                solved[r] = __shfl_sync(~0u, x[step][r] * reciprocal, k * TEAMS_IN_WARP + team);
                x[step][r] = member == k ? solved[r] : x[step][r] - solved[r] * l[k][first + member];
            }
#pragma unroll
            for (int j = step + 1; j < HELD; j++)
                for (int r = 0; r < ROWS; r++)
                    x[j][r] -= solved[r] * l[k][j * TEAM + member];
        }
        for (int r = 0; r < ROWS; r++)
            if (top + r * TEAMS_IN_WARP < rows && first + member < cols)
                b[r * TEAMS_IN_WARP + first * ld] = x[step][r];
    }
}

cudaError_t solve_strips(cudaStream_t stream, int count, int rows, int cols, const tile_list *l,
                         const tile_list *b)
{
    solve<<<dim3((rows + ROWS_IN_BLOCK - 1) / ROWS_IN_BLOCK, count), THREADS, 0, stream>>>(rows, cols, *l,
                                                                                           *b);
    return cudaGetLastError();
}
