/* Unregistering and invalidating, and moving a handle's home. */
#include "lifetime.h"

#include "access.h"
#include "copy.h"
#include "datum.h"
#include "order.h"

typedef struct barrier {
    void (*function)(void *arg, heddle_task event), *arg;
    heddle_task event;
} barrier;

static void reach_barrier(void *user)
{
    barrier *b = user;
    b->function(b->arg, b->event);
}

void hd_sp_barrier(hd_sp_handle *handle, void *arg, void (*function)(void *arg, heddle_task event),
                   bool waits)
{
    hd_sp_require_runtime();
    if (waits)
        hd_sp_require_program("unregistering, unpartitioning or invalidating");
    barrier b = {function, arg, waits ? hd_sp_event() : (heddle_task){0}};
    hd_sp_in_order((hd_sp_use){handle, HD_SP_BARRIER}, reach_barrier, &b, sizeof b);
    if (waits)
        hd_sp_await(b.event);
}

static void retire(void *handle, heddle_task event)
{
    hd_sp_retire(handle, event);
}

/* Whether others still use a read-only copy. */
static bool is_still_shared(hd_sp_handle *handle)
{
    hd_sp_lock();
    bool is_shared = handle->sharers && --handle->sharers;
    if (!is_shared)
        hd_sp_end_sharing(handle);
    hd_sp_unlock();
    return is_shared;
}

static void unregister(hd_sp_handle *handle, bool waits)
{
    if (!handle || handle->plan)
        hd_sp_die("only a handle that was registered can be unregistered, and not a child");
    if (is_still_shared(handle))
        return;
    hd_sp_forget_ranks(handle);
    hd_sp_barrier(handle, handle, retire, waits);
}

void starpu_data_unregister(starpu_data_handle_t handle)
{
    unregister(handle, true);
}

void starpu_data_unregister_submit(starpu_data_handle_t handle)
{
    unregister(handle, false);
}

static void signal_event(int status, void *event)
{
    hd_sp_check_outcome(status, "a wait for a datum");
    hd_sp_signal(*(heddle_task *)event);
    free(event);
}

static void *boxed(heddle_task event)
{
    return memcpy(hd_sp_resize(NULL, sizeof event), &event, sizeof event);
}

static void invalidate(void *handle, heddle_task event)
{
    hd_sp_invalidate(handle);
    if (event.serial) {
        hd_sp_after_tasks(handle, signal_event, boxed(event));
        hd_sp_invalidate(handle);
    }
}

void starpu_data_invalidate(starpu_data_handle_t handle)
{
    hd_sp_barrier(handle, handle, invalidate, true);
}

void starpu_data_invalidate_submit(starpu_data_handle_t handle)
{
    hd_sp_barrier(handle, handle, invalidate, false);
}

void starpu_data_deinitialize(starpu_data_handle_t handle) __attribute__((alias("starpu_data_invalidate")));
void starpu_data_deinitialize_submit(starpu_data_handle_t handle)
    __attribute__((alias("starpu_data_invalidate_submit")));

void starpu_data_unregister_no_coherency(starpu_data_handle_t handle)
{
    if (!handle->sharers)
        starpu_data_invalidate_submit(handle);
    starpu_data_unregister(handle);
}

static void leave_heddle(void *user, heddle_task event)
{
    hd_sp_handle *handle = user;
    hd_sp_settle(handle);
    if (handle->data.serial)
        hd_sp_end_datum(handle, signal_event, boxed(event));
    else
        hd_sp_signal(event);
    handle->data = (heddle_data){0};
    hd_set(handle->plain, false, relaxed);
    hd_set(handle->has_scratch, false, relaxed);
}

/* Whether Heddle has, or a waiting step will give it, a datum for the handle. */
static bool is_in_use(hd_sp_handle *handle)
{
    if (handle->plan || handle->plans)
        hd_sp_die("the memory of datum '%s' cannot change, since it is a child or is already cut",
                  hd_sp_name_of(handle));
    return hd_sp_would_wait((hd_sp_use){handle, HD_SP_BARRIER}) || handle->data.serial ||
           handle->reduction.contributions;
}

static void settle(void *handle, heddle_task event)
{
    hd_sp_settle(handle);
    hd_sp_signal(event);
}

void hd_sp_give_home(hd_sp_handle *handle)
{
    bool in_use = is_in_use(handle);
    hd_sp_any_array room;
    void *home = hd_sp_interface(handle, STARPU_MAIN_RAM), *spare = hd_sp_interface(handle, HD_SP_SPARE_NODE),
         *fresh = home;
    if (in_use) { /* a replica may have the host's interface until Heddle lets go */
        hd_sp_barrier(handle, handle, settle, true);
        hd_sp_array shape = hd_sp_dense(handle->shape);
        fresh = hd_sp_is_array(handle->ops)
                    ? hd_sp_make_array(&room, handle->ops->interfaceid, &shape)
                    : memcpy(hd_sp_resize(NULL, handle->stride), spare, handle->stride);
    }
    if (!(handle->provided & 1) && handle->ops->allocate_data_on_node &&
        handle->ops->allocate_data_on_node(fresh, STARPU_MAIN_RAM) < 0)
        hd_sp_die("out of memory, for datum '%s'", hd_sp_name_of(handle));
    if (in_use && handle->value != HD_SP_NO_VALUE) {
        starpu_data_acquire(handle, STARPU_R);
        if (!(handle->provided & 1))
            hd_sp_copy_interface(handle, home, STARPU_MAIN_RAM, fresh, STARPU_MAIN_RAM, NULL);
        starpu_data_release(handle);
    }
    if (in_use)
        hd_sp_barrier(handle, handle, leave_heddle, true);
    if (fresh == &room.as && !(handle->provided & 1)) {
        hd_sp_array array = hd_sp_read_array(fresh);
        hd_sp_write_array(home, &array);
    } else if (fresh != home && fresh != &room.as) {
        if (!(handle->provided & 1))
            memcpy(home, fresh, handle->stride);
        free(fresh);
    }
    handle->owns_home = !(handle->provided & 1);
    handle->home = HEDDLE_HOST;
    hd_set_bits(handle->allocated, 1, relaxed);
    hd_sp_classify(handle);
}

/* Heddle allocates an array's replicas itself, so from here on it is an object. */
void starpu_data_ptr_register(starpu_data_handle_t handle, unsigned node)
{
    if (is_in_use(handle) && handle->home < 0) {
        if (node == STARPU_MAIN_RAM)
            hd_sp_die("datum '%s' is given host memory after its first use", hd_sp_name_of(handle));
        hd_sp_give_home(handle);
    } else if (is_in_use(handle)) {
        hd_sp_barrier(handle, handle, leave_heddle, true);
    }
    handle->provided |= 1U << node;
    handle->is_array = false;
    hd_set_bits(handle->allocated, 1U << node, relaxed);
}
