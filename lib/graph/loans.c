/* A home is lent from the submission of a task on it until a wait hands it back to its owner. The loans are
 * listed, so that a wait costs nothing for data that no task has used since the last one. */
#include "graph/internal.h"

static void list_in(hd_node *node, hd_list *loans)
{
    if (node->loans)
        hd_list_remove(node->loans, &node->loan);
    if ((node->loans = loans))
        hd_list_append(loans, &node->loan);
}

static void move(hd_graph *graph, hd_node *node, hd_list *loans)
{
    hd_lock_take(&graph->loans_lock);
    list_in(node, loans);
    hd_set(graph->has_loans, graph->loans.first != NULL, relaxed);
    hd_unlock(&graph->loans_lock);
}

void hd_end_loan(hd_graph *graph, hd_node *node)
{
    if (hd_loan_state(node) != HD_NOT_LENT)
        move(graph, node, NULL);
    hd_set(node->loan_state, HD_NOT_LENT, relaxed);
}

void hd_begin_loan(hd_submitter *by, hd_node *node)
{
    assert(hd_graph_is_locked(by, HD_LOCKS_SHARD));
    hd_graph *graph = by->graph;
    enum hd_loan_state state = hd_loan_state(node);
    bool was_back = state == HD_NOT_LENT || state == HD_RETURNING;
    node->borrower = state == HD_NOT_LENT || node->borrower == by->scope->group ? by->scope->group : NULL;
    hd_set(node->loan_state, HD_LENT, relaxed);
    if (!was_back)
        return;
    if (by->body)
        by->body->has_lent = true;
    move(graph, node, by->body ? &by->body->loans : &graph->loans);
    hd_store_watch_home(graph->store, &node->datum, true);
}

hd_node *hd_first_loan(hd_graph *graph, hd_scope *body)
{
    hd_lock_take(&graph->loans_lock);
    hd_link *first;
    while ((first = body->loans.first) && hd_is_detached(hd_container(first, hd_node, loan))) {
        list_in(hd_container(first, hd_node, loan), &graph->loans);
        hd_set(graph->has_loans, true, relaxed);
    }
    hd_unlock(&graph->loans_lock);
    return first ? hd_container(first, hd_node, loan) : NULL;
}

void hd_graph_detach_data(hd_graph *graph, const heddle_arg *args, size_t count)
{
    for (const heddle_arg *arg = args; arg < args + count; arg++) {
        bool is_ordered = arg->type >= HEDDLE_ARG_READ && arg->type <= HEDDLE_ARG_UNORDERED &&
                          arg->type != HEDDLE_ARG_SCRATCH;
        hd_node *node = is_ordered ? hd_graph_node(graph, arg->as.data) : NULL;
        if (node && node->creator)
            hd_set(hd_load(node->root, relaxed)->detached, true, relaxed);
    }
}

void hd_graph_inherit_loans(hd_submitter *by)
{
    assert(hd_graph_is_locked(by, HD_LOCKS_SHARD));
    hd_graph *graph = by->graph;
    hd_lock_take(&graph->loans_lock);
    while (by->body->loans.first)
        list_in(hd_container(by->body->loans.first, hd_node, loan), &graph->loans);
    hd_set(graph->has_loans, graph->loans.first != NULL, relaxed);
    hd_unlock(&graph->loans_lock);
}
