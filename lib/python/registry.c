#include "registry.h"

#include "dlpack.h"

#include <heddle/cuda.h>
#include <search.h>

void hp_add_garbage(hp_garbage *garbage, PyObject *object)
{
    if (object)
        (void)hd_array_append(*garbage, object); /* or leak it */
}

void hp_drop_garbage(hp_garbage *garbage)
{
    for (size_t i = 0; i < garbage->count; i++)
        Py_DECREF(garbage->at[i]);
    free(garbage->at);
    *garbage = (hp_garbage){0};
}

/* The table of views */

static uint64_t hash_of(const hp_strided *array)
{
    const uint64_t odd = 0x9e3779b97f4a7c15;
    uint64_t hash = (uintptr_t)array->data * odd;
    for (int d = 0; d < array->dims; d++)
        hash = (hash + (uint64_t)array->extent[d] + ((uint64_t)array->stride[d] << 24)) * odd;
    return hash >> 32;
}

static bool is_view_of(const hp_view *view, const hp_strided *array)
{
    bool same = view->start == array->data && view->dims == array->dims && view->element == array->element;
    for (int d = 0; d < array->dims && same; d++)
        same = view->axes[d].extent == array->extent[d] && view->axes[d].stride == array->stride[d];
    return same;
}

static hp_view **bucket_of(const hp_registry *registry, uint64_t hash)
{
    return &registry->buckets[hash & (registry->bucket_count - 1)];
}

static hp_view *find_view(const hp_registry *registry, const hp_strided *array)
{
    hp_view *view = registry->buckets ? *bucket_of(registry, hash_of(array)) : NULL;
    while (view && !is_view_of(view, array))
        view = view->next_in_bucket;
    return view;
}

static void link_view(hp_registry *registry, hp_view *view)
{
    view->next_in_bucket = *bucket_of(registry, view->hash);
    *bucket_of(registry, view->hash) = view;
}

static bool make_room_for_view(hp_registry *registry)
{
    size_t old_count = registry->bucket_count, count = old_count ? 2 * old_count : 64;
    if (2 * registry->view_count < old_count)
        return true;
    hp_view **old = registry->buckets, **buckets = calloc(count, sizeof(hp_view *));
    if (!buckets)
        return false;
    registry->buckets = buckets;
    registry->bucket_count = count;
    for (size_t i = 0; i < old_count; i++)
        for (hp_view *view = old[i], *next; view; view = next) {
            next = view->next_in_bucket;
            link_view(registry, view);
        }
    free(old);
    return true;
}

static void remove_views(hp_registry *registry, hp_block *block)
{
    for (hp_view *view = block->views, *next; view; view = next) {
        hp_view **link = bucket_of(registry, view->hash);
        while (*link != view)
            link = &(*link)->next_in_bucket;
        *link = view->next_in_bucket;
        next = view->next_in_block;
        registry->view_count--;
        free(view);
    }
}

/* Blocks */

static int no_memory(void)
{
    return heddle_fail(HEDDLE_NO_MEMORY, "out of memory for registering an array");
}

static int compare_spans(const void *first, const void *second)
{
    const hp_span *a = first, *b = second;
    return a->high <= b->low ? -1 : b->high <= a->low;
}

static hp_block *block_meeting(hp_registry *registry, hp_span span)
{
    hp_block **found = tfind(&span, &registry->tree, compare_spans);
    return found ? *found : NULL;
}

static void move_to_list(hp_block *block, hd_list *list)
{
    if (block->list)
        hd_list_remove(block->list, &block->link);
    block->list = list;
    if (list)
        hd_list_append(list, &block->link);
}

void hp_use_block(hp_block *block)
{
    if (block && !block->users++)
        move_to_list(block, NULL);
}

void hp_leave_block(hp_registry *registry, hp_block *block)
{
    if (block && !--block->users)
        move_to_list(block, &registry->just_idle);
}

static void free_block(hp_block *block, hp_garbage *garbage)
{
    for (size_t i = 0; i < block->owners.count; i++)
        hp_add_garbage(garbage, block->owners.at[i]);
    hp_add_garbage(garbage, block->failure);
    free(block->owners.at);
    free(block);
}

/* Unregistering can wait for a copy, and a device's thread may need the GIL first. A failure was reported
 * where it happened. */
static void remove_blocks(hp_registry *registry, hd_list *blocks, hp_garbage *garbage)
{
    if (!blocks->first)
        return;
    PyThreadState *saved = PyEval_SaveThread();
    for (hd_link *link = blocks->first; link; link = link->next) {
        hp_block *block = hd_container(link, hp_block, link);
        if (block->sole_owner)
            heddle_discard(registry->rt, block->data);
        heddle_unregister(registry->rt, block->data);
    }
    PyEval_RestoreThread(saved);
    for (hd_link *link = blocks->first, *next; link; link = next) {
        hp_block *block = hd_container(link, hp_block, link);
        next = link->next;
        tdelete(block, &registry->tree, compare_spans);
        remove_views(registry, block);
        free_block(block, garbage);
    }
    *blocks = (hd_list){0};
    registry->removals++;
}

static bool is_held(const hp_block *block)
{
    bool held = false;
    for (size_t i = 0; i < block->owners.count; i++)
        held |= Py_REFCNT(block->owners.at[i]) > 1;
    return held;
}

static void sweep_list(hp_registry *registry, hd_list *list, size_t most, bool even_held, hd_list *dead)
{
    for (hd_link *last = list->last, *link = NULL; link != last && most; most--) {
        hp_block *block = hd_container(link = list->first, hp_block, link);
        bool held = is_held(block);
        if (held && even_held)
            block->sole_owner = false;
        move_to_list(block, held && !even_held ? &registry->idle : dead);
    }
}

void hp_sweep(hp_registry *registry, enum hp_sweep sweep, hp_garbage *garbage)
{
    hd_list dead = {0};
    size_t most = sweep == HP_SWEEP_SOME ? 2 + 2 * registry->new_blocks : SIZE_MAX;
    sweep_list(registry, &registry->idle, most, sweep == HP_SWEEP_EVEN_HELD, &dead);
    sweep_list(registry, &registry->just_idle, SIZE_MAX, sweep == HP_SWEEP_EVEN_HELD, &dead);
    registry->new_blocks = 0;
    remove_blocks(registry, &dead, garbage);
}

void hp_registry_free(hp_registry *registry)
{
    for (size_t i = 0; i < registry->bucket_count; i++)
        for (hp_view *view = registry->buckets[i], *next; view; view = next) {
            next = view->next_in_bucket;
            free(view);
        }
    free(registry->buckets);
    *registry = (hp_registry){0};
}

/* From objects to blocks */

static bool is_array(PyObject *object)
{
    return PyArray_Check(object) || hp_is_device_array(object);
}

static hp_strided place_of(PyObject *object)
{
    return is_array(object) ? hp_strided_of(object)
                            : (hp_strided){.data = (char *)object, .element = 1, .device = HP_ON_HOST};
}

static bool contains(hp_span outer, hp_span inner)
{
    return outer.low <= inner.low && inner.high <= outer.high;
}

/* The outermost array that the object is known to be a view of. */
static PyObject *root_of(PyObject *object)
{
    hp_strided at = place_of(object);
    hp_span span = hp_span_of(&at);
    for (PyObject *base; is_array(object); object = base) {
        base = hp_is_device_array(object) ? (PyObject *)((hp_device_array *)object)->root
                                          : PyArray_BASE((PyArrayObject *)object);
        if (!base || !is_array(base))
            break;
        at = hp_strided_of(base);
        if (!contains(hp_span_of(&at), span))
            break;
    }
    return object;
}

static int memory_of_device(heddle_runtime *rt, int device, int *memory)
{
    *memory = HEDDLE_HOST;
    for (int worker = 0; worker < heddle_worker_count(rt) && device != HP_ON_HOST; worker++)
        if (heddle_cuda_device(rt, worker) == device)
            *memory = heddle_worker_at(rt, worker)->memory;
    return device == HP_ON_HOST || *memory != HEDDLE_HOST
               ? 0
               : heddle_fail(HEDDLE_BAD_ARGUMENT,
                             "an array is on CUDA device %d, which this runtime does not use", device);
}

/* Grows a new block over those that it meets, and takes their place. */
static int join_blocks(hp_registry *registry, hp_block *block, hp_garbage *garbage)
{
    hp_span span = block->span;
    hd_list met = {0};
    int status = 0;
    for (hp_block *other; !status && (other = block_meeting(registry, span));) {
        if (other->users)
            status = HP_BLOCK_IN_USE;
        else if (!hd_array_reserve(block->owners, other->owners.count))
            status = no_memory();
        else {
            for (size_t i = 0; i < other->owners.count; i++)
                block->owners.at[block->owners.count++] = Py_NewRef(other->owners.at[i]);
            block->span.low = other->span.low < block->span.low ? other->span.low : block->span.low;
            block->span.high = other->span.high > block->span.high ? other->span.high : block->span.high;
            block->sole_owner = other->sole_owner = false;
            move_to_list(other, &met);
            remove_blocks(registry, &met, garbage);
        }
    }
    return status;
}

static int register_block(hp_registry *registry, hp_block *block, PyObject *root, const hp_strided *view)
{
    hp_strided whole = place_of(root);
    block->home = hp_shape_for(block->span, &whole, view);
    heddle_tensor home = block->home;
    if (!is_array(root))
        home.ptr = &block->token;
    if (!tsearch(block, &registry->tree, compare_spans))
        return no_memory();
    PyThreadState *saved = registry->lets_go ? PyEval_SaveThread() : NULL;
    block->data = heddle_register_tensor(registry->rt, block->memory, &home);
    if (saved)
        PyEval_RestoreThread(saved);
    if (!block->data.serial) {
        tdelete(block, &registry->tree, compare_spans);
        return HEDDLE_BAD_ARGUMENT;
    }
    move_to_list(block, &registry->idle);
    registry->new_blocks++;
    registry->new_bytes += block->span.high - block->span.low;
    return 0;
}

static int add_block(hp_registry *registry, PyObject *object, const hp_strided *view, hp_garbage *garbage)
{
    PyObject *root = root_of(object),
             *owner = hp_is_device_array(root) ? ((hp_device_array *)root)->source : root;
    hp_strided whole = place_of(root);
    hp_block *block = calloc(1, sizeof *block);
    if (!block || !hd_array_append(block->owners, owner)) {
        free(block);
        return no_memory();
    }
    Py_INCREF(owner);
    block->span = hp_span_of(&whole);
    block->sole_owner = PyArray_Check(root) && PyArray_CHKFLAGS((PyArrayObject *)root, NPY_ARRAY_OWNDATA);
    int status = memory_of_device(registry->rt, view->device, &block->memory);
    if (!status && !(status = join_blocks(registry, block, garbage)))
        status = register_block(registry, block, root, view);
    if (status)
        free_block(block, garbage);
    return status;
}

/* Its datum only tells a native body its shape. All such arrays have one address, so that they do not pile
 * up. */
static void describe_empty(hp_registry *registry, hp_view *view, const hp_strided *array)
{
    heddle_tensor tensor = {
        .ptr = array->data, .element_size = array->element ? (size_t)array->element : 1, .dims = 1};
    view->exact = array->element && array->dims <= HEDDLE_MAX_DIMS;
    for (int d = 0; d < array->dims; d++) {
        view->axes[d] = (hp_axis){array->extent[d], array->stride[d], -1};
        if (view->exact)
            tensor.extent[array->dims - 1 - d] = (size_t)array->extent[d];
    }
    tensor.dims = view->exact ? (uint32_t)array->dims : 1;
    view->data = heddle_alias(registry->rt, HEDDLE_HOST, &tensor);
}

static void describe_part(hp_registry *registry, hp_view *view, const hp_strided *array, bool is_object)
{
    heddle_tensor cover;
    view->exact = hp_cover(array, &view->block->home, &cover, view->axes);
    view->offset = array->data - (char *)cover.ptr;
    view->data = is_object ? view->block->data : heddle_subview(registry->rt, view->block->data, &cover);
}

static int add_view(hp_registry *registry, PyObject *object, const hp_strided *array, hp_block *block,
                    hp_view **made)
{
    hp_view *view =
        make_room_for_view(registry) ? malloc(sizeof *view + (size_t)array->dims * sizeof *view->axes) : NULL;
    if (!view)
        return no_memory();
    *view = (hp_view){.hash = hash_of(array),
                      .start = array->data,
                      .element = array->element,
                      .block = block,
                      .dims = array->dims};
    bool is_object = !is_array(object);
    PyThreadState *saved = registry->lets_go ? PyEval_SaveThread() : NULL;
    if (block)
        describe_part(registry, view, array, is_object);
    else
        describe_empty(registry, view, array);
    if (saved)
        PyEval_RestoreThread(saved);
    if (!view->data.serial) {
        free(view);
        return HEDDLE_BAD_ARGUMENT;
    }
    if (block) {
        view->next_in_block = block->views;
        block->views = view;
    }
    link_view(registry, view);
    registry->view_count++;
    *made = view;
    return 0;
}

int hp_view_of(hp_registry *registry, PyObject *object, hp_view **view, hp_garbage *garbage)
{
    static max_align_t nowhere;
    hp_strided array = place_of(object);
    if ((*view = find_view(registry, &array)))
        return 0;
    hp_span span = hp_span_of(&array);
    if (span.low == span.high) {
        array.data = (char *)&nowhere;
        return (*view = find_view(registry, &array)) ? 0 : add_view(registry, object, &array, NULL, view);
    }
    hp_block *block = block_meeting(registry, span);
    if (!block || !contains(block->span, span)) {
        int status = add_block(registry, object, &array, garbage);
        if (status)
            return status;
        block = block_meeting(registry, span);
    }
    return add_view(registry, object, &array, block, view);
}

bool hp_is_registered(hp_registry *registry, PyObject *object)
{
    hp_strided array = place_of(object);
    hp_span span = hp_span_of(&array);
    return span.low != span.high && block_meeting(registry, span);
}
