/* Checks the accesses of a task that is not plain, and sees to the reductions that they meet. */
#include "graph/internal.h"

int hd_fail_on(const hd_submitter *by, int status, const hd_node *node, const char *problem)
{
    char label[HD_LABEL_SIZE];
    return heddle_fail(status, "%s %s", hd_store_label(by->graph->store, &node->datum, label), problem);
}

static int check_contribution(hd_submitter *by, const hd_draft *draft, const hd_slot *slot)
{
    hd_node *node = hd_node_of(slot->as.datum);
    const hd_history *history = hd_history_of(by, node);
    if (!(history->reduction && history->reduction->open))
        return hd_fail_on(by, HEDDLE_BAD_ARGUMENT, node,
                          "has no open reduction: call heddle_begin_reduction() first");
    for (const hd_slot *other = draft->slots; history->overlaps && other < draft->slots + draft->count;
         other++)
        if (other != slot && other->mode & (HD_READ | HD_WRITE) &&
            hd_data_overlap(other->as.datum, slot->as.datum))
            return hd_fail_on(by, HEDDLE_BAD_ARGUMENT, node,
                              "is reduced into, and overlaps another argument");
    return 0;
}

static int check_value(hd_submitter *by, hd_draft *draft, hd_node *node)
{
    hd_value value = hd_value_of(by, node);
    if (!value.all_defined && hd_root_of(node)->initialiser) {
        int status = hd_initialise(by, node);
        if (status)
            return status;
        value = hd_value_of(by, node);
    }
    if (!hd_is_readable(node, value))
        return hd_fail_on(by, HEDDLE_NO_VALUE, node,
                          value.any_defined
                              ? "is read, but some of its elements were never written, or were discarded"
                              : "is read, but it was never written, or was discarded");
    draft->poisoned |= value.poisoned;
    return 0;
}

static int check_access(hd_submitter *by, hd_draft *draft, const hd_slot *slot)
{
    hd_node *node = hd_node_of(slot->as.datum);
    if (slot->mode & HD_CHANGES && !(hd_history_of(by, node)->allowed & HD_WRITE))
        return hd_fail_on(by, HEDDLE_BAD_ARGUMENT, node,
                          "is written by a child, and its parent only reads it");
    int status = slot->type == HEDDLE_ARG_REDUCE ? check_contribution(by, draft, slot) : 0;
    if (status)
        return status;
    if (slot->mode & HD_READ && slot->type != HEDDLE_ARG_REDUCE && hd_is_out_of_date(by, node))
        return hd_fail_on(
            by, HEDDLE_NO_VALUE, node,
            "is read, but its value here is out of date: fetch it first, as heddle_mpi_gather() does");
    if (!hd_is_exact(&node->datum) && slot->mode == HD_WRITE) /* it keeps the rest of its box */
        draft->poisoned |= hd_value_of(by, node).poisoned;
    return slot->mode & HD_READ ? check_value(by, draft, node) : 0;
}

static int prepare_access(hd_submitter *by, hd_draft *draft, hd_slot *slot)
{
    hd_node *node = hd_node_of(slot->as.datum), *partial = node;
    bool reduces = slot->type == HEDDLE_ARG_REDUCE;
    /* A parent holds the exclusion or freedom that it declared, so among its children these are updates. */
    if (!hd_is_own(by, node))
        slot->mode &= (uint8_t) ~(HD_COMMUTE | HD_UNORDERED);
    if (by->graph->reproducible)
        slot->mode &= (uint8_t)~HD_COMMUTE;
    if (slot->mode & HD_DROP && !hd_is_exact(&node->datum)) /* the rest of its box keeps its value */
        slot->mode = HD_ORDER;
    if (slot->mode & HD_CHANGES)
        hd_note_change(by, node);
    int status = hd_close_reductions(by, node, reduces);
    if (!status && reduces)
        status = hd_next_partial(by, node, &partial);
    if (status)
        return status;
    for (hd_slot *same = slot; partial != node && same < draft->slots + draft->count; same++)
        if (same->type == HEDDLE_ARG_REDUCE && same->as.datum == &node->datum)
            same->as.datum = &partial->datum;
    return 0;
}

int hd_prepare_and_create(hd_submitter *by, hd_draft *draft)
{
    assert(hd_graph_is_locked(by, HD_LOCKS_SHARD));
    hd_slot *end = draft->slots + draft->count;
    int status = 0;
    for (hd_slot *slot = draft->slots; slot < end && !status; slot++)
        if (slot->mode & (HD_READ | HD_CHANGES))
            status = check_access(by, draft, slot);
    for (hd_slot *slot = draft->slots; slot < end && !status; slot++)
        if (slot->mode & (HD_READ | HD_CHANGES))
            status = prepare_access(by, draft, slot);
    return status ? status : hd_create_with_values(by, draft);
}
