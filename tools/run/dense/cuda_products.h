/* Matrix products on lists of tiles, each by the call of cuBLAS that is fastest for it. */
#ifndef DENSE_CUDA_PRODUCTS_H
#define DENSE_CUDA_PRODUCTS_H

#include "bodies.h"
#include "cuda_kernels.h"
#include "cuda_libraries.h"

#include <stdbool.h>

enum { BLAS_WORKSPACE = 32 << 20 };

typedef struct lane {
    cudaStream_t stream;
    cublasHandle_t blas;
    cusolverDnHandle_t solver;
    void *blas_workspace;
    double **lists; /* on the device, for batched calls */
    double *solver_workspace;
    int solver_words;
} lane;

/* C = alpha A op(B) + beta C for `count` tasks, where C is m by n and A has k columns. */
typedef struct products {
    const gemm_form *form;
    int count, m, n, k;
    const tile_list *a, *b, *c;
} products;

/* Whether a product runs faster alone than in a batch. */
bool is_large(int m, int n, int k);

/* These give 0 or heddle_fail(). The second takes no notice of how the tiles lie. */
int multiply(lane *on, const products *all);
int multiply_scattered(lane *on, const products *all);

#endif
