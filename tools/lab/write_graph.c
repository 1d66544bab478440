/* heddle graph: writes any graph with its costs, as DOT or as SAGA's JSON, for other tools to take. */
#include <inttypes.h>
#include <math.h>
#include <strings.h>

#include "command.h"
#include "flow.h"
#include "text.h"

static const char *name_at(const graph *g, size_t place)
{
    return graph_name(g, g->order[place]);
}

static const char *kind_at(const graph *g, size_t place)
{
    return g->kinds.texts.at[g->tasks.at[g->order[place]].kind];
}

static double delay_of(const flow_edge *edge)
{
    return (double)edge->bytes / GRAPH_BYTES_PER_DELAY;
}

/* DOT */

/* In DOT a backslash escapes only a quote or a line's end, and nothing escapes a backslash. */
static bool fits_dot(const char *text)
{
    for (; (text = strchr(text, '\\')); text += 2)
        if (strchr("\"\n", text[1]))
            return false;
    return true;
}

static void put_dot_text(FILE *out, const char *before, const char *text)
{
    fprintf(out, "%s\"", before);
    for (; *text; text++)
        fprintf(out, *text == '"' ? "\\%c" : "%c", *text);
    fputc('"', out);
}

static void put_dot_numbers(FILE *out, const char *key, const double *numbers, size_t count)
{
    fprintf(out, "%s=\"", key);
    for (size_t i = 0; i < count; i++)
        fprintf(out, "%s%s", i ? " " : "", lab_exact(numbers[i]).text);
    fputc('"', out);
}

static void put_dot_task(FILE *out, const graph *g, const graph_flow *flow, size_t place)
{
    const graph_task *task = &g->tasks.at[g->order[place]];
    bool wide = task->cores > 1 && !g->processors;
    double seconds = wide ? task->seconds / task->cores : task->seconds;
    put_dot_text(out, "  ", name_at(g, place));
    if (g->processors)
        put_dot_numbers(out, " [cost", graph_costs(g, g->order[place]), (size_t)g->processors);
    else
        put_dot_numbers(out, task->flops > 0 ? " [flops" : " [cost",
                        task->flops > 0 ? &task->flops : &seconds, 1);
    if (wide)
        fprintf(out, ", cores=%d", task->cores);
    if (g->kinds.texts.count > 1)
        put_dot_text(out, ", kind=", kind_at(g, place));
    if (flow->initial[place].bytes)
        fprintf(out, ", input_bytes=%" PRIu64, flow->initial[place].bytes);
    fputs("];\n", out);
}

static bool write_dot(FILE *out, const graph *g, const graph_flow *flow)
{
    fputs("digraph {\n", out);
    if (g->processors)
        fprintf(out, "  processors=%d;\n", g->processors);
    if (g->links) {
        put_dot_numbers(out, "  links", g->links, (size_t)g->processors * (size_t)g->processors);
        fputs(";\n", out);
    }
    for (size_t place = 0; place < g->order_count; place++)
        put_dot_task(out, g, flow, place);
    for (const flow_edge *edge = flow->edges.at; edge < flow->edges.at + flow->edges.count; edge++) {
        put_dot_text(out, "  ", name_at(g, edge->from));
        put_dot_text(out, " -> ", name_at(g, edge->to));
        if (g->has_delays)
            fprintf(out, " [comm=\"%s\"];\n", lab_exact(delay_of(edge)).text);
        else
            fprintf(out, " [bytes=%" PRIu64 "];\n", edge->bytes);
    }
    return fputs("}\n", out) != EOF;
}

/* SAGA. Each entry is written by itself, since millions as one JSON value would take gigabytes. */

/* Finds speeds such that each duration is the task's cost over one. Gives ones, and false, if there are none.
 */
static bool find_speeds(const graph *g, double *speeds)
{
    bool related = true, found = false;
    for (size_t place = 0; place < g->order_count && related; place++) {
        const double *costs = graph_costs(g, g->order[place]);
        for (int p = 0; p < g->processors && related; p++) {
            if (!found)
                speeds[p] = costs[0] > 0 ? costs[0] / costs[p] : 1;
            related = fabs(costs[p] * speeds[p] - costs[0]) <= 1e-12 * costs[0] && costs[p] < INFINITY;
        }
        found |= costs[0] > 0;
    }
    for (int p = 0; p < g->processors && !(related && found); p++)
        speeds[p] = 1;
    return related;
}

static json_t *saga_task(const graph *g, const graph_flow *flow, size_t place, bool related)
{
    const double *costs = graph_costs(g, g->order[place]);
    json_t *row = related ? NULL : json_array();
    double sum = 0, able = 0;
    for (int p = 0; !related && p < g->processors; p++) {
        json_array_append_new(row, command_json_number(costs[p]));
        sum += costs[p] < INFINITY ? costs[p] : 0;
        able += costs[p] < INFINITY;
    }
    double input = delay_of(&flow->initial[place]);
    return json_pack("{ss sf so* so* ss*}", "name", name_at(g, place), "cost",
                     related ? costs[0] : sum / able, "costs", row, "input_size",
                     input > 0 ? json_real(input) : NULL, "kind",
                     g->kinds.texts.count > 1 ? kind_at(g, place) : NULL);
}

static bool put_entry(FILE *out, bool first, json_t *entry)
{
    bool written = entry && fputs(first ? "\n  " : ",\n  ", out) != EOF && json_dumpf(entry, out, 0) == 0;
    json_decref(entry);
    return written;
}

/* SAGA orders the ends of a link by their names. */
static lab_word node_name(int node)
{
    lab_word name;
    snprintf(name.text, sizeof name.text, "p%04d", node);
    return name;
}

static bool put_network(FILE *out, const graph *g, const double *speeds)
{
    static const double instant = 1e300; /* SAGA cannot read back the null that it writes for infinity */
    bool sound = fputs("]},\n\"network\": {\"nodes\": [", out) != EOF;
    for (int p = 0; p < g->processors && sound; p++)
        sound = put_entry(out, !p, json_pack("{ss sf}", "name", node_name(p).text, "speed", speeds[p]));
    fputs("], \"edges\": [", out);
    for (int a = 0; a < g->processors; a++)
        for (int b = a; b < g->processors && sound; b++)
            sound =
                put_entry(out, !b,
                          json_pack("{ss ss sf}", "source", node_name(a).text, "target", node_name(b).text,
                                    "speed", a == b ? instant : fmin(graph_link(g, a, b), instant)));
    return fputs("]}}\n", out) != EOF && sound;
}

static bool write_saga(FILE *out, const graph *g, const graph_flow *flow)
{
    double speeds[GRAPH_MAX_PROCESSORS];
    bool related = find_speeds(g, speeds), has_inputs = false;
    fputs("{\"name\": ", out);
    json_t *name = command_json_text(g->source);
    bool sound = json_dumpf(name, out, JSON_ENCODE_ANY) == 0;
    json_decref(name);
    fputs(",\n\"task_graph\": {\"tasks\": [", out);
    for (size_t place = 0; place < g->order_count && sound; place++) {
        sound = put_entry(out, !place, saga_task(g, flow, place, related));
        has_inputs |= flow->initial[place].bytes > 0;
    }
    fputs("], \"dependencies\": [", out);
    for (const flow_edge *edge = flow->edges.at; sound && edge < flow->edges.at + flow->edges.count; edge++)
        sound = put_entry(out, edge == flow->edges.at,
                          json_pack("{ss ss sf}", "source", name_at(g, edge->from), "target",
                                    name_at(g, edge->to), "size", delay_of(edge)));
    if (!related)
        graph_warn(g, "its durations are not costs over speeds; SAGA will take each task's mean, and Heddle "
                      "its `costs`");
    if (has_inputs)
        graph_warn(g,
                   "some data starts on the host; SAGA will ignore that, and Heddle will read `input_size`");
    return sound && put_network(out, g, speeds);
}

/* The subcommand */

static int prepare(graph *g, graph_flow *flow, int processors, bool as_dot)
{
    if (processors && g->processors && processors != g->processors)
        return GRAPH_ERROR("%s has %d processors of its own", g->source, g->processors);
    bool barred = false;
    for (size_t place = 0; place < g->order_count; place++) {
        barred |= g->tasks.at[g->order[place]].barred != 0;
        if (as_dot && !(fits_dot(name_at(g, place)) && fits_dot(kind_at(g, place))))
            return GRAPH_ERROR("DOT cannot hold the backslash of task '%s'; write it as JSON",
                               name_at(g, place));
    }
    int status = 0;
    if (!g->processors && (processors || !as_dot))
        status = graph_spread(g, processors ? processors : GRAPH_DEFAULT_PROCESSORS);
    status = status ? status : flow_of(flow, g);
    if (!status && flow->shares)
        graph_warn(g, "some data has several readers, but in this format each gets a copy of its own");
    if (!status && barred)
        graph_warn(g, "some tasks lack a body for a kind of worker, which this format cannot say");
    return status;
}

static int write_out(const command_line *line, const char *path, const graph *g, const graph_flow *flow,
                     bool as_dot)
{
    FILE *out = path ? lab_create(path) : stdout;
    if (!out)
        return EXIT_BAD_INPUT;
    bool whole = (as_dot ? write_dot : write_saga)(out, g, flow);
    if (path && !lab_close(out, path))
        return EXIT_RUN_FAILED;
    if (!whole)
        return command_fail(EXIT_RUN_FAILED, "cannot write the graph");
    if (!path || !command_wants_json(line))
        return EXIT_OK;
    return command_print_json(json_pack("{so sI sI}", "file", command_json_text(path), "task_count",
                                        (json_int_t)g->order_count, "edge_count",
                                        (json_int_t)flow->edges.count));
}

static int write_graph(const command_line *line)
{
    int64_t seed = 1, processors = 0;
    if (!command_word(line, 0) || command_word(line, 1))
        return command_fail(EXIT_BAD_INPUT,
                            "graph takes one graph: a file, or a generator such as cholesky:tiles=8");
    if (!command_number(line, "seed", 0, INT64_MAX, &seed) ||
        !command_number(line, "processors", 1, GRAPH_MAX_PROCESSORS, &processors))
        return EXIT_BAD_INPUT;
    const char *path = command_value(line, "output"), *format = command_value(line, "to");
    path = path && strcmp(path, "-") != 0 ? path : NULL;
    bool only_json = !path && command_wants_json(line);
    if (!format)
        format = !path ? (only_json ? "json" : "dot") : strrchr(path, '.') ? strrchr(path, '.') + 1 : "";
    bool as_dot = !strcasecmp(format, "dot") || !strcasecmp(format, "gv");
    if (!as_dot && strcasecmp(format, "json") != 0 && strcasecmp(format, "saga") != 0)
        return command_fail(EXIT_BAD_INPUT,
                            "say what to write: a file that ends in .dot or .json, or --to dot or saga");
    if (as_dot && only_json)
        return command_fail(EXIT_BAD_INPUT, "with --json, standard output is JSON; give -o FILE for the DOT");

    graph g = {0};
    graph_flow flow = {0};
    int status = graph_load(&g, command_word(line, 0), (uint64_t)seed);
    status = status ? status : prepare(&g, &flow, (int)processors, as_dot);
    int exit_status = status ? command_fail_with(status) : write_out(line, path, &g, &flow, as_dot);
    flow_free(&flow);
    graph_free(&g);
    return exit_status;
}

const command graph_command = {
    .name = "graph",
    .usage = "GRAPH [-o FILE] [--to FORMAT]",
    .summary = "Write a graph from a file or a generator, with its costs, as DOT or SAGA's JSON",
    .flags =
        (const command_flag[]){
            {"output", "FILE", "write there, not to standard output", 'o'},
            {"to", "FORMAT", "dot or saga; by default what the output's name ends in", 0},
            {"processors", "N", "give a graph with no machine N equal processors; for SAGA by default 4", 0},
            {"seed", "N", "of generators; by default 1", 0},
            {0}},
    .run = write_graph};
