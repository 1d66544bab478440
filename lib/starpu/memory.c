#include "memory.h"

#include "base/array.h"
#include "devices.h"

#include <search.h>

/* Freeing stalls a GPU, so some blocks are kept for reuse. Heddle leaves more than this of a card unused. */
enum { MOST_KEPT_BYTES = 256 << 20, MOST_KEPT_BLOCKS = 256 };

typedef struct block {
    uintptr_t memory;
    size_t bytes;
} block;

static struct node {
    HD_ARRAY(block) kept;
    size_t kept_bytes;
    atomic_size_t counted; /* what the program has declared */
    int flags;             /* the default ones, with STARPU_MALLOC_PINNED turned round */
} nodes[STARPU_MAXNODES];

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *pinned; /* a tree of addresses */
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

static int compare(const void *a, const void *b)
{
    return ((uintptr_t)a > (uintptr_t)b) - ((uintptr_t)a < (uintptr_t)b);
}

/* CUDA pins whole pages, so such memory shares none. If it refuses, copies are only slower. */
static int allocate_on_host(void **memory, size_t bytes, int flags)
{
    bool pins = flags & STARPU_MALLOC_PINNED && hd_sp.kinds >> HEDDLE_CUDA & 1;
    size_t unit = pins ? STARPU_MAX(alignment, (size_t)sysconf(_SC_PAGESIZE)) : alignment;
    size_t rounded = bytes ? (bytes + unit - 1) / unit * unit : unit;
    if (malloc_hook)
        return malloc_hook(STARPU_MAIN_RAM, memory, bytes, flags);
    if (rounded < bytes || !(*memory = aligned_alloc(unit, rounded)))
        return -ENOMEM;
    if (pins && hd_sp_cuda_pin(*memory, rounded)) {
        pthread_mutex_lock(&lock);
        if (!tsearch(*memory, &pinned, compare))
            hd_sp_cuda_unpin(*memory);
        pthread_mutex_unlock(&lock);
    }
    return 0;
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
    if (hd_sp.kinds >> HEDDLE_CUDA & 1) {
        pthread_mutex_lock(&lock);
        bool is_pinned = tdelete(memory, &pinned, compare);
        pthread_mutex_unlock(&lock);
        if (is_pinned)
            hd_sp_cuda_unpin(memory);
    }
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

static void free_on_device(unsigned node, uintptr_t memory)
{
    (hd_sp.nodes[node].kind == STARPU_CUDA_RAM ? hd_sp_cuda_free : hd_sp_opencl_free)(node, memory);
}

/* 0 takes a block of any size. */
static uintptr_t take_kept(struct node *from, size_t bytes)
{
    uintptr_t memory = 0;
    pthread_mutex_lock(&lock);
    for (size_t i = from->kept.count; i-- && !memory;) {
        if (bytes && from->kept.at[i].bytes != bytes)
            continue;
        memory = from->kept.at[i].memory;
        from->kept_bytes -= from->kept.at[i].bytes;
        from->kept.at[i] = from->kept.at[--from->kept.count];
    }
    pthread_mutex_unlock(&lock);
    return memory;
}

static bool free_kept(unsigned node)
{
    bool any = false;
    for (uintptr_t memory; (memory = take_kept(&nodes[node], 0)); any = true)
        free_on_device(node, memory);
    return any;
}

uintptr_t starpu_malloc_on_node_flags(unsigned node, size_t bytes, int flags)
{
    void *host;
    enum starpu_node_kind kind = node ? starpu_node_get_kind(node) : STARPU_CPU_RAM;
    if (kind == STARPU_CPU_RAM)
        return allocate_on_host(&host, bytes, flags) ? 0 : (uintptr_t)host;
    if (kind == STARPU_DISK_RAM)
        return hd_sp_disk_allocate(node, bytes);
    bytes += !bytes;
    uintptr_t memory = take_kept(&nodes[node], bytes);
    while (!memory &&
           !(memory = (kind == STARPU_CUDA_RAM ? hd_sp_cuda_allocate : hd_sp_opencl_allocate)(node, bytes)) &&
           free_kept(node))
        continue;
    return memory;
}

void starpu_free_on_node_flags(unsigned node, uintptr_t memory, size_t bytes, int flags)
{
    if (!memory)
        return;
    if (!node) {
        starpu_free_flags((void *)memory, bytes, flags & ~STARPU_MALLOC_COUNT);
    } else if (starpu_node_get_kind(node) == STARPU_DISK_RAM) {
        starpu_disk_close(node, (void *)memory, bytes);
    } else {
        struct node *to = &nodes[node];
        bytes += !bytes;
        pthread_mutex_lock(&lock);
        bool keeps = to->kept_bytes + bytes <= MOST_KEPT_BYTES && to->kept.count < MOST_KEPT_BLOCKS &&
                     hd_array_append(to->kept, (block){memory, bytes});
        to->kept_bytes += keeps ? bytes : 0;
        pthread_mutex_unlock(&lock);
        if (!keeps)
            free_on_device(node, memory);
    }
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

void hd_sp_stop_memory(void)
{
    for (unsigned node = 0; node < starpu_memory_nodes_get_count(); node++) {
        free_kept(node);
        free(nodes[node].kept.at);
        nodes[node].kept.at = NULL;
        nodes[node].kept.room = 0;
    }
    tdestroy(pinned, hd_sp_cuda_unpin);
    pinned = NULL;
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

/* As in StarPU, data make way for the program's allocations only if they have somewhere to go. */
static size_t unevictable_bytes(unsigned node)
{
    const char *swap = getenv("STARPU_DISK_SWAP");
    bool has_disk = (swap && *swap) || starpu_memory_nodes_get_count_by_kind(STARPU_DISK_RAM);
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
