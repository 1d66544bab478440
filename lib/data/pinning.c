/* Decides which copies need a staging buffer, and page-locks the memory that the program asks for.
 *
 * Nothing of the program's is pinned unasked: CUDA refuses a copy that spans two pinned ranges, or one and
 * its pageable neighbour, so the program's own copies would begin to fail. */
#include "data/internal.h"

struct hd_pinned_range {
    char *start;
    size_t bytes;
    bool ours;    /* or else the program had pinned it already */
    bool leaving; /* it is about to be unpinned */
    int moves;    /* that use it directly */
};

static bool driver_knows(hd_device *pinner, const void *memory, size_t bytes)
{
    return pinner->driver->is_pinned && pinner->driver->is_pinned(pinner, memory, bytes);
}

static struct hd_pinned_range *range_at(hd_store *store, const void *address)
{
    for (size_t i = 0; i < store->pinned.count; i++)
        if ((uintptr_t)address - (uintptr_t)store->pinned.at[i].start < store->pinned.at[i].bytes)
            return &store->pinned.at[i];
    return NULL;
}

/* The list comes first, since asking the driver at each copy slows a device that is fed small tiles. */
static bool is_pinned(hd_store *store, hd_move *move, const hd_strided_end *home)
{
    const char *start = (char *)home->buffer + home->offset;
    hd_store_lock(store);
    struct hd_pinned_range *range = range_at(store, start);
    if (range && !range->leaving) {
        range->moves++;
        move->pinned = range->start;
    }
    hd_store_unlock(store);
    size_t span = move->copy.width;
    for (int l = 0; l < move->copy.levels; l++)
        span += (move->copy.count[l] - 1) * home->pitch[l];
    return range ? move->pinned != NULL : driver_knows(store->pinner, start, span);
}

void hd_end_pinned_move(hd_store *store, const hd_move *move)
{
    range_at(store, move->pinned)->moves--;
}

bool hd_copies_directly(hd_store *store, const hd_device *device, hd_move *move, const hd_replica *host)
{
    if (store->hollow || move->datum->layout)
        return store->hollow || (hd_is_object(store, move->from) && hd_is_object(store, move->to));
    if (!device->wants_pinned)
        return true;
    return hd_is_home(host) ? is_pinned(store, move, host == move->to ? &move->copy.to : &move->copy.from)
                            : hd_slab_of(&host->block)->pinned;
}

int hd_store_pin(hd_store *store, void *memory, size_t bytes)
{
    hd_device *pinner = store->pinner;
    if (!pinner || !pinner->driver->pin || !bytes)
        return 0;
    hd_store_lock(store);
    const struct hd_pinned_range *known = range_at(store, memory);
    bool repeats = known && known->start == memory && known->bytes >= bytes;
    hd_store_unlock(store);
    if (repeats)
        return 0;
    bool ours = !driver_knows(pinner, memory, bytes);
    int status = ours ? pinner->driver->pin(pinner, memory, bytes) : 0;
    if (status)
        return status;
    hd_store_lock(store);
    bool noted = hd_array_reserve(store->pinned, 1);
    if (noted)
        store->pinned.at[store->pinned.count++] =
            (struct hd_pinned_range){.start = memory, .bytes = bytes, .ours = ours};
    hd_store_unlock(store);
    if (!noted && ours)
        pinner->driver->unpin(pinner, memory);
    return noted ? 0 : hd_no_memory();
}

/* It stays listed until the driver is done, or a copy would ask the driver and hear that it is pinned. */
int hd_store_unpin(hd_store *store, void *memory)
{
    if (!store->pinner || !store->pinner->driver->pin)
        return 0;
    hd_store_lock(store);
    struct hd_pinned_range *range = range_at(store, memory);
    int status = !range || range->start != memory ? HEDDLE_BAD_ARGUMENT : range->moves ? HD_WAIT : 0;
    bool ours = !status && range->ours;
    if (status != HEDDLE_BAD_ARGUMENT)
        range->leaving = true;
    hd_store_unlock(store);
    if (status)
        return status == HD_WAIT ? status : heddle_fail(status, "%p was not given to heddle_pin()", memory);
    if (ours)
        store->pinner->driver->unpin(store->pinner, memory);
    hd_store_lock(store);
    if ((range = range_at(store, memory)))
        *range = store->pinned.at[--store->pinned.count];
    hd_store_unlock(store);
    return 0;
}

void hd_unpin_all(hd_store *store)
{
    for (size_t i = 0; i < store->pinned.count; i++)
        if (store->pinned.at[i].ours)
            store->pinner->driver->unpin(store->pinner, store->pinned.at[i].start);
    free(store->pinned.at);
}
