/* The type heddle.Plan. An instance has no state: it stands for the plan that this thread is making. */
#include "policy.h"

PyObject *hp_new_plan(void)
{
    return PyType_GenericAlloc(hp.plan, 0);
}

static heddle_plan *current_plan(void)
{
    return hp_this_turn.plan
               ? hp_this_turn.plan
               : (void *)PyErr_Format(hp.error, "a plan can be used only inside the call of plan()");
}

static int to_task(PyObject *number, void *task)
{
    Py_ssize_t index = current_plan() ? PyNumber_AsSsize_t(number, NULL) : -1;
    if (!PyErr_Occurred() && (index < 0 || (size_t)index >= hp_this_turn.plan->count))
        PyErr_Format(PyExc_IndexError, "there is no task %zd among %zu", index, hp_this_turn.plan->count);
    *(size_t *)task = (size_t)index;
    return !PyErr_Occurred();
}

static Py_ssize_t length(PyObject *self)
{
    (void)self;
    return current_plan() ? (Py_ssize_t)hp_this_turn.plan->count : -1;
}

/* Copies a field out of an array of structs. */
static PyObject *gather(const void *first, size_t pitch, size_t count, int type)
{
    PyObject *column = PyArray_SimpleNew(1, (npy_intp[]){(npy_intp)count}, type);
    for (size_t i = 0; column && i < count; i++)
        memcpy(PyArray_GETPTR1((PyArrayObject *)column, (npy_intp)i), (const char *)first + i * pitch,
               (size_t)PyArray_ITEMSIZE((PyArrayObject *)column));
    return column;
}

typedef struct field {
    size_t offset;
    int type;
} field;

static PyObject *column(PyObject *self, void *which)
{
    (void)self;
    const field *wanted = which;
    heddle_plan *plan = current_plan();
    return plan ? gather((const char *)plan->tasks + wanted->offset, sizeof *plan->tasks, plan->count,
                         wanted->type)
                : NULL;
}

static PyObject *free_at(PyObject *self, void *unused)
{
    (void)self, (void)unused;
    heddle_plan *plan = current_plan();
    return plan ? gather(plan->free_at, sizeof(double), (size_t)plan->workers, NPY_DOUBLE) : NULL;
}

static PyObject *order(PyObject *self, PyObject *args)
{
    (void)self;
    PyObject *given = Py_None, *ranks = NULL, *list = NULL;
    heddle_plan *plan = current_plan();
    if (!plan || !PyArg_ParseTuple(args, "|O:order", &given) ||
        (given != Py_None && !(ranks = PyArray_ContiguousFromAny(given, NPY_DOUBLE, 1, 1))))
        return NULL;
    if (ranks && (size_t)PyArray_SIZE((PyArrayObject *)ranks) != plan->count) {
        PyErr_Format(PyExc_ValueError, "a plan of %zu tasks needs as many ranks", plan->count);
    } else {
        const size_t *tasks = heddle_plan_order(plan, ranks ? PyArray_DATA((PyArrayObject *)ranks) : NULL);
        PyObject *array = gather(tasks, sizeof *tasks, plan->count, NPY_UINTP);
        list = array ? PyArray_ToList((PyArrayObject *)array) : NULL;
        Py_XDECREF(array);
    }
    Py_XDECREF(ranks);
    return list;
}

static PyObject *slots_of(PyObject *self, PyObject *number)
{
    (void)self;
    size_t task;
    if (!to_task(number, &task))
        return NULL;
    npy_intp shape[] = {hp_this_turn.plan->workers, sizeof(heddle_plan_slot) / sizeof(double)};
    PyObject *table = PyArray_SimpleNew(2, shape, NPY_DOUBLE);
    if (table)
        memcpy(PyArray_DATA((PyArrayObject *)table), heddle_plan_slots(hp_this_turn.plan, task),
               (size_t)shape[0] * sizeof(heddle_plan_slot));
    return table;
}

static PyObject *book(PyObject *self, PyObject *args, PyObject *keywords)
{
    (void)self;
    static const char *const names[] = {"task", "worker", "not_before", NULL};
    size_t task;
    int worker = HEDDLE_EARLIEST_END;
    double not_before = 0;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "O&|id:book", (char **)names, to_task, &task, &worker,
                                     &not_before))
        return NULL;
    return PyFloat_FromDouble(heddle_plan_book(hp_this_turn.plan, task, worker, not_before));
}

static PyObject *edges(const heddle_plan_edge *first, size_t count)
{
    PyObject *list = PyList_New((Py_ssize_t)count);
    for (size_t i = 0; list && i < count; i++) {
        PyObject *edge =
            Py_BuildValue("nnd", (Py_ssize_t)first[i].task, (Py_ssize_t)first[i].bytes, first[i].seconds);
        if (!edge || PyList_SetItem(list, (Py_ssize_t)i, edge))
            Py_CLEAR(list);
    }
    return list;
}

static const heddle_plan_task *task_at(PyObject *number)
{
    size_t task;
    return to_task(number, &task) ? &hp_this_turn.plan->tasks[task] : NULL;
}

static PyObject *inputs(PyObject *self, PyObject *number)
{
    (void)self;
    const heddle_plan_task *task = task_at(number);
    return task ? edges(task->inputs, task->input_count) : NULL;
}

static PyObject *outputs(PyObject *self, PyObject *number)
{
    (void)self;
    const heddle_plan_task *task = task_at(number);
    return task ? edges(task->outputs, task->output_count) : NULL;
}

static PyObject *label(PyObject *self, PyObject *number)
{
    (void)self;
    const heddle_plan_task *task = task_at(number);
    if (!task)
        return NULL;
    heddle_job_info info = heddle_job_describe(task->job);
    return PyUnicode_FromString(info.label ? info.label : info.codelet->name);
}

static PyObject *begin_trial(PyObject *self, PyObject *unused)
{
    (void)self, (void)unused;
    return current_plan() ? (heddle_plan_begin_trial(hp_this_turn.plan), Py_NewRef(Py_None)) : NULL;
}

static PyObject *undo(PyObject *self, PyObject *unused)
{
    (void)self, (void)unused;
    return current_plan() ? (heddle_plan_undo(hp_this_turn.plan), Py_NewRef(Py_None)) : NULL;
}

#define COLUMN(name, type, text)                   \
    {                                              \
#name, column, NULL, text, &(field)        \
        {                                          \
            offsetof(heddle_plan_task, name), type \
        }                                          \
    }
static PyGetSetDef properties[] = {
    COLUMN(seconds, NPY_DOUBLE, "Each task's mean duration on the workers that can run it."),
    COLUMN(upward, NPY_DOUBLE, "The longest path from each task's start to an exit, in mean costs."),
    COLUMN(downward, NPY_DOUBLE, "The longest path from an entry to each task's start."),
    COLUMN(start, NPY_DOUBLE, "The start of each task's booking."),
    COLUMN(end, NPY_DOUBLE, "The end of each task's booking."),
    COLUMN(worker, NPY_INT, "The worker of each task's booking, or -1."),
    {"free_at", free_at, NULL, "When each worker's last booking ends.", NULL},
    {0}};
static PyMethodDef methods[] = {
    {"order", order, METH_VARARGS,
     "All tasks by falling rank, the upward one by default, each after its inputs."},
    {"slots", slots_of, METH_O,
     "A row for each worker: a task's seconds, and when it is ready, starts and ends."},
    {"book", HP_METHOD(book), METH_VARARGS | METH_KEYWORDS,
     "book($self, /, task, worker=-1, not_before=0.0)\n--\n\n"
     "Books a task in a worker's first gap, by default where it ends soonest, and returns its end."},
    {"inputs", inputs, METH_O, "The edges into a task, as (task, bytes, seconds)."},
    {"outputs", outputs, METH_O, "The edges out of a task, as (task, bytes, seconds)."},
    {"label", label, METH_O, "The name of a graph's task, or else of its function."},
    {"begin_trial", begin_trial, METH_NOARGS, "Marks the point that undo() goes back to. Trials nest."},
    {"undo", undo, METH_NOARGS, "Takes back what was booked in the innermost trial, and ends it."},
    {0}};
static char description[] = "The tasks that a planner must book, numbered from 0 in the order of submission.";
static PyType_Slot slots[] = {HP_SLOT(tp_dealloc, hp_free_instance),
                              HP_SLOT(sq_length, length),
                              {Py_tp_methods, methods},
                              {Py_tp_getset, properties},
                              {Py_tp_doc, description},
                              {0}};
PyType_Spec hp_plan_spec = {"heddle.Plan", sizeof(PyObject), 0,
                            Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
