/* Blocks of any size in one memory, split from slabs and joined again when they are freed. A pool only keeps
 * the books: its owner gets and returns the slabs' memory, so that no lock is held across a driver call. */
#ifndef HD_POOL_H
#define HD_POOL_H

#include "base/array.h"
#include "base/list.h"

typedef struct hd_slab {
    hd_link idle; /* in the pool while it is all free, the oldest first */
    struct hd_chunk *first;
    void *buffer;
    void *pin_token;
    void *backing; /* real memory for a hollow one, once the program has had a view of it */
    bool pinned;
    int node;         /* NUMA */
    unsigned idle_at; /* the pool's `age` when it fell idle */
    size_t bytes;
} hd_slab;

/* All zeros is none. */
typedef struct hd_block {
    struct hd_chunk *chunk; /* NULL for memory that a user's layout allocated */
    void *buffer;
    size_t offset, size;
} hd_block;

typedef struct hd_pool {
    HD_ARRAY(struct hd_bins *) nodes; /* the free chunks, for each NUMA node that has had a slab */
    hd_list idle;
    hd_list spare_chunks;
    /* The latest block that was given back. It is not joined yet, since the next request is often for its
     * size. */
    hd_block recent;
    bool one_block_a_slab;         /* for lanes that may not share a buffer */
    unsigned age;                  /* its owner counts this up, to tell how long slabs have been idle */
    size_t held, idle_bytes, used; /* in slabs; in those that are idle; in blocks handed out */
} hd_pool;

void hd_pool_close(hd_pool *pool); /* once it has no slabs */

/* False if no free chunk on that node is large enough. */
bool hd_pool_take(hd_pool *pool, size_t size, int node, hd_block *block);
void hd_pool_give(hd_pool *pool, hd_block *block);
hd_slab *hd_slab_of(const hd_block *block);

/* Books a slab for one block of `size` or more, within `most` bytes, growing as the pool does. The caller
 * gives it a buffer and adds it, or gives up and retires it. NULL if host memory is short. */
hd_slab *hd_pool_plan(hd_pool *pool, size_t size, int node, size_t most);
void hd_pool_add(hd_pool *pool, hd_slab *slab);
/* Takes a slab that has been idle for that long out of use, or gives NULL. The caller returns its buffer and
 * retires it. */
hd_slab *hd_pool_take_idle(hd_pool *pool, unsigned age);
void hd_pool_retire(hd_pool *pool, hd_slab *slab);

#endif
