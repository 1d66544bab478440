/* Blocks of one memory, cut from slabs of equal blocks. A pool only keeps the books: its owner gets and
 * returns the slabs' memory, so that no lock is held across a driver call. */
#ifndef HD_POOL_H
#define HD_POOL_H

#include "base/array.h"
#include "base/list.h"

typedef struct hd_size_class hd_size_class;

typedef struct hd_slab {
    hd_link link; /* in its class while it has a free block */
    hd_link idle; /* in the pool while all its blocks are free */
    hd_size_class *size_class;
    void *buffer;
    void *pin_token;
    bool pinned;
    size_t bytes;
    uint32_t blocks, free_count;
    uint32_t free_blocks[];
} hd_slab;

typedef struct hd_block {
    hd_slab *slab;
    void *buffer;
    size_t offset;
} hd_block;

enum { HD_POOL_BUCKETS = 64 };

typedef struct hd_pool {
    hd_size_class *classes[HD_POOL_BUCKETS];
    hd_list idle;
    size_t held, idle_bytes, used; /* in slabs; in those that are idle; in blocks handed out */
} hd_pool;

/* A class is a size and a NUMA node. False if it has no free block. */
bool hd_pool_take(hd_pool *pool, size_t size, int node, hd_block *block);
void hd_pool_give(hd_pool *pool, hd_block *block);

/* Books a slab of one block or more, within `most` bytes, growing as its class does. The caller gives it a
 * buffer and adds it, or gives up and retires it. NULL if host memory is short. */
hd_slab *hd_pool_plan(hd_pool *pool, size_t size, int node, size_t most);
void hd_pool_add(hd_pool *pool, hd_slab *slab);
/* Takes an idle slab out of use, or gives NULL. The caller returns its buffer and retires it. */
hd_slab *hd_pool_take_idle(hd_pool *pool);
void hd_pool_retire(hd_pool *pool, hd_slab *slab);

#endif
