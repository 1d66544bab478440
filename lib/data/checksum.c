/* Hashes replicas, so that check mode can tell whether a body or the program changed one that it may not. */
#include "base/random.h"
#include "data/directory.h"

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

/* Of the end that it is from. */
static uint64_t hash_runs(const hd_strided_copy *copy)
{
    uint64_t sum = 0;
    for (size_t at = 0, bytes = hd_copy_bytes(copy); at < bytes;) {
        hd_copy part = hd_copy_part(copy, at, SIZE_MAX);
        const char *first = (char *)part.from.buffer + part.from.offset;
        for (size_t slice = 0; slice < part.depth; slice++)
            for (size_t row = 0; row < part.height; row++)
                sum = hash_bytes(sum, first + slice * part.from.slice_pitch + row * part.from.pitch,
                                 part.width);
        at += hd_part_bytes(&part);
    }
    return sum;
}

static int hash_object(const heddle_layout *layout, const void *object, uint64_t *sum)
{
    size_t bytes = layout->packed_size(object);
    char *image = calloc(1, bytes + 1);
    if (!image)
        return hd_no_memory();
    layout->pack(object, image);
    *sum = hash_bytes(bytes, image, bytes);
    free(image);
    return 0;
}

static int hash_on_device(hd_device *device, hd_strided_copy copy, uint64_t *sum)
{
    size_t bytes = hd_copy_bytes(&copy);
    if (!(copy.to.buffer = calloc(1, bytes)))
        return hd_no_memory();
    int status = hd_copy_on_lane(device, HD_LANE_OUT, &copy);
    device->driver->drain(device, HD_LANE_OUT);
    *sum = hash_bytes(0, copy.to.buffer, bytes);
    free(copy.to.buffer);
    return status;
}

int hd_store_checksum(hd_store *store, const hd_datum *datum, const hd_replica *replica, uint64_t *sum)
{
    hd_device *device = store->memories[replica->memory].device;
    *sum = 0;
    if (store->hollow)
        return 0;
    if (hd_is_object(store, replica)) /* on a device, only its layout could read it */
        return device ? 0 : hash_object(datum->layout, hd_object_in(replica), sum);
    if (!datum->value_bytes)
        return 0;
    heddle_tensor tensor = hd_store_tensor(store, datum, replica);
    hd_strided_copy copy = hd_copy_with_buffer(hd_copy_between(device, &tensor, device, &tensor), false);
    if (device)
        return hash_on_device(device, copy, sum);
    *sum = hash_runs(&copy);
    return 0;
}

/* False while something may be writing there, and for a value that is failed anyway. */
static bool hash_home(hd_store *store, hd_datum *datum, uint64_t *hash)
{
    hd_replica *home = &datum->replicas[HEDDLE_HOST];
    if (!store->watches_homes || datum->home != HEDDLE_HOST || hd_load(datum->failed, relaxed) ||
        (hd_directory_of(datum) ? hd_may_be_written(datum, true) || hd_copying_overlap(datum)
                                : datum->writers || home->arriving))
        return false;
    return hd_store_checksum(store, datum, home, hash) == 0;
}

void hd_home_verify(hd_store *store, hd_datum *datum)
{
    uint64_t hash;
    if (!datum->hashed || !hash_home(store, datum, &hash))
        return;
    datum->altered |= hash != datum->home_hash;
    datum->home_hash = hash;
}

void hd_home_will_change(hd_store *store, hd_datum *datum)
{
    hd_directory *directory = hd_directory_of(datum);
    datum->hashed = false;
    if (directory && store->watches_homes)
        HD_EACH_BOX (entry, &directory->slices, hd_box_of(datum))
            hd_slice_of(directory, entry)->hashed = false;
}

void hd_home_has_changed(hd_store *store, hd_datum *datum)
{
    datum->hashed = hash_home(store, datum, &datum->home_hash);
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
