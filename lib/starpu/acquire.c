#include "acquire.h"

#include "access.h"
#include "order.h"

/* Heddle cannot turn a write into a read. So while the program holds a write, later steps wait in this
 * library, and starpu_data_release_to() can put a read before them. */
typedef struct hd_sp_acquire {
    hd_sp_step step;
    hd_sp_handle *handle;
    int memory, mode;
    bool keeps;
    void (*callback)(void *), *arg;
    heddle_task event; /* that a blocked thread waits for, or null */
    bool downgrading;  /* the read is not yet granted */
    bool released;     /* meanwhile */
    heddle_arg access;
} acquire;

static void note_grant(hd_sp_handle *handle, int memory, int mode)
{
    hd_sp_refresh_acquired(handle, memory);
    hd_set(handle->acquired_to_write, mode & STARPU_W, relaxed);
    hd_add(handle->acquires, 1, relaxed);
}

static void add_pending(int change)
{
    hd_sp_lock();
    hd_sp_add_pending(change);
    hd_sp_unlock();
}

static void granted(int status, heddle_view view, void *user)
{
    acquire *request = user, copy = *request;
    (void)view;
    hd_sp_check_outcome(status, "an acquire");
    note_grant(copy.handle, copy.memory, copy.mode);
    if (copy.step.lingers) {
        hd_sp_lock();
        copy.handle->writer = request;
        hd_sp_unlock();
    } else {
        free(request);
    }
    if (copy.event.serial) {
        hd_sp_signal(copy.event);
    } else {
        hd_sp_call_back(copy.callback, copy.arg, NULL);
        add_pending(-1);
    }
}

static void request(void *user)
{
    acquire *a = user;
    hd_sp_handle *handle = a->handle;
    int mode = a->mode;
    hd_sp_lock();
    hd_sp_check(heddle_acquire_async(hd_sp.rt, hd_sp_access(handle, mode, a->keeps), a->memory, granted, a));
    hd_sp_accessed(handle, mode);
    hd_sp_unlock();
}

static void issue(hd_sp_step *step)
{
    hd_sp_as_callback(request, hd_container(step, acquire, step));
}

static acquire describe(hd_sp_handle *handle, int node, int mode)
{
    hd_sp_require_runtime();
    if (!handle || node >= (int)starpu_memory_nodes_get_count() || !(mode & STARPU_RW))
        hd_sp_die("an acquire needs a handle, a node that exists, and STARPU_R, STARPU_W or both");
    return (acquire){.step.issue = issue,
                     .handle = handle,
                     .memory = hd_sp_memory_of(node),
                     .mode = mode & STARPU_RW,
                     .keeps = !hd_sp.has_devices};
}

static void submit(acquire wanted, bool sequential, bool may_downgrade)
{
    acquire *a = memcpy(hd_sp_resize(NULL, sizeof *a), &wanted, sizeof *a);
    hd_sp_use use = hd_sp_use_of(a->handle, a->mode, sequential);
    a->step.lingers = may_downgrade && use.sort == HD_SP_WRITES;
    hd_sp_lock();
    if (!a->event.serial)
        hd_sp_add_pending(1);
    hd_sp_order(&a->step, &use, 1);
}

void hd_sp_acquire_for_message(hd_sp_handle *handle, int mode, bool sequential, void (*callback)(void *),
                               void *arg)
{
    acquire wanted = describe(handle, STARPU_MAIN_RAM, mode);
    wanted.callback = callback;
    wanted.arg = arg;
    wanted.keeps = false;
    submit(wanted, sequential, false);
}

bool hd_sp_tensor_on_host(hd_sp_handle *handle, heddle_tensor *tensor)
{
    if (!handle->is_array)
        return false;
    hd_sp_array array = hd_sp_read_array(hd_sp_interface(handle, STARPU_MAIN_RAM));
    bool is_tensor = hd_sp_tensor_from(&array, tensor);
    tensor->ptr = (void *)array.ptr;
    return is_tensor;
}

int starpu_data_acquire_on_node_cb_sequential_consistency(starpu_data_handle_t handle, int node,
                                                          enum starpu_data_access_mode mode,
                                                          void (*callback)(void *), void *arg, int sequential)
{
    acquire wanted = describe(handle, node, mode);
    wanted.callback = callback;
    wanted.arg = arg;
    submit(wanted, sequential, true);
    return 0;
}

int starpu_data_acquire_cb_sequential_consistency(starpu_data_handle_t handle,
                                                  enum starpu_data_access_mode mode, void (*callback)(void *),
                                                  void *arg, int sequential)
{
    return starpu_data_acquire_on_node_cb_sequential_consistency(handle, STARPU_MAIN_RAM, mode, callback, arg,
                                                                 sequential);
}

int starpu_data_acquire_on_node_cb(starpu_data_handle_t handle, int node, enum starpu_data_access_mode mode,
                                   void (*callback)(void *), void *arg)
{
    return starpu_data_acquire_on_node_cb_sequential_consistency(handle, node, mode, callback, arg, 1);
}

int starpu_data_acquire_cb(starpu_data_handle_t handle, enum starpu_data_access_mode mode,
                           void (*callback)(void *), void *arg)
{
    return starpu_data_acquire_on_node_cb(handle, STARPU_MAIN_RAM, mode, callback, arg);
}

int starpu_data_acquire_on_node(starpu_data_handle_t handle, int node, enum starpu_data_access_mode mode)
{
    hd_sp_require_program("starpu_data_acquire");
    acquire wanted = describe(handle, node, mode);
    wanted.event = hd_sp_event();
    submit(wanted, true, true);
    hd_sp_await(wanted.event);
    return 0;
}

int starpu_data_acquire(starpu_data_handle_t handle, enum starpu_data_access_mode mode)
{
    return starpu_data_acquire_on_node(handle, STARPU_MAIN_RAM, mode);
}

static void prepare_try(void *user)
{
    acquire *a = user;
    hd_sp_lock();
    a->access = hd_sp_access(a->handle, a->mode, a->keeps);
    hd_sp_unlock();
}

static void conclude_try(void *user)
{
    acquire *a = user;
    hd_sp_lock();
    hd_sp_accessed(a->handle, a->mode);
    hd_sp_unlock();
}

int starpu_data_acquire_on_node_try(starpu_data_handle_t handle, int node, enum starpu_data_access_mode mode)
{
    acquire a = describe(handle, node, mode);
    hd_sp_require_program("starpu_data_acquire_try");
    if ((hd_load(handle->acquires, relaxed) &&
         (mode & STARPU_W || hd_load(handle->acquired_to_write, relaxed))) ||
        hd_sp_would_wait(hd_sp_use_of(handle, a.mode, true)))
        return -EAGAIN;
    hd_sp_as_callback(prepare_try, &a);
    int status = heddle_acquire_for(hd_sp.rt, a.access, a.memory, 0, NULL);
    if (status == HEDDLE_TIMED_OUT)
        return -EAGAIN;
    hd_sp_check(status);
    note_grant(handle, a.memory, a.mode);
    hd_sp_as_callback(conclude_try, &a);
    return 0;
}

int starpu_data_acquire_try(starpu_data_handle_t handle, enum starpu_data_access_mode mode)
{
    return starpu_data_acquire_on_node_try(handle, STARPU_MAIN_RAM, mode);
}

/* Unlocks. */
static void let_later_steps_go(hd_sp_handle *handle)
{
    hd_sp_end_hold(handle->writer->step.hold);
    free(handle->writer);
    handle->writer = NULL;
    hd_sp_unlock();
}

void starpu_data_release(starpu_data_handle_t handle)
{
    heddle_data data = handle->data;
    if (hd_subtract(handle->acquires, 1, relaxed) <= 0)
        hd_sp_die("datum '%s' is released, and is not acquired", hd_sp_name_of(handle));
    hd_sp_lock();
    if (handle->writer && handle->writer->downgrading) {
        handle->writer->released = true;
        hd_sp_unlock();
        return;
    }
    if (handle->writer)
        let_later_steps_go(handle);
    else
        hd_sp_unlock();
    hd_sp_check(heddle_release(hd_sp.rt, data));
}

void starpu_data_release_on_node(starpu_data_handle_t handle, int node)
{
    (void)node;
    starpu_data_release(handle);
}

static void downgraded(int status, heddle_view view, void *user)
{
    hd_sp_handle *handle = user;
    heddle_data data = handle->data;
    (void)view;
    hd_sp_check_outcome(status, "a downgrade");
    hd_sp_lock();
    bool released = handle->writer->released;
    let_later_steps_go(handle);
    if (released)
        hd_sp_check(heddle_release(hd_sp.rt, data));
}

static void downgrade(void *user)
{
    hd_sp_handle *handle = user;
    handle->writer->downgrading = true;
    hd_set(handle->acquired_to_write, false, relaxed);
    hd_sp_check(heddle_acquire_async(hd_sp.rt, heddle_read(handle->data), handle->writer->memory, downgraded,
                                     handle));
    hd_sp_check(heddle_release(hd_sp.rt, handle->data));
}

void starpu_data_release_to(starpu_data_handle_t handle, enum starpu_data_access_mode mode)
{
    if (!(mode & STARPU_RW))
        starpu_data_release(handle);
    else if (mode & STARPU_W || !hd_load(handle->acquired_to_write, relaxed))
        return;
    else if (handle->writer)
        hd_sp_as_callback(downgrade, handle);
    else
        hd_sp_die("an acquire that was tried, or has no sequential consistency, cannot be downgraded");
}

void starpu_data_release_to_on_node(starpu_data_handle_t handle, enum starpu_data_access_mode mode, int node)
{
    (void)node;
    starpu_data_release_to(handle, mode);
}
