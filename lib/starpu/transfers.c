/* Fetches, and copies from one handle to another. */
#include "access.h"
#include "copy.h"
#include "devices.h"
#include "order.h"

static void release(void *handle)
{
    starpu_data_release(handle);
}

int starpu_data_fetch_on_node(starpu_data_handle_t handle, unsigned node, unsigned async)
{
    if (async)
        return starpu_data_acquire_on_node_cb(handle, (int)node, STARPU_R, release, handle);
    starpu_data_acquire_on_node(handle, (int)node, STARPU_R);
    starpu_data_release(handle);
    return 0;
}

static void prefetch(void *user)
{
    const hd_sp_replica *wanted = user;
    hd_sp_handle *handle = wanted->handle;
    if (handle->value == HD_SP_WHOLE_VALUE && !hd_load(handle->root->detours, relaxed))
        hd_sp_check(heddle_prefetch(hd_sp.rt, hd_sp_access(handle, STARPU_R, false).as.data,
                                    hd_sp_memory_of((int)wanted->node)));
}

int starpu_data_prefetch_on_node(starpu_data_handle_t handle, unsigned node, unsigned async)
{
    if (!async)
        return starpu_data_fetch_on_node(handle, node, 0);
    if (hd_sp.has_devices && node < starpu_memory_nodes_get_count())
        hd_sp_in_order(hd_sp_use_of(handle, STARPU_R, true), prefetch,
                       &(hd_sp_replica){.handle = handle, .node = node}, sizeof(hd_sp_replica));
    return 0;
}

int starpu_data_idle_prefetch_on_node(starpu_data_handle_t handle, unsigned node, unsigned async)
    __attribute__((alias("starpu_data_prefetch_on_node")));

int starpu_data_prefetch_on_node_prio(starpu_data_handle_t handle, unsigned node, unsigned async,
                                      int priority)
{
    (void)priority;
    return starpu_data_prefetch_on_node(handle, node, async);
}

int starpu_data_idle_prefetch_on_node_prio(starpu_data_handle_t handle, unsigned node, unsigned async,
                                           int priority)
    __attribute__((alias("starpu_data_prefetch_on_node_prio")));

static void write_back(void *user)
{
    hd_sp_write_back(*(hd_sp_handle **)user);
}

/* More than a hint: after it and a wait, programs such as Chameleon read the home. */
void starpu_data_wont_use(starpu_data_handle_t handle)
{
    if (hd_sp.has_devices || hd_load(hd_sp_holds, acquire) || hd_load(handle->root->detours, relaxed))
        hd_sp_in_order(hd_sp_use_of(handle, STARPU_R, true), write_back, &handle, sizeof handle);
}

static void copy_here(void **buffers, void *target)
{
    unsigned node = starpu_worker_get_local_memory_node();
    const struct starpu_data_copy_methods *methods = starpu_data_get_interface_ops(target)->copy_methods;
    if (node || (methods && (methods->any_to_any || methods->ram_to_ram))) {
        hd_sp_copy_interface(target, buffers[1], node, buffers[0], node, node ? hd_sp_local_queue() : NULL);
        return;
    }
    void *image = NULL;
    starpu_ssize_t bytes = 0;
    starpu_data_pack(starpu_task_get_current()->handles[1], &image, &bytes);
    starpu_data_unpack(target, image, (size_t)bytes);
}

int starpu_data_cpy_priority(starpu_data_handle_t to, starpu_data_handle_t from, int async,
                             void (*callback)(void *), void *arg, int priority)
{
    static struct starpu_codelet copy = {.cpu_funcs = {copy_here},
                                         .cuda_funcs = {copy_here},
                                         .cuda_flags = {STARPU_CUDA_ASYNC},
                                         .opencl_funcs = {copy_here},
                                         .opencl_flags = {STARPU_OPENCL_ASYNC},
                                         .nbuffers = 2,
                                         .modes = {STARPU_W, STARPU_R},
                                         .name = "starpu_data_cpy"};
    if (to->ops->interfaceid != from->ops->interfaceid)
        hd_sp_die("datum '%s' cannot be copied to '%s', whose interface differs", hd_sp_name_of(from),
                  hd_sp_name_of(to));
    if (to == from) {
        hd_sp_call_back(callback, arg, NULL);
        return 0;
    }
    return starpu_task_insert(&copy, STARPU_W, to, STARPU_R, from, STARPU_CL_ARGS_NFREE, to, (size_t)0,
                              STARPU_PRIORITY, priority, STARPU_CALLBACK_WITH_ARG_NFREE, callback, arg,
                              STARPU_TASK_SYNCHRONOUS, !async, 0);
}

int starpu_data_cpy(starpu_data_handle_t to, starpu_data_handle_t from, int async, void (*callback)(void *),
                    void *arg)
{
    return starpu_data_cpy_priority(to, from, async, callback, arg, STARPU_DEFAULT_PRIO);
}

/* Copies of one value are one handle. A step that waits may be a write, and one of a family may be written
 * through another, so those are not shared. */
int starpu_data_dup_ro(starpu_data_handle_t *copy, starpu_data_handle_t from, int async)
{
    bool may_share = !hd_sp_would_wait((hd_sp_use){from, HD_SP_BARRIER});
    hd_sp_lock();
    may_share &= !from->plan && !from->plans;
    hd_sp_handle *shared = from->sharers ? from : may_share ? from->duplicate : NULL;
    if (shared)
        shared->sharers++;
    hd_sp_unlock();
    if (shared) {
        *copy = shared;
        return async ? 0 : starpu_data_fetch_on_node(shared, STARPU_MAIN_RAM, 0);
    }
    starpu_data_register_same(copy, from);
    int status = starpu_data_cpy(*copy, from, async, NULL, NULL);
    hd_sp_lock();
    (*copy)->sharers = 1;
    if (may_share && !status && !from->duplicate) {
        from->duplicate = *copy;
        (*copy)->original = from;
        hd_set(from->plain, false, relaxed); /* so that a write is seen */
    }
    hd_sp_unlock();
    return status;
}

void starpu_data_query_status2(starpu_data_handle_t handle, int node, int *is_allocated, int *is_valid,
                               int *is_loading, int *is_requested)
{
    bool has_memory = starpu_data_test_if_allocated_on_node(handle, (unsigned)node);
    hd_sp_lock();
    bool has_value = handle->value != HD_SP_NO_VALUE;
    heddle_data data = handle->data;
    hd_sp_unlock();
    bool valid =
        has_value && (hd_sp.has_devices && data.serial && (unsigned)node < starpu_memory_nodes_get_count()
                          ? heddle_is_in(hd_sp.rt, data, hd_sp_memory_of(node))
                          : has_memory);
    int answers[] = {has_memory || valid, valid, 0, 0};
    int *places[] = {is_allocated, is_valid, is_loading, is_requested};
    for (size_t i = 0; i < sizeof places / sizeof *places; i++)
        if (places[i])
            *places[i] = answers[i];
}

void starpu_data_query_status(starpu_data_handle_t handle, int node, int *is_allocated, int *is_valid,
                              int *is_requested)
{
    starpu_data_query_status2(handle, node, is_allocated, is_valid, NULL, is_requested);
}

unsigned starpu_data_is_on_node(starpu_data_handle_t handle, unsigned node)
{
    int is_valid;
    starpu_data_query_status(handle, (int)node, NULL, &is_valid, NULL);
    return (unsigned)is_valid;
}
