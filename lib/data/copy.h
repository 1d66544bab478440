/* Copies between arrays of any dimension, and the boxes that a driver makes of them. */
#ifndef HD_COPY_H
#define HD_COPY_H

#include "data/shape.h"
#include "driver.h"

typedef struct hd_strided_end {
    hd_device *device; /* the three as in an hd_place */
    void *buffer;
    size_t offset;
    size_t pitch[HEDDLE_MAX_DIMS];
} hd_strided_end;

/* Runs of `width` bytes, repeated at each level. Their bytes are numbered in the order of memory. */
typedef struct hd_strided_copy {
    hd_strided_end from, to;
    size_t width, count[HEDDLE_MAX_DIMS];
    int levels;
} hd_strided_copy;

/* Between tensors with equal extents, none of them 0, whose strides agree in order and sign. */
hd_strided_copy hd_copy_between(hd_device *from_device, const heddle_tensor *from, hd_device *to_device,
                                const heddle_tensor *to);
/* The same copy with a dense buffer on the host in place of one end. The buffer has no address yet. */
hd_strided_copy hd_copy_with_buffer(hd_strided_copy copy, bool as_source);
size_t hd_copy_bytes(const hd_strided_copy *copy);
/* The longest box of at most `most` bytes that starts `at` bytes into a copy. */
hd_copy hd_copy_part(const hd_strided_copy *whole, size_t at, size_t most);

static inline size_t hd_part_bytes(const hd_copy *part)
{
    return part->width * part->height * part->depth;
}

/* Makes a range of a copy with both ends on the host. */
void hd_copy_on_host(const hd_strided_copy *copy, size_t at, size_t bytes);
/* Enqueues all of a copy on a lane. */
int hd_copy_on_lane(hd_device *device, int lane, const hd_strided_copy *copy);

#endif
