#include "ordering.h"
#include "host.h"

#include <stdlib.h>

/* What METIS and the analysis after it need, generously. */
enum { BYTES_AN_UNKNOWN = 256, BYTES_AN_ENTRY = 64 };

/* Each edge is taken from the lower triangle and given to both its ends. A file's triangles may differ by
 * rounding, even in which entries they have, and METIS needs an exactly symmetric graph. */
static void visit_edges(ordered_graph *graph, const sparse_system *system, idx_t *next, bool stores)
{
    for (idx_t v = 0; v < graph->order; v++) {
        system_row row;
        system_get_row(system, (size_t)v, &row);
        for (size_t i = 0; i < row.count; i++) {
            idx_t w = (idx_t)row.entries[i].row;
            if (w <= v)
                continue;
            idx_t there = next[v]++, back = next[w]++;
            if (stores) {
                graph->neighbours[there] = w;
                graph->neighbours[back] = v;
                graph->values[there] = graph->values[back] = row.entries[i].value;
            }
        }
    }
}

static bool build(ordered_graph *graph, const sparse_system *system)
{
    size_t order = system->order;
    graph->starts = calloc(order + 1, sizeof(idx_t));
    graph->unknown_at = calloc(order, sizeof(idx_t));
    graph->step_of = calloc(order, sizeof(idx_t));
    if (!graph->starts || !graph->unknown_at || !graph->step_of)
        return false;
    idx_t *next = graph->step_of;
    visit_edges(graph, system, graph->starts + 1, false);
    for (size_t v = 0; v < order; v++) {
        next[v] = graph->starts[v];
        graph->starts[v + 1] += graph->starts[v];
    }
    graph->neighbours = calloc((size_t)graph->starts[order] + 1, sizeof(idx_t));
    graph->values = calloc((size_t)graph->starts[order] + 1, sizeof(double));
    if (!graph->neighbours || !graph->values)
        return false;
    visit_edges(graph, system, next, true);
    return true;
}

int ordering_create(ordered_graph *graph, const sparse_system *system)
{
    *graph = (ordered_graph){.order = (idx_t)system->order};
    if (system->entries > INT32_MAX / 2)
        return heddle_fail(HEDDLE_BAD_ARGUMENT, "the matrix has %zu entries, and at most %d can be ordered",
                           system->entries, INT32_MAX / 2);
    bool fits = system->order * BYTES_AN_UNKNOWN + system->entries * BYTES_AN_ENTRY < app_free_memory();
    int outcome = METIS_ERROR_MEMORY;
    if (fits && build(graph, system))
        outcome = METIS_NodeND(&graph->order, graph->starts, graph->neighbours, NULL, NULL, graph->unknown_at,
                               graph->step_of);
    if (outcome == METIS_ERROR_MEMORY)
        return heddle_fail(HEDDLE_NO_MEMORY, "the problem is too large for memory, even to order it");
    return outcome == METIS_OK ? 0 : heddle_fail(HEDDLE_FAILED, "METIS gave error %d", outcome);
}

void ordering_free(ordered_graph *graph)
{
    free(graph->starts);
    free(graph->neighbours);
    free(graph->values);
    free(graph->unknown_at);
    free(graph->step_of);
}
