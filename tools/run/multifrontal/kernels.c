#include "kernels.h"

#include <heddle/kernel_language.h>

// clang-format off
/* Devices cannot see the header's front_entry. */
HEDDLE_SOURCE(entry_source,
    typedef struct entry {
        int row, col;
        double value;
    } entry;

    static long first_in_column(__global const entry *entries, long count, long col)
    {
        long low = 0;
        while (low < count) {
            long middle = (low + count) / 2;
            if (entries[middle].col < col)
                low = middle + 1;
            else
                count = middle;
        }
        return low;
    }
)

/* The items of a column take its rows in turn, and each writes only its own, so they need no barrier. */
HEDDLE_KERNEL(front_load, (__global double *tile, long tile_rows, long tile_ld, long top, long left,
                           __global const void *matrix, long matrix_rows), {
    __global const entry *entries = (__global const entry *)matrix;
    long me = (long)get_global_id(0), items = (long)get_global_size(0), j = (long)get_global_id(1);
    for (long i = me; i < tile_rows; i += items)
        tile[i + j * tile_ld] = 0;
    for (long at = first_in_column(entries, matrix_rows, left + j);
         at < matrix_rows && entries[at].col == left + j; at++) {
        long i = entries[at].row - top;
        if (i >= 0 && i < tile_rows && i % items == me)
            tile[i + j * tile_ld] = entries[at].value;
    }
})

HEDDLE_KERNEL(extend_add, (__global double *tile, long tile_ld, long top, long left,
                           __global const double *update, long update_ld, long update_top, long update_left,
                           __global const int *places, long row, long col, long height, long width), {
    long i = row + (long)get_global_id(0), j = col + (long)get_global_id(1);
    long to = (places[j] - left) * tile_ld - top, from = (j - update_left) * update_ld - update_top;
    (void)height;
    (void)width;
    if (i >= j)
        tile[to + places[i]] += update[from + i];
})
// clang-format on

_Static_assert(sizeof(entry) == sizeof(front_entry), "the two must agree");

enum { HEIGHT = 9, WIDTH = 10 }; /* among extend_add's arguments */
enum { GPU_ITEMS_A_COLUMN = 64 };
/* They compute next to nothing, but take about as long as this many flops for each entry. */
enum { FLOPS_TO_LOAD = 20, FLOPS_TO_ADD = 40 };

/* A core wants one item for a column, which walks through memory in order. */
static void load_range(const heddle_call *call, size_t range[3])
{
    const heddle_worker_info *worker = heddle_worker_at(heddle_runtime_of(call), heddle_worker_of(call));
    range[0] = worker && worker->features & HEDDLE_ON_HOST_CORES ? 1 : GPU_ITEMS_A_COLUMN;
}

static void add_range(const heddle_call *call, size_t range[3])
{
    range[0] = (size_t)heddle_int_of(call, HEIGHT);
    range[1] = (size_t)heddle_int_of(call, WIDTH);
}

static double load_flops(const heddle_call *call)
{
    heddle_view tile = heddle_view_of(call, 0);
    return FLOPS_TO_LOAD * (double)tile.rows * (double)tile.cols;
}

static double add_flops(const heddle_call *call)
{
    return FLOPS_TO_ADD * (double)heddle_int_of(call, HEIGHT) * (double)heddle_int_of(call, WIDTH);
}

int assembly_create_kernels(heddle_runtime *rt, assembly_kernels *kernels)
{
    static const heddle_kernel load =
        HEDDLE_KERNEL_OF(front_load, .helpers = &entry_source, .range = load_range);
    static const heddle_kernel add = HEDDLE_KERNEL_OF(extend_add, .range = add_range);
    int status = heddle_kernel_create(rt, &load, &kernels->load);
    if (status || (status = heddle_kernel_create(rt, &add, &kernels->extend_add)))
        return status;
    kernels->load->flops = load_flops;
    kernels->extend_add->flops = add_flops;
    return 0;
}
