#include "parts.h"

#include "flow.h"

static int add_task(graph *g, const heddle_graph_task *from, size_t index)
{
    char number[24];
    snprintf(number, sizeof number, "%zu", index);
    const char *name = from->name ? from->name : number;
    if ((from->seconds != 0) + (from->flops != 0) + (from->costs != NULL) > 1)
        return GRAPH_ERROR("task '%s' may have only one of seconds, flops and costs", name);
    if (from->costs && !g->processors)
        return GRAPH_ERROR("task '%s' has a cost for each processor, but the graph has no processors", name);
    uint32_t task;
    int status = graph_define(g, name, from->kind, from->seconds, from->flops, &task);
    status = status ? status : graph_set_cores(g, task, from->cores ? from->cores : 1);
    if (status)
        return status;
    g->tasks.at[task].hidden = from->hidden;
    double equal[GRAPH_MAX_PROCESSORS];
    for (int p = 0; p < g->processors; p++)
        equal[p] = graph_core_seconds(&g->tasks.at[task]);
    status = g->processors ? graph_set_costs(g, task, from->costs ? from->costs : equal) : 0;
    return status || !from->input_bytes ? status : graph_add_input(g, task, (double)from->input_bytes);
}

static int add_edge(graph *g, const heddle_graph_edge *edge, size_t index)
{
    if (edge->from >= g->tasks.count || edge->to >= g->tasks.count)
        return GRAPH_ERROR("edge %zu goes from task %zu to %zu, but there are %zu", index, edge->from,
                           edge->to, g->tasks.count);
    uint32_t from = (uint32_t)edge->from, to = (uint32_t)edge->to;
    if (edge->delay == 0)
        return graph_add_edge(g, from, to, (double)edge->bytes);
    if (edge->bytes)
        return GRAPH_ERROR("the edge from '%s' to '%s' may have bytes or a delay, not both",
                           graph_name(g, from), graph_name(g, to));
    return graph_add_delay(g, from, to, edge->delay);
}

static int copy_links(graph *g, const double *links)
{
    size_t bytes = (size_t)g->processors * (size_t)g->processors * sizeof *links;
    if (!bytes)
        return GRAPH_ERROR("the graph has links, but no processors");
    if (!(g->links = malloc(bytes)))
        return trace_no_memory();
    memcpy(g->links, links, bytes);
    return graph_check_links(g);
}

int graph_build(graph *g, const heddle_graph_parts *parts)
{
    if (parts->size != sizeof *parts || (parts->task_count && !parts->tasks) ||
        (parts->edge_count && !parts->edges))
        return GRAPH_ERROR(
            "a graph needs parts made with HEDDLE_GRAPH_PARTS(), with the arrays that they count");
    if (graph_admit((double)parts->task_count, (double)parts->edge_count) ||
        graph_admit_processors(parts->processors) ||
        graph_admit_costs((double)parts->task_count, parts->processors))
        return HEDDLE_BAD_ARGUMENT;
    if (!(g->source = strdup(parts->name ? parts->name : "the graph")))
        return trace_no_memory();
    g->processors = parts->processors;
    int status = parts->links ? copy_links(g, parts->links) : 0;
    for (size_t i = 0; i < parts->task_count && !status; i++)
        status = add_task(g, &parts->tasks[i], i);
    for (size_t i = 0; i < parts->edge_count && !status; i++)
        status = add_edge(g, &parts->edges[i], i);
    status = status ? status : graph_finish(g);
    if (!status && g->order_count == parts->task_count)
        graph_warn_of_repeats(g, parts->edge_count - g->edges.count);
    return status;
}

static heddle_graph_task task_at(const graph *g, const graph_flow *flow, size_t place)
{
    uint32_t number = g->order[place];
    const graph_task *own = &g->tasks.at[number];
    heddle_graph_task task = {.name = graph_name(g, number),
                              .kind = g->kinds.texts.at[own->kind],
                              .input_bytes = flow->initial[place].bytes,
                              .cores = own->cores > 1 && !g->processors ? own->cores : 1,
                              .hidden = own->hidden};
    if (g->processors) {
        task.costs = graph_costs(g, number);
    } else {
        task.seconds = own->seconds / task.cores;
        task.flops = own->flops;
    }
    return task;
}

int graph_split(const graph *g, heddle_graph_parts **parts)
{
    graph_flow flow;
    int status = flow_of(&flow, g);
    *parts = status ? NULL
                    : malloc(sizeof **parts + g->order_count * sizeof(heddle_graph_task) +
                             flow.edges.count * sizeof(heddle_graph_edge));
    if (*parts) {
        heddle_graph_task *tasks = (heddle_graph_task *)(*parts + 1);
        heddle_graph_edge *edges = (heddle_graph_edge *)(tasks + g->order_count);
        for (size_t place = 0; place < g->order_count; place++)
            tasks[place] = task_at(g, &flow, place);
        for (size_t i = 0; i < flow.edges.count; i++) {
            const flow_edge *edge = &flow.edges.at[i];
            edges[i] = (heddle_graph_edge){edge->from, edge->to, g->has_delays ? 0 : edge->bytes,
                                           g->has_delays ? flow_delay(edge) : 0};
        }
        **parts = (heddle_graph_parts)HEDDLE_GRAPH_PARTS(.name = g->source, .tasks = tasks, .edges = edges,
                                                         .task_count = g->order_count,
                                                         .edge_count = flow.edges.count,
                                                         .processors = g->processors, .links = g->links);
    }
    flow_free(&flow);
    return *parts ? 0 : trace_no_memory();
}
