/* Decides which copies need a staging buffer, and page-locks the memory that the program asks for.
 *
 * Nothing of the program's is pinned unasked: CUDA refuses a copy that spans two pinned ranges, or one and
 * its pageable neighbour, so the program's own copies would begin to fail. */
#include "data/internal.h"

enum { MOST_STAGED = 256 << 20 }; /* above this, a staging buffer costs too much memory */

static bool is_pinned(hd_device *pinner, const void *memory, size_t bytes)
{
    return pinner->driver->is_pinned && pinner->driver->is_pinned(pinner, memory, bytes);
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
    if (datum->bytes > MOST_STAGED)
        return true;
    /* A core makes such a device's copies, and its stores would race with a reader's loads. */
    if (!device->wants_pinned)
        return !hd_may_be_read_meanwhile(host);
    if (datum->home != HEDDLE_HOST)
        return host->block.slab->pinned;
    heddle_view shape = datum->shape;
    size_t bytes, span;
    hd_shape_complete(&shape, &bytes, &span);
    return is_pinned(store->pinner, shape.ptr, span);
}

int hd_store_pin(hd_store *store, void *memory, size_t bytes)
{
    hd_device *pinner = store->pinner;
    if (!pinner || !pinner->driver->pin || !bytes || is_pinned(pinner, memory, bytes))
        return 0;
    int status = pinner->driver->pin(pinner, memory, bytes);
    if (status)
        return status;
    hd_store_lock(store);
    bool noted = hd_array_reserve(store->pinned, 1);
    if (noted)
        store->pinned.at[store->pinned.count++] = memory;
    hd_store_unlock(store);
    if (!noted)
        pinner->driver->unpin(pinner, memory);
    return noted ? 0 : hd_no_memory();
}

void hd_unpin_all(hd_store *store)
{
    for (size_t i = 0; i < store->pinned.count; i++)
        store->pinner->driver->unpin(store->pinner, store->pinned.at[i]);
    free(store->pinned.at);
}
