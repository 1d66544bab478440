/* A set of strided address ranges that finds overlaps. Tiles of one matrix interleave without overlapping. */
#ifndef HD_RANGES_H
#define HD_RANGES_H

#include <stddef.h>
#include <stdint.h>

/* `height` times `depth` runs of `width` bytes, which ascend and are disjoint. None of the three is 0. */
typedef struct hd_range {
    uintptr_t space; /* ranges in different spaces never overlap */
    uintptr_t start, end;
    size_t width, height, depth, pitch, slice_pitch;
    struct hd_range *below[2]; /* a treap by start, */
    uintptr_t furthest_end;    /* with the greatest end in each subtree */
} hd_range;

hd_range *hd_ranges_overlap(hd_range *root, const hd_range *range);
void hd_ranges_insert(hd_range **root, hd_range *range);
void hd_ranges_remove(hd_range **root, hd_range *range);

#endif
