/* Collects what readers and generators find, and refuses what no graph may hold. */
#include "graph.h"

#include <jansson.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

void graph_free(graph *g)
{
    free(g->source);
    trace_names_free(&g->names);
    trace_names_free(&g->kinds);
    free(g->tasks.at);
    free(g->edges.at);
    free(g->data.at);
    free(g->uses.at);
    free(g->file_uses.at);
    free(g->costs.at);
    free(g->links);
    free(g->defined_order.at);
    free(g->sizes.at);
    free(g->order);
    free(g->shown_kinds);
}

void lab_warn(const heddle_lab_setup *setup, const graph *g, const char *format, ...)
{
    char message[2048];
    int length = snprintf(message, sizeof message, "%.1000s: ", g->source);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message + length, sizeof message - (size_t)length, format, arguments);
    va_end(arguments);
    if (setup && setup->warn)
        setup->warn(message, setup->user);
    else if (setup)
        fprintf(stderr, "heddle: %s\n", message);
}

int lab_fail_within(int status, const char *format, ...)
{
    char prefix[1024], cause[2048];
    snprintf(cause, sizeof cause, "%s", heddle_error());
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(prefix, sizeof prefix, format, arguments);
    va_end(arguments);
    return heddle_fail(status, "%s: %s", prefix, cause);
}

void graph_warn_of_repeats(const graph *g, size_t edges)
{
    if (edges)
        graph_warn(g, "%zu edges repeat another; the largest of each set stays", edges);
}

bool graph_parse_number(const char *text, double *number)
{
    char *end;
    *number = strtod(text, &end);
    return end != text && !end[strspn(end, " \t\r\n")] && !isnan(*number);
}

int graph_admit(double tasks, double edges)
{
    if (tasks > GRAPH_MAX_TASKS)
        return GRAPH_ERROR("%.15g tasks are past the limit of %d", tasks, GRAPH_MAX_TASKS);
    if (edges > GRAPH_MAX_EDGES)
        return GRAPH_ERROR("%.15g edges are past the limit of %d", edges, GRAPH_MAX_EDGES);
    return 0;
}

int graph_admit_processors(int processors)
{
    if (processors < 0 || processors > GRAPH_MAX_PROCESSORS)
        return GRAPH_ERROR("a graph may have up to %d processors, not %d", GRAPH_MAX_PROCESSORS, processors);
    return 0;
}

int graph_admit_costs(double tasks, double processors)
{
    if (tasks * processors > GRAPH_MAX_EDGES)
        return GRAPH_ERROR("tasks times processors is past the limit of %d", GRAPH_MAX_EDGES);
    return 0;
}

static bool is_utf8(const char *text)
{
    const char *c = text;
    while (*c && !(*c & 0x80))
        c++;
    if (!*c)
        return true;
    json_t *string = json_string(text);
    bool valid = string != NULL;
    json_decref(string);
    return valid;
}

int graph_mention(graph *g, const char *name, uint32_t *task)
{
    if (!trace_names_add(&g->names, name, task))
        return HEDDLE_NO_MEMORY;
    if (*task < g->tasks.count)
        return 0;
    if (!is_utf8(name))
        return GRAPH_ERROR("the name of task number %u is not UTF-8", *task + 1);
    /* Two to spare, for the dummies of a Standard Task Graph. */
    if (*task >= GRAPH_MAX_TASKS + 2)
        return graph_admit(*task + 1, 0);
    return LIST_PUSH(g->tasks, (graph_task){0});
}

static int check_cost(const char *name, const char *what, double cost)
{
    if (cost < 0)
        return GRAPH_ERROR("task '%s' has a negative %s, %g", name, what, cost);
    if (!(cost <= GRAPH_MAX_COST))
        return GRAPH_ERROR("task '%s' has a %s of %g, past the limit of %g", name, what, cost,
                           GRAPH_MAX_COST);
    return 0;
}

static int set_cost(graph *g, uint32_t task, const char *kind, double seconds, double flops)
{
    graph_task *t = &g->tasks.at[task];
    *t = (graph_task){.seconds = seconds, .flops = flops, .defined = true};
    if (!trace_names_add(&g->kinds, kind && *kind ? kind : "task", &t->kind))
        return HEDDLE_NO_MEMORY;
    return LIST_PUSH(g->defined_order, task);
}

int graph_define(graph *g, const char *name, const char *kind, double seconds, double flops, uint32_t *task)
{
    int status = graph_mention(g, name, task);
    status = status ? status : check_cost(name, "duration", seconds);
    status = status ? status : check_cost(name, "count of flops", flops);
    if (status)
        return status;
    if (g->tasks.at[*task].defined)
        return GRAPH_ERROR("task '%s' is defined twice", name);
    return set_cost(g, *task, kind && is_utf8(kind) ? kind : NULL, seconds, flops);
}

int graph_define_new(graph *g, const char *name, const char *kind, double seconds, double flops,
                     uint32_t *task)
{
    *task = (uint32_t)g->tasks.count;
    char **copy = LIST_ADD(g->names.texts);
    if (!copy || !(*copy = strdup(name)) || LIST_PUSH(g->tasks, (graph_task){0}))
        return trace_no_memory();
    return set_cost(g, *task, kind, seconds, flops);
}

int graph_define_measured(graph *g, const char *name, const char *kind, double seconds, double cores,
                          uint32_t *task)
{
    g->negative_runtimes += seconds < 0;
    int status = graph_define(g, name, kind, fmax(seconds, 0), 0, task);
    return status ? status : graph_set_cores(g, *task, cores > 1 ? ceil(cores) : 1);
}

int graph_set_cores(graph *g, uint32_t task, double cores)
{
    if (!(cores >= 1 && cores <= UINT16_MAX) || cores != floor(cores))
        return GRAPH_ERROR("the cores of task '%s', %g, are not a whole number from 1 to %d",
                           graph_name(g, task), cores, UINT16_MAX);
    g->tasks.at[task].cores = (uint16_t)cores;
    g->tasks.at[task].seconds *= cores;
    return 0;
}

int graph_check_links(graph *g)
{
    size_t row = (size_t)g->processors;
    for (size_t a = 0; a < row; a++) {
        g->links[a * row + a] = 1;
        for (size_t b = 0; b < a; b++)
            if (!(g->links[a * row + b] >= 1) || g->links[a * row + b] != g->links[b * row + a])
                return GRAPH_ERROR(
                    "its links must be %zu rows of %zu speeds, each 1 or more and the same both ways", row,
                    row);
    }
    return 0;
}

int graph_set_costs(graph *g, uint32_t task, const double *costs)
{
    size_t row = (size_t)g->processors;
    bool can_run = false;
    for (size_t i = 0; i < row; i++) {
        if (costs[i] != INFINITY && check_cost(graph_name(g, task), "duration", costs[i]))
            return HEDDLE_BAD_ARGUMENT;
        can_run |= costs[i] != INFINITY;
    }
    if (!can_run)
        return GRAPH_ERROR("task '%s' cannot run on any processor", graph_name(g, task));
    if (!LIST_REACH(g->costs, (task + (size_t)1) * row))
        return HEDDLE_NO_MEMORY;
    memcpy(g->costs.at + task * row, costs, row * sizeof *costs);
    return 0;
}

int graph_spread(graph *g, int processors)
{
    size_t count = g->names.texts.count * (size_t)processors;
    if (graph_admit_costs((double)g->names.texts.count, processors))
        return HEDDLE_BAD_ARGUMENT;
    if (!LIST_REACH(g->costs, count))
        return HEDDLE_NO_MEMORY;
    g->processors = processors;
    for (size_t i = 0; i < count; i++)
        g->costs.at[i] = graph_core_seconds(&g->tasks.at[i / (size_t)processors]);
    return 0;
}

static uint64_t sound_size(graph *g, double bytes)
{
    if (bytes >= 0 && bytes <= GRAPH_MAX_BYTES)
        return (uint64_t)llround(bytes);
    g->bad_sizes++;
    return 0;
}

int graph_add_edge(graph *g, uint32_t from, uint32_t to, double bytes)
{
    if (graph_admit(0, (double)g->edges.count + 1))
        return HEDDLE_BAD_ARGUMENT;
    return LIST_PUSH(g->edges, (graph_edge){.from = from, .to = to, .bytes = sound_size(g, bytes)});
}

int graph_add_delay(graph *g, uint32_t from, uint32_t to, double delay)
{
    if (delay < 0)
        return GRAPH_ERROR("the edge from '%s' to '%s' has a negative duration, %g", graph_name(g, from),
                           graph_name(g, to), delay);
    if (!(delay * GRAPH_BYTES_PER_DELAY <= GRAPH_MAX_BYTES))
        return GRAPH_ERROR("the edge from '%s' to '%s' has a delay of %g, past the limit of %g",
                           graph_name(g, from), graph_name(g, to), delay,
                           GRAPH_MAX_BYTES / GRAPH_BYTES_PER_DELAY);
    double bytes = delay * GRAPH_BYTES_PER_DELAY;
    g->has_delays |= delay > 0;
    g->lost_delay = fmax(g->lost_delay, fabs(bytes - round(bytes)) / GRAPH_BYTES_PER_DELAY);
    return graph_add_edge(g, from, to, bytes);
}

int graph_add_input(graph *g, uint32_t task, double bytes)
{
    uint32_t datum;
    int status = graph_add_datum(g, sound_size(g, bytes), true, &datum);
    return status ? status : graph_add_use(g, (graph_use){task, datum, true, false});
}

int graph_add_file_use(graph *g, uint32_t task, uint32_t file, double bytes, bool writes)
{
    if (g->file_uses.count >= GRAPH_MAX_EDGES)
        return GRAPH_ERROR("tasks use files more than %d times, which is the limit", GRAPH_MAX_EDGES);
    return LIST_PUSH(
        g->file_uses,
        (graph_file_use){.task = task, .file = file, .bytes = sound_size(g, bytes), .writes = writes});
}

int graph_add_datum(graph *g, uint64_t bytes, bool initial, uint32_t *datum)
{
    *datum = (uint32_t)g->data.count;
    return LIST_PUSH(g->data, (graph_datum){.bytes = bytes, .initial = initial});
}

int graph_add_use(graph *g, graph_use use)
{
    if (g->uses.count >= 4 * (size_t)GRAPH_MAX_EDGES)
        return GRAPH_ERROR("tasks use data more than %zu times, which is the limit", g->uses.count);
    return LIST_PUSH(g->uses, use);
}

void *graph_group_by(const void *items, size_t count, size_t size, size_t field, size_t keys,
                     uint32_t **starts)
{
    char *sorted = calloc(count + 1, size);
    uint32_t *at = calloc(keys + 2, sizeof *at), key;
    *starts = at;
    if (!sorted || !at) {
        free(sorted);
        trace_no_memory();
        return NULL;
    }
    trace_prefer_huge_pages(sorted, count * size);
    for (size_t i = 0; i < count; i++) {
        memcpy(&key, (const char *)items + i * size + field, sizeof key);
        at[key + 2]++;
    }
    for (size_t k = 2; k < keys + 2; k++)
        at[k] += at[k - 1];
    for (size_t i = 0; i < count; i++) {
        memcpy(&key, (const char *)items + i * size + field, sizeof key);
        memcpy(sorted + at[key + 1]++ * size, (const char *)items + i * size, size);
    }
    return sorted;
}
