/* What a task runs, and the codelet that runs it. */
#ifndef HP_BODY_H
#define HP_BODY_H

#include "runtime.h"

/* Only the atomic field ever changes. With `native`, Heddle gets an access or a value for each parameter, and
 * then, if `in_python`, the future as an integer, which a portable kernel can take. Otherwise it gets the
 * future as a pointer, and then the accesses. */
typedef struct hp_body {
    PyObject ob_base;
    const heddle_codelet *codelet; /* which is never freed */
    PyObject *name;
    PyObject *modes;    /* bytes: one for each parameter, and a last for any further arguments */
    PyObject *kinds;    /* bytes: for each parameter, the `kind` of dtype that a native body needs, or '*' */
    PyObject *function; /* the Python body for cores, and what a plain call calls */
    PyObject *cuda;     /* None, or a Python body for CUDA that takes the stream and the device first */
    PyObject *kernel;   /* None, or a function that makes a portable kernel's codelet in a runtime */
    PyObject *error;    /* None, or the class of exception for a native body's failure */
    const char *mode_of, *kind_of; /* the contents of those bytes */
    Py_ssize_t count;              /* of parameters */
    bool variadic, native;
    bool in_python;       /* one of its bodies is */
    bool kernel_on_cores; /* or else the kernel is only for devices */
    bool forwards_only;   /* the library of `cuda` has no negative strides */
    atomic_bool is_brief; /* when it was last timed; never without a GIL */
} hp_body;

extern PyType_Spec hp_body_spec;

/* A body's codelet in a runtime, or NULL with an exception set. */
const heddle_codelet *hp_codelet_in(hp_runtime *runtime, const hp_body *body);

/* After a function has returned `value`, passes on its changes to the containers that hp.resolve listed in
 * `copies`. It takes both references, which may be NULL after an error, and gives the first or NULL. */
PyObject *hp_write_back(PyObject *value, PyObject *copies);

/* _core.create_kernel() */
PyObject *hp_create_kernel(PyObject *module, PyObject *args);

#endif
