/* The runtime and its workers. doc/architecture.md has the vocabulary, and the order of the locks. */
#ifndef HD_RUNTIME_H
#define HD_RUNTIME_H

#include "base/thread.h"
#include "dispatch/queue.h"
#include "graph/graph.h"

#include <assert.h>

typedef struct hd_runtime hd_runtime;
typedef struct hd_worker hd_worker;

/* What the program holds: the whole runtime, or a group. */
struct heddle_runtime {
    hd_runtime *runtime; /* that it is, or is a group of */
    hd_scope *scope;     /* the root, or the group's */
};

enum {
    HD_AMONG_CHILDREN = -4, /* in place of a queue: the children of whichever core */
    HD_WAKES = 4,
    HD_PROGRAM_SHARDS = 16 /* for the program's threads; the rest are the workers' */
};

/* What one thread has yet to do about the tasks that it has touched, once it has dropped its locks. */
struct heddle_sched {
    hd_runtime *rt;    /* that the tasks belong to */
    hd_worker *worker; /* NULL on other threads, and within a submission */
    hd_ring *ring;     /* the one that it may push on, if any */
    hd_list to_run;    /* tasks that need no worker, and tasks to end */
    hd_thread *thread; /* its hd_self, which a shared library needs a call to find; or NULL */

    hd_task *offered; /* the job that `ready` or `early` is about, until the decision is carried out */
    hd_task *subject; /* the job that `early` or `ended` is about */
    double key;       /* of the decision on `offered`, */
    int queue;        /* like this, */
    bool decided;     /* if there is one */
    bool choosing_victim, stalled; /* it is in the policy's `victim`; in `blocked`, with nothing running */

    bool wakes_at_once;                 /* it will keep its shard's lock for many more tasks */
    bool has_wakes, wake_cpu, wake_all; /* it owes any wake-up; one to some core; one to every worker */
    uint8_t wake_kinds, wake_count;     /* one to all devices of these kinds; and to this many `wakes` */
    hd_worker *wakes[HD_WAKES];         /* any more are woken at once */
};

/* How the tasks of one shard get to the workers. Its lock guards what is not atomic. */
typedef struct hd_intake {
    hd_ring ring; /* its part of the deque of all threads that are not workers; unopened until it is used */
    hd_shard *shard;             /* whose tasks it carries */
    uint64_t checkpoint;         /* the count of its submissions at which to look at the window again */
    uint64_t excused_until;      /* likewise, for a group whose full window it may not wait for */
    uint64_t own_seen, all_seen; /* its submissions and all shards', at the last checkpoint */
    uint64_t ended_seen;         /* a recent count of all ended tasks */
    uint64_t stuck_at;           /* one more than that count when a wait for the window was given up */
    _Atomic uint64_t by_program; /* the serial of its latest submission outside bodies and callbacks */
    HD_APART atomic_int core;    /* that is kept for it while it submits fast, or -1 */
    atomic_int seen_on;          /* the core that it was on when it got that one */
} hd_intake;

/* The workers that a group's tasks may run on. It lasts until the stop, and serves all groups of that set. */
typedef struct hd_team {
    hd_queue queue;       /* for tasks that the queues of all workers cannot hold */
    struct hd_team *next; /* among the runtime's */
    bool has[];           /* for each worker */
} hd_team;

enum hd_worker_role {
    HD_CPU_WORKER, /* real or simulated */
    HD_DEVICE_WORKER,
    HD_SERVICE_WORKER /* hidden; finishes the runtime's own tasks that wait for copies, and serves the disk */
};

enum hd_worker_state {
    HD_AWAKE,   /* running a task, or searching for one */
    HD_NAPPING, /* until it is time to poll its device again */
    HD_ASIDE,   /* leaving its core to a submitting thread */
    HD_ASLEEP,  /* until there is new work */
    HD_IN_WAIT  /* asleep, and waiting for children, staged tasks or a gang, not for new work */
};

typedef struct hd_kept_state {
    const heddle_state *key;      /* as the body gave it */
    void (*destroy)(void *value); /* a copy, as the key may be gone by the stop */
    int lane;                     /* or -1 */
    void *value;                  /* from `create` */
} hd_kept_state;

/* A worker's part in a task of several cores. The runtime's gang lock guards it. */
typedef struct hd_gang {
    hd_task *task;     /* that it leads, or is waiting to */
    int size;          /* how many have joined it, itself included */
    hd_worker *leader; /* that it stands by for */
    hd_worker *next;   /* member, in a list that starts at the leader */
    double formed_at;  /* for the trace; only the leader uses it */
} hd_gang;

/* What was placed in a worker's own queue and has not ended; see forecast.h. */
typedef struct hd_backlog {
    hd_lock lock;              /* for changing the rest */
    size_t jobs;               /* how many */
    double seconds;            /* predicted, with the waits for their inputs */
    _Atomic double drained_at; /* when the last should end */
} hd_backlog;

enum { HD_SOURCES = 5, HD_SAMPLERS = 16 };

struct hd_worker {
    hd_runtime *rt;           /* that it works for */
    hd_device *device;        /* from here to `moves`, copied from its seat */
    heddle_worker_info info;  /* what the program sees of it */
    int core;                 /* that it is bound to, or else belongs near */
    bool bound, moves;        /* to that core; it issues the copies of its memory */
    enum hd_worker_role role; /* which step it makes */
    int index;                /* its number */
    hd_shard *shard;          /* that its bodies and callbacks submit through */
    bool started;             /* it has a thread */
    pthread_t thread;         /* in a simulation, the one for its bodies */

    hd_queue own, deque; /* for it alone; for it first, and then for thieves */
    hd_ring ring;        /* the part of its deque with a key of 0, which only CPU workers can run */

    HD_APART hd_lock children_lock;
    atomic_uint child_count; /* written under that lock */
    hd_list children;        /* ready ones, oldest first */
    hd_backlog backlog;      /* zeros unless the policy asks for forecasts */

    /* Only its own thread touches these. */
    HD_APART heddle_sched sched;        /* for all that it does outside a submission */
    hd_task *next;                      /* that it has made ready, and will take without a queue */
    double next_key;                    /* that `next` was placed with */
    bool next_is_shared;                /* it was placed in the shared queue, which was empty */
    hd_queue *sources[HD_SOURCES];      /* the locked queues that it takes from, but for teams' */
    struct hd_victims *victims;         /* from hd_rank_victims(), or NULL */
    uint64_t random;                    /* for choosing whom to steal from */
    hd_list staged;                     /* taken, and waiting for room or for copies */
    int staged_count, starved_count;    /* the second have no room yet */
    int in_flight;                      /* launches on a device or a simulated core that have not ended */
    unsigned store_epoch, policy_epoch; /* as of its last look */
    bool slept_briefly;                 /* last time, so it searches for longer */
    struct hd_lanes *lanes;             /* of a device */
    hd_parcel parcel;                   /* for the task that a device has just staged */
    struct hd_simulated *simulated;     /* what the simulator keeps for it, or NULL */
    hd_scope *spare_scopes;             /* for its next parents, linked by `outer` */
    int spare_scope_count;              /* of those */
    bool leads;                         /* a gang, formed or not */
    int openmp_threads;                 /* to go back to after that gang, or 0 */
    uint64_t openmp_gang;               /* a hash of the cores that its OpenMP threads are bound to */
    HD_ARRAY(hd_kept_state) states;     /* that its bodies have made */
    struct hd_sampler {
        const heddle_codelet *codelet; /* that last had this entry */
        int untimed;                   /* tasks until the next timing */
        const hd_model *model;         /* and what it predicted at the last one, for the trace */
        double predicted;              /* in seconds */
    } samplers[HD_SAMPLERS];           /* decide which tasks are timed; by a hash of the codelet */

    HD_APART _Atomic uint64_t ended, children_ended; /* the program's tasks that it has ended */
    _Atomic uint64_t run, launches; /* bodies that it has called; launches that it has made */
    atomic_bool idle;               /* a core that has nothing to do */

    HD_APART atomic_int state;              /* an hd_worker_state */
    atomic_bool awaits_data, starved, lost; /* it has staged tasks; one has no room; its device is gone */
    _Atomic(hd_intake *) displaced_by;      /* a thread that submits fast from its core, or NULL */
    _Atomic(const hd_scope *) awaited;      /* the body that it sleeps in, only to be compared; or NULL */
    _Atomic uint32_t awaited_depth;         /* that body's `depth` */
    hd_gang gang;                           /* zeros outside one */
    hd_bell bell;                           /* that it sleeps on */
};

typedef struct hd_policy {
    const heddle_policy *table;   /* its callbacks */
    void *library;                /* the plug-in's, or NULL */
    char *text;                   /* the option's value, cut into the strings below */
    const char **values;          /* for each of table->options */
    void *state;                  /* for heddle_sched_state() */
    struct hd_planning *planning; /* of a planner, or NULL */
    atomic_bool forecasts;        /* it has asked for one, so the workers' backlogs are kept */
    bool serial, started;         /* its callbacks run under the lock; `stop` is owed */
    atomic_bool broken;           /* it is called no more */

    HD_APART hd_lock lock;     /* used only if it is `serial` */
    uint64_t visits;           /* walks of the graph so far */
    _Atomic uint64_t draws;    /* random numbers so far */
    HD_APART atomic_long held; /* ready jobs that it has not placed */
    atomic_uint epoch;         /* changes whenever `idle` might answer differently */
} hd_policy;

typedef struct hd_cleanup {
    void (*call)(void *); /* at the stop */
    void *argument;       /* for that */
} hd_cleanup;

/* Which task gives up its wait for memory, once nothing else can move. */
enum hd_deadlock_victim { HD_NOBODY, HD_A_CHILD, HD_ANY_TASK };

struct hd_runtime {
    heddle_runtime handle; /* first, for hd_runtime_of() */
    hd_worker *workers;    /* one for each of the machine's seats */
    hd_trace *trace;       /* or NULL */
    hd_models *models;     /* of durations */
    unsigned generation;   /* of the process, which a fork changes */
    hd_machine machine;    /* fixed at the start */
    hd_options options;    /* parsed */
    heddle_setup setup;    /* a copy of the program's */
    size_t stack;          /* that each body has at least */
    hd_link link;          /* among the process's runtimes */

    /* Read by workers all the time, and seldom written. */
    HD_APART atomic_bool stopping; /* the workers' threads are to end */
    atomic_bool exiting;           /* the process is, so workers touch nothing until somebody waits */
    atomic_int pauses;             /* the program's, and one for `exiting` */
    _Atomic uint64_t paused_by;    /* the thread that paused last, and in the high half its pauses */
    atomic_bool has_lost;          /* a device */
    atomic_bool has_children;      /* a core has had any */
    atomic_bool has_cancelled;     /* any task */
    atomic_bool follows_homes;     /* a home was registered on a device that has default streams */
    atomic_bool steals;            /* a deque has had a task with a key, or a simulated ring any task */
    atomic_bool window_overrun;    /* a callback found the window full, so the program looks at once */
    _Atomic uint64_t window;       /* UINT64_MAX for none */
    uint64_t long_window;          /* what that becomes once a task can run on a device */
    hd_intake *intakes;            /* for each shard */
    atomic_int open_intake_count;  /* of the next */
    hd_intake *open_intakes[HD_MOST_SHARDS]; /* those that have a ring */
    _Atomic(hd_team *) teams;                /* a list that only grows */
    _Atomic uint64_t *runnable;       /* in a simulation, a bit for each worker that may be able to move */
    struct hd_simulation *simulation; /* NULL in a live run */

    HD_APART atomic_int waiters;   /* threads of the program that are blocked */
    atomic_uint waits;             /* so far, each of which gives homes on devices back; see handover.c */
    _Atomic uint64_t wake_at;      /* the count of ended tasks that a waiter wants to hear of */
    atomic_bool all_runnable;      /* in a simulation */
    HD_APART atomic_int sleepers;  /* CPU workers */
    atomic_int sleeping_parents;   /* CPU workers that sleep in a body's wait */
    atomic_int awaiting_data;      /* CPU workers with staged tasks */
    HD_APART atomic_int searchers; /* CPU workers that are awake and looking for work */

    HD_APART atomic_bool feeds_wait; /* the list is not empty */
    hd_lock feeds_lock;              /* for the list */
    hd_list feeds;                   /* of lanes, that have launches and no thread to enqueue them */

    HD_APART atomic_int stagers; /* cores that are copying a chunk for a device, and so are soon idle */

    HD_APART atomic_int gangs; /* that are forming or at work */
    atomic_int wide_tasks;     /* of several cores, that are ready and have no width yet */
    hd_lock gang_lock;         /* for `recruiter` and each worker's `gang` */
    hd_worker *recruiter;      /* the one leader that workers may join now, or NULL */

    hd_graph graph;                         /* tasks and data */
    hd_store store;                         /* replicas */
    hd_policy policy;                       /* the one in use */
    hd_queue shared, by_kind[HEDDLE_KINDS]; /* HEDDLE_SHARED; each HEDDLE_KIND_QUEUE() */
    hd_queue inbox;      /* with the intakes' rings, the deque of all threads that are not workers */
    hd_ring shared_ring; /* the `keyless` part of `shared` */
    hd_list regions, forgotten_regions; /* under the graph's takeover lock */

    /* Ends that no worker's counter has: the program's tasks, its children, and the runtime's own. */
    HD_APART _Atomic uint64_t ended_elsewhere, children_ended_elsewhere, ended_internal;
    atomic_int deferred_count, events;      /* that are not finished; not signalled */
    atomic_int visitors;                    /* threads other than workers that are ending or running tasks */
    atomic_int starting;                    /* workers that the start waits for */
    atomic_int deadlock_victim;             /* an hd_deadlock_victim */
    atomic_int throttled_bodies;            /* that wait for their window, and give up if nothing moves */
    atomic_int blocked_replayers, captures; /* see capture.c */
    hd_bell bell;                           /* for the program's threads */

    hd_lock holds_lock;            /* also for `cleanups`, and for adding to `open_intakes` and `teams` */
    hd_list holds;                 /* all acquires, granted or not */
    atomic_int lingering;          /* acquires and events that count as ended, and are not */
    atomic_int granting;           /* callbacks that have their datum and have not returned */
    HD_ARRAY(hd_cleanup) cleanups; /* to run at the stop, last first */
};

static inline hd_runtime *hd_runtime_of(const heddle_call *call)
{
    return (hd_runtime *)(void *)call->runtime;
}

static inline hd_worker *hd_service_worker(const hd_runtime *rt)
{
    return &rt->workers[rt->machine.worker_count];
}

static inline hd_scope *hd_root(hd_runtime *rt)
{
    return &rt->graph.scopes.root;
}

static inline bool hd_is_paused(hd_runtime *rt)
{
    return hd_load(rt->pauses, relaxed) > 0;
}

static inline hd_shard *hd_program_shard(hd_runtime *rt, hd_thread *self)
{
    return &rt->graph
                .shards[rt->graph.shard_count > 1 ? (hd_thread_number(self) - 1U) % HD_PROGRAM_SHARDS : 0];
}

/* The workers that a task's group may use, or NULL for all. */
static inline hd_team *hd_team_of(const hd_task *task)
{
    return task->flags & HD_SCOPED ? task->group->team : NULL;
}

#define HD_TRACE_TIME(rt, task, stage)                                       \
    do {                                                                     \
        if (hd_unlikely((rt)->trace))                                        \
            hd_task_trace(task)->stage = hd_clock_now(&(rt)->machine.clock); \
    } while (0)

/* What a thread is inside of, which decides what it may call. */
enum hd_frame_kind { HD_IN_BODY, HD_IN_DEVICE_BODY, HD_IN_CALLBACK, HD_UNDER_LOCK, HD_RECORDING };

typedef struct hd_frame {
    struct hd_frame *outer; /* on the same thread, or NULL */
    hd_runtime *rt;         /* whose frame it is */
    union {
        heddle_call *call;     /* in a body */
        heddle_region *region; /* while recording */
    };
    heddle_sched *sched;     /* of the loop that called the body or callback */
    enum hd_frame_kind kind; /* which also selects from the union */
    uint16_t thread;         /* of the task that it is about, or HD_NO_THREAD for the calling one */
} hd_frame;

static inline hd_thread *hd_thread_of(const heddle_sched *s)
{
    return hd_likely(s->thread) ? s->thread : &hd_self;
}

static inline void hd_enter(heddle_sched *s, hd_frame *frame, enum hd_frame_kind kind, heddle_call *call,
                            uint16_t thread)
{
    hd_thread *self = hd_thread_of(s);
    *frame = (hd_frame){self->innermost, s->rt, {call}, s, kind, thread};
    self->innermost = frame;
}

static inline void hd_enter_policy(heddle_sched *s, hd_frame *frame)
{
    hd_enter(s, frame, HD_UNDER_LOCK, NULL, HD_NO_THREAD);
}

static inline void hd_leave(const heddle_sched *s, const hd_frame *frame)
{
    hd_thread_of(s)->innermost = frame->outer;
}

/* To another runtime, a body is just one of the program's threads. */
static inline hd_frame *hd_frame_from(hd_frame *frame, const hd_runtime *rt)
{
    while (frame && frame->rt != rt)
        frame = frame->outer;
    return frame;
}

/* runtime.c */

/* As calloc(), for a type that keeps its parts on different cache lines. */
void *hd_aligned_zeros(size_t alignment, size_t bytes);

/* Makes a worker for each seat of the machine, with the queues between them. Call the second either way. */
int hd_workers_open(hd_runtime *rt);
void hd_workers_close(hd_runtime *rt);
/* The same for the intakes, once the graph has its shards. */
int hd_intakes_open(hd_runtime *rt);
/* Gives an intake its ring, if memory allows. Needs its shard's lock. */
void hd_open_ring_of(hd_runtime *rt, hd_intake *intake);
/* The team of those workers that are both given and in `within`, which may be NULL. */
int hd_find_team(hd_runtime *rt, const hd_team *within, const int *workers, size_t count, hd_team **found);

/* How many tasks other than children have ended. */
uint64_t hd_ended(hd_runtime *rt);
/* A number that changes whenever a task of any sort is submitted, placed or ended. */
uint64_t hd_progress_mark(hd_runtime *rt);

#endif
