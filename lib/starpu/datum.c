#include "datum.h"

#include "copy.h"
#include "pools.h"

static hd_list in_heddle;

static bool has_own_memory(const hd_sp_replica *replica)
{
    return !(replica->handle->provided >> replica->node & 1) && !(hd_sp.simulated && replica->node);
}

static bool allocate(const hd_sp_replica *replica)
{
    hd_sp_handle *handle = replica->handle;
    if (has_own_memory(replica) && handle->ops->allocate_data_on_node &&
        handle->ops->allocate_data_on_node(replica->interface, replica->node) < 0)
        return false;
    hd_set_bits(handle->allocated, 1U << replica->node, relaxed);
    return true;
}

static void deallocate(const hd_sp_replica *replica)
{
    hd_sp_handle *handle = replica->handle;
    if (!(handle->provided >> replica->node & 1))
        atomic_fetch_and_explicit(&handle->allocated, ~(1U << replica->node), memory_order_relaxed);
    if (has_own_memory(replica) && handle->ops->free_data_on_node)
        handle->ops->free_data_on_node(replica->interface, replica->node);
}

/* A replica uses its node's interface in the handle, since operations such as pack_data look for it there.
 * Heddle may create the next before it has destroyed the last, and the next then takes its memory over. */
static int create(const heddle_site *site, const void *model, void **object)
{
    hd_sp_handle *handle = ((const hd_sp_replica *)model)->handle;
    unsigned node = (unsigned)site->memory;
    hd_sp_replica *replica = malloc(sizeof(max_align_t) + (handle->is_workspace ? handle->stride : 0));
    _Static_assert(sizeof *replica <= sizeof(max_align_t), "a workspace's interface comes after it");
    if (!replica)
        return heddle_fail(HEDDLE_NO_MEMORY, "out of memory");
    *replica = (hd_sp_replica){handle, hd_sp_interface(handle, node), node};
    bool has_memory;
    if (handle->is_workspace) {
        replica->interface = memcpy((max_align_t *)replica + 1, replica->interface, handle->stride);
        has_memory = allocate(replica);
    } else {
        hd_sp_lock_interfaces(handle);
        has_memory = handle->replicas[node] || allocate(replica);
        handle->replicas[node] += has_memory;
        hd_unlock(&handle->interfaces_lock);
    }
    if (!has_memory) {
        free(replica);
        return heddle_fail(HEDDLE_NO_MEMORY, "datum '%s' cannot be allocated on node %u",
                           hd_sp_name_of(handle), node);
    }
    hd_sp_ref(handle);
    *object = replica;
    return 0;
}

static void destroy(const heddle_site *site, void *object)
{
    hd_sp_replica *replica = object;
    hd_sp_handle *handle = replica->handle;
    hd_sp_lock_interfaces(handle);
    if (handle->is_workspace || !--handle->replicas[site->memory])
        deallocate(replica);
    hd_unlock(&handle->interfaces_lock);
    free(replica);
    hd_sp_unref(handle);
}

static int copy(const heddle_site *to_site, void *to, const heddle_site *from_site, const void *from)
{
    const hd_sp_replica *target = to, *source = from;
    if (!hd_sp.simulated)
        hd_sp_copy_interface(target->handle, source->interface, source->node, target->interface, target->node,
                             to_site->memory ? to_site->queue : from_site->queue);
    return 0;
}

/* An image is its length, and then what pack_data gives. Only spilling and check mode need one. */
static size_t packed_size(const void *object)
{
    const hd_sp_replica *replica = object;
    hd_sp_handle *handle = replica->handle;
    starpu_ssize_t bytes = -1;
    if (hd_sp.packs && handle->ops->pack_data && !handle->is_workspace && !replica->node)
        starpu_data_pack_node(handle, replica->node, NULL, &bytes);
    return sizeof(size_t) + (bytes < 0 ? starpu_data_get_alloc_size(handle) : (size_t)bytes);
}

static void pack(const void *object, void *image)
{
    const hd_sp_replica *replica = object;
    size_t room = packed_size(object);
    void *packed = NULL;
    starpu_ssize_t bytes = 0;
    starpu_data_pack_node(replica->handle, replica->node, &packed, &bytes);
    if (sizeof bytes + (size_t)bytes > room)
        hd_sp_die("datum '%s' packs into more than its interface said", hd_sp_name_of(replica->handle));
    memcpy(memset(image, 0, room), &bytes, sizeof bytes);
    if (bytes)
        memcpy((char *)image + sizeof bytes, packed, (size_t)bytes);
    starpu_free_on_node_flags(replica->node, (uintptr_t)packed, (size_t)bytes, 0);
}

static void unpack(void *object, const void *image)
{
    hd_sp_replica *replica = object;
    size_t bytes;
    memcpy(&bytes, image, sizeof bytes);
    starpu_data_peek_node(replica->handle, replica->node, (char *)image + sizeof bytes, bytes);
}

static const heddle_layout layout =
    HEDDLE_LAYOUT(.name = "a StarPU interface", .packed_size = packed_size, .pack = pack, .unpack = unpack,
                  .create = create, .destroy = destroy, .copy = copy);

static heddle_data register_object(hd_sp_handle *handle)
{
    if (handle->home > HEDDLE_HOST)
        hd_sp_die("datum '%s' has its home on a device, which only a dense array may", hd_sp_name_of(handle));
    return handle->home < 0 ? heddle_object_like(hd_sp.rt, &layout, &handle->object)
                            : heddle_object(hd_sp.rt, &layout, &handle->object);
}

static heddle_data register_slice(hd_sp_handle *handle, heddle_tensor *view)
{
    hd_sp_handle *whole = handle;
    heddle_tensor home;
    while (whole->is_slice)
        whole = hd_sp_parent(whole);
    hd_sp_check(heddle_describe_tensor(hd_sp.rt, hd_sp_datum(whole), &home));
    size_t offset = handle->shape.ptr - whole->shape.ptr;
    view->buffer = home.buffer;
    if (home.ptr)
        view->ptr = (char *)home.ptr + offset;
    else
        view->offset = home.offset + offset;
    return heddle_subview(hd_sp.rt, whole->data, view);
}

/* StarPU lets registrations overlap, and leaves their order to the program. */
static heddle_data register_array(hd_sp_handle *handle)
{
    heddle_tensor tensor;
    hd_sp_tensor_from(&handle->shape, &tensor);
    if (handle->is_slice)
        return register_slice(handle, &tensor);
    if (handle->home < 0)
        return heddle_register_tensor(hd_sp.rt, HEDDLE_HOST, &tensor);
    hd_sp_array home = hd_sp_read_array(hd_sp_interface(handle, (unsigned)handle->home));
    if (hd_sp.nodes[handle->home].kind == STARPU_OPENCL_RAM) {
        tensor.buffer = (void *)home.dev_handle;
        tensor.offset = home.offset;
    } else {
        tensor.ptr = (void *)home.ptr;
    }
    return heddle_alias(hd_sp.rt, handle->home, &tensor);
}

static ptrdiff_t bytes_as_array(const hd_sp_handle *handle)
{
    return handle->is_array && !handle->is_slice ? (ptrdiff_t)hd_sp_array_bytes(&handle->shape) : 0;
}

heddle_data hd_sp_datum(hd_sp_handle *handle)
{
    if (handle->data.serial)
        return handle->data;
    handle->data = handle->is_array ? register_array(handle) : register_object(handle);
    hd_sp_check(!handle->data.serial);
    hd_sp_count_arrays(bytes_as_array(handle));
    if (!handle->is_slice)
        hd_list_append(&in_heddle, &handle->in_heddle);
    if (handle->name)
        hd_sp_check(heddle_name(hd_sp.rt, handle->data, handle->name));
    return handle->data;
}

void hd_sp_end_datum(hd_sp_handle *handle, heddle_end_callback ended, void *user)
{
    hd_sp_count_arrays(-bytes_as_array(handle));
    hd_list_remove(&in_heddle, &handle->in_heddle);
    hd_sp_check(heddle_unregister_then(hd_sp.rt, handle->data, ended, user));
}

void hd_sp_forget_data(void)
{
    while (in_heddle.first) {
        hd_sp_handle *handle = hd_container(in_heddle.first, hd_sp_handle, in_heddle);
        for (; hd_load(handle->acquires, relaxed) > 0; hd_subtract(handle->acquires, 1, relaxed))
            hd_sp_check(heddle_release(hd_sp.rt, handle->data));
        hd_sp_check(heddle_discard(hd_sp.rt, handle->data));
        hd_sp_end_datum(handle, NULL, NULL);
    }
    hd_sp_check(heddle_wait_in_place(hd_sp.rt));
}
