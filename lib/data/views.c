/* The addresses and strides of data in their replicas. */
#include "data/directory.h"

static heddle_tensor in_block(const hd_store *store, const hd_replica *replica, heddle_tensor tensor)
{
    const hd_device *device = store->memories[replica->memory].device;
    const hd_block *block = &replica->block;
    if (device && device->opaque_buffers) {
        tensor.buffer = block->buffer;
        tensor.offset += block->offset;
    } else {
        tensor.ptr = block->buffer ? (char *)block->buffer + block->offset + tensor.offset : NULL;
        tensor.offset = 0;
    }
    return tensor;
}

heddle_tensor hd_store_tensor(const hd_store *store, const hd_datum *datum, const hd_replica *replica)
{
    if (datum->layout) {
        heddle_tensor image = {
            .element_size = 1, .dims = 1, .extent = {hd_size_needed(replica)}, .stride = {1}};
        if (!hd_is_object(store, replica))
            return in_block(store, replica, image);
        image.ptr = hd_object_in(replica);
        return image;
    }
    if (hd_is_home(replica))
        return hd_shape_tensor(&datum->shape, HD_AT_HOME);
    return in_block(store, replica,
                    replica->datum != datum ? hd_shape_tensor(&datum->shape, HD_IN_DENSE_ROOT)
                    : replica->scratch      ? hd_shape_tensor(&datum->shape, HD_IN_OWN_BLOCK)
                                            : hd_present_tensor(&datum->shape));
}

heddle_tensor hd_slot_tensor(const hd_store *store, const hd_slot *slot, int memory)
{
    const hd_datum *datum = hd_slot_datum(slot);
    const hd_replica *replica = hd_slot_replica(slot, memory);
    if (!hd_is_object(store, replica) || store->hollow)
        return hd_store_tensor(store, datum, replica);
    void *object = hd_object_in(replica); /* which a CPU task may have resized without the store's knowing */
    return (heddle_tensor){.ptr = object,
                           .element_size = 1,
                           .dims = 1,
                           .extent = {datum->layout->packed_size(object)},
                           .stride = {1}};
}

heddle_view hd_unusual_view(const hd_store *store, const hd_slot *slot, int memory)
{
    heddle_tensor tensor = hd_slot_tensor(store, slot, memory);
    return hd_is_flat(&hd_slot_datum(slot)->shape) ? hd_view_of_tensor(&tensor)
                                                   : (heddle_view){.ptr = tensor.ptr,
                                                                   .buffer = tensor.buffer,
                                                                   .offset = tensor.offset,
                                                                   .element_size = tensor.element_size};
}

/* A box of the root's grid, in the root's replica or in the block of a slice that has it all. */
static heddle_tensor box_in(const hd_store *store, const hd_replica *replica, const hd_box *box)
{
    const hd_datum *datum = replica->datum;
    const hd_box *whole = hd_box_of(datum);
    heddle_tensor tensor = hd_store_tensor(store, datum, replica);
    ptrdiff_t skip = -hd_lead_of(&tensor);
    size_t dense = 1;
    tensor.dims = (uint32_t)box->rank;
    for (int a = 0; a < box->rank; a++) {
        tensor.extent[a] = box->end[a] - box->first[a];
        tensor.stride[a] = (ptrdiff_t)(hd_is_home(replica) ? hd_directory_of(datum)->grid.pitch[a] : dense);
        skip += (ptrdiff_t)(box->first[a] - whole->first[a]) * tensor.stride[a];
        dense *= whole->end[a] - whole->first[a];
    }
    hd_shift_tensor(&tensor, skip);
    return tensor;
}

/* Whether a copy has all of a replica, and that is one run of bytes from its address on. */
static bool is_one_run(const hd_move *move, const hd_replica *replica)
{
    const hd_datum *datum = move->datum;
    return replica->datum == datum && datum->usual && move->bytes == datum->bytes &&
           !(datum->padded && hd_is_home(replica));
}

static void set_start(const hd_store *store, const hd_replica *replica, hd_strided_end *end)
{
    const heddle_view *home = &replica->datum->shape.view;
    end->device = store->memories[replica->memory].device;
    bool at_home = hd_is_home(replica) && !store->hollow; /* which has no use for an address */
    end->buffer = !at_home ? replica->block.buffer : home->ptr ? home->ptr : home->buffer;
    end->offset = at_home ? home->offset : replica->block.offset;
}

void hd_describe_copy(const hd_store *store, hd_move *move)
{
    if (is_one_run(move, move->from) && is_one_run(move, move->to)) {
        set_start(store, move->from, &move->copy.from);
        set_start(store, move->to, &move->copy.to);
        move->copy.width = move->bytes;
        move->copy.levels = 0;
        return;
    }
    heddle_tensor from = move->whole ? hd_store_tensor(store, move->datum, move->from)
                                     : box_in(store, move->from, &move->box),
                  to = move->whole ? hd_store_tensor(store, move->datum, move->to)
                                   : box_in(store, move->to, &move->box);
    move->copy = hd_copy_between(store->memories[move->from->memory].device, &from,
                                 store->memories[move->to->memory].device, &to);
}
