#include "memory.h"

#include "pools.h"

static struct node {
    atomic_size_t counted; /* what the program has declared */
    int flags;             /* the default ones, with STARPU_MALLOC_PINNED turned round */
} nodes[STARPU_MAXNODES];

static atomic_bool has_pinned; /* ever; until then a free need not ask the pool */
static size_t alignment = 64;
static starpu_malloc_hook malloc_hook;
static starpu_free_hook free_hook;

void starpu_malloc_set_align(size_t bytes)
{
    if (bytes & (bytes - 1))
        hd_sp_die("an alignment of %zu bytes is not a power of 2", bytes);
    alignment = STARPU_MAX(alignment, bytes);
}

void starpu_malloc_set_hooks(starpu_malloc_hook allocate, starpu_free_hook release)
{
    malloc_hook = allocate;
    free_hook = release;
}

static int allocate_on_host(void **memory, size_t bytes, int flags)
{
    if (malloc_hook)
        return malloc_hook(STARPU_MAIN_RAM, memory, bytes, flags);
    if (flags & STARPU_MALLOC_PINNED && hd_sp.kinds >> HEDDLE_CUDA & 1) {
        hd_set(has_pinned, true, relaxed);
        *memory = (void *)hd_sp_pool_allocate(STARPU_MAIN_RAM, bytes, alignment);
    } else {
        *memory = hd_sp_aligned_pages(bytes, alignment);
    }
    return *memory ? 0 : -ENOMEM;
}

int starpu_malloc_flags(void **memory, size_t bytes, int flags)
{
    bool counts = flags & STARPU_MALLOC_COUNT;
    if (counts && starpu_memory_allocate(STARPU_MAIN_RAM, bytes,
                                         flags & STARPU_MALLOC_NORECLAIM ? STARPU_MEMORY_OVERFLOW : flags))
        return -ENOMEM;
    int status = allocate_on_host(memory, bytes, flags);
    if (status && counts)
        starpu_memory_deallocate(STARPU_MAIN_RAM, bytes);
    return status;
}

int starpu_free_flags(void *memory, size_t bytes, int flags)
{
    if (flags & STARPU_MALLOC_COUNT && memory)
        starpu_memory_deallocate(STARPU_MAIN_RAM, bytes);
    if (free_hook)
        return free_hook(STARPU_MAIN_RAM, memory, bytes, flags);
    if (!hd_load(has_pinned, relaxed) || !hd_sp_pool_free(STARPU_MAIN_RAM, (uintptr_t)memory))
        free(memory);
    return 0;
}

int starpu_malloc(void **memory, size_t bytes)
{
    return starpu_malloc_flags(memory, bytes, STARPU_MALLOC_PINNED);
}

int starpu_free_noflag(void *memory, size_t bytes)
{
    return starpu_free_flags(memory, bytes, STARPU_MALLOC_PINNED);
}

int starpu_free(void *memory)
{
    return starpu_free_noflag(memory, 0);
}

uintptr_t starpu_malloc_on_node_flags(unsigned node, size_t bytes, int flags)
{
    void *host;
    enum starpu_node_kind kind = node ? starpu_node_get_kind(node) : STARPU_CPU_RAM;
    if (kind == STARPU_UNUSED)
        hd_sp_die("there is no node %u", node);
    if (kind == STARPU_CPU_RAM)
        return allocate_on_host(&host, bytes, flags) ? 0 : (uintptr_t)host;
    return kind == STARPU_DISK_RAM ? hd_sp_disk_allocate(node, bytes) : hd_sp_pool_allocate(node, bytes, 1);
}

void starpu_free_on_node_flags(unsigned node, uintptr_t memory, size_t bytes, int flags)
{
    if (!memory)
        return;
    if (!node)
        starpu_free_flags((void *)memory, bytes, flags & ~STARPU_MALLOC_COUNT);
    else if (starpu_node_get_kind(node) == STARPU_DISK_RAM)
        starpu_disk_close(node, (void *)memory, bytes);
    else if (starpu_is_initialized() && (node >= STARPU_MAXNODES || !hd_sp_pool_free(node, memory)))
        hd_sp_die("memory is freed on node %u that starpu_malloc_on_node() has not given there", node);
}

uintptr_t starpu_malloc_on_node(unsigned node, size_t bytes)
{
    return starpu_malloc_on_node_flags(node, bytes, node ? 0 : nodes[0].flags ^ STARPU_MALLOC_PINNED);
}

void starpu_free_on_node(unsigned node, uintptr_t memory, size_t bytes)
{
    starpu_free_on_node_flags(node, memory, bytes, node ? 0 : nodes[0].flags ^ STARPU_MALLOC_PINNED);
}

void starpu_malloc_on_node_set_default_flags(unsigned node, int flags)
{
    if (node == STARPU_MAIN_RAM)
        nodes[node].flags = flags ^ STARPU_MALLOC_PINNED;
}

int starpu_memory_pin(void *memory, size_t bytes)
{
    return hd_sp.has_devices && heddle_pin(hd_sp.rt, memory, bytes) ? -1 : 0;
}

int starpu_memory_unpin(void *memory, size_t bytes)
{
    return hd_sp.has_devices && bytes && heddle_unpin(hd_sp.rt, memory) ? -1 : 0;
}

starpu_ssize_t starpu_memory_get_total(unsigned node)
{
    const heddle_memory_info *info = hd_sp.rt && starpu_node_get_kind(node) != STARPU_DISK_RAM
                                         ? heddle_memory_at(hd_sp.rt, (int)node)
                                         : NULL;
    return info && info->capacity != SIZE_MAX ? (starpu_ssize_t)info->capacity : -1;
}

size_t starpu_memory_get_used(unsigned node)
{
    bool is_disk = starpu_node_get_kind(node) == STARPU_DISK_RAM;
    return hd_load(nodes[node].counted, relaxed) +
           (is_disk ? 0 : heddle_count(hd_sp.rt, HEDDLE_BYTES_USED, (int)node));
}

starpu_ssize_t starpu_memory_get_available(unsigned node)
{
    starpu_ssize_t total = starpu_memory_get_total(node),
                   left = total - (starpu_ssize_t)starpu_memory_get_used(node);
    return total < 0 ? -1 : STARPU_MAX(left, 0);
}

starpu_ssize_t starpu_memory_get_total_all_nodes(void)
{
    starpu_ssize_t sum = 0;
    for (unsigned node = 0; node < starpu_memory_nodes_get_count(); node++)
        sum += STARPU_MAX(starpu_memory_get_total(node), 0);
    return sum;
}

starpu_ssize_t starpu_memory_get_available_all_nodes(void)
{
    starpu_ssize_t sum = 0;
    for (unsigned node = 0; node < starpu_memory_nodes_get_count(); node++)
        sum += STARPU_MAX(starpu_memory_get_available(node), 0);
    return sum;
}

size_t starpu_memory_get_used_all_nodes(void)
{
    size_t sum = 0;
    for (unsigned node = 0; node < starpu_memory_nodes_get_count(); node++)
        sum += starpu_memory_get_used(node);
    return sum;
}

void starpu_memory_wait_available(unsigned node, size_t bytes)
{
    if (!starpu_memory_allocate(node, bytes, STARPU_MEMORY_WAIT))
        starpu_memory_deallocate(node, bytes);
}

const char *hd_sp_swap_folder(void)
{
    const char *folder = getenv("STARPU_DISK_SWAP");
    return folder && *folder ? folder : NULL;
}

/* As in StarPU, data make way for the program's allocations only if they have somewhere to go. */
static size_t unevictable_bytes(unsigned node)
{
    bool has_disk = hd_sp_swap_folder() || starpu_memory_nodes_get_count_by_kind(STARPU_DISK_RAM);
    return node == STARPU_MAIN_RAM && !has_disk ? heddle_count(hd_sp.rt, HEDDLE_BYTES_USED, HEDDLE_HOST) : 0;
}

int starpu_memory_allocate(unsigned node, size_t bytes, int flags)
{
    starpu_ssize_t total = flags & STARPU_MEMORY_OVERFLOW ? -1 : starpu_memory_get_total(node);
    for (;; starpu_usleep(100)) {
        size_t counted = hd_add(nodes[node].counted, bytes, relaxed) + bytes;
        if (total < 0 || counted + unevictable_bytes(node) <= (size_t)total)
            return 0;
        starpu_memory_deallocate(node, bytes);
        if (!(flags & STARPU_MEMORY_WAIT) || bytes > (size_t)total)
            return -ENOMEM;
    }
}

void starpu_memory_deallocate(unsigned node, size_t bytes)
{
    hd_subtract(nodes[node].counted, bytes, relaxed);
}
