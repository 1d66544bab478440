/* The type heddle.Job: a task as a policy sees it. */
#include "policy.h"

#include <math.h>

typedef struct job_object {
    PyObject ob_base;
    hp_policy *policy; /* NULL once the job has ended */
    heddle_job *job;
    hd_link link; /* among the policy's, which holds a reference to each */
} job_object;

PyObject *hp_job_object(heddle_job *job)
{
    job_object **known = heddle_job_state(job);
    if (!*known && (*known = PyObject_New(job_object, hp.job))) {
        (*known)->policy = hp_this_turn.policy;
        (*known)->job = job;
        hd_list_append(&hp_this_turn.policy->jobs, &(*known)->link);
    }
    return (PyObject *)*known;
}

static void forget(hp_policy *policy, job_object *self)
{
    hd_list_remove(&policy->jobs, &self->link);
    self->policy = NULL;
    Py_DECREF((PyObject *)self);
}

void hp_forget_job(hp_policy *policy, heddle_job *job)
{
    job_object **known = heddle_job_state(job);
    if (!*known)
        return;
    PyGILState_STATE state = PyGILState_Ensure();
    forget(policy, *known);
    PyGILState_Release(state);
    *known = NULL;
}

void hp_forget_jobs(hp_policy *policy)
{
    while (policy->jobs.first)
        forget(policy, hd_container(policy->jobs.first, job_object, link));
}

static bool is_usable(const job_object *self)
{
    return (self->policy && self->policy == hp_this_turn.policy) ||
           PyErr_Format(hp.error, "a job can be used only in its policy's methods, and until it has ended");
}

static int worker_count(void)
{
    return heddle_worker_count(heddle_sched_runtime(hp_this_turn.sched));
}

static bool parse_worker(const job_object *self, PyObject *number, int *worker)
{
    Py_ssize_t index = is_usable(self) ? PyNumber_AsSsize_t(number, NULL) : -1;
    if (!PyErr_Occurred() && (index < 0 || index >= worker_count()))
        PyErr_Format(PyExc_IndexError, "there is no worker %zd among %d", index, worker_count());
    *worker = (int)index;
    return !PyErr_Occurred();
}

static PyObject *place(job_object *self, PyObject *args, PyObject *keywords)
{
    static const char *const names[] = {"queue", "key", NULL};
    int queue = HEDDLE_SHARED;
    double key = 0;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "|id:place", (char **)names, &queue, &key) ||
        !is_usable(self))
        return NULL;
    heddle_place(hp_this_turn.sched, self->job, queue, key);
    Py_RETURN_NONE;
}

static PyObject *runs_on(job_object *self, PyObject *number)
{
    int worker;
    return parse_worker(self, number, &worker)
               ? PyBool_FromLong(heddle_job_runs_on(hp_this_turn.sched, self->job, worker))
               : NULL;
}

static PyObject *seconds(job_object *self, PyObject *number)
{
    int worker;
    return parse_worker(self, number, &worker)
               ? PyFloat_FromDouble(heddle_job_seconds(hp_this_turn.sched, self->job, worker, NULL))
               : NULL;
}

static PyObject *best_worker(job_object *self, PyObject *unused)
{
    (void)unused;
    int best = 0;
    if (!is_usable(self))
        return NULL;
    heddle_jobs_forecast(hp_this_turn.sched, &self->job, 1, NULL, &best);
    return PyLong_FromLong(best);
}

static PyObject *forecast(job_object *self, PyObject *unused)
{
    (void)unused;
    if (!is_usable(self))
        return NULL;
    npy_intp shape[] = {worker_count(), sizeof(heddle_forecast) / sizeof(double)};
    PyObject *table = PyArray_SimpleNew(2, shape, NPY_DOUBLE);
    if (table)
        heddle_jobs_forecast(hp_this_turn.sched, &self->job, 1, PyArray_DATA((PyArrayObject *)table), NULL);
    return table;
}

void hp_observe(heddle_sched *s, heddle_job *job, heddle_forecast *table, float *rows)
{
    heddle_jobs_forecast(s, &job, 1, table, NULL);
    float path = (float)heddle_job_critical_path(s, job),
          successors = (float)heddle_job_successors(s, job, NULL, 0);
    for (int worker = 0; worker < heddle_worker_count(heddle_sched_runtime(s));
         worker++, rows += HP_FEATURES) {
        bool runs = isfinite(table[worker].end);
        rows[HP_RUNS_THERE] = runs;
        rows[HP_SECONDS] = runs ? (float)table[worker].seconds : 0;
        rows[HP_FETCH_SECONDS] = runs ? (float)table[worker].fetch_seconds : 0;
        rows[HP_START_IN] = runs ? (float)table[worker].start : 0;
        rows[HP_END_IN] = runs ? (float)table[worker].end : 0;
        rows[HP_CRITICAL_PATH] = path;
        rows[HP_SUCCESSORS] = successors;
    }
}

PyObject *hp_new_observation(int workers)
{
    return PyArray_ZEROS(2, ((npy_intp[]){workers, HP_FEATURES}), NPY_FLOAT, 0);
}

static PyObject *observe(job_object *self, PyObject *unused)
{
    (void)unused;
    if (!is_usable(self))
        return NULL;
    heddle_forecast *table = malloc((size_t)worker_count() * sizeof *table);
    if (!table)
        return PyErr_NoMemory();
    PyObject *rows = hp_new_observation(worker_count());
    if (rows)
        hp_observe(hp_this_turn.sched, self->job, table, PyArray_DATA((PyArrayObject *)rows));
    free(table);
    return rows;
}

static PyObject *neighbours(job_object *self, bool are_successors)
{
    if (!is_usable(self))
        return NULL;
    size_t (*list)(const heddle_sched *, const heddle_job *, heddle_job **, size_t) =
        are_successors ? heddle_job_successors : heddle_job_predecessors;
    size_t room = list(hp_this_turn.sched, self->job, NULL, 0);
    heddle_job **jobs = calloc(room + 1, sizeof(heddle_job *));
    if (!jobs)
        return PyErr_NoMemory();
    PyObject *result = PyList_New(0);
    size_t count = result ? list(hp_this_turn.sched, self->job, jobs, room) : 0;
    for (size_t i = 0; i < count && i < room && result; i++)
        if (!hp_job_object(jobs[i]) || PyList_Append(result, hp_job_object(jobs[i])))
            Py_CLEAR(result);
    free(jobs);
    return result;
}

static PyObject *predecessors(job_object *self, PyObject *unused)
{
    (void)unused;
    return neighbours(self, false);
}

static PyObject *successors(job_object *self, PyObject *unused)
{
    (void)unused;
    return neighbours(self, true);
}

static PyObject *describe(job_object *self, void *field)
{
    if (!is_usable(self))
        return NULL;
    heddle_job_info info = heddle_job_describe(self->job);
    switch (*(const char *)field) {
    case 'k':
        return PyUnicode_FromString(info.codelet->name);
    case 'l':
        return Py_BuildValue("s", info.label);
    case 'p':
        return PyLong_FromLong(info.priority);
    case 's':
        return PyLong_FromUnsignedLongLong(info.serial);
    default:
        return PyFloat_FromDouble(heddle_job_critical_path(hp_this_turn.sched, self->job));
    }
}

#define PROPERTY(name, text)                               \
    {                                                      \
        name, (getter)describe, NULL, text, (void *)(name) \
    }
static PyGetSetDef properties[] = {
    PROPERTY("kind", "The name of its function, or the kind of a graph's task."),
    PROPERTY("label", "The name of a graph's task, or None."),
    PROPERTY("priority", "The program's hint; higher is more urgent."),
    PROPERTY("serial", "It rises in the order of submission, with gaps."),
    PROPERTY("critical_path", "Seconds along the longest submitted path from its start."),
    {0}};
static PyMethodDef methods[] = {
    {"place", HP_METHOD(place), METH_VARARGS | METH_KEYWORDS,
     "place($self, /, queue=-1, key=0.0)\n--\n\n"
     "Puts it in a worker's queue, or by default in the shared one. The lowest key is taken first."},
    {"runs_on", HP_METHOD(runs_on), METH_O, "Whether a worker can run it."},
    {"seconds", HP_METHOD(seconds), METH_O, "Its predicted duration on a worker, or inf."},
    {"best_worker", HP_METHOD(best_worker), METH_NOARGS, "The worker whose queue would end it soonest."},
    {"forecast", HP_METHOD(forecast), METH_NOARGS,
     "A row for each worker: the seconds to run and to fetch, and until its start and its end."},
    {"observe", HP_METHOD(observe), METH_NOARGS, "What the Gymnasium environment would show of it."},
    {"predecessors", HP_METHOD(predecessors), METH_NOARGS, "The unfinished jobs that it waits for."},
    {"successors", HP_METHOD(successors), METH_NOARGS, "The submitted jobs that wait for it."},
    {0}};
static char description[] =
    "A task as a policy sees it. It can be used in the policy's methods, until it has ended.";
static PyType_Slot slots[] = {HP_SLOT(tp_dealloc, hp_free_instance),
                              {Py_tp_methods, methods},
                              {Py_tp_getset, properties},
                              {Py_tp_doc, description},
                              {0}};
PyType_Spec hp_job_spec = {"heddle.Job", sizeof(job_object), 0,
                           Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
