/* The kernels of a tiled factorisation, and the tiles on which the cores and the card are timed. */
#ifndef BENCH_LAB_KERNELS_H
#define BENCH_LAB_KERNELS_H

#include <stddef.h>

enum { GEMM, SYRK, TRSM, POTRF, GETRF, KERNELS };
enum { SMALLEST = 256, LARGEST = 2048 };

#define HEADING " tile   gemm   syrk   trsm  potrf  getrf"

/* Each kernel's operations, over the cube of the tile's order. */
static const double cubes[KERNELS] = {2, 1, 1, 1.0 / 3, 2.0 / 3};

/* Symmetric, with a dominant diagonal. */
static inline void fill(double *tile, int n)
{
    for (int j = 0; j < n; j++)
        for (int i = 0; i < n; i++)
            tile[i + (size_t)j * n] = i == j ? 2 : ((i + j) % 7 - 3.0) / (4 * n);
}

#endif
