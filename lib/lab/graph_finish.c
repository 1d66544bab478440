/* Turns a collected graph into one that can be submitted. */
#include "graph.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static size_t named_count(const graph *g)
{
    return g->names.texts.count;
}

static int check_defined(const graph *g)
{
    for (size_t e = 0; e < g->edges.count; e++) {
        const graph_edge *edge = &g->edges.at[e];
        bool to_missing = !g->tasks.at[edge->to].defined;
        if (to_missing || !g->tasks.at[edge->from].defined)
            return GRAPH_ERROR(
                "task '%s' is missing: the edge from '%s' to '%s' names it, but nothing gives its "
                "cost",
                graph_name(g, to_missing ? edge->to : edge->from), graph_name(g, edge->from),
                graph_name(g, edge->to));
    }
    for (uint32_t task = 0; task < named_count(g); task++)
        if (!g->tasks.at[task].defined)
            return GRAPH_ERROR("task '%s' has no cost", graph_name(g, task));
    return 0;
}

/* Puts each task's incoming edges together. Of several between two tasks, the largest stays. */
static int index_edges(graph *g)
{
    size_t tasks = named_count(g);
    uint32_t *starts = NULL, *place = calloc(tasks + 1, sizeof *place), kept = 0;
    graph_edge *edges = place ? GROUP_BY(g->edges, graph_edge, to, tasks, &starts) : NULL;
    for (uint32_t task = 0; edges && task < tasks; task++) {
        uint32_t first = g->tasks.at[task].first_edge = kept;
        for (uint32_t i = starts[task]; i < starts[task + 1]; i++) {
            uint32_t *seen = &place[edges[i].from];
            if (*seen <= first) {
                edges[kept] = edges[i];
                *seen = ++kept;
            } else if (edges[i].bytes > edges[*seen - 1].bytes) {
                edges[*seen - 1].bytes = edges[i].bytes;
            }
        }
    }
    free(starts);
    free(place);
    if (!edges)
        return trace_no_memory();
    free(g->edges.at);
    g->edges.at = edges;
    g->edges.room = g->edges.count = g->tasks.at[tasks].first_edge = kept;
    return 0;
}

/* Ordering: a depth-first walk over predecessors, which leaves alone a file that is already in order. */

enum mark { UNSEEN, ON_PATH, PLACED };

typedef struct step {
    uint32_t task, edge;
} step;

static int report_cycle(const graph *g, const step *path, size_t depth, uint32_t again)
{
    enum { SHOWN = 8 };
    char text[1024];
    size_t length = (size_t)snprintf(text, sizeof text, "%.80s", graph_name(g, again)), members = 1;
    for (; path[depth - 1].task != again; depth--)
        if (members++ < SHOWN)
            length += (size_t)snprintf(text + length, sizeof text - length, " -> %.80s",
                                       graph_name(g, path[depth - 1].task));
    return GRAPH_ERROR("the graph has a cycle: %s%s -> %.80s", text, members > SHOWN ? " -> ..." : "",
                       graph_name(g, again));
}

static int place_after_ancestors(graph *g, uint32_t root, uint8_t *marks, step *path)
{
    size_t depth = 0;
    path[depth++] = (step){root, g->tasks.at[root].first_edge};
    marks[root] = ON_PATH;
    while (depth) {
        step *top = &path[depth - 1];
        if (top->edge == g->tasks.at[top->task + 1].first_edge) {
            marks[top->task] = PLACED;
            g->order[g->order_count++] = top->task;
            depth--;
            continue;
        }
        uint32_t before = g->edges.at[top->edge++].from;
        if (marks[before] == ON_PATH)
            return report_cycle(g, path, depth, before);
        if (marks[before] == UNSEEN) {
            marks[before] = ON_PATH;
            path[depth++] = (step){before, g->tasks.at[before].first_edge};
        }
    }
    return 0;
}

static int order_tasks(graph *g)
{
    size_t tasks = named_count(g);
    uint8_t *marks = calloc(tasks + 1, sizeof *marks);
    step *path = calloc(tasks + 1, sizeof *path);
    g->order = calloc(tasks + 1, sizeof *g->order);
    int status = marks && path && g->order ? 0 : trace_no_memory();
    for (size_t i = 0; i < g->defined_order.count && !status; i++)
        if (marks[g->defined_order.at[i]] == UNSEEN)
            status = place_after_ancestors(g, g->defined_order.at[i], marks, path);
    free(marks);
    free(path);
    return status;
}

/* A hidden task matters only on a path between two that are not. The others leave, with their edges. */
static int drop_hidden_ends(graph *g)
{
    enum { AFTER_SHOWN = 1, BEFORE_SHOWN = 2, NEEDED = 3 };
    uint8_t *flags = calloc(named_count(g) + 1, sizeof *flags);
    if (!flags)
        return trace_no_memory();
    for (size_t i = 0; i < g->order_count; i++) {
        const graph_task *t = &g->tasks.at[g->order[i]];
        flags[g->order[i]] = t->hidden ? 0 : NEEDED;
        for (uint32_t e = t->first_edge; t->hidden && e < t[1].first_edge; e++)
            flags[g->order[i]] |= flags[g->edges.at[e].from] & AFTER_SHOWN;
    }
    for (size_t i = g->order_count; i-- > 0;) {
        const graph_task *t = &g->tasks.at[g->order[i]];
        for (uint32_t e = t->first_edge; e < t[1].first_edge; e++)
            flags[g->edges.at[e].from] |= flags[g->order[i]] & BEFORE_SHOWN;
    }

    size_t kept = 0;
    for (size_t i = 0; i < g->order_count; i++)
        if (flags[g->order[i]] == NEEDED) {
            g->task_count += !g->tasks.at[g->order[i]].hidden;
            g->order[kept++] = g->order[i];
        }
    g->order_count = kept;
    kept = 0;
    for (size_t e = 0; e < g->edges.count; e++) {
        graph_edge edge = g->edges.at[e];
        if (flags[edge.from] == NEEDED && flags[edge.to] == NEEDED) {
            g->edge_count += !g->tasks.at[edge.from].hidden && !g->tasks.at[edge.to].hidden;
            g->edges.at[kept++] = edge;
        }
    }
    free(flags);
    if (kept == g->edges.count)
        return 0;
    g->edges.count = kept;
    return index_edges(g);
}

/* Of links that are all equal, a classic machine is the better description. */
static int finish_machine(graph *g)
{
    size_t count = (size_t)g->processors, faster = 0;
    for (size_t i = 0; g->links && i < count * count; i++)
        faster += g->links[i] != 1;
    if (!faster) {
        free(g->links);
        g->links = NULL;
    }
    if (g->processors || g->has_delays)
        snprintf(g->machine, sizeof g->machine, g->links ? "its own network of %d" : "classic=%d",
                 g->processors ? g->processors : GRAPH_DEFAULT_PROCESSORS);
    return LIST_REACH(g->costs, named_count(g) * count) ? 0 : HEDDLE_NO_MEMORY;
}

static int find_shown_kinds(graph *g)
{
    if (!(g->shown_kinds = calloc(g->kinds.texts.count + 1, sizeof *g->shown_kinds)))
        return trace_no_memory();
    for (size_t task = 0; task < named_count(g); task++)
        g->shown_kinds[g->tasks.at[task].kind] |= !g->tasks.at[task].hidden;
    return 0;
}

static double mean_cost(const graph *g)
{
    double sum = 0;
    for (size_t i = 0; i < g->costs.count; i++)
        sum += g->costs.at[i] < INFINITY ? g->costs.at[i] / g->processors : 0;
    for (size_t task = 0; !g->processors && task < named_count(g); task++)
        sum += graph_core_seconds(&g->tasks.at[task]);
    return sum / (double)named_count(g);
}

static void warn_of_repairs(const graph *g)
{
    if (g->bad_sizes)
        graph_warn(g, "%zu sizes are negative, absurd or absent, and count as 0 bytes", g->bad_sizes);
    if (g->negative_runtimes)
        graph_warn(g, "%zu runtimes are negative, and count as 0", g->negative_runtimes);
    if (g->unordered_reads)
        graph_warn(
            g,
            "%zu files are read by a task that does not follow their writer, which gets them from the host",
            g->unordered_reads);
    if (g->lost_delay > 0 && g->lost_delay > 1e-3 * mean_cost(g))
        graph_warn(
            g,
            "delays are off by up to %.3g: they are kept to a millionth, and cost nothing within a processor",
            g->lost_delay);
}

int graph_finish(graph *g)
{
    /* One more task marks the end of the last one's edges and uses. */
    int status = LIST_PUSH(g->tasks, (graph_task){0});
    status = status ? status : check_defined(g);
    status = status ? status : index_edges(g);
    status = status ? status : order_tasks(g);
    status = status ? status : drop_hidden_ends(g);
    status = status ? status : graph_finish_data(g);
    status = status ? status : finish_machine(g);
    status = status ? status : find_shown_kinds(g);
    if (!status)
        warn_of_repairs(g);
    return status;
}
