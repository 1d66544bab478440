/* A task and its edges. Slots are reused but never freed, so a stale pointer is told by its serial. */
#ifndef HD_TASK_H
#define HD_TASK_H

#include "data/store.h"

typedef struct heddle_job hd_task;

/* An edge lives in its successor, and is linked into its predecessor's list. */
typedef struct hd_edge {
    struct hd_edge *next;   /* in the predecessor's list */
    hd_task *to;            /* the successor */
    _Atomic uintptr_t from; /* with the two flags below */
} hd_edge;

enum {
    HD_ISSUED = 1 << 0,   /* of an edge's `from` or a task's `successors`: it is enqueued on a device */
    HD_EXPLICIT = 1 << 1, /* of an edge: failure follows it */
    HD_LIVE = 1 << 1,     /* of `successors`, which is 0 once the task has ended */
    HD_TAGS = 3
};

/* `pending` counts unended predecessors in its low half, and in its high half those that are not even
 * issued. The low half has one more, a token that belongs to whoever empties the high half: that thread may
 * offer the task early, knowing that nobody else can see it as ready meanwhile. */
#define HD_UNISSUED ((uint64_t)1 << 32)
enum { HD_NO_DEVICE = -1, HD_MANY_DEVICES = -2 };

enum hd_role {
    HD_JOB,    /* the policy places it */
    HD_CHILD,  /* the core places it */
    HD_PROMPT, /* it runs wherever it becomes ready */
    /* The runtime's own, which have no body. */
    HD_SETTLE,   /* has only the effect of its modes */
    HD_PREFETCH, /* asks for a copy */
    HD_REMOVE,   /* unregisters data */
    /* These last until the program ends them, so waits count them as ended from their start. */
    HD_ACQUIRE,
    HD_EVENT
};

enum hd_task_state {
    HD_BUILDING,      /* it is getting its edges */
    HD_WAITING,       /* for predecessors */
    HD_OFFERED_EARLY, /* the policy's `early` is deciding on it */
    HD_HELD,          /* ready, and the policy has yet to place it */
    HD_PLACED,        /* queued, staged or running */
    HD_DEMOTED,       /* committed early, but must wait for its predecessors' end after all */
    HD_RAN,           /* its work on the device is over, and its end waits for its predecessors' */
    HD_ENDING         /* its children or its deferral are over, and it is in a list to be ended */
};

enum hd_task_flag {
    HD_HAS_EXTRAS = 1 << 0,  /* `extras` is set */
    HD_OVERFLOWS = 1 << 1,   /* its tail is in `overflow` */
    HD_NEEDS_CLAIM = 1 << 2, /* even if its data have never left the host */
    HD_IRREGULAR = 1 << 3,   /* some workers can run it that `kinds` does not cover */
    HD_HAS_FUTURES = 1 << 4, /* the store knows of its coming accesses */
    HD_SCOPED = 1 << 5,      /* it is not directly in the root: `scope`, `group` and `body` are set */
    HD_IS_CHILD = 1 << 6,    /* its `body` is not NULL */
    HD_WATCHED = 1 << 7      /* it needs more than a call: it asks for cores, or may resize its data */
};

/* What few tasks have. */
typedef struct hd_extras {
    const char *label;                /* or NULL */
    double flops;                     /* negative if not given */
    int worker, kind, memory;         /* -1 if not given; the last is for the runtime's own tasks */
    uint16_t least_cores, most_cores; /* that its CPU body may have */
    bool asks_cores;                  /* with heddle_cores(), even for one */
    bool may_resize;                  /* so it never runs beside the end of its predecessors */
    heddle_end_callback on_end;       /* or NULL */
    void *user;                       /* for `on_end`; of an acquire, its hold */
    /* For a task that stands for a region: takes its timing, in place of its model. */
    void (*learn)(const hd_task *task, double seconds);
    /* The temporaries that it frees. While a task waits for room to make some, those, whatever its flags. */
    struct hd_memory_window *window;
    size_t temporary_bytes;
} hd_extras;

static const hd_extras hd_no_extras = {
    .flops = -1, .worker = -1, .kind = -1, .memory = -1, .least_cores = 1, .most_cores = 1};

enum { HD_INLINE_TAIL = 320, HD_TAIL_UNIT = _Alignof(max_align_t) };
_Static_assert(HD_INLINE_TAIL / HD_TAIL_UNIT < 32, "label_at can name any unit");

/* An ordinary CPU task touches only the first cache line and as much of the tail as it fills. */
struct heddle_job {
    _Alignas(64) _Atomic uintptr_t successors; /* their edges, newest first, with HD_TAGS */
    _Atomic uint64_t pending;                  /* its predecessors; see HD_UNISSUED */
    _Atomic uint64_t serial;                   /* kept after its end, until the slot is reused */
    const heddle_codelet *codelet;             /* NULL for the runtime's own tasks */
    hd_slot *slots;                            /* the edges follow them */
    uint32_t slot_count, edge_count;           /* its numbered arguments; its edges from predecessors */
    int priority;                              /* as submitted */
    atomic_int device;                         /* the worker that its issued predecessors are on */
    _Atomic uint8_t role, state;               /* an hd_role; an hd_task_state */
    _Atomic uint8_t skip_status;               /* if not 0, it ends with this status and does not run */
    uint8_t flags;                             /* of hd_task_flag */
    uint8_t kinds : HEDDLE_KINDS;              /* a bit for each kind of worker, if all of them can run it */
    uint8_t
        label_at : 5;  /* a plain task has no extras: where its label is, in its tail's units from 1; or 0 */
    uint8_t : 0;       /* the bits above never change */
    bool claiming : 1; /* `claim` is set up. Whoever has the task in hand may write these four. */
    bool bare : 1;     /* a plain child with no data, which nothing can follow */
    bool early : 1;    /* it holds its token, so predecessors may be unended */
    bool extended : 1; /* by children or a deferral: `children` is set */
    uint16_t thread;   /* the number of the program's thread that it stems from */

    _Alignas(64) char tail[HD_INLINE_TAIL]; /* the policy's bytes, slots, edges, and whatever else */

    hd_claim claim;            /* its link also puts the task in one queue or list at a time */
    struct hd_scope *scope;    /* that it was submitted into */
    struct hd_scope *group;    /* and that scope's group and body, for those who may not look inside it */
    struct hd_scope *body;     /* NULL unless it is a child */
    struct hd_scope *children; /* its own body's scope */
    int worker;                /* where it is issued or runs */
    _Atomic uint32_t followed; /* the low half of its serial, once a wait has had a task follow it */
    _Atomic uint64_t deferred; /* its serial, from heddle_defer() until heddle_finish() */
    hd_extras extras;          /* valid with HD_HAS_EXTRAS */
    char *overflow;            /* in place of a tail that is too long for `tail`; the slot keeps it */
    size_t overflow_size;      /* in bytes */
};

/* Behind each task its slot has room for whoever runs it, and in a traced run for its stages. */
enum { HD_PLACEMENT_ROOM = 128, HD_TRACE_ROOM = 128 };
_Static_assert(sizeof(hd_trace_run) <= HD_TRACE_ROOM, "a task's stages fit behind it");

/* They are zero until the task is ready, and the thread that ends it clears them, so that submission does not
 * touch them. */
static inline hd_trace_run *hd_task_trace(const hd_task *task)
{
    return (hd_trace_run *)(void *)((char *)(task + 1) + HD_PLACEMENT_ROOM);
}

static inline hd_task *hd_task_of_link(hd_link *link)
{
    return hd_container(link, hd_task, claim.link);
}

static inline hd_edge *hd_task_edges(const hd_task *task)
{
    return (hd_edge *)(void *)(task->slots + task->slot_count);
}

static inline hd_edge *hd_first_edge(uintptr_t successors)
{
    return (hd_edge *)(successors & ~(uintptr_t)HD_TAGS);
}

static inline uint64_t hd_task_serial(const hd_task *task)
{
    return hd_load(((hd_task *)task)->serial, relaxed);
}

static inline enum hd_role hd_task_role(const hd_task *task)
{
    return hd_load(((hd_task *)task)->role, relaxed);
}

static inline bool hd_task_is_internal(const hd_task *task)
{
    return hd_task_role(task) >= HD_SETTLE;
}

static inline const hd_extras *hd_task_extras(const hd_task *task)
{
    return task->flags & HD_HAS_EXTRAS ? &task->extras : &hd_no_extras;
}

static inline const char *hd_given_label(const hd_task *task)
{
    return task->label_at ? task->tail + (size_t)(task->label_at - 1) * HD_TAIL_UNIT
                          : hd_task_extras(task)->label;
}

/* The predecessor of an edge, or NULL if it has ended. A reused slot has a later serial than the edge's
 * successor, and gets it before it is live again. */
static inline hd_task *hd_edge_source(hd_edge *edge)
{
    hd_task *from = (hd_task *)(hd_load(edge->from, relaxed) & ~(uintptr_t)HD_TAGS);
    return hd_load(from->successors, acquire) && hd_task_serial(from) < hd_task_serial(edge->to) ? from
                                                                                                 : NULL;
}

/* Notes that a predecessor is enqueued on a device. Call before counting it as issued. */
static inline void hd_task_follows_on(hd_task *task, int worker)
{
    int device = hd_load(task->device, relaxed);
    if (device == HD_NO_DEVICE && hd_replace(task->device, &device, worker, relaxed, relaxed))
        return;
    if (device != worker)
        hd_set(task->device, HD_MANY_DEVICES, relaxed);
}

enum hd_progress { HD_STILL_WAITS, HD_NOW_ISSUABLE, HD_NOW_READY };

/* Takes `amount` off `pending`. With HD_NOW_ISSUABLE the caller has the token, and must keep or return it. */
static inline enum hd_progress hd_task_count_down(hd_task *task, uint64_t amount)
{
    uint64_t left = hd_subtract(task->pending, amount, acq_rel) - amount;
    bool has_token = amount >= HD_UNISSUED && left < HD_UNISSUED;
    if (left == (has_token ? 1 : 0))
        return HD_NOW_READY;
    return has_token ? HD_NOW_ISSUABLE : HD_STILL_WAITS;
}

static inline size_t hd_aligned(size_t bytes)
{
    return (bytes + _Alignof(max_align_t) - 1) & ~(_Alignof(max_align_t) - 1);
}

/* A type's size is a multiple of its alignment, so a copy that is aligned to all that divides its size suits
 * any type. No type is aligned to more than a page. */
static inline size_t hd_value_alignment(size_t bytes)
{
    size_t most = bytes | 4096;
    return hd_aligned(most & -most);
}

static inline size_t hd_room_for_value(size_t bytes)
{
    return hd_aligned(bytes) + hd_value_alignment(bytes) - _Alignof(max_align_t);
}

/* Where a value goes, in its room. */
static inline char *hd_align_value(char *room, size_t bytes)
{
    return bytes ? room + (-(uintptr_t)room & (hd_value_alignment(bytes) - 1)) : room;
}

/* A bit for each kind of worker that it has no body for, or is pinned away from. */
unsigned hd_barred_kinds(const hd_task *task);
/* From its hint or its codelet, or 0. */
double hd_flops_of(heddle_runtime *rt, const hd_task *task);
/* "task 'label' (codelet, number 7)" */
const char *hd_task_label(const hd_task *task, char label[HD_LABEL_SIZE]);

#endif
