/* Scheduling policies. The core owns the queues, the locks and the wake-ups, and a policy only decides.
 *
 * The functions that take a heddle_sched or a heddle_job may be called only inside a callback, with the
 * heddle_sched that it was given. A wrong decision fails the task with HEDDLE_POLICY_FAULT, and the message
 * names the policy. */
#ifndef HEDDLE_POLICY_H
#define HEDDLE_POLICY_H

#include <heddle.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Rises when plug-ins must be rebuilt. The library refuses a policy of any other version. */
#define HEDDLE_POLICY_INTERFACE 2

typedef struct heddle_sched heddle_sched;
typedef struct heddle_plan heddle_plan; /* see heddle/plan.h */

/* A task as a policy sees it, valid from `submitted` until `ended` returns. Every job goes through
 * `ready` or `early` and a queue, even one that is skipped or cancelled. Children are part of their
 * parent's job, and the core places them, unless the policy has HEDDLE_PLACES_CHILDREN. */
typedef struct heddle_job heddle_job;

enum heddle_policy_flag {
    /* Callbacks may run at the same time. A job may then end as soon as it is placed. */
    HEDDLE_CONCURRENT = 1 << 0,
    /* Thieves try the nearest workers first, not a random one. */
    HEDDLE_STEAL_NEAREST = 1 << 1,
    /* Children are jobs too. One that is placed where cores would take it ignores its key, and waits among
     * the other children, so that its waiting parent can find it. */
    HEDDLE_PLACES_CHILDREN = 1 << 2,
    /* Makes the queues in-order ones: a worker takes no job while the last that it took waits for its inputs
     * or for memory. Only a job that must wait for a commuting one can still be overtaken. */
    HEDDLE_IN_ORDER = 1 << 3
};

/* One datum of a job, or a candidate for eviction. */
typedef struct heddle_use {
    heddle_data data; /* `slot` is a small number, unique among live data */
    size_t bytes;
    bool reads, writes; /* of a candidate: it is wanted again; evicting it takes a copy */
    uint8_t reserved[6];
} heddle_use;

typedef struct heddle_policy {
    size_t size;
    uint64_t interface_version;
    const char *name, *summary;
    const heddle_option *options; /* ends with a NULL name; given as `policy=name:option=value:...` */
    uint64_t flags;
    /* Zeroed bytes for heddle_sched_state() and heddle_job_state(). Asking for none is a fault. */
    size_t state_size, job_size;

    /* The job's predecessors have ended. Place it now, or hold it and place it from a later callback. */
    void (*ready)(heddle_sched *s, heddle_job *job);

    /* The rest are optional. */
    int (*start)(heddle_sched *s); /* 0, or heddle_fail(); `stop` is called either way */
    void (*stop)(heddle_sched *s);
    void (*submitted)(heddle_sched *s, heddle_job *job); /* in submission order, with its edges known */
    /* All its unfinished predecessors are enqueued on the device `worker`. Placing it on that worker's own
     * queue commits it. Otherwise `ready` follows as usual. */
    void (*early)(heddle_sched *s, heddle_job *job, int worker);
    /* The worker could take a job and its queues are empty. Called while the policy holds jobs, and again
     * after anything has changed. A device asks while it still has work in flight. */
    void (*idle)(heddle_sched *s, int worker);
    void (*started)(heddle_sched *s, heddle_job *job, int worker); /* its body is called; not if skipped */
    void (*ended)(heddle_sched *s, heddle_job *job, int worker);   /* before its successors are ready */
    /* Picks the index of the candidate to evict. They come in the core's order: needed last, first.
     * This callback may not place jobs. */
    size_t (*victim)(heddle_sched *s, int memory, const heddle_use *candidates, size_t count);
    /* The program blocks, or is still blocked and nothing runs. Jobs held past that fail. It is also called
     * when the program has been silent for a while and nothing runs, as it may be blocked elsewhere. */
    void (*blocked)(heddle_sched *s);

    /* In place of `ready`, this makes the policy a planner: see heddle/plan.h. It returns 0, or
     * heddle_fail(). A planner may also have options, `state_size`, `start`, `stop` and `victim`. */
    int (*plan)(heddle_sched *s, heddle_plan *plan);
} heddle_policy;

/* A plug-in defines `const heddle_policy heddle_plugin = HEDDLE_POLICY(.name = ..., .ready = ...);` */
#ifdef __cplusplus
#define HEDDLE_POLICY(...) heddle_versioned(HEDDLE_INIT(heddle_policy, __VA_ARGS__))
constexpr heddle_policy heddle_versioned(heddle_policy filled)
{
    filled.interface_version = HEDDLE_POLICY_INTERFACE;
    return filled;
}
#else
#define HEDDLE_POLICY(...) \
    HEDDLE_INIT(heddle_policy, .interface_version = HEDDLE_POLICY_INTERFACE, __VA_ARGS__)
#endif
HEDDLE_API extern const heddle_policy heddle_plugin;

/* The built-in policy `index`, or NULL past the last. Anywhere. */
HEDDLE_API const heddle_policy *heddle_policy_at(int index);

/* Deciding */

/* A worker's number names its own queue, which nobody steals from. These name the others. */
enum heddle_queue {
    HEDDLE_SHARED = -1, /* served by every worker that can run the job */
    HEDDLE_LOCAL = -2,  /* the calling thread's deque, which idle workers steal from */
    HEDDLE_HERE = -3    /* the calling worker runs it next, unless a lower key waits; else as HEDDLE_LOCAL */
};
#define HEDDLE_KIND_QUEUE(kind) (-8 - (kind)) /* shared by the workers of one kind */
#define HEDDLE_DEQUE(worker) (-64 - (worker)) /* a given worker's deque */

/* Puts a ready job in a queue, once. Workers take the lowest key first, and equal keys in order of arrival.
 * They do not always start in that order: while a job that a worker has taken waits for its inputs, the
 * worker takes further ones, which overtake it if theirs are there first. HEDDLE_IN_ORDER prevents that.
 * Placing on a device's own queue prefetches the job's inputs. A device issues a key below 0 that is lower
 * than all it has in flight on its high-priority lane. */
HEDDLE_API void heddle_place(heddle_sched *s, heddle_job *job, int queue, double key);

/* Starts copying a job's datum `use`, or HEDDLE_ALL that it reads, towards a worker, if there is room.
 * The job must be one that is not placed yet, or the one that `ended` is about. Before a job is ready, this
 * leaves out the data that its predecessors use, and for a concurrent policy all. */
HEDDLE_API void heddle_job_prefetch(heddle_sched *s, heddle_job *job, int use, int worker);

/* Gives up on the run, such as when memory runs out: the jobs held and all later ones fail. */
HEDDLE_API void heddle_sched_fail(heddle_sched *s, const char *reason);

/* The machine and the policy's own things */

HEDDLE_API heddle_runtime *heddle_sched_runtime(const heddle_sched *s); /* for descriptions and the clock */
HEDDLE_API void *heddle_sched_state(const heddle_sched *s);             /* the policy's `state_size` bytes */
HEDDLE_API int heddle_sched_worker(const heddle_sched *s);              /* the calling worker, or -1 */
/* One of the policy's `options` as it was given, or its default; NULL for an unknown name. */
HEDDLE_API const char *heddle_sched_option(const heddle_sched *s, const char *name);
/* Parses an option as a finite number. HEDDLE_BAD_OPTION. */
HEDDLE_API int heddle_sched_number(const heddle_sched *s, const char *name, double *value);
HEDDLE_API double heddle_sched_random(heddle_sched *s); /* in [0, 1), from the `seed` option */
/* Whether the registered data is more than a memory can hold. */
HEDDLE_API bool heddle_sched_scarce(const heddle_sched *s, int memory);
/* In `blocked`: whether nothing runs, so that only the policy or the program can set anything going. */
HEDDLE_API bool heddle_sched_stalled(const heddle_sched *s);
/* Predicted seconds for a copy between two memories. */
HEDDLE_API double heddle_link_seconds(const heddle_sched *s, int from, int to, size_t bytes);

/* Jobs */

typedef struct heddle_job_info {
    uint64_t serial; /* rises in submission order, with gaps; see below */
    const heddle_codelet *codelet;
    const char *label; /* or NULL */
    int priority;
    int uses;       /* how many distinct data */
    unsigned kinds; /* bit k is set if every worker of kind k can run it */
    int worker;     /* the one that it is pinned to, or -1 */
    int least_cores, most_cores;
    uint64_t parent; /* the serial of the task whose child it is, or 0 */
} heddle_job_info;

/* Under a concurrent policy, the serials of different threads' jobs are in order only along edges. */

HEDDLE_API heddle_job_info heddle_job_describe(const heddle_job *job);
HEDDLE_API int heddle_job_priority(const heddle_job *job); /* quicker than the whole description */
HEDDLE_API void *heddle_job_state(const heddle_job *job);  /* the policy's `job_size` bytes */
/* Whether a worker has a body for it, accepts it and has room for its data; false if there is no such one. */
HEDDLE_API bool heddle_job_runs_on(const heddle_sched *s, const heddle_job *job, int worker);
/* Its datum `use`, from 0; past the last, a null handle. */
HEDDLE_API heddle_use heddle_job_use(const heddle_sched *s, const heddle_job *job, int use);

/* Sets how many cores a job that is not yet placed gets, as near to `cores` as it allows, and returns that.
 * heddle_job_seconds() predicts for this number. If it is never set, the core chooses as the job starts. */
HEDDLE_API int heddle_job_set_cores(const heddle_sched *s, heddle_job *job, int cores);

/* Predicted seconds on a worker; INFINITY if it cannot run there. `known` may be NULL, and is set to false
 * until the codelet has been timed there a few times on this very shape. The `estimates` option can
 * make it wrong, or withhold it. */
HEDDLE_API double heddle_job_seconds(const heddle_sched *s, heddle_job *job, int worker, bool *known);
/* Predicted joules on a worker, beyond what it draws when idle: its seconds, times its cores, times the watts
 * of a machine file or the hardware's power limit. 0 without watts; INFINITY if it cannot run there. */
HEDDLE_API double heddle_job_joules(const heddle_sched *s, heddle_job *job, int worker);
/* Predicted seconds to bring a worker the inputs that are neither there nor on their way. `bytes` may be
 * NULL, and gets their size. */
HEDDLE_API double heddle_job_fetch_seconds(const heddle_sched *s, const heddle_job *job, int worker,
                                           size_t *bytes);

/* What placing a job in a worker's own queue would give, in seconds from now. */
typedef struct heddle_forecast {
    double seconds, fetch_seconds; /* as the two functions above give them */
    double start, end;             /* once its inputs are there and the jobs in that queue have ended */
} heddle_forecast;

/* Forecasts for `count` jobs on all workers in one call. `table` gets a row of workers for each job, and
 * `best` the first worker that would end each job soonest; either may be NULL. A worker counts as busy with
 * the jobs placed in its own queue since the first call, and its forecast is corrected as those end. */
HEDDLE_API void heddle_jobs_forecast(heddle_sched *s, heddle_job *const *jobs, size_t count,
                                     heddle_forecast *table, int *best);

/* Store up to `room` of the unfinished jobs that a job waits for, or that wait for it, and return how many
 * there are. A concurrent policy may ask only for successors, and only of a job that it has not placed or
 * that `ended` is about. It may be given one twice, and not all that follow an acquire or a partition. */
HEDDLE_API size_t heddle_job_predecessors(const heddle_sched *s, const heddle_job *job, heddle_job **jobs,
                                          size_t room);
HEDDLE_API size_t heddle_job_successors(const heddle_sched *s, const heddle_job *job, heddle_job **jobs,
                                        size_t room);
/* Seconds along the longest submitted path from the start of a job, each on its fastest worker. It may lag
 * behind the latest submissions. Not for concurrent policies, which get 0. */
HEDDLE_API double heddle_job_critical_path(const heddle_sched *s, heddle_job *job);

/* Data */

/* Whether a datum's latest value is in a memory, or on its way there. */
HEDDLE_API bool heddle_data_is_in(const heddle_sched *s, heddle_data data, int memory);
/* The NUMA node of its host memory, or -1. */
HEDDLE_API int heddle_data_numa_node(const heddle_sched *s, heddle_data data);
/* As heddle_job_successors(), for the jobs yet to get their memory that use a candidate, in submission
 * order; it counts no further than `room`. Only in `victim`. */
HEDDLE_API size_t heddle_data_jobs(const heddle_sched *s, heddle_data data, heddle_job **jobs, size_t room);

#ifdef __cplusplus
}
#endif

#endif
