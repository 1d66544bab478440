/* Hashes replicas, so that check mode can tell whether a body or the program changed one that it may not. */
#include "base/random.h"
#include "data/internal.h"

#include <string.h>

static uint64_t hash_bytes(uint64_t sum, const char *bytes, size_t count)
{
    for (size_t done = 0; done < count; done += sizeof(uint64_t)) {
        uint64_t word = 0;
        memcpy(&word, bytes + done, count - done < sizeof word ? count - done : sizeof word);
        sum = hd_mix(sum + 1) ^ word;
    }
    return sum;
}

static uint64_t hash_view(const heddle_view *view)
{
    uint64_t sum = 0;
    for (size_t k = 0; k < view->layers; k++)
        for (size_t j = 0; j < view->cols; j++)
            sum = hash_bytes(sum, (char *)view->ptr + (j * view->ld + k * view->plane) * view->element_size,
                             view->rows * view->element_size);
    return sum;
}

int hd_store_checksum(hd_store *store, hd_replica *replica, uint64_t *sum)
{
    hd_datum *datum = replica->datum;
    hd_device *device = store->memories[replica->memory].device;
    heddle_view view = hd_store_view(store, replica);
    *sum = 0;
    if (!datum->bytes || store->hollow)
        return 0;
    if (!device && !datum->layout) {
        *sum = hash_view(&view);
        return 0;
    }
    heddle_view image = hd_shape_dense(&view);
    if (!(image.ptr = calloc(1, datum->bytes)))
        return hd_no_memory();
    int status = 0;
    if (device) {
        hd_copy copy = hd_copy_between(hd_place_of(store, replica->memory, &view),
                                       hd_place_of(store, HEDDLE_HOST, &image), &view);
        status = device->driver->copy(device, HD_LANE_OUT, &copy);
        device->driver->drain(device, HD_LANE_OUT);
    } else if (!(status = hd_store_check_object(store, datum))) {
        datum->layout->pack(view.ptr, image.ptr);
    }
    *sum = hash_view(&image);
    free(image.ptr);
    return status;
}

/* Tiles lie in their parent's home, so a write to an ancestor outdates a hash too. */
static unsigned writes_above(const hd_datum *datum)
{
    unsigned writes = 0;
    while ((datum = datum->parent))
        writes += datum->home_writes;
    return writes;
}

/* False while something may be writing there, and for a value that is failed anyway. */
static bool hash_home(hd_store *store, hd_datum *datum, uint64_t *hash)
{
    hd_replica *home = &datum->replicas[HEDDLE_HOST];
    if (!store->watches_homes || datum->home != HEDDLE_HOST || hd_load(datum->failed, relaxed) ||
        hd_replica_is(home, HD_ARRIVING) || hd_relative_arrives(home))
        return false;
    for (const hd_datum *above = datum; above; above = above->parent)
        if (above->writers)
            return false;
    return hd_store_checksum(store, home, hash) == 0;
}

void hd_home_verify(hd_store *store, hd_datum *datum)
{
    uint64_t hash;
    if (!datum->hashed || datum->writes_above != writes_above(datum) || !hash_home(store, datum, &hash))
        return;
    datum->altered |= hash != datum->home_hash;
    datum->home_hash = hash;
}

void hd_home_will_change(hd_store *store, hd_datum *datum)
{
    datum->home_writes++;
    for (; datum && store->watches_homes; datum = datum->parent)
        datum->hashed = false;
}

void hd_home_has_changed(hd_store *store, hd_datum *datum)
{
    if ((datum->hashed = hash_home(store, datum, &datum->home_hash)))
        datum->writes_above = writes_above(datum);
}

void hd_store_verify_home(hd_store *store, hd_datum *datum)
{
    hd_store_lock(store);
    hd_home_verify(store, datum);
    hd_store_unlock(store);
}

void hd_store_watch_home(hd_store *store, hd_datum *datum, bool current)
{
    if (!store->watches_homes)
        return;
    hd_store_lock(store);
    datum->hashed = false;
    if (current)
        hd_home_has_changed(store, datum);
    hd_store_unlock(store);
}
