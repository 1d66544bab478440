/* DOT, with costs as the papers' figures, daggen and Heddle's own converter write them. */
#include "graph.h"

#include <cgraph.h>
#include <math.h>
#include <pthread.h>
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
    attribute duration, flops, kind, input, cores, delay, bytes;
    int columns; /* of the first duration seen */
    double costs[GRAPH_MAX_PROCESSORS];
} dot_reader;

/* cgraph reports through a function that takes no pointer of ours. */
static char complaint[512];
static pthread_mutex_t cgraph_lock = PTHREAD_MUTEX_INITIALIZER; /* for that, and for cgraph's own globals */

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

static Agsym_t *symbol_of(void *object, const attribute *a)
{
    for (Agsym_t *const *symbol = a->symbols; *symbol; symbol++)
        if (*agxget(object, *symbol))
            return *symbol;
    return NULL;
}

static const char *value_of(void *object, const attribute *a)
{
    Agsym_t *symbol = symbol_of(object, a);
    return symbol ? agxget(object, symbol) : NULL;
}

static bool is_among(const char *name, const char *const *names)
{
    while (*names && strcasecmp(*names, name) != 0)
        names++;
    return *names != NULL;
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

/* SimGrid's files, and others, frame the graph with nodes that have no cost. */
static bool is_frame(Agnode_t *node)
{
    static const char *const first[] = {"root", "entry", "start", "source", NULL}, *const last[] = {
                                                                                       "end", "exit", "sink",
                                                                                       NULL};
    return (is_among(agnameof(node), first) && !agfstin(agraphof(node), node)) ||
           (is_among(agnameof(node), last) && !agfstout(agraphof(node), node));
}

static int read_cost(dot_reader *r, Agnode_t *node)
{
    const char *name = agnameof(node), *kind = value_of(node, &r->kind);
    const char *duration = value_of(node, &r->duration), *flops = value_of(node, &r->flops);
    uint32_t task;
    double count;
    if (!r->duration.symbols[0] && !r->flops.symbols[0])
        return graph_define(r->g, name, kind, 1, 0, &task);
    if (!duration && !flops)
        return is_frame(node) ? graph_define(r->g, name, kind, 0, 0, &task)
                              : graph_mention(r->g, name, &task);
    if (duration)
        return define_by_duration(r, name, kind, duration);
    if (!graph_parse_number(flops, &count))
        return GRAPH_ERROR("the size of task '%s', '%.60s', is not a number of flops", name, flops);
    if (r->columns > 1)
        return GRAPH_ERROR("task '%s' has flops, but earlier tasks have a cost for each processor", name);
    r->columns = 1;
    return graph_define(r->g, name, kind, 0, count, &task);
}

static int read_cores(dot_reader *r, Agnode_t *node)
{
    const char *text = value_of(node, &r->cores);
    uint32_t task;
    double cores;
    if (!text)
        return 0;
    if (!graph_parse_number(text, &cores))
        return GRAPH_ERROR("the cores of task '%s', '%.60s', are not a number", agnameof(node), text);
    int status = graph_mention(r->g, agnameof(node), &task);
    return status ? status : graph_set_cores(r->g, task, cores);
}

static int read_node(dot_reader *r, Agnode_t *node)
{
    const char *input = value_of(node, &r->input);
    uint32_t task;
    double bytes;
    int status = read_cost(r, node);
    status = status ? status : read_cores(r, node);
    if (status || !input)
        return status;
    if (!graph_parse_number(input, &bytes))
        return GRAPH_ERROR("the input_bytes of task '%s', '%.60s', is not a number", agnameof(node), input);
    status = graph_mention(r->g, agnameof(node), &task);
    return status ? status : graph_add_input(r->g, task, bytes);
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

static int read_links(graph *g, const char *text)
{
    size_t row = (size_t)g->processors;
    if (!(g->links = calloc(row * row + 1, sizeof *g->links)))
        return trace_no_memory();
    size_t count = 0;
    for (char *end; count < row * row; count++, text = end) {
        g->links[count] = strtod(text, &end);
        if (end == text)
            break;
    }
    if (count < row * row || text[strspn(text, " \t\r\n")])
        return GRAPH_ERROR("its links must be %zu rows of %zu speeds", row, row);
    return graph_check_links(g);
}

static int read_machine(graph *g, Agraph_t *dot)
{
    attribute processors = FIND_ATTRIBUTE(dot, AGRAPH, "processors"),
              links = FIND_ATTRIBUTE(dot, AGRAPH, "links");
    const char *text = value_of(dot, &processors);
    double count = g->processors;
    if (text && (!graph_parse_number(text, &count) || count < 1 || count > GRAPH_MAX_PROCESSORS ||
                 count != floor(count)))
        return GRAPH_ERROR("processors is '%.60s', not a whole number from 1 to %d", text,
                           GRAPH_MAX_PROCESSORS);
    if (g->processors && count != g->processors)
        return GRAPH_ERROR("processors is %g, but its tasks have %d costs", count, g->processors);
    int status = count != g->processors ? graph_spread(g, (int)count) : 0;
    return status || !value_of(dot, &links) ? status : read_links(g, value_of(dot, &links));
}

/* Warning of numbers that are left unread */

static bool is_unread(dot_reader *r, void *object, Agsym_t *symbol, const attribute *first,
                      const attribute *second)
{
    const char *text = agxget(object, symbol);
    Agsym_t *read = symbol_of(object, first);
    if (!*text || symbol == (read ? read : symbol_of(object, second)))
        return false;
    int count = parse_costs(text, r->costs);
    return count > 1 || (count == 1 && r->costs[0] != 0);
}

static bool has_unread(dot_reader *r, Agraph_t *dot, int of, Agsym_t *symbol)
{
    if (of == AGRAPH)
        return strcasecmp(symbol->name, "size") != 0 &&
               is_unread(r, dot, symbol, &(attribute){{NULL}}, &(attribute){{NULL}});
    bool is_label = strcasecmp(symbol->name, "label") == 0;
    for (Agnode_t *node = agfstnode(dot); node; node = agnxtnode(dot, node)) {
        if (of == AGNODE && !(is_label && strcmp(agxget(node, symbol), agnameof(node)) == 0) &&
            is_unread(r, node, symbol, &r->duration, &r->flops))
            return true;
        for (Agedge_t *edge = agfstout(dot, node); edge && of == AGEDGE; edge = agnxtout(dot, edge))
            if (!(is_label && (value_of(edge, &r->delay) || value_of(edge, &r->bytes))) &&
                is_unread(r, edge, symbol, &r->delay, &r->bytes))
                return true;
    }
    return false;
}

static void warn_of_unread(dot_reader *r, Agraph_t *dot, int of, const char *owner)
{
    /* Those that are read apart from the costs, the start in a converted trace, and then Graphviz's own. */
    static const char *const harmless[] = {
        "kind",          "codelet",     "input_bytes", "cores",       "processors",
        "links",         "started",     "arrowsize",   "bb",          "color",
        "distortion",    "dpi",         "fillcolor",   "fontcolor",   "fontsize",
        "group",         "height",      "id",          "labelangle",  "labeldistance",
        "labelfontsize", "len",         "lheight",     "lp",          "lwidth",
        "margin",        "minlen",      "nodesep",     "orientation", "pad",
        "penwidth",      "peripheries", "pos",         "ranksep",     "ratio",
        "rotate",        "sides",       "skew",        "width",       NULL};
    for (Agsym_t *symbol = NULL; (symbol = agnxtattr(dot, of, symbol));)
        if (!is_among(symbol->name, harmless) && has_unread(r, dot, of, symbol))
            graph_warn(r->g, "the numbers in the %s attribute '%.60s' are ignored", owner, symbol->name);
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
                    .input = FIND_ATTRIBUTE(dot, AGNODE, "input_bytes"),
                    .cores = FIND_ATTRIBUTE(dot, AGNODE, "cores"),
                    .delay = FIND_ATTRIBUTE(dot, AGEDGE, "comm", "delay", "cost", "data", "weight"),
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
    status = status ? status : read_machine(g, dot);
    if (status)
        return status;
    warn_of_unread(&r, dot, AGRAPH, "graph's");
    warn_of_unread(&r, dot, AGNODE, "tasks'");
    warn_of_unread(&r, dot, AGEDGE, "edges'");
    graph_warn_of_repeats(g, repeats);
    if (agnnodes(dot) && !r.duration.symbols[0] && !r.flops.symbols[0])
        graph_warn(g, "no task has a cost or a size, so each takes 1 second");
    return 0;
}

int graph_read_dot(graph *g, FILE *file)
{
    pthread_mutex_lock(&cgraph_lock);
    complaint[0] = 0;
    agusererrf programs = agseterrf(note_complaint);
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
    agseterrf(programs);
    pthread_mutex_unlock(&cgraph_lock);
    return status;
}
