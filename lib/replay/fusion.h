/* Runs all the tasks of a region as one task on a GPU, and from the second time on as a graph.
 *
 * A graph freezes addresses and values. Rather than hold replicas against eviction, each run compares them
 * with the last, and falls back to plain launches until they repeat. */
#ifndef HD_FUSION_H
#define HD_FUSION_H

#include "replay/capture.h"

/* These need the takeover lock. The first gives NULL if the memo's tasks cannot run as one. */
hd_fusion *hd_fuse(hd_submitter *by, heddle_region *region);
int hd_fusion_submit(hd_submitter *by, heddle_region *region, hd_capture_wait *wait);
void hd_fusion_retire(heddle_region *region, hd_variant *variant);
/* Moves the retired fusions whose tasks have ended to `dead`, to be freed once the lock is dropped. */
void hd_fusions_sweep(heddle_region *region, hd_list *dead);
void hd_fusions_free(hd_list *dead);

#endif
