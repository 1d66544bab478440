/* What every file of the extension heddle._core starts with. It keeps to CPython's limited API.
 *
 * Two rules keep it free of deadlocks. A thread lets go of the GIL before it blocks, on Heddle or on a
 * runtime's mutex. And no Python code runs under that mutex, not even by dropping a reference. */
#ifndef HP_EXTENSION_H
#define HP_EXTENSION_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#define NPY_NO_DEPRECATED_API NPY_1_23_API_VERSION
#define PY_ARRAY_UNIQUE_SYMBOL hp_numpy_api
#ifndef HP_IMPORTS_NUMPY
#define NO_IMPORT_ARRAY
#endif
#include <numpy/arrayobject.h>

#include "base/sync.h"

#include <heddle.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Set as the module loads, and constant afterwards. */
typedef struct hp_shared {
    PyTypeObject *runtime, *leaver, *future, *body, *task, *device_array, *policy, *job, *plan, *graph,
        *episode;
    PyObject *error, *cancelled;     /* the exception classes */
    PyObject *current, *set_current; /* `get` and `set` of the context variable that holds the runtime */
    PyObject *copy_context, *context_copy, *context_run; /* from contextvars */
    PyObject *expand, *resolve, *write_back, *separate;  /* from heddle._arguments */
    PyObject *codelets;                                  /* a dictionary that holds those of all bodies */
} hp_shared;
extern hp_shared hp;

/* Raises the exception that suits a status, with this thread's message. Returns NULL. */
PyObject *hp_raise(int status);
/* The same with a message of the caller's. */
PyObject *hp_raise_with(int status, const char *message);

/* Takes the exception that is set, with its traceback. */
PyObject *hp_take_exception(void);
/* Raises it again. Returns NULL. */
PyObject *hp_reraise(PyObject *exception);

/* Frees an instance of one of the extension's types, once its fields are cleared. */
void hp_free_instance(PyObject *self);

/* A context that is not entered refers only to the immutable map of its variables, which is the same object
 * until one is set. Comparing contexts would compare the values, which may be equal and yet not the same. */
uintptr_t hp_variables_of(PyObject *context);

/* CPython's tables take every function as one type. */
#define HP_METHOD(function) ((PyCFunction)(void (*)(void))(function))
#define HP_SLOT(name, function)                    \
    {                                              \
        Py_##name, __extension__(void *)(function) \
    }

#endif
