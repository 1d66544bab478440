/* Turns submissions into tasks and edges. A function that takes an hd_submitter needs its shard's lock. */
#ifndef HD_GRAPH_H
#define HD_GRAPH_H

#include "base/ranges.h"
#include "graph/scope.h"
#include "graph/shard.h"
#include "graph/temporaries.h"

typedef struct hd_node hd_node;

typedef struct hd_reduction {
    const heddle_codelet *identity, *combine; /* as given to heddle_begin_reduction() */
    bool open;                                /* it takes contributions */
    size_t contributions;                     /* so far, which picks the next partial result */
    HD_ARRAY(hd_node *) partials;             /* kept for the next reduction; the datum itself is the first */
} hd_reduction;

/* How one scope has used an array that has slices. See overlaps.c. */
typedef struct hd_overlaps {
    hd_box_set used; /* the nodes whose histories may matter to others */
    hd_box_set gaps; /* the elements that have no value, or are poisoned */
    bool spoilt;     /* all are poisoned, as there was no memory to tell which */
    bool versioned;  /* a library follows its changes */
} hd_overlaps;

/* What the submissions so far have done to a datum. A body has its own for the data that it declared. */
typedef struct hd_history {
    hd_ref writer;  /* the latest */
    hd_refs group;  /* the readers or commuters since, which may run side by side or in any order */
    bool commuting; /* those are commuters */
    uint8_t plain;  /* HD_READ and HD_WRITE, if such an access needs nothing but edges to those */
    bool defined,
        poisoned;         /* it has a value; a refused task would have written it. With slices, see `gaps`. */
    uint32_t draft_slot;  /* where the submission `draft_stamp` first named it */
    uint64_t draft_stamp; /* of the latest submission that named it */
    hd_overlaps *overlaps;   /* its root's, or NULL if the scope has used no slice of that */
    hd_reduction *reduction; /* its latest, or NULL */
    hd_refs loose;           /* tasks with no edges on it, which its removal must still outlast */
    bool never_plain;
    uint8_t allowed; /* in a body, the modes that the parent declared */
    bool is_cut;
    size_t cut[3]; /* the extents of its tiles */

    /* Where it has `overlaps`. */
    hd_box_entry *entry; /* in their set, or NULL */
    uint8_t clear;       /* HD_READ and HD_WRITE, if such an access need not look at the others */
    bool has_unordered;  /* among `loose` */
    bool followed;       /* another node's access has followed all of `group` */
    bool tangled; /* it cannot be clear after the task being made, which may name one that it overlaps */
    uint32_t named_slot;  /* where that task names it, if */
    uint64_t named_stamp; /* this is the shard's `naming` */
    hd_ref fence;         /* its latest writer that is known to follow the readers of all that it overlaps */
    hd_sources before;    /* the others' writers, which its readers must follow too */
} hd_history;

/* See versions.c. */
typedef struct hd_version {
    uint64_t number;                /* what heddle_data_version() gives */
    uint64_t since;                 /* how many tasks had been submitted when the watch began */
    uint64_t checksum;              /* of its home, as a wait handed that back */
    bool has_checksum, out_of_date; /* `checksum` holds; reads are refused */
    bool renewed; /* it was out of date and is no more, whatever those are that it overlaps */
    bool listed;  /* of a slice: it is in its root's `versioned` */
} hd_version;

enum hd_loan_state {
    HD_NOT_LENT,
    HD_LENT,
    HD_OVERDUE,  /* a reader kept a wait from handing it back, and no task on it was submitted since */
    HD_RETURNING /* a wait has submitted the task that hands it back */
};

struct hd_node {
    hd_datum datum;             /* first, for hd_node_of() */
    _Atomic uint64_t serial;    /* 0 while the slot is free */
    atomic_bool closing;        /* unregistered, though earlier tasks and their children still use it */
    bool watched;               /* its version has been asked for since its last change */
    atomic_bool detached;       /* of a root: a detached task has named it, so its creator has given it up */
    _Atomic uint8_t loan_state; /* of its home */
    _Atomic(hd_node *) root;    /* the array that it is a slice of, or itself */
    _Atomic(hd_shard *) owner;  /* of a root: the shard whose lock guards it and its slices */
    hd_history history;         /* in the order of the program, or of the body that registered it */
    const hd_scope *borrower;   /* the group that has its home on loan, or NULL for several */
    uint64_t creator;           /* the task whose body registered it, or 0 */
    hd_node *reduces;           /* the datum that it is a partial result of */
    hd_list holds;              /* its acquires that are granted */
    atomic_int abandoned;       /* its acquires that have timed out, and whose tasks have yet to end */
    hd_list *loans;             /* the list that it is in while its home is lent, or NULL */
    hd_link loan;               /* in that list */
    hd_node *next;              /* among the free nodes, or the slices with its hash */
    uint64_t hash;              /* of a slice's parent and elements */
    size_t tile_extents[3];     /* of the cut that made a tile */

    /* Only for a root. */
    hd_range *range;                    /* of its home, to refuse overlaps; or NULL */
    hd_node **slices;                   /* a hash table, */
    size_t bucket_count, slice_count;   /* of this size */
    hd_box_set held, versioned;         /* its slices' granted acquires; the slices that have a `version` */
    atomic_bool has_overdue;            /* it, or a slice, may have such a loan */
    const heddle_codelet *initialiser;  /* or NULL */
    hd_memory_window *charged_to;       /* NULL unless it counts as a temporary there, */
    size_t charged;                     /* with this many bytes */
    hd_version version;                 /* for libraries that keep copies of it */
    bool awaits_checksum;               /* it is in the graph's list, where it stays if the node is reused */
    _Alignas(64) hd_replica replicas[]; /* one for each memory */
};

static inline hd_node *hd_node_of(const hd_datum *datum)
{
    return (hd_node *)datum;
}

static inline enum hd_loan_state hd_loan_state(hd_node *node)
{
    return hd_load(node->loan_state, relaxed);
}

static inline bool hd_is_detached(hd_node *node)
{
    return hd_load(hd_load(node->root, relaxed)->detached, relaxed);
}

typedef struct hd_graph hd_graph;

enum hd_locks { HD_LOCKS_SHARD, HD_LOCKS_TAKEOVER, HD_LOCKS_ALL }; /* each includes those before it */

typedef struct hd_submitter {
    hd_graph *graph;      /* that it submits to */
    hd_shard *shard;      /* whose slots and serials it uses */
    hd_scope *scope;      /* that its tasks count in */
    hd_scope *body;       /* the same scope's body, whose children they are, or NULL */
    void *context;        /* for the hooks */
    struct hd_memo *memo; /* that notes what is submitted, or NULL */
    uint16_t thread;      /* that must hear of their failures */
    uint8_t locks;        /* that it holds */
} hd_submitter;

typedef struct hd_graph_hooks {
    /* May refuse a task that has its arguments but no edges yet. Sets its kinds. */
    int (*vet)(void *context, hd_task *task);
    /* Takes a linked task. Counting it down by `bias` lets it start; a bias of 0 means that it is ready. */
    void (*admit)(void *context, hd_task *task, uint64_t bias);
} hd_graph_hooks;

struct hd_graph {
    heddle_runtime *owner;                /* for the calls that codelets are asked about */
    uint32_t runtime;                     /* its number, in handles */
    hd_store *store;                      /* the runtime's */
    hd_trace *trace;                      /* or NULL */
    hd_graph_hooks hooks;                 /* how it hands tasks on */
    size_t policy_bytes, reduction_width; /* for each job's state; the most partial results */
    bool reproducible;                    /* the option */
    bool places_children;                 /* the policy does, so they are jobs */
    hd_shard *shards;                     /* the program's threads' come first */
    int shard_count;                      /* 1 where all tasks need one order */
    atomic_bool has_versions;             /* some datum has been watched or out of date */
    atomic_bool has_loans;                /* `loans` is not empty */
    atomic_size_t open_reductions;        /* while it is 0, no access looks for one to close */
    hd_table nodes;                       /* by the slot in a datum's handle */
    hd_temporaries temporaries;           /* the caller sets their limits too */

    HD_APART hd_scopes scopes;             /* the root and the open groups */
    HD_APART _Atomic uint64_t serials;     /* the last that any shard has been given */
    HD_APART hd_lock takeover_lock;        /* comes before the shards' */
    HD_ARRAY(hd_node *) awaiting_checksum; /* see versions.c; under that lock */
    hd_lock loans_lock; /* for all lists of loans, which change only under some shard's lock too */
    hd_list loans;      /* of the program's homes */

    HD_APART hd_lock registry_lock; /* for the rest */
    uint32_t used_nodes;            /* slots that have ever had a datum */
    uint64_t node_serial;           /* the latest datum's */
    hd_node *free_nodes;            /* linked by `next` */
    hd_range *ranges;               /* of all homes */
    HD_ARRAY(uint8_t *) outcomes;   /* pages of two bits a task, only where one did not succeed */
    uint64_t outcomes_lost_below;   /* a page could not be had, so tasks up to here count as failed */
};

/* The caller sets the fields up to `shard_count`, but for `shards`. */
int hd_graph_open(hd_graph *graph);
void hd_graph_close(hd_graph *graph); /* once all tasks have ended */

/* shard.c */

/* These widen a submitter's locks. They may drop its shard's meanwhile. */
void hd_graph_lock_takeover(hd_submitter *by);
void hd_graph_lock_all(hd_submitter *by);
void hd_graph_unlock_others(hd_submitter *by);

/* For assertions. */
static inline bool hd_graph_is_locked(const hd_submitter *by, enum hd_locks locks)
{
    return by->locks >= locks && hd_is_locked(&by->shard->lock);
}

static inline void hd_graph_lock(hd_submitter *by)
{
    hd_lock_take(&by->shard->lock);
}

static inline void hd_graph_unlock(hd_submitter *by)
{
    if (hd_unlikely(by->locks != HD_LOCKS_SHARD))
        hd_graph_unlock_others(by);
    hd_unlock(&by->shard->lock);
}

/* The rest need no lock. */

uint64_t hd_graph_submitted(hd_graph *graph); /* without children */
/* A serial that no task so far is past, and every later one is. If the caller is `alone` in having
 * submitted, that leaves out its own later ones, and spares a gap in the serials. */
uint64_t hd_graph_horizon(hd_graph *graph, bool alone);
/* Checks a handle, and gives the task or NULL if it has ended. */
int hd_graph_find_task(hd_graph *graph, heddle_task handle, hd_task **task);
heddle_task hd_graph_handle(hd_graph *graph, const hd_task *task);

typedef struct hd_task_walk {
    int shard;
    uint32_t slot;
} hd_task_walk;

/* The next task that has not ended, or NULL. Only all shards' locks keep its slot from reuse. */
hd_task *hd_graph_next_alive(hd_graph *graph, hd_task_walk *walk);

/* submit.c */

/* A refusal poisons what the task would write. */
int hd_graph_submit(hd_submitter *by, const heddle_codelet *codelet, const heddle_arg *args, size_t count);

/* Refuses a task in the same way, for the reason in this thread's message. Returns `status`. */
int hd_graph_refuse(hd_submitter *by, const heddle_codelet *codelet, const heddle_arg *args, size_t count,
                    int status);

/* outcomes.c; no lock needed */

void hd_graph_note_outcome(hd_graph *graph, uint64_t serial, int status);
int hd_graph_outcome(hd_graph *graph, uint64_t serial);

/* registry.c; no lock needed */

typedef struct hd_registration {
    hd_shape shape; /* whose form the call takes over */
    const heddle_layout *layout;
    int home; /* or -1 */
    bool is_alias;
    uint64_t creator;
} hd_registration;

int hd_graph_register(hd_graph *graph, hd_shard *owner, const hd_registration *what, hd_node **node);
uint64_t hd_graph_latest_datum(hd_graph *graph); /* its serial */
void hd_graph_explain_handle(const hd_graph *graph, heddle_data handle);

/* The node of a handle, closing or not; or NULL. */
static inline hd_node *hd_graph_node(const hd_graph *graph, heddle_data handle)
{
    if (handle.runtime != graph->runtime || !handle.serial || handle.slot >= hd_table_capacity(&graph->nodes))
        return NULL;
    hd_node *node = hd_table_at(&graph->nodes, handle.slot);
    return hd_load(node->serial, acquire) == handle.serial ? node : NULL;
}

static inline int hd_graph_find_node(const hd_graph *graph, heddle_data handle, bool even_closing,
                                     hd_node **node)
{
    *node = hd_graph_node(graph, handle);
    if (hd_likely(*node && (even_closing || !hd_load((*node)->closing, relaxed))))
        return 0;
    hd_graph_explain_handle(graph, handle);
    return HEDDLE_BAD_HANDLE;
}

/* The action of an HD_REMOVE task, once its claim is released. */
void hd_graph_remove(hd_graph *graph, const hd_task *task);

/* lifecycle.c: the runtime's own tasks. `extras` gives their callback and memory. */

/* For one that may be abandoned, `had_value` is not NULL: the value is then kept even for a write, and it is
 * set, before the task can run, to whether there is one. */
int hd_graph_acquire(hd_submitter *by, heddle_arg access, const hd_extras *extras, bool *had_value);
int hd_graph_event(hd_submitter *by, heddle_task *event);
int hd_graph_prefetch(hd_submitter *by, heddle_data data, int memory);
int hd_graph_discard(hd_submitter *by, heddle_data data);
int hd_graph_unregister(hd_submitter *by, heddle_data data, const hd_extras *extras);
int hd_graph_initialise(hd_submitter *by, heddle_data data, const heddle_codelet *codelet);
int hd_graph_follow_task(hd_submitter *by, heddle_task task, const hd_extras *extras);

/* hand_back.c */

/* Submits what gives the program the homes that a scope has borrowed, with their values and open reductions.
 * Call it once the scope's tasks have ended. */
int hd_graph_hand_back(hd_submitter *by);
/* The same for what an acquire of an array, or of its slices, kept from the last wait. */
int hd_graph_hand_back_overdue(hd_submitter *by, heddle_data data);
/* The same for what a body registered, before it waits for its children. */
int hd_graph_hand_back_to_body(hd_submitter *by);
/* Submits what closes the reductions that a parent's children left open on its data. Unless `memory` is -1,
 * it only folds them in, and brings the data back there for its body. */
int hd_graph_settle_parent(hd_submitter *by, int memory);
/* A datum with a home whose value is marked failed, or NULL. For when all tasks have ended. */
const hd_datum *hd_graph_failed_home(hd_graph *graph);

/* loans.c */

/* Has the bodies that created the data of a detached task give them up to the program. */
void hd_graph_detach_data(hd_graph *graph, const heddle_arg *args, size_t count);
/* What a body leaves registered is the program's from its end on. */
void hd_graph_inherit_loans(hd_submitter *by);

/* slices.c, reduce.c */

int hd_graph_slice(hd_submitter *by, heddle_data data, const size_t *first, const size_t *extent,
                   const ptrdiff_t *step, heddle_data *handle);
int hd_graph_subview(hd_submitter *by, heddle_data data, const heddle_tensor *view, heddle_data *handle);

int hd_graph_partition(hd_submitter *by, heddle_data data, const size_t extents[3]);
int hd_graph_tile(hd_submitter *by, heddle_data data, const size_t place[3], heddle_data *handle);
int hd_graph_begin_reduction(hd_submitter *by, heddle_data data, bool accumulate,
                             const heddle_codelet *identity, const heddle_codelet *combine);

/* versions.c */

int hd_graph_version(hd_submitter *by, heddle_data data, bool takes_back, uint64_t *number);
int hd_graph_set_out_of_date(hd_submitter *by, heddle_data data, bool out_of_date);
/* Notes what the watched homes hold, as a wait hands them back. */
void hd_graph_checksum_watched(hd_submitter *by, uint64_t ended_through);

/* histories.c */

void hd_free_histories(hd_graph *graph, hd_scope *body); /* once the children have ended; no lock needed */

#endif
