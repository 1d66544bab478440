#include "body.h"

#include "dlpack.h"
#include "turns.h"

#include <heddle/cuda.h>
#include <heddle/kernel.h>

static enum hp_mode mode_at(const hp_body *body, Py_ssize_t parameter)
{
    return (enum hp_mode)body->mode_of[parameter < body->count ? parameter : body->count];
}

/* Where the replica that the task runs on has an array's elements. */
static PyObject *lend(heddle_call *call, int index, const hp_access *access, int device)
{
    const hp_view *view = access->view;
    heddle_tensor tensor = heddle_tensor_of(call, index);
    npy_intp extent[NPY_MAXDIMS], stride[NPY_MAXDIMS];
    for (int d = 0; d < view->dims; d++) {
        const hp_axis *axis = &view->axes[d];
        extent[d] = axis->extent;
        stride[d] = axis->dimension < 0 ? axis->stride
                                        : tensor.stride[axis->dimension] * (npy_intp)tensor.element_size;
    }
    hp_strided at = {(char *)tensor.ptr + view->offset, extent, stride, view->element, view->dims, device};
    if (device == HP_ON_HOST && PyArray_Check(access->object) && (at.data == view->start || !view->block))
        return Py_NewRef(access->object);
    return hp_replica_of(access->object, &at, heddle_cuda_stream(call));
}

static bool lend_arrays(heddle_call *call, const hp_body *body, hp_future *future, int device, PyObject *args,
                        Py_ssize_t first)
{
    int index = 0;
    for (hp_access *access = future->accesses; access < future->accesses + future->access_count; access++) {
        index += access->view != NULL;
        if (!access->view || access->parameter < 0)
            continue;
        PyObject *array = lend(call, body->native ? access->parameter : index, access, device);
        if (!array || PyTuple_SetItem(args, first + access->parameter, array))
            return false;
    }
    return true;
}

/* Gives the thread a copy of the caller's context, unless it has one in which no body has set a variable. The
 * copy is outside the block, since a thread that a body starts may inherit it, and would otherwise wait for
 * the body's own task. */
static bool renew_context(hp_thread *thread, const hp_future *future)
{
    if (thread->callers_context == future->context && thread->variables &&
        hp_variables_of(thread->context) == thread->variables)
        return true;
    hp_clear_contexts(thread);
    PyObject *token = NULL;
    if (!(thread->context = PyObject_CallFunctionObjArgs(hp.context_copy, future->context, NULL)) ||
        !(token =
              PyObject_CallFunctionObjArgs(hp.context_run, thread->context, hp.set_current, Py_None, NULL)))
        return false;
    Py_DECREF(token);
    if (!(thread->untouched = PyObject_CallFunctionObjArgs(hp.context_copy, thread->context, NULL)))
        return false;
    thread->variables = hp_variables_of(thread->untouched);
    thread->callers_context = Py_NewRef(future->context);
    return true;
}

/* The arguments of Context.run(): the context, the function, for CUDA its stream and device, and the rest.
 * The list `copies` gets the containers that are copied, to put values in place of futures. */
static PyObject *arguments_for(heddle_call *call, hp_future *future, PyObject *context, int device,
                               PyObject *copies)
{
    const hp_body *body = future->body;
    Py_ssize_t count = PyTuple_Size(future->args), first = device == HP_ON_HOST ? 2 : 4;
    PyObject *args = PyTuple_New(first + count);
    if (!args)
        return NULL;
    PyTuple_SetItem(args, 0, Py_NewRef(context));
    PyTuple_SetItem(args, 1, Py_NewRef(device == HP_ON_HOST ? body->function : body->cuda));
    if (device != HP_ON_HOST) {
        PyTuple_SetItem(args, 2, PyLong_FromVoidPtr(heddle_cuda_stream(call)));
        PyTuple_SetItem(args, 3, PyLong_FromLong(device));
    }
    for (Py_ssize_t i = 0; i < count && !PyErr_Occurred(); i++) {
        PyObject *arg = PyTuple_GetItem(future->args, i);
        PyTuple_SetItem(args, first + i,
                        future->has_futures && !PyArray_Check(arg) && !hp_is_constant(arg)
                            ? PyObject_CallFunction(hp.resolve, "OiO", arg, (int)mode_at(body, i), copies)
                            : Py_NewRef(arg));
    }
    if (PyErr_Occurred() || ((device != HP_ON_HOST || future->has_replicas) &&
                             !lend_arrays(call, body, future, device, args, first)))
        Py_CLEAR(args);
    return args;
}

enum { MOST_DIRECT = 6 };

/* Most bodies take the caller's own arguments, and need no second tuple. The first NULL ends the list. */
static PyObject *call_directly(const hp_future *future, PyObject *context, Py_ssize_t count)
{
    PyObject *arg[MOST_DIRECT] = {0};
    for (Py_ssize_t i = 0; i < count; i++)
        arg[i] = PyTuple_GetItem(future->args, i);
    return PyObject_CallFunctionObjArgs(hp.context_run, context, future->body->function, arg[0], arg[1],
                                        arg[2], arg[3], arg[4], arg[5], NULL);
}

PyObject *hp_write_back(PyObject *value, PyObject *copies)
{
    if (value && PyList_Size(copies)) {
        PyObject *done = PyObject_CallFunctionObjArgs(hp.write_back, copies, NULL);
        if (!done)
            Py_CLEAR(value);
        Py_XDECREF(done);
    }
    Py_XDECREF(copies);
    return value;
}

/* Tasks that take a value are not ordered against those on the arguments that it may be a view of. */
static PyObject *call_function(heddle_call *call, hp_thread *thread, hp_future *future, int device)
{
    if (!renew_context(thread, future))
        return NULL;
    Py_ssize_t count = PyTuple_Size(future->args);
    bool is_direct =
        device == HP_ON_HOST && !future->has_futures && !future->has_replicas && count <= MOST_DIRECT;
    PyObject *copies = is_direct ? NULL : PyList_New(0);
    PyObject *args = copies ? arguments_for(call, future, thread->context, device, copies) : NULL;
    PyObject *value = is_direct
                          ? call_directly(future, thread->context, count)
                          : hp_write_back(args ? PyObject_Call(hp.context_run, args, NULL) : NULL, copies);
    if (value && !hp_is_constant(value)) {
        PyObject *returned = value;
        value = Py_REFCNT((PyObject *)future) > 1
                    ? PyObject_CallFunctionObjArgs(hp.separate, returned, args ? args : future->args,
                                                   future->args, NULL)
                    : Py_NewRef(Py_None);
        Py_DECREF(returned);
    }
    Py_XDECREF(args);
    return value;
}

static int keep_exception(heddle_call *call, hp_future *future)
{
    if (heddle_is_cancelled(call) && PyErr_ExceptionMatches(PyExc_KeyboardInterrupt)) {
        PyErr_Clear();
        return HEDDLE_CANCELLED;
    }
    future->error = hp_take_exception();
    return heddle_fail(HEDDLE_FAILED, "it raised a Python exception");
}

static hp_future *future_of(const heddle_call *call)
{
    if (heddle_type_of(call, 0) == HEDDLE_ARG_POINTER)
        return heddle_pointer_of(call, 0);
    int last = 0;
    while (heddle_type_of(call, last + 1) != HEDDLE_ARG_NONE)
        last++;
    return (hp_future *)(intptr_t)heddle_int_of(call, last);
}

/* This thread's record, or NULL if there is no memory for one. */
static hp_thread *thread_in(hp_runtime *runtime)
{
    static _Thread_local struct {
        uint64_t runtime;
        hp_thread *thread;
    } last;
    if (last.runtime == runtime->number)
        return last.thread;
    unsigned long id = PyThread_get_thread_ident();
    hp_thread *thread = hd_load(runtime->threads, acquire);
    while (thread && thread->id != id)
        thread = thread->next;
    if (!thread) {
        if (!(thread = aligned_alloc(_Alignof(hp_thread), sizeof *thread)))
            return NULL;
        *thread = (hp_thread){.next = hd_load(runtime->threads, relaxed), .id = id};
        while (!hd_replace(runtime->threads, &thread->next, thread, release, relaxed))
            continue;
    }
    last.runtime = runtime->number;
    return last.thread = thread;
}

static int run_python(heddle_call *call, int device)
{
    hp_future *future = future_of(call);
    hp_thread *thread = thread_in(future->runtime);
    if (!thread)
        return heddle_fail(HEDDLE_NO_MEMORY, "out of memory for a thread's record");
    __builtin_prefetch(future->args); /* so that fewer cache misses fall under the GIL */
    hp_body *body = future->body;
    PyGILState_STATE state = hp_begin_turn(future->runtime, thread, body);
    if (hd_load(thread->interrupted, acquire)) { /* too late for the last body */
        hd_set(thread->interrupted, false, relaxed);
        PyThreadState_SetAsyncExc(thread->id, NULL);
    }
    int status = heddle_is_cancelled(call) ? HEDDLE_CANCELLED : 0; /* while it waited for the GIL */
    if (!status) {
        hp_in_body = true;
        hp_body_runtime = future->runtime;
        hd_set(thread->in_body, true, relaxed);
        future->value = call_function(call, thread, future, device);
        hd_set(thread->in_body, false, relaxed);
        hp_body_runtime = NULL;
        hp_in_body = false;
        status = future->value ? 0 : keep_exception(call, future);
    }
    hp_end_turn(thread, body, state);
    return status;
}

static int run_on_core(heddle_call *call)
{
    return run_python(call, HP_ON_HOST);
}

static int run_on_cuda(heddle_call *call)
{
    return run_python(call, heddle_cuda_device(heddle_runtime_of(call), heddle_worker_of(call)));
}

/* For PyArg_ParseTuple(): a C function's address, which may be 0. */
static int to_function(PyObject *number, void *function)
{
    void *address = PyLong_AsVoidPtr(number);
    memcpy(function, &address, sizeof address);
    return !PyErr_Occurred();
}

/* Heddle may look at a codelet after a task's future has let go of the body. So equal bodies share one that
 * lasts, and a function that a loop defines can go with its last task. The key keeps the name's text. */
static const heddle_codelet *intern(const heddle_codelet *codelet, PyObject *name)
{
    heddle_codelet nameless = *codelet;
    nameless.name = NULL;
    Py_ssize_t size = sizeof nameless;
    PyObject *kept =
        PyObject_CallMethod(hp.codelets, "setdefault", "(Oy#)y#", name, &nameless, size, codelet, size);
    const void *shared = kept ? PyBytes_AsString(kept) : NULL;
    Py_XDECREF(kept);
    return shared;
}

static PyObject *create(PyTypeObject *type, PyObject *args, PyObject *keywords)
{
    static const char *const names[] = {
        "name",     "modes",  "kinds",           "variadic",      "function",
        "cuda",     "kernel", "native",          "native_cuda",   "native_flops",
        "blocking", "error",  "kernel_on_cores", "forwards_only", NULL};
    hp_body made = {0};
    heddle_codelet *codelet = &(heddle_codelet)HEDDLE_CODELET(.name = NULL);
    int variadic, blocking, kernel_on_cores, forwards_only;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "USSpOOOO&O&O&pOpp", (char **)names, &made.name,
                                     &made.modes, &made.kinds, &variadic, &made.function, &made.cuda,
                                     &made.kernel, to_function, &codelet->cpu, to_function, &codelet->cuda,
                                     to_function, &codelet->flops, &blocking, &made.error, &kernel_on_cores,
                                     &forwards_only) ||
        !(codelet->name = PyUnicode_AsUTF8AndSize(made.name, NULL)))
        return NULL;
    made.mode_of = PyBytes_AsString(made.modes);
    made.kind_of = PyBytes_AsString(made.kinds);
    made.count = PyBytes_Size(made.kinds);
    made.variadic = variadic;
    made.native = codelet->cpu || codelet->cuda || made.kernel != Py_None;
    made.kernel_on_cores = kernel_on_cores;
    made.forwards_only = forwards_only;
    made.in_python = made.cuda != Py_None || (!codelet->cpu && !kernel_on_cores);
    codelet->cpu = codelet->cpu ? codelet->cpu : run_on_core;
    codelet->cuda = made.cuda != Py_None ? run_on_cuda : codelet->cuda;
    codelet->flags = blocking ? HEDDLE_BLOCKING : 0;
    hp_body *self =
        (made.codelet = intern(codelet, made.name)) ? (hp_body *)PyType_GenericAlloc(type, 0) : NULL;
    if (!self)
        return NULL;
    memcpy(&self->codelet, &made.codelet, sizeof made - offsetof(hp_body, codelet));
    PyObject *held[] = {made.name, made.modes, made.kinds, made.function, made.cuda, made.kernel, made.error};
    for (size_t i = 0; i < sizeof held / sizeof held[0]; i++)
        Py_INCREF(held[i]);
    return (PyObject *)self;
}

static int traverse(hp_body *self, visitproc visit, void *arg)
{
    Py_VISIT(Py_TYPE((PyObject *)self));
    Py_VISIT(self->function);
    Py_VISIT(self->cuda);
    Py_VISIT(self->kernel);
    return 0;
}

static void deallocate(hp_body *self)
{
    PyObject_GC_UnTrack(self);
    Py_DECREF(self->name);
    Py_DECREF(self->modes);
    Py_DECREF(self->kinds);
    Py_DECREF(self->function);
    Py_DECREF(self->cuda);
    Py_DECREF(self->kernel);
    Py_DECREF(self->error);
    hp_free_instance((PyObject *)self);
}

static PyType_Slot slots[] = {
    HP_SLOT(tp_new, create), HP_SLOT(tp_dealloc, deallocate), HP_SLOT(tp_traverse, traverse), {0}};
PyType_Spec hp_body_spec = {"heddle._core.Body", sizeof(hp_body), 0, Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC,
                            slots};

/* The task's other bodies take the kernel's place on their kinds of worker. */
static PyObject *kernel_in(hp_runtime *runtime, const hp_body *body)
{
    PyObject *address =
        PyObject_CallFunction(body->kernel, "Oii", runtime, body->kernel_on_cores, body->in_python);
    heddle_codelet *codelet = address ? PyLong_AsVoidPtr(address) : NULL;
    if (codelet) {
        codelet->cpu = body->kernel_on_cores ? codelet->cpu : body->codelet->cpu;
        codelet->cuda = body->codelet->cuda ? body->codelet->cuda : codelet->cuda;
        codelet->flags |= body->codelet->flags;
    }
    return address;
}

/* Threads may race to add one. The dictionary keeps the first. */
static PyObject *add_kernel(hp_runtime *runtime, const hp_body *body, PyObject *key)
{
    PyObject *made = kernel_in(runtime, body);
    return made ? PyObject_CallMethod(runtime->kernels, "setdefault", "ON", key, made) : NULL;
}

const heddle_codelet *hp_codelet_in(hp_runtime *runtime, const hp_body *body)
{
    if (body->kernel == Py_None)
        return body->codelet;
    PyObject *key = Py_BuildValue("OK", body->kernel, (unsigned long long)(uintptr_t)body->codelet);
    PyObject *address = key ? Py_XNewRef(PyDict_GetItemWithError(runtime->kernels, key)) : NULL;
    if (!address && !PyErr_Occurred())
        address = add_kernel(runtime, body, key);
    const heddle_codelet *codelet = address ? PyLong_AsVoidPtr(address) : NULL;
    Py_XDECREF(address);
    Py_XDECREF(key);
    return codelet;
}

PyObject *hp_create_kernel(PyObject *module, PyObject *args)
{
    (void)module;
    hp_runtime *runtime;
    heddle_source source = {0};
    heddle_kernel kernel = HEDDLE_INIT(heddle_kernel, .source = &source);
    const char *text;
    Py_ssize_t group[3];
    int launch;
    if (!PyArg_ParseTuple(args, "O!sssO&i(nnn)", hp.runtime, &runtime, &kernel.name, &text, &kernel.options,
                          to_function, &kernel.native, &launch, &group[0], &group[1], &group[2]))
        return NULL;
    source = (heddle_source){.file = kernel.name, .text = text};
    kernel.launch = (uint64_t)launch;
    for (int axis = 0; axis < 3; axis++)
        kernel.group[axis] = (size_t)group[axis];
    if (!hp_enter(runtime))
        return PyErr_Format(hp.error, "the runtime has stopped");
    heddle_codelet *codelet;
    PyThreadState *saved = PyEval_SaveThread();
    int status = heddle_kernel_create(runtime->rt, &kernel, &codelet);
    PyEval_RestoreThread(saved);
    hp_leave(runtime);
    return status ? hp_raise(status) : PyLong_FromVoidPtr(codelet);
}
