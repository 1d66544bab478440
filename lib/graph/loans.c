/* A home is lent from the submission of a task on it until a wait hands it back to its owner. The loans are
 * listed, so that a wait costs nothing for data that no task has used since the last one. */
#include "graph/internal.h"

#include <heddle/trace.h>

void hd_end_loan(hd_node *node)
{
    if (node->loans)
        hd_list_remove(node->loans, &node->loan);
    node->loans = NULL;
    hd_store(node->overdue, false, relaxed);
}

void hd_lend(hd_submitter *by, hd_node *node)
{
    hd_store(node->overdue, false, relaxed);
    if (node->loans)
        return;
    node->loans = by->scope ? &by->scope->loans : &by->graph->loans;
    hd_list_append(node->loans, &node->loan);
    hd_store_watch_home(by->graph->store, &node->datum, node->history.current);
}

void hd_graph_inherit_loans(hd_graph *graph, hd_scope *scope)
{
    while (scope->loans.first) {
        hd_node *node = hd_container(scope->loans.first, hd_node, loan);
        hd_end_loan(node);
        hd_list_append(node->loans = &graph->loans, &node->loan);
    }
}

static bool all_ended(const hd_graph *graph, const hd_refs *refs)
{
    for (size_t i = 0; i < refs->count; i++)
        if (!hd_has_ended(graph, &refs->at[i]))
            return false;
    return true;
}

static bool is_being_changed(const hd_graph *graph, const hd_history *history)
{
    return !hd_has_ended(graph, &history->writer) || !all_ended(graph, &history->loose) ||
           (history->commuting && !all_ended(graph, &history->group));
}

static bool is_being_reduced(const hd_graph *graph, const hd_reduction *reduction)
{
    for (size_t i = 1; reduction && i < reduction->partials.count; i++)
        if (is_being_changed(graph, &reduction->partials.at[i]->history))
            return true;
    return false;
}

static int bring_home(hd_submitter *by, hd_node *node, unsigned mode)
{
    hd_extras extras = hd_no_extras;
    extras.memory = node->datum.home;
    hd_bump(by->graph->hand_backs, 1);
    return hd_create_internal(by, HD_SETTLE, HEDDLE_TRACE_HAND_BACK, (hd_slot[]){hd_access(node, mode)}, 1,
                              &extras);
}

/* It counts as a write at home, which drops the other replicas, since the owner may change the array. */
static int hand_back(hd_submitter *by, hd_node *node, bool may_be_away)
{
    const hd_reduction *reduction = node->history.reduction;
    bool folds = reduction && reduction->open && reduction->contributions > 1;
    int status = folds ? hd_fold_reduction(by, node) : 0;
    if (!status && node->history.current && (folds || may_be_away))
        status = bring_home(by, node, HD_READ | HD_WRITE);
    if (!status)
        hd_end_loan(node);
    return status;
}

/* Tasks that are still alive after a wait are acquires, or were submitted by another thread since. The wait
 * must not get behind those, so it leaves such a home lent, and only fetches its value for a reader. */
static int hand_back_if_idle(hd_submitter *by, hd_node *node)
{
    hd_graph *graph = by->graph;
    const hd_history *history = &node->history;
    hd_datum *datum = &node->datum;
    if (is_being_changed(graph, history) || is_being_reduced(graph, history->reduction))
        return 0;
    if (all_ended(graph, &history->group))
        return hand_back(by, node,
                         datum->home != HEDDLE_HOST || hd_load(datum->tracked, acquire) ||
                             graph->store->watches_homes);
    bool is_away = history->current && !hd_replica_is(&datum->replicas[datum->home], HD_VALID);
    int status = is_away ? bring_home(by, node, HD_READ) : 0;
    hd_store(node->overdue, true, relaxed);
    return status;
}

int hd_graph_hand_back(hd_submitter *by)
{
    hd_list *loans = by->scope ? &by->scope->loans : &by->graph->loans;
    int first_error = 0;
    for (hd_link *link = loans->first, *next; link; link = next) {
        hd_node *node = hd_container(link, hd_node, loan);
        next = link->next;
        int status = by->scope ? hand_back(by, node, true) : hand_back_if_idle(by, node);
        first_error = first_error ? first_error : status;
    }
    return first_error ? hd_fail_within(first_error, "a wait could not bring all data home") : 0;
}

int hd_graph_hand_back_overdue(hd_submitter *by, heddle_data data)
{
    hd_node *node = hd_graph_node(by->graph, data);
    return node && hd_load(node->overdue, relaxed) ? hand_back_if_idle(by, node) : 0;
}
