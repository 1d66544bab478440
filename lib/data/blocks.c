/* Gives replicas their blocks, and gets pools their slabs. */
#include "data/directory.h"

#include <sys/mman.h>

typedef struct hd_retired {
    struct hd_retired *next;
    hd_block block;
    int memory;
} retired;

static void trace_use(hd_store *store, int memory)
{
    if (store->trace)
        hd_trace_memory_used(store->trace, hd_clock_now(store->clock), memory,
                             store->memories[memory].pool.used);
}

static void give(hd_store *store, int index, hd_block *block)
{
    hd_memory *memory = &store->memories[index];
    if (!block->buffer && !block->chunk)
        return;
    if (block->chunk)
        hd_pool_give(&memory->pool, block);
    else
        hd_doom_object(store, memory, block);
    store->has_changed |= memory->starved;
    trace_use(store, index);
}

void hd_unplace(hd_store *store, hd_replica *replica)
{
    hd_memory *memory = &store->memories[replica->memory];
    assert(hd_is_locked(&store->lock) && !replica->pins);
    if (replica->scratch || !hd_directory_of(replica->datum))
        hd_make_stale(store, replica);
    else
        hd_directory_forget(store, replica);
    memory->resident_count -= hd_list_has(&memory->residents, &replica->resident);
    hd_list_forget(&memory->residents, &replica->resident);
    replica->placed = replica->marked_for_eviction = false;
    give(store, replica->memory, &replica->block);
}

void hd_evict_clean(hd_store *store, hd_replica *replica)
{
    hd_memory *memory = &store->memories[replica->memory];
    if (hd_replica_is(replica, HD_VALID)) {
        hd_bump(memory->evictions, 1);
        if (store->trace)
            hd_trace_evicted(store->trace, hd_clock_now(store->clock), replica->memory,
                             replica->datum->handle.serial, replica->block.size);
    }
    /* This changes nothing for others, since whoever waits for room could have evicted it too. Two starved
     * tasks would otherwise wake each other for ever, each evicting the block that the other has just got. */
    bool had_changed = store->has_changed;
    hd_unplace(store, replica);
    store->has_changed = had_changed;
}

void hd_free_retired(hd_store *store, hd_datum *datum)
{
    for (retired **at = &datum->retired, *old; (old = *at);) {
        if (datum->replicas[old->memory].pins) {
            at = &old->next;
            continue;
        }
        *at = old->next;
        give(store, old->memory, &old->block);
        free(old);
    }
}

/* Not malloc(), which might keep what is freed, past a cap on the host's memory. */
static int map_pages(size_t bytes, int flags, void **pages)
{
    void *mapped = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
    if (mapped == MAP_FAILED)
        return heddle_fail(HEDDLE_NO_MEMORY, "the system refused %zu bytes of host memory", bytes);
    *pages = mapped;
    return 0;
}

static int allocate_host(hd_store *store, const hd_memory *memory, hd_slab *slab)
{
    hd_device *pinner = store->pinner;
    if (store->hollow) {
        slab->buffer = slab; /* any address will do */
        return 0;
    }
    if (pinner && pinner->driver->allocate_pinned &&
        (memory == &store->staging || !pinner->pinning_takes_room) &&
        pinner->driver->allocate_pinned(pinner, slab->bytes, &slab->buffer, &slab->pin_token) == 0) {
        slab->pinned = true;
        return 0;
    }
    int status = map_pages(slab->bytes, 0, &slab->buffer);
    if (!status)
        hd_prefer_numa_node(store->topology, slab->buffer, slab->bytes, slab->node);
    return status;
}

bool hd_shrink(hd_store *store, hd_memory *memory, unsigned age)
{
    hd_slab *slab = hd_pool_take_idle(&memory->pool, age);
    if (!slab)
        return false;
    memory->users++;
    hd_store_unlock(store);
    if (memory->device)
        memory->device->driver->release(memory->device, slab->buffer);
    else if (slab->pinned)
        store->pinner->driver->release_pinned(store->pinner, slab->buffer, slab->pin_token);
    else if (!store->hollow)
        munmap(slab->buffer, slab->bytes);
    if (slab->backing)
        munmap(slab->backing, slab->bytes);
    hd_store_lock(store);
    memory->users--;
    hd_pool_retire(&memory->pool, slab);
    return true;
}

/* Its pages cost nothing until they are touched. */
static int back_block(hd_block *block)
{
    hd_slab *slab = hd_slab_of(block);
    int status = slab->backing ? 0 : map_pages(slab->bytes, MAP_NORESERVE, &slab->backing);
    if (!status)
        block->buffer = slab->backing;
    return status;
}

int hd_store_back(hd_store *store, const hd_slot *slots, size_t count, int memory)
{
    int status = 0;
    for (const hd_slot *slot = slots; !status && slot < slots + count; slot++) {
        hd_replica *replica = slot->mode & HD_NEEDS_BLOCK ? hd_slot_replica(slot, memory) : NULL;
        if (replica && replica->block.buffer)
            status = replica->block.chunk ? back_block(&replica->block) : hd_back_object(store, replica);
    }
    return status;
}

/* Small slabs under a low ceiling, since one pinned block keeps its whole slab from a larger one. */
static size_t largest_slab(hd_memory *memory)
{
    size_t ceiling = hd_load(memory->ceiling, relaxed);
    if (memory->tight || ceiling < memory->info.capacity)
        return 0;
    size_t most = memory->device ? hd_least(memory->device->max_allocation, 1 << 30) : 64 << 20;
    return hd_least(most, hd_least(ceiling / 16, ceiling - memory->pool.held));
}

/* Someone else has the rest of the device, so live within what we hold. */
static void lower_ceiling(hd_store *store, hd_memory *memory)
{
    hd_set(memory->ceiling, memory->pool.held, relaxed);
    hd_set(store->least_ceiling, hd_least(memory->pool.held, hd_load(store->least_ceiling, relaxed)),
           relaxed);
}

static int grow(hd_store *store, hd_memory *memory, size_t size, int node, size_t most)
{
    hd_slab *slab = hd_pool_plan(&memory->pool, size, node, most);
    if (!slab)
        return hd_no_memory();
    hd_bump(memory->allocations, 1);
    hd_store_unlock(store);
    int status = memory->device ? memory->device->driver->allocate(memory->device, slab->bytes, &slab->buffer)
                                : allocate_host(store, memory, slab);
    hd_store_lock(store);
    if (!status) {
        hd_pool_add(&memory->pool, slab);
        return 0;
    }
    bool single = slab->bytes == size;
    hd_pool_retire(&memory->pool, slab);
    if (status != HEDDLE_NO_MEMORY)
        return status;
    if (!single)
        return grow(store, memory, size, node, 0);
    if (!memory->device)
        return hd_shrink(store, memory, 0) ? 0 : status;
    lower_ceiling(store, memory);
    return 0;
}

static int calling_numa_node(const hd_store *store)
{
    int core = store->topology->numa_nodes > 1 ? hd_current_core(store->topology) : -1;
    return core >= 0 ? hd_core_numa_node(store->topology, core) : 0;
}

static bool fits(hd_memory *memory, size_t size)
{
    return memory->pool.held + size <= hd_load(memory->ceiling, relaxed);
}

int hd_take_block(hd_store *store, hd_memory *memory, size_t size, hd_block *block)
{
    enum { IDLE_ALLOWANCE = 64 << 20 };
    hd_pool *pool = &memory->pool;
    int node = memory->device ? 0 : calling_numa_node(store);
    /* Idle slabs spare a costly allocation, but in the spill file they would only make it longer. */
    size_t allowance = store->disk >= 0 && memory == &store->memories[store->disk] ? 0 : IDLE_ALLOWANCE;
    assert(hd_is_locked(&store->lock));
    while (!hd_pool_take(pool, size, node, block)) {
        bool has_room = fits(memory, size);
        if ((!has_room || pool->idle_bytes > allowance + pool->used) && hd_shrink(store, memory, 0))
            continue;
        for (int other = 0; !has_room && !memory->device && other < store->topology->numa_nodes; other++)
            if (hd_pool_take(pool, size, other, block))
                return 0;
        int status = has_room ? grow(store, memory, size, node, largest_slab(memory)) : HD_WAIT;
        if (status)
            return status;
    }
    return 0;
}

static int take_object(hd_store *store, const hd_replica *replica, size_t size, hd_block *block)
{
    hd_memory *memory = &store->memories[replica->memory];
    for (;;) {
        while (!fits(memory, size))
            if (!hd_shrink(store, memory, 0))
                return HD_WAIT;
        int status = hd_create_object(store, replica, size, block);
        if (status != HEDDLE_NO_MEMORY || !memory->device)
            return status;
        lower_ceiling(store, memory);
    }
}

static int take_past_capacity(hd_store *store, const hd_replica *replica, size_t size, hd_block *block)
{
    hd_memory *memory = &store->memories[replica->memory];
    int status = grow(store, memory, size, 0, 0);
    if (status || hd_pool_take(&memory->pool, size, 0, block))
        return status;
    return heddle_fail(HEDDLE_NO_MEMORY, "%s has no room for %zu bytes beside the %zu that are in use",
                       memory->info.name, size, memory->pool.used);
}

static int take_within_capacity(hd_store *store, const hd_replica *replica, size_t size, hd_block *block)
{
    if (hd_is_object(store, replica))
        return take_object(store, replica, size + !size, block);
    return size ? hd_take_block(store, &store->memories[replica->memory], size, block) : 0;
}

/* The task that resized a value, or its parent, may still be using the old block. */
static bool retire_block(hd_replica *replica)
{
    retired *old = malloc(sizeof *old);
    if (old) {
        *old = (retired){replica->datum->retired, replica->block, replica->memory};
        replica->datum->retired = old;
    }
    return old;
}

static int place(hd_store *store, hd_replica *replica,
                 int (*take)(hd_store *, const hd_replica *, size_t, hd_block *))
{
    hd_memory *memory = &store->memories[replica->memory];
    assert(replica->pins);
    if (replica->placed && replica->pins == 1 && hd_replica_is(replica, HD_STALE) &&
        !hd_is_placed(store, replica)) {
        replica->pins--; /* nobody else has it, and its room may be needed */
        hd_unplace(store, replica);
        replica->pins++;
    }
    while (!hd_is_placed(store, replica)) {
        size_t size = hd_size_needed(replica);
        hd_block block = {0};
        int status = take(store, replica, size, &block);
        if (status)
            return status;
        /* Another thread may have placed or resized it while the lock was dropped. */
        bool needed = !hd_is_placed(store, replica) && size == hd_size_needed(replica);
        if (!needed || (replica->block.size && !retire_block(replica))) {
            give(store, replica->memory, &block);
            if (needed)
                return hd_no_memory();
            continue;
        }
        replica->block = block;
        replica->placed = true;
        if (block.size && !hd_list_has(&memory->residents, &replica->resident)) {
            hd_list_append(&memory->residents, &replica->resident);
            memory->resident_count++;
        } else if (!block.size) { /* an array that was resized to nothing has nothing to evict */
            memory->resident_count -= hd_list_has(&memory->residents, &replica->resident);
            hd_list_forget(&memory->residents, &replica->resident);
        }
        if (replica == &replica->datum->replicas[HEDDLE_HOST])
            hd_set(replica->datum->numa_node, calling_numa_node(store), relaxed);
        trace_use(store, replica->memory);
    }
    return 0;
}

int hd_place_if_room(hd_store *store, hd_replica *replica)
{
    return place(store, replica, take_within_capacity);
}

int hd_place_anyway(hd_store *store, hd_replica *replica)
{
    return place(store, replica, take_past_capacity);
}
