/* Registering, and a handle's properties. */
#include "handle.h"

#include "gates.h"

static atomic_bool sequential_by_default = true;

void hd_sp_classify(hd_sp_handle *handle)
{
    const uintptr_t made_up = (uintptr_t)1 << (sizeof made_up * CHAR_BIT - 2);
    heddle_tensor tensor;
    handle->object = (hd_sp_replica){
        handle, hd_sp_interface(handle, handle->home < 0 ? HD_SP_SPARE_NODE : (unsigned)handle->home),
        (unsigned)(handle->home < 0 ? HD_SP_SPARE_NODE : handle->home)};
    handle->is_array = false;
    if (!hd_sp_is_array(handle->ops))
        return;
    hd_sp_array *shape = &handle->shape;
    *shape = hd_sp_read_array(handle->object.interface);
    handle->is_array = hd_sp_tensor_from(shape, &tensor) && !handle->provided &&
                       (handle->home < 0 || shape->ptr || shape->dev_handle);
    if (handle->home != HEDDLE_HOST) { /* filters work out a child's place only in what has an address */
        shape->ptr = shape->dev_handle = made_up;
        shape->offset = 0;
    }
}

void starpu_data_register(starpu_data_handle_t *made, int home_node, void *interface,
                          struct starpu_data_interface_ops *ops)
{
    const size_t unit = sizeof(max_align_t) / 2;
    hd_sp_require_runtime();
    if (home_node >= (int)starpu_memory_nodes_get_count())
        hd_sp_die("data cannot be registered on node %d, which does not exist", home_node);
    if (ops->is_multiformat && hd_sp.has_devices)
        hd_sp_die("an interface of the program's own cannot be multiformat: convert in its copy methods");
    starpu_data_register_ops(ops);
    size_t stride = (ops->interface_size + unit - 1) / unit * unit;
    hd_sp_handle *handle = *made = hd_sp_zeros(sizeof *handle + STARPU_MAXNODES * stride);
    handle->root = handle;
    handle->ops = ops;
    handle->stride = stride;
    handle->home_node = home_node < 0 ? -1 : home_node;
    handle->home = home_node < 0 ? -1 : hd_sp_memory_of(home_node);
    handle->value = home_node < 0 ? HD_SP_NO_VALUE : HD_SP_WHOLE_VALUE;
    atomic_init(&handle->references, 1);
    atomic_init(&handle->allocated, home_node < 0 ? 0 : 1U << handle->home);
    atomic_init(&handle->sequential, hd_load(sequential_by_default, relaxed));
    for (unsigned node = 0; ops->init && node < STARPU_MAXNODES; node++)
        ops->init(hd_sp_interface(handle, node));
    if (ops->register_data_handle)
        ops->register_data_handle(handle, handle->home, interface);
    hd_sp_classify(handle);
}

void starpu_data_register_same(starpu_data_handle_t *made, starpu_data_handle_t model)
{
    starpu_data_register(made, -1, hd_sp_interface(model, HD_SP_SPARE_NODE), model->ops);
}

void hd_sp_unref(hd_sp_handle *handle)
{
    if (hd_subtract(handle->references, 1, acq_rel) > 1)
        return;
    if (handle->owns_home && handle->ops->free_data_on_node)
        handle->ops->free_data_on_node(hd_sp_interface(handle, STARPU_MAIN_RAM), STARPU_MAIN_RAM);
    if (handle->ops->unregister_data_handle)
        handle->ops->unregister_data_handle(handle);
    if (handle->stands_for)
        hd_sp_unref(handle->stands_for);
    free(handle->reduction.partials);
    free(handle->dimensions);
    free(handle->name);
    free(handle);
}

int starpu_data_interface_get_next_id(void)
{
    static atomic_int next = STARPU_MAX_INTERFACE_ID;
    return hd_add(next, 1, relaxed);
}

void starpu_data_register_ops(struct starpu_data_interface_ops *ops)
{
    if (ops->interfaceid == STARPU_UNKNOWN_INTERFACE_ID)
        ops->interfaceid = starpu_data_interface_get_next_id();
}

/* Tasks that share a replica share its interface too, so it is written only when the replica has moved. */
void *hd_sp_refresh(hd_sp_handle *handle, unsigned node, const heddle_tensor *replica)
{
    void *interface = hd_sp_interface(handle, node);
    hd_sp_lock_interfaces(handle);
    hd_sp_array old = hd_sp_read_array(interface), now = handle->shape;
    hd_sp_locate(&now, replica);
    if (now.dev_handle != old.dev_handle || now.offset != old.offset ||
        memcmp(now.ld, old.ld, now.dims * sizeof *now.ld) != 0) {
        hd_sp_write_array(interface, &now);
        hd_set_bits(handle->allocated, 1U << node, relaxed);
    }
    hd_unlock(&handle->interfaces_lock);
    return interface;
}

void hd_sp_refresh_acquired(hd_sp_handle *handle, int memory)
{
    heddle_tensor replica;
    if (!handle->is_array || handle->home == memory)
        return;
    hd_sp_check(heddle_acquired_tensor(hd_sp.rt, handle->data, memory, &replica));
    hd_sp_refresh(handle, (unsigned)memory, &replica);
}

void *starpu_data_get_interface_on_node(starpu_data_handle_t handle, unsigned node)
{
    if (node >= STARPU_MAXNODES)
        hd_sp_die("there is no node %u", node);
    return hd_sp_interface(handle, node);
}

struct starpu_data_interface_ops *starpu_data_get_interface_ops(starpu_data_handle_t handle)
{
    return handle->ops;
}

enum starpu_data_interface_id starpu_data_get_interface_id(starpu_data_handle_t handle)
{
    return handle->ops->interfaceid;
}

unsigned starpu_data_test_if_allocated_on_node(starpu_data_handle_t handle, unsigned node)
{
    return hd_load(handle->allocated, relaxed) >> hd_sp_memory_of((int)node) & 1;
}

void *starpu_data_handle_to_pointer(starpu_data_handle_t handle, unsigned node)
{
    const struct starpu_data_interface_ops *ops = handle->ops;
    node = (unsigned)hd_sp_memory_of((int)node);
    if (!starpu_data_test_if_allocated_on_node(handle, node))
        return NULL;
    if (ops->to_pointer)
        return ops->to_pointer(hd_sp_interface(handle, node), node);
    return ops->handle_to_pointer ? ops->handle_to_pointer(handle, node) : NULL;
}

void *starpu_data_get_local_ptr(starpu_data_handle_t handle)
{
    return starpu_data_handle_to_pointer(handle, starpu_worker_get_local_memory_node());
}

size_t starpu_data_get_size(starpu_data_handle_t handle)
{
    return handle->ops->get_size ? handle->ops->get_size(handle) : 0;
}

size_t starpu_data_get_alloc_size(starpu_data_handle_t handle)
{
    return handle->ops->get_alloc_size ? handle->ops->get_alloc_size(handle) : starpu_data_get_size(handle);
}

starpu_ssize_t starpu_data_get_max_size(starpu_data_handle_t handle)
{
    return handle->ops->get_max_size ? (starpu_ssize_t)handle->ops->get_max_size(handle) : -1;
}

int starpu_data_get_home_node(starpu_data_handle_t handle)
{
    return handle->home_node;
}

const char *hd_sp_name_of(const hd_sp_handle *handle)
{
    return handle->name ? handle->name : handle->ops->name ? handle->ops->name : "unnamed";
}

void starpu_data_set_name(starpu_data_handle_t handle, const char *name)
{
    hd_sp_lock();
    free(handle->name);
    handle->name = name ? strdup(name) : NULL;
    if (handle->data.serial && handle->name)
        hd_sp_check(heddle_name(hd_sp.rt, handle->data, name));
    hd_sp_unlock();
}

void starpu_data_set_coordinates_array(starpu_data_handle_t handle, unsigned count, int coordinates[])
{
    handle->coordinate_count = STARPU_MIN(count, (unsigned)(sizeof handle->coordinates / sizeof(int)));
    memcpy(handle->coordinates, coordinates, handle->coordinate_count * sizeof(int));
}

void starpu_data_set_coordinates(starpu_data_handle_t handle, unsigned count, ...)
{
    va_list list;
    va_start(list, count);
    handle->coordinate_count = STARPU_MIN(count, (unsigned)(sizeof handle->coordinates / sizeof(int)));
    for (unsigned i = 0; i < handle->coordinate_count; i++)
        handle->coordinates[i] = va_arg(list, int);
    va_end(list);
}

unsigned starpu_data_get_coordinates_array(starpu_data_handle_t handle, unsigned room, int coordinates[])
{
    room = STARPU_MIN(room, handle->coordinate_count);
    memcpy(coordinates, handle->coordinates, room * sizeof(int));
    return room;
}

void starpu_data_set_user_data(starpu_data_handle_t handle, void *data)
{
    handle->user_data = data;
}

void *starpu_data_get_user_data(starpu_data_handle_t handle)
{
    return handle->user_data;
}

void starpu_data_set_ooc_flag(starpu_data_handle_t handle, unsigned flag)
{
    handle->stays_in_core = !flag;
}

unsigned starpu_data_get_ooc_flag(starpu_data_handle_t handle)
{
    return !handle->stays_in_core;
}

void starpu_data_set_sched_data(starpu_data_handle_t handle, void *data)
{
    handle->sched_data = data;
}

void *starpu_data_get_sched_data(starpu_data_handle_t handle)
{
    return handle->sched_data;
}

void starpu_data_print(starpu_data_handle_t handle, unsigned node, FILE *output)
{
    char text[256] = "";
    if (handle->ops->describe)
        handle->ops->describe(starpu_data_get_interface_on_node(handle, node), text, sizeof text);
    fprintf(output, "%s, of %zu bytes%s%s\n", hd_sp_name_of(handle), starpu_data_get_size(handle),
            *text ? ": " : "", text);
}

static void for_tree(hd_sp_handle *handle, void (*change)(hd_sp_handle *, const void *), const void *arg)
{
    change(handle, arg);
    for (hd_sp_plan *plan = handle->plans; plan; plan = plan->next)
        for (unsigned i = 0; i < plan->count; i++)
            for_tree(plan->children[i], change, arg);
}

static void change_tree(hd_sp_handle *handle, void (*change)(hd_sp_handle *, const void *), const void *arg)
{
    hd_sp_lock();
    for_tree(handle, change, arg);
    hd_sp_unlock();
}

static void forget_rank(hd_sp_handle *handle, const void *unused)
{
    (void)unused;
    if (handle->mpi)
        handle->free_mpi(handle->mpi);
    handle->mpi = NULL;
}

void hd_sp_forget_ranks(hd_sp_handle *handle)
{
    change_tree(handle, forget_rank, NULL);
}

static void set_sequential(hd_sp_handle *handle, const void *flag)
{
    hd_set(handle->sequential, *(const unsigned *)flag != 0, relaxed);
}

void starpu_data_set_sequential_consistency_flag(starpu_data_handle_t handle, unsigned flag)
{
    change_tree(handle, set_sequential, &flag);
}

unsigned starpu_data_get_sequential_consistency_flag(starpu_data_handle_t handle)
{
    return hd_load(handle->sequential, relaxed);
}

void starpu_data_set_default_sequential_consistency_flag(unsigned flag)
{
    hd_set(sequential_by_default, flag != 0, relaxed);
}

unsigned starpu_data_get_default_sequential_consistency_flag(void)
{
    return hd_load(sequential_by_default, relaxed);
}

static void set_methods(hd_sp_handle *handle, const void *given)
{
    const hd_sp_reduction *methods = given;
    handle->reduction.combine = methods->combine;
    handle->reduction.initialise = methods->initialise;
    handle->reduction.combine_arg = methods->combine_arg;
    handle->reduction.initialise_arg = methods->initialise_arg;
}

void starpu_data_set_reduction_methods_with_args(starpu_data_handle_t handle, struct starpu_codelet *combine,
                                                 void *combine_arg, struct starpu_codelet *initialise,
                                                 void *initialise_arg)
{
    change_tree(handle, set_methods,
                &(hd_sp_reduction){.combine = combine,
                                   .initialise = initialise,
                                   .combine_arg = combine_arg,
                                   .initialise_arg = initialise_arg});
}

void starpu_data_set_reduction_methods(starpu_data_handle_t handle, struct starpu_codelet *combine,
                                       struct starpu_codelet *initialise)
{
    starpu_data_set_reduction_methods_with_args(handle, combine, NULL, initialise, NULL);
}

static void set_write_through(hd_sp_handle *handle, const void *nodes)
{
    handle->write_through = *(const uint32_t *)nodes;
    hd_set(handle->plain, false, relaxed);
}

void starpu_data_set_wt_mask(starpu_data_handle_t handle, uint32_t nodes)
{
    change_tree(handle, set_write_through, &nodes);
}

int starpu_data_pack_node(starpu_data_handle_t handle, unsigned node, void **image, starpu_ssize_t *bytes)
{
    if (!handle->ops->pack_data)
        hd_sp_die("datum '%s' must be packed, and its interface has no pack_data", hd_sp_name_of(handle));
    return handle->ops->pack_data(handle, node, image, bytes);
}

int starpu_data_unpack_node(starpu_data_handle_t handle, unsigned node, void *image, size_t bytes)
{
    if (handle->ops->unpack_data)
        return handle->ops->unpack_data(handle, node, image, bytes);
    int status = starpu_data_peek_node(handle, node, image, bytes);
    starpu_free_on_node_flags(node, (uintptr_t)image, bytes, 0);
    return status;
}

int starpu_data_peek_node(starpu_data_handle_t handle, unsigned node, void *image, size_t bytes)
{
    if (handle->ops->peek_data)
        return handle->ops->peek_data(handle, node, image, bytes);
    void *copy =
        handle->ops->unpack_data ? (void *)starpu_malloc_on_node_flags(STARPU_MAIN_RAM, bytes, 0) : NULL;
    if (!copy)
        hd_sp_die("datum '%s' cannot be unpacked: its interface has no way to, or memory is short",
                  hd_sp_name_of(handle));
    return handle->ops->unpack_data(handle, node, memcpy(copy, image, bytes), bytes);
}

int starpu_data_pack(starpu_data_handle_t handle, void **image, starpu_ssize_t *bytes)
{
    return starpu_data_pack_node(handle, starpu_worker_get_local_memory_node(), image, bytes);
}

int starpu_data_peek(starpu_data_handle_t handle, void *image, size_t bytes)
{
    return starpu_data_peek_node(handle, starpu_worker_get_local_memory_node(), image, bytes);
}

int starpu_data_unpack(starpu_data_handle_t handle, void *image, size_t bytes)
{
    return starpu_data_unpack_node(handle, starpu_worker_get_local_memory_node(), image, bytes);
}
