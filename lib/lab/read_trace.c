/* Heddle's own traces. Each task keeps its measured duration, and reads its data from the predecessors that
 * wrote them. The runtime's own tasks are hidden, and children count as part of their parent. */
#include "graph.h"

#include <inttypes.h>
#include <stdlib.h>

#include "formats/reader.h"

typedef struct replay {
    graph *g;
    const trace_machine *machine;
    trace_table tasks, files; /* from serials to our numbers, plus 1 */
    size_t children, unfinished;
} replay;

/* A task goes by its label if that is new, and else gets its serial too. */
static int define_task(replay *r, const trace_task *t, uint32_t *task)
{
    if (t->label) {
        size_t known = r->g->tasks.count;
        int status = graph_mention(r->g, t->label, task);
        if (status || *task == known)
            return status ? status : graph_define(r->g, t->label, t->codelet, 0, 0, task);
    }
    char *name;
    if (asprintf(&name, "%s#%" PRIu64, t->label ? t->label : t->codelet, t->serial) < 0)
        return trace_no_memory();
    int status = graph_define(r->g, name, t->codelet, 0, 0, task);
    free(name);
    return status;
}

static int add_access(replay *r, uint32_t task, const trace_access *access)
{
    uint64_t file = trace_table_get(&r->files, access->datum);
    if (!file && !trace_table_put(&r->files, access->datum, file = r->files.count + 1))
        return HEDDLE_NO_MEMORY;
    int status = 0;
    if (access->reads)
        status = graph_add_file_use(r->g, task, (uint32_t)file, (double)access->bytes, false);
    if (access->writes && !status)
        status = graph_add_file_use(r->g, task, (uint32_t)file, (double)access->bytes, true);
    return status;
}

static int submitted(replay *r, const trace_task *t)
{
    uint32_t task;
    int status = define_task(r, t, &task);
    if (status || !trace_table_put(&r->tasks, t->serial, task + (uint64_t)1))
        return status ? status : HEDDLE_NO_MEMORY;
    r->g->tasks.at[task].hidden = t->internal;
    r->g->tasks.at[task].barred = t->internal ? 0 : (uint8_t)t->barred;
    r->unfinished++;
    if (!LIST_REACH(r->g->sizes, task + (size_t)1))
        return HEDDLE_NO_MEMORY;
    r->g->sizes.at[task].flops = t->flops < GRAPH_MAX_COST ? t->flops : 0;
    for (size_t i = 0; i < t->access_count; i++)
        r->g->sizes.at[task].bytes += (double)t->accesses[i].bytes;
    for (size_t i = 0; i < t->edge_count && !status; i++) {
        uint64_t before = trace_table_get(&r->tasks, t->edges[i].predecessor);
        if (before)
            status = graph_add_edge(r->g, (uint32_t)(before - 1), task, 0);
    }
    for (size_t i = 0; i < t->access_count && !status; i++)
        status = add_access(r, task, &t->accesses[i]);
    return status;
}

/* Time on a device becomes the operations that its nominal rate would do in that time. */
static void ended(replay *r, const trace_task *t)
{
    uint64_t number = trace_table_get(&r->tasks, t->serial);
    r->unfinished -= number != 0;
    if (!number || t->internal || t->worker < 0 || t->worker >= r->machine->worker_count)
        return;
    const trace_worker *worker = &r->machine->workers[t->worker];
    double seconds = t->at[STAGE_FINISHED] - t->at[STAGE_START];
    if (worker->kind == HEDDLE_CPU)
        r->g->tasks.at[number - 1].seconds = seconds;
    else if (worker->flops > 0 && worker->flops < GRAPH_MAX_COST)
        r->g->tasks.at[number - 1].flops = (t->at[STAGE_END] - t->at[STAGE_START]) * worker->flops;
}

static void stood_by(replay *r, const trace_member *member)
{
    uint64_t number = trace_table_get(&r->tasks, member->task);
    if (number)
        r->g->tasks.at[number - 1].cores =
            (uint16_t)(member->width < UINT16_MAX ? member->width : UINT16_MAX);
}

int graph_read_trace(graph *g, const char *path)
{
    trace_reader *reader;
    int status = trace_open(&reader, path);
    if (status)
        return status;
    replay r = {.g = g, .machine = trace_machine_of(reader)};
    for (trace_event event; !status && trace_next(reader, &event);) {
        if (event.type == TRACE_SUBMITTED && event.task->parent)
            r.children++;
        else if (event.type == TRACE_SUBMITTED)
            status = submitted(&r, event.task);
        else if (event.type == TRACE_ENDED)
            ended(&r, event.task);
        else if (event.type == TRACE_STOOD_BY)
            stood_by(&r, &event.member);
    }
    for (size_t i = 0; i < g->tasks.count; i++) /* a cost is the time on one core */
        g->tasks.at[i].seconds *= g->tasks.at[i].cores > 1 ? g->tasks.at[i].cores : 1;
    status = status ? status : trace_status(reader);
    if (!status && trace_was_cut(reader))
        graph_warn(g, "the trace is cut off; %zu tasks in it never end, and take no time", r.unfinished);
    if (!status && r.children)
        graph_warn(g, "%zu children count as part of their parents", r.children);
    trace_close(reader);
    free(r.tasks.cells);
    free(r.files.cells);
    return status;
}
