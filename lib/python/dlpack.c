#include "dlpack.h"

/* DLPack's ABI, version 1. */
enum { DL_CUDA = 2, DL_CUDA_MANAGED = 13, DL_KINDS = 7 };
static const char kind_of_code[DL_KINDS] = {'i', 'u', 'f', 0, 0, 'c', 'b'};

typedef struct dl_tensor {
    void *data;
    int32_t device_type, device, dims;
    hp_dl_type type;
    int64_t *extent, *stride; /* the second in elements, or NULL in C's order */
    uint64_t offset;
} dl_tensor;

typedef struct dl_legacy {
    dl_tensor tensor;
    void *context;
    void (*deleter)(struct dl_legacy *self);
} dl_legacy;

typedef struct dl_versioned {
    uint32_t major, minor;
    void *context;
    void (*deleter)(struct dl_versioned *self);
    uint64_t flags;
    dl_tensor tensor;
} dl_versioned;

static const char LEGACY[] = "dltensor", VERSIONED[] = "dltensor_versioned";

char hp_kind_of(PyObject *array)
{
    if (hp_is_device_array(array)) {
        uint8_t code = ((hp_device_array *)array)->type.code;
        return (char)(code < DL_KINDS ? kind_of_code[code] : 0);
    }
    return (char)(PyArray_ISBEHAVED_RO((PyArrayObject *)array) ? PyArray_DESCR((PyArrayObject *)array)->kind
                                                               : 0);
}

hp_dl_type hp_dl_type_of(PyObject *array)
{
    if (hp_is_device_array(array))
        return ((hp_device_array *)array)->type;
    char kind = hp_kind_of(array);
    const char *known = kind ? memchr(kind_of_code, kind, DL_KINDS) : NULL;
    hp_strided at = hp_strided_of_ndarray(array);
    bool fits = known && at.element <= (kind == 'c' ? 16 : 8);
    for (int d = 0; d < at.dims && fits; d++)
        fits = at.stride[d] % at.element == 0;
    return fits ? (hp_dl_type){(uint8_t)(known - kind_of_code), (uint8_t)(8 * at.element), 1}
                : (hp_dl_type){0};
}

static hp_device_array *new_device_array(const hp_strided *at, hp_dl_type type)
{
    hp_device_array *self = (hp_device_array *)PyType_GenericAlloc(hp.device_array, 0);
    if (!self)
        return NULL;
    self->at = *at;
    self->at.extent = memcpy(self->sizes, at->extent, (size_t)at->dims * sizeof *at->extent);
    self->at.stride = memcpy(self->sizes + NPY_MAXDIMS, at->stride, (size_t)at->dims * sizeof *at->stride);
    self->type = type;
    return self;
}

static PyArray_Descr *dtype_of(PyObject *array)
{
    if (!hp_is_device_array(array))
        return (PyArray_Descr *)Py_NewRef((PyObject *)PyArray_DESCR((PyArrayObject *)array));
    if (!hp_kind_of(array))
        return (void *)PyErr_Format(PyExc_TypeError, "NumPy has no type for this device array's elements");
    PyArray_Descr *dtype = NULL;
    PyObject *name = PyUnicode_FromFormat("%c%zd", hp_kind_of(array), hp_strided_of(array).element);
    if (name)
        PyArray_DescrConverter(name, &dtype);
    Py_XDECREF(name);
    return dtype;
}

PyObject *hp_replica_of(PyObject *array, const hp_strided *at, void *stream)
{
    if (at->device == HP_ON_HOST) {
        PyArray_Descr *dtype = dtype_of(array);
        return dtype ? PyArray_NewFromDescr(&PyArray_Type, dtype, at->dims, at->extent, at->stride, at->data,
                                            NPY_ARRAY_WRITEABLE, NULL)
                     : NULL;
    }
    hp_device_array *replica = new_device_array(at, hp_dl_type_of(array));
    if (replica)
        replica->stream = stream;
    return (PyObject *)replica;
}

/* The capsule is not marked as used, so its own destructor lets go of the memory. */
static PyObject *import_array(PyTypeObject *type, PyObject *args, PyObject *keywords)
{
    (void)type, (void)keywords;
    PyObject *source, *capsule, *root = NULL;
    if (!PyArg_ParseTuple(args, "OO|O!", &source, &capsule, hp.device_array, &root))
        return NULL;
    const dl_tensor *tensor = PyCapsule_GetPointer(capsule, LEGACY);
    if (!tensor)
        return NULL;
    if (tensor->device_type != DL_CUDA && tensor->device_type != DL_CUDA_MANAGED)
        return PyErr_Format(PyExc_TypeError, "an array of DLPack's device type %d is not in CUDA memory",
                            tensor->device_type);
    if (tensor->dims > NPY_MAXDIMS || tensor->type.lanes != 1 || !tensor->type.bits || tensor->type.bits % 8)
        return PyErr_Format(PyExc_TypeError,
                            "a device array needs elements of whole bytes, in at most %d dimensions",
                            NPY_MAXDIMS);
    npy_intp extent[NPY_MAXDIMS], stride[NPY_MAXDIMS], element = tensor->type.bits / 8, dense = 1;
    for (int d = tensor->dims - 1; d >= 0; dense *= extent[d--]) {
        extent[d] = tensor->extent[d];
        stride[d] = element * (tensor->stride ? tensor->stride[d] : dense);
    }
    hp_strided at = {
        (char *)tensor->data + tensor->offset, extent, stride, element, tensor->dims, tensor->device};
    hp_device_array *self = new_device_array(&at, tensor->type);
    if (self) {
        self->source = Py_NewRef(source);
        self->capsule = Py_NewRef(capsule);
        self->root = (hp_device_array *)Py_XNewRef(root);
    }
    return (PyObject *)self;
}

static void deallocate(PyObject *object)
{
    hp_device_array *self = (hp_device_array *)object;
    Py_XDECREF(self->capsule);
    Py_XDECREF(self->source);
    Py_XDECREF((PyObject *)self->root);
    hp_free_instance(object);
}

/* What a consumer gets owns no Python object, so it may be deleted on any thread and at any time. */
typedef struct exported {
    union {
        dl_legacy legacy;
        dl_versioned versioned;
    } as;
    int64_t sizes[];
} exported;

static void delete_legacy(dl_legacy *self)
{
    free(self);
}

static void delete_versioned(dl_versioned *self)
{
    free(self);
}

/* A consumer renames the capsule as it takes over. */
static void delete_if_unused(PyObject *capsule)
{
    if (PyCapsule_IsValid(capsule, LEGACY) || PyCapsule_IsValid(capsule, VERSIONED))
        free(PyCapsule_GetPointer(capsule, PyCapsule_GetName(capsule)));
}

static PyObject *device_of(hp_device_array *self, PyObject *unused)
{
    (void)unused;
    return Py_BuildValue("ii", DL_CUDA, self->at.device);
}

/* Only the lane's stream is ordered after the copies in and before the copies out. -1 asks for no order. */
static bool can_export(hp_device_array *self, PyObject *stream, PyObject *device, int copy)
{
    int type = DL_CUDA, ordinal = self->at.device;
    long long number = stream == Py_None ? 1 : PyLong_AsLongLong(stream);
    if (PyErr_Occurred() || (device != Py_None && !PyArg_ParseTuple(device, "ii", &type, &ordinal)))
        return false;
    if (copy || type != DL_CUDA || ordinal != self->at.device)
        PyErr_SetString(PyExc_BufferError, "a task's array is lent where it is, and cannot be copied");
    else if (number != -1 && number != (long long)(uintptr_t)self->stream)
        PyErr_SetString(PyExc_BufferError,
                        "a task's array must be used on the stream that its body is given");
    return !PyErr_Occurred();
}

static PyObject *export_array(hp_device_array *self, PyObject *args, PyObject *keywords)
{
    static const char *const names[] = {"stream", "max_version", "dl_device", "copy", NULL};
    PyObject *stream = Py_None, *version = Py_None, *device = Py_None;
    int copy = 0, major = 0, minor;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "|$OOOp", (char **)names, &stream, &version, &device,
                                     &copy) ||
        (version != Py_None && !PyArg_ParseTuple(version, "ii", &major, &minor)) ||
        !can_export(self, stream, device, copy))
        return NULL;
    const hp_strided *at = &self->at;
    exported *made = malloc(sizeof *made + 2 * (size_t)at->dims * sizeof *made->sizes);
    if (!made)
        return PyErr_NoMemory();
    dl_tensor tensor = {
        at->data, DL_CUDA, at->device, at->dims, self->type, made->sizes, made->sizes + at->dims, 0};
    hp_span span = hp_span_of(at);
    bool is_empty = span.low == span.high;
    for (int d = 0; d < at->dims; d++) { /* a sign that means nothing could still upset PyTorch */
        tensor.extent[d] = at->extent[d];
        tensor.stride[d] =
            is_empty || at->extent[d] == 1 ? labs(at->stride[d]) / at->element : at->stride[d] / at->element;
    }
    if (major >= 1)
        made->as.versioned = (dl_versioned){.major = 1, .deleter = delete_versioned, .tensor = tensor};
    else
        made->as.legacy = (dl_legacy){.tensor = tensor, .deleter = delete_legacy};
    PyObject *capsule = PyCapsule_New(made, major >= 1 ? VERSIONED : LEGACY, delete_if_unused);
    if (!capsule)
        free(made);
    return capsule;
}

static PyObject *overlaps(hp_device_array *self, PyObject *other)
{
    if (!hp_is_device_array(other))
        Py_RETURN_FALSE;
    return PyBool_FromLong(hp_spans_meet(hp_span_of(&self->at), hp_span_of(&((hp_device_array *)other)->at)));
}

static PyMethodDef methods[] = {{"__dlpack__", HP_METHOD(export_array), METH_VARARGS | METH_KEYWORDS, NULL},
                                {"__dlpack_device__", HP_METHOD(device_of), METH_NOARGS, NULL},
                                {"overlaps", HP_METHOD(overlaps), METH_O, NULL},
                                {0}};
static PyType_Slot slots[] = {
    HP_SLOT(tp_new, import_array), HP_SLOT(tp_dealloc, deallocate), {Py_tp_methods, methods}, {0}};
PyType_Spec hp_device_array_spec = {"heddle._core.DeviceArray", sizeof(hp_device_array), 0,
                                    Py_TPFLAGS_DEFAULT, slots};
