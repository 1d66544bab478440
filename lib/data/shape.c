/* Checks shapes, and turns views and tensors into each other. */
#include "data/shape.h"

#include "base/error.h"

#include <stdlib.h>

static bool overflows(size_t *sum, size_t a, size_t b)
{
    size_t product;
    return __builtin_mul_overflow(a, b, &product) || __builtin_add_overflow(*sum, product, sum) ||
           *sum > PTRDIFF_MAX / 2;
}

static int fail_too_large(const heddle_view *view)
{
    return heddle_fail(HEDDLE_BAD_ARGUMENT, "the size of %zu x %zu x %zu elements of %zu bytes overflows",
                       view->rows, view->cols, view->layers, view->element_size);
}

static int check_element(size_t element_size)
{
    return element_size ? 0 : heddle_fail(HEDDLE_BAD_ARGUMENT, "the size of an element cannot be 0");
}

int hd_shape_of_view(hd_shape *shape, const heddle_view *given, uint32_t dims)
{
    size_t plane = 0, span = 0;
    *shape = (hd_shape){.view = *given, .dims = dims};
    heddle_view *view = &shape->view;
    if (check_element(view->element_size))
        return HEDDLE_BAD_ARGUMENT;
    if (!view->ld)
        view->ld = view->rows;
    if (view->ld < view->rows)
        return heddle_fail(HEDDLE_BAD_ARGUMENT, "a leading dimension of %zu is less than the %zu rows",
                           view->ld, view->rows);
    if (overflows(&plane, view->ld, view->cols))
        return fail_too_large(view);
    if (!view->plane)
        view->plane = plane;
    if (!view->rows || !view->cols || !view->layers)
        return 0;
    size_t elements = plane - (view->ld - view->rows);
    if (view->plane < elements)
        return heddle_fail(HEDDLE_BAD_ARGUMENT,
                           "a plane of %zu is less than the %zu elements that a layer spans", view->plane,
                           elements);
    if (overflows(&elements, view->plane, view->layers - 1) || overflows(&span, elements, view->element_size))
        return fail_too_large(view);
    return 0;
}

static size_t length_of(ptrdiff_t stride)
{
    return stride < 0 ? -(size_t)stride : (size_t)stride;
}

int hd_axes_in_order(const heddle_tensor *tensor, int axes[HEDDLE_MAX_DIMS])
{
    int count = 0;
    for (int d = 0; d < (int)tensor->dims; d++) {
        if (tensor->extent[d] <= 1)
            continue;
        int place = count++;
        for (; place && length_of(tensor->stride[axes[place - 1]]) > length_of(tensor->stride[d]); place--)
            axes[place] = axes[place - 1];
        axes[place] = d;
    }
    return count;
}

static bool is_empty(const heddle_tensor *tensor)
{
    for (uint32_t d = 0; d < tensor->dims; d++)
        if (!tensor->extent[d])
            return true;
    return false;
}

ptrdiff_t hd_lead_of(const heddle_tensor *tensor)
{
    ptrdiff_t lead = 0;
    for (uint32_t d = 0; d < tensor->dims && !is_empty(tensor); d++)
        lead -= tensor->stride[d] < 0 ? tensor->stride[d] * (ptrdiff_t)(tensor->extent[d] - 1) : 0;
    return lead;
}

void hd_shift_tensor(heddle_tensor *tensor, ptrdiff_t elements)
{
    ptrdiff_t bytes = elements * (ptrdiff_t)tensor->element_size;
    if (tensor->ptr)
        tensor->ptr = (char *)tensor->ptr + bytes;
    else
        tensor->offset += (size_t)bytes;
}

void hd_make_dense(heddle_tensor *tensor)
{
    size_t stride = 1;
    for (uint32_t d = 0; d < tensor->dims && d < HEDDLE_MAX_DIMS; stride *= tensor->extent[d++])
        tensor->stride[d] = (ptrdiff_t)stride;
}

int hd_check_tensor(const heddle_tensor *tensor, size_t *bytes)
{
    *bytes = 0;
    if (tensor->dims > HEDDLE_MAX_DIMS)
        return heddle_fail(HEDDLE_BAD_ARGUMENT, "an array has at most %d dimensions, not %u", HEDDLE_MAX_DIMS,
                           tensor->dims);
    if (check_element(tensor->element_size) || is_empty(tensor))
        return tensor->element_size ? 0 : HEDDLE_BAD_ARGUMENT;
    size_t elements = 1, span = 1, span_bytes = 0;
    bool too_large = false;
    for (uint32_t d = 0; d < tensor->dims; d++)
        too_large |= __builtin_mul_overflow(elements, tensor->extent[d], &elements);
    int axes[HEDDLE_MAX_DIMS];
    for (int i = 0, count = hd_axes_in_order(tensor, axes); i < count && !too_large; i++) {
        size_t step = length_of(tensor->stride[axes[i]]);
        if (step < span)
            return heddle_fail(
                HEDDLE_BAD_ARGUMENT,
                "its elements overlap or interleave: dimension %d has a stride of %td, and the "
                "faster ones span %zu",
                axes[i], tensor->stride[axes[i]], span);
        too_large = overflows(&span, step, tensor->extent[axes[i]] - 1);
    }
    if (too_large || overflows(&span_bytes, span, tensor->element_size))
        return heddle_fail(HEDDLE_BAD_ARGUMENT, "the size of an array of %u dimensions overflows",
                           tensor->dims);
    *bytes = elements * tensor->element_size;
    return 0;
}

static bool is_flat(const heddle_tensor *tensor)
{
    ptrdiff_t last = 0;
    for (uint32_t d = 0; d < tensor->dims; d++) {
        if (d >= 3 && tensor->extent[d] != 1)
            return false;
        if (tensor->extent[d] <= 1 || is_empty(tensor))
            continue;
        if (d ? tensor->stride[d] <= last : tensor->stride[d] != 1)
            return false;
        last = tensor->stride[d];
    }
    return true;
}

static size_t extent_at(const heddle_tensor *tensor, uint32_t d)
{
    return d < tensor->dims ? tensor->extent[d] : 1;
}

/* A dimension of one element may have any stride, or none. */
static size_t stride_at(const heddle_tensor *tensor, uint32_t d, size_t least, size_t usual)
{
    return d < tensor->dims && tensor->stride[d] >= (ptrdiff_t)least ? (size_t)tensor->stride[d] : usual;
}

heddle_view hd_view_of_tensor(const heddle_tensor *tensor)
{
    heddle_view view = {.ptr = tensor->ptr,
                        .buffer = tensor->buffer,
                        .offset = tensor->ptr || tensor->buffer ? tensor->offset : 0,
                        .element_size = tensor->element_size,
                        .rows = extent_at(tensor, 0),
                        .cols = extent_at(tensor, 1),
                        .layers = extent_at(tensor, 2),
                        .first_row = tensor->first[0],
                        .first_col = tensor->first[1],
                        .first_layer = tensor->first[2]};
    view.ld = stride_at(tensor, 1, view.rows, view.rows);
    view.plane =
        stride_at(tensor, 2, view.cols ? view.ld * (view.cols - 1) + view.rows : 0, view.ld * view.cols);
    return view;
}

/* Takes out the padding, and keeps the order and signs of the strides. */
static heddle_tensor packed(heddle_tensor tensor)
{
    if (is_flat(&tensor) || is_empty(&tensor)) {
        hd_make_dense(&tensor);
        return tensor;
    }
    int axes[HEDDLE_MAX_DIMS], count = hd_axes_in_order(&tensor, axes);
    ptrdiff_t stride = 1;
    for (int i = 0; i < count; stride *= (ptrdiff_t)tensor.extent[axes[i++]])
        tensor.stride[axes[i]] = tensor.stride[axes[i]] < 0 ? -stride : stride;
    for (uint32_t d = 0; d < tensor.dims; d++)
        tensor.stride[d] = tensor.extent[d] > 1 ? tensor.stride[d] : stride;
    return tensor;
}

int hd_shape_with_form(hd_shape *shape, const heddle_tensor *home, ptrdiff_t start, const ptrdiff_t *in_root,
                       ptrdiff_t start_in_root)
{
    hd_form *form = calloc(1, sizeof *form + home->dims * sizeof *form->axes);
    if (!form)
        return hd_no_memory();
    heddle_tensor own = packed(*home);
    size_t elements = 1;
    for (uint32_t d = 0; d < home->dims; elements *= home->extent[d++])
        form->axes[d] = (hd_axis){
            home->extent[d], home->first[d], home->extent[d], {home->stride[d], in_root[d], own.stride[d]}};
    form->flat = is_flat(home);
    form->start[HD_AT_HOME] = start;
    form->start[HD_IN_DENSE_ROOT] = start_in_root;
    form->start[HD_IN_OWN_BLOCK] = hd_lead_of(&own);
    *shape = (hd_shape){hd_view_of_tensor(home), form, home->dims};
    if (!form->flat) {
        shape->view.rows = shape->view.ld = shape->view.plane = elements;
        shape->view.cols = shape->view.layers = 1;
    }
    return 0;
}

int hd_shape_of_tensor(hd_shape *shape, const heddle_tensor *given)
{
    heddle_tensor tensor = *given, dense = *given;
    bool has_home = tensor.ptr || tensor.buffer, has_strides = false, is_dense = true;
    hd_make_dense(&dense);
    for (uint32_t d = 0; d < tensor.dims && d < HEDDLE_MAX_DIMS; d++) {
        has_strides |= tensor.stride[d] != 0;
        is_dense &= tensor.stride[d] == dense.stride[d];
    }
    size_t bytes;
    int status = hd_check_tensor(has_strides ? &tensor : &dense, &bytes);
    if (status)
        return status;
    if (tensor.flags & ~(uint32_t)HEDDLE_RESIZABLE)
        return heddle_fail(HEDDLE_BAD_ARGUMENT, "the flags %#x of an array are not known", tensor.flags);
    if (tensor.flags && (has_home || (has_strides && !is_dense)))
        return heddle_fail(HEDDLE_BAD_ARGUMENT, "a resizable array has no home, and no strides");
    tensor = !has_strides ? dense : has_home ? tensor : packed(tensor);
    if (is_flat(&tensor) && tensor.dims <= 3 && !tensor.flags) {
        *shape = (hd_shape){.view = hd_view_of_tensor(&tensor), .dims = tensor.dims};
        return 0;
    }
    dense = packed(tensor);
    if (!(status =
              hd_shape_with_form(shape, &tensor, hd_lead_of(&tensor), dense.stride, hd_lead_of(&dense))) &&
        tensor.flags) {
        shape->form->resizable = true;
        shape->form->flat &= tensor.dims <= 3;
    }
    return status;
}

heddle_tensor hd_shape_tensor(const hd_shape *shape, enum hd_lie lie)
{
    const heddle_view *view = &shape->view;
    const hd_form *form = shape->form;
    bool at_home = lie == HD_AT_HOME && (view->ptr || view->buffer);
    heddle_tensor tensor = {.element_size = view->element_size, .dims = shape->dims};
    if (form) {
        tensor.flags = form->resizable ? HEDDLE_RESIZABLE : 0;
        tensor.offset = (size_t)form->start[lie] * view->element_size;
        for (uint32_t d = 0; d < shape->dims; d++) {
            tensor.extent[d] = form->axes[d].extent;
            tensor.first[d] = form->axes[d].first;
            tensor.stride[d] = form->axes[d].stride[lie];
        }
    } else {
        const size_t extent[] = {view->rows, view->cols, view->layers},
                     first[] = {view->first_row, view->first_col, view->first_layer},
                     stride[] = {1, at_home ? view->ld : view->rows,
                                 at_home ? view->plane : view->rows * view->cols};
        for (uint32_t d = 0; d < shape->dims && d < 3; d++) {
            tensor.extent[d] = extent[d];
            tensor.first[d] = first[d];
            tensor.stride[d] = (ptrdiff_t)stride[d];
        }
    }
    if (at_home) {
        tensor.ptr = view->ptr;
        tensor.buffer = view->buffer;
        tensor.offset = view->offset;
    }
    return tensor;
}

heddle_tensor hd_present_tensor(const hd_shape *shape)
{
    heddle_tensor tensor = hd_shape_tensor(shape, HD_IN_OWN_BLOCK);
    if (!hd_is_resizable(shape))
        return tensor;
    for (uint32_t d = 0; d < shape->dims; d++)
        tensor.extent[d] = shape->form->axes[d].length;
    hd_make_dense(&tensor);
    return tensor;
}
