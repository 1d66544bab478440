/* Turns a collected graph into one that can be submitted. */
#include "graph.h"

#include <stdlib.h>
#include <string.h>

/* Sorts items by a 32-bit field that is less than `keys`, keeping the order of equal ones. *starts gets
 * where each key begins, and one more number for the end. Returns the new array, or NULL. */
static void *group_by(const void *items, size_t count, size_t size, size_t field, size_t keys,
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
#define GROUP_BY(list, type, field, keys, starts) \
    (type *)group_by((list).at, (list).count, sizeof(type), offsetof(type, field), keys, starts)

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

/* Data */

/* Has an edge's successor read what its predecessor writes. *datum is that datum plus 1, or 0 at first. */
static int carry(graph *g, graph_edge *edge, uint64_t bytes, uint32_t *datum)
{
    int status = 0;
    if (!*datum) {
        status = graph_add_datum(g, bytes, false, datum);
        status = status ? status : graph_add_use(g, (graph_use){edge->from, (*datum)++, false, true});
    }
    edge->implied = true;
    return status ? status : graph_add_use(g, (graph_use){edge->to, *datum - 1, true, false});
}

static int data_from_edges(graph *g)
{
    int status = 0;
    for (size_t e = 0; e < g->edges.count && !status; e++)
        if (g->edges.at[e].bytes)
            status = carry(g, &g->edges.at[e], g->edges.at[e].bytes, &(uint32_t){0});
    return status;
}

typedef struct file_index {
    graph_file_use *uses; /* by task */
    uint32_t *starts;
    trace_table writes;  /* from a task and a file to its place in `uses`, plus 1 */
    trace_table initial; /* from a file to its first datum, plus 1 */
    trace_table read_by; /* from a file to its latest reader's ticket, with WRITER_FOUND once that is so */
} file_index;

enum { WRITER_FOUND = 1 };

static uint64_t ticket_of(uint32_t task)
{
    return (task + (uint64_t)1) << 1;
}

static uint64_t pair(uint32_t task, uint32_t file)
{
    return (uint64_t)task << 32 | file;
}

/* Matches the files of an edge's two tasks, going through those of the task that has fewer. */
static int files_of_edge(graph *g, file_index *files, graph_edge *edge)
{
    const uint32_t *starts = files->starts;
    bool by_writer = starts[edge->from + 1] - starts[edge->from] < starts[edge->to + 1] - starts[edge->to];
    uint32_t task = by_writer ? edge->from : edge->to;
    for (const graph_file_use *use = files->uses + starts[task]; use < files->uses + starts[task + 1];
         use++) {
        uint64_t reader = trace_table_get(&files->read_by, use->file);
        if (use->writes != by_writer || (reader & ~(uint64_t)WRITER_FOUND) != ticket_of(edge->to))
            continue;
        uint64_t place = trace_table_get(&files->writes, pair(edge->from, use->file));
        if (!place)
            continue;
        graph_file_use *written = &files->uses[place - 1];
        int status = carry(g, edge, written->bytes, &written->datum);
        if (status || !trace_table_put(&files->read_by, use->file, reader | WRITER_FOUND))
            return status ? status : HEDDLE_NO_MEMORY;
    }
    return 0;
}

/* A file that no predecessor writes is in the host's memory from the start. */
static int read_initial(graph *g, file_index *files, const graph_file_use *use)
{
    uint32_t datum = (uint32_t)trace_table_get(&files->initial, use->file);
    if (!datum && (graph_add_datum(g, use->bytes, true, &datum) ||
                   !trace_table_put(&files->initial, use->file, ++datum)))
        return HEDDLE_NO_MEMORY;
    return graph_add_use(g, (graph_use){use->task, datum - 1, true, false});
}

static int files_of_task(graph *g, file_index *files, uint32_t task)
{
    const graph_file_use *first = files->uses + files->starts[task],
                         *end = files->uses + files->starts[task + 1];
    uint64_t unresolved = ticket_of(task);
    for (const graph_file_use *use = first; use < end; use++)
        if (use->writes
                ? !trace_table_put(&files->writes, pair(task, use->file), (uint64_t)(use - files->uses) + 1)
                : !trace_table_put(&files->read_by, use->file, unresolved))
            return HEDDLE_NO_MEMORY;
    int status = 0;
    for (uint32_t e = g->tasks.at[task].first_edge; e < g->tasks.at[task + 1].first_edge && !status; e++)
        status = files_of_edge(g, files, &g->edges.at[e]);
    for (const graph_file_use *use = first; use < end && !status; use++)
        if (!use->writes && trace_table_get(&files->read_by, use->file) == unresolved)
            status = read_initial(g, files, use);
    return status;
}

static int data_from_files(graph *g)
{
    if (!g->file_uses.count)
        return 0;
    file_index files = {0};
    files.uses = GROUP_BY(g->file_uses, graph_file_use, task, named_count(g), &files.starts);
    int status = files.uses ? 0 : HEDDLE_NO_MEMORY;
    for (size_t i = 0; i < g->order_count && !status; i++)
        status = files_of_task(g, &files, g->order[i]);
    free(files.uses);
    free(files.starts);
    free(files.writes.cells);
    free(files.initial.cells);
    free(files.read_by.cells);
    return status;
}

static int index_uses(graph *g)
{
    uint32_t *starts;
    graph_use *uses = GROUP_BY(g->uses, graph_use, task, named_count(g), &starts);
    for (size_t task = 0; uses && task <= named_count(g); task++)
        g->tasks.at[task].first_use = starts[task];
    free(starts);
    if (!uses)
        return HEDDLE_NO_MEMORY;
    free(g->uses.at);
    g->uses.at = uses;
    g->uses.room = g->uses.count;
    for (size_t i = 0; i < g->order_count; i++) {
        const graph_task *t = &g->tasks.at[g->order[i]];
        for (uint32_t u = t->first_use; u < t[1].first_use; u++)
            g->data.at[uses[u].datum].last_user = g->order[i];
    }
    return 0;
}

int graph_finish(graph *g)
{
    /* One more task marks the end of the last one's edges and uses. */
    int status = LIST_PUSH(g->tasks, (graph_task){0});
    status = status ? status : check_defined(g);
    status = status ? status : index_edges(g);
    status = status ? status : order_tasks(g);
    status = status ? status : drop_hidden_ends(g);
    status = status ? status : data_from_edges(g);
    status = status ? status : data_from_files(g);
    status = status ? status : index_uses(g);
    if (!status && g->bad_sizes)
        graph_warn(g, "%zu sizes are negative, absurd or absent, and count as 0 bytes", g->bad_sizes);
    return status;
}
