/* The life of the store and of its data. */
#include "data/directory.h"

#include <sched.h>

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
        memory->pool.one_block_a_slab = memory->device && memory->device->driver->serialise;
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

static void free_all(hd_list *list)
{
    for (hd_link *link = list->first, *next; link; link = next) {
        next = link->next;
        free(link);
    }
}

static void close_memory(hd_store *store, hd_memory *memory)
{
    free_all(&memory->spare_pieces);
    while (hd_shrink(store, memory, 0))
        continue;
    hd_pool_close(&memory->pool);
}

void hd_store_close(hd_store *store)
{
    hd_store_lock(store);
    for (int m = 0; m < store->memory_count; m++)
        close_memory(store, &store->memories[m]);
    close_memory(store, &store->staging);
    free_all(&store->spare_moves);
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

static void mark_lost(hd_store *store, hd_datum *datum, const hd_box *box, const hd_memory *memory,
                      const char *what)
{
    char label[HD_LABEL_SIZE];
    heddle_fail(HEDDLE_DEVICE_FAULT, "%s was lost with the %s of %s", memory->info.name, what,
                hd_store_label(store, datum, label));
    hd_store_set_cause(store, datum, heddle_error());
    hd_mark_failed(store, datum, box);
}

/* Gives whether it had the only value of any element. */
static bool lose_replica(hd_store *store, hd_replica *replica)
{
    hd_datum *datum = replica->datum;
    hd_directory *directory = hd_directory_of(datum);
    hd_memory *memory = &store->memories[replica->memory];
    bool was_valid = hd_replica_is(replica, HD_VALID), lost = false;
    hd_list_forget(&memory->finished, &replica->finished);
    if (!directory) {
        if (was_valid)
            hd_set_state(store, replica, HD_STALE);
        if ((lost = was_valid && !hd_valid_replica(store, datum, NULL)))
            mark_lost(store, datum, NULL, memory, "only value");
        return lost;
    }
    hd_directory_forget(store, replica);
    HD_EACH_BOX (entry, &directory->parts, hd_box_of(datum)) {
        if (hd_is_held_elsewhere(store, hd_part_of(directory, entry), NULL))
            continue;
        hd_box box = hd_entry_box(&directory->parts, entry);
        mark_lost(store, datum, &box, memory, "only value");
        hd_box_set_remove(&directory->parts, entry);
        free(entry);
        lost = true;
    }
    return lost;
}

/* A value elsewhere could never come home, so it is no reason to spare the datum. */
static void lose_home(hd_store *store, hd_datum *datum)
{
    const hd_box *box = hd_directory_of(datum) ? hd_box_of(datum) : NULL;
    mark_lost(store, datum, box, &store->memories[datum->home],
              "home"); /* first, as the cause that is kept */
    lose_replica(store, &datum->replicas[datum->home]);
    mark_lost(store, datum, box, &store->memories[datum->home], "home"); /* and as this thread's message */
}

static void add_device_home(hd_store *store, hd_datum *datum)
{
    hd_memory *memory = &store->memories[datum->home];
    hd_store_lock(store);
    hd_list_append(&memory->homes, &datum->at_home);
    if (memory->lost)
        lose_home(store, datum);
    hd_store_unlock(store);
}

static void reset(hd_store *store, hd_datum *datum)
{
    bool on_host = datum->home == HEDDLE_HOST;
    datum->root = datum->parent ? datum->parent->root : datum;
    datum->bytes = hd_shape_bytes(&datum->shape);
    datum->value_bytes = datum->bytes + (!datum->bytes && datum->layout && datum->layout->create);
    datum->usual = !datum->layout && hd_is_flat(&datum->shape) && !hd_is_resizable(&datum->shape);
    const heddle_view *view = &datum->shape.view;
    datum->padded = view->ld != view->rows || view->plane != view->rows * view->cols;
    hd_set(datum->holders, 0, relaxed);
    hd_set(datum->tracked, !on_host, relaxed);
    hd_set(datum->failed, false, relaxed);
    hd_set(datum->followed, 0, relaxed);
    hd_set(datum->written_in, datum->home, relaxed);
    hd_set(datum->numa_node, on_host ? hd_address_numa_node(store->topology, datum->shape.view.ptr) : -1,
           relaxed);
    datum->next_use = UINT64_MAX;
    datum->writers = 0;
    datum->has_faults = datum->has_relays = datum->written_back = datum->hashed = datum->altered =
        datum->listed = false;
    datum->wasted_write_backs = 0;
    datum->sole = NULL;
}

int hd_store_add(hd_store *store, hd_datum *datum)
{
    reset(store, datum);
    for (int m = 0; m < store->memory_count; m++)
        datum->replicas[m] = (hd_replica){.datum = datum, .memory = m, .placed = m == datum->home};
    if (datum->home >= 0)
        hd_set_state(store, &datum->replicas[datum->home], HD_VALID);
    if (!datum->parent) {
        hd_add(store->registered_bytes, datum->bytes, relaxed);
        if (datum->home > HEDDLE_HOST)
            add_device_home(store, datum);
    }
    if (!datum->parent || !datum->bytes)
        return 0;
    hd_store_lock(store);
    int status = hd_directory_add(store, datum);
    hd_store_unlock(store);
    return status;
}

/* An eviction or a hint may have dropped the lock to allocate, and may then have planned a copy. */
static bool is_in_use(const hd_store *store, const hd_datum *datum)
{
    for (int m = 0; m < store->memory_count; m++)
        if (datum->replicas[m].pins)
            return true;
    return false;
}

void hd_store_remove(hd_store *store, hd_datum *datum)
{
    hd_store_lock(store);
    if (!hd_directory_of(datum))
        hd_set(datum->tracked, false, relaxed); /* so that no copy of it is planned from here on */
    while (is_in_use(store, datum)) {
        hd_store_unlock(store);
        sched_yield();
        hd_store_lock(store);
    }
    if (hd_directory_of(datum))
        hd_directory_remove(datum);
    for (int m = 0; m < store->memory_count; m++) {
        hd_list_forget(&store->memories[m].wanted, &datum->replicas[m].wanted);
        hd_unplace(store, &datum->replicas[m]);
    }
    hd_free_retired(store, datum);
    if (datum->home > HEDDLE_HOST && !datum->parent)
        hd_list_remove(&store->memories[datum->home].homes, &datum->at_home);
    hd_store_unlock(store);
    hd_store_name(store, datum, NULL);
    hd_store_set_cause(store, datum, NULL);
    free(datum->shape.form);
    if (!datum->parent)
        hd_subtract(store->registered_bytes, datum->bytes, relaxed);
}

/* A slice's state may be stale needlessly, and the parts of an array may lie in several blocks there. */
static bool holds_all_parts(hd_directory *directory, const hd_datum *datum, int memory)
{
    size_t volume = 0;
    HD_EACH_BOX (entry, &directory->parts, hd_box_of(datum)) {
        const hd_part *part = hd_part_of(directory, entry);
        hd_box box = hd_entry_box(&directory->parts, entry);
        hd_box_clip(&box, hd_box_of(datum));
        if (hd_part_is(part, HD_HELD_THERE, memory) ||
            (part->owner && hd_is_exact(part->owner) &&
             hd_replica_holds(&part->owner->replicas[memory], part)))
            volume += hd_box_volume(&box);
    }
    return volume == hd_box_volume(hd_box_of(datum));
}

bool hd_store_holds(hd_store *store, hd_datum *datum, int memory)
{
    hd_store_lock(store);
    hd_directory *directory = hd_directory_of(datum);
    bool holds = hd_replica_is(&datum->replicas[memory], HD_VALID) ||
                 (directory && holds_all_parts(directory, datum, memory));
    hd_store_unlock(store);
    return holds;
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
        size_t bytes = counter == HEDDLE_BYTES_USED ? memory->pool.used : memory->pool.held;
        hd_store_unlock(store);
        return bytes;
    }
}

hd_datum *hd_store_lose(hd_store *store, int index)
{
    hd_memory *memory = &store->memories[index];
    hd_datum *casualty = NULL;
    hd_store_lock(store);
    memory->lost = true;
    /* Those that turn stale move to the front. */
    for (hd_link *link = memory->residents.first, *next; link; link = next) {
        hd_replica *replica = hd_container(link, hd_replica, resident);
        next = link->next;
        if (!replica->scratch && lose_replica(store, replica))
            casualty = replica->datum;
    }
    for (hd_link *link = memory->homes.last; link; link = link->previous)
        lose_home(store, casualty = hd_container(link, hd_datum, at_home));
    store->has_changed = true;
    hd_store_unlock(store);
    return casualty;
}
