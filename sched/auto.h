/* What the parts of `auto` share. It is concurrent, so that short CPU tasks take no lock.
 *
 * auto_choose.c chooses a worker for each job as it becomes ready. Jobs that are worth it are also listed, in
 * auto_list.c, and get their turns from a plan when the program blocks: auto_reuse.c makes that plan where
 * data does not fit, and otherwise auto_order.c, or auto_map.c, which chooses their workers too. */
#ifndef HD_AUTO_H
#define HD_AUTO_H

#include "builtin.h"

#include <pthread.h>
#include <stdatomic.h>

#include "base/heap.h"

typedef struct hd_auto_job {
    _Atomic double turn; /* its key once it is planned; HD_UNPLANNED until then; 0 if it needs no plan */
    float seconds;       /* what it added to a backlog; before that, what a plan that mapped it expects */
    atomic_uint mark;    /* while it is unplanned, its place in the list; then its worker, and these flags */
} hd_auto_job;

#define HD_UNPLANNED 1.0

enum {
    HD_MAPPED = 1 << 30,   /* a plan chose its worker */
    HD_RELEASED = 1 << 29, /* it was listed, but went before any plan */
    HD_ON_TRIAL = 1 << 28, /* it went to a core so as to be timed there */
    HD_WORKER_BITS = HD_ON_TRIAL - 1
};

static inline hd_auto_job *hd_auto_state(const heddle_job *job)
{
    return heddle_job_state(job);
}

static inline double hd_turn(hd_auto_job *own)
{
    return atomic_load_explicit(&own->turn, memory_order_acquire);
}

static inline unsigned hd_mark(hd_auto_job *own)
{
    return atomic_load_explicit(&own->mark, memory_order_relaxed);
}

static inline void hd_set_mark(hd_auto_job *own, unsigned mark)
{
    atomic_store_explicit(&own->mark, mark, memory_order_relaxed);
}

static inline double hd_peek(_Atomic double *value)
{
    return atomic_load_explicit(value, memory_order_relaxed);
}

/* CPU cores that would add less than this to the devices' throughput only take tasks that they do faster.
 * Any other would gain next to nothing, and might hold up the critical path for a long time. */
#define HD_WORTHWHILE_CPU_SHARE 0.03
/* Data that goes to a device usually serves several tasks there. */
#define HD_USES_PER_LOAD 8

/* The machine. Here a device is any worker but the cores. */
typedef struct hd_auto_machine {
    int workers, cpus; /* `cpus` are the first workers, if they are alike and share the host's memory */
    bool more_cores;   /* beside `cpus`, so the queue of their kind is not theirs alone */
    int numa_nodes;
    double nominal_cpu_share; /* their flops over the devices' */
    int device_memory;        /* a limited one that stands for them all, or else the host's */
    size_t capacity;          /* of all those, or else of the host's */
    _Atomic double *backlogs; /* predicted seconds placed and not ended; the first is for all of `cpus` */
} hd_auto_machine;

typedef struct hd_auto_chooser {
    const hd_auto_machine *machine;
    /* Running means over recent tasks that both kinds can run. A lost update does no harm. */
    _Atomic double device_seconds, cpu_seconds;
    _Atomic double withheld_seconds; /* that devices were given because no core had been timed on the jobs */
    atomic_bool on_trial;            /* a job with HD_ON_TRIAL has not ended */
    atomic_bool map_is_stale;        /* predictions have moved since the latest plan chose workers */
} hd_auto_chooser;

/* False, with the job not placed, if it is for any of the cores and no device comes into question. */
bool hd_auto_place(hd_auto_chooser *self, heddle_sched *s, heddle_job *job, double key);
void hd_auto_commit_early(hd_auto_chooser *self, heddle_sched *s, heddle_job *job, int worker, double key);
void hd_auto_ended(hd_auto_chooser *self, hd_auto_job *own);
/* Whether the cores add enough to the devices' throughput to share their work. */
bool hd_auto_cpus_matter(hd_auto_chooser *self);

/* A job that has no turn yet. None can be placed while the list is locked. */
typedef struct hd_listed {
    heddle_job *job; /* NULL once it has its turn */
    uint64_t number; /* rises along the list */
    float seconds;   /* predicted, on a device if `for_devices` and else on a core */
    bool for_devices, held;
    unsigned mark; /* that a plan gives it */
} hd_listed;

typedef struct hd_auto_list {
    pthread_mutex_t mutex;
    atomic_int waiting;          /* threads that want the mutex */
    bool planning;               /* so no entry may move or be added, though jobs may be released */
    pthread_cond_t planned;      /* for that to end */
    HD_ARRAY(hd_listed) entries; /* in submission order */
    hd_heap held[2];             /* the ready ones, by `for_devices`: those that need no load, oldest first */
    atomic_bool holds[2];        /* whether there are any, for a look without the lock */
    atomic_bool is_empty;        /* likewise, of the entries */
    atomic_int released;         /* unended jobs with HD_RELEASED */
    uint64_t listed, turns;      /* so far */
} hd_auto_list;

typedef void (*hd_auto_placer)(heddle_sched *s, heddle_job *job, double key);
/* Stores the entries' places, in the order of their turns. False if they are better off with no order. */
typedef bool (*hd_auto_planner)(heddle_sched *s, hd_listed *entries, size_t count, uint32_t *order);

void hd_auto_list_start(hd_auto_list *list);
void hd_auto_list_stop(hd_auto_list *list);
/* If memory is short, the job just goes unplanned. */
void hd_auto_enlist(hd_auto_list *list, hd_listed entry);
/* Holds a ready job if it has no turn yet. */
bool hd_auto_holds(hd_auto_list *list, heddle_job *job, bool needs_load);
/* These let work go on before the program blocks. The first places the first held job of a sort, if there is
 * one. The second gives a job that is offered early its turn, unless that would narrow a plan's choice. */
bool hd_auto_release_held(hd_auto_list *list, heddle_sched *s, bool for_devices, hd_auto_placer place);
void hd_auto_release_early(hd_auto_list *list, heddle_job *job);
/* Gives every listed job its turn, and places those that are held. */
void hd_auto_plan(hd_auto_list *list, heddle_sched *s, hd_auto_planner plan, hd_auto_placer place);
/* A planner has the list locked. Between these two it lets jobs be released, whose entries then lose them. */
void hd_auto_unlock(hd_auto_list *list);
void hd_auto_lock(hd_auto_list *list);

typedef struct hd_auto_node {
    uint32_t first_successor, first_use; /* they run up to those of the next node */
} hd_auto_node;

typedef struct hd_auto_use {
    uint32_t datum;
    bool reads, writes;
} hd_auto_use;

typedef struct hd_auto_datum {
    heddle_data data;
    size_t bytes;
    uint32_t first_job, first_use; /* the first to use it, and where that is in `uses` */
    bool only_on_host;             /* and not in the last worker's memory */
} hd_auto_datum;

/* The listed jobs' edges and data. */
typedef struct hd_auto_graph {
    const hd_listed *jobs;
    size_t count;
    hd_auto_node *nodes; /* by job, and one more */
    HD_ARRAY(uint32_t) successors;
    HD_ARRAY(hd_auto_use) uses;
    HD_ARRAY(hd_auto_datum) data; /* in order of first use */
} hd_auto_graph;

/* False if memory is short. Call the second either way. It lets jobs be released from `shared`, unless that
 * is NULL, and may then leave out their edges and data. */
bool hd_auto_graph_read(hd_auto_graph *graph, heddle_sched *s, const hd_listed *entries, size_t count,
                        hd_auto_list *shared);
void hd_auto_graph_free(hd_auto_graph *graph);

#define HD_EACH_SUCCESSOR(next, graph, job)                                                   \
    for (const uint32_t *next = (graph)->successors.at + (graph)->nodes[job].first_successor; \
         next < (graph)->successors.at + (graph)->nodes[(job) + 1].first_successor; next++)
#define HD_EACH_USE(use, graph, job)                                                \
    for (const hd_auto_use *use = (graph)->uses.at + (graph)->nodes[job].first_use; \
         use < (graph)->uses.at + (graph)->nodes[(job) + 1].first_use; use++)

/* These three store an order as an hd_auto_planner does, and are false if memory is short too. The last also
 * sets each entry's mark and seconds. */
bool hd_auto_reuse(const hd_auto_graph *graph, size_t capacity, uint32_t *order);
bool hd_auto_order(const hd_auto_graph *graph, heddle_sched *s, const hd_auto_machine *machine,
                   uint32_t *order); /* it looks at no job, so the list need not be locked */
bool hd_auto_map(const hd_auto_graph *graph, heddle_sched *s, const hd_auto_machine *machine,
                 hd_listed *entries, uint32_t *order);
/* Whether one device does nearly all the work that it can. */
static inline bool hd_auto_has_one_choice(const hd_auto_machine *machine)
{
    return machine->workers == machine->cpus + 1 && machine->nominal_cpu_share < HD_WORTHWHILE_CPU_SHARE;
}
/* Whether there are workers to choose among, and predictions that a choice could rest on. */
bool hd_auto_can_map(const hd_auto_graph *graph, heddle_sched *s, const hd_auto_machine *machine);

/* Starts copying a mapped job's outputs to the workers of their readers. Only in `ended`. */
void hd_send_outputs(heddle_sched *s, heddle_job *job, int worker);
size_t hd_reuse_victim(heddle_sched *s, const heddle_use *candidates, size_t count);

#endif
