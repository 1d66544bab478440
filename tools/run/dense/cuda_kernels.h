/* The two CUDA kernels that cuBLAS lacks. Each function enqueues one, and returns the launch's status. */
#ifndef DENSE_CUDA_KERNELS_H
#define DENSE_CUDA_KERNELS_H

#include <cuda_runtime_api.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { MOST_TILES = 128, WIDEST_STRIP = 128 };

/* One operand of each task in a batch. The lists travel as parameters of a kernel, since a copy to the device
 * could queue behind the tiles that are on their way there. */
typedef struct tile_list {
    double *at[MOST_TILES];
    int ld;
} tile_list;

/* Writes the addresses of three lists to to[0], to[MOST_TILES] and to[2 * MOST_TILES]. */
cudaError_t store_lists(cudaStream_t stream, double **to, const tile_list *a, const tile_list *b,
                        const tile_list *c);

/* B = B inv(L') by substitution, for each of `count` pairs, where B has at most WIDEST_STRIP columns. */
cudaError_t solve_strips(cudaStream_t stream, int count, int rows, int cols, const tile_list *l,
                         const tile_list *b);

#ifdef __cplusplus
}
#endif

#endif
