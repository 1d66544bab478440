/* Where an array's elements are, whether NumPy or DLPack described it. */
#ifndef HP_STRIDED_H
#define HP_STRIDED_H

#include "extension.h"

enum { HP_ON_HOST = -1 };

/* It points into the array that it describes. */
typedef struct hp_strided {
    char *data;
    const npy_intp *extent, *stride; /* the second in bytes */
    npy_intp element;
    int dims;
    int device; /* a CUDA ordinal, or HP_ON_HOST */
} hp_strided;

typedef struct hp_span {
    uintptr_t low, high; /* the second is past the end, and equals the first if there are no elements */
} hp_span;

static inline hp_strided hp_strided_of_ndarray(PyObject *object)
{
    PyArrayObject *array = (PyArrayObject *)object;
    return (hp_strided){PyArray_BYTES(array),    PyArray_DIMS(array), PyArray_STRIDES(array),
                        PyArray_ITEMSIZE(array), PyArray_NDIM(array), HP_ON_HOST};
}

static inline hp_span hp_span_of(const hp_strided *array)
{
    uintptr_t start = (uintptr_t)array->data;
    hp_span span = {start, start + (uintptr_t)array->element};
    for (int d = 0; d < array->dims; d++) {
        if (!array->extent[d])
            return (hp_span){start, start};
        *(array->stride[d] < 0 ? &span.low : &span.high) +=
            (uintptr_t)(array->stride[d] * (array->extent[d] - 1));
    }
    return span;
}

static inline bool hp_spans_meet(hp_span a, hp_span b)
{
    return a.low < b.high && b.low < a.high;
}

#endif
