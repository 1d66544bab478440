/* The runtime and its workers.
 *
 * Locks are taken in this order: the graph's, the policy's, the store's, then any one of the rest. Bodies
 * and end callbacks run under none of them. */
#ifndef HD_RUNTIME_H
#define HD_RUNTIME_H

#include "engine/queue.h"
#include "engine/ring.h"
#include "graph/graph.h"

typedef struct hd_worker hd_worker;

enum {
    HD_NESTED = -4, /* in place of a queue: the list of children that CPU workers may run */
    HD_WAKES = 4
};

/* What one thread has yet to do about the tasks that it has touched, once it has dropped its locks. */
struct heddle_sched {
    heddle_runtime *rt;
    hd_worker *worker; /* NULL on other threads */
    hd_ring *ring;     /* the one that it may push on, if any */
    hd_list chores;    /* the runtime's own tasks to run, and device tasks to end */

    struct hd_frame **innermost; /* the thread's hd_innermost, or NULL */

    hd_task *offered; /* the job that `ready` or `early` is about, until the decision is carried out */
    hd_task *subject; /* the job that `early` or `ended` is about */
    double key;
    int queue;
    bool decided, choosing_victim, stalled;

    bool wakes_at_once; /* it will keep the graph's lock for many more tasks */
    bool has_wakes, wake_cpu, wake_all;
    uint8_t wake_kinds, wake_count;
    hd_worker *wakes[HD_WAKES];
};

enum hd_worker_role {
    HD_CPU_WORKER,
    HD_DEVICE_WORKER, /* simulated CPU workers too */
    HD_STEWARD        /* hidden; finishes the runtime's own tasks that wait for copies, and serves the disk */
};

enum hd_worker_state {
    HD_AWAKE,
    HD_NAPPING, /* until it is time to poll its device again */
    HD_ASIDE,   /* leaving its core to the submitting thread */
    HD_ASLEEP,
    HD_IN_WAIT /* asleep, and waiting for children or for its staged tasks, not for new work */
};

typedef struct hd_kept_state {
    const heddle_state *key;
    void (*destroy)(void *value);
    int lane; /* or -1 */
    void *value;
} hd_kept_state;

enum { HD_SOURCES = 5, HD_SAMPLERS = 16 };

struct hd_worker {
    heddle_runtime *rt;
    hd_device *device;
    heddle_worker_info info;
    enum hd_worker_role role;
    int index;
    int core;  /* in the share: the one that it is bound to, or else belongs near */
    int alike; /* how many workers, from this one on, can run the same tasks */
    bool bound;
    bool moves; /* it issues the copies of its memory */
    bool started;
    pthread_t thread;

    hd_queue own, deque;
    hd_ring ring; /* the part of its deque with a key of 0, which only CPU workers can run */

    /* Only its own thread touches these. */
    HD_APART heddle_sched sched;
    hd_task *next;
    double next_key;
    bool next_is_shared; /* it was placed in the shared queue, which was empty */
    hd_queue *sources[HD_SOURCES];
    int *victims; /* the other workers, nearest first; or NULL */
    uint64_t random;
    hd_list staged; /* taken, and waiting for room or for copies */
    int staged_count, starved_count;
    unsigned store_epoch, policy_epoch; /* as of its last look */
    bool stepping, slept_briefly;
    bool polled, freed; /* from here to `staging`, only in a simulation: since its last turn */
    bool full, loaded;  /* at its last turn it had no room; it had tasks */
    bool owes_poll;
    unsigned errands_seen;
    hd_link staging;
    struct hd_lanes *lanes;
    HD_ARRAY(hd_kept_state) states;
    struct hd_sampler {
        const heddle_codelet *codelet;
        int untimed;           /* tasks until the next timing */
        const hd_model *model; /* and what it predicted at the last one, for the trace */
        double predicted;
    } samplers[HD_SAMPLERS];

    HD_APART _Atomic uint64_t ended, run, launches;

    HD_APART atomic_int state;
    atomic_bool awaits_data, starved, lost;
    hd_bell bell;
};

typedef struct hd_policy {
    const heddle_policy *table;
    void *library;
    char *text;          /* the option's value, cut into the strings below */
    const char **values; /* for each of table->options */
    void *state;
    bool serial, started;
    atomic_bool broken;

    HD_APART hd_lock lock;
    uint64_t visits;
    _Atomic uint64_t draws;
    HD_APART atomic_long held;
    atomic_uint epoch; /* changes whenever `idle` might answer differently */
} hd_policy;

typedef struct hd_simulation {
    pthread_mutex_t mutex;     /* for all but the two atomics, which any thread may set */
    _Atomic uint64_t *stirred; /* a bit for each worker that may be able to move */
    atomic_bool all_stirred;
    int depth; /* of steps within bodies within steps, on the thread that has the mutex */
    size_t words;
    double *due;      /* when each worker must next be polled */
    hd_route *routes; /* between all memories, unless they are very many */
    int *turns;
    uint64_t rounds;
    hd_list staging; /* the workers that have staged tasks */
    unsigned store_epoch;
} hd_simulation;

typedef struct hd_skipped {
    char *name, *reason;
} hd_skipped;

typedef struct hd_cleanup {
    void (*call)(void *);
    void *argument;
} hd_cleanup;

/* An acquire, from its submission until its release. */
typedef struct hd_hold {
    hd_link link, on_node;
    hd_task *task; /* once it is granted */
    pthread_t owner;
    bool writes, blocking;
    void (*granted)(int status, heddle_view view, void *user);
    void *user;
} hd_hold;

struct heddle_runtime {
    hd_options options;
    hd_topology topology;
    hd_clock clock;
    hd_models *models;
    hd_trace *trace;
    hd_worker *workers; /* CPU workers, devices, and last the steward, which worker_count leaves out */
    int worker_count, cpu_count;   /* the second counts real CPU workers only */
    HD_ARRAY(hd_device *) devices; /* all that must be discarded */
    size_t used_devices;           /* the first of those, which have workers */
    hd_device host;                /* stands for the steward's, and for that of bodies that have no worker */
    HD_ARRAY(hd_skipped) skipped;
    unsigned kinds;      /* that there are workers of */
    uint64_t window;     /* UINT64_MAX for none */
    bool crowded;        /* the program's thread has no core of its own */
    bool oversubscribed; /* nor has each worker */
    unsigned generation; /* of the process, which a fork changes */
    hd_link link;        /* among the process's runtimes */

    /* Read by workers all the time, and seldom written. */
    HD_APART atomic_bool stopping;
    atomic_bool paused;
    atomic_bool has_lost;      /* a device */
    atomic_bool follows_homes; /* a home was registered on a device that has default streams */
    atomic_uint waits;         /* so far, each of which gives such homes back */
    atomic_bool steals;        /* a deque has had a task with a key */
    atomic_int submitter_core; /* while a thread is submitting fast, or -1 */
    atomic_int waiters;
    _Atomic uint64_t wake_at; /* the count of ended tasks that a waiter wants to hear of */

    HD_APART atomic_int sleepers; /* CPU workers */
    atomic_int awaiting_data;     /* CPU workers with staged tasks */
    HD_APART atomic_int searchers;

    HD_APART uint64_t checkpoint; /* the count of submissions at which to look at the window again */
    bool window_overrun;          /* a body or callback found it full, so the program looks at once */
    _Atomic uint64_t
        submitted_by_program; /* the serial at a recent submission outside bodies and callbacks */
    uint64_t ended_seen;      /* all three change under the graph's lock */

    hd_list regions; /* under the graph's lock */
    hd_graph graph;
    hd_store store;
    hd_policy policy;
    hd_queue shared, by_kind[HEDDLE_KINDS];
    hd_queue inbox; /* with the ring, the deque of all threads that are not workers */
    hd_ring inbox_ring, shared_ring;

    HD_APART atomic_int nested_count;
    hd_lock nested_lock;
    hd_list nested;

    HD_APART _Atomic uint64_t ended_elsewhere, ended_internal;
    atomic_int deferred_count, visitors, attaching;
    atomic_int blocked_replayers, captures; /* see capture.c */
    hd_bell bell;                           /* for the program's threads */
    hd_simulation simulation;

    hd_lock holds_lock; /* also for `cleanups` */
    hd_list holds;
    size_t held_tiles;
    atomic_int live_acquires; /* granted, and not yet ended */
    atomic_int granting;      /* callbacks that have their datum and have not returned */
    HD_ARRAY(hd_cleanup) cleanups;

    hd_lock failure_lock;
    atomic_int failure; /* the first since the last wait */
    char failure_text[HD_MESSAGE_SIZE];
};

static inline hd_worker *hd_steward(const heddle_runtime *rt)
{
    return &rt->workers[rt->worker_count];
}

/* What this thread is inside of, which decides what it may call. */
enum hd_frame_kind { HD_IN_BODY, HD_IN_DEVICE_BODY, HD_IN_CALLBACK, HD_UNDER_LOCK, HD_RECORDING };

typedef struct hd_frame {
    struct hd_frame *outer;
    heddle_runtime *rt;
    union {
        heddle_call *call;
        heddle_region *region;
    };
    enum hd_frame_kind kind;
} hd_frame;

extern _Thread_local hd_frame *hd_innermost;
extern atomic_uint hd_generation;

static inline void hd_enter(hd_frame *frame, heddle_runtime *rt, enum hd_frame_kind kind, heddle_call *call)
{
    *frame = (hd_frame){hd_innermost, rt, {call}, kind};
    hd_innermost = frame;
}

static inline void hd_leave(const hd_frame *frame)
{
    hd_innermost = frame->outer;
}

/* The same two, without the call that it takes a shared library to find a thread's variable. */
static inline void hd_sched_enter(heddle_sched *s, hd_frame *frame, enum hd_frame_kind kind,
                                  heddle_call *call)
{
    hd_frame **innermost = hd_likely(s->innermost) ? s->innermost : &hd_innermost;
    *frame = (hd_frame){*innermost, s->rt, {call}, kind};
    *innermost = frame;
}

static inline void hd_sched_leave(const heddle_sched *s, const hd_frame *frame)
{
    *(hd_likely(s->innermost) ? s->innermost : &hd_innermost) = frame->outer;
}

/* To another runtime, a body is just one of the program's threads. */
static inline hd_frame *hd_frame_from(hd_frame *frame, const heddle_runtime *rt)
{
    while (frame && frame->rt != rt)
        frame = frame->outer;
    return frame;
}

static inline hd_frame *hd_frame_in(const heddle_runtime *rt)
{
    return hd_frame_from(hd_innermost, rt);
}

#endif
