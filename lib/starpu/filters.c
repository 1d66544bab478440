/* The standard filters. Those of dense arrays either cut along one dimension, or pick places along it. */
#include "arrays.h"

void starpu_filter_nparts_compute_chunk_size_and_offset(unsigned length, unsigned count, size_t elemsize,
                                                        unsigned index, unsigned stride,
                                                        unsigned *part_length, size_t *offset)
{
    unsigned least = length / count, longer = length % count; /* the first parts share the remainder */
    *part_length = least + (index < longer);
    if (offset)
        *offset = ((size_t)index * least + STARPU_MIN(index, longer)) * stride * elemsize;
}

/* With a `length` of 1, `drops` takes the dimension away. */
static void narrow(hd_sp_array *array, unsigned dim, size_t first, size_t length, bool drops)
{
    if (dim >= array->dims || first + length > array->n[dim])
        hd_sp_die("a filter wants elements %zu to %zu of dimension %u, which its parent does not have", first,
                  first + length, dim);
    hd_sp_advance(array, first * array->ld[dim] * array->elemsize);
    array->n[dim] = (uint32_t)length;
    array->dims -= drops;
    for (unsigned i = dim; drops && i < array->dims; i++) {
        array->n[i] = array->n[i + 1];
        array->ld[i] = array->ld[i + 1];
    }
}

static void give(void *child, enum starpu_data_interface_id id, hd_sp_array array)
{
    static const uint32_t dims[] = {[STARPU_VECTOR_INTERFACE_ID] = 1,
                                    [STARPU_MATRIX_INTERFACE_ID] = 2,
                                    [STARPU_BLOCK_INTERFACE_ID] = 3,
                                    [STARPU_TENSOR_INTERFACE_ID] = 4};
    struct starpu_ndim_interface *any = child;
    any->id = id;
    array.allocsize = 0;
    if (id == STARPU_NDIM_INTERFACE_ID) {
        any->nn = hd_sp_zeros(sizeof array.n);
        any->ldn = hd_sp_zeros(sizeof array.ld);
    } else if (array.dims != dims[id]) {
        hd_sp_die("a filter gives children of %u dimensions, where their interface has %u", array.dims,
                  dims[id]);
    }
    hd_sp_write_array(child, &array);
}

static hd_sp_array cut(const void *parent, unsigned dim, uintptr_t shadow, unsigned index, unsigned count)
{
    hd_sp_array array = hd_sp_read_array(parent);
    unsigned length = 0;
    size_t first = 0;
    if (dim < array.dims && array.n[dim] >= 2 * shadow)
        starpu_filter_nparts_compute_chunk_size_and_offset(array.n[dim] - 2 * (unsigned)shadow, count, 1,
                                                           index, 1, &length, &first);
    narrow(&array, dim, first, length + 2 * shadow, false);
    return array;
}

static hd_sp_array part(const void *parent, unsigned dim, size_t first, size_t length, bool drops)
{
    hd_sp_array array = hd_sp_read_array(parent);
    narrow(&array, dim, first, length, drops);
    return array;
}

static hd_sp_array element(const void *parent, const uint32_t *place, unsigned index)
{
    hd_sp_array array = hd_sp_read_array(parent);
    for (unsigned dim = array.dims; dim--;)
        narrow(&array, dim, place[dim] + (dim ? 0 : index), 1, true);
    return array;
}

/* Defines a filter whose children have the interface `id`, and are what the last argument gives. */
#define FILTER(name, id, array)                                                                 \
    void starpu_##name(void *parent, void *child, struct starpu_data_filter *f, unsigned index, \
                       unsigned count)                                                          \
    {                                                                                           \
        (void)f, (void)index, (void)count;                                                      \
        give(child, STARPU_##id##_INTERFACE_ID, array);                                         \
    }
#define CUT(name, id, dim)                              \
    FILTER(name, id, cut(parent, dim, 0, index, count)) \
    FILTER(name##_shadow, id, cut(parent, dim, (uintptr_t)f->filter_arg_ptr, index, count))
#define CONVERT(name, id) FILTER(name, id, cut(parent, f->filter_arg, 0, index, count))
#define PICK(name, id, dim) FILTER(name, id, part(parent, dim, (uintptr_t)f->filter_arg_ptr + index, 1, true))
#define PICK_ELEMENT(name) FILTER(name, VARIABLE, element(parent, f->filter_arg_ptr, index))

/* The lengths are listed in `filter_arg_ptr`. */
#define LIST(name, type)                                                                      \
    static hd_sp_array listed_##type(const void *parent, const type *lengths, unsigned index) \
    {                                                                                         \
        size_t first = 0;                                                                     \
        for (unsigned i = 0; i < index; i++)                                                  \
            first += (size_t)lengths[i];                                                      \
        return part(parent, 0, first, (size_t)lengths[index], false);                         \
    }                                                                                         \
    FILTER(name, VECTOR, listed_##type(parent, f->filter_arg_ptr, index))

// clang-format off
CUT(vector_filter_block, VECTOR, 0)
LIST(vector_filter_list, uint32_t)
LIST(vector_filter_list_long, long)
FILTER(vector_filter_divide_in_2, VECTOR,
       part(parent, 0, index ? f->filter_arg : 0,
            index ? STARPU_VECTOR_GET_NX(parent) - f->filter_arg : f->filter_arg, false))
PICK(vector_filter_pick_variable, VARIABLE, 0)

CUT(matrix_filter_block, MATRIX, 0)
CUT(matrix_filter_vertical_block, MATRIX, 1)
PICK(matrix_filter_pick_vector_y, VECTOR, 1)
PICK_ELEMENT(matrix_filter_pick_variable)

CUT(block_filter_block, BLOCK, 0)
CUT(block_filter_vertical_block, BLOCK, 1)
CUT(block_filter_depth_block, BLOCK, 2)
PICK(block_filter_pick_matrix_y, MATRIX, 1)
PICK(block_filter_pick_matrix_z, MATRIX, 2)
PICK_ELEMENT(block_filter_pick_variable)

CUT(tensor_filter_block, TENSOR, 0)
CUT(tensor_filter_vertical_block, TENSOR, 1)
CUT(tensor_filter_depth_block, TENSOR, 2)
CUT(tensor_filter_time_block, TENSOR, 3)
PICK(tensor_filter_pick_block_y, BLOCK, 1)
PICK(tensor_filter_pick_block_z, BLOCK, 2)
PICK(tensor_filter_pick_block_t, BLOCK, 3)
PICK_ELEMENT(tensor_filter_pick_variable)

CUT(ndim_filter_block, NDIM, f->filter_arg)
CONVERT(ndim_filter_to_tensor, TENSOR)
CONVERT(ndim_filter_to_block, BLOCK)
CONVERT(ndim_filter_to_matrix, MATRIX)
CONVERT(ndim_filter_to_vector, VECTOR)
FILTER(ndim_filter_to_variable, VARIABLE, hd_sp_read_array(parent))
PICK(ndim_filter_pick_ndim, NDIM, f->filter_arg)
PICK(ndim_filter_5d_pick_tensor, TENSOR, f->filter_arg)
PICK(ndim_filter_4d_pick_block, BLOCK, f->filter_arg)
PICK(ndim_filter_3d_pick_matrix, MATRIX, f->filter_arg)
PICK(ndim_filter_2d_pick_vector, VECTOR, f->filter_arg)
PICK(ndim_filter_1d_pick_variable, VARIABLE, f->filter_arg)
PICK_ELEMENT(ndim_filter_pick_variable)

#define CHILD_OPS(name, kind)                                                                          \
    struct starpu_data_interface_ops *starpu_##name##_child_ops(struct starpu_data_filter *f, unsigned index) \
    {                                                                                                  \
        (void)f, (void)index;                                                                          \
        return &starpu_interface_##kind##_ops;                                                         \
    }
#define PICKED_OPS(parent, kind) CHILD_OPS(parent##_filter_pick_##kind, kind)
#define NDIM_OPS(kind) PICKED_OPS(ndim, kind) CHILD_OPS(ndim_filter_to_##kind, kind)

PICKED_OPS(vector, variable)
PICKED_OPS(matrix, variable) PICKED_OPS(matrix, vector)
PICKED_OPS(block, variable) PICKED_OPS(block, matrix)
PICKED_OPS(tensor, variable) PICKED_OPS(tensor, block)
NDIM_OPS(variable) NDIM_OPS(vector) NDIM_OPS(matrix) NDIM_OPS(block) NDIM_OPS(tensor)
CHILD_OPS(bcsr_filter_canonical_block, matrix)

/* A child's row pointers are its parent's own, so they count from its `firstentry`. */
#define CUT_ROWS(kind, entry_bytes)                                                                   \
    void starpu_##kind##_filter_vertical_block(void *parent, void *child, struct starpu_data_filter *f, \
                                               unsigned index, unsigned count)                        \
    {                                                                                                 \
        struct starpu_##kind##_interface *whole = parent, *rows = child;                              \
        size_t first;                                                                                 \
        (void)f;                                                                                      \
        *rows = *whole;                                                                               \
        starpu_filter_nparts_compute_chunk_size_and_offset(whole->nrow, count, 1, index, 1, &rows->nrow, &first); \
        rows->ram_rowptr = rows->rowptr += first;                                                     \
        rows->firstentry = rows->rowptr[0];                                                           \
        rows->nnz = rows->rowptr[rows->nrow] - rows->firstentry;                                      \
        rows->ram_colind = rows->colind += rows->firstentry - whole->firstentry;                      \
        rows->nzval += (rows->firstentry - whole->firstentry) * (entry_bytes);                        \
    }
CUT_ROWS(csr, whole->elemsize)
CUT_ROWS(bcsr, whole->elemsize * whole->r * whole->c)
    // clang-format on

    void starpu_bcsr_filter_canonical_block(void *parent, void *child, struct starpu_data_filter *f,
                                            unsigned index, unsigned count)
{
    const struct starpu_bcsr_interface *whole = parent;
    hd_sp_array block = {
        whole->nzval,       whole->nzval, .elemsize = whole->elemsize, .dims = 2, .n = {whole->c, whole->r},
        .ld = {1, whole->c}};
    (void)f, (void)count;
    hd_sp_advance(&block, index * hd_sp_array_bytes(&block));
    give(child, STARPU_MATRIX_INTERFACE_ID, block);
}

unsigned starpu_bcsr_filter_canonical_block_get_nchildren(struct starpu_data_filter *f,
                                                          starpu_data_handle_t parent)
{
    (void)f;
    return starpu_bcsr_get_nnz(parent);
}
