/* Makes slices and tiles, and finds them again. */
#include "base/random.h"
#include "graph/internal.h"

#include <string.h>

enum { MOST_TILES = 1 << 24, DEEPEST = 64 };

static hd_node *first_with_hash(const hd_node *root, uint64_t hash)
{
    return root->bucket_count ? root->slices[hash & (root->bucket_count - 1)] : NULL;
}

static void insert(hd_node **buckets, size_t count, hd_node *slice)
{
    slice->next = buckets[slice->hash & (count - 1)];
    buckets[slice->hash & (count - 1)] = slice;
}

static bool make_room(hd_node *root)
{
    if (root->slice_count < root->bucket_count)
        return true;
    size_t count = root->bucket_count ? 4 * root->bucket_count : 8;
    hd_node **buckets = calloc(count, sizeof *buckets);
    if (!buckets)
        return false;
    HD_EACH_SLICE (slice, root)
        insert(buckets, count, slice);
    free(root->slices);
    root->slices = buckets;
    root->bucket_count = count;
    return true;
}

static int check_sliceable(const hd_node *node)
{
    int depth = 0;
    for (const hd_datum *above = node->datum.parent; above; above = above->parent)
        depth++;
    if (node->datum.layout || node->reduces || hd_is_resizable(&node->datum.shape))
        return heddle_fail(HEDDLE_UNSUPPORTED, "only arrays of a fixed size can be cut into slices or tiles");
    return depth < DEEPEST ? 0 : heddle_fail(HEDDLE_BAD_ARGUMENT, "slices nest at most %d deep", DEEPEST);
}

/* A tile's body may count on the padding of its home alone, unless it has none in its root either. */
static int make(hd_submitter *by, hd_node *parent, const heddle_tensor *view, uint64_t hash, bool is_tile,
                hd_node **made)
{
    hd_node *root = hd_root_of(parent);
    hd_shape shape;
    int status = check_sliceable(parent);
    if (status || (status = hd_shape_of_subview(&shape, &root->datum.shape, view)))
        return status;
    shape.form->strays |= !is_tile;
    bool has_elements = hd_shape_bytes(&shape);
    if (has_elements && parent != root &&
        !(parent->datum.bytes && hd_box_contains(hd_box_of(&parent->datum), &shape.form->box)))
        status = heddle_fail(HEDDLE_BAD_ARGUMENT, "it has elements that are not its parent's");
    else if (!make_room(root) || (has_elements && (hd_store_open_directory(by->graph->store, &root->datum) ||
                                                   hd_open_overlaps(by->graph, root, &root->history))))
        status = hd_no_memory();
    if (status) {
        free(shape.form);
        return status;
    }
    if ((status = hd_add_slice(by->graph, parent, &shape, made)))
        return status;
    (*made)->hash = hash;
    (*made)->datum.is_tile = is_tile;
    insert(root->slices, root->bucket_count, *made);
    root->slice_count++;
    return 0;
}

static uint64_t hash_words(uint64_t hash, const size_t *words, size_t count)
{
    for (size_t i = 0; i < count; i++)
        hash = (hash + words[i]) * 0x9e3779b97f4a7c15U;
    return hd_mix(hash);
}

static bool is_view(const hd_node *slice, const hd_node *parent, const heddle_tensor *view)
{
    if (slice->datum.parent != &parent->datum || slice->datum.is_tile ||
        slice->datum.shape.dims != view->dims)
        return false;
    heddle_tensor own = hd_shape_tensor(&slice->datum.shape, HD_AT_HOME);
    for (uint32_t d = 0; d < view->dims; d++)
        if (own.extent[d] != view->extent[d] || own.stride[d] != view->stride[d] ||
            own.first[d] != view->first[d])
            return false;
    return own.ptr == view->ptr && own.buffer == view->buffer && own.element_size == view->element_size &&
           (own.offset == view->offset || !slice->datum.bytes);
}

static int find_view(hd_submitter *by, hd_node *parent, const heddle_tensor *view, hd_node **slice)
{
    size_t dims = view->dims < HEDDLE_MAX_DIMS ? view->dims : HEDDLE_MAX_DIMS;
    uint64_t hash = hash_words((uintptr_t)parent + (uintptr_t)view->ptr + view->offset, view->extent, dims);
    for (size_t d = 0; d < dims; d++)
        hash = hd_mix(hash + (size_t)view->stride[d]);
    for (*slice = first_with_hash(hd_root_of(parent), hash); *slice; *slice = (*slice)->next)
        if ((*slice)->hash == hash && is_view(*slice, parent, view))
            return 0;
    return make(by, parent, view, hash, false, slice);
}

int hd_slice_at_box(hd_submitter *by, hd_node *root, const hd_box *box, hd_node **slice)
{
    size_t first[HEDDLE_MAX_DIMS], extent[HEDDLE_MAX_DIMS];
    heddle_tensor view;
    hd_cut_box(&root->datum.shape, box, first, extent);
    int status = hd_cut_slice(&root->datum.shape, first, extent, NULL, &view);
    return status ? status : find_view(by, root, &view, slice);
}

static int give_handle(const hd_submitter *by, int status, const hd_node *parent, const hd_node *slice,
                       heddle_data *handle)
{
    char label[HD_LABEL_SIZE];
    if (status || !slice)
        return hd_fail_within(status, "a slice of %s was refused",
                              hd_store_label(by->graph->store, &parent->datum, label));
    *handle = slice->datum.handle;
    return 0;
}

int hd_graph_slice(hd_submitter *by, heddle_data data, const size_t *first, const size_t *extent,
                   const ptrdiff_t *step, heddle_data *handle)
{
    hd_node *parent, *slice = NULL;
    heddle_tensor view;
    int status = hd_find_owned(by, data, by->body, &parent);
    if (status)
        return status;
    if (!(status = hd_cut_slice(&parent->datum.shape, first, extent, step, &view)))
        status = find_view(by, parent, &view, &slice);
    return give_handle(by, status, parent, slice, handle);
}

int hd_graph_subview(hd_submitter *by, heddle_data data, const heddle_tensor *view, heddle_data *handle)
{
    hd_node *parent, *slice = NULL;
    int status = hd_find_owned(by, data, by->body, &parent);
    if (status)
        return status;
    status = view->flags ? heddle_fail(HEDDLE_BAD_ARGUMENT, "a view has no flags")
                         : find_view(by, parent, view, &slice);
    return give_handle(by, status, parent, slice, handle);
}

static size_t length_along(const hd_shape *shape, int d)
{
    if (shape->form)
        return (uint32_t)d < shape->dims ? shape->form->axes[d].extent : 1;
    return d == 0 ? shape->view.rows : d == 1 ? shape->view.cols : shape->view.layers;
}

/* A body's cut is the program's too, unless later tasks may count on another. */
int hd_graph_partition(hd_submitter *by, heddle_data data, const size_t extents[3])
{
    assert(hd_graph_is_locked(by, HD_LOCKS_SHARD));
    hd_node *node;
    int status = hd_resolve(by, data, &node);
    if (status || (status = hd_find_owned(by, data, by->body, &node)) || (status = check_sliceable(node)))
        return status;
    size_t cut[3], count = 1;
    for (int d = 0; d < 3; d++) {
        size_t length = length_along(&node->datum.shape, d);
        cut[d] = extents[d] && extents[d] < length ? extents[d] : length;
        if (__builtin_mul_overflow(count, length ? (length - 1) / cut[d] + 1 : 1, &count) ||
            count > MOST_TILES)
            return heddle_fail(HEDDLE_BAD_ARGUMENT, "a datum can be cut into at most %d tiles", MOST_TILES);
    }
    hd_history *histories[] = {hd_history_of(by, node), node->history.is_cut ? NULL : &node->history};
    for (int i = 0; i < 2 && histories[i]; i++) {
        histories[i]->is_cut = true;
        memcpy(histories[i]->cut, cut, sizeof cut);
    }
    return 0;
}

static int make_tile(hd_submitter *by, hd_node *parent, const size_t cut[3], const size_t place[3],
                     uint64_t hash, hd_node **tile)
{
    heddle_tensor view = hd_shape_tensor(&parent->datum.shape, HD_AT_HOME);
    size_t first[HEDDLE_MAX_DIMS] = {0}, extent[HEDDLE_MAX_DIMS];
    memcpy(extent, view.extent, sizeof extent);
    for (int d = 0; d < 3; d++) {
        size_t length = length_along(&parent->datum.shape, d);
        if (place[d] > (length ? (length - 1) / cut[d] : 0))
            return HEDDLE_BAD_ARGUMENT;
        first[d] = place[d] * cut[d];
        extent[d] = length - first[d] < cut[d] ? length - first[d] : cut[d];
    }
    int status = hd_cut_slice(&parent->datum.shape, first, extent, NULL, &view);
    if (status || (status = make(by, parent, &view, hash, true, tile)))
        return status;
    memcpy((*tile)->datum.place, place, sizeof(*tile)->datum.place);
    memcpy((*tile)->tile_extents, cut, sizeof(*tile)->tile_extents);
    return 0;
}

static bool same_words(const size_t a[3], const size_t b[3])
{
    return a[0] == b[0] && a[1] == b[1] && a[2] == b[2];
}

int hd_graph_tile(hd_submitter *by, heddle_data data, const size_t place[3], heddle_data *handle)
{
    assert(hd_graph_is_locked(by, HD_LOCKS_SHARD));
    hd_node *parent, *tile = NULL;
    char label[HD_LABEL_SIZE];
    int status = hd_find_owned(by, data, by->body, &parent);
    if (status)
        return status;
    /* A body keeps the cut that it first saw, since the program may cut the datum anew meanwhile. */
    hd_history *history = hd_is_own(by, parent) ? NULL : hd_body_history(by->body, parent);
    if (!history)
        history = &parent->history;
    if (!history->is_cut && (history->is_cut = parent->history.is_cut))
        memcpy(history->cut, parent->history.cut, sizeof history->cut);
    uint64_t hash = hash_words((uintptr_t)parent + history->cut[0] + (history->cut[1] << 32), place, 3);
    for (tile = first_with_hash(hd_root_of(parent), hash); tile; tile = tile->next)
        if (tile->hash == hash && tile->datum.is_tile && tile->datum.parent == &parent->datum &&
            same_words(tile->datum.place, place) && same_words(tile->tile_extents, history->cut))
            break;
    status = tile              ? 0
             : history->is_cut ? make_tile(by, parent, history->cut, place, hash, &tile)
                               : HEDDLE_BAD_ARGUMENT;
    if (status == HEDDLE_BAD_ARGUMENT)
        return heddle_fail(status, "%s has no tile (%zu, %zu, %zu)",
                           hd_store_label(by->graph->store, &parent->datum, label), place[0], place[1],
                           place[2]);
    return give_handle(by, status, parent, tile, handle);
}
