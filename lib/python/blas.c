#include "blas.h"

#include <limits.h>

/* Fortran's arguments are all addresses, so one type serves both precisions. */
typedef const void *ref;
static struct routines {
    void (*gemm)(ref, ref, ref, ref, ref, ref, ref, ref, ref, ref, ref, void *, ref);
    void (*syrk)(ref, ref, ref, ref, ref, ref, ref, ref, void *, ref);
    void (*trsm)(ref, ref, ref, ref, ref, ref, ref, ref, ref, void *, ref);
    void (*potrf)(ref, ref, void *, ref, int *);
    void (*getrf)(ref, ref, void *, ref, int *, int *);
} routines[2]; /* single precision, and double */

/* An argument, and the same as BLAS takes it: by columns, and perhaps transposed. */
typedef struct matrix {
    char *start;
    int rows, cols;
    ptrdiff_t down, across; /* in elements */
    void *data;             /* `start`, or a copy */
    int ld;
    bool flipped; /* `data` holds the transpose */
} matrix;

/* The inputs, and last the matrix that is written. */
typedef struct operands {
    const struct routines *call;
    size_t element;
    int count;
    matrix of[3];
} operands;

typedef union scalar {
    float single;
    double twice;
} scalar;

static scalar scalar_of(heddle_call *call, int index, const operands *all)
{
    double value = heddle_double_of(call, index);
    return all->element == sizeof(float) ? (scalar){.single = (float)value} : (scalar){.twice = value};
}

static bool lies_by_columns(matrix *m, bool flipped)
{
    int length = flipped ? m->cols : m->rows, lines = flipped ? m->rows : m->cols;
    ptrdiff_t along = flipped ? m->across : m->down, apart = flipped ? m->down : m->across;
    if ((length > 1 && along != 1) || (lines > 1 && length && (apart < length || apart > INT_MAX)))
        return false;
    m->data = m->start;
    m->flipped = flipped;
    m->ld = lines > 1 && length ? (int)apart : length > 1 ? length : 1;
    return true;
}

/* Tiles of one matrix interleave, so comparing their ranges is not enough. `a` and `b` lie by columns. */
static bool may_overlap(const matrix *a, const matrix *b, size_t element)
{
    if ((uintptr_t)a->data > (uintptr_t)b->data)
        return may_overlap(b, a, element);
    size_t ahead = ((uintptr_t)b->data - (uintptr_t)a->data) / element, ld = (size_t)a->ld;
    size_t length = (size_t)(a->flipped ? a->cols : a->rows),
           lines = (size_t)(a->flipped ? a->rows : a->cols);
    if (!length || !lines || ahead >= (lines - 1) * ld + length)
        return false;
    return a->ld != b->ld || ahead % ld < length ||
           ahead % ld + (size_t)(b->flipped ? b->cols : b->rows) > ld;
}

static void copy(const matrix *m, size_t element, bool back)
{
    for (ptrdiff_t j = 0; j < m->cols; j++)
        for (ptrdiff_t i = 0; i < m->rows; i++) {
            char *there = m->start + (i * m->down + j * m->across) * (ptrdiff_t)element;
            char *here = (char *)m->data + (i + j * m->ld) * (ptrdiff_t)element;
            char *to = back ? there : here, *from = back ? here : there;
            if (element == sizeof(float))
                memcpy(to, from, sizeof(float));
            else
                memcpy(to, from, sizeof(double));
        }
}

static int pack(matrix *m, size_t element)
{
    void *room = malloc((size_t)m->rows * (size_t)m->cols * element + 1);
    if (!room)
        return heddle_fail(HEDDLE_NO_MEMORY, "out of memory for a copy of a %d x %d matrix", m->rows,
                           m->cols);
    *m = (matrix){m->start, m->rows, m->cols, m->down, m->across, room, m->rows ? m->rows : 1, false};
    copy(m, element, false);
    return 0;
}

/* Gives `status` back. */
static int close_operands(operands *all, int status)
{
    for (int i = 0; i < all->count; i++) {
        matrix *m = &all->of[i];
        if (m->data == m->start)
            continue;
        if (i == all->count - 1 && m->data)
            copy(m, all->element, true);
        free(m->data);
    }
    return status;
}

/* A view that BLAS cannot take is copied, and so is an input that overlaps the output, as NumPy would do. */
static int open_operands(heddle_call *call, int count, bool may_flip, operands *all)
{
    *all = (operands){.element = heddle_tensor_of(call, 0).element_size, .count = count};
    all->call = &routines[all->element == sizeof(double)];
    for (int i = 0; i < count; i++) {
        heddle_tensor t = heddle_tensor_of(call, i);
        if (t.dims != 2 || t.extent[0] > INT_MAX || t.extent[1] > INT_MAX || t.element_size != all->element ||
            (t.element_size != sizeof(float) && t.element_size != sizeof(double)))
            return heddle_fail(HEDDLE_BAD_ARGUMENT,
                               "its arrays must be matrices, all of float32 or all of float64");
        all->of[i] =
            (matrix){t.ptr, (int)t.extent[1], (int)t.extent[0], t.stride[1], t.stride[0], NULL, 0, false};
    }
    matrix *output = &all->of[count - 1];
    for (int i = count - 1; i >= 0; i--) {
        matrix *m = &all->of[i];
        bool fits = lies_by_columns(m, false) || (may_flip && lies_by_columns(m, true));
        if ((!fits || (m != output && may_overlap(m, output, all->element))) && pack(m, all->element))
            return close_operands(all, HEDDLE_NO_MEMORY);
    }
    return 0;
}

static int refuse_shapes(operands *all)
{
    char shapes[96] = "";
    for (int i = 0; i < all->count; i++)
        snprintf(shapes + strlen(shapes), sizeof shapes - strlen(shapes), " (%d, %d)", all->of[i].rows,
                 all->of[i].cols);
    return close_operands(all, heddle_fail(HEDDLE_BAD_ARGUMENT, "these shapes do not fit:%s", shapes));
}

static const char *transposed_if(bool condition)
{
    return condition ? "T" : "N";
}

static const char *triangle_of(const matrix *m, bool lower)
{
    return lower != m->flipped ? "L" : "U";
}

/* gemm(a, b, c, alpha, beta). For a flipped `c` it works out the transpose, b' a'. */
static int gemm(heddle_call *call)
{
    operands all;
    int status = open_operands(call, 3, true, &all);
    if (status)
        return status;
    const matrix *a = &all.of[0], *b = &all.of[1], *c = &all.of[2];
    if (a->rows != c->rows || b->cols != c->cols || a->cols != b->rows)
        return refuse_shapes(&all);
    scalar alpha = scalar_of(call, 3, &all), beta = scalar_of(call, 4, &all);
    const matrix *left = c->flipped ? b : a, *right = c->flipped ? a : b;
    all.call->gemm(transposed_if(left->flipped != c->flipped), transposed_if(right->flipped != c->flipped),
                   c->flipped ? &c->cols : &c->rows, c->flipped ? &c->rows : &c->cols, &a->cols, &alpha,
                   left->data, &left->ld, right->data, &right->ld, &beta, c->data, &c->ld);
    return close_operands(&all, 0);
}

/* syrk(a, c, alpha, beta, lower) */
static int syrk(heddle_call *call)
{
    operands all;
    int status = open_operands(call, 2, true, &all);
    if (status)
        return status;
    const matrix *a = &all.of[0], *c = &all.of[1];
    if (a->rows != c->rows || c->rows != c->cols)
        return refuse_shapes(&all);
    scalar alpha = scalar_of(call, 2, &all), beta = scalar_of(call, 3, &all);
    all.call->syrk(triangle_of(c, heddle_int_of(call, 4)), transposed_if(a->flipped), &c->rows, &a->cols,
                   &alpha, a->data, &a->ld, &beta, c->data, &c->ld);
    return close_operands(&all, 0);
}

/* trsm(a, b, alpha, lower, unit). For a flipped `b` it solves x' a' = b'. */
static int trsm(heddle_call *call)
{
    operands all;
    int status = open_operands(call, 2, true, &all);
    if (status)
        return status;
    const matrix *a = &all.of[0], *b = &all.of[1];
    if (a->rows != a->cols || a->cols != b->rows)
        return refuse_shapes(&all);
    scalar alpha = scalar_of(call, 2, &all);
    all.call->trsm(b->flipped ? "R" : "L", triangle_of(a, heddle_int_of(call, 3)),
                   transposed_if(a->flipped != b->flipped), heddle_int_of(call, 4) ? "U" : "N",
                   b->flipped ? &b->cols : &b->rows, b->flipped ? &b->rows : &b->cols, &alpha, a->data,
                   &a->ld, b->data, &b->ld);
    return close_operands(&all, 0);
}

/* potrf(a, lower) */
static int potrf(heddle_call *call)
{
    operands all;
    int status = open_operands(call, 1, true, &all), info = 0;
    if (status)
        return status;
    const matrix *a = &all.of[0];
    if (a->rows != a->cols)
        return refuse_shapes(&all);
    all.call->potrf(triangle_of(a, heddle_int_of(call, 1)), &a->rows, a->data, &a->ld, &info);
    return close_operands(
        &all, info
                  ? heddle_fail(HEDDLE_FAILED, "the leading minor of order %d is not positive definite", info)
                  : 0);
}

/* getrf(a, pivots) */
static int getrf(heddle_call *call)
{
    operands all;
    int status = open_operands(call, 1, false, &all), info = 0;
    if (status)
        return status;
    const matrix *a = &all.of[0];
    heddle_tensor pivots = heddle_tensor_of(call, 1);
    size_t steps = (size_t)(a->rows < a->cols ? a->rows : a->cols);
    if (pivots.dims != 1 || pivots.element_size != sizeof(int) || pivots.extent[0] != steps ||
        (steps > 1 && pivots.stride[0] != 1))
        return close_operands(
            &all, heddle_fail(HEDDLE_BAD_ARGUMENT, "its pivots must be %zu consecutive int32", steps));
    all.call->getrf(&a->rows, &a->cols, a->data, &a->ld, pivots.ptr, &info);
    for (size_t i = 0; i < steps; i++)
        ((int *)pivots.ptr)[i]--;
    return close_operands(&all, info ? heddle_fail(HEDDLE_FAILED, "pivot %d is zero", info - 1) : 0);
}

static double rows_of(const heddle_call *call, int index)
{
    return (double)heddle_tensor_of(call, index).extent[1];
}

static double cols_of(const heddle_call *call, int index)
{
    return (double)heddle_tensor_of(call, index).extent[0];
}

static double gemm_flops(const heddle_call *call)
{
    return 2 * rows_of(call, 0) * cols_of(call, 0) * cols_of(call, 1);
}

static double syrk_flops(const heddle_call *call)
{
    return rows_of(call, 0) * rows_of(call, 0) * cols_of(call, 0);
}

static double trsm_flops(const heddle_call *call)
{
    return rows_of(call, 0) * rows_of(call, 0) * cols_of(call, 1);
}

static double potrf_flops(const heddle_call *call)
{
    return syrk_flops(call) / 3;
}

static double getrf_flops(const heddle_call *call)
{
    double rows = rows_of(call, 0), cols = cols_of(call, 0), least = rows < cols ? rows : cols;
    return least * least * (rows + cols - least - least / 3);
}

static bool link_routine(PyObject *capsules, const char *name, size_t offset)
{
    for (int twice = 0; twice < 2; twice++) {
        char full[16];
        snprintf(full, sizeof full, "%c%s", "sd"[twice], name);
        PyObject *capsule = PyMapping_GetItemString(capsules, full);
        void *address = capsule ? PyCapsule_GetPointer(capsule, PyCapsule_GetName(capsule)) : NULL;
        Py_XDECREF(capsule);
        if (!address)
            return false;
        memcpy((char *)&routines[twice] + offset, &address, sizeof address);
    }
    return true;
}

PyObject *hp_link_blas(PyObject *module, PyObject *capsules)
{
    (void)module;
#define LINK(name) link_routine(capsules, #name, offsetof(struct routines, name))
#define TASK(name) #name, (unsigned long long)(uintptr_t)(name), (unsigned long long)(uintptr_t)name##_flops
    if (!LINK(gemm) || !LINK(syrk) || !LINK(trsm) || !LINK(potrf) || !LINK(getrf))
        return NULL;
    return Py_BuildValue("{s(KK)s(KK)s(KK)s(KK)s(KK)}", TASK(gemm), TASK(syrk), TASK(trsm), TASK(potrf),
                         TASK(getrf));
}
