#include "pools.h"

#include "base/pool.h"
#include "devices.h"

#include <search.h>

enum {
    LARGEST_SLAB = 256 << 20,
    LEAST_SLAB_COUNT = 16,  /* to a full device, since one block keeps its whole slab */
    ALWAYS_KEPT = 256 << 20 /* Heddle leaves more than this of a card unused */
};

typedef struct loan {
    uintptr_t memory; /* the key, so it comes first */
    hd_block block;
} loan;

static struct node {
    hd_pool pool;
    void *loans; /* a tree */
} nodes[STARPU_MAXNODES];

/* It is held across calls to the drivers, which are rare, and which they serialise anyway. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static size_t array_bytes;

static int compare(const void *a, const void *b)
{
    uintptr_t left = *(const uintptr_t *)a, right = *(const uintptr_t *)b;
    return (left > right) - (left < right);
}

static bool is_cuda(unsigned node)
{
    return hd_sp.nodes[node].kind == STARPU_CUDA_RAM;
}

static size_t capacity_of(unsigned node)
{
    return heddle_memory_at(hd_sp.rt, (int)node)->capacity;
}

/* False if no slab is idle. */
static bool shrink(unsigned node)
{
    hd_slab *slab = hd_pool_take_idle(&nodes[node].pool, 0);
    if (!slab)
        return false;
    (is_cuda(node) ? hd_sp_cuda_free : hd_sp_opencl_free)(node, (uintptr_t)slab->buffer);
    hd_pool_retire(&nodes[node].pool, slab);
    return true;
}

static void make_way(unsigned node)
{
    const hd_pool *pool = &nodes[node].pool;
    while (pool->held > pool->used + ALWAYS_KEPT && pool->held + array_bytes > capacity_of(node) &&
           shrink(node))
        continue;
}

static bool grow(unsigned node, size_t bytes, size_t most)
{
    hd_pool *pool = &nodes[node].pool;
    pool->one_block_a_slab = !is_cuda(node); /* a cl_mem is no address */
    hd_slab *slab = hd_pool_plan(pool, bytes, 0, most);
    if (!slab)
        return false;
    slab->buffer = (void *)(is_cuda(node) ? hd_sp_cuda_allocate : hd_sp_opencl_allocate)(node, slab->bytes);
    bool has_grown = slab->buffer;
    (has_grown ? hd_pool_add : hd_pool_retire)(pool, slab);
    return has_grown;
}

static bool take(unsigned node, size_t bytes, hd_block *block)
{
    while (!hd_pool_take(&nodes[node].pool, bytes, 0, block)) {
        size_t most = STARPU_MIN((size_t)LARGEST_SLAB, capacity_of(node) / LEAST_SLAB_COUNT);
        if (!grow(node, bytes, most) && !grow(node, bytes, 0) && !shrink(node))
            return false;
    }
    return true;
}

uintptr_t hd_sp_pool_allocate(unsigned node, size_t bytes)
{
    if (bytes > PTRDIFF_MAX)
        return 0;
    loan *made = hd_sp_zeros(sizeof *made);
    pthread_mutex_lock(&lock);
    if (take(node, bytes + !bytes, &made->block)) {
        made->memory = (uintptr_t)made->block.buffer + made->block.offset;
        if (!tsearch(made, &nodes[node].loans, compare))
            hd_sp_die("out of memory");
        make_way(node);
    }
    uintptr_t memory = made->memory;
    pthread_mutex_unlock(&lock);
    if (!memory)
        free(made);
    return memory;
}

static void take_back(struct node *to, loan *lent)
{
    tdelete(lent, &to->loans, compare);
    hd_pool_give(&to->pool, &lent->block);
    free(lent);
}

void hd_sp_pool_free(unsigned node, uintptr_t memory)
{
    pthread_mutex_lock(&lock);
    loan **found = tfind(&memory, &nodes[node].loans, compare);
    if (found) {
        take_back(&nodes[node], *found);
        make_way(node);
    } else if (starpu_is_initialized()) {
        hd_sp_die("memory is freed on node %u that starpu_malloc_on_node() has not given there", node);
    }
    pthread_mutex_unlock(&lock);
}

void hd_sp_count_arrays(ptrdiff_t change)
{
    if (!hd_sp.has_devices || !change)
        return;
    pthread_mutex_lock(&lock);
    array_bytes += (size_t)change;
    for (unsigned node = 1; node < starpu_memory_nodes_get_count(); node++)
        make_way(node);
    pthread_mutex_unlock(&lock);
}

void hd_sp_stop_pools(void)
{
    pthread_mutex_lock(&lock);
    for (unsigned node = 1; node < starpu_memory_nodes_get_count(); node++) {
        while (nodes[node].loans)
            take_back(&nodes[node], *(loan **)nodes[node].loans);
        while (shrink(node))
            continue;
        hd_pool_close(&nodes[node].pool);
        nodes[node].pool = (hd_pool){0};
    }
    pthread_mutex_unlock(&lock);
}
