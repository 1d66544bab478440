/* The public calls on data. */
#include "api/acquire.h"
#include "api/block.h"
#include "replay/record.h"
#include "run/handover.h"

static heddle_data refuse(heddle_runtime *handle, const char *reason)
{
    heddle_refuse(handle, heddle_fail(HEDDLE_BAD_ARGUMENT, "a registration was refused: %s", reason));
    return (heddle_data){0};
}

/* What a body, or a thread in its group, registers is that body's own. */
static int register_for(const hd_caller *caller, int memory, heddle_view shape, const heddle_layout *layout,
                        hd_node **node)
{
    hd_runtime *rt = caller->rt;
    const heddle_call *call = hd_calling_body(caller);
    const hd_scope *body = call ? NULL : caller->scope->body;
    if (body && hd_load(caller->scope->orphaned, relaxed))
        return hd_refuse_orphan();
    hd_shard *owner = body                        ? body->shard
                      : call && call->worker >= 0 ? rt->workers[call->worker].shard
                                                  : hd_program_shard(rt, caller->self);
    uint64_t creator = call ? hd_task_serial(call->task) : body ? hd_task_serial(body->parent) : 0;
    if (memory != HEDDLE_HOST && shape.ptr)
        hd_note_device_home(rt, memory);
    return hd_graph_register(&rt->graph, owner, memory, shape, layout, creator, node);
}

static heddle_data add(heddle_runtime *handle, int memory, heddle_view shape, const heddle_layout *layout)
{
    hd_caller caller;
    hd_node *node = NULL;
    int status = hd_caller_of(&caller, handle, HD_ANYWHERE, "a registration");
    if (!status && !(status = register_for(&caller, memory, shape, layout, &node)) && node)
        return node->datum.handle;
    hd_refuse(&caller, hd_fail_within(status, "a registration was refused"));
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

static bool can_hold_data(const hd_runtime *rt, int memory)
{
    return memory >= 0 && memory < rt->store.memory_count && memory != rt->store.disk;
}

heddle_data heddle_register(heddle_runtime *rt, int memory, heddle_view home)
{
    if (!rt || !can_hold_data(rt->runtime, memory))
        return refuse(rt, "there is no such memory");
    if (home.reserved[0] || home.reserved[1] || home.reserved[2] || home.reserved[3])
        return refuse(rt, "the view's reserved fields must be zero");
    const hd_device *device = rt->runtime->store.memories[memory].device;
    bool opaque = device && device->opaque_buffers;
    if (opaque ? home.ptr != NULL : home.buffer || home.offset)
        return refuse(rt, opaque ? "a view of this memory takes `buffer` and `offset`, not `ptr`"
                                 : "a view of this memory takes `ptr`, not `buffer` and `offset`");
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

static int find(heddle_runtime *handle, heddle_data data, const char *function, hd_node **node)
{
    hd_caller caller;
    int status = hd_caller_of(&caller, handle, HD_EVEN_UNDER_LOCK, function);
    return status ? status
                  : hd_graph_find_node(&caller.rt->graph, data, caller.frame || caller.scope->body, node);
}

int heddle_name(heddle_runtime *handle, heddle_data data, const char *name)
{
    hd_node *node;
    int status = find(handle, data, __func__, &node);
    if (!status && handle->runtime->trace && name)
        hd_trace_named(handle->runtime->trace, data.serial, name);
    return status ? status : hd_store_name(&handle->runtime->store, &node->datum, name);
}

int heddle_describe(heddle_runtime *handle, heddle_data data, heddle_view *home, const heddle_layout **layout)
{
    hd_node *node;
    int status = find(handle, data, __func__, &node);
    if (!status && home)
        *home = node->datum.shape;
    if (!status && layout)
        *layout = node->datum.layout;
    return status;
}

int heddle_partition(heddle_runtime *handle, heddle_data data, size_t rows, size_t cols, size_t layers)
{
    hd_caller caller;
    hd_submission sub;
    int status = hd_begin(&caller, &sub, handle, HD_OR_BODY | HD_OR_CALLBACK | HD_OR_RECORDING, __func__);
    if (status)
        return hd_refuse(&caller, status);
    status = hd_graph_partition(&sub.by, data, (size_t[]){rows, cols, layers});
    return hd_close_or_refuse(&caller, &sub, status ? hd_fail_within(status, "a partition was refused") : 0);
}

heddle_data heddle_tile(heddle_runtime *handle, heddle_data parent, size_t i, size_t j, size_t k)
{
    hd_caller caller;
    hd_submission sub;
    heddle_data tile = {0};
    if (!hd_begin(&caller, &sub, handle, HD_ANYWHERE, __func__))
        hd_submission_close(&sub, hd_graph_tile(&sub.by, parent, (size_t[]){i, j, k}, &tile));
    return tile;
}

int heddle_pin(heddle_runtime *handle, void *memory, size_t bytes)
{
    hd_caller caller;
    int status = hd_caller_of(&caller, handle, HD_PROGRAM_ONLY, __func__);
    if (!status && !memory && bytes)
        status = heddle_fail(HEDDLE_BAD_ARGUMENT, "heddle_pin() needs an address");
    return status ? status : hd_store_pin(&caller.rt->store, memory, bytes);
}

static int unregister(const hd_caller *caller, heddle_data data, const hd_extras *extras)
{
    hd_submission sub;
    hd_node *node = hd_graph_node(&caller->rt->graph, data);
    int status = hd_begin_in(
        caller, node && hd_is_detached(node) ? hd_detached_scope(caller) : hd_target_scope(caller), &sub);
    if (status)
        return hd_refuse(caller, status);
    status = hd_graph_unregister(&sub.by, data, extras);
    return hd_close_or_refuse(caller, &sub,
                              status ? hd_fail_within(status, "an unregistration was refused") : 0);
}

int heddle_unregister(heddle_runtime *handle, heddle_data data)
{
    hd_caller caller;
    hd_signal signal;
    hd_extras extras = hd_no_extras;
    extras.on_end = hd_signal_raise;
    extras.user = &signal;
    int status = hd_caller_of(&caller, handle, HD_PROGRAM_ONLY, __func__);
    if (!status && caller.scope->body)
        status = heddle_fail(HEDDLE_BAD_CONTEXT, "only the body that opened a group can wait in it");
    if (status || (status = hd_check_can_block(&caller, INFINITY, __func__)) ||
        (status = hd_check_not_held(caller.rt, data, true)))
        return hd_refuse(&caller, status);
    hd_signal_init(&signal, caller.rt);
    return (status = unregister(&caller, data, &extras)) ? status
                                                         : hd_signal_wait(&signal, "an unregistration");
}

int heddle_unregister_async(heddle_runtime *handle, heddle_data data)
{
    hd_caller caller;
    int status = hd_caller_of(&caller, handle, HD_OR_BODY | HD_OR_CALLBACK, __func__);
    return status ? hd_refuse(&caller, status) : unregister(&caller, data, &hd_no_extras);
}

int heddle_unregister_then(heddle_runtime *handle, heddle_data data, heddle_end_callback ended, void *user)
{
    hd_caller caller;
    hd_extras extras = hd_no_extras;
    extras.on_end = ended;
    extras.user = user;
    int status = hd_caller_of(&caller, handle, HD_OR_BODY | HD_OR_CALLBACK, __func__);
    return status ? hd_refuse(&caller, status) : unregister(&caller, data, &extras);
}

int heddle_discard(heddle_runtime *handle, heddle_data data)
{
    hd_caller caller;
    hd_submission sub;
    int status = hd_begin(&caller, &sub, handle, HD_OR_BODY | HD_OR_CALLBACK, __func__);
    if (status)
        return hd_recording(&caller) ? hd_record_discard(hd_recording(&caller), data)
                                     : hd_refuse(&caller, status);
    return hd_close_or_refuse(&caller, &sub, hd_graph_discard(&sub.by, data));
}

/* Opens a submission for a call that names a datum. */
static int begin_on(hd_caller *caller, hd_submission *sub, heddle_runtime *handle, heddle_data data,
                    const char *function)
{
    int status = hd_caller_of(caller, handle, HD_OR_BODY | HD_OR_CALLBACK, function);
    if (status)
        return status;
    hd_follow_homes(caller->rt, (heddle_arg[]){heddle_read(data)}, 1);
    return hd_begin_in(caller, hd_target_scope(caller), sub);
}

int heddle_prefetch(heddle_runtime *handle, heddle_data data, int memory)
{
    hd_caller caller;
    hd_submission sub;
    int status = begin_on(&caller, &sub, handle, data, __func__);
    if (status)
        return hd_refuse(&caller, status);
    status = can_hold_data(caller.rt, memory)
                 ? hd_graph_prefetch(&sub.by, data, memory)
                 : heddle_fail(HEDDLE_BAD_ARGUMENT, "data cannot be prefetched into memory %d", memory);
    return hd_close_or_refuse(&caller, &sub, status);
}

int heddle_begin_reduction(heddle_runtime *handle, heddle_data data, enum heddle_reduction_start start,
                           const heddle_codelet *identity, const heddle_codelet *combine)
{
    hd_caller caller;
    hd_submission sub;
    bool accumulate = start == HEDDLE_ACCUMULATE;
    int status = begin_on(&caller, &sub, handle, data, __func__);
    if (status)
        return hd_recording(&caller)
                   ? hd_record_reduction(hd_recording(&caller), data, accumulate, identity, combine)
                   : hd_refuse(&caller, status);
    return hd_close_or_refuse(&caller, &sub,
                              hd_graph_begin_reduction(&sub.by, data, accumulate, identity, combine));
}

/* A version makes no task ready, so it needs only the shard's lock, and no submission around it. */
static void lock_for_version(const hd_caller *caller, hd_submitter *by)
{
    *by = (hd_submitter){.graph = &caller->rt->graph,
                         .shard = hd_program_shard(caller->rt, caller->self),
                         .scope = caller->scope};
    hd_graph_lock(by);
}

int heddle_data_version(heddle_runtime *handle, heddle_data data, bool takes_back, uint64_t *version)
{
    hd_caller caller;
    hd_submitter by;
    if (!version)
        return heddle_fail(HEDDLE_BAD_ARGUMENT, "heddle_data_version() needs a place for the result");
    int status = hd_caller_of(&caller, handle, HD_PROGRAM_ONLY, __func__);
    if (status)
        return status;
    lock_for_version(&caller, &by);
    status = hd_graph_version(&by, data, takes_back, version);
    hd_graph_unlock(&by);
    return status;
}

int heddle_set_out_of_date(heddle_runtime *handle, heddle_data data, bool out_of_date)
{
    hd_caller caller;
    hd_submitter by;
    int status = hd_caller_of(&caller, handle, HD_PROGRAM_ONLY, __func__);
    if (!status) {
        lock_for_version(&caller, &by);
        status = hd_graph_set_out_of_date(&by, data, out_of_date);
        hd_graph_unlock(&by);
    }
    return status ? hd_refuse(&caller, status) : 0;
}
