#include "exchanges.h"

#include "bodies.h"

#include <heddle/kernel_language.h>

// clang-format off
HEDDLE_KERNEL(trace_rows, (__global int *sources, __global const int *pivots, int pivots_rows), {
    int row = (int)get_global_id(0);
    for (int i = pivots_rows - 1; i >= 0; i--)
        row = row == i ? pivots[i] - 1 : row == pivots[i] - 1 ? i : row;
    sources[get_global_id(0)] = row;
})

/* The rows move in cycles, most of them mere swaps. Each has a pivot's row in it, and the item of its first
 * row moves it all. */
HEDDLE_KERNEL(laswp, (__global double *a, long a_ld, long top, __global const int *sources,
                      __global const int *pivots), {
    __global double *column = a + top + (long)get_global_id(1) * a_ld;
    int first = (int)get_global_id(0), row = sources[first];
    (void)pivots;
    while (row > first)
        row = sources[row];
    if (row < first || sources[first] == first)
        return;
    double kept = column[first];
    for (; sources[row] != first; row = sources[row])
        column[row] = column[sources[row]];
    column[row] = kept;
})
// clang-format on

/* One core does better to follow the exchanges in order. */
static int trace_rows_cpu(heddle_call *call)
{
    heddle_view rows = heddle_view_of(call, 0), chosen = heddle_view_of(call, 1);
    int *sources = rows.ptr;
    const int *pivots = chosen.ptr;
    for (size_t i = 0; i < rows.rows; i++)
        sources[i] = (int)i;
    for (size_t i = 0; i < chosen.rows; i++) {
        int kept = sources[i];
        sources[i] = sources[pivots[i] - 1];
        sources[pivots[i] - 1] = kept;
    }
    return 0;
}

static void one_item_a_pivot(const heddle_call *call, size_t range[3])
{
    range[0] = heddle_view_of(call, 3).rows;
}

/* Neither computes anything. An exchange of two distant elements takes about as long as a hundred flops. */
static double laswp_flops(const heddle_call *call)
{
    return 100 * (double)heddle_view_of(call, 3).rows * (double)heddle_view_of(call, 0).cols;
}

static double trace_flops(const heddle_call *call)
{
    return 10 * (double)heddle_view_of(call, 0).rows;
}

int exchanges_create(heddle_runtime *rt, exchange_codelets *codelets)
{
    static const heddle_kernel trace = HEDDLE_KERNEL_OF(trace_rows);
    static const heddle_kernel apply = HEDDLE_KERNEL_OF(laswp, .range = one_item_a_pivot);
    int status = heddle_kernel_create(rt, &trace, &codelets->trace);
    if (status || (status = heddle_kernel_create(rt, &apply, &codelets->apply)))
        return status;
    codelets->trace->cpu = trace_rows_cpu;
    codelets->trace->flops = trace_flops;
    codelets->apply->cpu = laswp_cpu;
    codelets->apply->flops = laswp_flops;
    return 0;
}
