/* Turns the sizes of an ordered graph's edges and files into data that its tasks read and write. */
#include "graph.h"

#include "base/heap.h"

/* Has one task read what another writes. *datum is that datum plus 1, or 0 at first. */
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
    trace_table
        relayed; /* as `writes`, for a task that read the file from further back than its predecessors */
    trace_table first_write;   /* from a file to its first writer's place in the order, plus 1 */
    uint32_t *place, *visitor; /* by task: in the order; and the latest search that reached it */
    uint32_t searches;
    hd_heap ahead; /* of a search, the latest task first */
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

static bool visit_predecessors(const graph *g, file_index *files, uint32_t task, uint32_t earliest)
{
    for (uint32_t e = g->tasks.at[task].first_edge; e < g->tasks.at[task + 1].first_edge; e++) {
        uint32_t before = g->edges.at[e].from, place = files->place[before];
        if (place < earliest || files->visitor[before] == files->searches)
            continue;
        files->visitor[before] = files->searches;
        if (!hd_heap_push(&files->ahead, (hd_heap_entry){.key = -(double)place, .order = before}))
            return false;
    }
    return true;
}

/* Sets *write to the latest write of a file among a task's ancestors, as its place in `uses` plus 1, or to 0.
 * An ancestor that has made this search ends it, or a chain of readers would cost the square of its length.
 */
static int find_ancestors_write(const graph *g, file_index *files, const graph_file_use *use, uint64_t *write)
{
    uint32_t first = (uint32_t)trace_table_get(&files->first_write, use->file);
    *write = files->ahead.count = 0;
    files->searches++;
    for (uint32_t task = use->task; first && !*write;) {
        if (!visit_predecessors(g, files, task, first - 1))
            return trace_no_memory();
        if (!files->ahead.count)
            return 0;
        task = (uint32_t)hd_heap_take(&files->ahead, 0).order;
        *write = trace_table_get(&files->writes, pair(task, use->file));
        *write = *write ? *write : trace_table_get(&files->relayed, pair(task, use->file));
    }
    return 0;
}

/* A file that no ancestor writes is in the host's memory from the start. */
static int read_initial(graph *g, file_index *files, const graph_file_use *use)
{
    uint32_t datum = (uint32_t)trace_table_get(&files->initial, use->file);
    if (!datum && (graph_add_datum(g, use->bytes, true, &datum) ||
                   !trace_table_put(&files->initial, use->file, ++datum)))
        return HEDDLE_NO_MEMORY;
    return graph_add_use(g, (graph_use){use->task, datum - 1, true, false});
}

static int read_from_afar(graph *g, file_index *files, const graph_file_use *use)
{
    uint64_t write;
    int status = find_ancestors_write(g, files, use, &write);
    if (status)
        return status;
    if (!write) {
        uint64_t first = trace_table_get(&files->first_write, use->file);
        g->unordered_reads += first && first - 1 < files->place[use->task];
        return read_initial(g, files, use);
    }
    graph_file_use *written = &files->uses[write - 1];
    if (!trace_table_put(&files->relayed, pair(use->task, use->file), write))
        return HEDDLE_NO_MEMORY;
    return carry(g, &(graph_edge){.from = written->task, .to = use->task}, written->bytes, &written->datum);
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
            status = read_from_afar(g, files, use);
    return status;
}

static int note_first_writes(const graph *g, file_index *files)
{
    for (uint32_t place = 0; place < g->order_count; place++) {
        uint32_t task = g->order[place];
        files->place[task] = place;
        for (const graph_file_use *use = files->uses + files->starts[task];
             use < files->uses + files->starts[task + 1]; use++)
            if (use->writes && !trace_table_get(&files->first_write, use->file) &&
                !trace_table_put(&files->first_write, use->file, place + (uint64_t)1))
                return HEDDLE_NO_MEMORY;
    }
    return 0;
}

static int data_from_files(graph *g)
{
    if (!g->file_uses.count)
        return 0;
    file_index files = {.place = calloc(g->tasks.count, sizeof *files.place),
                        .visitor = calloc(g->tasks.count, sizeof *files.visitor)};
    files.uses = GROUP_BY(g->file_uses, graph_file_use, task, g->names.texts.count, &files.starts);
    int status =
        files.uses && files.place && files.visitor ? note_first_writes(g, &files) : trace_no_memory();
    for (size_t i = 0; i < g->order_count && !status; i++)
        status = files_of_task(g, &files, g->order[i]);
    free(files.uses);
    free(files.starts);
    free(files.writes.cells);
    free(files.initial.cells);
    free(files.read_by.cells);
    free(files.relayed.cells);
    free(files.first_write.cells);
    free(files.place);
    free(files.visitor);
    free(files.ahead.at);
    return status;
}

static int index_uses(graph *g)
{
    uint32_t *starts;
    graph_use *uses = GROUP_BY(g->uses, graph_use, task, g->names.texts.count, &starts);
    for (size_t task = 0; uses && task <= g->names.texts.count; task++)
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

int graph_finish_data(graph *g)
{
    int status = data_from_edges(g);
    status = status ? status : data_from_files(g);
    return status ? status : index_uses(g);
}
