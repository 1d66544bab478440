/* What a library needs to keep copies of a datum elsewhere: whether the value has changed, and a way to bar
 * reads of an old one.
 *
 * A datum is watched from the time that its version is asked for until its next change. Neither that change
 * nor any use of a datum that has been out of date is plain, so other submissions pay nothing for this. */
#include "graph/internal.h"

static void advance(hd_node *node)
{
    node->version.number += node->watched;
    node->watched = node->version.has_checksum = false;
}

static bool advance_it(hd_node *node)
{
    advance(node);
    return false;
}

static bool is_out_of_date(hd_node *node)
{
    return node->version.out_of_date;
}

/* Asks about a node and those that overlap it and have a version, until one says yes. */
static bool any_overlap(const hd_node *node, bool (*ask)(hd_node *))
{
    hd_node *root = hd_root_of(node);
    if (ask((hd_node *)node))
        return true;
    if (!node->history.overlaps)
        return false;
    if (node != root && ask(root))
        return true;
    HD_EACH_BOX (entry, &root->versioned, hd_box_of(&node->datum))
        if (ask(hd_entry_item(&root->versioned, entry)))
            return true;
    return false;
}

/* A child's accesses lie within its parent's, which were checked and counted in the program's order. */
void hd_note_change(const hd_submitter *by, hd_node *node)
{
    if (hd_load(by->graph->has_versions, relaxed) && hd_is_own(by, node))
        any_overlap(node, advance_it);
}

bool hd_is_out_of_date(const hd_submitter *by, const hd_node *node)
{
    return hd_load(by->graph->has_versions, relaxed) && hd_is_own(by, node) && !node->version.renewed &&
           any_overlap(node, is_out_of_date);
}

/* No access to the array is plain from here on. */
static int list_among_slices(hd_node *node)
{
    hd_node *root = hd_root_of(node);
    hd_overlaps *overlaps = node->history.overlaps;
    if (!overlaps->versioned)
        HD_EACH_BOX (entry, &overlaps->used, hd_box_of(&root->datum))
            ((hd_node *)hd_entry_item(&overlaps->used, entry))->history.plain = 0;
    overlaps->versioned = true;
    if (node == root || node->version.listed)
        return 0;
    root->versioned.rank = overlaps->used.rank;
    root->versioned.value_size = sizeof node;
    node->version.listed = hd_box_set_add(&root->versioned, hd_box_of(&node->datum), node);
    return node->version.listed ? 0 : hd_no_memory();
}

static inline int find(hd_submitter *by, heddle_data data, hd_node **node)
{
    int status = hd_find_owned(by, data, false, node);
    if (status)
        return status;
    hd_set(by->graph->has_versions, true, relaxed);
    return (*node)->history.overlaps ? list_among_slices(*node) : 0;
}

int hd_graph_set_out_of_date(hd_submitter *by, heddle_data data, bool out_of_date)
{
    hd_node *node;
    int status = find(by, data, &node);
    if (status)
        return status;
    node->version.renewed = !out_of_date && (node->version.renewed || node->version.out_of_date);
    node->version.out_of_date = out_of_date;
    node->history.never_plain |= out_of_date;
    hd_refresh_plain(node, &node->history);
    return 0;
}

static int checksum(hd_graph *graph, hd_node *node, uint64_t *sum)
{
    return hd_store_checksum(graph->store, &node->datum, &node->replicas[HEDDLE_HOST], sum);
}

static bool must_be_listed(const hd_node *node)
{
    return node->datum.home == HEDDLE_HOST && !node->awaits_checksum;
}

int hd_graph_version(hd_submitter *by, heddle_data data, bool takes_back, uint64_t *number)
{
    hd_graph *graph = by->graph;
    hd_node *node;
    uint64_t sum;
    int status = find(by, data, &node);
    if (!status && must_be_listed(node)) {
        hd_graph_lock_takeover(by); /* for the list; it may drop the shard's lock meanwhile */
        status = find(by, data, &node);
    }
    if (status)
        return status;
    hd_version *version = &node->version;
    if (version->has_checksum) {
        if ((status = checksum(graph, node, &sum)))
            return status;
        version->number += sum != version->checksum;
        version->checksum = sum;
        version->has_checksum = !takes_back;
    }
    if (must_be_listed(node) && !version->has_checksum) {
        if (!hd_array_reserve(graph->awaiting_checksum, 1))
            return hd_no_memory();
        graph->awaiting_checksum.at[graph->awaiting_checksum.count++] = node;
        node->awaits_checksum = true;
    }
    if (!node->watched)
        version->since = hd_graph_submitted(graph);
    node->watched = true;
    *number = version->number;
    return 0;
}

void hd_graph_checksum_watched(hd_submitter *by, uint64_t ended_through)
{
    hd_graph *graph = by->graph;
    hd_graph_lock_all(by);
    size_t kept = 0;
    for (size_t i = 0; i < graph->awaiting_checksum.count; i++) {
        hd_node *node = graph->awaiting_checksum.at[i];
        hd_version *version = &node->version;
        bool wanted = hd_load(node->serial, acquire) && !hd_load(node->closing, relaxed) && node->watched &&
                      node->datum.home == HEDDLE_HOST;
        node->awaits_checksum = wanted && version->since > ended_through;
        if (node->awaits_checksum)
            graph->awaiting_checksum.at[kept++] = node;
        else if (wanted && !(version->has_checksum = !checksum(graph, node, &version->checksum)))
            advance(node); /* with nothing to compare with, it has to count as changed */
    }
    graph->awaiting_checksum.count = kept;
}
