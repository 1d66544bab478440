/* The tasks and edges that a run of submissions gave, kept so that the same run needs no inference again.
 * It holds only while the slices and values of its data stand as they did then. All need the takeover lock.
 */
#ifndef HD_MEMO_H
#define HD_MEMO_H

#include "graph/graph.h"

/* One task of the run. */
typedef struct hd_step {
    uint64_t serial;               /* that it had when it was noted */
    const heddle_codelet *codelet; /* NULL for the runtime's own tasks */
    hd_extras extras;              /* the task's, */
    bool has_extras;               /* if it had any */
    uint8_t role, kinds, flags;    /* the last has what vetting and its arguments gave */
    int priority;                  /* as submitted */
    size_t first_slot, slot_count, first_edge, edge_count,
        copied_bytes; /* in the memo's arrays; as a draft's */
} hd_step;

typedef struct hd_memo_node {
    hd_node *node;      /* a datum that the run names */
    uint64_t serial;    /* that it had then */
    bool had_overlaps;  /* likewise */
    bool before, after; /* the run, it has a value */
} hd_memo_node;

typedef struct hd_memo {
    bool complete;                /* the whole run was noted, and succeeded */
    bool changes_gaps;            /* it gives elements of slices a value, or takes that away */
    bool tangled;                 /* it may write a slice that overlaps another of its data */
    HD_ARRAY(hd_memo_node) nodes; /* the data that it names */
    HD_ARRAY(hd_step) steps;      /* in submission order */
    HD_ARRAY(hd_slot) slots;      /* of all the steps */
    HD_ARRAY(size_t) edges;       /* the steps that each step follows */
    hd_refs made;                 /* by the replay under way */
} hd_memo;

/* Between these two, what `by` submits is noted. Every datum that it will use is named to the second first.
 */
void hd_memo_begin(hd_submitter *by, hd_memo *memo);
void hd_memo_include(hd_submitter *by, heddle_data data);
void hd_memo_end(hd_submitter *by, bool succeeded);
void hd_memo_free(hd_memo *memo);

bool hd_memo_holds(hd_submitter *by, const hd_memo *memo);
int hd_memo_replay(hd_submitter *by, hd_memo *memo, const heddle_arg *values);

/* Whether one task could stand for the run. */
bool hd_memo_can_summarise(const hd_memo *memo);
/* One slot for each datum, with the effect that the whole run has on it. Gives how many. `slots` and `places`
 * have room for all of the memo's, and the second gets the slot that stands for each access. */
size_t hd_memo_summarise(hd_submitter *by, const hd_memo *memo, hd_slot *slots, uint32_t *places);
/* Submits one task, with such slots and perhaps values, in place of all the steps. */
int hd_memo_replay_as_one(hd_submitter *by, const hd_memo *memo, const heddle_codelet *codelet,
                          hd_slot *slots, size_t count, const hd_extras *extras, heddle_task *task);

int hd_graph_close_reduction(hd_submitter *by, heddle_data data);

#endif
