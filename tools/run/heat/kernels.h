/* The kernels of `heat`. */
#ifndef TOOLS_RUN_HEAT_KERNELS_H
#define TOOLS_RUN_HEAT_KERNELS_H

#include <heddle.h>

enum heat_kernel {
    /* a tile with the points around it, rate, the tile one step later. The two are slices of arrays of one
     * shape. Where the first has no point beside the tile, there is a wall. */
    HEAT_STEP,
    HEAT_COPY, /* from, to */
    HEAT_KERNELS
};

int heat_create_kernels(heddle_runtime *rt, heddle_codelet *codelets[HEAT_KERNELS]);

#endif
