/* A bounded queue with one producer and many consumers, who can take several tasks with one exchange. */
#ifndef HD_RING_H
#define HD_RING_H

#include "graph/task.h"

typedef struct hd_ring {
    _Atomic(hd_task *) *slots; /* NULL until it is opened */
    uint64_t size;             /* a power of two */

    HD_APART _Atomic uint64_t head; /* how many have been taken */
    /* For a ring whose producer should rarely lose its cache line: the tail as last read, and when. */
    _Atomic uint64_t known_tail;
    _Atomic double looked;

    HD_APART _Atomic uint64_t tail; /* how many have been pushed */
    uint64_t known_head;            /* as the producer last read it */
} hd_ring;

static inline bool hd_ring_open(hd_ring *ring, uint64_t size)
{
    ring->size = size;
    return (ring->slots = malloc(size * sizeof *ring->slots));
}

/* False if they do not all fit. */
static inline bool hd_ring_push(hd_ring *ring, hd_task *const *tasks, size_t count)
{
    uint64_t tail = hd_load(ring->tail, relaxed);
    if (tail + count - ring->known_head > ring->size &&
        tail + count - (ring->known_head = hd_load(ring->head, acquire)) > ring->size)
        return false;
    for (size_t i = 0; i < count; i++)
        hd_set(ring->slots[(tail + i) & (ring->size - 1)], tasks[i], relaxed);
    hd_set(ring->tail, tail + count, seq_cst); /* pairs with a worker's announcing that it will sleep */
    return true;
}

/* Takes half of what lies before `tail`, rounded up, and at most `most`. */
static inline size_t hd_ring_take(hd_ring *ring, uint64_t tail, hd_task **tasks, size_t most)
{
    for (uint64_t head = hd_load(ring->head, acquire); head < tail;) {
        size_t count = (tail - head + 1) / 2 < most ? (tail - head + 1) / 2 : most;
        /* The producer may be overwriting these, but only if the head has moved, and then we try again. */
        for (size_t i = 0; i < count; i++)
            tasks[i] = hd_load(ring->slots[(head + i) & (ring->size - 1)], relaxed);
        if (hd_replace(ring->head, &head, head + count, acq_rel, acquire))
            return count;
    }
    return 0;
}

/* A tail that has tasks before it, or 0 if there are none. Consumers share the last one read, and leave the
 * producer its cache line until they have caught up with that. */
static inline uint64_t hd_ring_fresh_tail(hd_ring *ring)
{
    uint64_t tail = hd_load(ring->known_tail, acquire), head = hd_load(ring->head, relaxed);
    if (tail > head)
        return tail;
    if ((tail = hd_load(ring->tail, seq_cst)) <= head)
        return 0;
    if (tail > head + 1)
        hd_set(ring->known_tail, tail, release);
    return tail;
}

static inline bool hd_ring_is_empty(hd_ring *ring)
{
    return hd_load(ring->tail, seq_cst) <= hd_load(ring->head, relaxed);
}

#endif
