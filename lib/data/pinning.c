/* Decides which copies need a staging buffer, and page-locks the memory that the program asks for.
 *
 * Nothing of the program's is pinned unasked: CUDA refuses a copy that spans two pinned ranges, or one and
 * its pageable neighbour, so the program's own copies would begin to fail. */
#include "data/internal.h"

struct hd_pinned_range {
    char *start;
    size_t bytes;
    bool ours; /* or else the program had pinned it already */
};

static bool driver_knows(hd_device *pinner, const void *memory, size_t bytes)
{
    return pinner->driver->is_pinned && pinner->driver->is_pinned(pinner, memory, bytes);
}

/* The list comes first, since asking the driver at each copy slows a device that is fed small tiles. */
static bool is_pinned(hd_store *store, const heddle_view *home)
{
    bool listed = false;
    hd_store_lock(store);
    for (size_t i = 0; i < store->pinned.count && !listed; i++)
        listed = (uintptr_t)home->ptr - (uintptr_t)store->pinned.at[i].start < store->pinned.at[i].bytes;
    hd_store_unlock(store);
    if (listed)
        return true;
    heddle_view shape = *home;
    size_t bytes, span;
    hd_shape_complete(&shape, &bytes, &span);
    return driver_knows(store->pinner, shape.ptr, span);
}

bool hd_may_be_read_meanwhile(hd_replica *host)
{
    hd_datum *datum = host->datum;
    if (datum->home != HEDDLE_HOST || !hd_replica_is(host, HD_ARRIVING))
        return false;
    bool read = hd_load(datum->has_tiles, relaxed);
    for (hd_datum *above = datum->parent; above; above = above->parent)
        read |= hd_load(above->tracked, relaxed) && hd_replica_is(&above->replicas[HEDDLE_HOST], HD_VALID);
    return read;
}

bool hd_copies_directly(hd_store *store, const hd_device *device, hd_replica *host)
{
    hd_datum *datum = host->datum;
    if (store->hollow || datum->layout)
        return store->hollow;
    /* A core makes such a device's copies, and its stores would race with a reader's loads. */
    if (!device->wants_pinned)
        return !hd_may_be_read_meanwhile(host);
    return datum->home == HEDDLE_HOST ? is_pinned(store, &datum->shape) : host->block.slab->pinned;
}

int hd_store_pin(hd_store *store, void *memory, size_t bytes)
{
    hd_device *pinner = store->pinner;
    if (!pinner || !pinner->driver->pin || !bytes)
        return 0;
    bool ours = !driver_knows(pinner, memory, bytes);
    int status = ours ? pinner->driver->pin(pinner, memory, bytes) : 0;
    if (status)
        return status;
    hd_store_lock(store);
    bool noted = hd_array_reserve(store->pinned, 1);
    if (noted)
        store->pinned.at[store->pinned.count++] = (struct hd_pinned_range){memory, bytes, ours};
    hd_store_unlock(store);
    if (!noted && ours)
        pinner->driver->unpin(pinner, memory);
    return noted ? 0 : hd_no_memory();
}

void hd_unpin_all(hd_store *store)
{
    for (size_t i = 0; i < store->pinned.count; i++)
        if (store->pinned.at[i].ours)
            store->pinner->driver->unpin(store->pinner, store->pinned.at[i].start);
    free(store->pinned.at);
}
