/* The tasks that a wait submits, to give the program or a body its arrays back. */
#include "graph/internal.h"

#include <heddle/trace.h>

static bool all_ended(const hd_shard *shard, const hd_refs *refs)
{
    for (size_t i = 0; i < refs->count; i++)
        if (!hd_has_ended(shard, &refs->at[i]))
            return false;
    return true;
}

static bool is_being_changed(const hd_shard *shard, const hd_history *history)
{
    const hd_reduction *reduction = history->reduction;
    for (size_t i = 1; reduction && i < reduction->partials.count; i++)
        if (is_being_changed(shard, &reduction->partials.at[i]->history))
            return true;
    return !hd_has_ended(shard, &history->writer) || !all_ended(shard, &history->loose) ||
           (history->commuting && !all_ended(shard, &history->group));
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
    return status || !node->history.current ? status : bring_home(by, node, HD_READ | HD_WRITE);
}

/* Tasks that are still alive after a wait are acquires, or were submitted by another thread or group. The
 * wait must not get behind those, so it leaves such a home lent, and only fetches its value for a reader. */
static int hand_back_if_idle(hd_submitter *by, hd_node *node)
{
    const hd_history *history = &node->history;
    enum hd_loan_state state = hd_loan_state(node);
    int status = 0;
    hd_own(by, node);
    if (is_being_changed(by->shard, history)) {
        /* Another wait is bringing it home, and this one has to see that through as well. It must not
         * read it, since that wait may have returned by then, and its thread be changing the array. */
        if (state == HD_RETURNING && history->current)
            status = bring_home(by, node, HD_ORDER);
    } else if (state != HD_RETURNING && !all_ended(by->shard, &history->group)) {
        if (history->current && !hd_replica_is(&node->datum.replicas[node->datum.home], HD_VALID))
            status = bring_home(by, node, HD_READ);
        state = HD_OVERDUE;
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

/* Before any is handed back, since that outdates the checksums of its tiles. */
static void verify_tiles(hd_submitter *by)
{
    for (hd_link *link = by->graph->loans.first; link; link = link->next) {
        hd_node *node = hd_container(link, hd_node, loan);
        if (node->datum.parent && node->history.current && hd_loan_state(node) == HD_LENT &&
            may_have_borrowed(by->scope->group, node))
            hd_store_verify_home(by->graph->store, &node->datum);
    }
}

int hd_graph_hand_back(hd_submitter *by)
{
    hd_graph *graph = by->graph;
    int first_error = 0;
    hd_graph_lock_all(by);
    if (graph->store->watches_homes)
        verify_tiles(by);
    for (hd_link *link = graph->loans.first, *next; link; link = next) {
        hd_node *node = hd_container(link, hd_node, loan);
        next = link->next;
        int status = may_have_borrowed(by->scope->group, node) ? hand_back_if_idle(by, node) : 0;
        first_error = first_error ? first_error : status;
    }
    return explain(first_error);
}

int hd_graph_hand_back_overdue(hd_submitter *by, heddle_data data)
{
    assert(hd_graph_is_locked(by, HD_LOCKS_SHARD));
    hd_node *node = hd_graph_node(by->graph, data);
    if (node)
        hd_own(by, node);
    return node && hd_graph_node(by->graph, data) && hd_loan_state(node) == HD_OVERDUE
               ? explain(hand_back_if_idle(by, node))
               : 0;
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
        if (!node || !hd_body_history(by->body, node))
            continue;
        int status = memory < 0 ? hd_close_reductions(by, node, false) : hd_fold_reductions(by, node);
        if (status || (status = hd_tiles_prepare(by, node, HD_READ | HD_WRITE)))
            return status;
        if (memory < 0)
            continue;
        hd_slot back = hd_access(node, HD_READ | HD_WRITE);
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
        const hd_history *history = &node->history;
        if (!hd_load(node->serial, acquire) || node->datum.home < 0)
            continue;
        if ((history->poisoned && !history->grid) ||
            (history->current && hd_load(node->datum.failed, relaxed)))
            return &node->datum;
    }
    return NULL;
}
