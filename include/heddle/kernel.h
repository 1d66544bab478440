/* Kernels that are written once, in a subset of OpenCL C, and run on CPU workers, CUDA and OpenCL.
 *
 *     #include <heddle/kernel_language.h>
 *
 *     HEDDLE_KERNEL(axpy, (__global const double *x, __global double *y, double a), {
 *         size_t i = get_global_id(0);
 *         y[i] += a * x[i];
 *     })
 *     ...
 *     heddle_codelet *codelet;
 *     heddle_kernel_create(rt, &(heddle_kernel)HEDDLE_KERNEL_OF(axpy), &codelet);
 *     HEDDLE_SUBMIT(rt, codelet, heddle_read(x), heddle_update(y), heddle_double(2.0));
 *
 * A task's accesses and values go to the kernel's parameters, in order:
 *
 *     __global T *        any access but heddle_read(), to elements of T's size; `void` takes any size
 *     __global const T *  any access but heddle_write(), likewise
 *     __local T *         heddle_int(), the number of elements for each group
 *     an integer          heddle_int(), within its range
 *     float or double     heddle_double()
 *     a short vector      heddle_bytes() of its size; likewise a complex number of <heddle/kernel_complex.h>
 *
 * An integer parameter that is named after an earlier pointer `x` takes no argument. Heddle fills it from
 * the view: x_rows, x_cols, x_layers, x_ld, x_plane, x_first_row, x_first_col or x_first_layer. A kernel
 * with no x_ld or x_plane takes x to have no padding there, and a worker that would see some refuses it.
 *
 * An object of a user's layout arrives as its packed image, which a CPU worker makes for each task. A kernel
 * avoids that copy by declaring x_packed: it is 1 where x is the image, and 0 where x is the object. */
#ifndef HEDDLE_KERNEL_H
#define HEDDLE_KERNEL_H

#include <heddle.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Source text or a compiled image, in memory or in a file. */
typedef struct heddle_source {
    const char *file; /* read if `text` is NULL; otherwise only named in messages, and may be NULL */
    const void *text;
    size_t bytes; /* 0 if `text` ends with a zero byte */
    size_t line;  /* where `text` begins in `file`; 0 is the start */
} heddle_source;

/* The loop over a kernel's items that HEDDLE_KERNEL() or HEDDLE_NATIVE() has the C compiler build.
 * `arguments` points at the value of each parameter, and `aliased` says whether two are one datum. */
typedef struct heddle_native {
    void (*run)(void *const *arguments, const size_t range[3], const size_t group[3], bool aliased);
    const char *parameters; /* as they were written, to be checked against the source */
} heddle_native;

enum heddle_launch {
    HEDDLE_RANGE,  /* exactly one item for each point of the range, in groups that Heddle tunes */
    HEDDLE_SINGLE, /* one item */
    HEDDLE_GROUPS  /* groups of `group` items, as many as cover the range; allows local memory and barriers */
};

typedef struct heddle_kernel {
    size_t size;
    const char *name; /* of the __kernel function, and of the codelet */
    const heddle_source *source;
    const heddle_native *native;  /* without it, CPU workers refuse the kernel */
    const heddle_source *helpers; /* optional text that goes before `source` */
    const char *options;          /* -DNAME=VALUE and the like, for the devices' compilers */

    uint64_t launch; /* a heddle_launch */
    size_t group[3]; /* for HEDDLE_GROUPS; 0 counts as 1 */
    /* The range is the rows, columns and layers of the first datum that the task writes, leaving aside
     * reductions and scratch; failing that, of its first datum. `range`, a question like those of a
     * codelet, is given that default and may change it. */
    void (*range)(const heddle_call *call, size_t range[3]);

    /* Optional overrides, told apart by their content: CUDA C++, PTX or a cubin; OpenCL C or SPIR-V. `source`
     * then need only declare the kernel. doc/kernels.md gives the parameters that each form receives. */
    const heddle_source *cuda, *opencl;
} heddle_kernel;

/* HEDDLE_KERNEL_OF(name, fields...) describes the kernel that HEDDLE_KERNEL(name, ...) defined. C++
 * gives only the name, and then assigns any other fields. */
#ifdef __cplusplus
#define HEDDLE_KERNEL_OF(kernel) heddle_kernel_of(#kernel, &kernel##_source, &kernel##_native)
constexpr heddle_kernel heddle_kernel_of(const char *name, const heddle_source *source,
                                         const heddle_native *native)
{
    heddle_kernel kernel = HEDDLE_INIT(heddle_kernel, );
    kernel.name = name;
    kernel.source = source;
    kernel.native = native;
    return kernel;
}
#else
#define HEDDLE_KERNEL_OF(...) HEDDLE_KERNEL_FIELDS(__VA_ARGS__, )
#define HEDDLE_KERNEL_FIELDS(kernel, ...)                                                               \
    HEDDLE_INIT(heddle_kernel, .name = #kernel, .source = &kernel##_source, .native = &kernel##_native, \
                __VA_ARGS__)
#endif

/* Makes a codelet of a kernel, and builds it for each of the runtime's devices or loads it from the cache,
 * so that no task waits for a compiler. Nothing that `kernel` points to is needed afterwards but `native`.
 * The codelet belongs to `rt` and lasts until heddle_stop(). Before its first task the program may change
 * any field but `user` and `accepts`, for example to add `flops` or to put a BLAS call in `cpu`.
 * A failed build is not an error here: it fails the tasks that run on that device, with the compiler's log.
 * The program. HEDDLE_IO_ERROR; HEDDLE_BAD_ARGUMENT if the kernel is absent or outside the subset. */
HEDDLE_API int heddle_kernel_create(heddle_runtime *rt, const heddle_kernel *kernel,
                                    heddle_codelet **codelet);

/* What a worker made of a kernel. A figure that its driver does not tell is 0. */
typedef struct heddle_kernel_info {
    size_t size;
    size_t registers;                    /* of each item */
    size_t local_memory, private_memory; /* bytes for each group, and for each item */
    size_t max_group_items, warp_width;
    size_t group[3];  /* the explicit group, or the best so far for the latest range */
    double occupancy; /* the share of a compute unit's items that such groups keep resident */
    size_t tuned;     /* 1 once that group is settled */
    size_t compiled;  /* 1 if this run called a compiler for it, and 0 if the cache had it */
} heddle_kernel_info;
#define HEDDLE_KERNEL_INFO(...) HEDDLE_INIT(heddle_kernel_info, __VA_ARGS__)

/* Fills `info`, whose size is set. Anywhere. HEDDLE_UNSUPPORTED, naming what the worker lacks;
 * HEDDLE_FAILED with the compiler's log. */
HEDDLE_API int heddle_kernel_describe(const heddle_codelet *codelet, int worker, heddle_kernel_info *info);

/* Marks an access for heddle_split(). */
static inline heddle_arg heddle_tiled(heddle_arg access)
{
    access.reserved |= 1;
    return access;
}

/* Submits one task of any codelet for each tile, so that all workers share a range. Each marked access is
 * to that task's tile, and the other arguments are repeated. Marked data keep the tiles that they have,
 * whose grids must agree. Those without are cut like a marked datum of their shape, or else into a few
 * slices for each worker. A kernel's ids count from the corner of its tile, which x_first_row and its
 * siblings locate. Called as heddle_submit() is, with its errors, and stops at the first. In a region it
 * cuts the data at once, and records the tasks. */
HEDDLE_API int heddle_split(heddle_runtime *rt, const heddle_codelet *codelet, const heddle_arg *args,
                            size_t count);

#ifdef __cplusplus
}

template <class... Args>
int heddle_split_args(heddle_runtime *rt, const heddle_codelet *codelet, const Args &...args)
{
    const heddle_arg list[] = {args...};
    return heddle_split(rt, codelet, list, sizeof...(args));
}
#define HEDDLE_SPLIT(...) heddle_split_args(__VA_ARGS__)
#else
#define HEDDLE_SPLIT(rt, codelet, ...)                           \
    heddle_split(rt, codelet, (const heddle_arg[]){__VA_ARGS__}, \
                 sizeof((const heddle_arg[]){__VA_ARGS__}) / sizeof(heddle_arg))
#endif

#endif
