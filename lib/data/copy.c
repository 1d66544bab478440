/* Describes copies, and what may stand in the way of one. */
#include "data/internal.h"

hd_place hd_place_of(const hd_store *store, int memory, const heddle_view *view)
{
    return (hd_place){store->memories[memory].device, view->ptr ? view->ptr : view->buffer, view->offset,
                      view->ld * view->element_size, view->plane * view->element_size};
}

hd_copy hd_copy_between(hd_place from, hd_place to, const heddle_view *shape)
{
    hd_copy copy = {from, to, shape->rows * shape->element_size, shape->cols, shape->layers};
    /* Fold each dimension that both ends hold without padding into the width. */
    for (int folds = 0; folds < 2; folds++) {
        if (copy.height > 1 && (copy.from.pitch != copy.width || copy.to.pitch != copy.width))
            break;
        copy.width *= copy.height;
        copy.height = copy.depth;
        copy.depth = 1;
        copy.from.pitch = copy.height > 1 ? copy.from.slice_pitch : copy.width;
        copy.to.pitch = copy.height > 1 ? copy.to.slice_pitch : copy.width;
    }
    if (copy.depth == 1) {
        copy.from.slice_pitch = copy.from.pitch * copy.height;
        copy.to.slice_pitch = copy.to.pitch * copy.height;
    }
    return copy;
}

static void skip_to(hd_place *place, size_t byte, size_t row, size_t slice)
{
    place->offset += byte + row * place->pitch + slice * place->slice_pitch;
}

hd_copy hd_copy_part(hd_copy whole, size_t at, size_t most)
{
    size_t slice_bytes = whole.width * whole.height;
    size_t byte = at % whole.width, row = at % slice_bytes / whole.width, slice = at / slice_bytes;
    hd_copy part = {whole.from, whole.to, hd_least(whole.width - byte, most), 1, 1};
    if (part.width == whole.width)
        part.height = hd_least(whole.height - row, most / whole.width);
    if (part.width * part.height == slice_bytes)
        part.depth = hd_least(whole.depth - slice, most / slice_bytes);
    skip_to(&part.from, byte, row, slice);
    skip_to(&part.to, byte, row, slice);
    return part;
}

int hd_take_fault(hd_store *store, int *fault)
{
    int status = heddle_fail(*fault, "%s", store->fault_text);
    *fault = 0;
    return status;
}

bool hd_relative_arrives(const hd_replica *to)
{
    if (!hd_is_host_home(to))
        return false;
    bool arrives = to->datum->tiles_arriving;
    for (hd_datum *above = to->datum->parent; above; above = above->parent)
        arrives |= hd_replica_is(&above->replicas[HEDDLE_HOST], HD_ARRIVING);
    return arrives;
}

void hd_count_arrival(const hd_replica *to, int change)
{
    for (hd_datum *above = hd_is_host_home(to) ? to->datum->parent : NULL; above; above = above->parent)
        above->tiles_arriving += change;
}

int hd_store_check_object(hd_store *store, const hd_datum *datum)
{
    char label[HD_LABEL_SIZE];
    size_t bytes =
        datum->layout && !store->hollow ? datum->layout->packed_size(datum->shape.ptr) : datum->bytes;
    return bytes == datum->bytes
               ? 0
               : heddle_fail(HEDDLE_FAILED, "the packed size of %s has changed from %zu to %zu bytes",
                             hd_store_label(store, datum, label), datum->bytes, bytes);
}
