#include "csr.h"

#include "base/array.h"

#include <heddle/kernel_language.h>

/* An image holds `rows` and `count`, and then the three arrays in this order. csr_open() lets a kernel read
 * either form, so CPU workers use the object where it is. */
// clang-format off
HEDDLE_SOURCE(csr_source,
    typedef struct csr_arrays {
        ulong rows, count;
        __global double *values;
        __global uint *columns;
        __global uint *starts; /* row i is the entries from starts[i] up to starts[i + 1] */
    } csr_arrays;

    static csr_arrays csr_open(__global const void *matrix, int packed)
    {
        if (!packed)
            return *(__global const csr_arrays *)matrix;
        __global ulong *header = (__global ulong *)matrix;
        csr_arrays a;
        a.rows = header[0];
        a.count = header[1];
        a.values = (__global double *)(header + 2);
        a.columns = (__global uint *)(a.values + a.count);
        a.starts = a.columns + a.count;
        return a;
    }
)

HEDDLE_KERNEL(csr_multiply, (__global const void *matrix, int matrix_packed, __global const double *x,
                             __global double *y, long first, long rows, int add), {
    const csr_arrays a = csr_open(matrix, matrix_packed);
    long i = (long)get_global_id(0);
    if (i >= rows)
        return;
    double sum = add ? y[first + i] : 0;
    for (uint at = a.starts[i]; at < a.starts[i + 1]; at++)
        sum += a.values[at] * x[a.columns[at]];
    y[first + i] = sum;
})
// clang-format on

struct csr {
    csr_arrays arrays;
    size_t start_room, value_room, column_room;
};

static size_t packed_size(const void *object)
{
    const csr_arrays *a = object;
    return 2 * sizeof(ulong) + a->count * (sizeof(double) + sizeof(uint)) + (a->rows + 1) * sizeof(uint);
}

static void copy_arrays(const csr_arrays *to, const csr_arrays *from)
{
    memcpy(to->values, from->values, from->count * sizeof *to->values);
    memcpy(to->columns, from->columns, from->count * sizeof *to->columns);
    memcpy(to->starts, from->starts, (from->rows + 1) * sizeof *to->starts);
}

static void pack(const void *object, void *image)
{
    memcpy(image, object, 2 * sizeof(ulong));
    const csr_arrays packed = csr_open(image, true);
    copy_arrays(&packed, object);
}

static void unpack(void *object, const void *image)
{
    const csr_arrays packed = csr_open(image, true);
    copy_arrays(object, &packed);
}

const heddle_layout csr_layout =
    HEDDLE_LAYOUT(.name = "csr", .packed_size = packed_size, .pack = pack, .unpack = unpack);

/* Room for at least one more entry, and for the start of the row after `row`. */
static bool make_room(csr *matrix, size_t row)
{
    csr_arrays *a = &matrix->arrays;
    if (row + 2 > matrix->start_room)
        a->starts = hd_array_grown(a->starts, &matrix->start_room, row + 2, sizeof *a->starts);
    if (a->count == matrix->value_room)
        a->values = hd_array_grown(a->values, &matrix->value_room, a->count + 1, sizeof *a->values);
    if (a->count == matrix->column_room)
        a->columns = hd_array_grown(a->columns, &matrix->column_room, a->count + 1, sizeof *a->columns);
    return row + 2 <= matrix->start_room && a->count < matrix->value_room && a->count < matrix->column_room;
}

csr *csr_create(void)
{
    csr *matrix = calloc(1, sizeof *matrix);
    if (!matrix || !make_room(matrix, 0)) {
        csr_free(matrix);
        return NULL;
    }
    matrix->arrays.starts[0] = 0;
    return matrix;
}

void csr_free(csr *matrix)
{
    if (!matrix)
        return;
    free(matrix->arrays.values);
    free(matrix->arrays.columns);
    free(matrix->arrays.starts);
    free(matrix);
}

int csr_append(csr *matrix, size_t row, uint32_t column, double value)
{
    csr_arrays *a = &matrix->arrays;
    if (a->count == UINT_MAX)
        return heddle_fail(HEDDLE_NO_MEMORY, "a sparse block has over %u entries; use smaller tiles",
                           UINT_MAX);
    if (!make_room(matrix, row))
        return heddle_fail(HEDDLE_NO_MEMORY, "the sparse matrix is too large for memory");
    while (a->rows <= row)
        a->starts[++a->rows] = (uint)a->count;
    a->values[a->count] = value;
    a->columns[a->count] = column;
    a->starts[a->rows] = (uint)++a->count;
    return 0;
}

static void one_item_a_row(const heddle_call *call, size_t range[3])
{
    range[0] = (size_t)heddle_int_of(call, 4);
}

int csr_create_multiply(heddle_runtime *rt, heddle_codelet **codelet)
{
    static const heddle_kernel kernel =
        HEDDLE_KERNEL_OF(csr_multiply, .helpers = &csr_source, .range = one_item_a_row);
    return heddle_kernel_create(rt, &kernel, codelet);
}
