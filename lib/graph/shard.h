/* Submitters that touch different data do not contend, since each works in a shard of the graph.
 *
 * A shard has its own lock, task slots and block of serials. It owns the data that were last used through it,
 * and its lock guards their histories. To use another shard's datum, a submitter takes it over, for which it
 * needs the graph's takeover lock. Only the holder of that ever holds two shards, so there is no deadlock. */
#ifndef HD_SHARD_H
#define HD_SHARD_H

#include "base/table.h"
#include "graph/task.h"

enum { HD_MOST_SHARDS = 256 };

typedef struct hd_ref {
    hd_task *task;                                 /* NULL once it is known to have ended */
    __extension__ uint64_t serial : 56, shard : 8; /* of the task that is meant, whose slot may be reused */
} hd_ref;

typedef HD_ARRAY(hd_ref) hd_refs;

/* A task to follow, and for a trace how much of what it writes will be read. */
typedef struct hd_source {
    hd_ref ref;
    size_t bytes;
} hd_source;

typedef HD_ARRAY(hd_source) hd_sources;

typedef struct hd_shard {
    HD_APART hd_lock lock;  /* for all that is not atomic */
    uint8_t index;          /* in the graph's `shards` */
    uint32_t hand, skipped; /* as in a clock, the slot last tried for reuse; live tasks passed this round */
    /* Each of its tasks up to this serial has ended, which spares a look at cache lines that workers hold.
     * The hand passes all that are older than the one it takes, so only those that it skipped can be alive.
     */
    uint64_t ended_through;
    uint64_t oldest_skipped[2];           /* in the hand's last round and in this one; 0 for none */
    uint64_t next_serial, last_serial;    /* of its block */
    uint64_t stamp;                       /* of the submission under way; no two shards have the same */
    HD_ARRAY(hd_slot) draft;              /* the arguments of that submission */
    _Atomic uint64_t submitted, children; /* a parent stands for its children, so they count apart */
    _Atomic uint64_t internal;            /* how many of both were the runtime's own */
    /* Other shards' links to its tasks: how many have begun, in the high half, and how many are under way. */
    _Atomic uint64_t visits;
    uint64_t visits_seen; /* as of its last renewal of serials */
    hd_table tasks;       /* its slots */
    uint64_t naming;      /* like `stamp`, for the task that is getting its edges */
    hd_sources foreign;   /* that task's predecessors by way of overlapping slices */
} hd_shard;

#define HD_VISIT ((uint64_t)1 << 32)

/* Has a shard take its next serial from past all that are given out now. Needs no lock. */
static inline void hd_shard_outdate_serials(hd_shard *shard)
{
    hd_add(shard->visits, HD_VISIT, seq_cst);
}

/* Between these, the shard reuses no slot whose task is seen to be alive. Afterwards it outdates its serials,
 * so that a reused slot still has a later one than its last task's successors. */
static inline void hd_shard_begin_visit(hd_shard *shard)
{
    hd_add(shard->visits, HD_VISIT + 1, seq_cst); /* pairs with the load in hd_draw_serial() */
}

static inline void hd_shard_end_visit(hd_shard *shard)
{
    hd_subtract(shard->visits, 1, release);
}

#endif
