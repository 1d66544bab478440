/* Lets the task that writes an array decide its extents. */
#include "data/internal.h"

static void set_extents(hd_datum *datum, const heddle_tensor *tensor, size_t bytes)
{
    for (uint32_t d = 0; d < tensor->dims; d++)
        datum->shape.form->axes[d].length = tensor->extent[d];
    datum->value_bytes = bytes;
}

/* A body cannot wait for other tasks to give room back, so it goes past the capacity for a while. */
static int find_room(hd_store *store, hd_replica *replica)
{
    int status = hd_obtain(store, replica, 1);
    return status == HD_WAIT || status == HEDDLE_NO_MEMORY ? hd_place_anyway(store, replica) : status;
}

static int keep_common_elements(hd_device *device, int lane, heddle_tensor from, heddle_tensor to)
{
    for (uint32_t d = 0; d < from.dims; d++)
        if (!(from.extent[d] = to.extent[d] = hd_least(from.extent[d], to.extent[d])))
            return 0;
    hd_strided_copy copy = hd_copy_between(device, &from, device, &to);
    if (device)
        return hd_copy_on_lane(device, lane, &copy);
    hd_copy_on_host(&copy, 0, hd_copy_bytes(&copy));
    return 0;
}

int hd_store_resize(hd_store *store, const hd_slot *slot, int memory, const size_t *extent, int lane)
{
    hd_datum *datum = slot->as.datum;
    hd_replica *replica = &datum->replicas[memory];
    heddle_tensor old = hd_store_tensor(store, datum, replica), wanted = old;
    size_t bytes, old_bytes = datum->value_bytes;
    memcpy(wanted.extent, extent, old.dims * sizeof *extent);
    hd_make_dense(&wanted);
    int status = hd_check_tensor(&wanted, &bytes);
    if (status || memcmp(wanted.extent, old.extent, sizeof old.extent) == 0)
        return status;
    hd_store_lock(store);
    /* The old elements must stay where they are, even if the new ones take as many bytes. */
    replica->placed = false;
    set_extents(datum, &wanted, bytes);
    if ((status = find_room(store, replica))) {
        set_extents(datum, &old, old_bytes);
        replica->placed = true;
    }
    hd_store_unlock(store);
    return status || !(slot->mode & HD_READ) || store->hollow
               ? status
               : keep_common_elements(store->memories[memory].device, lane, old,
                                      hd_store_tensor(store, datum, replica));
}
