/* The tasks that a wait submits, to give the program or a body its arrays back. */
#include "base/first_error.h"
#include "graph/internal.h"

#include <heddle/trace.h>

static bool is_being_changed(const hd_shard *shard, const hd_history *history)
{
    const hd_reduction *reduction = history->reduction;
    for (size_t i = 1; reduction && i < reduction->partials.count; i++)
        if (is_being_changed(shard, &reduction->partials.at[i]->history))
            return true;
    return !hd_has_ended(shard, &history->writer) || !hd_all_ended(shard, &history->loose) ||
           (history->commuting && !hd_all_ended(shard, &history->group));
}

enum activity { IDLE, BEING_READ, BEING_CHANGED };

static enum activity activity_of(const hd_shard *shard, const hd_history *history)
{
    return is_being_changed(shard, history)       ? BEING_CHANGED
           : hd_all_ended(shard, &history->group) ? IDLE
                                                  : BEING_READ;
}

/* A task that hands it back holds up no other. */
static enum activity activity_nearby(const hd_shard *shard, hd_node *other)
{
    return hd_loan_state(other) == HD_RETURNING ? IDLE : activity_of(shard, &other->history);
}

static enum activity activity_around(const hd_submitter *by, hd_node *node)
{
    enum activity most = IDLE;
    for (hd_node *other = NULL; node->history.overlaps && !(node->history.clear & HD_WRITE) &&
                                most != BEING_CHANGED && (other = hd_next_overlap(by, node, other));) {
        enum activity found = activity_nearby(by->shard, other);
        most = found > most ? found : most;
    }
    return most;
}

static int bring_home(hd_submitter *by, hd_node *node, unsigned mode)
{
    hd_extras extras = hd_no_extras;
    extras.memory = node->datum.home;
    return hd_create_internal(by, HD_SETTLE, HEDDLE_TRACE_HAND_BACK, (hd_slot[]){hd_access(node, mode)}, 1,
                              &extras);
}

static bool may_be_away(const hd_submitter *by, hd_node *node)
{
    return node->datum.home != HEDDLE_HOST || hd_load(node->datum.tracked, acquire) ||
           by->graph->store->watches_homes;
}

static bool has_partial_results(const hd_node *node)
{
    const hd_reduction *reduction = node->history.reduction;
    return reduction && reduction->open && reduction->contributions > 1;
}

/* It counts as a write at home, which drops the other replicas, since the owner may change the array. */
static int hand_back(hd_submitter *by, hd_node *node)
{
    int status = hd_fold_reduction(by, node);
    return status ? status : bring_home(by, node, HD_READ | HD_WRITE);
}

/* Where other tasks are still using some of a node's elements, the program gets the others back. */
static int hand_back_idle_boxes(hd_submitter *by, hd_node *node)
{
    const hd_box *all = hd_box_of(&node->datum);
    hd_box_set idle = {.rank = all->rank};
    bool complete = hd_box_map_set(&idle, all, NULL);
    for (hd_node *other = NULL; complete && (other = hd_next_overlap(by, node, other));)
        if (activity_nearby(by->shard, other) != IDLE)
            complete = hd_box_map_erase(&idle, hd_box_of(&other->datum));
    int status = complete ? 0 : hd_no_memory();
    HD_EACH_BOX (entry, &idle, all) {
        hd_box box = hd_entry_box(&idle, entry);
        hd_node *slice;
        if (!status && !(status = hd_slice_at_box(by, hd_root_of(node), &box, &slice)))
            status = bring_home(by, slice, HD_READ | HD_WRITE);
    }
    hd_box_set_free(&idle);
    return status;
}

/* Tasks that are still alive after a wait are acquires, or were submitted by another thread or group. The
 * wait must not get behind those, so it leaves such a home lent, and only fetches its value for a reader. */
static int hand_back_if_idle(hd_submitter *by, hd_node *node)
{
    enum hd_loan_state state = hd_loan_state(node);
    int status = 0;
    hd_own(by, node);
    enum activity own = activity_of(by->shard, &node->history);
    enum activity nearby = state == HD_RETURNING ? IDLE : activity_around(by, node);
    if (own == IDLE && nearby != IDLE)
        status = hand_back_idle_boxes(by, node);
    if (own == BEING_CHANGED || nearby == BEING_CHANGED) {
        /* Another wait is bringing it home, and this one has to see that through as well. It must not
         * read it, since that wait may have returned by then, and its thread be changing the array. */
        if (state == HD_RETURNING)
            status = bring_home(by, node, HD_ORDER | HD_ALONE);
        state = state == HD_OVERDUE ? HD_LENT : state;
    } else if (state != HD_RETURNING && (own != IDLE || nearby != IDLE)) {
        state = HD_OVERDUE;
        hd_set(hd_root_of(node)->has_overdue, true, relaxed);
    } else if (state != HD_RETURNING && (has_partial_results(node) || may_be_away(by, node))) {
        status = hand_back(by, node);
        state = status ? HD_LENT : HD_RETURNING;
    } else {
        hd_end_loan(by->graph, node);
        return 0;
    }
    hd_set(node->loan_state, (uint8_t)state, relaxed);
    return status;
}

static int fetch_if_overdue(hd_submitter *by, hd_node *node)
{
    return hd_loan_state(node) == HD_OVERDUE &&
                   !hd_replica_is(&node->datum.replicas[node->datum.home], HD_VALID)
               ? bring_home(by, node, HD_READ)
               : 0;
}

static int verify(hd_submitter *by, hd_node *node)
{
    if (node->history.overlaps && hd_loan_state(node) == HD_LENT)
        hd_store_verify_home(by->graph->store, &node->datum);
    return 0;
}

static int explain(int status)
{
    return status ? hd_fail_within(status, "a wait could not bring all data home") : 0;
}

/* The borrower may be closed by now, so it is only compared. With inner groups, any loan may be theirs. */
static bool may_have_borrowed(hd_scope *group, const hd_node *node)
{
    return !group->outer || !node->borrower || node->borrower == group ||
           hd_load(group->inner_groups, relaxed);
}

/* With a root, only its overdue loans and those of its slices. */
static int each_loan(hd_submitter *by, const hd_node *root, int (*act)(hd_submitter *, hd_node *))
{
    hd_first_error first = {0};
    for (hd_link *link = by->graph->loans.first, *next; link; link = next) {
        hd_node *node = hd_container(link, hd_node, loan);
        next = link->next;
        bool chosen = root ? hd_root_of(node) == root && hd_loan_state(node) == HD_OVERDUE
                           : may_have_borrowed(by->scope->group, node);
        if (chosen)
            hd_first_error_keep(&first, act(by, node));
    }
    return hd_first_error_raise(&first);
}

/* Checksums come first, since a hand-back outdates those of what it overlaps. Fetches come last, or they
 * would pass for readers of those. */
int hd_graph_hand_back(hd_submitter *by)
{
    hd_graph_lock_all(by);
    if (by->graph->store->watches_homes)
        each_loan(by, NULL, verify);
    int status = each_loan(by, NULL, hand_back_if_idle), unfetched = each_loan(by, NULL, fetch_if_overdue);
    return explain(status ? status : unfetched);
}

int hd_graph_hand_back_overdue(hd_submitter *by, heddle_data data)
{
    hd_graph_lock_all(by);
    hd_node *root = hd_graph_node(by->graph, data);
    if (!root)
        return 0;
    hd_set(root->has_overdue, false, relaxed);
    if (root->slice_count)
        return explain(each_loan(by, root, hand_back_if_idle));
    return hd_loan_state(root) == HD_OVERDUE ? explain(hand_back_if_idle(by, root)) : 0;
}

int hd_graph_hand_back_to_body(hd_submitter *by)
{
    assert(hd_graph_is_locked(by, HD_LOCKS_SHARD));
    int status = 0;
    for (hd_node *node; !status && (node = hd_first_loan(by->graph, by->body));) {
        if (!hd_owns(by, node))
            hd_take_over(by, node);
        else if (!(status = hand_back(by, node)))
            hd_end_loan(by->graph, node);
    }
    return explain(status);
}

int hd_graph_settle_parent(hd_submitter *by, int memory)
{
    assert(hd_graph_is_locked(by, HD_LOCKS_SHARD));
    const hd_task *parent = by->body->parent;
    hd_extras extras = hd_no_extras;
    extras.memory = memory;
    for (const hd_slot *slot = parent->slots; slot < parent->slots + parent->slot_count; slot++) {
        hd_node *node = slot->mode & HD_WRITE ? hd_node_of(slot->as.datum) : NULL;
        if (!node || !hd_body_history(by->body, hd_root_of(node)))
            continue;
        int status = hd_resolve_in_body(by, node->datum.handle, &node);
        if (status ||
            (status = memory < 0 ? hd_close_reductions(by, node, false) : hd_fold_reductions(by, node)))
            return status;
        if (memory < 0)
            continue;
        hd_slot back = hd_access(node, HD_READ | HD_WRITE);
        back.needs_root = slot->in_root; /* where the body has it */
        back.needs_own = !slot->in_root;
        if ((status = hd_create_internal(by, HD_SETTLE, "a wait for children", &back, 1, &extras)))
            return status;
        hd_set_value(by, node, true, false); /* the body may write it again */
    }
    return 0;
}

const hd_datum *hd_graph_failed_home(hd_graph *graph)
{
    for (uint32_t slot = 0; slot < graph->used_nodes; slot++) {
        hd_node *node = hd_table_at(&graph->nodes, slot);
        if (hd_load(node->serial, acquire) && node->datum.home >= 0 && !node->datum.parent &&
            (hd_value_of(&(hd_submitter){.graph = graph}, node).poisoned ||
             hd_store_is_failed(graph->store, &node->datum)))
            return &node->datum;
    }
    return NULL;
}
