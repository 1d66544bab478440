/* The type heddle.Future. */
#include "runtime.h"

#include <math.h>

static int traverse(hp_future *self, visitproc visit, void *arg)
{
    Py_VISIT(Py_TYPE((PyObject *)self));
    Py_VISIT(self->value);
    Py_VISIT(self->error);
    Py_VISIT(self->cause);
    return 0;
}

static int clear(hp_future *self)
{
    Py_CLEAR(self->value);
    Py_CLEAR(self->error);
    Py_CLEAR(self->cause);
    return 0;
}

static void deallocate(hp_future *self)
{
    PyObject_GC_UnTrack(self);
    hp_clear_arguments(self);
    clear(self);
    Py_XDECREF(self->error_type);
    free(self->message);
    free(self->readers.at);
    Py_DECREF((PyObject *)self->runtime);
    hp_free_instance((PyObject *)self);
}

static PyObject *result(hp_future *self, PyObject *args, PyObject *keywords)
{
    static const char *const names[] = {"timeout", NULL};
    PyObject *timeout = Py_None;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "|O:result", (char **)names, &timeout))
        return NULL;
    double seconds = timeout == Py_None ? INFINITY : PyFloat_AsDouble(timeout);
    return PyErr_Occurred() ? NULL : hp_result(self, fmax(seconds, 0));
}

static PyObject *done(hp_future *self, PyObject *unused)
{
    (void)unused;
    return PyBool_FromLong(hp_has_ended(self));
}

/* For a body, which may start on a device before its predecessor has ended there. */
static PyObject *peek(hp_future *self, PyObject *unused)
{
    (void)unused;
    return Py_NewRef(self->value ? self->value : Py_None);
}

static PyObject *represent(hp_future *self)
{
    const char *state = !hp_has_ended(self) ? "pending"
                        : self->status      ? heddle_status_text(self->status)
                                            : "done";
    return PyUnicode_FromFormat("<heddle.Future %llu: %s>", (unsigned long long)self->number, state);
}

/* `if converged(x):` would otherwise always be true inside a block. */
static int refuse_truth(PyObject *self)
{
    (void)self;
    PyErr_SetString(PyExc_TypeError, "a future is neither true nor false; test its result()");
    return -1;
}

/* Likewise `if count(x) == 0:` would always be false. Futures equal only themselves, as keys and in lists. */
static PyObject *refuse_comparison(PyObject *self, PyObject *other, int how)
{
    (void)self, (void)how;
    if (hp_is_future(other) || other == Py_None)
        Py_RETURN_NOTIMPLEMENTED;
    return PyErr_Format(PyExc_TypeError, "a future is no value; compare its result()");
}

static Py_hash_t hash(PyObject *self)
{
    return (Py_hash_t)((uintptr_t)self >> 4);
}

/* NumPy would otherwise make an array of one object, whose future no task could find. */
static PyObject *refuse_array(PyObject *self, PyObject *args, PyObject *keywords)
{
    (void)self, (void)args, (void)keywords;
    return PyErr_Format(PyExc_TypeError, "a future is no array; give NumPy its result()");
}

static PyMethodDef methods[] = {
    {"result", HP_METHOD(result), METH_VARARGS | METH_KEYWORDS,
     "result($self, /, timeout=None)\n--\n\nWaits for the task, and returns its value or raises its "
     "exception."},
    {"done", HP_METHOD(done), METH_NOARGS, "done($self, /)\n--\n\nWhether the task has ended."},
    {"_peek", HP_METHOD(peek), METH_NOARGS, NULL},
    {"__array__", HP_METHOD(refuse_array), METH_VARARGS | METH_KEYWORDS, NULL},
    {"__class_getitem__", Py_GenericAlias, METH_O | METH_CLASS, NULL},
    {0}};
static char description[] = "The value that a task will return. Later tasks can take it as an argument.";
static PyType_Slot slots[] = {HP_SLOT(tp_dealloc, deallocate), HP_SLOT(tp_traverse, traverse),
                              HP_SLOT(tp_clear, clear),        HP_SLOT(tp_repr, represent),
                              HP_SLOT(nb_bool, refuse_truth),  HP_SLOT(tp_richcompare, refuse_comparison),
                              HP_SLOT(tp_hash, hash),          {Py_tp_methods, methods},
                              {Py_tp_doc, description},        {0}};
PyType_Spec hp_future_spec = {"heddle.Future", sizeof(hp_future), 0,
                              Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_DISALLOW_INSTANTIATION,
                              slots};
