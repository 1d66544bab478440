#include "pools.h"

#include "base/pool.h"
#include "devices.h"

#include <search.h>
#include <sys/mman.h>

enum {
    LARGEST_SLAB = 256 << 20,
    LARGEST_HOST_SLAB = 32 << 20, /* pinning takes time by the byte */
    LEAST_SLAB_COUNT = 16,        /* to a full memory, since one block keeps its whole slab */
    ALWAYS_KEPT = 256 << 20       /* Heddle leaves more than this of a card unused */
};

typedef struct loan {
    uintptr_t memory; /* the key, so it comes first */
    hd_block block;
} loan;

typedef struct pool {
    pthread_mutex_t lock; /* held across calls to the driver, which are rare */
    hd_pool books;
    void *loans; /* a tree */
} pool;

__extension__ static pool pools[] = {[0 ... STARPU_MAXNODES - 1] = {.lock = PTHREAD_MUTEX_INITIALIZER}};
static atomic_size_t array_bytes;

static int compare(const void *a, const void *b)
{
    uintptr_t left = *(const uintptr_t *)a, right = *(const uintptr_t *)b;
    return (left > right) - (left < right);
}

static bool is_opencl(unsigned node)
{
    return node && hd_sp.nodes[node].kind == STARPU_OPENCL_RAM;
}

static size_t capacity_of(unsigned node)
{
    return heddle_memory_at(hd_sp.rt, (int)node)->capacity;
}

/* Kernels miss the TLB less in huge pages, which are also far quicker to touch first and to pin. */
void *hd_sp_aligned_pages(size_t bytes, size_t alignment)
{
    enum { HUGE_PAGE = 2 << 20, LEAST_HUGE = 4 * HUGE_PAGE };
    if (bytes >= LEAST_HUGE)
        alignment = STARPU_MAX(alignment, (size_t)HUGE_PAGE);
    size_t rounded = bytes ? (bytes + alignment - 1) / alignment * alignment : alignment;
    void *memory = rounded < bytes ? NULL : aligned_alloc(alignment, rounded);
    if (memory && bytes >= LEAST_HUGE)
        madvise(memory, bytes / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
    return memory;
}

/* CUDA pins whole pages, so a slab shares none. If it refuses, copies are only slower. */
static bool fill(unsigned node, hd_slab *slab)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE), rounded = (slab->bytes + page - 1) / page * page;
    if (node)
        slab->buffer =
            (void *)(is_opencl(node) ? hd_sp_opencl_allocate : hd_sp_cuda_allocate)(node, slab->bytes);
    else if ((slab->buffer = hd_sp_aligned_pages(rounded, page)))
        slab->pinned = hd_sp_cuda_pin(slab->buffer, rounded);
    return slab->buffer;
}

static void unpin(hd_slab *slab)
{
    if (slab->pinned)
        hd_sp_cuda_unpin(slab->buffer);
    slab->pinned = false;
}

/* False if no slab is idle. */
static bool shrink(unsigned node)
{
    hd_slab *slab = hd_pool_take_idle(&pools[node].books, 0);
    if (!slab)
        return false;
    unpin(slab);
    if (node)
        (is_opencl(node) ? hd_sp_opencl_free : hd_sp_cuda_free)(node, (uintptr_t)slab->buffer);
    else
        free(slab->buffer);
    hd_pool_retire(&pools[node].books, slab);
    return true;
}

/* A device's pool keeps what Heddle's arrays cannot need. The host has other users. */
static bool keeps_too_much(unsigned node)
{
    const hd_pool *books = &pools[node].books;
    if (!hd_sp.rt)
        return true;
    size_t spare = books->held - books->used;
    if (!node)
        return spare > STARPU_MIN((size_t)ALWAYS_KEPT, capacity_of(node) / LEAST_SLAB_COUNT);
    return spare > ALWAYS_KEPT && books->held + hd_load(array_bytes, relaxed) > capacity_of(node);
}

static void make_way(unsigned node)
{
    while (keeps_too_much(node) && shrink(node))
        continue;
}

static bool grow(unsigned node, size_t bytes, size_t most)
{
    hd_pool *books = &pools[node].books;
    books->one_block_a_slab = is_opencl(node); /* a cl_mem is no address */
    hd_slab *slab = hd_pool_plan(books, bytes, 0, most);
    if (!slab)
        return false;
    bool has_grown = fill(node, slab);
    (has_grown ? hd_pool_add : hd_pool_retire)(books, slab);
    return has_grown;
}

static bool take(unsigned node, size_t bytes, hd_block *block)
{
    size_t largest = node ? LARGEST_SLAB : LARGEST_HOST_SLAB;
    while (!hd_pool_take(&pools[node].books, bytes, 0, block))
        if (!grow(node, bytes, STARPU_MIN(largest, capacity_of(node) / LEAST_SLAB_COUNT)) &&
            !grow(node, bytes, 0) && !shrink(node))
            return false;
    return true;
}

uintptr_t hd_sp_pool_allocate(unsigned node, size_t bytes, size_t alignment)
{
    if (bytes > PTRDIFF_MAX / 2 || alignment > PTRDIFF_MAX / 2)
        return 0;
    loan *made = hd_sp_zeros(sizeof *made);
    pthread_mutex_lock(&pools[node].lock);
    if (take(node, bytes + !bytes + alignment - 1, &made->block)) {
        made->memory = ((uintptr_t)made->block.buffer + made->block.offset + alignment - 1) & -alignment;
        if (!tsearch(made, &pools[node].loans, compare))
            hd_sp_die("out of memory");
        make_way(node);
    }
    uintptr_t memory = made->memory;
    pthread_mutex_unlock(&pools[node].lock);
    if (!memory)
        free(made);
    return memory;
}

static void take_back(pool *to, loan *lent)
{
    tdelete(lent, &to->loans, compare);
    hd_pool_give(&to->books, &lent->block);
    free(lent);
}

bool hd_sp_pool_free(unsigned node, uintptr_t memory)
{
    pthread_mutex_lock(&pools[node].lock);
    loan **found = tfind(&memory, &pools[node].loans, compare);
    if (found) {
        take_back(&pools[node], *found);
        make_way(node);
    }
    pthread_mutex_unlock(&pools[node].lock);
    return found;
}

void hd_sp_count_arrays(ptrdiff_t change)
{
    if (!hd_sp.has_devices || !change)
        return;
    hd_add(array_bytes, (size_t)change, relaxed);
    for (unsigned node = 1; change > 0 && node < starpu_memory_nodes_get_count(); node++) {
        pthread_mutex_lock(&pools[node].lock);
        make_way(node);
        pthread_mutex_unlock(&pools[node].lock);
    }
}

static void unpin_loan(const void *entry, VISIT visit, int depth)
{
    (void)visit, (void)depth;
    unpin(hd_slab_of(&(*(loan *const *)entry)->block));
}

void hd_sp_stop_pools(void)
{
    for (unsigned node = 0; node < starpu_memory_nodes_get_count(); node++) {
        pool *stopped = &pools[node];
        pthread_mutex_lock(&stopped->lock);
        while (node && stopped->loans)
            take_back(stopped, *(loan **)stopped->loans);
        twalk(stopped->loans, unpin_loan);
        while (shrink(node))
            continue;
        if (!stopped->loans) {
            hd_pool_close(&stopped->books);
            stopped->books = (hd_pool){0};
        }
        pthread_mutex_unlock(&stopped->lock);
    }
}
