/* The type heddle._core.Leaver, which gives heddle.Runtime its __exit__. One in Python could be interrupted
 * before its first line, and would leave the tasks running. */
#include "runtime.h"

/* After Ctrl-C it leaves again, to cancel and to wait for running bodies. A second Ctrl-C leaves that to the
 * exit. */
static PyObject *leave(PyObject *self, PyObject *args)
{
    PyObject *type, *error, *traceback;
    if (!PyArg_ParseTuple(args, "OOO", &type, &error, &traceback))
        return NULL;
    int interrupted = PyErr_GivenExceptionMatches(type, PyExc_KeyboardInterrupt);
    PyObject *result = PyObject_CallMethod(self, "_leave", "i", interrupted);
    if (result || interrupted || !PyErr_ExceptionMatches(PyExc_KeyboardInterrupt))
        return result;
    PyObject *interruption = hp_take_exception();
    if ((result = PyObject_CallMethod(self, "_leave", "i", true)))
        hp_reraise(interruption);
    Py_XDECREF(result);
    Py_DECREF(interruption);
    return NULL;
}

static PyMethodDef methods[] = {{"__exit__", leave, METH_VARARGS, NULL}, {0}};
static PyType_Slot slots[] = {
    HP_SLOT(tp_new, PyType_GenericNew), HP_SLOT(tp_dealloc, hp_free_instance), {Py_tp_methods, methods}, {0}};
PyType_Spec hp_leaver_spec = {"heddle._core.Leaver", sizeof(PyObject), 0,
                              Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, slots};
