/* The public calls on data. */
#include "engine/engine.h"

static heddle_data add(heddle_runtime *rt, int memory, heddle_view shape, const heddle_layout *layout)
{
    hd_node *node;
    const hd_frame *frame = hd_frame_in(rt);
    uint64_t creator = frame && frame->kind == HD_IN_BODY ? hd_task_serial(frame->call->task) : 0;
    int status = hd_check_context(rt, HD_ANYWHERE, "a registration");
    if (!status && !(status = hd_graph_register(&rt->graph, memory, shape, layout, creator, &node)))
        return node->datum.handle;
    hd_note_refusal(rt, hd_fail_within(status, "a registration was refused"));
    return (heddle_data){0};
}

static heddle_data refuse(heddle_runtime *rt, const char *reason)
{
    hd_note_refusal(rt, heddle_fail(HEDDLE_BAD_ARGUMENT, "a registration was refused: %s", reason));
    return (heddle_data){0};
}

heddle_data heddle_block(heddle_runtime *rt, void *home, size_t rows, size_t cols, size_t layers, size_t ld,
                         size_t plane, size_t element_size)
{
    return add(rt, HEDDLE_HOST,
               (heddle_view){.ptr = home,
                             .element_size = element_size,
                             .rows = rows,
                             .cols = cols,
                             .layers = layers,
                             .ld = ld,
                             .plane = plane},
               NULL);
}

heddle_data heddle_matrix(heddle_runtime *rt, void *home, size_t rows, size_t cols, size_t ld,
                          size_t element_size)
{
    return heddle_block(rt, home, rows, cols, 1, ld, 0, element_size);
}

heddle_data heddle_vector(heddle_runtime *rt, void *home, size_t length, size_t element_size)
{
    return heddle_block(rt, home, length, 1, 1, 0, 0, element_size);
}

heddle_data heddle_register(heddle_runtime *rt, int memory, heddle_view home)
{
    if (!rt || memory < 0 || memory >= rt->store.memory_count || memory == rt->store.disk)
        return refuse(rt, "there is no such memory");
    if (home.reserved[0] || home.reserved[1] || home.reserved[2] || home.reserved[3])
        return refuse(rt, "the view's reserved fields must be zero");
    const hd_device *device = rt->store.memories[memory].device;
    bool opaque = device && device->opaque_buffers;
    if (opaque ? home.ptr != NULL : home.buffer || home.offset)
        return refuse(rt, opaque ? "a view of this memory takes `buffer` and `offset`, not `ptr`"
                                 : "a view of this memory takes `ptr`, not `buffer` and `offset`");
    if (home.ptr && !hd_check_context(rt, HD_ANYWHERE, __func__))
        hd_note_device_home(rt, memory);
    return add(rt, memory, home, NULL);
}

heddle_data heddle_object(heddle_runtime *rt, const heddle_layout *layout, void *object)
{
    if (layout && hd_check_size(layout->size, sizeof *layout, "a layout", "HEDDLE_LAYOUT"))
        return refuse(rt, heddle_error());
    if (!layout || !layout->packed_size || !layout->pack || !layout->unpack)
        return refuse(rt, "a layout must be made with HEDDLE_LAYOUT() and have all three functions");
    if (!object)
        return refuse(rt, "an object of a user's layout needs an address");
    heddle_view image = {
        .ptr = object, .element_size = 1, .rows = layout->packed_size(object), .cols = 1, .layers = 1};
    return add(rt, HEDDLE_HOST, image, layout);
}

static int find(heddle_runtime *rt, heddle_data data, const char *function, hd_node **node)
{
    int status = hd_check_context(rt, ~0U, function);
    return status ? status : hd_graph_find_node(&rt->graph, data, hd_frame_in(rt), node);
}

int heddle_name(heddle_runtime *rt, heddle_data data, const char *name)
{
    hd_node *node;
    int status = find(rt, data, __func__, &node);
    if (!status && rt->trace && name)
        hd_trace_named(rt->trace, data.serial, name);
    return status ? status : hd_store_name(&rt->store, &node->datum, name);
}

int heddle_describe(heddle_runtime *rt, heddle_data data, heddle_view *home, const heddle_layout **layout)
{
    hd_node *node;
    int status = find(rt, data, __func__, &node);
    if (!status && home)
        *home = node->datum.shape;
    if (!status && layout)
        *layout = node->datum.layout;
    return status;
}

int heddle_partition(heddle_runtime *rt, heddle_data data, size_t rows, size_t cols, size_t layers)
{
    hd_turn turn;
    int status = hd_turn_open(&turn, rt, HD_OR_BODY | HD_OR_CALLBACK | 1 << HD_RECORDING, __func__);
    return status ? status
                  : hd_turn_close(&turn, hd_graph_partition(&turn.by, data, (size_t[]){rows, cols, layers}));
}

heddle_data heddle_tile(heddle_runtime *rt, heddle_data parent, size_t i, size_t j, size_t k)
{
    hd_turn turn;
    heddle_data tile = {0};
    if (!hd_turn_open(&turn, rt, HD_ANYWHERE, __func__))
        hd_turn_close(&turn, hd_graph_tile(&turn.by, parent, (size_t[]){i, j, k}, &tile));
    return tile;
}

int heddle_pin(heddle_runtime *rt, void *memory, size_t bytes)
{
    int status = hd_check_context(rt, HD_PROGRAM_ONLY, __func__);
    if (!status && !memory && bytes)
        status = heddle_fail(HEDDLE_BAD_ARGUMENT, "heddle_pin() needs an address");
    return status ? status : hd_store_pin(&rt->store, memory, bytes);
}

int heddle_unregister(heddle_runtime *rt, heddle_data data)
{
    hd_turn turn;
    hd_signal signal;
    hd_signal_init(&signal, rt);
    hd_extras extras = hd_no_extras;
    extras.on_end = hd_signal_raise;
    extras.user = &signal;
    int status = hd_check_context(rt, HD_PROGRAM_ONLY, __func__);
    if (status || (status = hd_check_not_held(rt, data, true)))
        return status;
    hd_turn_open_for(&turn, rt, NULL);
    status = hd_turn_close(&turn, hd_graph_unregister(&turn.by, data, &extras));
    return status ? status : hd_signal_wait(&signal, "an unregistration");
}

int heddle_unregister_async(heddle_runtime *rt, heddle_data data)
{
    hd_turn turn;
    int status = hd_turn_open(&turn, rt, HD_OR_BODY | HD_OR_CALLBACK, __func__);
    return status ? status : hd_turn_close(&turn, hd_graph_unregister(&turn.by, data, &hd_no_extras));
}

int heddle_discard(heddle_runtime *rt, heddle_data data)
{
    if (hd_recording(rt))
        return hd_record_discard(hd_recording(rt), data);
    hd_turn turn;
    int status = hd_turn_open(&turn, rt, HD_OR_BODY | HD_OR_CALLBACK, __func__);
    return status ? status : hd_turn_close(&turn, hd_graph_discard(&turn.by, data));
}

int heddle_prefetch(heddle_runtime *rt, heddle_data data, int memory)
{
    hd_turn turn;
    hd_follow_homes(rt, (heddle_arg[]){heddle_read(data)}, 1);
    int status = hd_turn_open(&turn, rt, HD_OR_BODY | HD_OR_CALLBACK, __func__);
    if (status)
        return status;
    if (memory < 0 || memory >= rt->store.memory_count || memory == rt->store.disk)
        return hd_turn_close(
            &turn, heddle_fail(HEDDLE_BAD_ARGUMENT, "data cannot be prefetched into memory %d", memory));
    return hd_turn_close(&turn, hd_graph_prefetch(&turn.by, data, memory));
}

int heddle_data_version(heddle_runtime *rt, heddle_data data, bool takes_back, uint64_t *version)
{
    hd_turn turn;
    if (!version)
        return heddle_fail(HEDDLE_BAD_ARGUMENT, "heddle_data_version() needs a place for the result");
    int status = hd_turn_open(&turn, rt, HD_PROGRAM_ONLY, __func__);
    return status ? status : hd_turn_close(&turn, hd_graph_version(&turn.by, data, takes_back, version));
}

int heddle_set_out_of_date(heddle_runtime *rt, heddle_data data, bool out_of_date)
{
    hd_turn turn;
    int status = hd_turn_open(&turn, rt, HD_PROGRAM_ONLY, __func__);
    if (!status)
        status = hd_turn_close(&turn, hd_graph_set_out_of_date(&turn.by, data, out_of_date));
    return heddle_refuse(rt, status);
}

int heddle_begin_reduction(heddle_runtime *rt, heddle_data data, enum heddle_reduction_start start,
                           const heddle_codelet *identity, const heddle_codelet *combine)
{
    if (hd_recording(rt))
        return hd_record_reduction(hd_recording(rt), data, start == HEDDLE_ACCUMULATE, identity, combine);
    hd_turn turn;
    hd_follow_homes(rt, (heddle_arg[]){heddle_update(data)}, 1);
    int status = hd_turn_open(&turn, rt, HD_OR_BODY | HD_OR_CALLBACK, __func__);
    if (!status)
        status = hd_turn_close(
            &turn, hd_graph_begin_reduction(&turn.by, data, start == HEDDLE_ACCUMULATE, identity, combine));
    return status ? hd_note_refusal(rt, status) : 0;
}
