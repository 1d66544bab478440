#include "policy.h"

#include "runtime.h"

_Thread_local hp_turn hp_this_turn;

/* A policy's table has no field for the user, and `start` runs on the thread that starts the run. */
static _Thread_local hp_policy *starting;

static hp_policy *policy_of(heddle_sched *s)
{
    return *(hp_policy **)heddle_sched_state(s);
}

static PyObject *call_with(PyObject *method, heddle_job *job, int worker, heddle_plan *plan)
{
    PyObject *first = job ? Py_XNewRef(hp_job_object(job)) : plan ? hp_new_plan() : NULL;
    PyObject *number = worker >= 0 ? PyLong_FromLong(worker) : NULL;
    PyObject *result = PyErr_Occurred() ? NULL
                                        : PyObject_CallFunctionObjArgs(method, first ? first : number,
                                                                       first ? number : NULL, NULL);
    Py_XDECREF(first);
    Py_XDECREF(number);
    return result;
}

/* An exception ends the run. A method gets the job or the plan if there is one, and the worker unless it is
 * -1. */
static int call_method(heddle_sched *s, enum hp_callback which, heddle_job *job, int worker,
                       heddle_plan *plan)
{
    static const char reason[] = "it raised a Python exception";
    hp_policy *policy = policy_of(s);
    if (!policy->methods[which])
        return 0;
    PyGILState_STATE state = PyGILState_Ensure();
    hp_turn outer = hp_this_turn;
    bool was_in_body = hp_in_body;
    hp_this_turn = (hp_turn){policy, s, plan};
    hp_in_body = true;
    PyObject *result = call_with(policy->methods[which], job, worker, plan);
    hp_in_body = was_in_body;
    hp_this_turn = outer;
    PyObject *none = NULL, *error = result ? NULL : hp_take_exception();
    if (error && !hd_replace(policy->error, &none, error, release, relaxed))
        Py_DECREF(error);
    Py_XDECREF(result);
    PyGILState_Release(state);
    if (error && which != HP_START && which != HP_STOP && which != HP_PLAN)
        heddle_sched_fail(s, reason);
    return error ? heddle_fail(HEDDLE_POLICY_FAULT, reason) : 0;
}

static int on_start(heddle_sched *s)
{
    *(hp_policy **)heddle_sched_state(s) = starting;
    return call_method(s, HP_START, NULL, -1, NULL);
}

static void on_stop(heddle_sched *s)
{
    call_method(s, HP_STOP, NULL, -1, NULL);
}

static void on_submitted(heddle_sched *s, heddle_job *job)
{
    call_method(s, HP_SUBMITTED, job, -1, NULL);
}

static void on_ready(heddle_sched *s, heddle_job *job)
{
    call_method(s, HP_READY, job, -1, NULL);
}

static void on_idle(heddle_sched *s, int worker)
{
    call_method(s, HP_IDLE, NULL, worker, NULL);
}

static void on_started(heddle_sched *s, heddle_job *job, int worker)
{
    call_method(s, HP_STARTED, job, worker, NULL);
}

static void on_ended(heddle_sched *s, heddle_job *job, int worker)
{
    call_method(s, HP_ENDED, job, worker, NULL);
    hp_forget_job(policy_of(s), job);
}

static void on_blocked(heddle_sched *s)
{
    call_method(s, HP_BLOCKED, NULL, -1, NULL);
}

static int on_plan(heddle_sched *s, heddle_plan *plan)
{
    return call_method(s, HP_PLAN, NULL, -1, plan);
}

static void fill_table(hp_policy *self, const char *name, uint64_t flags)
{
    heddle_policy *table = &self->table;
    *table =
        (heddle_policy)HEDDLE_POLICY(.name = name, .summary = "a Python class", .flags = flags,
                                     .state_size = sizeof(hp_policy *), .start = on_start, .stop = on_stop);
    if (self->methods[HP_PLAN]) {
        table->plan = on_plan;
        return;
    }
    table->job_size = sizeof(PyObject *);
    table->ready = on_ready;
    table->ended = on_ended;
    table->submitted = self->methods[HP_SUBMITTED] ? on_submitted : NULL;
    table->idle = self->methods[HP_IDLE] ? on_idle : NULL;
    table->started = self->methods[HP_STARTED] ? on_started : NULL;
    table->blocked = self->methods[HP_BLOCKED] ? on_blocked : NULL;
}

/* heddle.Policy._describe() gives the name, whether queues are in order, and the methods. */
bool hp_begin_run(PyObject *policy, const heddle_policy **table)
{
    hp_policy *self = (hp_policy *)policy;
    *table = NULL;
    if (!policy || policy == Py_None)
        return true;
    if (hd_exchange(self->in_use, true, acquire))
        return PyErr_Format(hp.error, "a policy serves one run at a time; make another instance");
    PyObject *parts = PyObject_CallMethod(policy, "_describe", NULL), *name, *methods;
    int in_order;
    const char *text = NULL;
    if (parts && PyArg_ParseTuple(parts, "UpO!", &name, &in_order, &PyList_Type, &methods) &&
        (text = PyUnicode_AsUTF8AndSize(name, NULL))) {
        self->name = Py_NewRef(name);
        for (int i = 0; i < HP_CALLBACKS && i < PyList_Size(methods); i++)
            self->methods[i] =
                PyList_GetItem(methods, i) == Py_None ? NULL : Py_NewRef(PyList_GetItem(methods, i));
        fill_table(self, text, in_order ? HEDDLE_IN_ORDER : 0);
        *table = &self->table;
        starting = self;
    } else {
        hp_end_run(policy);
    }
    Py_XDECREF(parts);
    return text;
}

void hp_end_run(PyObject *policy)
{
    hp_policy *self = (hp_policy *)policy;
    if (!policy || policy == Py_None)
        return;
    hp_forget_jobs(self);
    Py_CLEAR(self->name);
    for (int i = 0; i < HP_CALLBACKS; i++)
        Py_CLEAR(self->methods[i]);
    hd_set(self->in_use, false, release);
}

bool hp_raise_policy_error(PyObject *policy)
{
    PyObject *error =
        policy && policy != Py_None ? hd_exchange(((hp_policy *)policy)->error, NULL, acquire) : NULL;
    if (!error)
        return false;
    PyErr_Clear();
    hp_reraise(error);
    Py_DECREF(error);
    return true;
}

PyObject *hp_describe_workers(heddle_runtime *rt)
{
    PyObject *list = PyList_New(heddle_worker_count(rt));
    for (int worker = 0; list && worker < heddle_worker_count(rt); worker++) {
        const heddle_worker_info *info = heddle_worker_at(rt, worker);
        PyObject *row = Py_BuildValue("siid", info->name, info->kind, info->memory, info->flops);
        if (!row || PyList_SetItem(list, worker, row))
            Py_CLEAR(list);
    }
    return list;
}

/* What a policy may ask of its run */

static heddle_sched *sched_of(hp_policy *self)
{
    if (hp_this_turn.policy == self)
        return hp_this_turn.sched;
    PyErr_SetString(hp.error, "a policy can ask about its run only while Heddle is calling it");
    return NULL;
}

static PyObject *now(hp_policy *self, void *unused)
{
    (void)unused;
    return sched_of(self) ? PyFloat_FromDouble(heddle_now(heddle_sched_runtime(sched_of(self)))) : NULL;
}

static PyObject *stalled(hp_policy *self, void *unused)
{
    (void)unused;
    return sched_of(self) ? PyBool_FromLong(heddle_sched_stalled(sched_of(self))) : NULL;
}

static PyObject *draw(hp_policy *self, PyObject *unused)
{
    (void)unused;
    return sched_of(self) ? PyFloat_FromDouble(heddle_sched_random(sched_of(self))) : NULL;
}

static PyObject *workers(hp_policy *self, PyObject *unused)
{
    (void)unused;
    return sched_of(self) ? hp_describe_workers(heddle_sched_runtime(sched_of(self))) : NULL;
}

static void deallocate(hp_policy *self)
{
    Py_XDECREF(hd_load(self->error, relaxed));
    hp_free_instance((PyObject *)self);
}

static PyGetSetDef properties[] = {
    {"now", (getter)now, NULL, "Seconds since the start, on the virtual clock in a simulation.", NULL},
    {"stalled", (getter)stalled, NULL, "In blocked(): whether nothing runs.", NULL},
    {0}};
static PyMethodDef methods[] = {{"random", HP_METHOD(draw), METH_NOARGS,
                                 "random($self, /)\n--\n\nA number in [0, 1), from the run's seed."},
                                {"_workers", HP_METHOD(workers), METH_NOARGS, NULL},
                                {0}};
static PyType_Slot slots[] = {HP_SLOT(tp_new, PyType_GenericNew),
                              HP_SLOT(tp_dealloc, deallocate),
                              {Py_tp_methods, methods},
                              {Py_tp_getset, properties},
                              {0}};
PyType_Spec hp_policy_spec = {"heddle._core.Policy", sizeof(hp_policy), 0,
                              Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, slots};
