#include "cover.h"

/* Lists the dimensions along which the address changes, the shortest stride first, and gives how many. */
static int moving_dimensions(const hp_strided *array, int order[NPY_MAXDIMS])
{
    int count = 0;
    for (int d = 0; d < array->dims; d++) {
        if (array->extent[d] < 2 || !array->stride[d])
            continue;
        int place = count++;
        for (; place && labs(array->stride[order[place - 1]]) > labs(array->stride[d]); place--)
            order[place] = order[place - 1];
        order[place] = d;
    }
    return count;
}

static bool is_made_of(hp_span span, const hp_strided *array)
{
    size_t element = (size_t)array->element;
    return (span.high - span.low) % element == 0 && ((uintptr_t)array->data - span.low) % element == 0;
}

heddle_tensor hp_shape_for(hp_span span, const hp_strided *root, const hp_strided *view)
{
    const hp_strided *wider = view->element > root->element && is_made_of(span, view) ? view : root;
    heddle_tensor home = {.ptr = (void *)span.low,
                          .element_size = is_made_of(span, wider) ? (size_t)wider->element : 1};
    int of_root[NPY_MAXDIMS], of_view[NPY_MAXDIMS];
    int root_count = moving_dimensions(root, of_root), view_count = moving_dimensions(view, of_view);
    bool reshaped = view_count > root_count;
    size_t bytes = span.high - span.low, pitch = home.element_size;
    for (int i = 1; i < (reshaped ? view_count : root_count) && home.dims < HEDDLE_MAX_DIMS - 1; i++) {
        size_t next = (size_t)labs(reshaped ? view->stride[of_view[i]] : root->stride[of_root[i]]);
        if (next > pitch && next % pitch == 0 && bytes % next == 0) {
            home.extent[home.dims++] = next / pitch;
            pitch = next;
        }
    }
    home.extent[home.dims++] = bytes / pitch;
    return home;
}

static bool repeats_elements(const heddle_tensor *tensor)
{
    npy_intp extent[HEDDLE_MAX_DIMS], stride[HEDDLE_MAX_DIMS], reach = 1;
    for (uint32_t d = 0; d < tensor->dims; d++) {
        extent[d] = (npy_intp)tensor->extent[d];
        stride[d] = tensor->stride[d];
    }
    int order[NPY_MAXDIMS];
    int count = moving_dimensions(
        &(hp_strided){.extent = extent, .stride = stride, .dims = (int)tensor->dims}, order);
    for (int i = 0; i < count; i++) {
        if (labs(stride[order[i]]) < reach)
            return true;
        reach += labs(stride[order[i]]) * (extent[order[i]] - 1);
    }
    return false;
}

/* Keeps the view's `most` outer dimensions that step by whole elements. The others and the view's own element
 * lie in a run of consecutive elements, which is the cover's first dimension if it has several. */
static void cover_with(const hp_strided *view, const heddle_tensor *home, int most, bool keeps_units,
                       heddle_tensor *cover, hp_axis *axes)
{
    npy_intp element = (npy_intp)home->element_size, start = view->data - (char *)home->ptr;
    npy_intp low = start, high = start + view->element;
    int kept = 0;
    for (int d = 0; d < view->dims; d++) {
        npy_intp extent = view->extent[d], stride = view->stride[d];
        bool keeps = kept < most && (extent == 1 ? keeps_units : stride && stride % element == 0);
        axes[d] = (hp_axis){extent, stride, keeps ? kept++ : -1};
        if (!keeps)
            *(stride < 0 ? &low : &high) += stride * (extent - 1);
    }
    npy_intp first = low / element, run = (high + element - 1) / element - first;
    *cover = (heddle_tensor){.ptr = (char *)home->ptr + first * element,
                             .element_size = home->element_size,
                             .dims = (uint32_t)(kept + (run > 1 || !kept)),
                             .extent = {(size_t)run},
                             .stride = {1}};
    for (hp_axis *axis = axes; axis < axes + view->dims; axis++)
        if (axis->dimension >= 0) {
            axis->dimension = (int)cover->dims - 1 - axis->dimension;
            cover->extent[axis->dimension] = (size_t)axis->extent;
            cover->stride[axis->dimension] = axis->extent == 1 ? 1 : axis->stride / element;
        }
}

static bool could_be_exact(const hp_strided *view, const heddle_tensor *home)
{
    bool could = view->dims <= HEDDLE_MAX_DIMS && (size_t)view->element == home->element_size &&
                 (view->data - (char *)home->ptr) % view->element == 0;
    for (int d = 0; d < view->dims && could; d++)
        could = view->extent[d] == 1 || (view->stride[d] && view->stride[d] % view->element == 0);
    return could;
}

bool hp_cover(const hp_strided *view, const heddle_tensor *home, heddle_tensor *cover, hp_axis *axes)
{
    bool exact = could_be_exact(view, home);
    cover_with(view, home, exact ? HEDDLE_MAX_DIMS : HEDDLE_MAX_DIMS - 1, exact, cover, axes);
    if (!repeats_elements(cover))
        return exact;
    cover_with(view, home, 0, false, cover, axes);
    return false;
}
