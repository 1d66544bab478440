/* Turns submissions into tasks and edges. A function that takes an hd_submitter needs the graph's lock. */
#ifndef HD_GRAPH_H
#define HD_GRAPH_H

#include "base/ranges.h"
#include "base/table.h"
#include "graph/task.h"

typedef struct hd_node hd_node;

typedef struct hd_ref {
    hd_task *task; /* NULL once it is known to have ended */
    uint64_t serial;
} hd_ref;

typedef HD_ARRAY(hd_ref) hd_refs;

typedef struct hd_grid {
    size_t extents[3], counts[3], count;
    hd_node *tiles[];
} hd_grid;

typedef struct hd_reduction {
    const heddle_codelet *identity, *combine;
    bool open;
    size_t contributions;
    HD_ARRAY(hd_node *) partials; /* kept for the next reduction; the datum itself is the first */
} hd_reduction;

/* What the submissions so far have done to a datum. */
typedef struct hd_history {
    hd_ref writer;
    hd_refs group; /* the readers or commuters since */
    bool commuting;
    bool plain;             /* it has no tiles, parent or reduction */
    bool current;           /* its replicas have its value; otherwise an ancestor's or its tiles' do */
    bool top;               /* no parent of it is in view */
    bool defined, poisoned; /* of a leaf: it has a value; a refused task would have written it */
    uint8_t allowed;        /* in a scope, the modes that the parent declared */
    uint32_t draft_slot;    /* where the submission `draft_stamp` first named it */
    uint64_t draft_stamp;
    hd_grid *grid;
    hd_reduction *reduction;
    hd_refs loose; /* tasks with no edges on it, which its removal must still outlast */
} hd_history;

/* See versions.c. */
typedef struct hd_version {
    uint64_t number;
    uint64_t since;    /* the latest task when the watch began */
    uint64_t checksum; /* of its home, as a wait handed that back */
    bool watched, has_checksum, out_of_date;
} hd_version;

struct hd_node {
    hd_datum datum;
    _Atomic uint64_t serial; /* 0 while the slot is free */
    atomic_bool closing;     /* unregistered, though earlier tasks and their children still use it */
    hd_history history;
    uint64_t creator; /* the task whose body registered it, or 0 */
    hd_node *reduces; /* the datum that it is a partial result of */
    hd_list holds;    /* the engine's: its acquires that are granted */
    hd_list *loans;   /* the list that it is in while its home is lent, or NULL */
    hd_link loan;
    atomic_bool overdue; /* a wait could not hand it back, and no task on it has been submitted since */
    hd_node *next_free;
    hd_range range;
    hd_version version;
    bool awaits_checksum; /* it is in the graph's list, where it stays if the node is reused */
    _Alignas(64) hd_replica replicas[];
};

static inline hd_node *hd_node_of(const hd_datum *datum)
{
    return (hd_node *)datum;
}

/* The order among one task's children, which is apart from the program's. */
typedef struct hd_scope {
    hd_task *parent;
    struct hd_scope_entry **buckets;
    size_t bucket_count, entry_count;
    hd_list loans; /* of the homes that the parent registered */
} hd_scope;

typedef struct hd_graph hd_graph;

typedef struct hd_submitter {
    hd_graph *graph;
    hd_scope *scope;      /* NULL outside a body */
    void *context;        /* for the hooks */
    bool for_host;        /* tiles are being prepared for an access that is sure to be on the host */
    struct hd_memo *memo; /* that notes what is submitted, or NULL */
} hd_submitter;

typedef struct hd_graph_hooks {
    /* May refuse a task that has its arguments but no edges yet. Sets its kinds. */
    int (*vet)(void *context, hd_task *task);
    /* Takes a linked task. Counting it down by `bias` lets it start; a bias of 0 means that it is ready. */
    void (*admit)(void *context, hd_task *task, uint64_t bias);
} hd_graph_hooks;

struct hd_graph {
    heddle_runtime *owner; /* for the calls that codelets are asked about */
    uint32_t runtime;      /* its number, in handles */
    hd_store *store;
    hd_trace *trace;
    hd_graph_hooks hooks;
    size_t policy_bytes, reduction_width;
    bool reproducible;
    hd_table tasks, nodes;

    HD_APART hd_lock lock;
    uint32_t hand; /* goes round the tasks, looking for an ended one */
    /* Every task up to this serial has ended, which spares a look at cache lines that workers hold. The hand
     * passes all that are older than the one it takes, so only those that it skipped can be alive. */
    uint64_t ended_through;
    uint64_t oldest_skipped[2]; /* in the hand's last round and in this one; 0 for none */
    uint64_t stamp;
    size_t open_reductions;
    bool has_versions; /* some datum has been watched or out of date */
    HD_ARRAY(hd_node *) awaiting_checksum;
    hd_list loans;               /* of the program's homes */
    _Atomic uint64_t hand_backs; /* how many tasks have been submitted to bring those home */
    HD_ARRAY(hd_slot) draft;
    _Atomic uint64_t submitted; /* also the latest serial */
    _Atomic uint64_t submitted_internal;

    HD_APART hd_lock registry_lock; /* comes after any other */
    uint32_t used_nodes;
    uint64_t node_serial;
    hd_node *free_nodes;
    hd_range *ranges;
    HD_ARRAY(uint8_t *) outcomes; /* pages of two bits a task, only where one did not succeed */
    uint64_t outcomes_lost_below; /* a page could not be had, so tasks up to here count as failed */
};

void hd_graph_open(hd_graph *graph);
void hd_graph_close(hd_graph *graph); /* once all tasks have ended */

/* submit.c */

/* A refusal poisons what the task would write. */
int hd_graph_submit(hd_submitter *by, const heddle_codelet *codelet, const heddle_arg *args, size_t count);
/* Checks a handle, and gives the task or NULL if it has ended. */
int hd_graph_find_task(hd_graph *graph, heddle_task handle, hd_task **task);

/* outcomes.c; no lock needed */

void hd_graph_note_outcome(hd_graph *graph, uint64_t serial, int status);
int hd_graph_outcome(hd_graph *graph, uint64_t serial);

/* registry.c; no lock needed */

int hd_graph_register(hd_graph *graph, int memory, heddle_view shape, const heddle_layout *layout,
                      uint64_t creator, hd_node **node);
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

int hd_graph_acquire(hd_submitter *by, heddle_arg access, const hd_extras *extras);
int hd_graph_prefetch(hd_submitter *by, heddle_data data, int memory);
int hd_graph_discard(hd_submitter *by, heddle_data data);
int hd_graph_unregister(hd_submitter *by, heddle_data data, const hd_extras *extras);
int hd_graph_watch(hd_submitter *by, heddle_task task, const hd_extras *extras);

/* loans.c */

/* Submits what gives the submitter its lent homes back, with their values and open reductions. The program
 * calls it once its tasks have ended, and a body before it waits for its children. */
int hd_graph_hand_back(hd_submitter *by);
/* The same for one datum that an acquire kept from the last wait. */
int hd_graph_hand_back_overdue(hd_submitter *by, heddle_data data);
/* What a body leaves registered is the program's from its end on. Needs the graph's lock. */
void hd_graph_inherit_loans(hd_graph *graph, hd_scope *scope);

/* tiles.c, reduce.c */

int hd_graph_partition(hd_submitter *by, heddle_data data, const size_t extents[3]);
int hd_graph_tile(hd_submitter *by, heddle_data parent, const size_t place[3], heddle_data *tile);
int hd_graph_begin_reduction(hd_submitter *by, heddle_data data, bool accumulate,
                             const heddle_codelet *identity, const heddle_codelet *combine);

/* versions.c */

int hd_graph_version(hd_submitter *by, heddle_data data, bool takes_back, uint64_t *number);
int hd_graph_set_out_of_date(hd_submitter *by, heddle_data data, bool out_of_date);
/* Notes what the watched homes hold, as a wait hands them back. Needs the graph's lock. */
void hd_graph_checksum_watched(hd_graph *graph, uint64_t ended_through);

/* scope.c */

/* Submits what makes the parent's data whole again after its children, and, unless `memory` is -1, brings
 * them back there for its body. */
int hd_scope_settle(hd_submitter *by, int memory);
void hd_scope_free(hd_graph *graph, hd_scope *scope); /* once the children have ended; no lock needed */

#endif
