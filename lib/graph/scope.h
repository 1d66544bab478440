/* The runtime, a group and a body are each a scope: it counts its tasks in flight and keeps their failures.
 * Scopes nest, and the runtime is the root. A body's scope also orders its children, apart from the program.
 */
#ifndef HD_SCOPE_H
#define HD_SCOPE_H

#include "graph/task.h"

/* In a body's count, for the body itself and for a deferral. Tasks count in the bits below. */
#define HD_SCOPE_HOLD ((uint64_t)1 << 32)

typedef struct hd_scope hd_scope;

struct hd_scope {
    /* The tasks in it and in the groups inside it. The root's are counted by each worker instead. */
    _Atomic uint64_t in_flight;
    hd_scope *outer;                       /* NULL for the root */
    hd_scope *group;                       /* the innermost group, or else the root, that it is or lies in */
    hd_scope *body;                        /* the innermost body's scope that it is or lies in, or NULL */
    _Atomic(struct hd_failure *) failures; /* that waits have yet to report */
    atomic_int lost_failure;               /* the status of one that there was no memory to keep */
    atomic_int inner_groups;               /* that are open directly inside it */
    struct hd_shard *shard;                /* where tasks are submitted into it, if it is or lies in a body */
    uint64_t window;                       /* the most tasks in flight before its submitter waits */

    struct hd_memory_window *memory_window; /* once it has made a temporary */

    /* Only for a body. */
    hd_task *parent;
    int uncounted;     /* what the body's own thread has yet to add to `in_flight`; see hd_count_children() */
    int worker;        /* that runs the body, or -1 */
    atomic_int status; /* the parent's own failure */
    uint32_t depth;    /* how many bodies it lies in */
    hd_scope *jump;    /* one of those, chosen so that any is a logarithmic number of steps away */
    struct hd_scope_entry **buckets;  /* the histories of the data that the parent declared */
    size_t bucket_count, entry_count; /* of that hash table */
    hd_list loans;                    /* of the homes that the parent registered */
    bool has_lent;                    /* ever; unlike the list, only the shard's lock guards it */
    uint32_t excused_until; /* after its full window failed to drain: the count at which to wait again */

    /* Only for a group. */
    struct hd_team *team; /* the workers that its tasks may run on, or NULL for all */
    hd_link link;         /* among the open groups */
    atomic_bool orphaned; /* the body that opened it has returned */
    bool hands_back; /* it counts the tasks of one wait's hand-back, whose failures are those of `outer` */
};

/* The open scopes of a runtime. */
typedef struct hd_scopes {
    hd_scope root;              /* the runtime's */
    hd_lock lock;               /* for `groups`, `latest` and the failures of all scopes */
    hd_list groups;             /* all that are open */
    char latest[HD_CAUSE_SIZE]; /* the latest failure that is not just the effect of another */
} hd_scopes;

static inline bool hd_scope_is_body(const hd_scope *scope)
{
    return scope->body == scope;
}

/* The next scope out in which a scope's tasks count too, or NULL. A parent stands for its children.
 * A hand-back counts nowhere else, since its group may be closed as soon as it is over. */
static inline hd_scope *hd_scope_counts_in(const hd_scope *scope)
{
    return hd_scope_is_body(scope) || scope->hands_back || !scope->outer->outer ? NULL : scope->outer;
}

static inline uint32_t hd_scope_tasks(hd_scope *scope)
{
    return (uint32_t)hd_load(scope->in_flight, seq_cst);
}

/* A body counts its bare children privately, which spares it two locked instructions for each. Thieves still
 * count down `in_flight`, where the body's hold keeps them from zero. The body calls this before it does
 * anything else with the count. */
static inline void hd_count_children(hd_scope *body)
{
    if (body->uncounted)
        hd_add(body->in_flight, (uint64_t)(int64_t)body->uncounted, seq_cst);
    body->uncounted = 0;
}

/* The true count, holds included. Only for the body's own thread. */
static inline uint64_t hd_own_count(hd_scope *body)
{
    return hd_load(body->in_flight, acquire) + (uint64_t)(int64_t)body->uncounted;
}

/* The innermost body at `depth` or less, from one that is live. */
static inline const hd_scope *hd_body_at_depth(const hd_scope *body, uint32_t depth)
{
    while (body->depth > depth)
        body = body->jump->depth >= depth ? body->jump : body->outer->body;
    return body;
}

/* Whether a live task is a child of a body, or a child's descendant. */
static inline bool hd_descends(const hd_task *task, const hd_scope *body)
{
    return task->flags & HD_IS_CHILD && hd_body_at_depth(task->body, body->depth) == body;
}

static inline hd_scope *hd_scope_of(hd_scopes *scopes, const hd_task *task)
{
    return task->flags & HD_SCOPED ? task->scope : &scopes->root;
}

static inline void hd_scope_open_body(hd_scope *body, hd_scope *outer, hd_task *parent)
{
    hd_scope *above = outer->body;
    *body = (hd_scope){.in_flight = HD_SCOPE_HOLD,
                       .outer = outer,
                       .group = outer->group,
                       .body = body,
                       .parent = parent,
                       .jump = body};
    if (!above)
        return;
    body->depth = above->depth + 1;
    bool doubles = above->depth - above->jump->depth == above->jump->depth - above->jump->jump->depth;
    body->jump = doubles ? above->jump->jump : above;
}

void hd_scope_open_group(hd_scopes *scopes, hd_scope *group, hd_scope *outer);
void hd_scope_close_group(hd_scopes *scopes, hd_scope *group);
/* Marks the groups that a body has left open, since its scope is about to end. */
void hd_scope_orphan_groups(hd_scopes *scopes, hd_scope *body);
/* Whether a group is `outer` or lies in it. */
bool hd_group_is_within(const hd_scope *group, const hd_scope *outer);

/* Keeps this thread's message for a wait on the scope, unless an earlier failure will be reported in its
 * place. `thread` must hear of it even if another has heard first, and may be HD_NO_THREAD. Returns `status`.
 */
int hd_scope_fail(hd_scopes *scopes, hd_scope *scope, unsigned thread, int status);
/* Whether hd_scope_fail() would keep nothing. */
bool hd_scope_has_failed(hd_scopes *scopes, hd_scope *scope, unsigned thread);
int hd_scope_take_failures(hd_scopes *scopes, hd_scope *scope);

static inline bool hd_scope_may_have_failure(hd_scope *scope)
{
    return hd_load(scope->failures, relaxed) || hd_load(scope->lost_failure, relaxed) ||
           hd_load(scope->inner_groups, relaxed);
}

/* Gives the failure that the calling thread's wait reports, and sets the message; or 0. */
static inline int hd_scope_take_failure(hd_scopes *scopes, hd_scope *scope)
{
    return hd_unlikely(hd_scope_may_have_failure(scope)) ? hd_scope_take_failures(scopes, scope) : 0;
}

void hd_scope_forget_failures(hd_scope *scope);
/* Notes this thread's message as the latest failure; and copies that out, or an empty text. */
void hd_note_latest_failure(hd_scopes *scopes);
const char *hd_latest_failure(hd_scopes *scopes, char text[HD_CAUSE_SIZE]);

#endif
