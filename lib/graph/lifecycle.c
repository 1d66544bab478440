/* Acquiring, discarding and unregistering are tasks, and so take their place in the order like any other. */
#include "graph/internal.h"

typedef HD_ARRAY(hd_slot) slot_list;

static int submit_on(hd_submitter *by, heddle_data data, unsigned mode, enum hd_role role, const char *name,
                     hd_extras extras)
{
    hd_node *node;
    int status = hd_resolve(by, data, &node);
    if (status)
        return status;
    hd_slot slot = hd_access(node, mode);
    extras.label = name;
    hd_next_stamp(by);
    status =
        hd_prepare_and_create(by, &(hd_draft){.role = role, .slots = &slot, .count = 1, .extras = &extras});
    return status ? hd_fail_within(status, "%s was refused", name) : 0;
}

static int find_value(hd_submitter *by, heddle_data data, bool *had_value)
{
    hd_node *node;
    int status = hd_resolve(by, data, &node);
    if (status || (status = hd_close_reductions(by, node, false)))
        return status;
    hd_value value = hd_value_of(by, node);
    /* An initialiser would have filled the gaps, and after this acquire it no longer sees them. */
    *had_value =
        (hd_root_of(node)->initialiser ? value.all_defined : hd_is_readable(node, value)) && !value.poisoned;
    return 0;
}

int hd_graph_acquire(hd_submitter *by, heddle_arg access, const hd_extras *extras, bool *had_value)
{
    assert(hd_graph_is_locked(by, HD_LOCKS_SHARD));
    if (access.type < HEDDLE_ARG_READ || access.type > HEDDLE_ARG_UPDATE)
        return heddle_fail(HEDDLE_BAD_ARGUMENT,
                           "an acquire takes heddle_read(), heddle_write() or heddle_update()");
    unsigned mode =
        (access.type != HEDDLE_ARG_WRITE ? HD_READ : 0) | (access.type != HEDDLE_ARG_READ ? HD_WRITE : 0);
    int status = had_value && mode == HD_WRITE ? find_value(by, access.as.data, had_value) : 0;
    return status ? status : submit_on(by, access.as.data, mode, HD_ACQUIRE, "an acquire", *extras);
}

int hd_graph_event(hd_submitter *by, heddle_task *event)
{
    hd_extras extras = hd_no_extras;
    extras.label = "an event";
    return hd_create(by, &(hd_draft){.role = HD_EVENT, .extras = &extras, .handle = event});
}

int hd_graph_prefetch(hd_submitter *by, heddle_data data, int memory)
{
    assert(hd_graph_is_locked(by, HD_LOCKS_SHARD));
    hd_extras extras = hd_no_extras;
    extras.memory = memory;
    return submit_on(by, data, HD_READ, HD_PREFETCH, "a prefetch", extras);
}

int hd_graph_discard(hd_submitter *by, heddle_data data)
{
    assert(hd_graph_is_locked(by, HD_LOCKS_SHARD));
    return submit_on(by, data, HD_DROP, HD_SETTLE, "a discard", hd_no_extras);
}

int hd_graph_follow_task(hd_submitter *by, heddle_task task, const hd_extras *extras)
{
    hd_extras named = *extras;
    heddle_arg after = heddle_after(task);
    named.label = "a wait for a task";
    if (task.serial >= by->shard->next_serial)
        hd_shard_outdate_serials(by->shard);
    return hd_create(
        by, &(hd_draft){
                .role = HD_SETTLE, .extras = &named, .args = &after, .arg_count = 1, .explicit_count = 1});
}

/* The root's slot follows the tasks on all that overlaps it. A slice needs one only for those with no edges.
 */
static bool list_slots(hd_submitter *by, slot_list *slots, hd_node *node, unsigned mode)
{
    const hd_history *history = &node->history;
    bool needs_slot = !node->datum.parent || !node->datum.bytes || !hd_all_ended(by->shard, &history->loose);
    if (needs_slot && !hd_array_append(*slots, hd_access(node, mode)))
        return false;
    for (size_t i = 1; history->reduction && i < history->reduction->partials.count; i++)
        if (!list_slots(by, slots, history->reduction->partials.at[i], HD_DROP))
            return false;
    return true;
}

static void set_one_closing(hd_submitter *by, hd_node *node, bool closing)
{
    const hd_reduction *reduction = node->history.reduction;
    hd_set(node->closing, closing, relaxed);
    if (closing && hd_loan_state(node) != HD_LENT) /* the program was free to change its home */
        hd_store_watch_home(by->graph->store, &node->datum, false);
    if (closing)
        hd_end_loan(by->graph, node);
    else if (node->datum.home >= 0 && !node->datum.parent)
        hd_lend(by, node);
    for (size_t i = 1; reduction && i < reduction->partials.count; i++)
        hd_set(reduction->partials.at[i]->closing, closing, relaxed);
}

static void set_closing(hd_submitter *by, hd_node *root, bool closing)
{
    set_one_closing(by, root, closing);
    HD_EACH_SLICE (slice, root)
        set_one_closing(by, slice, closing);
}

static int unregister(hd_submitter *by, hd_node *root, hd_extras extras)
{
    int status = hd_close_reductions(by, root, false);
    if (status)
        return status;
    slot_list slots = {0};
    bool complete = list_slots(by, &slots, root, HD_DROP | (root->datum.home >= 0 ? HD_READ : 0));
    HD_EACH_SLICE (slice, root)
        complete = complete && list_slots(by, &slots, slice, HD_ORDER | HD_ALONE);
    extras.memory = root->datum.home;
    extras.label = "an unregistration";
    hd_discharge_temporary(by->graph, root, SIZE_MAX, &extras);
    hd_draft draft = {.role = HD_REMOVE,
                      .slots = slots.at,
                      .count = (uint32_t)slots.count,
                      .extras = &extras,
                      .poisoned = hd_value_of(by, root).poisoned};
    /* First, since a worker may run the task as soon as it exists, and new data then reuse the nodes. */
    set_closing(by, root, true);
    if ((status = complete ? hd_create(by, &draft) : hd_no_memory())) {
        set_closing(by, root, false);
        hd_leave_memory_window(&by->graph->temporaries, &extras, NULL);
    }
    free(slots.at);
    return status;
}

/* Finds a whole datum that the submitter registered. */
static int find_own_root(hd_submitter *by, heddle_data data, hd_node **node)
{
    char label[HD_LABEL_SIZE];
    int status = hd_find_owned(by, data, false, node);
    if (status)
        return status;
    if ((*node)->datum.parent || (*node)->reduces)
        return heddle_fail(HEDDLE_BAD_ARGUMENT, "%s goes with its parent, so name that",
                           hd_store_label(by->graph->store, &(*node)->datum, label));
    return hd_is_own(by, *node)
               ? 0
               : heddle_fail(HEDDLE_BAD_CONTEXT, "a body can do so only to what it created, not %s",
                             hd_store_label(by->graph->store, &(*node)->datum, label));
}

int hd_graph_unregister(hd_submitter *by, heddle_data data, const hd_extras *extras)
{
    assert(hd_graph_is_locked(by, HD_LOCKS_SHARD));
    hd_node *node;
    int status = find_own_root(by, data, &node);
    return status ? status : unregister(by, node, *extras);
}

int hd_graph_initialise(hd_submitter *by, heddle_data data, const heddle_codelet *codelet)
{
    assert(hd_graph_is_locked(by, HD_LOCKS_SHARD));
    hd_node *node;
    int status = find_own_root(by, data, &node);
    if (!status && !(codelet && (status = hd_check_codelet(codelet))))
        node->initialiser = codelet;
    return status;
}
