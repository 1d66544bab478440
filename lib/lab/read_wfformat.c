/* WfCommons' WfFormat. From version 1.5 on, runtimes and file sizes stand apart from the tasks. Before it
 * each task holds its own, and edges may use either a task's name or its id. */
#include "read_json.h"

#include <string.h>
#include <strings.h>

typedef struct wf_reader {
    graph *g;
    json_t *runs, *files; /* objects that index those lists by id */
    bool by_id, timed;
    trace_names file_numbers;
} wf_reader;

static json_t *either(const json_t *object, const char *key, const char *other)
{
    json_t *value = json_object_get(object, key);
    return value && !json_is_null(value) ? value : json_object_get(object, other);
}

static json_t *index_by_id(const json_t *list)
{
    json_t *index = json_object();
    for (size_t i = 0; index && i < json_array_size(list); i++) {
        const char *id = json_string_value(json_object_get(json_array_get(list, i), "id"));
        if (id && json_object_set(index, id, json_array_get(list, i)) != 0) {
            json_decref(index);
            return NULL;
        }
    }
    return index;
}

static const char *name_of(const wf_reader *r, const json_t *task)
{
    return json_string_value(r->by_id ? either(task, "id", "name") : either(task, "name", "id"));
}

static int add_files(wf_reader *r, uint32_t task, const json_t *list, bool writes)
{
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *file = json_array_get(list, i);
        const char *name = json_string_value(json_is_object(file) ? either(file, "name", "id") : file);
        if (!name)
            return GRAPH_ERROR("a file of task '%s' has no name", graph_name(r->g, task));
        const char *link = json_string_value(json_object_get(file, "link"));
        const json_t *described = json_is_object(file) ? file : json_object_get(r->files, name);
        uint32_t number;
        if (!trace_names_add(&r->file_numbers, name, &number))
            return HEDDLE_NO_MEMORY;
        int status = graph_add_file_use(r->g, task, number,
                                        graph_json_number(either(described, "sizeInBytes", "size")),
                                        link ? strcasecmp(link, "output") == 0 : writes);
        if (status)
            return status;
    }
    return 0;
}

static int add_edges(wf_reader *r, uint32_t task, const json_t *list, bool parents)
{
    if (list && !json_is_array(list) && !json_is_null(list))
        return GRAPH_ERROR("the %s of task '%s' are not a list", parents ? "parents" : "children",
                           graph_name(r->g, task));
    int status = 0;
    for (size_t i = 0; i < json_array_size(list) && !status; i++) {
        const char *name = json_string_value(json_array_get(list, i));
        if (!name)
            return GRAPH_ERROR("an edge of task '%s' is not a task's id", graph_name(r->g, task));
        uint32_t other;
        status = graph_mention(r->g, name, &other);
        status = status ? status : graph_add_edge(r->g, parents ? other : task, parents ? task : other, 0);
    }
    return status;
}

/* A task's entry under `execution`, or else the task itself. */
static const json_t *run_of(const wf_reader *r, const json_t *entry)
{
    const json_t *run = name_of(r, entry) ? json_object_get(r->runs, name_of(r, entry)) : NULL;
    return run ? run : entry;
}

static int read_task(wf_reader *r, const json_t *entry, size_t place)
{
    const char *name = name_of(r, entry);
    if (!name)
        return GRAPH_ERROR("task number %zu has no id", place + 1);
    const json_t *run = run_of(r, entry);
    double seconds = r->timed ? graph_json_number(either(run, "runtimeInSeconds", "runtime")) : 1;
    if (isnan(seconds))
        return GRAPH_ERROR("task '%s' has no number for its runtimeInSeconds", name);

    /* Pegasus names a task after its program and its number. */
    const char *category = json_string_value(either(entry, "category", "name"));
    char kind[128];
    snprintf(kind, sizeof kind, "%s", category ? category : "");
    char *number = strstr(kind, "_ID");
    if (number)
        *number = 0;

    uint32_t task;
    int status = graph_define_measured(r->g, name, kind, seconds,
                                       graph_json_number(either(run, "coreCount", "cores")), &task);
    status = status ? status : add_edges(r, task, json_object_get(entry, "parents"), true);
    status = status ? status : add_edges(r, task, json_object_get(entry, "children"), false);
    status = status ? status : add_files(r, task, either(entry, "inputFiles", "files"), false);
    return status ? status : add_files(r, task, json_object_get(entry, "outputFiles"), true);
}

/* Whether the first edge of an old file gives an id. */
static bool edges_use_ids(const json_t *tasks)
{
    const char *parent = NULL;
    for (size_t i = 0; i < json_array_size(tasks) && !parent; i++)
        parent =
            json_string_value(json_array_get(either(json_array_get(tasks, i), "parents", "children"), 0));
    for (size_t i = 0; i < json_array_size(tasks) && parent; i++) {
        const char *name = json_string_value(json_object_get(json_array_get(tasks, i), "name"));
        if (name && strcmp(name, parent) == 0)
            return false;
    }
    return true;
}

int graph_read_wfformat(graph *g, const json_t *workflow)
{
    const json_t *specification = json_object_get(workflow, "specification");
    const json_t *tasks = either(specification ? specification : workflow, "tasks", "jobs");
    if (!json_is_array(tasks))
        return GRAPH_ERROR("it is JSON, but not WfFormat or SAGA's: it has no list at "
                           "workflow.specification.tasks or task_graph.tasks");
    wf_reader r = {.g = g,
                   .by_id = specification || edges_use_ids(tasks),
                   .runs = index_by_id(json_object_get(json_object_get(workflow, "execution"), "tasks")),
                   .files = index_by_id(json_object_get(specification, "files"))};
    int status = r.runs && r.files ? graph_admit((double)json_array_size(tasks), 0) : trace_no_memory();
    for (size_t i = 0; i < json_array_size(tasks) && !status; i++)
        r.timed |= either(run_of(&r, json_array_get(tasks, i)), "runtimeInSeconds", "runtime") != NULL;
    r.timed |= json_object_size(r.runs) > 0;
    for (size_t i = 0; i < json_array_size(tasks) && !status; i++)
        status = read_task(&r, json_array_get(tasks, i), i);
    if (!status && !r.timed && json_array_size(tasks))
        graph_warn(g, "no task has a runtime, so each takes 1 second");
    json_decref(r.runs);
    json_decref(r.files);
    trace_names_free(&r.file_numbers);
    return status;
}
