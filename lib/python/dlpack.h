/* Arrays in CUDA memory, which come from CuPy or PyTorch and go to them through DLPack, with no copy. */
#ifndef HP_DLPACK_H
#define HP_DLPACK_H

#include "strided.h"

typedef struct hp_dl_type {
    uint8_t code, bits;
    uint16_t lanes;
} hp_dl_type;

typedef struct hp_device_array {
    PyObject ob_base;
    hp_strided at;
    hp_dl_type type;
    PyObject *source;             /* the program's array; NULL for a replica that a body is lent */
    PyObject *capsule;            /* which keeps the source's memory */
    struct hp_device_array *root; /* the array that the source is a view of, or NULL */
    void *stream;                 /* of a replica: the only one that may use it */
    npy_intp sizes[2 * NPY_MAXDIMS];
} hp_device_array;

extern PyType_Spec hp_device_array_spec;

static inline bool hp_is_device_array(PyObject *object)
{
    return Py_IS_TYPE(object, hp.device_array);
}

/* These take an ndarray or a device array. */
static inline hp_strided hp_strided_of(PyObject *array)
{
    return hp_is_device_array(array) ? ((hp_device_array *)array)->at : hp_strided_of_ndarray(array);
}
/* It has no bits if DLPack has no such type. */
hp_dl_type hp_dl_type_of(PyObject *array);
/* As a dtype's `kind`, or 0 unless its elements are aligned and in the machine's byte order. */
char hp_kind_of(PyObject *array);
/* The array's counterpart in other memory: an ndarray on the host, and otherwise a device array. */
PyObject *hp_replica_of(PyObject *array, const hp_strided *at, void *stream);

#endif
