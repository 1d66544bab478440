/* A set of strided address ranges that finds overlaps. Tiles of one matrix interleave without overlapping. */
#ifndef HD_RANGES_H
#define HD_RANGES_H

#include <stddef.h>
#include <stdint.h>

typedef struct hd_range_level {
    size_t count, pitch; /* the caller's; a pitch is at least the span of the levels before */
    /* All that the levels before this one cover is the same modulo this, in each of its steps. */
    size_t modulus;
    size_t own[2], subtree[2]; /* the remainders that it takes; and those that the ranges below it do */
} hd_range_level;

/* Runs of `width` bytes, repeated at each level. Nothing is 0, except perhaps `depth`. */
typedef struct hd_range {
    uintptr_t space; /* ranges in different spaces never overlap */
    uintptr_t start;
    size_t width;
    int depth;
    void *owner;

    uintptr_t end, furthest_end; /* the second is the greatest in its subtree */
    struct hd_range *below[2];   /* a treap by space and start */
    hd_range_level levels[];
} hd_range;

/* Works out the fields that are not the caller's. */
void hd_range_complete(hd_range *range);
hd_range *hd_ranges_overlap(hd_range *root, const hd_range *range);
void hd_ranges_insert(hd_range **root, hd_range *range);
void hd_ranges_remove(hd_range **root, hd_range *range);

#endif
