/* The idle stretches of one worker's planned time, so that a job can be inserted in the first that fits. */
#ifndef HD_PLAN_GAPS_H
#define HD_PLAN_GAPS_H

#include <stdint.h>

#include "base/array.h"

/* A node of a treap ordered by time. Node 0 is the empty tree. */
typedef struct hd_gap {
    double from, to;
    double longest; /* in its subtree */
    uint32_t child[2];
} hd_gap;

typedef struct hd_old_gap {
    uint32_t index;
    hd_gap was;
} hd_old_gap;

typedef struct hd_gaps {
    HD_ARRAY(hd_gap) nodes;
    HD_ARRAY(hd_old_gap) journal; /* what hd_gaps_restore() puts back, last first */
    uint32_t root;
    double end;      /* the worker is free from here on */
    double last_gap; /* no gap ends later */
    double shortest; /* no job is shorter, so neither is a gap worth keeping */
} hd_gaps;

typedef struct hd_gaps_mark {
    size_t nodes, journal;
    uint32_t root;
    double end, last_gap;
} hd_gaps_mark;

void hd_gaps_free(hd_gaps *gaps);
/* Forgets the gaps, and keeps the worker busy until `end`. */
void hd_gaps_reset(hd_gaps *gaps, double end);
/* The earliest time from `ready` on at which the worker is free for `seconds`. */
double hd_gaps_find(const hd_gaps *gaps, double ready, double seconds);
/* Occupies a stretch that hd_gaps_find() gave. False if memory is short. */
bool hd_gaps_take(hd_gaps *gaps, double start, double seconds, bool revocable);
/* Goes back to a saved state. All that was taken since must have been `revocable`. */
hd_gaps_mark hd_gaps_save(const hd_gaps *gaps);
void hd_gaps_restore(hd_gaps *gaps, hd_gaps_mark mark);

#endif
