#include "arrays.h"

/* The six begin alike. */
typedef struct starpu_variable_interface array_head;

hd_sp_array hd_sp_read_array(const void *interface)
{
    const array_head *head = interface;
    const struct starpu_vector_interface *v = interface;
    const struct starpu_matrix_interface *m = interface;
    const struct starpu_block_interface *b = interface;
    const struct starpu_tensor_interface *t = interface;
    const struct starpu_ndim_interface *d = interface;
    hd_sp_array a;
    switch (head->id) {
    case STARPU_VARIABLE_INTERFACE_ID:
        a = (hd_sp_array){.elemsize = head->elemsize, .dims = 1, .n = {1}, .ld = {1}};
        break;
    case STARPU_VECTOR_INTERFACE_ID:
        a = (hd_sp_array){.elemsize = v->elemsize,
                          .allocsize = v->allocsize,
                          .dims = 1,
                          .slice_base = v->slice_base,
                          .n = {v->nx},
                          .ld = {1}};
        break;
    case STARPU_MATRIX_INTERFACE_ID:
        a = (hd_sp_array){.elemsize = m->elemsize,
                          .allocsize = m->allocsize,
                          .dims = 2,
                          .n = {m->nx, m->ny},
                          .ld = {1, m->ld}};
        break;
    case STARPU_BLOCK_INTERFACE_ID:
        a = (hd_sp_array){
            .elemsize = b->elemsize, .dims = 3, .n = {b->nx, b->ny, b->nz}, .ld = {1, b->ldy, b->ldz}};
        break;
    case STARPU_TENSOR_INTERFACE_ID:
        a = (hd_sp_array){.elemsize = t->elemsize,
                          .dims = 4,
                          .n = {t->nx, t->ny, t->nz, t->nt},
                          .ld = {1, t->ldy, t->ldz, t->ldt}};
        break;
    case STARPU_NDIM_INTERFACE_ID:
        if (d->ndim > HEDDLE_MAX_DIMS)
            hd_sp_die("an array has %zu dimensions, and the most is %d", d->ndim, HEDDLE_MAX_DIMS);
        a = (hd_sp_array){.elemsize = d->elemsize, .dims = (uint32_t)d->ndim};
        for (uint32_t i = 0; i < a.dims; i++) {
            a.n[i] = d->nn[i];
            a.ld[i] = d->ldn ? d->ldn[i] : 0;
        }
        break;
    default:
        hd_sp_die("interface %d is used as a dense array, which it is not", head->id);
    }
    a.ptr = head->ptr;
    a.dev_handle = head->dev_handle;
    a.offset = head->offset;
    if (a.allocsize <= hd_sp_array_bytes(&a))
        a.allocsize = 0;
    return a;
}

void hd_sp_write_array(void *interface, const hd_sp_array *a)
{
    array_head *head = interface;
    struct starpu_ndim_interface *d = interface;
    enum starpu_data_interface_id id = head->id;
    size_t bytes = a->allocsize ? a->allocsize : hd_sp_array_bytes(a);
    if (id != STARPU_NDIM_INTERFACE_ID && a->n[0] > 1 && a->ld[0] != 1)
        hd_sp_die("only an n-dimensional array can have gaps along its first dimension");
#define WRITE(kind, ...)                                                                \
    *(struct starpu_##kind##_interface *)interface = (struct starpu_##kind##_interface) \
    {                                                                                   \
        id, a->ptr, a->dev_handle, a->offset, __VA_ARGS__                               \
    }
    if (id == STARPU_VARIABLE_INTERFACE_ID) /* OpenCL codelets take a variable's buffer from its `ptr` */
        WRITE(variable, a->elemsize), head->ptr = a->ptr || a->offset ? a->ptr : a->dev_handle;
    else if (id == STARPU_VECTOR_INTERFACE_ID)
        WRITE(vector, a->n[0], a->elemsize, a->slice_base, bytes);
    else if (id == STARPU_MATRIX_INTERFACE_ID)
        WRITE(matrix, a->n[0], a->n[1], a->ld[1], a->elemsize, bytes);
    else if (id == STARPU_BLOCK_INTERFACE_ID)
        WRITE(block, a->n[0], a->n[1], a->n[2], a->ld[1], a->ld[2], a->elemsize);
    else if (id == STARPU_TENSOR_INTERFACE_ID)
        WRITE(tensor, a->n[0], a->n[1], a->n[2], a->n[3], a->ld[1], a->ld[2], a->ld[3], a->elemsize);
    else
        WRITE(ndim, bytes, memcpy(d->nn, a->n, a->dims * sizeof *a->n),
              memcpy(d->ldn, a->ld, a->dims * sizeof *a->ld), a->dims, a->elemsize);
#undef WRITE
}

void *hd_sp_make_array(hd_sp_any_array *room, enum starpu_data_interface_id id, const hd_sp_array *array)
{
    room->as.ndim = (struct starpu_ndim_interface){.id = id, .nn = room->nn, .ldn = room->ldn};
    hd_sp_write_array(&room->as, array);
    return &room->as;
}

size_t hd_sp_array_bytes(const hd_sp_array *array)
{
    size_t bytes = array->elemsize;
    for (uint32_t i = 0; i < array->dims; i++)
        bytes *= array->n[i];
    return bytes;
}

size_t hd_sp_array_span(const hd_sp_array *array)
{
    size_t last = 0;
    for (uint32_t i = 0; i < array->dims; i++)
        last += (array->n[i] - (size_t)1) * array->ld[i];
    return hd_sp_array_bytes(array) ? (last + 1) * array->elemsize : 0;
}

hd_sp_array hd_sp_dense(hd_sp_array array)
{
    array.ptr = array.dev_handle = array.offset = 0;
    for (uint32_t i = 0; i < array.dims; i++)
        array.ld[i] = i ? array.ld[i - 1] * array.n[i - 1] : 1;
    return array;
}

void hd_sp_advance(hd_sp_array *array, size_t bytes)
{
    if (array->ptr)
        array->ptr += bytes;
    if (array->ptr || array->dev_handle)
        array->offset += bytes;
}

bool hd_sp_tensor_from(const hd_sp_array *array, heddle_tensor *tensor)
{
    *tensor = (heddle_tensor){
        .element_size = array->elemsize, .dims = array->dims ? array->dims : 1, .extent = {1}, .stride = {1}};
    size_t least = 1, span = 1;
    for (uint32_t i = 0; i < array->dims; i++) {
        /* Programs leave any stride on a dimension of one element. */
        size_t stride = array->n[i] > 1 || array->ld[i] > least ? array->ld[i] : least;
        if (stride < span)
            return false;
        tensor->extent[i] = array->n[i];
        tensor->stride[i] = (ptrdiff_t)stride;
        least = stride * array->n[i];
        span += stride * (array->n[i] - (size_t)1);
    }
    return hd_sp_array_bytes(array) && !array->allocsize;
}

void hd_sp_locate(hd_sp_array *array, const heddle_tensor *replica)
{
    array->ptr = (uintptr_t)replica->ptr;
    array->dev_handle = replica->ptr ? array->ptr : (uintptr_t)replica->buffer;
    array->offset = replica->ptr ? 0 : replica->offset;
    for (uint32_t i = 0; i < array->dims; i++) {
        uint32_t least = i ? array->ld[i - 1] * array->n[i - 1] : 1; /* BLAS asks this even of one column */
        array->ld[i] = array->n[i] > 1 ? (uint32_t)replica->stride[i] : least;
    }
}
