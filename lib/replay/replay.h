/* Replays a region: by inference, from the memo of an earlier inference, or as one fused task. */
#ifndef HD_REPLAY_H
#define HD_REPLAY_H

#include "replay/capture.h"

/* As hd_follow_homes(), for all of a region's calls. */
void hd_follow_region_homes(heddle_region *region, const heddle_arg *values, size_t count);
/* Needs the takeover lock. It keeps its refusals for the wait. */
int hd_replay(hd_submitter *by, heddle_region *region, const heddle_arg *values, size_t count,
              hd_capture_wait *wait);

#endif
