#include "heap.h"

static bool precedes(const hd_held *a, const hd_held *b)
{
    return a->key != b->key ? a->key < b->key : a->order < b->order;
}

static void rise(hd_job_heap *heap, size_t hole, hd_held entry)
{
    for (; hole > 0 && precedes(&entry, &heap->at[(hole - 1) / 2]); hole = (hole - 1) / 2)
        heap->at[hole] = heap->at[(hole - 1) / 2];
    heap->at[hole] = entry;
}

bool hd_job_heap_push(hd_job_heap *heap, hd_held entry)
{
    if (!HD_RESERVE(*heap, heap->count + 1))
        return false;
    rise(heap, heap->count++, entry);
    return true;
}

hd_held hd_job_heap_take(hd_job_heap *heap, size_t index)
{
    hd_held taken = heap->at[index], last = heap->at[--heap->count];
    if (index == heap->count)
        return taken;
    size_t hole = index;
    for (size_t child; (child = 2 * hole + 1) < heap->count; hole = child) {
        child += child + 1 < heap->count && precedes(&heap->at[child + 1], &heap->at[child]);
        heap->at[hole] = heap->at[child];
    }
    rise(heap, hole, last);
    return taken;
}

void hd_job_heap_sweep(hd_job_heap *heap, size_t span)
{
    /* From the back, since filling a hole can move an entry down into it from nearer the top. */
    for (size_t i = span; i-- > 0;)
        while (i < heap->count && !heap->at[i].job)
            hd_job_heap_take(heap, i);
}

void hd_pass_on_if_lost(heddle_sched *s, hd_job_heap *heap, int worker)
{
    while (heap->count > 0 && !heddle_job_runs_on(s, heap->at[0].job, worker)) {
        hd_held orphan = hd_job_heap_take(heap, 0);
        heddle_place(s, orphan.job, HEDDLE_SHARED, orphan.key);
    }
}
