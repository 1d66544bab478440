/* Copies that an API will not take whole: it refuses some pitches, and ranges that are only partly pinned. */
#ifndef HD_PIECES_H
#define HD_PIECES_H

#include "driver.h"

enum { HD_COPY_REFUSED = -100 }; /* nothing was enqueued, and a smaller copy may do */

typedef int (*hd_copy_attempt)(hd_device *device, int lane, const hd_copy *copy);

/* Whether both ends have the form of a 3-D copy in CUDA and OpenCL: a whole number of rows to a slice. */
static inline bool hd_slices_are_rows(const hd_copy *copy)
{
    return copy->depth == 1 ||
           (copy->from.slice_pitch % copy->from.pitch == 0 && copy->to.slice_pitch % copy->to.pitch == 0);
}

/* Halves a copy along its outermost extent until `attempt` takes the pieces. Slices of one row reach it as
 * rows, so it sees a depth above 1 only with a height above 1. */
static inline int hd_copy_in_pieces(hd_device *device, int lane, hd_copy copy, hd_copy_attempt attempt)
{
    if (copy.height == 1 && copy.depth > 1) {
        copy.height = copy.depth;
        copy.depth = 1;
        copy.from.pitch = copy.from.slice_pitch;
        copy.to.pitch = copy.to.slice_pitch;
    }
    int status = attempt(device, lane, &copy);
    if (status != HD_COPY_REFUSED)
        return status;

    size_t *extent = &copy.width, from_step = 1, to_step = 1;
    if (copy.depth > 1) {
        extent = &copy.depth, from_step = copy.from.slice_pitch, to_step = copy.to.slice_pitch;
    } else if (copy.height > 1) {
        extent = &copy.height, from_step = copy.from.pitch, to_step = copy.to.pitch;
    } else if (copy.width == 1) {
        return heddle_fail(HEDDLE_DEVICE_FAULT, "%s refuses an address in a copy", device->info.name);
    }
    size_t whole = *extent, half = whole / 2;
    *extent = half;
    status = hd_copy_in_pieces(device, lane, copy, attempt);
    if (status)
        return status;
    *extent = whole - half;
    copy.from.offset += half * from_step;
    copy.to.offset += half * to_step;
    return hd_copy_in_pieces(device, lane, copy, attempt);
}

#endif
