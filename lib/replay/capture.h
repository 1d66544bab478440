/* Decides when a region may be captured as a graph.
 *
 * CUDA fails a cudaDeviceSynchronize() that meets a capture, on any thread and in any mode. So a region is
 * captured only while a thread that replays is blocked in Heddle, and a replay blocks for that if need be. */
#ifndef HD_CAPTURE_H
#define HD_CAPTURE_H

#include "replay/region.h"

typedef struct hd_capture_wait {
    heddle_region *region; /* NULL if the replay does not wait */
    uint64_t serial;       /* of the fused task that it waits for */
    double deadline;       /* on the real clock */
} hd_capture_wait;

/* Bracket the time that a thread is blocked in Heddle. The second waits for any capture that has begun. */
void hd_allow_captures(hd_runtime *rt);
void hd_forbid_captures(hd_runtime *rt);

/* A replay calls the first before it submits a fused task, with the count of replays in a row that had the
 * same values and no graph. If it is to wait, it blocks until the second is true, and then forbids captures.
 */
void hd_capture_prepare(heddle_region *region, uint64_t repeats, hd_capture_wait *wait);
bool hd_capture_is_past(const hd_capture_wait *wait);

/* For a device's worker. The first gives whether it may capture now. */
bool hd_capture_begin(hd_runtime *rt);
void hd_capture_end(hd_runtime *rt);
void hd_pass_capture_point(heddle_region *region, uint64_t serial);

#endif
