/* The JSON of SAGA and DAGBench. A task takes its cost over its node's speed, and an edge its size over its
 * link's. `costs` and `input_size` are Heddle's additions, for what that cannot express. */
#include "read_json.h"

#include <math.h>

typedef struct saga_reader {
    graph *g;
    trace_names nodes;
    double speeds[GRAPH_MAX_PROCESSORS];
    double slowest, slowest_local; /* of the links between two nodes, and of those from a node to itself */
} saga_reader;

static const char *text_of(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

static double number_of(const json_t *object, const char *key)
{
    return graph_json_number(json_object_get(object, key));
}

static int read_nodes(saga_reader *r, const json_t *nodes)
{
    size_t count = json_array_size(nodes);
    if (!count || count > GRAPH_MAX_PROCESSORS)
        return GRAPH_ERROR("its network has %zu nodes, and needs from 1 to %d", count, GRAPH_MAX_PROCESSORS);
    for (size_t i = 0; i < count; i++) {
        const char *name = text_of(json_array_get(nodes, i), "name");
        uint32_t number;
        if (!name)
            return GRAPH_ERROR("node number %zu has no name", i + 1);
        if (!trace_names_add(&r->nodes, name, &number))
            return HEDDLE_NO_MEMORY;
        if (number != i)
            return GRAPH_ERROR("node '%s' is defined twice", name);
        if (!((r->speeds[i] = number_of(json_array_get(nodes, i), "speed")) > 0))
            return GRAPH_ERROR("node '%s' needs a speed above 0", name);
    }
    r->g->processors = (int)count;
    return 0;
}

/* A link goes both ways. SAGA writes an infinite speed as null. */
static int read_link(saga_reader *r, const json_t *link, size_t place)
{
    const char *names[] = {text_of(link, "source"), text_of(link, "target")};
    size_t count = (size_t)r->g->processors;
    uint32_t ends[2];
    for (int i = 0; i < 2; i++) {
        if (!names[i])
            return GRAPH_ERROR("link number %zu needs a source and a target", place + 1);
        if (!trace_names_add(&r->nodes, names[i], &ends[i]))
            return HEDDLE_NO_MEMORY;
        if (ends[i] >= count)
            return GRAPH_ERROR("node '%s' is missing: a link names it", names[i]);
    }
    double speed = json_is_null(json_object_get(link, "speed")) ? INFINITY : number_of(link, "speed");
    double *known = &r->g->links[ends[0] * count + ends[1]];
    if (!(speed > 0))
        return GRAPH_ERROR("the link from '%s' to '%s' needs a speed above 0", names[0], names[1]);
    if (*known > 0 && *known != speed)
        return GRAPH_ERROR("the link between '%s' and '%s' has two speeds", names[0], names[1]);
    *known = r->g->links[ends[1] * count + ends[0]] = speed;
    double *slowest = ends[0] == ends[1] ? &r->slowest_local : &r->slowest;
    *slowest = fmin(*slowest, speed);
    return 0;
}

static int read_network(saga_reader *r, const json_t *network)
{
    int status = read_nodes(r, json_object_get(network, "nodes"));
    size_t count = (size_t)r->g->processors;
    if (!status && !(r->g->links = calloc(count * count + 1, sizeof *r->g->links)))
        return trace_no_memory();
    const json_t *links = json_object_get(network, "edges");
    r->slowest = INFINITY;
    for (size_t i = 0; i < json_array_size(links) && !status; i++)
        status = read_link(r, json_array_get(links, i), i);
    for (size_t a = 0; a < count && !status; a++)
        for (size_t b = 0; b < count; b++) {
            double *speed = &r->g->links[a * count + b];
            if (a != b && *speed == 0)
                return GRAPH_ERROR("there is no link between the nodes '%s' and '%s'", r->nodes.texts.at[a],
                                   r->nodes.texts.at[b]);
            *speed = a == b || *speed == r->slowest ? 1 : *speed / r->slowest;
        }
    return status;
}

static int read_costs(saga_reader *r, uint32_t task, double cost, const json_t *row)
{
    double costs[GRAPH_MAX_PROCESSORS];
    if (row && json_array_size(row) != (size_t)r->g->processors)
        return GRAPH_ERROR("task '%s' has %zu costs, but the network has %d nodes", graph_name(r->g, task),
                           json_array_size(row), r->g->processors);
    for (int p = 0; p < r->g->processors; p++) {
        const json_t *own = json_array_get(row, (size_t)p);
        costs[p] = !row ? cost / r->speeds[p] : json_is_null(own) ? INFINITY : graph_json_number(own);
    }
    return r->g->processors ? graph_set_costs(r->g, task, costs) : 0;
}

static int read_task(saga_reader *r, const json_t *entry, size_t place)
{
    const char *name = text_of(entry, "name");
    double cost = number_of(entry, "cost"), input = number_of(entry, "input_size");
    if (!name)
        return GRAPH_ERROR("task number %zu has no name", place + 1);
    if (isnan(cost))
        return GRAPH_ERROR("task '%s' has no number for its cost", name);
    uint32_t task;
    int status = graph_define(r->g, name, text_of(entry, "kind"), r->g->processors ? 0 : cost, 0, &task);
    status = status ? status : read_costs(r, task, cost, json_object_get(entry, "costs"));
    return status || isnan(input) ? status
                                  : graph_add_input(r->g, task, input / r->slowest * GRAPH_BYTES_PER_DELAY);
}

static int read_dependency(saga_reader *r, const json_t *entry, size_t place)
{
    const char *source = text_of(entry, "source"), *target = text_of(entry, "target");
    double size = number_of(entry, "size");
    if (!source || !target || !isfinite(size))
        return GRAPH_ERROR("dependency number %zu needs a source, a target and a size", place + 1);
    uint32_t from, to;
    int status = graph_mention(r->g, source, &from);
    status = status ? status : graph_mention(r->g, target, &to);
    r->g->lost_delay = fmax(r->g->lost_delay, size / r->slowest_local);
    return status ? status : graph_add_delay(r->g, from, to, size / r->slowest);
}

int graph_read_saga(graph *g, const json_t *task_graph, const json_t *network)
{
    const json_t *tasks = json_object_get(task_graph, "tasks"),
                 *edges = json_object_get(task_graph, "dependencies");
    if (!json_is_array(tasks) || !json_is_array(edges))
        return GRAPH_ERROR("its task_graph needs the lists 'tasks' and 'dependencies'");
    saga_reader r = {.g = g, .slowest = 1, .slowest_local = INFINITY};
    int status = graph_admit((double)json_array_size(tasks), (double)json_array_size(edges));
    if (!status && network && !json_is_null(network))
        status = read_network(&r, network);
    for (size_t i = 0; i < json_array_size(tasks) && !status; i++)
        status = read_task(&r, json_array_get(tasks, i), i);
    for (size_t i = 0; i < json_array_size(edges) && !status; i++)
        status = read_dependency(&r, json_array_get(edges, i), i);
    trace_names_free(&r.nodes);
    return status;
}
