/* A recorded region, and the single task that may stand for it on a GPU. */
#ifndef HD_REGION_H
#define HD_REGION_H

#include "engine/engine.h"
#include "graph/memo.h"

typedef struct hd_fusion hd_fusion;

enum hd_action { HD_DO_SUBMIT, HD_DO_DISCARD, HD_DO_RESTART, HD_DO_ACCUMULATE };

typedef struct hd_recorded {
    enum hd_action action;
    const heddle_codelet *codelet, *combine;
    heddle_arg *args; /* with copies of their bytes and label behind them; the datum of another action */
    size_t count;
} hd_recorded;

struct heddle_region {
    hd_link link;
    heddle_runtime *rt;
    HD_ARRAY(hd_recorded) calls;
    HD_ARRAY(heddle_arg) recorded_values; /* of the parameters, by number */
    heddle_arg *values;                   /* for the replay under way */
    int refusal;
    char *refusal_text;
    hd_memo memo;
    bool tried_fusing, forgotten;
    hd_fusion *fusion;    /* of this memo */
    atomic_uint followed; /* as a datum's */
    /* The serials of its latest fused tasks that a replay waited for, and that was captured or went without.
     */
    _Atomic uint64_t awaited, passed;
    hd_list retired; /* fusions whose tasks may still be in flight */
};

typedef struct hd_capture_wait {
    heddle_region *region; /* NULL if the replay does not wait */
    uint64_t serial;
    double deadline;
} hd_capture_wait;

/* These need the graph's lock. The first gives NULL if the memo's tasks cannot run as one. */
hd_fusion *hd_fuse(heddle_region *region);
int hd_fusion_submit(hd_submitter *by, heddle_region *region, hd_capture_wait *wait);
void hd_fusion_retire(heddle_region *region);
/* Moves the retired fusions whose tasks have ended to `dead`, to be freed once the lock is dropped. */
void hd_fusions_sweep(heddle_region *region, hd_list *dead);
void hd_fusions_free(hd_list *dead);

/* capture.c */

/* A replay calls the first before it submits a fused task, with the count of replays in a row that had the
 * same values and no graph. It calls the second once it has dropped its locks. */
void hd_capture_prepare(heddle_region *region, uint64_t repeats, hd_capture_wait *wait);
void hd_capture_await(const hd_capture_wait *wait);
/* For a device's worker. The first gives whether it may capture now. */
bool hd_capture_begin(heddle_runtime *rt);
void hd_capture_end(heddle_runtime *rt);
void hd_pass_capture_point(heddle_region *region, uint64_t serial);

#endif
