/* Cuts a datum into tiles, and finds them. */
#include "graph/internal.h"

#include <string.h>

enum { MOST_TILES = 1 << 24, DEEPEST = 64 };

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
    assert(hd_graph_is_locked(by, HD_LOCKS_SHARD));
    hd_node *node;
    hd_grid plan = {.count = 0}, *grid;
    int status = hd_resolve(by, data, &node);
    if (status || (status = hd_find_owned(by, data, by->body, &node)) ||
        (status = plan_grid(node, extents, &plan)))
        return status;
    hd_history *history = &node->history;
    if (!(hd_history_of(by, node)->allowed & HD_WRITE))
        return heddle_fail(HEDDLE_BAD_CONTEXT, "a body can cut only data that its task writes or created");
    if (history->grid && memcmp(history->grid->extents, plan.extents, sizeof plan.extents) == 0)
        return hd_is_own(by, node) ? 0 : hd_adopt_tiles(by, node, history->grid);
    if (history->grid && !hd_is_own(by, node))
        return heddle_fail(HEDDLE_BAD_CONTEXT,
                           "a body cannot cut anew a datum whose tiles later tasks may use");
    if ((history->grid && (status = uncut(by, node))) || (status = cut(by->graph, node, &plan, &grid)))
        return status;
    history->grid = grid;
    history->plain = false;
    hd_set_value(&(hd_submitter){.graph = by->graph}, node, history->defined, history->poisoned);
    return hd_is_own(by, node) ? 0 : hd_adopt_tiles(by, node, grid);
}

int hd_graph_tile(hd_submitter *by, heddle_data parent, const size_t place[3], heddle_data *tile)
{
    assert(hd_graph_is_locked(by, HD_LOCKS_SHARD));
    hd_node *node;
    int status = hd_graph_find_node(by->graph, parent, by->body, &node);
    const hd_history *history = status || hd_is_own(by, node) ? NULL : hd_body_history(by->body, node);
    const hd_grid *grid = history ? history->grid : NULL;
    if (status || (!grid && (status = hd_find_owned(by, parent, by->body, &node))))
        return status;
    grid = grid ? grid : node->history.grid;
    char label[HD_LABEL_SIZE];
    if (!grid || place[0] >= grid->counts[0] || place[1] >= grid->counts[1] || place[2] >= grid->counts[2])
        return heddle_fail(HEDDLE_BAD_ARGUMENT, "%s has no tile (%zu, %zu, %zu)",
                           hd_store_label(by->graph->store, &node->datum, label), place[0], place[1],
                           place[2]);
    *tile = grid->tiles[place[0] + grid->counts[0] * (place[1] + grid->counts[1] * place[2])]->datum.handle;
    return 0;
}
