/* A binary heap of held jobs: the lowest key first, and equal keys by `order`. */
#ifndef HD_SCHED_HEAP_H
#define HD_SCHED_HEAP_H

#include <heddle/policy.h>

#include "array.h"

typedef struct hd_held {
    double key;
    uint64_t order;
    heddle_job *job;
} hd_held;

typedef HD_GROWING(hd_held) hd_job_heap;

/* False if memory is short. */
bool hd_job_heap_push(hd_job_heap *heap, hd_held entry);
/* Removes the entry at an index; 0 is the first in order. */
hd_held hd_job_heap_take(hd_job_heap *heap, size_t index);
/* Removes all the entries among the first `span` whose job has been set to NULL. */
void hd_job_heap_sweep(hd_job_heap *heap, size_t span);

/* A lost device never asks for the jobs that are held for it. This shares them out, or lets them fail. */
void hd_pass_on_if_lost(heddle_sched *s, hd_job_heap *heap, int worker);

#endif
