/* What the graph's files share. */
#ifndef HD_GRAPH_INTERNAL_H
#define HD_GRAPH_INTERNAL_H

#include "graph/memo.h"

#include <assert.h>

/* A task before it is created. Bytes and scratch slots still point at the caller's memory and the datum. */
typedef struct hd_draft {
    const heddle_codelet *codelet; /* NULL for the runtime's own tasks */
    hd_slot *slots;                /* its numbered arguments */
    uint32_t count;                /* of those */
    enum hd_role role;             /* who places it */
    int priority;                  /* as submitted */
    bool poisoned;                 /* it reads what a refused task would have written, and will be skipped */
    const hd_extras *extras;       /* or NULL */
    const heddle_arg *args;        /* searched for explicit predecessors */
    size_t arg_count, explicit_count; /* all of `args`; those that are heddle_after() */
    size_t copied_bytes;              /* that bytes and scratch slots need in the tail */
    heddle_task *handle;              /* where to store its handle, or NULL */
    const hd_memo *memo;              /* with `step`, where its edges and kinds come from */
    const hd_step *step;              /* NULL outside a replay */
    bool revets;                      /* its values have changed, and its codelet may mind */
    uint8_t flags;                    /* of hd_task_flag */
    const hd_source *sources;         /* that a join follows */
    size_t source_count;              /* of those */
    size_t made_bytes;                /* of the temporaries that it gives a value */
} hd_draft;

static inline hd_slot hd_access(hd_node *node, unsigned mode)
{
    uint8_t type = mode & (HD_CHANGES | HD_ORDER) ? HEDDLE_ARG_UPDATE : HEDDLE_ARG_READ;
    return (hd_slot){.as.datum = &node->datum, .type = type, .mode = (uint8_t)mode};
}

static inline hd_node *hd_root_of(const hd_node *node)
{
    return hd_node_of(node->datum.root);
}

/* An array with no elements always has its value. */
static inline bool hd_is_void(const hd_datum *datum)
{
    return !datum->bytes && !datum->layout && !hd_is_resizable(&datum->shape);
}

/* An unregistration or an acquire on the host needs the last writer's result there. */
static inline bool hd_fetches_to_host(enum hd_role role, const hd_extras *extras, const hd_slot *slot)
{
    return slot->mode & HD_READ && role >= HD_SETTLE && extras->memory == HEDDLE_HOST;
}

/* shard.c */

void hd_renew_serials(hd_graph *graph, hd_shard *shard);
/* May drop the shard's lock, and the node may be gone afterwards. */
void hd_take_over(hd_submitter *by, hd_node *node);
int hd_find_owned_slowly(hd_submitter *by, heddle_data handle, bool even_closing, hd_node **node);

static inline bool hd_owns(const hd_submitter *by, hd_node *node)
{
    return hd_load(hd_load(node->root, relaxed)->owner, relaxed) == by->shard;
}

static inline void hd_own(hd_submitter *by, hd_node *node)
{
    if (hd_unlikely(!hd_owns(by, node)))
        hd_take_over(by, node);
}

/* Finds a node, and takes it over if need be. That may drop the shard's lock, but only if it widens `locks`.
 */
static inline int hd_find_owned(hd_submitter *by, heddle_data handle, bool even_closing, hd_node **node)
{
    *node = hd_graph_node(by->graph, handle);
    if (hd_likely(*node && hd_owns(by, *node) && !hd_load((*node)->closing, relaxed) &&
                  hd_load((*node)->serial, acquire) == handle.serial))
        return 0;
    return hd_find_owned_slowly(by, handle, even_closing, node);
}

static inline void hd_next_stamp(const hd_submitter *by)
{
    by->shard->stamp += HD_MOST_SHARDS;
}

static inline heddle_task hd_handle_of_slot(const hd_graph *graph, const hd_shard *shard, uint32_t slot,
                                            uint64_t serial)
{
    return (heddle_task){graph->runtime, slot * (unsigned)graph->shard_count + shard->index, serial};
}

static inline hd_shard *hd_shard_of(const hd_graph *graph, heddle_task handle)
{
    return &graph->shards[handle.slot % (unsigned)graph->shard_count];
}

static inline hd_ref hd_make_ref(const hd_shard *shard, hd_task *task, uint64_t serial)
{
    return (hd_ref){task, serial & (((uint64_t)1 << 56) - 1), shard->index};
}

static inline hd_ref hd_ref_of(const hd_graph *graph, heddle_task handle)
{
    hd_shard *shard = hd_shard_of(graph, handle);
    return hd_make_ref(shard, hd_table_at(&shard->tasks, handle.slot / (unsigned)graph->shard_count),
                       handle.serial);
}

static inline bool hd_is_known_to_have_ended(const hd_shard *shard, const hd_ref *ref)
{
    return ref->serial <= shard->ended_through && ref->shard == shard->index;
}

static inline bool hd_has_ended(const hd_shard *shard, const hd_ref *ref)
{
    return !ref->task || hd_is_known_to_have_ended(shard, ref) || !hd_load(ref->task->successors, acquire) ||
           hd_load(ref->task->serial, acquire) != ref->serial;
}

static inline bool hd_all_ended(const hd_shard *shard, const hd_refs *refs)
{
    for (size_t i = 0; i < refs->count; i++)
        if (!hd_has_ended(shard, &refs->at[i]))
            return false;
    return true;
}

/* infer.c */

/* Creates a task and its edges, or nothing. Its data must be prepared. */
int hd_create(hd_submitter *by, const hd_draft *draft);
int hd_create_internal(hd_submitter *by, enum hd_role role, const char *name, hd_slot *slots, size_t count,
                       const hd_extras *extras);

/* loans.c */

void hd_begin_loan(hd_submitter *by, hd_node *node);
void hd_end_loan(hd_graph *graph, hd_node *node);
hd_node *hd_first_loan(hd_graph *graph, hd_scope *body);

/* For a node that is the submitter's own, and has a home. */
static inline void hd_lend(hd_submitter *by, hd_node *node)
{
    if (hd_unlikely(hd_loan_state(node) != HD_LENT ||
                    (node->borrower && node->borrower != by->scope->group)) &&
        !by->scope->hands_back)
        hd_begin_loan(by, node);
}

/* Where homes are lent: notes a read, write or update of a node that is the submitter's own. */
HD_INLINE void hd_note_use(hd_submitter *by, hd_node *node, unsigned mode, uint64_t serial)
{
    if (node->datum.home >= 0)
        hd_lend(by, node);
    hd_set(node->datum.has_reader, mode == HD_READ, relaxed);
    if (mode != HD_READ)
        hd_set(node->datum.last_writer, serial, relaxed);
}

/* invariants.c */

void hd_check_new_task(hd_task *task, size_t most_edges);
void hd_check_shard(const hd_graph *graph, hd_shard *shard);

/* memo_notes.c */

void hd_memo_note_step(hd_memo *memo, const hd_draft *draft, const hd_task *task);
void hd_memo_note_edge(hd_memo *memo, uint64_t predecessor);

/* create.c */

/* Creates a task whose accesses are checked, counts its temporaries, and notes what it leaves in its data. */
int hd_create_with_values(hd_submitter *by, hd_draft *draft);
/* Submits the tasks that give a node's elements a value, where they lack one and its root says how. */
int hd_initialise(hd_submitter *by, hd_node *node);

/* access.c */

/* Checks that each access is allowed and has a value to read, prepares it, and creates the task. */
int hd_prepare_and_create(hd_submitter *by, hd_draft *draft);
int hd_fail_on(const hd_submitter *by, int status, const hd_node *node, const char *problem);
/* histories.c */

int hd_resolve_in_body(hd_submitter *by, heddle_data handle, hd_node **found);

/* Finds a datum that the submitter may use. Like hd_find_owned(), it may widen the locks. */
static inline int hd_resolve(hd_submitter *by, heddle_data handle, hd_node **node)
{
    return by->body ? hd_resolve_in_body(by, handle, node) : hd_find_owned(by, handle, false, node);
}
hd_history *hd_body_history(const hd_scope *body, const hd_node *node); /* NULL if not entered */

static inline bool hd_is_own(const hd_submitter *by, const hd_node *node)
{
    return !by->body || node->creator == hd_task_serial(by->body->parent);
}

static inline enum hd_role hd_role_of_body(const hd_submitter *by)
{
    return by->body && !by->graph->places_children ? HD_CHILD : HD_JOB;
}

static inline hd_history *hd_history_of(const hd_submitter *by, hd_node *node)
{
    return hd_is_own(by, node) ? &node->history : hd_body_history(by->body, node);
}

/* overlaps.c */

/* Gives a root's history its overlaps, unless it has them. */
int hd_open_overlaps(const hd_graph *graph, hd_node *root, hd_history *history);
/* The next node that the submitter has used and that overlaps `node`, after `other` or from the first. */
hd_node *hd_next_overlap(const hd_submitter *by, hd_node *node, hd_node *other);
/* Has the next access to anything that overlaps a node look at it. */
int hd_alert_overlaps(const hd_submitter *by, hd_node *node);
void hd_refresh_plain(hd_node *node, hd_history *history);
/* Makes a task that follows some others, and has a slot if that is not NULL. */
typedef int (*hd_joiner)(hd_submitter *by, const hd_source *sources, size_t count, hd_slot *slot,
                         hd_ref *made);
/* Lists in the shard's `foreign` what a task must follow because its data overlap others. */
int hd_find_foreign_edges(hd_submitter *by, const hd_draft *draft, hd_joiner join);
/* For each slot that has overlaps, once its task is linked. */
void hd_note_overlapping_access(hd_node *node, hd_history *history, unsigned mode);

/* values.c */

typedef struct hd_value {
    size_t missing; /* bytes that have no value */
    bool any_defined, all_defined, poisoned;
} hd_value;

hd_value hd_value_of(const hd_submitter *by, hd_node *node);

/* Of a view that is no box, it is only known whether the box around it has a value. */
static inline bool hd_is_readable(const hd_node *node, hd_value value)
{
    return hd_is_exact(&node->datum) ? value.all_defined : value.any_defined;
}

void hd_set_value(const hd_submitter *by, hd_node *node, bool defined, bool poisoned);
/* The same for what a slot does. */
void hd_apply_access(const hd_submitter *by, const hd_slot *slot);
/* Marks it as one that a refused call would have written, with this thread's message as the cause. */
void hd_poison(const hd_submitter *by, hd_node *node);
/* Gives a box of the node that has no value, if there is one. */
bool hd_find_gap(const hd_submitter *by, hd_node *node, hd_box *gap);

/* slices.c */

int hd_slice_at_box(hd_submitter *by, hd_node *root, const hd_box *box, hd_node **slice);

/* reduce.c */

/* Closes the reductions on a node and on all that overlaps it; `keep_own` spares the first. */
int hd_close_reductions(hd_submitter *by, hd_node *node, bool keep_own);
/* Combines the partial results so far into the datum. The reduction stays open. */
int hd_fold_reduction(hd_submitter *by, hd_node *node);
/* The same for all that are open on a node and on what overlaps it. */
int hd_fold_reductions(hd_submitter *by, hd_node *node);
/* Gives the partial result that the next contribution goes to. */
int hd_next_partial(hd_submitter *by, hd_node *node, hd_node **partial);

/* versions.c */

void hd_note_change(const hd_submitter *by, hd_node *node);
/* Whether it, or anything that overlaps it, is. */
bool hd_is_out_of_date(const hd_submitter *by, const hd_node *node);

/* registry.c */

/* Takes over the shape's form. The caller lists the slice with its root. */
int hd_add_slice(hd_graph *graph, hd_node *parent, const hd_shape *shape, hd_node **slice);
void hd_destroy_node(hd_graph *graph, hd_node *node); /* with its slices and partials */
void hd_history_free(hd_graph *graph, const hd_node *node, hd_history *history);

#define HD_EACH_SLICE(slice, root)                                                           \
    for (size_t slice##_bucket = 0; slice##_bucket < (root)->bucket_count; slice##_bucket++) \
        for (hd_node *slice = (root)->slices[slice##_bucket], *slice##_next;                 \
             slice && (slice##_next = slice->next, true); slice = slice##_next)

/* temporaries.c */

/* Counts the bytes that a task is to give a value, and gives how many of them count as temporaries. */
size_t hd_charge_temporary(hd_submitter *by, hd_node *node, size_t bytes);
/* Gives whether a task that makes that many must wait for room. It is then in the window's list. */
bool hd_enter_memory_window(hd_submitter *by, hd_task *task, size_t bytes);
/* For the extras of a task that is to free up to that many bytes of a node. */
void hd_discharge_temporary(hd_graph *graph, hd_node *node, size_t bytes, hd_extras *extras);

#endif
