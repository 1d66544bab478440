/* The kernels of `heat`. A face is a vector of edge * edge values, whatever the shape of its tile. The six
 * are in the order low x, high x, low y, high y, low z, high z. */
#ifndef TOOLS_RUN_HEAT_KERNELS_H
#define TOOLS_RUN_HEAT_KERNELS_H

#include <heddle.h>

enum heat_kernel {
    HEAT_FACES, /* tile, its six faces, edge: copies the faces out */
    HEAT_STEP,  /* tile, the six faces that touch it, edge, rate, the tile one step later */
    HEAT_COPY,  /* from, to */
    HEAT_KERNELS
};

int heat_create_kernels(heddle_runtime *rt, heddle_codelet *codelets[HEAT_KERNELS]);

#endif
