#include "kernels.h"

#include <heddle/kernel_language.h>

// clang-format off
HEDDLE_KERNEL(heat_faces, (__global const double *u, ulong u_rows, ulong u_cols, ulong u_layers, ulong u_ld,
                           ulong u_plane, __global double *x_low, __global double *x_high,
                           __global double *y_low, __global double *y_high, __global double *z_low,
                           __global double *z_high, ulong edge), {
    ulong at = get_global_id(0), a = at % edge, b = at / edge;
    int on_x = a < u_cols && b < u_layers, on_y = a < u_rows && b < u_layers, on_z = a < u_rows && b < u_cols;
    x_low[at] = on_x ? u[a * u_ld + b * u_plane] : 0;
    x_high[at] = on_x ? u[u_rows - 1 + a * u_ld + b * u_plane] : 0;
    y_low[at] = on_y ? u[a + b * u_plane] : 0;
    y_high[at] = on_y ? u[a + (u_cols - 1) * u_ld + b * u_plane] : 0;
    z_low[at] = on_z ? u[a + b * u_ld] : 0;
    z_high[at] = on_z ? u[a + b * u_ld + (u_layers - 1) * u_plane] : 0;
})

HEDDLE_KERNEL(heat_step, (__global const double *u, ulong u_rows, ulong u_cols, ulong u_layers, ulong u_ld,
                          ulong u_plane, __global const double *x_low, __global const double *x_high,
                          __global const double *y_low, __global const double *y_high,
                          __global const double *z_low, __global const double *z_high, ulong edge,
                          double rate, __global double *next, ulong next_ld, ulong next_plane), {
    ulong i = get_global_id(0), j = get_global_id(1), k = get_global_id(2);
    __global const double *row = u + j * u_ld + k * u_plane;
    __global const double *front = j > 0 ? row - u_ld : y_low + k * edge;
    __global const double *back = j + 1 < u_cols ? row + u_ld : y_high + k * edge;
    __global const double *below = k > 0 ? row - u_plane : z_low + j * edge;
    __global const double *above = k + 1 < u_layers ? row + u_plane : z_high + j * edge;
    double left = i > 0 ? row[i - 1] : x_low[j + k * edge];
    double right = i + 1 < u_rows ? row[i + 1] : x_high[j + k * edge];
    double around = left + right + front[i] + back[i] + below[i] + above[i];
    next[i + j * next_ld + k * next_plane] = row[i] + rate * (around - 6 * row[i]);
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
        [HEAT_FACES] = HEDDLE_KERNEL_OF(heat_faces),
        [HEAT_STEP] = HEDDLE_KERNEL_OF(heat_step),
        [HEAT_COPY] = HEDDLE_KERNEL_OF(heat_copy),
    };
    int status = 0;
    for (int i = 0; i < HEAT_KERNELS && !status; i++)
        status = heddle_kernel_create(rt, &kernels[i], &codelets[i]);
    return status;
}
