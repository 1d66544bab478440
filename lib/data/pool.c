#include "data/pool.h"

#include "base/random.h"

enum { BLOCK_ALIGNMENT = 256, LEAST_SLAB = 64 << 10 };

struct hd_size_class {
    hd_size_class *below[2];
    size_t size, stride, blocks;
    int node;
    hd_list slabs;
};

/* Each bucket is a tree that branches on the further bits of the hash, since every datum may have a size of
 * its own. */
static hd_size_class **find_class(hd_pool *pool, size_t size, int node)
{
    uint64_t hash = hd_mix(size);
    hd_size_class **entry = &pool->classes[hash % HD_POOL_BUCKETS];
    for (hash /= HD_POOL_BUCKETS; *entry && ((*entry)->size != size || (*entry)->node != node); hash /= 2)
        entry = &(*entry)->below[hash % 2];
    return entry;
}

/* Any leaf below a class may take its place. */
static void remove_class(hd_pool *pool, hd_size_class *removed)
{
    hd_size_class **entry = find_class(pool, removed->size, removed->node), **leaf = entry, *heir = removed;
    while (heir->below[0] || heir->below[1]) {
        leaf = &heir->below[!heir->below[0]];
        heir = *leaf;
    }
    *leaf = NULL;
    if (heir != removed) {
        memcpy(heir->below, removed->below, sizeof heir->below);
        *entry = heir;
    }
    free(removed);
}

static void stop_idling(hd_pool *pool, hd_slab *slab)
{
    hd_list_remove(&pool->idle, &slab->idle);
    pool->idle_bytes -= slab->bytes;
}

static void start_idling(hd_pool *pool, hd_slab *slab)
{
    hd_list_append(&pool->idle, &slab->idle);
    pool->idle_bytes += slab->bytes;
}

bool hd_pool_take(hd_pool *pool, size_t size, int node, hd_block *block)
{
    hd_size_class *size_class = *find_class(pool, size, node);
    if (!size_class || !size_class->slabs.first)
        return false;
    hd_slab *slab = hd_container(size_class->slabs.first, hd_slab, link);
    if (slab->free_count == slab->blocks)
        stop_idling(pool, slab);
    *block = (hd_block){slab, slab->buffer, slab->free_blocks[--slab->free_count] * size_class->stride};
    if (!slab->free_count)
        hd_list_remove(&size_class->slabs, &slab->link);
    pool->used += size;
    return true;
}

void hd_pool_give(hd_pool *pool, hd_block *block)
{
    hd_slab *slab = block->slab;
    if (!slab->free_count)
        hd_list_insert(&slab->size_class->slabs, NULL, &slab->link);
    slab->free_blocks[slab->free_count++] = (uint32_t)(block->offset / slab->size_class->stride);
    if (slab->free_count == slab->blocks)
        start_idling(pool, slab);
    pool->used -= slab->size_class->size;
    *block = (hd_block){0};
}

hd_slab *hd_pool_plan(hd_pool *pool, size_t size, int node, size_t most)
{
    hd_size_class **entry = find_class(pool, size, node);
    size_t stride = (size + BLOCK_ALIGNMENT - 1) / BLOCK_ALIGNMENT * BLOCK_ALIGNMENT;
    size_t blocks = *entry ? (*entry)->blocks : 0;
    if (blocks < LEAST_SLAB / stride)
        blocks = LEAST_SLAB / stride;
    if (blocks > most / stride)
        blocks = most / stride;
    blocks += !blocks;

    hd_slab *slab = calloc(1, sizeof *slab + blocks * sizeof *slab->free_blocks);
    if (slab && !*entry && (*entry = calloc(1, sizeof **entry)))
        **entry = (hd_size_class){.size = size, .stride = stride, .node = node};
    if (!slab || !*entry) {
        free(slab);
        return NULL;
    }
    slab->size_class = *entry;
    slab->bytes = (blocks - 1) * stride + size;
    slab->blocks = slab->free_count = (uint32_t)blocks;
    for (uint32_t i = 0; i < slab->blocks; i++)
        slab->free_blocks[i] = slab->blocks - 1 - i;
    slab->size_class->blocks += blocks;
    pool->held += slab->bytes;
    return slab;
}

void hd_pool_add(hd_pool *pool, hd_slab *slab)
{
    hd_list_append(&slab->size_class->slabs, &slab->link);
    start_idling(pool, slab);
}

hd_slab *hd_pool_take_idle(hd_pool *pool)
{
    if (!pool->idle.first)
        return NULL;
    hd_slab *slab = hd_container(pool->idle.first, hd_slab, idle);
    stop_idling(pool, slab);
    hd_list_remove(&slab->size_class->slabs, &slab->link);
    return slab;
}

void hd_pool_retire(hd_pool *pool, hd_slab *slab)
{
    hd_size_class *size_class = slab->size_class;
    pool->held -= slab->bytes;
    size_class->blocks -= slab->blocks;
    if (!size_class->blocks)
        remove_class(pool, size_class);
    free(slab);
}
