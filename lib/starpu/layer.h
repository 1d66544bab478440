/* What all of libheddle-starpu shares: the runtime, StarPU's view of the machine, and each thread's state. */
#ifndef HD_SP_LAYER_H
#define HD_SP_LAYER_H

#include "base/list.h"
#include "base/sync.h"

#include <heddle.h>
#include <starpu.h>

/* StarPU programs keep a stream's state for each worker, so each lane of a GPU is a worker to them. */
typedef struct hd_sp_worker {
    int worker, lane; /* Heddle's */
    int kind, devid;  /* an enum heddle_kind, which has StarPU's values; its device's number to StarPU */
    unsigned node;    /* its memory */
    struct starpu_perfmodel_device device; /* these two are for cost functions */
    struct starpu_perfmodel_arch arch;
    int core;       /* the system's number for the one that it is bound to, or -1 */
    bool is_driven; /* by a thread of the program's */
} hd_sp_worker;

typedef struct hd_sp_node {
    enum starpu_node_kind kind;
    int worker; /* the first on a device, to StarPU */
} hd_sp_node;

/* Fixed from starpu_init() to starpu_shutdown(), except that disks may be added. */
typedef struct hd_sp_layer {
    heddle_runtime *rt;
    unsigned kinds;              /* bit k is set if there is a worker of kind k */
    bool has_devices, simulated; /* some worker is not a core; none is real */
    bool tracing, packs;         /* labels are kept; Heddle may ask for the image of a user's object */
    bool has_drivers;            /* some worker `is_driven` */
    bool lanes_differ;           /* a device has several lanes */
    bool lanes_have_threads;     /* the program lets their functions run at once */
    atomic_bool profiling;       /* tasks are timed */
    uint64_t window;             /* Heddle's is not full with fewer tasks than this */
    int worker_count;            /* devices come first, as in StarPU */
    atomic_uint node_count;      /* Heddle's memories under the same numbers, and then the disks */
    hd_sp_worker workers[STARPU_NMAXWORKERS];
    int first_of[STARPU_NMAXWORKERS]; /* StarPU's number for lane 0 of each of Heddle's workers */
    hd_sp_node nodes[STARPU_MAXNODES];
} hd_sp_layer;
extern hd_sp_layer hd_sp;

/* A body or a callback that a thread is in. */
typedef struct hd_sp_frame {
    struct hd_sp_frame *outer;
    struct starpu_task *task;            /* NULL until it is asked for, if the task is compact */
    const struct hd_sp_compact *compact; /* what it is made from then */
    heddle_call *call;                   /* NULL in a callback */
    void **buffers;                      /* as the function gets them */
    int worker;                          /* to StarPU, or -1 */
    int rank, width;                     /* in a parallel task; otherwise 0 and 1 */
    unsigned implementation;             /* which of the codelet's functions */
    bool takes_attempts, is_replaced; /* it is in its prologue or its attempts; only these run its function */
    struct starpu_task *attempt;      /* the next of them, or NULL */
} hd_sp_frame;

typedef struct hd_sp_thread {
    hd_sp_frame *frame; /* the innermost, or NULL */
    int worker;         /* Heddle's number plus 1 on a worker's thread, or 0 */
    unsigned context;   /* where its tasks go by default */
    hd_list *starting;  /* the steps that it is about to issue, or NULL */
} hd_sp_thread;
extern _Thread_local hd_sp_thread hd_sp_self;

/* Most of StarPU's calls cannot return an error, and it ends the process instead. So do these. */
_Noreturn void hd_sp_die(const char *format, ...) HEDDLE_PRINTF(1, 2);
void hd_sp_warn(const char *format, ...) HEDDLE_PRINTF(1, 2);
void *hd_sp_zeros(size_t bytes);
void *hd_sp_resize(void *memory, size_t bytes);
void hd_sp_require_runtime(void);
void hd_sp_require_program(const char *function);

static inline const hd_sp_worker *hd_sp_worker_at(int worker)
{
    if (worker < 0 || worker >= hd_sp.worker_count)
        hd_sp_die("there is no worker %d", worker);
    return &hd_sp.workers[worker];
}

/* For the status of a call to Heddle. */
static inline void hd_sp_check(int status)
{
    if (hd_unlikely(status))
        hd_sp_die("%s", heddle_error());
}

/* The same for the outcome of a task, whose cause only a wait would give. */
void hd_sp_check_outcome(int status, const char *what);

static inline void hd_sp_as_callback(void (*function)(void *), void *user)
{
    hd_sp_check(heddle_as_callback(hd_sp.rt, function, user));
}

/* Calls the program's function, if there is one, as the callback of a task or of none. */
void hd_sp_call_back(void (*function)(void *), void *arg, struct starpu_task *task);

/* The body of a task that is there only for its accesses, or for its place in the window. */
int hd_sp_nothing(heddle_call *call);

/* The tasks that Heddle has, and that have not ended. */
uint64_t hd_sp_in_heddle(void);

/* A thread blocks only in Heddle, which then reports stalls and drives a simulation. */
heddle_task hd_sp_event(void);
void hd_sp_signal(heddle_task event);
void hd_sp_await(heddle_task event);

/* A node as Heddle knows it. A disk's files are mapped into the host's memory. */
static inline int hd_sp_memory_of(int node)
{
    return node <= 0 || hd_sp.nodes[node].kind == STARPU_DISK_RAM ? HEDDLE_HOST : node;
}

#endif
