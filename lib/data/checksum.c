/* Hashes a replica, so that check mode can tell whether a body changed it. */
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
    } else {
        datum->layout->pack(view.ptr, image.ptr);
    }
    *sum = hash_view(&image);
    free(image.ptr);
    return status;
}
