/* A locked queue in order of keys, from which each kind of worker takes only what it can run. */
#ifndef HD_QUEUE_H
#define HD_QUEUE_H

#include "base/heap.h"
#include "dispatch/placement.h"
#include "dispatch/ring.h"

#include <math.h>

/* Tasks that arrive in order, as equal keys do, stay in a list and cost the heap nothing. */
typedef struct hd_subqueue {
    hd_list in_order;          /* with rising keys */
    hd_heap_entry first, last; /* of the list */
    hd_heap heap;              /* the rest */
} hd_subqueue;

typedef struct hd_queue {
    HD_APART _Atomic double best[HEDDLE_KINDS]; /* the lowest key for each kind, or INFINITY */
    /* Only where every taker can run every task. Those with a key of 0 wait here, unless that would overtake
     * one in the subqueues, and are taken without the lock. */
    hd_ring *keyless;
    HD_APART hd_lock lock;                    /* for what follows */
    unsigned filled;                          /* a bit for each subqueue that has tasks */
    uint64_t arrivals;                        /* so far, to keep equal keys in order */
    hd_task *upcoming;                        /* the front as of the latest pop, for a queue with one taker */
    hd_task *after_upcoming;                  /* likely to follow that, or NULL; only to be prefetched */
    _Atomic uint64_t length;                  /* of the subqueues; written under the lock */
    hd_subqueue subqueues[1 << HEDDLE_KINDS]; /* by the set of kinds that may take them */
} hd_queue;

void hd_queue_open(hd_queue *queue);
void hd_queue_close(hd_queue *queue);
/* Uses the key of the task's placement, which is finite. */
void hd_queue_push(hd_queue *queue, hd_task *task, unsigned kinds);
hd_task *hd_queue_pop(hd_queue *queue, int kind);

static inline double hd_queue_best(hd_queue *queue, int kind)
{
    double best = hd_load(queue->best[kind], seq_cst);
    return queue->keyless && best > 0 && hd_ring_fresh_tail(queue->keyless) ? 0 : best;
}

#endif
