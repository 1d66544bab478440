/* The type heddle._core.Task, whose call works out the accesses. Arrays, futures and constants are dealt with
 * here, and anything else in heddle._arguments. */
#include "task.h"

#include "dlpack.h"

#include <math.h>
#include <structmember.h>

/* A call while its arguments are looked at. */
typedef struct draft {
    hp_future *future;
    const hp_body *body;
    Py_ssize_t parameter;
    bool owns_args;    /* the future's tuple is a copy, which may be changed */
    bool needs_values; /* of the futures among the arguments, before the submission */
} draft;

static bool refuse(const draft *call, PyObject *type, const char *problem)
{
    return PyErr_Format(type, "argument %zd of task '%U' %s", call->parameter + 1, call->body->name, problem);
}

static bool add_access(hp_future *future, PyObject *object, int parameter, enum hp_mode mode)
{
    if (future->access_count == future->access_room) {
        hp_access *more = malloc(2 * (size_t)future->access_room * sizeof *more);
        if (!more)
            return PyErr_NoMemory();
        memcpy(more, future->accesses, (size_t)future->access_count * sizeof *more);
        if (future->accesses != future->inline_accesses)
            free(future->accesses);
        future->accesses = more;
        future->access_room *= 2;
    }
    future->accesses[future->access_count++] = (hp_access){Py_NewRef(object), NULL, parameter, mode};
    return true;
}

/* It takes the reference. */
static bool replace_argument(draft *call, PyObject *value)
{
    PyObject *args = call->future->args, *copy = call->owns_args ? args : PyTuple_New(PyTuple_Size(args));
    if (!copy) {
        Py_DECREF(value);
        return false;
    }
    for (Py_ssize_t i = 0; i < PyTuple_Size(args) && copy != args; i++)
        PyTuple_SetItem(copy, i, Py_NewRef(PyTuple_GetItem(args, i)));
    call->future->args = copy;
    call->owns_args = true;
    if (copy != args)
        Py_DECREF(args);
    return PyTuple_SetItem(copy, call->parameter, value) == 0;
}

/* A kernel's last axis has adjacent elements, and each axis before it steps forwards over those after. */
static bool suits_kernels(PyObject *array)
{
    hp_strided at = hp_strided_of(array);
    hp_span span = hp_span_of(&at);
    npy_intp reach = at.element;
    for (int d = at.dims - 1; d >= 0 && span.low != span.high; d--) {
        if (at.extent[d] > 1 && (d == at.dims - 1 ? at.stride[d] != reach : at.stride[d] < reach))
            return false;
        reach += at.stride[d] * (at.extent[d] - 1);
    }
    return true;
}

static bool runs_backwards(PyObject *array)
{
    hp_strided at = hp_strided_of(array);
    return hp_span_of(&at).low < (uintptr_t)at.data;
}

/* `whole` says that the array is the argument itself, and not something in it. */
static bool add_array(draft *call, PyObject *array, enum hp_mode mode, bool whole)
{
    hp_future *future = call->future;
    bool on_device = hp_is_device_array(array);
    bool writable = on_device || PyArray_ISWRITEABLE((PyArrayObject *)array);
    if (mode == HP_UNMARKED)
        mode = writable ? HP_INOUT : HP_IN;
    if (mode != HP_IN && !writable)
        return refuse(call, PyExc_ValueError, "is read-only, and the task would write it");
    if (on_device && !whole)
        return refuse(call, PyExc_TypeError,
                      "has a device array inside it; pass each as an argument of its own");
    char kind = (char)(call->body->native ? call->body->kind_of[call->parameter] : 0);
    if (kind &&
        (!hp_kind_of(array) || hp_kind_of(array) == 'O' || (kind != '*' && kind != hp_kind_of(array))))
        return refuse(call, PyExc_TypeError,
                      "has a dtype or an alignment that the task's native body cannot take");
    if (call->body->kernel != Py_None && !suits_kernels(array)) {
        if (on_device)
            return refuse(call, PyExc_ValueError,
                          "is a device array whose axes are not in C's order, with adjacent elements along "
                          "the last, as the task's kernel needs");
        future->unsuited = (int)call->parameter + 1;
        return false;
    }
    future->has_replicas |= on_device;
    __builtin_prefetch(hp_strided_of(array).extent); /* for finding its view */
    if (call->body->cuda != Py_None &&
        (!whole || !hp_dl_type_of(array).bits || (call->body->forwards_only && runs_backwards(array))))
        future->stays_on_host = true;
    return add_access(future, array, whole ? (int)call->parameter : -1, mode);
}

static bool add_argument(draft *call, PyObject *value, enum hp_mode mode, bool whole);

/* Edges order the tasks that take one future. The program may have its value too, once there is one, so from
 * then on that counts as an argument as well. A value from another runtime is only that. */
static bool add_future(draft *call, hp_future *input, enum hp_mode mode, bool whole)
{
    hp_future *future = call->future;
    bool is_foreign = input->runtime != future->runtime;
    enum hp_mode of_value = mode == HP_UNMARKED ? HP_IN : mode;
    future->has_futures = true;
    if (is_foreign || (call->needs_values && !hp_has_ended(input))) {
        PyObject *value = hp_result(input, INFINITY);
        if (!value)
            return false;
        Py_DECREF(value);
    }
    if (!is_foreign && !add_access(future, (PyObject *)input, -1, of_value))
        return false;
    if (!hp_has_ended(input) || input->status) {
        future->stays_on_host |= mode != HP_UNMARKED;
        return !call->body->native || !input->status || hp_result(input, INFINITY);
    }
    PyObject *value = input->value ? input->value : Py_None;
    if (call->body->native && whole && !replace_argument(call, Py_NewRef(value)))
        return false;
    if (mode == HP_UNMARKED && !call->body->native && !PyArray_Check(value) &&
        !hd_load(input->given_out, relaxed))
        return true;
    return add_argument(call, value, of_value, whole);
}

static bool add_part(draft *call, PyObject *part, enum hp_mode mode, bool whole)
{
    if (PyArray_Check(part) || hp_is_device_array(part))
        return add_array(call, part, mode, whole);
    if (hp_is_future(part))
        return add_future(call, (hp_future *)part, mode, whole);
    return add_access(call->future, part, -1, mode == HP_IN || mode == HP_COMMUTE ? mode : HP_INOUT);
}

static bool add_argument(draft *call, PyObject *value, enum hp_mode mode, bool whole)
{
    if (PyArray_Check(value) ? PyArray_TYPE((PyArrayObject *)value) != NPY_OBJECT : hp_is_future(value))
        return add_part(call, value, mode, whole);
    if (hp_is_constant(value))
        return true;
    PyObject *found = PyObject_CallFunction(hp.expand, "OiiO", value, (int)mode, (int)call->body->native,
                                            call->future->args);
    PyObject *stand_in, *accesses;
    bool added = found && PyArg_ParseTuple(found, "OO!", &stand_in, &PyList_Type, &accesses);
    if (added && stand_in != value && whole)
        added = replace_argument(call, Py_NewRef(stand_in));
    for (Py_ssize_t i = 0; added && i < PyList_Size(accesses); i++) {
        PyObject *part;
        int its_mode;
        added = PyArg_ParseTuple(PyList_GetItem(accesses, i), "Oi", &part, &its_mode) &&
                add_part(call, part, (enum hp_mode)its_mode, whole && part == stand_in);
    }
    Py_XDECREF(found);
    return added;
}

static bool check_native_argument(const draft *call, enum hp_mode mode)
{
    PyObject *value = PyTuple_GetItem(call->future->args, call->parameter);
    if (PyArray_Check(value) || hp_is_device_array(value))
        return true;
    if (mode != HP_UNMARKED)
        return refuse(call, PyExc_TypeError, "must be an array");
    if (PyLong_Check(value) && PyLong_AsLongLong(value) == -1 && PyErr_Occurred())
        return false;
    return PyLong_Check(value) || PyFloat_Check(value) || PyBytes_Check(value) ||
           refuse(call, PyExc_TypeError,
                  "must be an array, an integer, a float or bytes, as its body is native");
}

/* A native body takes Python's own numbers, of the type that a parameter is annotated with. */
static bool convert_number(draft *call)
{
    PyObject *value = PyTuple_GetItem(call->future->args, call->parameter);
    char kind = call->body->kind_of[call->parameter];
    if (PyArray_Check(value) || hp_is_device_array(value) || PyFloat_CheckExact(value))
        return kind != 'i' || !PyFloat_Check(value) || refuse(call, PyExc_TypeError, "must be an integer");
    bool is_real = kind == 'f' || (kind == '*' && PyArray_IsScalar(value, Floating));
    if (!is_real && (PyLong_CheckExact(value) || !(PyIndex_Check(value) || PyArray_IsScalar(value, Bool))))
        return true;
    PyObject *number = is_real ? PyNumber_Float(value) : PyNumber_Long(value);
    return number && replace_argument(call, number);
}

static bool add_arguments(draft *call)
{
    const hp_body *body = call->body;
    for (Py_ssize_t count = PyTuple_Size(call->future->args); call->parameter < count; call->parameter++) {
        enum hp_mode mode =
            (enum hp_mode)body->mode_of[call->parameter < body->count ? call->parameter : body->count];
        PyObject *value = Py_NewRef(PyTuple_GetItem(call->future->args, call->parameter));
        bool added = add_argument(call, value, mode, true);
        Py_DECREF(value);
        if (!added || (body->native && ((mode == HP_UNMARKED && !convert_number(call)) ||
                                        !check_native_argument(call, mode))))
            return false;
    }
    return true;
}

static hp_future *new_future(hp_runtime *runtime, PyObject *args)
{
    hp_future *future = PyObject_GC_New(hp_future, hp.future);
    if (!future)
        return NULL;
    memset(&future->runtime, 0, offsetof(hp_future, inline_accesses) - offsetof(hp_future, runtime));
    future->runtime = (hp_runtime *)Py_NewRef((PyObject *)runtime);
    future->args = Py_NewRef(args);
    future->accesses = future->inline_accesses;
    future->access_room = HP_INLINE_ACCESSES;
    future->has_replicas = runtime->simulated;
    return future;
}

static bool estimate_flops(const hp_task *self, PyObject *args, double *flops)
{
    if (self->flops == Py_None)
        return true;
    PyObject *number =
        PyCallable_Check(self->flops) ? PyObject_Call(self->flops, args, NULL) : Py_NewRef(self->flops);
    *flops = number ? PyFloat_AsDouble(number) : 0;
    Py_XDECREF(number);
    return !PyErr_Occurred();
}

static PyObject *submit(const hp_task *self, const hp_body *body, hp_runtime *runtime, PyObject *args)
{
    double flops = 0;
    hp_future *future = estimate_flops(self, args, &flops) ? new_future(runtime, args) : NULL;
    if (!future)
        return NULL;
    future->body = (hp_body *)Py_NewRef((PyObject *)body);
    future->error_type = body->error == Py_None ? NULL : Py_NewRef(body->error);
    draft call = {.future = future, .body = body, .needs_values = body->native || self->kind == HEDDLE_CUDA};
    if (!add_arguments(&call) ||
        (body->in_python && !(future->context = PyObject_CallNoArgs(hp.copy_context))) ||
        !hp_submit(future, self, body, flops)) {
        PyObject *instead =
            future->unsuited && !PyErr_Occurred()
                ? PyObject_CallMethod((PyObject *)self, "_call_on_copy", "OiO", args, future->unsuited - 1,
                                      PyTuple_GetItem(future->args, future->unsuited - 1))
                : NULL;
        Py_DECREF((PyObject *)future);
        return instead;
    }
    return (PyObject *)future;
}

/* Futures from a block that has ended stand for their values. */
static PyObject *call_plainly(const hp_body *body, PyObject *args)
{
    bool is_plain = true;
    for (Py_ssize_t i = 0; i < PyTuple_Size(args) && is_plain; i++)
        is_plain = PyArray_Check(PyTuple_GetItem(args, i)) || hp_is_constant(PyTuple_GetItem(args, i));
    if (is_plain)
        return PyObject_Call(body->function, args, NULL);
    PyObject *copies = PyList_New(0);
    PyObject *values = copies ? PyObject_CallFunctionObjArgs(hp.resolve, args, Py_None, copies, NULL) : NULL;
    PyObject *result = hp_write_back(values ? PyObject_Call(body->function, values, NULL) : NULL, copies);
    Py_XDECREF(values);
    return result;
}

static PyObject *call_task(hp_task *self, PyObject *given, PyObject *keywords)
{
    if (!self->body || !Py_IS_TYPE((PyObject *)self->body, hp.body) || !self->bind || !self->flops)
        return PyErr_Format(PyExc_TypeError, "make a task with heddle.task");
    hp_body *body = (hp_body *)Py_NewRef((PyObject *)self->body);
    bool is_bound =
        !body->variadic && PyTuple_Size(given) == body->count && (!keywords || !PyDict_Size(keywords));
    PyObject *args = is_bound ? Py_NewRef(given) : PyObject_Call(self->bind, given, keywords);
    PyObject *runtime = !args ? NULL : hp_in_body ? Py_NewRef(Py_None) : PyObject_CallNoArgs(hp.current);
    PyObject *result = NULL;
    if (runtime && runtime != Py_None && !hp_is_closed((hp_runtime *)runtime))
        result = submit(self, body, (hp_runtime *)runtime, args);
    if (args && !result && !PyErr_Occurred())
        result = call_plainly(body, args);
    Py_XDECREF(runtime);
    Py_XDECREF(args);
    Py_DECREF((PyObject *)body);
    return result;
}

static int traverse(hp_task *self, visitproc visit, void *arg)
{
    Py_VISIT(Py_TYPE((PyObject *)self));
    Py_VISIT(self->body);
    Py_VISIT(self->bind);
    Py_VISIT(self->flops);
    return 0;
}

static int clear(hp_task *self)
{
    Py_CLEAR(self->body);
    Py_CLEAR(self->bind);
    Py_CLEAR(self->flops);
    return 0;
}

static void deallocate(hp_task *self)
{
    PyObject_GC_UnTrack(self);
    clear(self);
    hp_free_instance((PyObject *)self);
}

#define MEMBER(name, type)                                \
    {                                                     \
        "_" #name, type, offsetof(hp_task, name), 0, NULL \
    }
static PyMemberDef members[] = {
    MEMBER(body, T_OBJECT_EX),  MEMBER(bind, T_OBJECT_EX), MEMBER(flops, T_OBJECT_EX),
    MEMBER(priority, T_INT),    MEMBER(kind, T_INT),       MEMBER(worker, T_INT),
    MEMBER(least_cores, T_INT), MEMBER(most_cores, T_INT), {0}};
static PyType_Slot slots[] = {HP_SLOT(tp_new, PyType_GenericNew),
                              HP_SLOT(tp_call, call_task),
                              HP_SLOT(tp_dealloc, deallocate),
                              HP_SLOT(tp_traverse, traverse),
                              HP_SLOT(tp_clear, clear),
                              {Py_tp_members, members},
                              {0}};
PyType_Spec hp_task_spec = {"heddle._core.Task", sizeof(hp_task), 0,
                            Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_BASETYPE, slots};
