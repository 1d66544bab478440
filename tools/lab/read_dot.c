/* DOT, with costs as the papers' figures, daggen and Heddle's own converter write them. */
#include "graph.h"

#include <cgraph.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MAX_SYNONYMS = 8 };

/* The declared attributes that may hold one quantity, best first. */
typedef struct attribute {
    Agsym_t *symbols[MAX_SYNONYMS + 1];
} attribute;

typedef struct dot_reader {
    graph *g;
    attribute duration, flops, kind, delay, bytes;
    int columns; /* of the first duration seen */
    double costs[GRAPH_MAX_PROCESSORS];
} dot_reader;

/* cgraph reports through a function that takes no pointer of ours. */
static char complaint[512];

static int note_complaint(char *piece) // NOLINT(readability-non-const-parameter): cgraph's type
{
    size_t length = strlen(complaint);
    snprintf(complaint + length, sizeof complaint - length, "%s", piece);
    return 0;
}

static attribute find_attribute(Agraph_t *dot, int of, const char *const *names)
{
    attribute found = {{NULL}};
    int count = 0;
    for (; *names; names++)
        for (Agsym_t *symbol = NULL; (symbol = agnxtattr(dot, of, symbol));)
            if (strcasecmp(symbol->name, *names) == 0 && count < MAX_SYNONYMS)
                found.symbols[count++] = symbol;
    return found;
}
#define FIND_ATTRIBUTE(dot, of, ...) find_attribute(dot, of, (const char *const[]){__VA_ARGS__, NULL})

static const char *value_of(void *object, const attribute *a)
{
    for (Agsym_t *const *symbol = a->symbols; *symbol; symbol++)
        if (*agxget(object, *symbol))
            return agxget(object, *symbol);
    return NULL;
}

/* Gives how many numbers there were, or 0 if something else is among them. */
static int parse_costs(const char *text, double *costs)
{
    int count = 0;
    for (char *end; *(text += strspn(text, " \t\r\n,;")); text = end) {
        if (count == GRAPH_MAX_PROCESSORS)
            return 0;
        costs[count++] = strtod(text, &end);
        if (end == text || !strchr(" \t\r\n,;", *end))
            return 0;
    }
    return count;
}

static int define_by_duration(dot_reader *r, const char *name, const char *kind, const char *text)
{
    int columns = parse_costs(text, r->costs);
    if (!columns)
        return GRAPH_ERROR("the cost of task '%s', '%.60s', is not one number, nor one for each of up to %d "
                           "processors",
                           name, text, GRAPH_MAX_PROCESSORS);
    if (columns == 2 && !strpbrk(text, " \t;.") && !r->columns)
        return GRAPH_ERROR(
            "the cost of task '%s', '%.60s', could be one number or two; write a decimal point, "
            "or a space between processors",
            name, text);
    if (r->columns && columns != r->columns)
        return GRAPH_ERROR("task '%s' has %d costs, but earlier tasks have %d", name, columns, r->columns);
    r->columns = columns;
    r->g->processors = columns > 1 ? columns : 0;
    uint32_t task;
    int status = graph_define(r->g, name, kind, columns > 1 ? 0 : r->costs[0], 0, &task);
    return status || columns == 1 ? status : graph_set_costs(r->g, task, r->costs);
}

static int read_node(dot_reader *r, Agnode_t *node)
{
    const char *name = agnameof(node), *kind = value_of(node, &r->kind);
    const char *duration = value_of(node, &r->duration), *flops = value_of(node, &r->flops);
    uint32_t task;
    double count;
    if (!r->duration.symbols[0] && !r->flops.symbols[0])
        return graph_define(r->g, name, kind, 1, 0, &task);
    if (!duration && !flops)
        return graph_mention(r->g, name, &task);
    if (duration)
        return define_by_duration(r, name, kind, duration);
    if (!graph_parse_number(flops, &count))
        return GRAPH_ERROR("the size of task '%s', '%.60s', is not a number of flops", name, flops);
    if (r->columns > 1)
        return GRAPH_ERROR("task '%s' has flops, but earlier tasks have a cost for each processor", name);
    r->columns = 1;
    return graph_define(r->g, name, kind, 0, count, &task);
}

static int read_edge(dot_reader *r, Agedge_t *edge)
{
    uint32_t from, to;
    if (graph_mention(r->g, agnameof(agtail(edge)), &from) ||
        graph_mention(r->g, agnameof(aghead(edge)), &to))
        return HEDDLE_NO_MEMORY;
    const char *delay = value_of(edge, &r->delay), *text = delay ? delay : value_of(edge, &r->bytes);
    double number = 0;
    if (text && !graph_parse_number(text, &number))
        return GRAPH_ERROR("the edge from '%s' to '%s' has '%.60s', which is not a number",
                           graph_name(r->g, from), graph_name(r->g, to), text);
    return delay ? graph_add_delay(r->g, from, to, number) : graph_add_edge(r->g, from, to, number);
}

static int read_parsed(graph *g, Agraph_t *dot)
{
    if (!agisdirected(dot))
        return GRAPH_ERROR("its edges have no direction; write 'digraph' and '->'");
    dot_reader r = {.g = g,
                    .duration =
                        FIND_ATTRIBUTE(dot, AGNODE, "cost", "seconds", "duration", "runtime", "weight"),
                    .flops = FIND_ATTRIBUTE(dot, AGNODE, "size", "flops"),
                    .kind = FIND_ATTRIBUTE(dot, AGNODE, "kind", "codelet"),
                    .delay = FIND_ATTRIBUTE(dot, AGEDGE, "comm", "cost", "weight"),
                    .bytes = FIND_ATTRIBUTE(dot, AGEDGE, "size", "bytes")};
    int status = graph_admit(agnnodes(dot), agnedges(dot));
    for (Agnode_t *node = agfstnode(dot); node && !status; node = agnxtnode(dot, node))
        status = read_node(&r, node);

    size_t repeats = 0;
    for (Agnode_t *node = agfstnode(dot); node && !status; node = agnxtnode(dot, node)) {
        Agnode_t *previous = NULL; /* a node's edges come sorted by their other end */
        for (Agedge_t *edge = agfstout(dot, node); edge && !status; edge = agnxtout(dot, edge)) {
            repeats += aghead(edge) == previous;
            previous = aghead(edge);
            status = read_edge(&r, edge);
        }
    }
    if (!status && repeats)
        graph_warn(g, "%zu edges repeat another; the largest of each set stays", repeats);
    if (!status && agnnodes(dot) && !r.columns && g->defined_order.count)
        graph_warn(g, "no task has a cost or a size, so each takes 1 second");
    return status;
}

int graph_read_dot(graph *g, FILE *file)
{
    complaint[0] = 0;
    agseterrf(note_complaint);
    agreadline(1);
    Agraph_t *dot = agread(file, NULL);
    /* Reading to the end also empties the buffer that cgraph would carry into the next file. */
    int graphs = dot != NULL;
    for (Agraph_t *more; dot && (more = agread(file, NULL)); graphs++)
        agclose(more);

    /* Its warnings count too: it splits an unquoted 1e9 or 5s in two, and only warns. */
    complaint[strcspn(complaint, "\n")] = 0;
    const char *cause = strstr(complaint, ": ");
    int status;
    if (!dot || *complaint)
        status =
            GRAPH_ERROR("not valid DOT, and in no other known format: %s", cause ? cause + 2 : "no graph");
    else
        status =
            graphs > 1 ? GRAPH_ERROR("it holds %d graphs; give each a file", graphs) : read_parsed(g, dot);
    if (dot)
        agclose(dot);
    return status;
}
