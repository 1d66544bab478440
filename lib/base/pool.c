/* Free chunks are kept in bins by size, eight to a doubling, as in the TLSF allocator. */
#include "base/pool.h"

enum { ALIGNMENT = 256, LEAST_SLAB = 64 << 10, STEP_BITS = 3, BINS = 64 << STEP_BITS };

typedef struct hd_chunk {
    hd_link link;                    /* in its bin while it is free; first, for hd_pool_close() */
    struct hd_chunk *before, *after; /* in its slab */
    hd_slab *slab;
    size_t offset, bytes; /* only a slab's last chunk may end out of alignment */
    bool free;
} chunk;

typedef struct hd_bins {
    uint64_t filled[BINS / 64];
    hd_list lists[BINS];
} bins;

static size_t aligned(size_t size)
{
    return (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
}

static size_t bin_of(size_t size)
{
    size = aligned(size);
    size_t power = 63 - (size_t)__builtin_clzll(size);
    return power << STEP_BITS | (size >> (power - STEP_BITS) & ((1 << STEP_BITS) - 1));
}

static bool is_whole_slab(const chunk *c)
{
    return !c->before && !c->after;
}

static void shelve(hd_pool *pool, chunk *c)
{
    bins *free = pool->nodes.at[c->slab->node];
    size_t bin = bin_of(c->bytes);
    c->free = true;
    /* Idle slabs are taken last, so that they can go back. */
    hd_list_insert(&free->lists[bin],
                   is_whole_slab(c) && !pool->one_block_a_slab ? free->lists[bin].last : NULL, &c->link);
    free->filled[bin / 64] |= (uint64_t)1 << bin % 64;
    if (!is_whole_slab(c))
        return;
    hd_list_append(&pool->idle, &c->slab->idle);
    c->slab->idle_at = pool->age;
    pool->idle_bytes += c->bytes;
}

static void unshelve(hd_pool *pool, chunk *c)
{
    bins *free = pool->nodes.at[c->slab->node];
    size_t bin = bin_of(c->bytes);
    c->free = false;
    hd_list_remove(&free->lists[bin], &c->link);
    if (!free->lists[bin].first)
        free->filled[bin / 64] &= ~((uint64_t)1 << bin % 64);
    if (!is_whole_slab(c))
        return;
    hd_list_remove(&pool->idle, &c->slab->idle);
    pool->idle_bytes -= c->bytes;
}

static chunk *new_chunk(hd_pool *pool)
{
    hd_link *spare = pool->spare_chunks.first;
    if (!spare)
        return malloc(sizeof(chunk));
    hd_list_remove(&pool->spare_chunks, spare);
    return hd_container(spare, chunk, link);
}

/* A size's own bin may hold chunks that are too small, so only a few of those are tried. Any later bin's do.
 */
static chunk *find(const hd_pool *pool, const bins *free, size_t size)
{
    enum { TRIES = 16 };
    size_t bin = bin_of(size);
    hd_link *link = free->lists[bin].first;
    for (int tries = 0; link && tries < TRIES; link = link->next, tries++)
        if (hd_container(link, chunk, link)->bytes >= size)
            return hd_container(link, chunk, link);
    size_t end = pool->one_block_a_slab ? bin + 3 : BINS; /* which wastes up to a quarter */
    for (bin++; bin < end && bin < BINS; bin = bin / 64 * 64 + 64) {
        uint64_t later = free->filled[bin / 64] >> bin % 64;
        if (later && (bin += (size_t)__builtin_ctzll(later)) < end)
            return hd_container(free->lists[bin].first, chunk, link);
    }
    return NULL;
}

static void absorb_next(hd_pool *pool, chunk *c)
{
    chunk *next = c->after;
    c->bytes += next->bytes;
    if ((c->after = next->after))
        c->after->before = c;
    hd_list_insert(&pool->spare_chunks, NULL, &next->link);
}

static void join_recent(hd_pool *pool)
{
    chunk *c = pool->recent.chunk;
    if (!c)
        return;
    pool->recent = (hd_block){0};
    if (c->after && c->after->free) {
        unshelve(pool, c->after);
        absorb_next(pool, c);
    }
    if (c->before && c->before->free) {
        unshelve(pool, c = c->before);
        absorb_next(pool, c);
    }
    shelve(pool, c);
}

bool hd_pool_take(hd_pool *pool, size_t size, int node, hd_block *block)
{
    if (pool->recent.size == size && pool->nodes.count == 1 && node == 0) {
        *block = pool->recent;
        pool->recent = (hd_block){0};
        pool->used += size;
        return true;
    }
    join_recent(pool);
    chunk *c = (size_t)node < pool->nodes.count && pool->nodes.at[node]
                   ? find(pool, pool->nodes.at[node], size)
                   : NULL;
    if (!c)
        return false;
    unshelve(pool, c);
    /* Without memory for the books, the block just has some to spare. */
    chunk *rest = c->bytes > aligned(size) && !pool->one_block_a_slab ? new_chunk(pool) : NULL;
    if (rest) {
        *rest = (chunk){.before = c,
                        .after = c->after,
                        .slab = c->slab,
                        .offset = c->offset + aligned(size),
                        .bytes = c->bytes - aligned(size)};
        if (c->after)
            c->after->before = rest;
        c->after = rest;
        c->bytes = aligned(size);
        shelve(pool, rest);
    }
    *block = (hd_block){c, c->slab->buffer, c->offset, size};
    pool->used += size;
    return true;
}

void hd_pool_give(hd_pool *pool, hd_block *block)
{
    join_recent(pool);
    pool->recent = *block;
    pool->used -= block->size;
    *block = (hd_block){0};
}

hd_slab *hd_slab_of(const hd_block *block)
{
    return block->chunk->slab;
}

/* Each slab doubles the pool, and is a whole number of blocks, so that equal tiles waste nothing. */
hd_slab *hd_pool_plan(hd_pool *pool, size_t size, int node, size_t most)
{
    size_t bytes = pool->held > LEAST_SLAB ? pool->held : LEAST_SLAB;
    size_t blocks = pool->one_block_a_slab ? 0 : (bytes < most ? bytes : most) / aligned(size);
    if (!hd_array_reach(pool->nodes, (size_t)node + 1) ||
        (!pool->nodes.at[node] && !(pool->nodes.at[node] = calloc(1, sizeof(bins)))))
        return NULL;
    hd_slab *slab = malloc(sizeof *slab);
    chunk *whole = slab ? new_chunk(pool) : NULL;
    if (!whole) {
        free(slab);
        return NULL;
    }
    *slab = (hd_slab){.first = whole, .node = node, .bytes = blocks > 1 ? blocks * aligned(size) : size};
    *whole = (chunk){.slab = slab, .bytes = slab->bytes};
    pool->held += slab->bytes;
    return slab;
}

void hd_pool_add(hd_pool *pool, hd_slab *slab)
{
    shelve(pool, slab->first);
    /* It goes first, or the block that it was made for might not find it. */
    hd_list *bin = &pool->nodes.at[slab->node]->lists[bin_of(slab->bytes)];
    hd_list_remove(bin, &slab->first->link);
    hd_list_insert(bin, NULL, &slab->first->link);
}

hd_slab *hd_pool_take_idle(hd_pool *pool, unsigned age)
{
    join_recent(pool);
    hd_slab *slab = pool->idle.first ? hd_container(pool->idle.first, hd_slab, idle) : NULL;
    if (!slab || pool->age - slab->idle_at < age)
        return NULL;
    unshelve(pool, slab->first);
    return slab;
}

void hd_pool_retire(hd_pool *pool, hd_slab *slab)
{
    pool->held -= slab->bytes;
    free(slab->first);
    free(slab);
}

void hd_pool_close(hd_pool *pool)
{
    for (hd_link *link = pool->spare_chunks.first, *next; link; link = next) {
        next = link->next;
        free(link);
    }
    for (size_t node = 0; node < pool->nodes.count; node++)
        free(pool->nodes.at[node]);
    free(pool->nodes.at);
}
