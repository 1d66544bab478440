/* Heddle runs a graph of tasks on CPU cores, CUDA streams and OpenCL queues.
 *
 * Each contract says what a function does, where it may be called, and its errors. "Anywhere" means any
 * thread, bodies and end callbacks included. "The program" means any thread outside those. A function
 * that returns a status gives 0 for success and otherwise sets the message of heddle_error(). Any of them
 * can give HEDDLE_BAD_ARGUMENT, HEDDLE_BAD_HANDLE, HEDDLE_BAD_CONTEXT or HEDDLE_NO_MEMORY.
 * If a refusal drops work or a change to data, a wait reports it too, or the record that it happened in.
 *
 * The soname rises whenever programs must be rebuilt. A library refuses a struct's `size` or a flag that it
 * does not know, and reserved fields are zero. Statuses, features, counters and types of argument may be
 * added. */
#ifndef HEDDLE_H
#define HEDDLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define HEDDLE_VERSION "0.2.0"

#if defined(__GNUC__)
#define HEDDLE_API __attribute__((visibility("default")))
#define HEDDLE_PRINTF(string, first) __attribute__((format(printf, string, first)))
#else
#define HEDDLE_API
#define HEDDLE_PRINTF(string, first)
#endif

/* Initialises a struct that carries its size. In C++17, write HEDDLE_INIT(type, ) and assign the fields. */
#ifdef __cplusplus
#define HEDDLE_INIT(type, ...) heddle_sized<type>({__VA_ARGS__})
template <class Struct> constexpr Struct heddle_sized(Struct filled)
{
    filled.size = sizeof filled;
    return filled;
}
extern "C" {
#else
// clang-format off
#define HEDDLE_INIT(type, ...) {.size = sizeof(type), __VA_ARGS__}
// clang-format on
#endif

/* Errors */

#define HEDDLE_STATUSES(X)                                             \
    X(HEDDLE_OK, "success")                                            \
    X(HEDDLE_BAD_OPTION, "unknown option or value")                    \
    X(HEDDLE_BAD_ARGUMENT, "invalid argument")                         \
    X(HEDDLE_BAD_HANDLE, "null, stale or foreign handle")              \
    X(HEDDLE_BAD_CONTEXT, "call not allowed from here")                \
    X(HEDDLE_NO_MEMORY, "out of memory or threads")                    \
    X(HEDDLE_NO_WORKER, "no worker can run the task")                  \
    X(HEDDLE_NO_VALUE, "the datum was never written or was discarded") \
    X(HEDDLE_UNSUPPORTED, "not supported here")                        \
    X(HEDDLE_FAILED, "the task failed")                                \
    X(HEDDLE_SKIPPED, "an input or predecessor failed")                \
    X(HEDDLE_CANCELLED, "the task was cancelled")                      \
    X(HEDDLE_POLICY_FAULT, "the policy broke a rule")                  \
    X(HEDDLE_DEVICE_FAULT, "a device or its driver failed")            \
    X(HEDDLE_IO_ERROR, "a file could not be read or written")          \
    X(HEDDLE_TIMED_OUT, "the time limit passed")                       \
    X(HEDDLE_WINDOW_FULL, "the window of tasks is full")

#define HEDDLE_STATUS_CODE(code, text) code,
enum heddle_status { HEDDLE_STATUSES(HEDDLE_STATUS_CODE) };
#undef HEDDLE_STATUS_CODE

/* The message of this thread's latest error, valid until its next one. Anywhere. */
HEDDLE_API const char *heddle_error(void);

/* A status in a few words. Anywhere. */
HEDDLE_API const char *heddle_status_text(int status);

/* Sets this thread's message and returns `status`. A body gives its reason for failing with
 * `return heddle_fail(HEDDLE_FAILED, "pivot %d is zero", i)`. Anywhere. */
HEDDLE_API int heddle_fail(int status, const char *format, ...) HEDDLE_PRINTF(2, 3);

/* Workers and memories. Both are numbered from 0. CPU workers come first, and memory 0 is the host's. */

typedef struct heddle_runtime heddle_runtime;

enum heddle_kind { HEDDLE_CPU, HEDDLE_CUDA, HEDDLE_OPENCL, HEDDLE_KINDS };
enum { HEDDLE_HOST = 0 };
enum heddle_feature {
    HEDDLE_HAS_FP64 = 1 << 0,
    HEDDLE_HAS_SUBGROUPS = 1 << 1,
    HEDDLE_HAS_SPIRV = 1 << 2,
    HEDDLE_HAS_ATOMICS64 = 1 << 3,
    HEDDLE_ON_HOST_CORES = 1 << 4, /* a CPU worker, or a device that is really the CPU */
    HEDDLE_SIMULATED = 1 << 5
};

/* The library owns the two structs below, which last until heddle_stop(). */
typedef struct heddle_worker_info {
    const char *name;
    const char *identity; /* the same for equal hardware in any run; models are keyed by it */
    int kind, memory;
    int lanes;     /* compute streams or queues; 1 for a CPU worker */
    int numa_node; /* the nearest one, counting from 0 */
    int core;      /* the operating system's number for the CPU that it is bound to, or -1 */
    unsigned features;
    int compute_units, warp_width;
    size_t local_memory, max_group_items, max_group_shape[3];
    double flops; /* nominal FP64 operations a second: a first guess, until models know better */
    /* Tells a device from the node's others, whichever a process sees; it begins with the PCI address.
     * NULL if that is not known. */
    const char *address;
} heddle_worker_info;

typedef struct heddle_memory_info {
    const char *name;
    size_t capacity; /* the most that Heddle will allocate there; SIZE_MAX if unlimited */
} heddle_memory_info;

/* Starting and stopping */

typedef struct heddle_setup {
    size_t size;
    const char *options;                /* as for heddle_start() */
    const char *overrides;              /* options that win over the environment, such as a command's flags */
    const struct heddle_policy *policy; /* the program's own, used unless an option names another */
    /* Ranks devices for the `cuda` and `opencl` counts, highest first. A negative score skips one. */
    double (*score)(const heddle_worker_info *device, void *user);
    void (*warn)(const char *message, void *user); /* takes warnings and stall reports in place of stderr */
    void *user;
    /* For processes side by side: this one takes share `core_share`, from 0, of `core_shares` equal shares of
     * its cores, and likewise of the devices. Where there are fewer than shares, processes double up. */
    int core_share, core_shares, device_share, device_shares;
    /* These run on each worker's thread, before the start returns and during the stop; not in a simulation.
     * They may only ask about the runtime. A status other than 0 from the first fails the start. */
    int (*worker_start)(heddle_runtime *rt, int worker, void *user);
    void (*worker_stop)(heddle_runtime *rt, int worker, void *user);
} heddle_setup;
#define HEDDLE_SETUP(...) HEDDLE_INIT(heddle_setup, __VA_ARGS__)

/* Starts a runtime. `options` is NULL or `name=value` pairs between spaces or commas, with quotes around
 * a value that holds either. HEDDLE_NAME in the environment wins over it unless it has `env=off`.
 * The program. HEDDLE_BAD_OPTION, HEDDLE_NO_WORKER, HEDDLE_POLICY_FAULT, HEDDLE_IO_ERROR; *rt is then NULL.
 */
HEDDLE_API int heddle_start(heddle_runtime **rt, const char *options);

/* As heddle_start(), with a set-up from HEDDLE_SETUP(). Its `policy` and `user` must last until the stop. */
HEDDLE_API int heddle_start_with(heddle_runtime **rt, const heddle_setup *setup);

/* Resumes, releases what is acquired, cancels the events that no task signals, waits, brings all data home
 * and frees the runtime and its groups, whatever it returns. The program, once its other threads are done
 * with `rt`. Errors as heddle_wait(), and HEDDLE_SKIPPED if a home's value is still marked failed. */
HEDDLE_API int heddle_stop(heddle_runtime *rt);

/* Opens a group: a part of a runtime with its own waits, failures, cancellation and window. Every function
 * takes it in place of the runtime. Data belong to the runtime, and keep submission order across groups.
 * Its tasks run only on the `count` given workers, or with a count of 0 on all that `rt` has.
 * The program, or a CPU body. A body's group holds children of that body, which any thread may submit; the
 * body alone waits for it, and must close it before it returns. */
HEDDLE_API int heddle_group_open(heddle_runtime *rt, heddle_runtime **group, const int *workers,
                                 size_t count);

/* As heddle_wait(), and then frees the group, unless the call is refused. Groups inside it go first. */
HEDDLE_API int heddle_group_close(heddle_runtime *group);

/* Workers start no task from the first until as many of the second. Submissions go on, past the window if
 * need be. Anywhere. */
HEDDLE_API int heddle_pause(heddle_runtime *rt);
HEDDLE_API int heddle_resume(heddle_runtime *rt);

typedef struct heddle_option {
    const char *name, *fallback, *help;
} heddle_option;

/* The row `index` of the table of options, or NULL past its end. Anywhere. */
HEDDLE_API const heddle_option *heddle_option_at(int index);

/* The value of an option as it was given, or its default; NULL for an unknown name. Anywhere. */
HEDDLE_API const char *heddle_option_value(const heddle_runtime *rt, const char *name);

/* Counts and descriptions; the latter are NULL for a number out of range. Anywhere. */
HEDDLE_API int heddle_worker_count(const heddle_runtime *rt);
HEDDLE_API int heddle_memory_count(const heddle_runtime *rt);
HEDDLE_API const heddle_worker_info *heddle_worker_at(const heddle_runtime *rt, int worker);
HEDDLE_API const heddle_memory_info *heddle_memory_at(const heddle_runtime *rt, int memory);

/* The name of the unused device `index`, with the cause in *reason, or NULL past the last. Anywhere. */
HEDDLE_API const char *heddle_skipped_at(const heddle_runtime *rt, int index, const char **reason);

enum heddle_counter {
    HEDDLE_TASKS_SUBMITTED, /* `of` is ignored */
    HEDDLE_TASKS_ENDED,     /* likewise */
    HEDDLE_TASKS_RUN,       /* `of` is a worker */
    HEDDLE_LAUNCHES,        /* likewise; a batch counts once */
    HEDDLE_BYTES_RECEIVED,  /* `of` is a memory, from here on */
    HEDDLE_COPIES_RECEIVED,
    HEDDLE_EVICTIONS,
    HEDDLE_ALLOCATIONS, /* requests to the driver or the system */
    HEDDLE_BYTES_HELD,  /* from those, at present */
    HEDDLE_BYTES_USED   /* of what is held, by replicas */
};
enum { HEDDLE_ALL = -1 };

/* A running total for one worker or memory, or for HEDDLE_ALL; 0 if there is no such thing. Anywhere. */
HEDDLE_API uint64_t heddle_count(heddle_runtime *rt, enum heddle_counter counter, int of);

/* Seconds since the start, on the virtual clock in a simulation. Anywhere. */
HEDDLE_API double heddle_now(const heddle_runtime *rt);

/* Data */

/* Handles are values. One that is all zeros is null, and has a serial of 0. */
typedef struct heddle_data {
    uint32_t runtime, slot;
    uint64_t serial;
} heddle_data;

typedef struct heddle_task {
    uint32_t runtime, slot;
    uint64_t serial;
} heddle_task;

/* One replica of a datum. Element (i, j, k) is number i + j * ld + k * plane from the first. */
typedef struct heddle_view {
    void *ptr;     /* the first element, in host or CUDA memory */
    void *buffer;  /* in OpenCL memory: the cl_mem, */
    size_t offset; /* and the first element's place in it, in bytes */
    size_t element_size;
    size_t rows, cols, layers;
    size_t ld, plane;                         /* may differ between memories */
    size_t first_row, first_col, first_layer; /* where a tile begins in its outermost parent */
    size_t reserved[4];
} heddle_view;

enum { HEDDLE_MAX_DIMS = 8 };
enum heddle_tensor_flag {
    /* Its writers may call heddle_resize(). It has no home, and its extents are an estimate, which policies
     * and codelets' questions go by. It cannot be sliced or reduced into. */
    HEDDLE_RESIZABLE = 1 << 0
};

/* The same for any array. Element (i, j, ...) is number i * stride[0] + j * stride[1] + ... from the first.
 * Strides may be negative and in any order. Their order and signs are the same in every memory. */
typedef struct heddle_tensor {
    void *ptr, *buffer; /* these four as in a view */
    size_t offset, element_size;
    uint32_t dims, flags;
    size_t extent[HEDDLE_MAX_DIMS];
    ptrdiff_t stride[HEDDLE_MAX_DIMS];
    size_t first[HEDDLE_MAX_DIMS]; /* where a slice or tile begins in its outermost parent */
} heddle_tensor;

/* Registers memory. It belongs to Heddle from the submission of a task on it until heddle_wait() or its
 * unregistration, except while it is acquired. With a
 * NULL `home` the datum has no value yet, and gets memory where it is first written. An `ld` or `plane` of
 * 0 means no padding. Anywhere. Overlapping or overflowing ranges give a null handle, and the next wait
 * fails too. */
HEDDLE_API heddle_data heddle_vector(heddle_runtime *rt, void *home, size_t length, size_t element_size);
HEDDLE_API heddle_data heddle_matrix(heddle_runtime *rt, void *home, size_t rows, size_t cols, size_t ld,
                                     size_t element_size);
HEDDLE_API heddle_data heddle_block(heddle_runtime *rt, void *home, size_t rows, size_t cols, size_t layers,
                                    size_t ld, size_t plane, size_t element_size);

/* As heddle_block(), for a home in any memory, such as an array that the program holds on a device. `home`
 * gives `ptr`, or `buffer` and `offset`, and the fields from `element_size` to `plane`. Heddle's work on it
 * follows what the calling thread has left on CUDA's default streams. */
HEDDLE_API heddle_data heddle_register(heddle_runtime *rt, int memory, heddle_view home);

/* As heddle_register(), for any array whose elements do not overlap. With no strides it is dense, and the
 * first dimension varies fastest. */
HEDDLE_API heddle_data heddle_register_tensor(heddle_runtime *rt, int memory, const heddle_tensor *home);

/* The same, but it may overlap other data, and is neither ordered against them nor kept coherent with them.
 */
HEDDLE_API heddle_data heddle_alias(heddle_runtime *rt, int memory, const heddle_tensor *home);

/* A memory, as a layout's functions see it. In CUDA memory, its context is current. */
typedef struct heddle_site {
    heddle_runtime *runtime;
    int memory;
    int worker, kind; /* of its device; -1 and HEDDLE_CPU for the host */
    void *queue;      /* for a copy, the device's CUstream or cl_command_queue */
} heddle_site;

/* A user's own kind of data. A view's `ptr` is an object on the host, and its packed image on a device. The
 * functions run on any thread, and may only ask about the runtime. A task that writes an object may change
 * its size. */
typedef struct heddle_layout {
    size_t size;
    const char *name;
    size_t (*packed_size)(const void *object); /* also what an object counts against a memory's capacity */
    void (*pack)(const void *object, void *image);
    void (*unpack)(void *object, const void *image); /* resizes the object if need be */

    /* Optional, for objects with no home, scratch and reductions. The first makes an object with no value, in
     * the shape of the one that was registered. A task may be writing that one meanwhile, so read only
     * what none changes. HEDDLE_NO_MEMORY from it evicts something and tries again. */
    int (*create)(const heddle_site *site, const void *model, void **object);
    void (*destroy)(const heddle_site *site, void *object);
    /* Optional with those two. Devices then get objects too, whose structs are on the host and whose contents
     * are in the device's memory. One site is the host's, and the copy is enqueued on the other's `queue`.
     * It resizes `to` if need be. */
    int (*copy)(const heddle_site *to_site, void *to, const heddle_site *from_site, const void *from);
} heddle_layout;
#define HEDDLE_LAYOUT(...) HEDDLE_INIT(heddle_layout, __VA_ARGS__)

/* Registers an object of a user's layout, which must outlive it. Its view is a vector of as many bytes as
 * its image has. Otherwise as heddle_vector(). */
HEDDLE_API heddle_data heddle_object(heddle_runtime *rt, const heddle_layout *layout, void *object);

/* The same with no home and no value. `model` is only for the layout's `create` and `packed_size`, and must
 * outlive the datum too. */
HEDDLE_API heddle_data heddle_object_like(heddle_runtime *rt, const heddle_layout *layout, const void *model);

/* Names a datum in messages and traces. The text is copied. Anywhere. */
HEDDLE_API int heddle_name(heddle_runtime *rt, heddle_data data, const char *name);

/* Gives a datum's shape and home, and if `layout` is not NULL, its layout or NULL. Anywhere. */
HEDDLE_API int heddle_describe(heddle_runtime *rt, heddle_data data, heddle_view *home,
                               const heddle_layout **layout);

/* The same for any array. Where there is no home, `offset` and the strides are those of a dense one. */
HEDDLE_API int heddle_describe_tensor(heddle_runtime *rt, heddle_data data, heddle_tensor *home);

/* Whether a memory has all of a datum as the tasks that have started leave it. Later ones may change that at
 * any time. Anywhere but in a policy, which has heddle_data_is_in(). */
HEDDLE_API bool heddle_is_in(heddle_runtime *rt, heddle_data data, int memory);

/* The part of an array, or of a slice, that has `extent` elements from `first`, and `step` apart unless that
 * is NULL. Each has an entry for each dimension; heddle_register() gives none for final extents of 1. Slices
 * may overlap, and tasks may use any of them and the whole in any order. The same arguments give the same
 * handle, which lasts as long as the array. In any memory its view may have the array's strides. Anywhere.
 * After an error the handle is null, and the next wait fails too. */
HEDDLE_API heddle_data heddle_slice(heddle_runtime *rt, heddle_data data, const size_t *first,
                                    const size_t *extent, const ptrdiff_t *step);

/* As heddle_slice(), for any other view of a datum's elements, such as a transpose, a diagonal or a reshape.
 * Its address and strides are in the terms of heddle_describe_tensor(). One that is no box is ordered as the
 * box around it. */
HEDDLE_API heddle_data heddle_subview(heddle_runtime *rt, heddle_data data, const heddle_tensor *view);

/* Sets the extents of the slices that heddle_tile() gives, which are smaller at the far edges; 0 leaves a
 * dimension whole, as are any after the third. Tiles of earlier cuts remain usable. Anywhere.
 * HEDDLE_UNSUPPORTED for a user's layout. */
HEDDLE_API int heddle_partition(heddle_runtime *rt, heddle_data data, size_t rows, size_t cols,
                                size_t layers);

/* The tile at a place in its parent's grid. Anywhere. A null handle if there is none. */
HEDDLE_API heddle_data heddle_tile(heddle_runtime *rt, heddle_data parent, size_t i, size_t j, size_t k);

/* Pins a whole allocation now, so that no copy of the data in it pays for staging. Heddle pins nothing else
 * of the program's. It stays pinned until heddle_unpin() or heddle_stop(), and must not be freed before. With
 * no bytes, or no device that gains from it, this does nothing. The program. HEDDLE_DEVICE_FAULT. */
HEDDLE_API int heddle_pin(heddle_runtime *rt, void *memory, size_t bytes);

/* Undoes heddle_pin() of that address, once the copies under way are over. The program. */
HEDDLE_API int heddle_unpin(heddle_runtime *rt, void *memory);

/* Ends a datum and its slices after the tasks submitted so far, and brings its value home. The first form
 * blocks: the program. The second returns at once, and is complete after the next wait: anywhere.
 * HEDDLE_SKIPPED if the value is marked failed; the datum is gone all the same. */
HEDDLE_API int heddle_unregister(heddle_runtime *rt, heddle_data data);
HEDDLE_API int heddle_unregister_async(heddle_runtime *rt, heddle_data data);

/* Forgets a datum's value and any failure, after the tasks submitted so far. It is never copied again, and
 * must be written before it is read. Does not block. Anywhere. */
HEDDLE_API int heddle_discard(heddle_runtime *rt, heddle_data data);

/* Hints that the value which the tasks submitted so far leave in a datum will be read in `memory`. Does
 * not block. Anywhere. */
HEDDLE_API int heddle_prefetch(heddle_runtime *rt, heddle_data data, int memory);

/* Codelets */

typedef struct heddle_call heddle_call;

/* Returns 0, or anything else to fail the task. A device body only enqueues on its lane. */
typedef int (*heddle_body)(heddle_call *call);

/* Runs independent tasks that agree in codelet, shapes and values, on one lane. They fail together. */
typedef int (*heddle_batch_body)(heddle_call *const *calls, size_t count);

enum heddle_codelet_flag {
    /* Its device bodies wait for their own work, so they start only once their predecessors have ended. */
    HEDDLE_BLOCKING = 1 << 0,
    /* Successors may be issued before its status word is known. If it fails, they may have run. */
    HEDDLE_SPECULATIVE = 1 << 1,
    /* Its CUDA body may be captured into a CUDA graph when a region is replayed: for the same views and
     * values it enqueues the same work, and it uses no status word. */
    HEDDLE_CAPTURABLE = 1 << 2,
    /* Its CPU body only hands work to another thread. It runs as soon as it is ready, on any thread and
     * even with no CPU workers. The policy never sees it, and it has no worker: heddle_worker_of() is -1. */
    HEDDLE_PROMPT = 1 << 3,
    /* Its `seconds` and `accepts` answer alike for workers of one kind and identity, so a policy may ask just
       one. */
    HEDDLE_BY_IDENTITY = 1 << 4
};

/* A codelet outlives its tasks. The three questions may be put more than once, on any thread; they may
 * read a call's values and shapes, not its memory, and may call nothing that changes the runtime. One CPU
 * worker's answer to `accepts` stands for them all. */
typedef struct heddle_codelet {
    size_t size;
    const char *name; /* models are keyed by it */
    heddle_body cpu, cuda, opencl;
    heddle_batch_body cuda_batch, opencl_batch;
    double (*flops)(const heddle_call *call);
    double (*seconds)(const heddle_call *call, int worker); /* replaces the model, unless it is negative */
    int (*accepts)(const heddle_call *call, int worker);    /* 0, or heddle_fail() with why not */
    /* Other bodies with the same effect, under another name. The models choose along this list. */
    const struct heddle_codelet *alternative;
    void *user;
    uint64_t flags;
} heddle_codelet;
#define HEDDLE_CODELET(...) HEDDLE_INIT(heddle_codelet, __VA_ARGS__)

/* Submission */

/* Runs once when a task has ended, with 0, HEDDLE_SKIPPED, HEDDLE_CANCELLED or the status of its failure.
 * It runs outside locks, before the task's successors are ready and before waits return. */
typedef void (*heddle_end_callback)(int status, void *user);

enum heddle_arg_type {
    HEDDLE_ARG_NONE, /* ignored, so that an argument can be left out by a condition */
    HEDDLE_ARG_READ,
    HEDDLE_ARG_WRITE,
    HEDDLE_ARG_UPDATE,
    HEDDLE_ARG_COMMUTE,
    HEDDLE_ARG_REDUCE,
    HEDDLE_ARG_SCRATCH,
    HEDDLE_ARG_UNORDERED,
    HEDDLE_ARG_INT = 16,
    HEDDLE_ARG_DOUBLE,
    HEDDLE_ARG_POINTER,
    HEDDLE_ARG_BYTES,
    HEDDLE_ARG_PRIORITY = 32,
    HEDDLE_ARG_FLOPS,
    HEDDLE_ARG_LABEL,
    HEDDLE_ARG_AFTER,
    HEDDLE_ARG_ON_WORKER,
    HEDDLE_ARG_ON_KIND,
    HEDDLE_ARG_ON_END,
    HEDDLE_ARG_HANDLE,
    HEDDLE_ARG_CORES,
    HEDDLE_ARG_DETACHED
};

/* Made by the functions below. Accesses and values are numbered from 0, in order; the rest take no number. */
typedef struct heddle_arg {
    uint32_t type, reserved;
    union {
        heddle_data data;
        heddle_task task;
        int64_t integer;
        double real;
        void *pointer;
        const char *text;
        struct {
            const void *start;
            size_t count;
        } bytes;
        struct {
            heddle_end_callback callback;
            void *user;
        } end;
        struct {
            int least, most;
        } range;
    } as;
} heddle_arg;

#define HEDDLE_ARG_MAKER(name, tag, parameters, assignment) \
    static inline heddle_arg name parameters                \
    {                                                       \
        heddle_arg arg = {tag, 0, {{0, 0, 0}}};             \
        assignment;                                         \
        return arg;                                         \
    }

// clang-format off
/* Accesses. A datum named twice merges its modes, but each scratch gets memory of its own. */
HEDDLE_ARG_MAKER(heddle_read, HEDDLE_ARG_READ, (heddle_data data), arg.as.data = data)
/* Writes all of it and reads none, so nothing is copied in. */
HEDDLE_ARG_MAKER(heddle_write, HEDDLE_ARG_WRITE, (heddle_data data), arg.as.data = data)
HEDDLE_ARG_MAKER(heddle_update, HEDDLE_ARG_UPDATE, (heddle_data data), arg.as.data = data)
/* An update in any order among its commuting neighbours, one at a time. */
HEDDLE_ARG_MAKER(heddle_commute, HEDDLE_ARG_COMMUTE, (heddle_data data), arg.as.data = data)
/* Adds into a partial result of the reduction that heddle_begin_reduction() opened. */
HEDDLE_ARG_MAKER(heddle_reduce, HEDDLE_ARG_REDUCE, (heddle_data data), arg.as.data = data)
/* Private, uninitialised memory in the shape of the datum, which is not touched. */
HEDDLE_ARG_MAKER(heddle_scratch, HEDDLE_ARG_SCRATCH, (heddle_data data), arg.as.data = data)
/* An update with no edges. The value follows the task, and tasks in one memory may overlap. */
HEDDLE_ARG_MAKER(heddle_unordered, HEDDLE_ARG_UNORDERED, (heddle_data data), arg.as.data = data)

/* Values. Bytes are copied at submission. */
HEDDLE_ARG_MAKER(heddle_int, HEDDLE_ARG_INT, (int64_t value), arg.as.integer = value)
HEDDLE_ARG_MAKER(heddle_double, HEDDLE_ARG_DOUBLE, (double value), arg.as.real = value)
HEDDLE_ARG_MAKER(heddle_pointer, HEDDLE_ARG_POINTER, (void *value), arg.as.pointer = value)
HEDDLE_ARG_MAKER(heddle_bytes, HEDDLE_ARG_BYTES, (const void *start, size_t count),
                 (arg.as.bytes.start = start, arg.as.bytes.count = count))

/* Higher runs sooner; the default is 0. */
HEDDLE_ARG_MAKER(heddle_priority, HEDDLE_ARG_PRIORITY, (int priority), arg.as.integer = priority)
/* A cost hint, in place of the codelet's `flops`. */
HEDDLE_ARG_MAKER(heddle_flops, HEDDLE_ARG_FLOPS, (double flops), arg.as.real = flops)
/* This task's own name in messages and traces. The text is copied. */
HEDDLE_ARG_MAKER(heddle_label, HEDDLE_ARG_LABEL, (const char *text), arg.as.text = text)
/* Runs after an earlier task or event, and is skipped unless that one succeeds. A child may follow only
 * events, its parent's children, and tasks that have ended. */
HEDDLE_ARG_MAKER(heddle_after, HEDDLE_ARG_AFTER, (heddle_task task), arg.as.task = task)
HEDDLE_ARG_MAKER(heddle_on_worker, HEDDLE_ARG_ON_WORKER, (int worker), arg.as.integer = worker)
HEDDLE_ARG_MAKER(heddle_on_kind, HEDDLE_ARG_ON_KIND, (int kind), arg.as.integer = kind)
/* The callback does not run if the submission is refused. */
HEDDLE_ARG_MAKER(heddle_on_end, HEDDLE_ARG_ON_END, (heddle_end_callback callback, void *user),
                 (arg.as.end.callback = callback, arg.as.end.user = user))
/* Stores the task's handle, or a null one if it is refused. A handle needs no freeing. */
HEDDLE_ARG_MAKER(heddle_handle, HEDDLE_ARG_HANDLE, (heddle_task *task), arg.as.pointer = task)
/* Its CPU body gets from `least` to `most` cores, whose workers stand by. OpenMP in the body uses just those. */
HEDDLE_ARG_MAKER(heddle_cores, HEDDLE_ARG_CORES, (int least, int most),
                 (arg.as.range.least = least, arg.as.range.most = most))
/* From a body: it is no child, and takes its place in the program's order, now. Data of the body's own that it
 * names become the program's, though the body may still unregister them. */
HEDDLE_ARG_MAKER(heddle_detached, HEDDLE_ARG_DETACHED, (void), (void)0)
// clang-format on
#undef HEDDLE_ARG_MAKER

/* Submits a task, and may block while the window is full. From a CPU body it submits a child, which may
 * use what its parent declared, in no stronger mode, or created; a child's failure that no wait in the body
 * takes fails the parent. With the window full, the body runs children meanwhile. Anywhere but in a device
 * body. HEDDLE_NO_WORKER, HEDDLE_NO_VALUE, or the status from `accepts`. A refusal marks what the task would
 * write as failed, and the next wait reports it too. */
HEDDLE_API int heddle_submit(heddle_runtime *rt, const heddle_codelet *codelet, const heddle_arg *args,
                             size_t count);

/* As heddle_submit(), but in place of blocking it gives HEDDLE_WINDOW_FULL, and then has no effect at all. */
HEDDLE_API int heddle_try_submit(heddle_runtime *rt, const heddle_codelet *codelet, const heddle_arg *args,
                                 size_t count);

/* Makes an event, which tasks follow with heddle_after() and heddle_finish() signals. A wait covers those
 * tasks, not the event. While one is not signalled, a full window never blocks for ever. Anywhere but in a
 * device body. */
HEDDLE_API int heddle_event(heddle_runtime *rt, heddle_task *event);

enum heddle_reduction_start {
    HEDDLE_RESTART,   /* the result is the contributions alone */
    HEDDLE_ACCUMULATE /* they are combined into the datum's value */
};

/* Opens a reduction for heddle_reduce() accesses. The next access of another kind closes it and sees the
 * result. `identity` writes the neutral element to its argument 0. `combine` updates its argument 0 with
 * its argument 1. Anywhere. HEDDLE_NO_VALUE when accumulating into a datum that has none. */
HEDDLE_API int heddle_begin_reduction(heddle_runtime *rt, heddle_data data, enum heddle_reduction_start start,
                                      const heddle_codelet *identity, const heddle_codelet *combine);

/* From now on, whatever a task or an acquire would read of an array or object, and has no value, is first
 * written by a task of `codelet`, as its argument 0. NULL ends that. Anywhere, for data that the caller
 * may unregister. */
HEDDLE_API int heddle_set_initialiser(heddle_runtime *rt, heddle_data data, const heddle_codelet *codelet);

/* Record and replay */

typedef struct heddle_region heddle_region;

/* Marks an integer, double, pointer or access in a region as the one that replays take from `values[number]`.
 * Of an access they take only the datum. */
static inline heddle_arg heddle_parameter(unsigned number, heddle_arg value)
{
    value.reserved = (number + 1) << 8;
    return value;
}

/* Calls `submit`, and keeps its submissions, discards and reductions as a region without running them. They
 * may not use task handles, and a reduction begun in a region closes at its end. A temporary that `submit`
 * registers and gives to heddle_unregister_async() lives within each replay. The region lasts until
 * heddle_forget() or the stop. The program. Gives what `submit` returned, or else its first refusal. */
HEDDLE_API int heddle_record(heddle_runtime *rt, heddle_region **region, int (*submit)(void *user),
                             void *user);

/* Has the effect of making the region's calls again, with `values` for its first `count` parameters, but
 * reuses the edges inferred before. If one GPU alone can run them all and every codelet is
 * HEDDLE_CAPTURABLE, the tasks run there as one, and fail together: as a CUDA graph while the values stay
 * the same. The replay that captures the graph blocks for that. The program. Errors as heddle_submit(). */
HEDDLE_API int heddle_replay(heddle_runtime *rt, heddle_region *region, const heddle_arg *values,
                             size_t count);

/* Frees a region, unless it is NULL. Its replays go on. The program. */
HEDDLE_API int heddle_forget(heddle_runtime *rt, heddle_region *region);

/* Waiting */

/* Waits for the tasks submitted so far, and hands the homes back. Each then holds its result, with an open
 * reduction folded in, and the program may read or write it until it next submits a task on it.
 * The program, or a CPU body, where it covers that body's descendants, its views and the data that it
 * registered. Reports the first failure or refusal since the last wait, with that failure's status. A
 * thread hears of one among its own tasks even if another thread's wait has reported that. */
HEDDLE_API int heddle_wait(heddle_runtime *rt);

/* As heddle_wait(), but data stays on the devices, and the homes still belong to Heddle. */
HEDDLE_API int heddle_wait_in_place(heddle_runtime *rt);

/* Waits for one task and returns its outcome: 0, HEDDLE_FAILED, HEDDLE_SKIPPED or HEDDLE_CANCELLED.
 * The program. */
HEDDLE_API int heddle_wait_task(heddle_runtime *rt, heddle_task task);

/* As heddle_wait() and heddle_wait_task(), but these give HEDDLE_TIMED_OUT if the tasks have not ended within
 * `seconds`, on the clock of heddle_now(). With 0 they only ask. The program. */
HEDDLE_API int heddle_wait_for(heddle_runtime *rt, double seconds);
HEDDLE_API int heddle_wait_task_for(heddle_runtime *rt, heddle_task task, double seconds);

/* Cancels a task, or all that the runtime or group has so far, unless started or issued. What they would
 * write is marked failed, and the next wait gives HEDDLE_CANCELLED. Does not block. Anywhere. */
HEDDLE_API int heddle_cancel(heddle_runtime *rt, heddle_task task);
HEDDLE_API int heddle_cancel_all(heddle_runtime *rt);

/* Blocks until the program may use a datum as `access` says (read, write or update), on the host or in a
 * given memory. `view` may be NULL. Later tasks on it wait for heddle_release(). The program.
 * HEDDLE_NO_VALUE; HEDDLE_SKIPPED if the value is marked failed. After an error nothing is held. */
HEDDLE_API int heddle_acquire(heddle_runtime *rt, heddle_arg access, heddle_view *view);
HEDDLE_API int heddle_acquire_in(heddle_runtime *rt, heddle_arg access, int memory, heddle_view *view);

/* As heddle_acquire_in(), but it gives HEDDLE_TIMED_OUT, and has no effect on the value, if the earlier tasks
 * on the datum have not ended within `seconds`. */
HEDDLE_API int heddle_acquire_for(heddle_runtime *rt, heddle_arg access, int memory, double seconds,
                                  heddle_view *view);

/* As heddle_acquire_in(), but returns at once. `granted` runs once, like an end callback, and the datum is
 * held from then on if its status is 0. Anywhere but in a body. */
HEDDLE_API int heddle_acquire_async(heddle_runtime *rt, heddle_arg access, int memory,
                                    void (*granted)(int status, heddle_view view, void *user), void *user);

/* The view of a granted acquire in a memory, as a tensor. Anywhere. HEDDLE_BAD_ARGUMENT if none is held. */
HEDDLE_API int heddle_acquired_tensor(heddle_runtime *rt, heddle_data data, int memory,
                                      heddle_tensor *tensor);

/* Ends one granted acquire of a datum. If there are several, all their views last until the last has ended.
 * In CUDA memory, later work follows what the calling thread has left on the default streams. Anywhere.
 * HEDDLE_BAD_ARGUMENT if none is held. */
HEDDLE_API int heddle_release(heddle_runtime *rt, heddle_data data);

/* For libraries that are built on the runtime, such as libheddle-mpi */

/* Makes this thread's message a refusal, which reaches a wait, or the record that it happens in, as the
 * runtime's own do. Returns `status`, and does nothing if that is 0. Anywhere. */
HEDDLE_API int heddle_refuse(heddle_runtime *rt, int status);

/* Calls `function` now, as if it were an end callback: what it submits or registers is the program's even
 * from a body, and no window blocks it. The prompt bodies and grants that it makes ready run after it has
 * returned, so it may hold a lock that they take. Anywhere. */
HEDDLE_API int heddle_as_callback(heddle_runtime *rt, void (*function)(void *user), void *user);

/* As heddle_unregister_async(), and `ended` runs once the datum is gone, unless the call is refused. */
HEDDLE_API int heddle_unregister_then(heddle_runtime *rt, heddle_data data, heddle_end_callback ended,
                                      void *user);

/* Gives the same number as the last call for this datum, unless a change to it, its tiles or its parent has
 * been submitted or refused since, or the program has altered the home that a wait handed back. To tell the
 * last, it reads the home. With `takes_back` the program's right to alter it ends, as when a task is
 * submitted, and later calls are spared that. The program. */
HEDDLE_API int heddle_data_version(heddle_runtime *rt, heddle_data data, bool takes_back, uint64_t *version);

/* While a datum is out of date, new tasks and acquires that would read any of it are refused with
 * HEDDLE_NO_VALUE, except on a slice whose own mark was cleared. It keeps its value, and may be written or
 * reduced into. The program. */
HEDDLE_API int heddle_set_out_of_date(heddle_runtime *rt, heddle_data data, bool out_of_date);

/* Inside a body or a codelet's question, with the call that it was given */

/* The access or value `index`. One out of range or of another type fails the task by name. The body goes on,
 * with zeros: a view then has no rows, and a NULL `ptr`. So it is if a view cannot describe the array. */
HEDDLE_API heddle_view heddle_view_of(const heddle_call *call, int index);
HEDDLE_API heddle_tensor heddle_tensor_of(const heddle_call *call, int index);
HEDDLE_API heddle_data heddle_data_of(const heddle_call *call, int index);
HEDDLE_API int64_t heddle_int_of(const heddle_call *call, int index);
HEDDLE_API double heddle_double_of(const heddle_call *call, int index);
HEDDLE_API void *heddle_pointer_of(const heddle_call *call, int index);
/* Aligned for any type. `count` may be NULL. */
HEDDLE_API const void *heddle_bytes_of(const heddle_call *call, int index, size_t *count);
/* The type of an access or value, or HEDDLE_ARG_NONE past the last. */
HEDDLE_API enum heddle_arg_type heddle_type_of(const heddle_call *call, int index);

/* Gives new extents to a HEDDLE_RESIZABLE array that the task writes or updates. Later tasks see them. An
 * update keeps the elements that both shapes have. Ask for its view again; the old one can be read until the
 * task ends. In a body. HEDDLE_NO_MEMORY leaves it as it was. */
HEDDLE_API int heddle_resize(heddle_call *call, int index, const size_t *extent);

/* What is running, and where. The codelet is the alternative that was chosen, if there are any. */
HEDDLE_API const heddle_codelet *heddle_codelet_of(const heddle_call *call);
HEDDLE_API heddle_runtime *heddle_runtime_of(const heddle_call *call);
HEDDLE_API int heddle_worker_of(const heddle_call *call);
HEDDLE_API int heddle_lane_of(const heddle_call *call);

/* How many cores the task has; in a question, would have. It stores up to `room` of the operating system's
 * numbers for them, the body's own first, or -1 for each where workers are not bound. */
HEDDLE_API int heddle_cores_of(const heddle_call *call, int *cores, size_t room);

/* Whether the task, or one that it descends from, has been cancelled since it started. A body that gives up
 * for that returns HEDDLE_CANCELLED. */
HEDDLE_API bool heddle_is_cancelled(const heddle_call *call);

/* Something that bodies keep between tasks, such as a cuBLAS handle. Its address is its key. */
typedef struct heddle_state {
    size_t size;
    int (*create)(heddle_call *call, void **value); /* runs in the first body that asks */
    void (*destroy)(void *value);                   /* runs on the worker's thread at the stop; may be NULL */
} heddle_state;
#define HEDDLE_STATE(...) HEDDLE_INIT(heddle_state, __VA_ARGS__)

/* The value for this worker, or for this lane of it. In a body. NULL if `create` failed. CUDA bodies that ask
 * for their lane or its state may run at once on different lanes, but take turns at their worker's state. */
HEDDLE_API void *heddle_worker_state(heddle_call *call, const heddle_state *state);
HEDDLE_API void *heddle_lane_state(heddle_call *call, const heddle_state *state);

/* Keeps the task and its views alive after the body returns 0, until heddle_finish(). In a CPU body or a
 * HEDDLE_BLOCKING one; elsewhere it gives a null handle and fails the task. */
HEDDLE_API heddle_task heddle_defer(heddle_call *call);

/* Ends a deferred task, or signals an event. A status other than 0 fails it, with this thread's message.
 * Anywhere. */
HEDDLE_API int heddle_finish(heddle_runtime *rt, heddle_task task, int status);

#ifdef __cplusplus
}

template <class... Args>
int heddle_submit_args(heddle_runtime *rt, const heddle_codelet *codelet, const Args &...args)
{
    const heddle_arg list[] = {args..., heddle_arg()};
    return heddle_submit(rt, codelet, list, sizeof...(args));
}
#define HEDDLE_SUBMIT(...) heddle_submit_args(__VA_ARGS__)
#else
/* HEDDLE_SUBMIT(rt, codelet, arguments...). The last element is there so that the list is never empty. */
#define HEDDLE_SUBMIT(...) HEDDLE_SUBMIT_LIST(__VA_ARGS__, {HEDDLE_ARG_NONE, 0, {{0, 0, 0}}})
#define HEDDLE_SUBMIT_LIST(rt, codelet, ...)                      \
    heddle_submit(rt, codelet, (const heddle_arg[]){__VA_ARGS__}, \
                  sizeof((const heddle_arg[]){__VA_ARGS__}) / sizeof(heddle_arg) - 1)
#endif

#endif
