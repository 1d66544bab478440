/* A parent and its tiles are separate data. Tasks that move the value between them are inserted on demand.
 *
 * On each path from a root to a leaf at least one node is current. Reading may make more so; a change
 * leaves only the changed one. Where tiles lie in their parent's home, the move on the host copies nothing.
 */
#include "graph/internal.h"

#include <string.h>

enum { MOST_TILES = 1 << 24, DEEPEST = 64 };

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
    if (!(mode & HD_CHANGES))
        return make_current(by, node);
    int status = drop_ancestors(by, node);
    return status ? status : drop_descendants(by, node, mode & HD_READ);
}

static void free_grid(hd_graph *graph, hd_grid *grid)
{
    for (size_t i = 0; i < grid->count; i++)
        hd_destroy_node(graph, grid->tiles[i]);
    free(grid);
}

static int cut(hd_graph *graph, hd_node *node, const hd_grid *plan, hd_grid **made)
{
    const heddle_view *whole = &node->datum.shape;
    const size_t sizes[] = {whole->rows, whole->cols, whole->layers};
    hd_grid *grid = *made = malloc(sizeof *grid + plan->count * sizeof *grid->tiles);
    if (!grid)
        return hd_no_memory();
    *grid = *plan;
    for (grid->count = 0; grid->count < plan->count; grid->count++) {
        size_t place[3], first[3], extents[3];
        for (size_t d = 0, rest = grid->count; d < 3; rest /= grid->counts[d++]) {
            place[d] = rest % grid->counts[d];
            first[d] = place[d] * grid->extents[d];
            extents[d] = sizes[d] - first[d] < grid->extents[d] ? sizes[d] - first[d] : grid->extents[d];
        }
        int status =
            hd_add_tile(graph, node, hd_shape_part(whole, first, extents), &grid->tiles[grid->count]);
        if (status) {
            free_grid(graph, grid);
            return status;
        }
        memcpy(grid->tiles[grid->count]->datum.place, place, sizeof place);
    }
    return 0;
}

static int plan_grid(const hd_node *node, const size_t extents[3], hd_grid *plan)
{
    const size_t sizes[] = {node->datum.shape.rows, node->datum.shape.cols, node->datum.shape.layers};
    int depth = 0;
    for (const hd_datum *above = node->datum.parent; above; above = above->parent)
        depth++;
    if (node->datum.layout || node->reduces)
        return heddle_fail(HEDDLE_UNSUPPORTED, "only vectors, matrices and blocks can be cut into tiles");
    plan->count = 1;
    for (int d = 0; d < 3; d++) {
        plan->extents[d] = extents[d] && extents[d] < sizes[d] ? extents[d] : sizes[d];
        plan->counts[d] = sizes[d] ? (sizes[d] - 1) / plan->extents[d] + 1 : 1;
        if (__builtin_mul_overflow(plan->count, plan->counts[d], &plan->count) || plan->count > MOST_TILES)
            return heddle_fail(HEDDLE_BAD_ARGUMENT, "a datum can be cut into at most %d tiles", MOST_TILES);
    }
    return depth < DEEPEST ? 0 : heddle_fail(HEDDLE_BAD_ARGUMENT, "tiles nest at most %d deep", DEEPEST);
}

/* Takes the value back from the tiles, which then end. */
static int uncut(hd_submitter *by, hd_node *node)
{
    hd_history *history = &node->history;
    hd_value value = hd_value_of(by, node);
    int status = hd_close_reductions(by, node, false);
    if (status || (status = hd_tiles_prepare(by, node, HD_READ | HD_WRITE)) ||
        (status = hd_remove_grid(by, node, history->grid)))
        return status;
    history->grid = NULL;
    hd_set_value(by, node, value.all_defined, value.poisoned);
    return 0;
}

int hd_graph_partition(hd_submitter *by, heddle_data data, const size_t extents[3])
{
    hd_node *node;
    hd_grid plan = {.count = 0}, *grid;
    int status = hd_resolve(by, data, &node);
    if (status || (status = plan_grid(node, extents, &plan)))
        return status;
    hd_history *history = &node->history;
    if (!(hd_history_of(by, node)->allowed & HD_WRITE))
        return heddle_fail(HEDDLE_BAD_CONTEXT, "a body can cut only data that its task writes or created");
    if (history->grid && memcmp(history->grid->extents, plan.extents, sizeof plan.extents) == 0)
        return hd_is_own(by, node) ? 0 : hd_scope_adopt_tiles(by, node, history->grid);
    if (history->grid && !hd_is_own(by, node))
        return heddle_fail(HEDDLE_BAD_CONTEXT,
                           "a body cannot cut anew a datum whose tiles later tasks may use");
    if ((history->grid && (status = uncut(by, node))) || (status = cut(by->graph, node, &plan, &grid)))
        return status;
    history->grid = grid;
    history->plain = false;
    hd_set_value(&(hd_submitter){.graph = by->graph}, node, history->defined, history->poisoned);
    return hd_is_own(by, node) ? 0 : hd_scope_adopt_tiles(by, node, grid);
}

int hd_graph_tile(hd_submitter *by, heddle_data parent, const size_t place[3], heddle_data *tile)
{
    hd_node *node;
    int status = hd_graph_find_node(by->graph, parent, by->scope, &node);
    if (status)
        return status;
    const hd_history *history = hd_history_of(by, node);
    const hd_grid *grid = history && history->grid ? history->grid : node->history.grid;
    char label[HD_LABEL_SIZE];
    if (!grid || place[0] >= grid->counts[0] || place[1] >= grid->counts[1] || place[2] >= grid->counts[2])
        return heddle_fail(HEDDLE_BAD_ARGUMENT, "%s has no tile (%zu, %zu, %zu)",
                           hd_store_label(by->graph->store, &node->datum, label), place[0], place[1],
                           place[2]);
    *tile = grid->tiles[place[0] + grid->counts[0] * (place[1] + grid->counts[1] * place[2])]->datum.handle;
    return 0;
}
