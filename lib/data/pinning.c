/* Page-locks the host memory that devices copy from, so that their copies are asynchronous. */
#include "data/internal.h"

enum {
    LEAST_PINNED = 256 << 10, /* below this, a copy into a staging buffer is cheaper than pinning */
    MOST_STAGED = 256 << 20   /* above this, a staging buffer costs too much memory */
};

static bool program_pinned(hd_store *store, const char *address)
{
    bool found = false;
    hd_store_lock(store);
    for (size_t i = 0; i < store->pinned.count && !found; i++)
        found = (uintptr_t)address - (uintptr_t)store->pinned.at[i].start < store->pinned.at[i].bytes;
    hd_store_unlock(store);
    return found;
}

static enum hd_pinning pin_home(hd_store *store, hd_datum *root)
{
    heddle_view shape = root->shape;
    size_t bytes, span;
    if (program_pinned(store, shape.ptr))
        return HD_PIN_THEIRS;
    /* Padding may belong to another datum, whose copies would then span pinned and pageable memory. */
    hd_shape_complete(&shape, &bytes, &span);
    if (!store->pinner->driver->pin || bytes < LEAST_PINNED || span != bytes)
        return HD_PIN_NONE;
    int status = store->pinner->driver->pin(store->pinner, shape.ptr, bytes);
    return !status ? HD_PIN_OURS : status == HD_ALREADY_PINNED ? HD_PIN_THEIRS : HD_PIN_NONE;
}

/* Whether a task may be reading the same value at home, through a tile of the datum or through a parent. */
static bool may_be_read_meanwhile(hd_replica *host)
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
    hd_datum *root = host->datum;
    if (store->hollow || root->layout)
        return store->hollow;
    /* A core makes such a device's copies, and its stores would race with a reader's loads. */
    if (!device->wants_pinned)
        return root->bytes > MOST_STAGED || !may_be_read_meanwhile(host);
    if (root->home != HEDDLE_HOST)
        return host->block.slab->pinned || root->bytes > MOST_STAGED;
    while (root->parent)
        root = root->parent;
    /* While one device's worker pins it, the others stage. */
    uint8_t state = HD_PIN_UNTRIED;
    if (hd_replace(root->pinning, &state, HD_PIN_NONE, acquire, acquire)) {
        state = pin_home(store, root);
        hd_store(root->pinning, state, release);
    }
    return state != HD_PIN_NONE || host->datum->bytes > MOST_STAGED;
}

void hd_unpin_home(hd_store *store, hd_datum *datum)
{
    if (hd_load(datum->pinning, acquire) == HD_PIN_OURS)
        store->pinner->driver->unpin(store->pinner, datum->shape.ptr);
}

int hd_store_pin(hd_store *store, void *memory, size_t bytes)
{
    hd_device *pinner = store->pinner;
    if (!pinner || !pinner->driver->pin || !bytes)
        return 0;
    int status = pinner->driver->pin(pinner, memory, bytes);
    if (status && status != HD_ALREADY_PINNED)
        return status;
    hd_store_lock(store);
    bool noted = hd_array_reserve(store->pinned, 1);
    if (noted)
        store->pinned.at[store->pinned.count++] = (hd_pinned_range){memory, bytes, !status};
    hd_store_unlock(store);
    if (!noted && !status)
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
