/* Calls the functions of a user's layout. Their memory is their own, and only counts against a pool's. */
#include "data/internal.h"

/* The block of an object, which outlasts its datum and layout for as long as it takes to destroy it. */
typedef struct record {
    hd_link link;
    void *object;
    void (*destroy)(const heddle_site *site, void *object);
    int memory;
} record;

static heddle_site site_of(const hd_store *store, int index)
{
    const hd_memory *memory = &store->memories[index];
    return (heddle_site){.runtime = store->hooks.runtime,
                         .memory = index,
                         .worker = memory->device ? memory->mover : -1,
                         .kind = memory->device ? memory->device->info.kind : HEDDLE_CPU};
}

static int enter(hd_device *device)
{
    return device && device->driver->enter ? device->driver->enter(device) : 0;
}

static void leave(hd_device *device)
{
    if (device && device->driver->leave)
        device->driver->leave(device);
}

static int create(hd_store *store, const hd_replica *replica, record *made)
{
    const hd_datum *datum = replica->datum;
    hd_device *device = store->memories[replica->memory].device;
    heddle_site site = site_of(store, replica->memory);
    char label[HD_LABEL_SIZE];
    int status = enter(device);
    if (status)
        return status;
    hd_error_clear();
    status = datum->layout->create(&site, datum->shape.view.ptr, &made->object);
    leave(device);
    if (status)
        return hd_fail_within(hd_adopt_status(status, "it returned"), "the layout's `create` failed for %s",
                              hd_store_label(store, datum, label));
    made->destroy = datum->layout->destroy;
    return 0;
}

int hd_create_object(hd_store *store, const hd_replica *replica, size_t size, hd_block *block)
{
    hd_memory *memory = &store->memories[replica->memory];
    memory->pool.held += size;
    hd_bump(memory->allocations, 1);
    hd_store_unlock(store);
    record *made = calloc(1, sizeof *made);
    int status = !made ? hd_no_memory() : store->hollow ? 0 : create(store, replica, made);
    hd_store_lock(store);
    if (status || !made) {
        memory->pool.held -= size;
        free(made);
        return status;
    }
    made->memory = replica->memory;
    memory->pool.used += size;
    *block = (hd_block){.buffer = made, .size = size};
    return 0;
}

int hd_back_object(hd_store *store, const hd_replica *replica)
{
    record *made = replica->block.buffer;
    return made->destroy ? 0 : create(store, replica, made);
}

void hd_doom_object(hd_store *store, hd_memory *memory, hd_block *block)
{
    memory->pool.held -= block->size;
    memory->pool.used -= block->size;
    hd_list_append(&store->dead_objects, &((record *)block->buffer)->link);
    *block = (hd_block){0};
}

void hd_destroy_objects(hd_store *store, hd_list dead)
{
    for (hd_link *link = dead.first, *next; link; link = next) {
        record *own = hd_container(link, record, link);
        hd_device *device = store->memories[own->memory].device;
        heddle_site site = site_of(store, own->memory);
        next = link->next;
        if (own->destroy) {
            bool entered = !enter(device); /* even with its device lost, its struct must be freed */
            own->destroy(&site, own->object);
            if (entered)
                leave(device);
        }
        free(own);
    }
}

void *hd_object_in(const hd_replica *replica)
{
    const record *made = replica->block.buffer;
    return hd_is_home(replica) ? replica->datum->shape.view.ptr : made ? made->object : NULL;
}

/* Where objects are made anew, even an empty one has something to copy: its being empty. */
static size_t size_of(const hd_replica *replica)
{
    const heddle_layout *layout = replica->datum->layout;
    size_t size = layout->packed_size(hd_object_in(replica));
    return size || !layout->create ? size : 1;
}

void hd_measure_object(hd_store *store, hd_replica *replica)
{
    if (store->hollow || !replica->placed || !hd_is_object(store, replica))
        return;
    size_t size = size_of(replica);
    if (size != replica->datum->value_bytes)
        replica->datum->value_bytes = size;
    if (hd_is_home(replica))
        return;
    hd_pool *pool = &store->memories[replica->memory].pool;
    pool->held += size - replica->block.size;
    pool->used += size - replica->block.size;
    replica->block.size = size;
}

int hd_check_object(hd_store *store, const hd_replica *replica)
{
    char label[HD_LABEL_SIZE];
    const hd_datum *datum = replica->datum;
    size_t size = datum->layout && !store->hollow ? size_of(replica) : datum->value_bytes;
    return size == datum->value_bytes
               ? 0
               : heddle_fail(HEDDLE_FAILED,
                             "the packed size of %s has changed from %zu to %zu bytes, and no task wrote it",
                             hd_store_label(store, datum, label), datum->value_bytes, size);
}

int hd_copy_object(hd_store *store, const hd_move *move, hd_device *device, int lane)
{
    heddle_site to = site_of(store, move->to->memory), from = site_of(store, move->from->memory);
    to.queue = from.queue = device->driver->queue_of(device, lane);
    hd_error_clear();
    int status = move->datum->layout->copy(&to, hd_object_in(move->to), &from, hd_object_in(move->from));
    return status ? hd_adopt_status(status, "the layout's `copy` returned") : 0;
}
