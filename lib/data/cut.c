/* Works out which of its root's elements a slice or another view has. */
#include "data/shape.h"

#include <stdlib.h>

hd_grid hd_grid_of(const hd_shape *root)
{
    heddle_tensor home = hd_shape_tensor(root, HD_AT_HOME);
    int axes[HEDDLE_MAX_DIMS], count = hd_axes_in_order(&home, axes);
    hd_grid grid = {.box = {.rank = count ? count : 1, .end = {1}}, .pitch = {1}};
    for (int i = 0; i < count; i++) {
        grid.box.end[i] = home.extent[axes[i]];
        grid.pitch[i] = (size_t)labs(home.stride[axes[i]]);
    }
    return grid;
}

int hd_cut_slice(const hd_shape *parent, const size_t *first, const size_t *extent, const ptrdiff_t *step,
                 heddle_tensor *view)
{
    *view = hd_shape_tensor(parent, HD_AT_HOME);
    bool empty = false;
    ptrdiff_t skip = 0;
    for (uint32_t d = 0; d < view->dims; d++) {
        ptrdiff_t apart = step ? step[d] : 1;
        size_t whole = view->extent[d], length = apart < 0 ? -(size_t)apart : (size_t)apart;
        if (!apart)
            return heddle_fail(HEDDLE_BAD_ARGUMENT, "the step in dimension %u is 0", d);
        if (extent[d]
                ? first[d] >= whole || extent[d] - 1 > (apart < 0 ? first[d] : whole - 1 - first[d]) / length
                : first[d] > whole)
            return heddle_fail(HEDDLE_BAD_ARGUMENT,
                               "%zu elements from %zu in steps of %td do not fit in the %zu of dimension %u",
                               extent[d], first[d], apart, whole, d);
        empty |= !extent[d];
        skip += extent[d] ? (ptrdiff_t)first[d] * view->stride[d] : 0;
        view->extent[d] = extent[d];
        view->first[d] += first[d];
        view->stride[d] *= extent[d] > 1 ? apart : 1;
    }
    hd_shift_tensor(view, empty ? 0 : skip);
    return 0;
}

void hd_cut_box(const hd_shape *root, const hd_box *box, size_t *first, size_t *extent)
{
    heddle_tensor home = hd_shape_tensor(root, HD_AT_HOME);
    for (uint32_t d = 0; d < home.dims; d++) {
        first[d] = 0;
        extent[d] = 1;
    }
    int axes[HEDDLE_MAX_DIMS];
    for (int a = 0, count = hd_axes_in_order(&home, axes); a < count; a++) {
        first[axes[a]] = home.stride[axes[a]] < 0 ? home.extent[axes[a]] - box->end[a] : box->first[a];
        extent[axes[a]] = box->end[a] - box->first[a];
    }
}

/* The place of the element at an offset from the lowest. False if none is there. */
static bool locate(const hd_grid *grid, ptrdiff_t offset, ptrdiff_t *place)
{
    if (offset < 0)
        return false;
    for (int d = grid->box.rank; d--;) {
        place[d] = offset / (ptrdiff_t)grid->pitch[d];
        offset %= (ptrdiff_t)grid->pitch[d];
        if (place[d] >= (ptrdiff_t)grid->box.end[d])
            return false;
    }
    return !offset;
}

/* A view as straight lines through a grid. */
typedef struct path {
    ptrdiff_t origin[HEDDLE_MAX_DIMS];
    ptrdiff_t steps[HEDDLE_MAX_DIMS][HEDDLE_MAX_DIMS]; /* for each of the view's dimensions */
    hd_box box;                                        /* around it */
} path;

/* False if the view leaves the grid, or wraps around one of its axes. */
static bool trace_path(const hd_grid *grid, const heddle_tensor *view, ptrdiff_t start,
                       const ptrdiff_t *stride, path *found)
{
    int rank = grid->box.rank;
    *found = (path){.box.rank = rank};
    if (!locate(grid, start, found->origin))
        return false;
    for (uint32_t d = 0; d < view->dims; d++) {
        if (view->extent[d] > 1 && !locate(grid, start + stride[d], found->steps[d]))
            return false;
        for (int a = 0; a < rank && view->extent[d] > 1; a++)
            found->steps[d][a] -= found->origin[a];
    }
    for (int a = 0; a < rank; a++) {
        ptrdiff_t ends[2] = {found->origin[a], found->origin[a]}, reach;
        for (uint32_t d = 0; d < view->dims; d++)
            if (__builtin_mul_overflow(found->steps[d][a], view->extent[d] - 1, &reach) ||
                __builtin_add_overflow(ends[reach > 0], reach, &ends[reach > 0]))
                return false;
        if (ends[0] < 0 || ends[1] >= (ptrdiff_t)grid->box.end[a])
            return false;
        found->box.first[a] = (size_t)ends[0];
        found->box.end[a] = (size_t)ends[1] + 1;
    }
    return true;
}

static hd_grid without_padding(hd_grid grid)
{
    size_t pitch = 1;
    for (int a = 0; a < grid.box.rank; pitch *= grid.box.end[a++])
        grid.pitch[a] = pitch;
    return grid;
}

/* Axes with no padding between them count as one, around which a reshape may wrap. */
static hd_grid fold(const hd_grid *grid)
{
    hd_grid folded = {.box = {.rank = 1, .end = {grid->box.end[0]}}, .pitch = {grid->pitch[0]}};
    for (int a = 1, last = 0; a < grid->box.rank; a++) {
        if (grid->pitch[a] == folded.pitch[last] * folded.box.end[last]) {
            folded.box.end[last] *= grid->box.end[a];
        } else {
            last = folded.box.rank++;
            folded.box.end[last] = grid->box.end[a];
            folded.pitch[last] = grid->pitch[a];
        }
    }
    return folded;
}

static ptrdiff_t dot(const hd_grid *grid, const ptrdiff_t *place)
{
    ptrdiff_t offset = 0;
    for (int a = 0; a < grid->box.rank; a++)
        offset += place[a] * (ptrdiff_t)grid->pitch[a];
    return offset;
}

/* The least box that has all elements from one offset to another in a dense grid. */
static hd_box box_around(const hd_grid *dense, ptrdiff_t lowest, ptrdiff_t highest)
{
    hd_box box = dense->box;
    ptrdiff_t low[HEDDLE_MAX_DIMS] = {0}, high[HEDDLE_MAX_DIMS] = {0};
    locate(dense, lowest, low);
    locate(dense, highest, high);
    for (int a = box.rank; a--;) {
        box.first[a] = (size_t)low[a];
        box.end[a] = (size_t)high[a] + 1;
        if (low[a] != high[a])
            break;
    }
    return box;
}

/* A view with as many elements as its box has them all, and its own block is then a dense copy of the box. */
static void find_box(hd_form *form, const hd_grid *dense, heddle_tensor view, const ptrdiff_t *stride,
                     size_t elements)
{
    path lines;
    ptrdiff_t start = form->start[HD_IN_DENSE_ROOT], span = 0;
    for (uint32_t d = 0; d < view.dims; d++) {
        view.stride[d] = stride[d];
        span += labs(stride[d]) * (ptrdiff_t)(view.extent[d] - 1);
    }
    ptrdiff_t lowest = start - hd_lead_of(&view);
    form->box = trace_path(dense, &view, start, stride, &lines) ? lines.box
                                                                : box_around(dense, lowest, lowest + span);
    form->exact = hd_box_volume(&form->box) == elements;
    form->strays = (size_t)span + 1 == elements;
}

/* In bytes from the lowest element of a home. */
static ptrdiff_t offset_in(const heddle_tensor *home, const heddle_tensor *view)
{
    size_t apart = home->ptr ? (uintptr_t)view->ptr - (uintptr_t)home->ptr : view->offset - home->offset;
    return (ptrdiff_t)(apart + (size_t)hd_lead_of(home) * home->element_size);
}

int hd_shape_of_subview(hd_shape *shape, const hd_shape *root, const heddle_tensor *view)
{
    size_t bytes;
    int status = hd_check_tensor(view, &bytes);
    if (status)
        return status;
    heddle_tensor home = hd_shape_tensor(root, HD_AT_HOME);
    if (view->element_size != home.element_size)
        return heddle_fail(HEDDLE_BAD_ARGUMENT, "its elements have %zu bytes, and the array's have %zu",
                           view->element_size, home.element_size);
    if (!bytes)
        return hd_shape_with_form(shape, view, 0, view->stride, 0);
    hd_grid grid = hd_grid_of(root), folded = fold(&grid), dense = without_padding(folded);
    ptrdiff_t offset = offset_in(&home, view), start = offset / (ptrdiff_t)home.element_size;
    path lines;
    if (!hd_shape_bytes(root) || view->buffer != home.buffer || !view->ptr != !home.ptr ||
        offset % (ptrdiff_t)home.element_size || start > PTRDIFF_MAX / 2 ||
        !trace_path(&folded, view, start, view->stride, &lines))
        return heddle_fail(HEDDLE_BAD_ARGUMENT, "it has elements that are not the array's");
    ptrdiff_t in_root[HEDDLE_MAX_DIMS] = {0};
    for (uint32_t d = 0; d < view->dims; d++)
        in_root[d] = dot(&dense, lines.steps[d]);
    if ((status = hd_shape_with_form(shape, view, start, in_root, dot(&dense, lines.origin))))
        return status;
    dense = without_padding(grid);
    find_box(shape->form, &dense, *view, in_root, bytes / view->element_size);
    return 0;
}
