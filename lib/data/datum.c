/* Arithmetic on shapes. */
#include "data/datum.h"

#include <string.h>

static bool overflows(size_t *sum, size_t a, size_t b)
{
    size_t product;
    return __builtin_mul_overflow(a, b, &product) || __builtin_add_overflow(*sum, product, sum) ||
           *sum > PTRDIFF_MAX / 2;
}

static int fail_too_large(const heddle_view *shape)
{
    return heddle_fail(HEDDLE_BAD_ARGUMENT, "the size of %zu x %zu x %zu elements of %zu bytes overflows",
                       shape->rows, shape->cols, shape->layers, shape->element_size);
}

int hd_shape_complete(heddle_view *shape, size_t *bytes, size_t *span)
{
    size_t plane = 0, elements = 0;
    *bytes = *span = 0;
    if (!shape->element_size)
        return heddle_fail(HEDDLE_BAD_ARGUMENT, "the size of an element cannot be 0");
    if (!shape->ld)
        shape->ld = shape->rows;
    if (shape->ld < shape->rows)
        return heddle_fail(HEDDLE_BAD_ARGUMENT, "a leading dimension of %zu is less than the %zu rows",
                           shape->ld, shape->rows);
    if (overflows(&plane, shape->ld, shape->cols))
        return fail_too_large(shape);
    if (!shape->plane)
        shape->plane = plane;
    if (!shape->rows || !shape->cols || !shape->layers)
        return 0;
    elements = plane - (shape->ld - shape->rows);
    if (shape->plane < elements)
        return heddle_fail(HEDDLE_BAD_ARGUMENT,
                           "a plane of %zu is less than the %zu elements that a layer spans", shape->plane,
                           elements);
    if (overflows(&elements, shape->plane, shape->layers - 1) ||
        overflows(span, elements, shape->element_size))
        return fail_too_large(shape);
    *bytes = shape->rows * shape->cols * shape->layers * shape->element_size;
    return 0;
}

heddle_view hd_shape_part(const heddle_view *parent, const size_t first[3], const size_t extents[3])
{
    heddle_view part = *parent;
    size_t skip = (first[0] + first[1] * parent->ld + first[2] * parent->plane) * parent->element_size;
    if (part.ptr)
        part.ptr = (char *)part.ptr + skip;
    if (part.buffer)
        part.offset += skip;
    part.rows = extents[0];
    part.cols = extents[1];
    part.layers = extents[2];
    part.first_row += first[0];
    part.first_col += first[1];
    part.first_layer += first[2];
    return part;
}

void hd_shape_copy(const heddle_view *to, const heddle_view *from)
{
    size_t size = from->element_size;
    for (size_t k = 0; k < from->layers; k++)
        for (size_t j = 0; j < from->cols; j++)
            memcpy((char *)to->ptr + (j * to->ld + k * to->plane) * size,
                   (char *)from->ptr + (j * from->ld + k * from->plane) * size, from->rows * size);
}
