/* A recorded region, and the single task that may stand for it on a GPU. */
#ifndef HD_REGION_H
#define HD_REGION_H

#include "dispatch/runtime.h"
#include "graph/memo.h"

typedef struct hd_fusion hd_fusion;

enum hd_action { HD_DO_SUBMIT, HD_DO_DISCARD, HD_DO_RESTART, HD_DO_ACCUMULATE };

typedef struct hd_recorded {
    enum hd_action action;                   /* which call it was */
    const heddle_codelet *codelet, *combine; /* for a reduction, the first is its identity */
    heddle_arg *args; /* with copies of their bytes and label behind them; the datum of another action */
    size_t count;     /* of `args` */
} hd_recorded;

/* What is kept of the replays with one set of data for its parameters. */
typedef struct hd_variant {
    uint64_t *data;    /* the serial of each parameter that is a datum, and 0 for the rest */
    hd_memo memo;      /* of the latest replay that inferred its edges */
    bool tried_fusing; /* with this memo */
    hd_fusion *fusion; /* of this memo */
} hd_variant;

enum { HD_VARIANTS = 4 }; /* enough for buffers that take turns */

struct heddle_region {
    hd_link link;                /* among the runtime's regions, or its forgotten ones */
    hd_runtime *rt;              /* that it was recorded for */
    hd_frame frame;              /* while it is recorded; not on the stack, which a longjmp() may leave */
    HD_ARRAY(hd_recorded) calls; /* in order */
    HD_ARRAY(heddle_arg) recorded_values; /* of the parameters, by number */
    heddle_arg *values;                   /* for the replay under way */
    int refusal;                          /* the first while it was recorded, or 0 */
    char *refusal_text;                   /* its message */
    uint64_t older_data;                  /* the serial of the last datum from before its recording */
    HD_ARRAY(heddle_data) temporaries;    /* that it has unregistered, and that end with it */
    hd_variant variants[HD_VARIANTS];     /* the latest first */
    atomic_bool is_fused;                 /* that one has a fusion, for a look without the lock */
    atomic_uint followed;                 /* as a datum's */
    /* The serials of its latest fused tasks that a replay waited for, and that was captured or went without.
     */
    _Atomic uint64_t awaited, passed;
    hd_list retired; /* fusions whose tasks may still be in flight */
};

#endif
