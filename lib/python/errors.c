/* Statuses and exceptions, and the little else that all the types share. */
#include "extension.h"

hp_shared hp;

PyObject *hp_raise_with(int status, const char *message)
{
    PyObject *type = status == HEDDLE_BAD_OPTION || status == HEDDLE_BAD_ARGUMENT ? PyExc_ValueError
                     : status == HEDDLE_NO_MEMORY                                 ? PyExc_MemoryError
                     : status == HEDDLE_IO_ERROR                                  ? PyExc_OSError
                     : status == HEDDLE_TIMED_OUT                                 ? PyExc_TimeoutError
                     : status == HEDDLE_CANCELLED                                 ? hp.cancelled
                                                                                  : hp.error;
    return PyErr_Format(type, "%s", message);
}

PyObject *hp_raise(int status)
{
    return hp_raise_with(status, heddle_error());
}

PyObject *hp_take_exception(void)
{
    PyObject *type, *exception, *traceback;
    PyErr_Fetch(&type, &exception, &traceback);
    PyErr_NormalizeException(&type, &exception, &traceback);
    if (traceback)
        PyException_SetTraceback(exception, traceback);
    Py_XDECREF(type);
    Py_XDECREF(traceback);
    return exception;
}

PyObject *hp_reraise(PyObject *exception)
{
    PyErr_SetObject((PyObject *)Py_TYPE(exception), exception);
    return NULL;
}

void hp_free_instance(PyObject *self)
{
    PyTypeObject *type = Py_TYPE(self);
    if (PyType_IS_GC(type))
        PyObject_GC_Del(self);
    else
        PyObject_Free(self);
    Py_DECREF(type);
}

static int note_referent(PyObject *object, void *sum)
{
    *(uintptr_t *)sum ^= (uintptr_t)object;
    return 0;
}

uintptr_t hp_variables_of(PyObject *context)
{
    uintptr_t address = 0;
    (__extension__(traverseproc) PyType_GetSlot(Py_TYPE(context), Py_tp_traverse))(context, note_referent,
                                                                                   &address);
    return address;
}
