/* What Heddle's dense applications are measured against. Rates are in flops a second, and 0 if unmeasured. */
#ifndef BENCH_DENSE_YARDSTICKS_H
#define BENCH_DENSE_YARDSTICKS_H

#include <stdbool.h>
#include <stddef.h>

/* Page-locked memory that lasts until the process ends, or NULL without a GPU. */
void *pinned_memory(size_t bytes);

/* One vendor call on matrices that are already on the GPU: the best of a few runs. */
double resident_potrf(int order);
double resident_getrf(int order);
double resident_gemm(int order);

/* Every thread multiplying tiles of its own. */
double cpu_ceiling(int tile, int threads);
/* The same right-looking Cholesky as OpenMP tasks: the median of `repeats`. The tile must divide the order.
 */
double openmp_cholesky(int order, int tile, int threads, int repeats, bool with_priorities);

#endif
