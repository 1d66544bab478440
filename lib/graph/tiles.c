/* A parent and its tiles are separate data. Tasks that move the value between them are inserted on demand.
 *
 * On each path from a root to a leaf at least one node is current. Reading may make more so; a change
 * leaves only the changed one. Where tiles lie in their parent's home, the move on the host copies nothing.
 */
#include "graph/internal.h"

hd_value hd_value_of(const hd_submitter *by, hd_node *node)
{
    const hd_history *history = hd_history_of(by, node);
    if (!history->grid || !history->grid->count)
        return (hd_value){history->defined, history->defined, history->poisoned};
    hd_value value = {.all_defined = true};
    for (size_t i = 0; i < history->grid->count; i++) {
        hd_value part = hd_value_of(by, history->grid->tiles[i]);
        value.any_defined |= part.any_defined;
        value.all_defined &= part.all_defined;
        value.poisoned |= part.poisoned;
    }
    return value;
}

void hd_set_value(const hd_submitter *by, hd_node *node, bool defined, bool poisoned)
{
    hd_history *history = hd_history_of(by, node);
    history->defined = defined || !node->datum.bytes;
    history->poisoned = poisoned;
    for (size_t i = 0; history->grid && i < history->grid->count; i++)
        hd_set_value(by, history->grid->tiles[i], defined, poisoned);
}

static void explain_tree(const hd_submitter *by, hd_node *node)
{
    const hd_grid *grid = hd_history_of(by, node)->grid;
    hd_store_set_cause(by->graph->store, &node->datum, heddle_error());
    for (size_t i = 0; grid && i < grid->count; i++)
        explain_tree(by, grid->tiles[i]);
}

void hd_poison(const hd_submitter *by, hd_node *node)
{
    hd_set_value(by, node, true, true);
    explain_tree(by, node);
}

/* One task on a parent and its tiles. Those that are current get one mode and the rest another, and a mode
 * of 0 leaves them out. Afterwards, what was dropped is not current and all else that it named is. */
static int retile(hd_submitter *by, hd_node *node, unsigned parent_mode, unsigned current_mode,
                  unsigned other_mode)
{
    const hd_grid *grid = hd_history_of(by, node)->grid;
    hd_slot *slots = malloc((grid->count + 1) * sizeof *slots);
    if (!slots)
        return hd_no_memory();
    hd_extras extras = hd_no_extras;
    extras.memory = by->for_host ? HEDDLE_HOST : -1;
    size_t count = 0;
    unsigned tile_modes = 0;
    slots[count++] = hd_access(node, parent_mode);
    for (size_t i = 0; i < grid->count; i++) {
        unsigned mode = hd_history_of(by, grid->tiles[i])->current ? current_mode : other_mode;
        if (mode)
            slots[count++] = hd_access(grid->tiles[i], mode);
        tile_modes |= mode;
    }
    if (parent_mode == (HD_READ | HD_DROP) && !(tile_modes & HD_WRITE))
        slots[0].mode = HD_DROP;
    int status = hd_create_internal(
        by, HD_RETILE, parent_mode & (HD_READ | HD_DROP) ? "a scatter into tiles" : "a gather of tiles",
        slots, count, &extras);
    for (size_t i = 0; i < count && !status; i++)
        hd_history_of(by, hd_node_of(slots[i].as.datum))->current = !(slots[i].mode & HD_DROP);
    free(slots);
    return status;
}

/* Makes all tiles of a current node current; with `drop`, the node itself no longer is. */
static int scatter(hd_submitter *by, hd_node *node, bool drop)
{
    bool copies = hd_value_of(by, node).any_defined;
    unsigned parent_mode = (copies ? HD_READ : HD_ORDER) | (drop ? HD_DROP : 0);
    return retile(by, node, parent_mode, drop ? HD_ORDER : 0, copies ? HD_WRITE : HD_ORDER);
}

static bool has_current_ancestor(const hd_submitter *by, hd_node *node)
{
    while ((node = hd_parent_in_view(by, node)))
        if (hd_history_of(by, node)->current)
            return true;
    return false;
}

static int make_current(hd_submitter *by, hd_node *node)
{
    const hd_history *history = hd_history_of(by, node);
    int status = 0;
    if (history->current)
        return 0;
    if (has_current_ancestor(by, node)) {
        hd_node *parent = hd_parent_in_view(by, node);
        return (status = make_current(by, parent)) ? status : scatter(by, parent, false);
    }
    for (size_t i = 0; i < history->grid->count && !status; i++)
        status = make_current(by, history->grid->tiles[i]);
    return status ? status : retile(by, node, HD_WRITE, HD_READ, 0);
}

static int drop_ancestors(hd_submitter *by, hd_node *node)
{
    hd_node *parent = hd_parent_in_view(by, node);
    int status = parent ? drop_ancestors(by, parent) : 0;
    return status || !parent || !hd_history_of(by, parent)->current ? status : scatter(by, parent, true);
}

static bool has_current_descendant(const hd_submitter *by, hd_node *node)
{
    const hd_grid *grid = hd_history_of(by, node)->grid;
    for (size_t i = 0; grid && i < grid->count; i++)
        if (hd_history_of(by, grid->tiles[i])->current || has_current_descendant(by, grid->tiles[i]))
            return true;
    return false;
}

static int drop_descendants(hd_submitter *by, hd_node *node, bool keep_value)
{
    if (!has_current_descendant(by, node))
        return 0;
    const hd_history *history = hd_history_of(by, node);
    bool gathers = keep_value && !history->current;
    int status = 0;
    for (size_t i = 0; i < history->grid->count && !status; i++)
        status = drop_descendants(by, history->grid->tiles[i], gathers);
    return status ? status
                  : retile(by, node, gathers ? HD_WRITE : HD_ORDER, HD_DROP | (gathers ? HD_READ : 0), 0);
}

int hd_tiles_prepare(hd_submitter *by, hd_node *node, unsigned mode)
{
    assert(hd_graph_is_locked(by, HD_LOCKS_SHARD));
    if (!(mode & HD_CHANGES))
        return make_current(by, node);
    int status = drop_ancestors(by, node);
    return status ? status : drop_descendants(by, node, mode & HD_READ);
}
