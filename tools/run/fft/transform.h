/* Many FFTs of one length on a runtime's devices. `heddle run fft` and the benchmark share it. */
#ifndef TOOLS_RUN_FFT_TRANSFORM_H
#define TOOLS_RUN_FFT_TRANSFORM_H

#include <heddle/kernel.h>

enum { TRANSFORM_LENGTH = 1024 };

/* Five operations for each point and each level of radix 2, as is the custom. */
#define TRANSFORM_FLOPS (5.0 * TRANSFORM_LENGTH * 10)

typedef struct point {
    float re, im;
} point;

/* It must outlive the runtime. */
typedef struct transform {
    heddle_runtime *rt;
    heddle_codelet *codelet; /* takes an update of signals, one in each column, and a read of `roots` */
    heddle_data roots;
    point root_values[TRANSFORM_LENGTH / 4];
} transform;

/* Builds the kernel. Fails with the reason if no worker can run it. */
int transform_open(transform *self, heddle_runtime *rt);

/* Transforms the columns of `signals`, which has `tiles` tiles, and returns once they are all home. */
int transform_and_fetch(const transform *self, heddle_data signals, size_t tiles);

#endif
