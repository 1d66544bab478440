/* Programs as a user first writes them: memory from malloc(), textbook loops and default options. Each round
 * is timed from registering to unregistering. */
#ifndef BENCH_PLAIN_H
#define BENCH_PLAIN_H

#include <heddle.h>
#include <stdbool.h>

enum { ROUNDS = 4 };

typedef struct outcome {
    double rates[ROUNDS];
    double yardstick; /* in the same unit, or 0 if it could not be measured */
} outcome;

/* These give 0, or a status with heddle_error() set. A wrong result is a failure. */

/* One pass of a kernel over an array, in bytes a second each way. */
int run_stream(heddle_runtime *rt, size_t bytes, size_t tile_bytes, outcome *result);
/* In flops a second. The tile must divide the order. */
int run_cholesky(heddle_runtime *rt, size_t order, size_t tile, bool pin, bool prioritise, outcome *result);

/* Bytes a second each way, when the cores stage half of an array to the GPU and half from it, with
 * CUDA alone. It overwrites the array. */
double staged_two_way_rate(void *array, size_t bytes);

struct CUstream_st;
int launch_increment(double *x, size_t count, struct CUstream_st *stream);

#endif
