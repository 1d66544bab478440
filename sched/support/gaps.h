/* The idle stretches of one worker's planned time, so that a job can be inserted in the first that fits. */
#ifndef HD_SCHED_GAPS_H
#define HD_SCHED_GAPS_H

#include <stdint.h>

#include "base/array.h"

/* A node of a treap ordered by time. Node 0 is the empty tree. */
typedef struct hd_gap {
    double from, to;
    double longest; /* in its subtree */
    uint32_t child[2];
} hd_gap;

typedef struct hd_gaps {
    HD_ARRAY(hd_gap) nodes;
    uint32_t root;
    double end;      /* the worker is free from here on */
    double last_gap; /* no gap ends later */
    double shortest; /* no job is shorter, so neither is a gap worth keeping */
} hd_gaps;

/* Forgets the gaps, and keeps the worker busy until `end`. */
void hd_gaps_reset(hd_gaps *gaps, double end);
/* The earliest time from `ready` on at which the worker is free for `seconds`. */
double hd_gaps_find(const hd_gaps *gaps, double ready, double seconds);
/* Occupies a stretch that hd_gaps_find() gave. False if memory is short. */
bool hd_gaps_take(hd_gaps *gaps, double start, double seconds);

#endif
