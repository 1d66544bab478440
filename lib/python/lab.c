#include "lab.h"

#include "policy.h"

static void warn(const char *message, void *unused)
{
    (void)unused;
    PyGILState_STATE state = PyGILState_Ensure();
    if (PyErr_WarnFormat(PyExc_RuntimeWarning, 2, "%s", message))
        PyErr_WriteUnraisable(NULL);
    PyGILState_Release(state);
}

int hp_to_setup(PyObject *tuple, void *place)
{
    heddle_lab_setup *setup = place;
    unsigned long long seed;
    int times_policy;
    *setup = (heddle_lab_setup)HEDDLE_LAB_SETUP(.warn = warn);
    if (!PyArg_ParseTuple(tuple, "Kzzzzp", &seed, &setup->machine, &setup->policy, &setup->options,
                          &setup->durations, &times_policy))
        return 0;
    setup->seed = seed;
    setup->flags = times_policy ? HEDDLE_TIME_POLICY : 0;
    return 1;
}

static PyObject *wrap(int status, heddle_graph *graph)
{
    hp_graph *self = status ? (hp_graph *)hp_raise(status) : PyObject_New(hp_graph, hp.graph);
    if (self)
        self->graph = graph;
    else
        heddle_graph_free(graph);
    return (PyObject *)self;
}

static PyObject *load(PyObject *type, PyObject *args)
{
    (void)type;
    const char *source;
    heddle_lab_setup setup;
    if (!PyArg_ParseTuple(args, "yO&", &source, hp_to_setup, &setup))
        return NULL;
    heddle_graph *graph;
    PyThreadState *saved = PyEval_SaveThread();
    int status = heddle_graph_load(&graph, source, &setup);
    PyEval_RestoreThread(saved);
    return wrap(status, graph);
}

/* For PyArg_ParseTuple(): the doubles in bytes, or NULL for None. The caller has checked their number. */
static int to_doubles(PyObject *bytes, void *doubles)
{
    *(const void **)doubles = bytes == Py_None ? NULL : PyBytes_AsString(bytes);
    return !PyErr_Occurred();
}

static int to_count(PyObject *number, void *count)
{
    *(uint64_t *)count = PyLong_AsUnsignedLongLong(number);
    return !PyErr_Occurred();
}

static bool parse_parts(PyObject *task_rows, PyObject *edge_rows, heddle_graph_task *tasks,
                        heddle_graph_edge *edges)
{
    for (Py_ssize_t i = 0; i < PyList_Size(task_rows); i++, tasks++) {
        int hidden;
        if (!PyArg_ParseTuple(PyList_GetItem(task_rows, i), "szddO&O&ip", &tasks->name, &tasks->kind,
                              &tasks->seconds, &tasks->flops, to_doubles, &tasks->costs, to_count,
                              &tasks->input_bytes, &tasks->cores, &hidden))
            return false;
        tasks->hidden = hidden;
    }
    for (Py_ssize_t i = 0; i < PyList_Size(edge_rows); i++, edges++)
        if (!PyArg_ParseTuple(PyList_GetItem(edge_rows, i), "nnO&d", &edges->from, &edges->to, to_count,
                              &edges->bytes, &edges->delay))
            return false;
    return true;
}

static PyObject *build(PyObject *type, PyObject *args)
{
    (void)type;
    heddle_graph_parts parts = HEDDLE_GRAPH_PARTS(.name = NULL);
    PyObject *task_rows, *edge_rows, *made = NULL;
    if (!PyArg_ParseTuple(args, "zO!O!iO&", &parts.name, &PyList_Type, &task_rows, &PyList_Type, &edge_rows,
                          &parts.processors, to_doubles, &parts.links))
        return NULL;
    parts.task_count = (size_t)PyList_Size(task_rows);
    parts.edge_count = (size_t)PyList_Size(edge_rows);
    heddle_graph_task *tasks = calloc(parts.task_count + 1, sizeof *tasks);
    heddle_graph_edge *edges = calloc(parts.edge_count + 1, sizeof *edges);
    parts.tasks = tasks;
    parts.edges = edges;
    if (!tasks || !edges) {
        PyErr_NoMemory();
    } else if (parse_parts(task_rows, edge_rows, tasks, edges)) {
        heddle_graph *graph;
        int status = heddle_graph_build(&graph, &parts, &(heddle_lab_setup)HEDDLE_LAB_SETUP(.warn = warn));
        made = wrap(status, graph);
    }
    free(tasks);
    free(edges);
    return made;
}

/* It takes the reference to the item, and gives NULL for the list after an error. */
static PyObject *append(PyObject *list, PyObject *item)
{
    if (list && (!item || PyList_Append(list, item)))
        Py_CLEAR(list);
    Py_XDECREF(item);
    return list;
}

/* For each graph, its source and the swept parameters with their values. */
static PyObject *sweep_of(PyObject *type, PyObject *args)
{
    (void)type;
    const char *source;
    Py_ssize_t most;
    if (!PyArg_ParseTuple(args, "yn", &source, &most))
        return NULL;
    heddle_sweep *sweep;
    int status = heddle_graph_sweep(source, (size_t)most, &sweep);
    if (status)
        return hp_raise(status);
    PyObject *graphs = PyList_New(0);
    const double *value = sweep->values;
    for (size_t i = 0; graphs && i < sweep->graph_count; i++) {
        PyObject *values = PyList_New(0);
        for (size_t p = 0; values && p < sweep->parameter_count; p++)
            values = append(values, Py_BuildValue("sd", sweep->parameters[p], *value++));
        graphs = append(graphs, Py_BuildValue("yN", sweep->sources[i], values));
    }
    heddle_lab_free(sweep);
    return graphs;
}

static PyObject *split(hp_graph *self, PyObject *unused)
{
    (void)unused;
    heddle_graph_parts *parts;
    int status = heddle_graph_split(self->graph, &parts);
    if (status)
        return hp_raise(status);
    Py_ssize_t row = parts->processors * (Py_ssize_t)sizeof(double);
    PyObject *tasks = PyList_New(0), *edges = PyList_New(0);
    for (const heddle_graph_task *task = parts->tasks; tasks && task < parts->tasks + parts->task_count;
         task++)
        tasks = append(tasks, Py_BuildValue("ssddy#Kii", task->name, task->kind, task->seconds, task->flops,
                                            task->costs, row, (unsigned long long)task->input_bytes,
                                            task->cores, task->hidden));
    for (const heddle_graph_edge *edge = parts->edges; edges && edge < parts->edges + parts->edge_count;
         edge++)
        edges = append(
            edges, Py_BuildValue("nnKd", edge->from, edge->to, (unsigned long long)edge->bytes, edge->delay));
    PyObject *result =
        Py_BuildValue("NNiy#", tasks, edges, parts->processors, parts->links, row * parts->processors);
    heddle_lab_free(parts);
    return result;
}

static PyObject *write_to(hp_graph *self, PyObject *args)
{
    const char *path;
    int format;
    if (!PyArg_ParseTuple(args, "yi", &path, &format))
        return NULL;
    int status = heddle_graph_write(self->graph, path, (enum heddle_graph_format)format, 0,
                                    &(heddle_lab_setup)HEDDLE_LAB_SETUP(.warn = warn));
    return status ? hp_raise(status) : Py_NewRef(Py_None);
}

static PyObject *describe(hp_graph *self, PyObject *unused)
{
    (void)unused;
    const heddle_graph_info *info = heddle_graph_describe(self->graph);
    return Py_BuildValue("Nnni", PyUnicode_DecodeFSDefault(info->name), info->task_count, info->edge_count,
                         info->seeded);
}

static PyObject *machine(hp_graph *self, PyObject *args)
{
    const char *asked;
    return PyArg_ParseTuple(args, "z", &asked)
               ? PyUnicode_FromString(heddle_graph_machine(self->graph, asked))
               : NULL;
}

PyObject *hp_describe_result(const heddle_result *result, bool with_schedule)
{
    PyObject *rows = PyList_New(0);
    for (const heddle_slot *slot = result->schedule;
         with_schedule && rows && slot < result->schedule + result->task_count; slot++)
        rows = append(rows, Py_BuildValue("ssiidd", slot->task, slot->kind, slot->worker, slot->cores,
                                          slot->start, slot->end));
#define FIGURE(name) #name, result->name
    return Py_BuildValue("{sdsdsdsdsdsdsdsdsdsdsKsKsisN}", FIGURE(makespan), FIGURE(lower_bound),
                         FIGURE(optimum), FIGURE(critical_path), FIGURE(work), FIGURE(slr), FIGURE(speedup),
                         FIGURE(busy), FIGURE(joules), FIGURE(policy_seconds), FIGURE(bytes_moved),
                         FIGURE(peak_bytes), FIGURE(workers), "schedule", rows);
}

/* With a time to search for, it looks for the optimum. */
static PyObject *simulate(hp_graph *self, PyObject *args)
{
    heddle_lab_setup setup;
    PyObject *policy = NULL;
    int with_schedule;
    double search;
    if (!PyArg_ParseTuple(args, "O&pd|O!", hp_to_setup, &setup, &with_schedule, &search, hp.policy,
                          &policy) ||
        !hp_begin_run(policy, &setup.own_policy))
        return NULL;
    heddle_result *result;
    PyThreadState *saved = PyEval_SaveThread();
    int status = search > 0 ? heddle_find_optimum(self->graph, &setup, search, &result)
                            : heddle_simulate(self->graph, &setup, &result);
    PyEval_RestoreThread(saved);
    PyObject *figures = status ? hp_raise(status) : hp_describe_result(result, with_schedule);
    heddle_lab_free(result);
    if (hp_raise_policy_error(policy))
        Py_CLEAR(figures);
    hp_end_run(policy);
    return figures;
}

static void deallocate(hp_graph *self)
{
    heddle_graph_free(self->graph);
    hp_free_instance((PyObject *)self);
}

static PyMethodDef methods[] = {{"load", load, METH_VARARGS | METH_CLASS, NULL},
                                {"build", build, METH_VARARGS | METH_CLASS, NULL},
                                {"sweep", sweep_of, METH_VARARGS | METH_CLASS, NULL},
                                {"split", HP_METHOD(split), METH_NOARGS, NULL},
                                {"write", HP_METHOD(write_to), METH_VARARGS, NULL},
                                {"describe", HP_METHOD(describe), METH_NOARGS, NULL},
                                {"machine", HP_METHOD(machine), METH_VARARGS, NULL},
                                {"simulate", HP_METHOD(simulate), METH_VARARGS, NULL},
                                {0}};
static PyType_Slot slots[] = {HP_SLOT(tp_dealloc, deallocate), {Py_tp_methods, methods}, {0}};
PyType_Spec hp_graph_spec = {"heddle._core.Graph", sizeof(hp_graph), 0,
                             Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
