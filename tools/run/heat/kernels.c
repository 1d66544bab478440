#include "kernels.h"

#include <heddle/kernel_language.h>

// clang-format off
HEDDLE_KERNEL(heat_step, (__global const double *u, ulong u_rows, ulong u_cols, ulong u_layers, ulong u_ld,
                          ulong u_plane, ulong u_first_col, ulong u_first_layer,
                          double rate, __global double *next, ulong next_ld, ulong next_plane,
                          ulong next_first_col, ulong next_first_layer), {
    ulong i = get_global_id(0);
    ulong j = get_global_id(1) + next_first_col - u_first_col;
    ulong k = get_global_id(2) + next_first_layer - u_first_layer;
    __global const double *row = u + j * u_ld + k * u_plane;
    /* In place of a wall it reads the row itself, with a weight of 0, so that the loop has no branch for that. */
    ulong front = j > 0, back = j + 1 < u_cols, below = k > 0, above = k + 1 < u_layers;
    double around = (double)front * (row - front * u_ld)[i] + (double)back * (row + back * u_ld)[i] +
                    (double)below * (row - below * u_plane)[i] + (double)above * (row + above * u_plane)[i] +
                    (i > 0 ? row[i - 1] : 0) + (i + 1 < u_rows ? row[i + 1] : 0);
    next[i + get_global_id(1) * next_ld + get_global_id(2) * next_plane] = row[i] + rate * (around - 6 * row[i]);
})

HEDDLE_KERNEL(heat_copy, (__global const double *from, ulong from_ld, ulong from_plane, __global double *to,
                          ulong to_ld, ulong to_plane), {
    ulong i = get_global_id(0), j = get_global_id(1), k = get_global_id(2);
    to[i + j * to_ld + k * to_plane] = from[i + j * from_ld + k * from_plane];
})
// clang-format on

int heat_create_kernels(heddle_runtime *rt, heddle_codelet *codelets[HEAT_KERNELS])
{
    static const heddle_kernel kernels[HEAT_KERNELS] = {
        [HEAT_STEP] = HEDDLE_KERNEL_OF(heat_step),
        [HEAT_COPY] = HEDDLE_KERNEL_OF(heat_copy),
    };
    int status = 0;
    for (int i = 0; i < HEAT_KERNELS && !status; i++)
        status = heddle_kernel_create(rt, &kernels[i], &codelets[i]);
    return status;
}
