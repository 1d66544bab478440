/* The public calls on data that are registered. */
#include "api/acquire.h"
#include "api/block.h"
#include "replay/record.h"
#include "run/handover.h"

#include <time.h>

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

bool heddle_is_in(heddle_runtime *handle, heddle_data data, int memory)
{
    hd_caller caller;
    hd_node *node;
    return !hd_caller_of(&caller, handle, HD_ANYWHERE, __func__) && !find(handle, data, __func__, &node) &&
           hd_can_hold_data(&caller.rt->store, memory) &&
           hd_store_holds(&caller.rt->store, &node->datum, memory);
}

int heddle_describe(heddle_runtime *handle, heddle_data data, heddle_view *home, const heddle_layout **layout)
{
    hd_node *node;
    int status = find(handle, data, __func__, &node);
    char label[HD_LABEL_SIZE];
    if (status)
        return status;
    if (home && !hd_is_flat(&node->datum.shape))
        return heddle_fail(HEDDLE_UNSUPPORTED, "a view cannot describe %s: use heddle_describe_tensor()",
                           hd_store_label(&handle->runtime->store, &node->datum, label));
    if (home) {
        *home = node->datum.shape.view;
        home->ptr = node->datum.home >= 0 ? home->ptr : NULL;
    }
    if (layout)
        *layout = node->datum.layout;
    return 0;
}

int heddle_describe_tensor(heddle_runtime *handle, heddle_data data, heddle_tensor *home)
{
    hd_node *node;
    int status = find(handle, data, __func__, &node);
    if (status || !home)
        return status;
    *home = hd_shape_tensor(&node->datum.shape, HD_AT_HOME);
    home->ptr = node->datum.home >= 0 ? home->ptr : NULL; /* not an object's model */
    return 0;
}

static heddle_data refuse_slice(const hd_caller *caller, int status)
{
    hd_refuse(caller, status);
    return (heddle_data){0};
}

heddle_data heddle_slice(heddle_runtime *handle, heddle_data data, const size_t *first, const size_t *extent,
                         const ptrdiff_t *step)
{
    hd_caller caller;
    hd_submission sub;
    heddle_data slice = {0};
    int status = hd_begin(&caller, &sub, handle, HD_ANYWHERE, __func__);
    if (status)
        return refuse_slice(&caller, status);
    hd_close_or_refuse(&caller, &sub,
                       first && extent
                           ? hd_graph_slice(&sub.by, data, first, extent, step, &slice)
                           : heddle_fail(HEDDLE_BAD_ARGUMENT, "a slice needs `first` and `extent`"));
    return slice;
}

heddle_data heddle_subview(heddle_runtime *handle, heddle_data data, const heddle_tensor *view)
{
    hd_caller caller;
    hd_submission sub;
    heddle_data slice = {0};
    int status = hd_begin(&caller, &sub, handle, HD_ANYWHERE, __func__);
    if (status)
        return refuse_slice(&caller, status);
    hd_close_or_refuse(&caller, &sub,
                       view ? hd_graph_subview(&sub.by, data, view, &slice)
                            : heddle_fail(HEDDLE_BAD_ARGUMENT, "heddle_subview() needs a view"));
    return slice;
}

int heddle_set_initialiser(heddle_runtime *handle, heddle_data data, const heddle_codelet *codelet)
{
    hd_caller caller;
    hd_submission sub;
    int status = hd_begin(&caller, &sub, handle, HD_ANYWHERE, __func__);
    if (status)
        return hd_refuse(&caller, status);
    status = hd_graph_initialise(&sub.by, data, codelet);
    return hd_close_or_refuse(&caller, &sub,
                              status ? hd_fail_within(status, "an initialiser was refused") : 0);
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

/* Copies end by themselves, even while the runtime is paused. */
int heddle_unpin(heddle_runtime *handle, void *memory)
{
    hd_caller caller;
    int status = hd_caller_of(&caller, handle, HD_PROGRAM_ONLY, __func__);
    if (status)
        return status;
    while ((status = hd_store_unpin(&caller.rt->store, memory)) == HD_WAIT)
        nanosleep(&(struct timespec){.tv_nsec = 20000}, NULL);
    return status;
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
    if (status)
        return hd_recording(&caller) ? hd_record_unregistration(hd_recording(&caller), data)
                                     : hd_refuse(&caller, status);
    return unregister(&caller, data, &hd_no_extras);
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
    status = hd_can_hold_data(&caller.rt->store, memory)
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
