/* A binary heap: the lowest key first, and equal keys by `order`. Like array.h, clients may use it too. */
#ifndef HD_HEAP_H
#define HD_HEAP_H

#include "array.h"

typedef struct hd_heap_entry {
    double key;
    uint64_t order;
    void *item;
} hd_heap_entry;

/* at[0] is the first in order. A push into room from hd_array_reserve() cannot fail. */
typedef HD_ARRAY(hd_heap_entry) hd_heap;

static inline bool hd_heap_precedes(const hd_heap_entry *a, const hd_heap_entry *b)
{
    return a->key != b->key ? a->key < b->key : a->order < b->order;
}

/* Puts an entry at `hole` or above it. */
static inline void hd_heap_rise(hd_heap *heap, size_t hole, hd_heap_entry entry)
{
    for (; hole > 0 && hd_heap_precedes(&entry, &heap->at[(hole - 1) / 2]); hole = (hole - 1) / 2)
        heap->at[hole] = heap->at[(hole - 1) / 2];
    heap->at[hole] = entry;
}

/* False if memory is short. */
static inline bool hd_heap_push(hd_heap *heap, hd_heap_entry entry)
{
    if (!hd_array_reserve(*heap, 1))
        return false;
    hd_heap_rise(heap, heap->count++, entry);
    return true;
}

/* Removes the entry at an index below the count. */
static inline hd_heap_entry hd_heap_take(hd_heap *heap, size_t index)
{
    hd_heap_entry taken = heap->at[index], last = heap->at[--heap->count];
    if (index == heap->count)
        return taken;
    /* The last entry most likely belongs near a leaf, so the hole sinks all the way before it is tried. */
    size_t hole = index;
    for (size_t child; (child = 2 * hole + 1) < heap->count; hole = child) {
        if (2 * child + 4 < heap->count) { /* a planner's heap is far larger than the cache */
            __builtin_prefetch(&heap->at[2 * child + 1]);
            __builtin_prefetch(&heap->at[2 * child + 4]);
        }
        child += child + 1 < heap->count && hd_heap_precedes(&heap->at[child + 1], &heap->at[child]);
        heap->at[hole] = heap->at[child];
    }
    hd_heap_rise(heap, hole, last);
    return taken;
}

/* Removes all the entries among the first `span` whose item has been set to NULL. */
static inline void hd_heap_sweep(hd_heap *heap, size_t span)
{
    /* From the back, since filling a hole can move an entry down into it from nearer the top. */
    for (size_t i = span; i-- > 0;)
        while (i < heap->count && !heap->at[i].item)
            hd_heap_take(heap, i);
}

#endif
