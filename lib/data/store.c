/* The life of data and of the blocks that hold their replicas. */
#include "data/internal.h"

#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

int hd_store_open(hd_store *store, const hd_machine *machine)
{
    if (!(store->memories = calloc((size_t)machine->memory_count, sizeof *store->memories)))
        return hd_no_memory();
    store->memory_count = machine->memory_count;
    store->disk = machine->disk;
    store->machine = machine;
    store->topology = &machine->topology;
    store->clock = &machine->clock;
    size_t least = SIZE_MAX;
    for (int m = 0; m < store->memory_count; m++) {
        const hd_memory_site *site = &machine->memories[m];
        hd_memory *memory = &store->memories[m];
        *memory = (hd_memory){.info = site->info, .device = site->device, .mover = site->mover};
        atomic_init(&memory->ceiling, memory->info.capacity);
        least = memory->info.capacity < least ? memory->info.capacity : least;
        if (!store->pinner && memory->device && memory->device->wants_pinned)
            store->pinner = memory->device;
    }
    atomic_init(&store->least_ceiling, least);
    store->lends_homes = store->watches_homes || store->memory_count > 1;
    store->staging.info = (heddle_memory_info){"staging memory", SIZE_MAX};
    atomic_init(&store->staging.ceiling, SIZE_MAX);
    store->staging_queue.piece_bytes = HD_PIECE_BYTES;
    store->staging_queue.chunk_bytes = HD_CHUNK_BYTES;
    return 0;
}

bool hd_store_wind_down(hd_store *store)
{
    int users = 0;
    hd_store_lock(store);
    store->closing = true;
    for (int m = 0; m < store->memory_count; m++)
        users += store->memories[m].users;
    hd_store_unlock(store);
    return !users;
}

void hd_store_close(hd_store *store)
{
    hd_store_lock(store);
    for (int m = 0; m < store->memory_count; m++) {
        hd_list *spare = &store->memories[m].spare_pieces;
        for (hd_link *link = spare->first, *next; link; link = next) {
            next = link->next;
            free(link);
        }
        while (hd_shrink(store, &store->memories[m]))
            continue;
    }
    while (hd_shrink(store, &store->staging))
        continue;
    hd_unlock(&store->lock);
    hd_unpin_all(store);
    free(store->memories);
}

void hd_store_retry_claims(hd_store *store)
{
    hd_store_lock(store);
    store->has_changed = true;
    hd_store_unlock(store);
}

static void mark_lost(hd_store *store, hd_datum *datum, const hd_memory *memory, const char *what)
{
    char label[HD_LABEL_SIZE];
    heddle_fail(HEDDLE_DEVICE_FAULT, "%s was lost with the %s of %s", memory->info.name, what,
                hd_store_label(store, datum, label));
    hd_store_set_cause(store, datum, heddle_error());
    hd_set(datum->failed, true, relaxed);
}

/* A value elsewhere could never come home, so it is no reason to spare the datum. */
static void lose_home(hd_store *store, hd_datum *datum)
{
    hd_replica *home = &datum->replicas[datum->home];
    if (hd_replica_is(home, HD_VALID))
        hd_set_state(store, home, HD_STALE);
    hd_list_forget(&store->memories[datum->home].finished, &home->finished);
    mark_lost(store, datum, &store->memories[datum->home], "home");
}

static void add_device_home(hd_store *store, hd_datum *datum)
{
    hd_memory *memory = &store->memories[datum->home];
    hd_set(datum->followed, 0, relaxed);
    hd_store_lock(store);
    hd_list_append(&memory->homes, &datum->at_home);
    if (memory->lost)
        lose_home(store, datum);
    hd_store_unlock(store);
}

void hd_store_add(hd_store *store, hd_datum *datum)
{
    for (int m = 0; m < store->memory_count; m++)
        datum->replicas[m] = (hd_replica){.datum = datum, .memory = m};
    hd_set(datum->holders, 0, relaxed);
    if (datum->home >= 0) {
        datum->replicas[datum->home].placed = true;
        hd_set_state(store, &datum->replicas[datum->home], HD_VALID);
    }
    bool on_host = datum->home == HEDDLE_HOST;
    hd_set(datum->tracked, !on_host, relaxed);
    hd_set(datum->failed, false, relaxed);
    hd_set(datum->has_tiles, false, relaxed);
    if (datum->parent)
        hd_set(datum->parent->has_tiles, true, relaxed);
    hd_set(datum->numa_node, on_host ? hd_address_numa_node(store->topology, datum->shape.ptr) : -1, relaxed);
    datum->next_use = UINT64_MAX;
    datum->writers = 0;
    datum->has_faults = datum->written_back = datum->hashed = datum->altered = false;
    datum->wasted_write_backs = 0;
    if (!datum->parent)
        hd_add(store->registered_bytes, datum->bytes, relaxed);
    if (datum->home > HEDDLE_HOST)
        add_device_home(store, datum);
}

void hd_store_remove(hd_store *store, hd_datum *datum)
{
    hd_store_lock(store);
    hd_set(datum->tracked, false, relaxed); /* so that no copy of it is planned from here on */
    for (int m = 0; m < store->memory_count; m++) {
        hd_replica *replica = &datum->replicas[m];
        while (replica->pins) { /* an eviction or prefetch has dropped the lock to allocate */
            hd_store_unlock(store);
            sched_yield();
            hd_store_lock(store);
        }
        hd_list_forget(&store->memories[m].wanted, &replica->wanted);
        hd_unplace(store, replica);
    }
    if (datum->home > HEDDLE_HOST)
        hd_list_remove(&store->memories[datum->home].homes, &datum->at_home);
    hd_store_unlock(store);
    hd_store_name(store, datum, NULL);
    hd_store_set_cause(store, datum, NULL);
    if (!datum->parent)
        hd_subtract(store->registered_bytes, datum->bytes, relaxed);
}

uint64_t hd_store_count(hd_store *store, enum heddle_counter counter, int index)
{
    hd_memory *memory = &store->memories[index];
    switch (counter) {
    case HEDDLE_BYTES_RECEIVED:
        return hd_load(memory->bytes_received, relaxed);
    case HEDDLE_COPIES_RECEIVED:
        return hd_load(memory->copies_received, relaxed);
    case HEDDLE_EVICTIONS:
        return hd_load(memory->evictions, relaxed);
    case HEDDLE_ALLOCATIONS:
        return hd_load(memory->allocations, relaxed);
    default:
        hd_store_lock(store);
        size_t held = memory->pool.held;
        hd_store_unlock(store);
        return held;
    }
}

hd_replica *hd_valid_replica(const hd_store *store, hd_datum *datum, const hd_replica *except)
{
    int count = store->memory_count, m = hd_next_holder(datum, 0, count);
    if (m < count && &datum->replicas[m] == except)
        m = hd_next_holder(datum, m + 1, count);
    return m < count ? &datum->replicas[m] : NULL;
}

void hd_make_stale(hd_store *store, hd_replica *replica)
{
    hd_memory *memory = &store->memories[replica->memory];
    hd_set_state(store, replica, HD_STALE);
    hd_list_forget(&memory->finished, &replica->finished);
    if (hd_list_has(&memory->residents, &replica->resident)) {
        hd_list_remove(&memory->residents, &replica->resident);
        hd_list_insert(&memory->residents, NULL, &replica->resident);
    }
}

static void trace_use(hd_store *store, int memory)
{
    if (store->trace)
        hd_trace_memory_used(store->trace, hd_clock_now(store->clock), memory,
                             store->memories[memory].pool.used);
}

void hd_unplace(hd_store *store, hd_replica *replica)
{
    hd_memory *memory = &store->memories[replica->memory];
    assert(hd_is_locked(&store->lock) && !replica->pins);
    hd_make_stale(store, replica);
    memory->resident_count -= hd_list_has(&memory->residents, &replica->resident);
    hd_list_forget(&memory->residents, &replica->resident);
    replica->placed = replica->marked_for_eviction = false;
    if (replica->block.slab) {
        hd_pool_give(&memory->pool, &replica->block);
        store->has_changed |= memory->starved;
        trace_use(store, replica->memory);
    }
}

void hd_evict_clean(hd_store *store, hd_replica *replica)
{
    hd_memory *memory = &store->memories[replica->memory];
    if (hd_replica_is(replica, HD_VALID)) {
        hd_bump(memory->evictions, 1);
        if (store->trace)
            hd_trace_evicted(store->trace, hd_clock_now(store->clock), replica->memory,
                             replica->datum->handle.serial, replica->datum->bytes);
    }
    /* This changes nothing for others, since whoever waits for room could have evicted it too. Two starved
     * tasks would otherwise wake each other for ever, each evicting the block that the other has just got. */
    bool had_changed = store->has_changed;
    hd_unplace(store, replica);
    store->has_changed = had_changed;
}

void hd_check_replicas(const hd_store *store, hd_datum *datum)
{
    int arriving = 0;
    for (int m = 0; m < store->memory_count; m++) {
        hd_replica *replica = &datum->replicas[m];
        assert(replica->pins >= 0);
        assert(hd_replica_is(replica, HD_VALID) == (hd_next_holder(datum, m, store->memory_count) == m));
        assert(replica->placed || hd_replica_is(replica, HD_STALE));
        assert(hd_load(datum->tracked, relaxed) ||
               hd_replica_is(replica, m == HEDDLE_HOST ? HD_VALID : HD_STALE));
        if (hd_replica_is(replica, HD_ARRIVING)) {
            assert(replica->pins && replica->source->pins);
            arriving++;
        }
    }
    assert(arriving == hd_load(datum->copies, relaxed) && datum->writers >= 0);
    (void)arriving;
}

static int allocate_host(hd_store *store, const hd_memory *memory, hd_slab *slab, int node)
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
    /* Not malloc(), which might keep what is freed, past a cap on the host's memory. */
    slab->buffer = mmap(NULL, slab->bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (slab->buffer == MAP_FAILED)
        return heddle_fail(HEDDLE_NO_MEMORY, "the system refused %zu bytes of host memory", slab->bytes);
    hd_prefer_numa_node(store->topology, slab->buffer, slab->bytes, node);
    return 0;
}

bool hd_shrink(hd_store *store, hd_memory *memory)
{
    hd_slab *slab = hd_pool_take_idle(&memory->pool);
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
    hd_store_lock(store);
    memory->users--;
    hd_pool_retire(&memory->pool, slab);
    return true;
}

/* Small slabs under a low ceiling, since one pinned block keeps its whole slab from other sizes. */
static size_t largest_slab(hd_memory *memory)
{
    size_t ceiling = hd_load(memory->ceiling, relaxed);
    if (memory->tight || ceiling < memory->info.capacity ||
        (memory->device && memory->device->driver->serialise))
        return 0;
    size_t most = memory->device ? hd_least(memory->device->max_allocation, 1 << 30) : 64 << 20;
    return hd_least(most, hd_least(ceiling / 16, ceiling - memory->pool.held));
}

static int grow(hd_store *store, hd_memory *memory, size_t size, int node, size_t most)
{
    hd_slab *slab = hd_pool_plan(&memory->pool, size, node, most);
    if (!slab)
        return hd_no_memory();
    hd_bump(memory->allocations, 1);
    hd_store_unlock(store);
    int status = memory->device ? memory->device->driver->allocate(memory->device, slab->bytes, &slab->buffer)
                                : allocate_host(store, memory, slab, node);
    hd_store_lock(store);
    if (!status) {
        hd_pool_add(&memory->pool, slab);
        return 0;
    }
    bool single = slab->blocks == 1;
    hd_pool_retire(&memory->pool, slab);
    if (status != HEDDLE_NO_MEMORY)
        return status;
    if (!single)
        return grow(store, memory, size, node, 0);
    if (!memory->device)
        return hd_shrink(store, memory) ? 0 : status;
    /* Someone else has the rest of the device, so live within what we hold. */
    hd_set(memory->ceiling, memory->pool.held, relaxed);
    hd_set(store->least_ceiling, hd_least(memory->pool.held, hd_load(store->least_ceiling, relaxed)),
           relaxed);
    return 0;
}

static int calling_numa_node(const hd_store *store)
{
    int core = store->topology->numa_nodes > 1 ? hd_current_core(store->topology) : -1;
    return core >= 0 ? hd_core_numa_node(store->topology, core) : 0;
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
        bool fits = pool->held + size <= hd_load(memory->ceiling, relaxed);
        if ((!fits || pool->idle_bytes > allowance + pool->used) && hd_shrink(store, memory))
            continue;
        for (int other = 0; !fits && !memory->device && other < store->topology->numa_nodes; other++)
            if (hd_pool_take(pool, size, other, block))
                return 0;
        int status = fits ? grow(store, memory, size, node, largest_slab(memory)) : HD_WAIT;
        if (status)
            return status;
    }
    return 0;
}

int hd_place_if_room(hd_store *store, hd_replica *replica)
{
    hd_memory *memory = &store->memories[replica->memory];
    hd_datum *datum = replica->datum;
    assert(replica->pins);
    if (replica->placed || !datum->bytes) {
        replica->placed = true;
        return 0;
    }
    hd_block block;
    int status = hd_take_block(store, memory, datum->bytes, &block);
    if (status)
        return status;
    if (replica->placed) { /* by another thread, while the lock was dropped */
        hd_pool_give(&memory->pool, &block);
        return 0;
    }
    replica->block = block;
    replica->placed = true;
    hd_list_append(&memory->residents, &replica->resident);
    memory->resident_count++;
    if (replica == &datum->replicas[HEDDLE_HOST])
        hd_set(datum->numa_node, calling_numa_node(store), relaxed);
    trace_use(store, replica->memory);
    return 0;
}

hd_datum *hd_store_lose(hd_store *store, int index)
{
    hd_memory *memory = &store->memories[index];
    hd_datum *casualty = NULL;
    hd_store_lock(store);
    memory->lost = true;
    for (hd_link *link = memory->residents.first; link; link = link->next) {
        hd_replica *replica = hd_container(link, hd_replica, resident);
        if (!hd_replica_is(replica, HD_VALID))
            continue;
        hd_set_state(store, replica, HD_STALE);
        hd_list_forget(&memory->finished, &replica->finished);
        if (!hd_valid_replica(store, replica->datum, NULL))
            mark_lost(store, casualty = replica->datum, memory, "only value");
    }
    for (hd_link *link = memory->homes.last; link; link = link->previous)
        lose_home(store, casualty = hd_container(link, hd_datum, at_home));
    store->has_changed = true;
    hd_store_unlock(store);
    return casualty;
}
