/* Which elements will have a value once the tasks submitted so far have run. */
#include "graph/internal.h"

static const hd_box_set *gaps_of(const hd_submitter *by, hd_node *node)
{
    return &hd_history_of(by, node)->overlaps->gaps;
}

static bool is_poison(const hd_box_set *gaps, const hd_box_entry *entry)
{
    return *(const size_t *)hd_entry_value(gaps, entry);
}

hd_value hd_value_of(const hd_submitter *by, hd_node *node)
{
    const hd_history *history = hd_history_of(by, node);
    if (!history->overlaps)
        return (hd_value){history->defined ? 0 : node->datum.bytes, history->defined, history->defined,
                          history->poisoned};
    const hd_box *box = hd_box_of(&node->datum);
    const hd_box_set *gaps = &history->overlaps->gaps;
    hd_value value = {.poisoned = history->overlaps->spoilt};
    size_t missing = 0;
    HD_EACH_BOX (entry, gaps, box) {
        hd_box gap = hd_entry_box(gaps, entry);
        hd_box_clip(&gap, box);
        value.poisoned |= is_poison(gaps, entry);
        missing += is_poison(gaps, entry) || history->overlaps->spoilt ? 0 : hd_box_volume(&gap);
    }
    value.missing = missing * node->datum.shape.view.element_size;
    value.all_defined = !missing;
    value.any_defined = missing < hd_box_volume(box);
    return value;
}

bool hd_find_gap(const hd_submitter *by, hd_node *node, hd_box *gap)
{
    const hd_overlaps *overlaps = hd_history_of(by, node)->overlaps;
    if (!overlaps || overlaps->spoilt)
        return false;
    HD_EACH_BOX (entry, gaps_of(by, node), hd_box_of(&node->datum)) {
        if (is_poison(gaps_of(by, node), entry))
            continue;
        *gap = hd_entry_box(gaps_of(by, node), entry);
        hd_box_clip(gap, hd_box_of(&node->datum));
        return true;
    }
    return false;
}

static void spoil(const hd_submitter *by, hd_node *node)
{
    hd_overlaps *overlaps = hd_history_of(by, node)->overlaps;
    hd_no_memory();
    hd_store_set_cause(by->graph->store, node->datum.root, heddle_error());
    overlaps->spoilt = true;
    HD_EACH_BOX (entry, &overlaps->used, hd_box_of(node->datum.root))
        hd_history_of(by, hd_entry_item(&overlaps->used, entry))->plain = 0;
}

void hd_set_value(const hd_submitter *by, hd_node *node, bool defined, bool poisoned)
{
    hd_history *history = hd_history_of(by, node);
    hd_overlaps *overlaps = history->overlaps;
    if (!overlaps) {
        history->defined = defined || hd_is_void(&node->datum);
        history->poisoned = poisoned;
    } else if (defined && !poisoned
                   ? !hd_box_map_erase(&overlaps->gaps, hd_box_of(&node->datum))
                   : !hd_box_map_set(&overlaps->gaps, hd_box_of(&node->datum), &(size_t){poisoned}) ||
                         hd_alert_overlaps(by, node)) {
        spoil(by, node);
    } else if (node->datum.bytes == node->datum.root->bytes) {
        overlaps->spoilt = false;
    }
    hd_refresh_plain(node, history);
}

/* A view that is no box gives its whole box a value, since its own elements cannot be told from the rest. */
void hd_apply_access(const hd_submitter *by, const hd_slot *slot)
{
    hd_node *node = hd_node_of(slot->as.datum);
    if (!hd_is_exact(&node->datum) ? slot->mode & HD_WRITE && !hd_value_of(by, node).poisoned
                                   : slot->mode & HD_CHANGES && !(slot->mode & HD_READ))
        hd_set_value(by, node, slot->mode & HD_WRITE, false);
}

void hd_poison(const hd_submitter *by, hd_node *node)
{
    if (!hd_value_of(by, node).poisoned) /* or this may only be a result of the first refusal */
        hd_store_set_cause(by->graph->store, &node->datum, heddle_error());
    hd_set_value(by, node, true, true);
}
