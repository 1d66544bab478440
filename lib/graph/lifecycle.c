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
    by->for_host = extras.memory == HEDDLE_HOST;
    status =
        hd_prepare_and_create(by, &(hd_draft){.role = role, .slots = &slot, .count = 1, .extras = &extras});
    return status ? hd_fail_within(status, "%s was refused", name) : 0;
}

static int keep_value(hd_submitter *by, heddle_data data, bool *had_value)
{
    hd_node *node;
    int status = hd_resolve(by, data, &node);
    if (status || (status = hd_close_reductions(by, node, false)))
        return status;
    hd_value value = hd_value_of(by, node);
    *had_value = value.all_defined && !value.poisoned;
    return *had_value ? hd_tiles_prepare(by, node, HD_READ | HD_WRITE) : 0;
}

int hd_graph_acquire(hd_submitter *by, heddle_arg access, const hd_extras *extras, bool *had_value)
{
    assert(hd_graph_is_locked(by, HD_LOCKS_SHARD));
    if (access.type < HEDDLE_ARG_READ || access.type > HEDDLE_ARG_UPDATE)
        return heddle_fail(HEDDLE_BAD_ARGUMENT,
                           "an acquire takes heddle_read(), heddle_write() or heddle_update()");
    unsigned mode =
        (access.type != HEDDLE_ARG_WRITE ? HD_READ : 0) | (access.type != HEDDLE_ARG_READ ? HD_WRITE : 0);
    int status = had_value && mode == HD_WRITE ? keep_value(by, access.as.data, had_value) : 0;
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

/* Tiles lie in their parent's home, so bringing home each current node brings home the whole. */
static bool list_tree(slot_list *slots, hd_node *node, bool bring_home, bool is_root)
{
    const hd_history *history = &node->history;
    if (!hd_array_reserve(*slots, 1))
        return false;
    bool fetch = bring_home && history->current && node->datum.home >= 0;
    hd_slot *slot = &slots->at[slots->count++];
    *slot = hd_access(node, HD_DROP | (fetch ? HD_READ : 0));
    if (is_root)
        slot->type = HD_ARG_REMOVED;
    for (size_t i = 0; history->grid && i < history->grid->count; i++)
        if (!list_tree(slots, history->grid->tiles[i], bring_home, false))
            return false;
    for (size_t i = 1; history->reduction && i < history->reduction->partials.count; i++)
        if (!list_tree(slots, history->reduction->partials.at[i], false, false))
            return false;
    return true;
}

static void set_closing(hd_submitter *by, const slot_list *slots, bool closing)
{
    for (size_t i = 0; i < slots->count; i++) {
        hd_node *node = hd_node_of(slots->at[i].as.datum);
        if (!(slots->at[i].mode & HD_DROP))
            continue;
        hd_set(node->closing, closing, relaxed);
        if (closing && hd_loan_state(node) != HD_LENT) /* the program was free to change its home */
            hd_store_watch_home(by->graph->store, &node->datum, false);
        if (closing)
            hd_end_loan(by->graph, node);
        else if (node->datum.home >= 0)
            hd_lend(by, node);
    }
}

static int remove_listed(hd_submitter *by, slot_list *slots, bool complete, hd_extras extras, bool poisoned)
{
    int status = complete ? 0 : hd_no_memory();
    extras.label = "an unregistration";
    /* First, since a worker may run the task as soon as it exists, and new data then reuse the nodes. */
    set_closing(by, slots, true);
    if (!status)
        status = hd_create(by, &(hd_draft){.role = HD_REMOVE,
                                           .slots = slots->at,
                                           .count = (uint32_t)slots->count,
                                           .extras = &extras,
                                           .poisoned = poisoned});
    if (status)
        set_closing(by, slots, false);
    free(slots->at);
    return status;
}

static void free_removed_grid(int status, void *grid)
{
    (void)status;
    free(grid);
}

int hd_remove_grid(hd_submitter *by, hd_node *parent, hd_grid *grid)
{
    assert(hd_graph_is_locked(by, HD_LOCKS_SHARD));
    slot_list slots = {0};
    bool complete = hd_array_reserve(slots, 1);
    if (complete)
        slots.at[slots.count++] = hd_access(parent, HD_ORDER); /* a body that writes it may use the tiles */
    for (size_t i = 0; i < grid->count && complete; i++)
        complete = list_tree(&slots, grid->tiles[i], false, true);
    hd_extras extras = hd_no_extras;
    extras.on_end = free_removed_grid; /* not sooner, since the scope of that body may point to it */
    extras.user = grid;
    return remove_listed(by, &slots, complete, extras, false);
}

static int unregister(hd_submitter *by, hd_node *node, hd_extras extras)
{
    slot_list slots = {0};
    int status = hd_close_reductions(by, node, false);
    extras.memory = node->datum.home;
    return status ? status
                  : remove_listed(by, &slots, list_tree(&slots, node, true, true), extras,
                                  hd_value_of(by, node).poisoned);
}

int hd_graph_unregister(hd_submitter *by, heddle_data data, const hd_extras *extras)
{
    assert(hd_graph_is_locked(by, HD_LOCKS_SHARD));
    hd_node *node;
    char label[HD_LABEL_SIZE];
    int status = hd_find_owned(by, data, false, &node);
    if (status)
        return status;
    if (node->datum.parent || node->reduces)
        return heddle_fail(HEDDLE_BAD_ARGUMENT, "%s ends with its parent, so unregister that",
                           hd_store_label(by->graph->store, &node->datum, label));
    if (!hd_is_own(by, node))
        return heddle_fail(HEDDLE_BAD_CONTEXT, "a body can unregister only what it created, not %s",
                           hd_store_label(by->graph->store, &node->datum, label));
    return unregister(by, node, *extras);
}
