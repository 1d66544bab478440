/* The public calls that register data. */
#include "api/caller.h"
#include "run/handover.h"

static heddle_data refuse(heddle_runtime *handle, int status)
{
    heddle_refuse(handle, hd_fail_within(status, "a registration was refused"));
    return (heddle_data){0};
}

/* What a body, or a thread in its group, registers is that body's own. */
static int register_for(const hd_caller *caller, hd_registration *what, hd_node **node)
{
    hd_runtime *rt = caller->rt;
    const heddle_call *call = hd_calling_body(caller);
    const hd_scope *body = call ? NULL : caller->scope->body;
    if (body && hd_load(caller->scope->orphaned, relaxed)) {
        free(what->shape.form);
        return hd_refuse_orphan();
    }
    hd_shard *owner = body                        ? body->shard
                      : call && call->worker >= 0 ? rt->workers[call->worker].shard
                                                  : hd_program_shard(rt, caller->self);
    what->creator = call ? hd_task_serial(call->task) : body ? hd_task_serial(body->parent) : 0;
    if (what->home > HEDDLE_HOST && what->shape.view.ptr)
        hd_note_device_home(rt, what->home);
    return hd_graph_register(&rt->graph, owner, what, node);
}

static heddle_data add(heddle_runtime *handle, hd_registration *what)
{
    hd_caller caller;
    hd_node *node = NULL;
    int status = hd_caller_of(&caller, handle, HD_ANYWHERE, "a registration");
    if (status)
        free(what->shape.form);
    else if (!(status = register_for(&caller, what, &node)) && node)
        return node->datum.handle;
    hd_refuse(&caller, hd_fail_within(status, "a registration was refused"));
    return (heddle_data){0};
}

static heddle_data add_view(heddle_runtime *rt, int memory, const heddle_view *view, uint32_t dims)
{
    hd_registration what = {.home = view->ptr || view->buffer ? memory : -1};
    int status = hd_shape_of_view(&what.shape, view, dims);
    return status ? refuse(rt, status) : add(rt, &what);
}

heddle_data heddle_block(heddle_runtime *rt, void *home, size_t rows, size_t cols, size_t layers, size_t ld,
                         size_t plane, size_t element_size)
{
    return add_view(rt, HEDDLE_HOST,
                    &(heddle_view){.ptr = home,
                                   .element_size = element_size,
                                   .rows = rows,
                                   .cols = cols,
                                   .layers = layers,
                                   .ld = ld,
                                   .plane = plane},
                    3);
}

heddle_data heddle_matrix(heddle_runtime *rt, void *home, size_t rows, size_t cols, size_t ld,
                          size_t element_size)
{
    heddle_view view = {
        .ptr = home, .element_size = element_size, .rows = rows, .cols = cols, .layers = 1, .ld = ld};
    return add_view(rt, HEDDLE_HOST, &view, 2);
}

heddle_data heddle_vector(heddle_runtime *rt, void *home, size_t length, size_t element_size)
{
    heddle_view view = {.ptr = home, .element_size = element_size, .rows = length, .cols = 1, .layers = 1};
    return add_view(rt, HEDDLE_HOST, &view, 1);
}

static int check_address(const heddle_runtime *rt, int memory, const void *ptr, const void *buffer,
                         size_t offset)
{
    if (!rt || !hd_can_hold_data(&rt->runtime->store, memory))
        return heddle_fail(HEDDLE_BAD_ARGUMENT, "there is no such memory");
    const hd_device *device = rt->runtime->store.memories[memory].device;
    if (device && device->opaque_buffers)
        return ptr ? heddle_fail(HEDDLE_BAD_ARGUMENT,
                                 "a view of this memory takes `buffer` and `offset`, not `ptr`")
                   : 0;
    return buffer || offset ? heddle_fail(HEDDLE_BAD_ARGUMENT,
                                          "a view of this memory takes `ptr`, not `buffer` and `offset`")
                            : 0;
}

heddle_data heddle_register(heddle_runtime *rt, int memory, heddle_view home)
{
    int status = check_address(rt, memory, home.ptr, home.buffer, home.offset);
    if (!status && (home.reserved[0] || home.reserved[1] || home.reserved[2] || home.reserved[3]))
        status = heddle_fail(HEDDLE_BAD_ARGUMENT, "the view's reserved fields must be zero");
    return status ? refuse(rt, status)
                  : add_view(rt, memory, &home,
                             home.layers != 1 ? 3
                             : home.cols != 1 ? 2
                                              : 1);
}

static heddle_data add_tensor(heddle_runtime *rt, int memory, const heddle_tensor *home, bool is_alias)
{
    if (!home)
        return refuse(rt, heddle_fail(HEDDLE_BAD_ARGUMENT, "the tensor is NULL"));
    bool has_home = home->ptr || home->buffer;
    hd_registration what = {.home = has_home ? memory : -1, .is_alias = is_alias};
    heddle_tensor tensor = *home;
    tensor.offset = has_home ? home->offset : 0; /* so that any description registers a temporary like it */
    int status = check_address(rt, memory, tensor.ptr, tensor.buffer, tensor.offset);
    return status || (status = hd_shape_of_tensor(&what.shape, &tensor)) ? refuse(rt, status)
                                                                         : add(rt, &what);
}

heddle_data heddle_register_tensor(heddle_runtime *rt, int memory, const heddle_tensor *home)
{
    return add_tensor(rt, memory, home, false);
}

heddle_data heddle_alias(heddle_runtime *rt, int memory, const heddle_tensor *home)
{
    return add_tensor(rt, memory, home, true);
}

static int check_layout(const heddle_layout *layout, const void *object, bool has_home)
{
    if (layout && hd_check_size(layout->size, sizeof *layout, "a layout", "HEDDLE_LAYOUT"))
        return HEDDLE_BAD_ARGUMENT;
    if (!layout || !layout->packed_size || !layout->pack || !layout->unpack)
        return heddle_fail(
            HEDDLE_BAD_ARGUMENT,
            "a layout must be made with HEDDLE_LAYOUT() and have `packed_size`, `pack` and `unpack`");
    if (!layout->create != !layout->destroy || (!layout->create && (layout->copy || !has_home)))
        return heddle_fail(HEDDLE_BAD_ARGUMENT, "its layout needs both `create` and `destroy`");
    return object ? 0 : heddle_fail(HEDDLE_BAD_ARGUMENT, "an object of a user's layout needs an address");
}

static heddle_data add_object(heddle_runtime *rt, const heddle_layout *layout, const void *object,
                              bool has_home)
{
    hd_registration what = {.layout = layout, .home = has_home ? HEDDLE_HOST : -1};
    int status = check_layout(layout, object, has_home);
    if (status)
        return refuse(rt, status);
    heddle_view image = {.ptr = (void *)object,
                         .element_size = 1,
                         .rows = layout->packed_size(object),
                         .cols = 1,
                         .layers = 1};
    return (status = hd_shape_of_view(&what.shape, &image, 1)) ? refuse(rt, status) : add(rt, &what);
}

heddle_data heddle_object(heddle_runtime *rt, const heddle_layout *layout, void *object)
{
    return add_object(rt, layout, object, true);
}

heddle_data heddle_object_like(heddle_runtime *rt, const heddle_layout *layout, const void *model)
{
    return add_object(rt, layout, model, false);
}
