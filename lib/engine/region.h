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
    hd_fusion *fusion; /* of this memo */
    hd_list retired;   /* fusions whose tasks may still be in flight */
};

/* These need the graph's lock. The first gives NULL if the memo's tasks cannot run as one. */
hd_fusion *hd_fuse(heddle_region *region);
int hd_fusion_submit(hd_submitter *by, heddle_region *region);
void hd_fusion_retire(heddle_region *region);
/* Moves the retired fusions whose tasks have ended to `dead`, to be freed once the lock is dropped. */
void hd_fusions_sweep(heddle_region *region, hd_list *dead);
void hd_fusions_free(hd_list *dead);

#endif
