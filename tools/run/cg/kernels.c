/* A dot product is reduced into a vector of partial sums, one for each item. That takes no atomics and no
 * barriers, so it runs on every worker and rounds the same way each time. */
#include "kernels.h"

#include <heddle/kernel_language.h>

// clang-format off
HEDDLE_KERNEL(cg_begin, (__global double *sums, __global const double *b, ulong b_rows,
                         __global const double *d, __global double *x, __global double *r,
                         __global double *p), {
    double sum = 0;
    for (ulong i = get_global_id(0); i < b_rows; i += get_global_size(0)) {
        x[i] = 0;
        r[i] = b[i];
        p[i] = d[i] * b[i];
        sum += d[i] * b[i] * b[i];
    }
    sums[get_global_id(0)] += sum;
})

HEDDLE_KERNEL(cg_dot, (__global double *sums, __global const double *p, ulong p_rows,
                       __global const double *q), {
    double sum = 0;
    for (ulong i = get_global_id(0); i < p_rows; i += get_global_size(0))
        sum += p[i] * q[i];
    sums[get_global_id(0)] += sum;
})

/* Once rz has met its goal, further iterations change nothing. A direction of no or negative curvature shows
 * that the matrix is not positive definite, and the NaN carries that news to the host. */
HEDDLE_KERNEL(cg_advance, (__global double *sums, __global double *r, ulong r_rows, __global const double *q,
                           __global const double *d, __global const double *rz, __global const double *pq,
                           double goal), {
    double sum = 0, alpha = *rz <= goal ? 0 : *pq > 0 ? *rz / *pq : NAN;
    for (ulong i = get_global_id(0); i < r_rows; i += get_global_size(0)) {
        double left = r[i] - alpha * q[i];
        r[i] = left;
        sum += d[i] * left * left;
    }
    sums[get_global_id(0)] += sum;
})

/* x takes its step here, where p is read anyway. */
HEDDLE_KERNEL(cg_redirect, (__global double *p, __global double *x, __global const double *r,
                            __global const double *d, __global const double *rz, __global const double *pq,
                            __global const double *next_rz, double goal), {
    size_t i = get_global_id(0);
    int moves = !(*rz <= goal);
    double along = p[i];
    x[i] += (moves ? *rz / *pq : 0) * along;
    p[i] = d[i] * r[i] + (moves ? *next_rz / *rz : 0) * along;
})

HEDDLE_KERNEL(cg_zero, (__global double *sums), {
    sums[get_global_id(0)] = 0;
})

HEDDLE_KERNEL(cg_add, (__global double *sums, __global const double *more), {
    sums[get_global_id(0)] += more[get_global_id(0)];
})

HEDDLE_KERNEL(cg_fold, (__global const double *from, ulong from_rows, __global double *to), {
    double sum = 0;
    for (ulong i = get_global_id(0); i < from_rows; i += get_global_size(0))
        sum += from[i];
    to[get_global_id(0)] = sum;
})
// clang-format on

/* A GPU wants many items that interleave. A core wants one, which walks through memory in order. */
static void one_item_a_sum(const heddle_call *call, size_t range[3])
{
    const heddle_worker_info *worker = heddle_worker_at(heddle_runtime_of(call), heddle_worker_of(call));
    range[0] = worker && worker->features & HEDDLE_ON_HOST_CORES ? 1 : heddle_view_of(call, 0).rows;
}

int cg_create_kernels(heddle_runtime *rt, heddle_codelet *codelets[CG_KERNELS])
{
    static const heddle_kernel kernels[CG_KERNELS] = {
        [CG_BEGIN] = HEDDLE_KERNEL_OF(cg_begin, .range = one_item_a_sum),
        [CG_DOT] = HEDDLE_KERNEL_OF(cg_dot, .range = one_item_a_sum),
        [CG_ADVANCE] = HEDDLE_KERNEL_OF(cg_advance, .range = one_item_a_sum),
        [CG_REDIRECT] = HEDDLE_KERNEL_OF(cg_redirect),
        [CG_ZERO] = HEDDLE_KERNEL_OF(cg_zero),
        [CG_ADD] = HEDDLE_KERNEL_OF(cg_add),
        [CG_FOLD] = HEDDLE_KERNEL_OF(cg_fold),
    };
    int status = 0;
    for (int i = 0; i < CG_KERNELS && !status; i++)
        status = heddle_kernel_create(rt, &kernels[i], &codelets[i]);
    return status;
}
