/* The type heddle._core.Runtime: starting, stopping and asking. */
#include "runtime.h"

#include "policy.h"

/* A worker keeps one thread state for its life, so that a body need not make one, and threading.local works.
 */
static _Thread_local PyThreadState *worker_state;

static int start_worker(heddle_runtime *rt, int worker, void *user)
{
    (void)rt, (void)worker;
    PyGILState_Ensure();
    PyObject *on_worker = ((hp_runtime *)user)->on_worker, *result = PyObject_CallNoArgs(on_worker);
    if (!result)
        PyErr_WriteUnraisable(on_worker);
    Py_XDECREF(result);
    worker_state = PyEval_SaveThread();
    return 0;
}

static void stop_worker(heddle_runtime *rt, int worker, void *user)
{
    (void)rt, (void)worker, (void)user;
    if (!worker_state)
        return;
    PyEval_RestoreThread(worker_state);
    PyGILState_Release(PyGILState_UNLOCKED);
    worker_state = NULL;
}

static void stop(hp_runtime *self)
{
    PyThreadState *saved = PyEval_SaveThread();
    int status = heddle_stop(self->rt);
    PyEval_RestoreThread(saved);
    self->rt = NULL;
    if (status)
        hp_raise(status);
    hp_raise_policy_error(self->policy);
    hp_end_run(self->policy);
}

static bool start(hp_runtime *self, const char *options)
{
    heddle_setup setup = HEDDLE_SETUP(.options = options, .user = self, .worker_start = start_worker,
                                      .worker_stop = stop_worker);
    if (!hp_begin_run(self->policy, &setup.policy))
        return false;
    PyThreadState *saved = PyEval_SaveThread();
    int status = heddle_start_with(&self->rt, &setup);
    PyEval_RestoreThread(saved);
    if (status) {
        hp_raise(status);
        hp_raise_policy_error(self->policy);
        hp_end_run(self->policy);
        return false;
    }
    for (int worker = 0; worker < heddle_worker_count(self->rt); worker++) {
        const heddle_worker_info *info = heddle_worker_at(self->rt, worker);
        self->simulated |= info->features & HEDDLE_SIMULATED;
        self->has_cuda |= info->kind == HEDDLE_CUDA;
    }
    self->registry = (hp_registry){.rt = self->rt, .lets_go = self->policy || self->simulated};
    return true;
}

static PyObject *create(PyTypeObject *type, PyObject *args, PyObject *keywords)
{
    (void)keywords;
    const char *options;
    PyObject *on_worker, *policy = NULL;
    if (!PyArg_ParseTuple(args, "sO|O!", &options, &on_worker, hp.policy, &policy))
        return NULL;
    hp_runtime *self = (hp_runtime *)PyType_GenericAlloc(type, 0);
    if (!self)
        return NULL;
    static _Atomic uint64_t created;
    self->number = hd_add(created, 1, relaxed) + 1;
    pthread_mutex_init(&self->mutex, NULL);
    self->on_worker = Py_NewRef(on_worker);
    self->policy = Py_XNewRef(policy);
    if (!(self->kernels = PyDict_New()) || !start(self, options))
        Py_CLEAR(self);
    return (PyObject *)self;
}

/* heddle._runtime keeps every runtime until it is closed. */
static void deallocate(hp_runtime *self)
{
    Py_XDECREF(self->kernels);
    Py_XDECREF(self->policy);
    Py_XDECREF(self->on_worker);
    free(self->failures.at);
    free(self->args.at);
    hp_free_instance((PyObject *)self);
}

/* A policy's own exception says more than the failures that follow from it. */
static PyObject *wait_for_all(hp_runtime *self, PyObject *unused)
{
    (void)unused;
    bool done = hp_wait_for_all(self);
    return hp_raise_policy_error(self->policy) || !done ? NULL : Py_NewRef(Py_None);
}

static PyObject *wait_for_object(hp_runtime *self, PyObject *object)
{
    return hp_wait_for_object(self, object) ? Py_NewRef(Py_None) : NULL;
}

static PyObject *cancel(hp_runtime *self, PyObject *interrupts)
{
    hp_cancel(self, interrupts == Py_True);
    Py_RETURN_NONE;
}

/* False if tasks or other threads are still in the runtime, and the caller must wait again. */
static PyObject *try_close(hp_runtime *self, PyObject *unused)
{
    (void)unused;
    hp_garbage garbage = {0};
    hp_lock(self);
    bool closes = !hp_is_closed(self) && !self->callers && !self->in_flight_count && !self->failures.count;
    if (closes) {
        hp_sweep(&self->registry, HP_SWEEP_EVEN_HELD, &garbage);
        hp_registry_free(&self->registry);
        hd_set(self->closed, true, release);
    }
    hp_unlock(self);
    hp_drop_garbage(&garbage);
    if (!closes)
        return PyBool_FromLong(hp_is_closed(self));
    stop(self);
    for (hp_thread *thread = hd_exchange(self->threads, NULL, acquire), *next; thread; thread = next) {
        next = thread->next;
        hp_clear_contexts(thread);
        free(thread);
    }
    PyDict_Clear(self->kernels);
    Py_CLEAR(self->context);
    return PyErr_Occurred() ? NULL : Py_NewRef(Py_True);
}

/* In the child of a fork, which has no workers. Another thread may have held the mutex. */
static PyObject *abandon(hp_runtime *self, PyObject *unused)
{
    (void)unused;
    pthread_mutex_init(&self->mutex, NULL);
    hd_set(self->closed, true, release);
    Py_RETURN_NONE;
}

static bool enter(hp_runtime *self)
{
    return hp_enter(self) || PyErr_Format(hp.error, "the runtime has stopped");
}

static PyObject *count(hp_runtime *self, PyObject *args)
{
    int counter, of;
    if (!PyArg_ParseTuple(args, "ii", &counter, &of) || !enter(self))
        return NULL;
    PyThreadState *saved = PyEval_SaveThread();
    uint64_t total = heddle_count(self->rt, (enum heddle_counter)counter, of);
    PyEval_RestoreThread(saved);
    hp_leave(self);
    return PyLong_FromUnsignedLongLong(total);
}

static PyObject *now(hp_runtime *self, PyObject *unused)
{
    (void)unused;
    if (!enter(self))
        return NULL;
    double seconds = heddle_now(self->rt);
    hp_leave(self);
    return PyFloat_FromDouble(seconds);
}

static PyObject *workers(hp_runtime *self, PyObject *unused)
{
    (void)unused;
    if (!enter(self))
        return NULL;
    PyObject *list = hp_describe_workers(self->rt);
    hp_leave(self);
    return list;
}

static PyObject *option(hp_runtime *self, PyObject *args)
{
    const char *name;
    if (!PyArg_ParseTuple(args, "s", &name) || !enter(self))
        return NULL;
    PyObject *value = Py_BuildValue("s", heddle_option_value(self->rt, name));
    hp_leave(self);
    return value;
}

static PyObject *is_closed(hp_runtime *self, PyObject *unused)
{
    (void)unused;
    return PyBool_FromLong(hp_is_closed(self));
}

static PyMethodDef methods[] = {{"wait", HP_METHOD(wait_for_all), METH_NOARGS, NULL},
                                {"wait_for", HP_METHOD(wait_for_object), METH_O, NULL},
                                {"cancel", HP_METHOD(cancel), METH_O, NULL},
                                {"try_close", HP_METHOD(try_close), METH_NOARGS, NULL},
                                {"is_closed", HP_METHOD(is_closed), METH_NOARGS, NULL},
                                {"abandon", HP_METHOD(abandon), METH_NOARGS, NULL},
                                {"count", HP_METHOD(count), METH_VARARGS, NULL},
                                {"now", HP_METHOD(now), METH_NOARGS, NULL},
                                {"workers", HP_METHOD(workers), METH_NOARGS, NULL},
                                {"option", HP_METHOD(option), METH_VARARGS, NULL},
                                {0}};
static PyType_Slot slots[] = {
    HP_SLOT(tp_new, create), HP_SLOT(tp_dealloc, deallocate), {Py_tp_methods, methods}, {0}};
PyType_Spec hp_runtime_spec = {"heddle._core.Runtime", sizeof(hp_runtime), 0, Py_TPFLAGS_DEFAULT, slots};
