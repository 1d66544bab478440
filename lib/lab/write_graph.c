#include "write_graph.h"

#include <errno.h>
#include <inttypes.h>
#include <jansson.h>
#include <math.h>

#include "flow.h"
#include "formats/text.h"

static const char *name_at(const graph *g, size_t place)
{
    return graph_name(g, g->order[place]);
}

static const char *kind_at(const graph *g, size_t place)
{
    return g->kinds.texts.at[g->tasks.at[g->order[place]].kind];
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
            fprintf(out, " [comm=\"%s\"];\n", lab_exact(flow_delay(edge)).text);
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
        json_array_append_new(row, costs[p] < INFINITY ? json_real(costs[p]) : json_null());
        sum += costs[p] < INFINITY ? costs[p] : 0;
        able += costs[p] < INFINITY;
    }
    double input = flow_delay(&flow->initial[place]);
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
    json_t *name = json_string(g->source);
    name = name ? name : json_string(""); /* a path need not be UTF-8 */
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
                                    name_at(g, edge->to), "size", flow_delay(edge)));
    if (!related)
        graph_warn(g, "its durations are not costs over speeds; SAGA will take each task's mean, and Heddle "
                      "its `costs`");
    if (has_inputs)
        graph_warn(g,
                   "some data starts on the host; SAGA will ignore that, and Heddle will read `input_size`");
    return sound && put_network(out, g, speeds);
}

static int prepare(graph *g, graph_flow *flow, int processors, bool as_dot)
{
    if (processors && g->processors && processors != g->processors)
        return GRAPH_ERROR("%s has %d processors of its own", g->source, g->processors);
    bool barred = false, wide = false;
    for (size_t place = 0; place < g->order_count; place++) {
        barred |= g->tasks.at[g->order[place]].barred != 0;
        wide |= g->tasks.at[g->order[place]].cores > 1;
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
    if (!status && wide && g->processors)
        graph_warn(g, "some tasks have several cores, but on these processors each does all its work on one");
    if (!status && barred)
        graph_warn(g, "some tasks lack a body for a kind of worker, which this format cannot say");
    return status;
}

static int write_out(const char *path, const graph *g, const graph_flow *flow, bool as_dot)
{
    FILE *out = path ? fopen(path, "we") : stdout;
    if (!out)
        return heddle_fail(HEDDLE_IO_ERROR, "cannot write %s: %s", path, strerror(errno));
    bool whole = (as_dot ? write_dot : write_saga)(out, g, flow) && !ferror(out);
    if ((path ? fclose(out) : fflush(out)) != 0 || !whole)
        return heddle_fail(HEDDLE_FAILED, "cannot write %s: %s", path ? path : "the graph", strerror(errno));
    return 0;
}

int graph_write(const graph *g, const char *path, bool as_dot, int processors, const heddle_lab_setup *setup)
{
    graph spread = *g; /* which may get costs of its own */
    graph_flow flow = {0};
    spread.setup = setup;
    int status = prepare(&spread, &flow, processors, as_dot);
    status = status ? status : write_out(path, &spread, &flow, as_dot);
    flow_free(&flow);
    if (!g->processors)
        free(spread.costs.at);
    return status;
}
