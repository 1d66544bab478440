#include "data/copy.h"

#include <stdlib.h>
#include <string.h>

/* Joins each level that both ends hold without padding to the one before. */
static void fold(hd_strided_copy *copy)
{
    int kept = 0;
    for (int l = 0; l < copy->levels; l++) {
        size_t *before = kept ? &copy->count[kept - 1] : &copy->width;
        if (copy->from.pitch[l] == *before * (kept ? copy->from.pitch[kept - 1] : 1) &&
            copy->to.pitch[l] == *before * (kept ? copy->to.pitch[kept - 1] : 1)) {
            *before *= copy->count[l];
            continue;
        }
        copy->count[kept] = copy->count[l];
        copy->from.pitch[kept] = copy->from.pitch[l];
        copy->to.pitch[kept++] = copy->to.pitch[l];
    }
    copy->levels = kept;
}

static hd_strided_end end_of(hd_device *device, heddle_tensor tensor, const int *axes, int count)
{
    hd_shift_tensor(&tensor, -hd_lead_of(&tensor));
    hd_strided_end end = {device, tensor.ptr ? tensor.ptr : tensor.buffer, tensor.offset, {0}};
    for (int l = 0; l < count; l++)
        end.pitch[l] = (size_t)labs(tensor.stride[axes[l]]) * tensor.element_size;
    return end;
}

hd_strided_copy hd_copy_between(hd_device *from_device, const heddle_tensor *from, hd_device *to_device,
                                const heddle_tensor *to)
{
    int axes[HEDDLE_MAX_DIMS], levels = hd_axes_in_order(from, axes);
    hd_strided_copy copy = {.from = end_of(from_device, *from, axes, levels),
                            .to = end_of(to_device, *to, axes, levels),
                            .width = from->element_size,
                            .levels = levels};
    for (int l = 0; l < levels; l++)
        copy.count[l] = from->extent[axes[l]];
    fold(&copy);
    return copy;
}

hd_strided_copy hd_copy_with_buffer(hd_strided_copy copy, bool as_source)
{
    hd_strided_end *buffer = as_source ? &copy.from : &copy.to;
    *buffer = (hd_strided_end){0};
    size_t pitch = copy.width;
    for (int l = 0; l < copy.levels; pitch *= copy.count[l++])
        buffer->pitch[l] = pitch;
    fold(&copy);
    return copy;
}

size_t hd_copy_bytes(const hd_strided_copy *copy)
{
    size_t bytes = copy->width;
    for (int l = 0; l < copy->levels; l++)
        bytes *= copy->count[l];
    return bytes;
}

static hd_place place_in(const hd_strided_copy *whole, const hd_strided_end *end, size_t at)
{
    size_t rows = whole->levels ? whole->count[0] : 1, pitch = whole->levels ? end->pitch[0] : whole->width;
    hd_place place = {end->device, end->buffer, end->offset + at % whole->width, pitch,
                      whole->levels > 1 ? end->pitch[1] : pitch * rows};
    at /= whole->width;
    for (int l = 0; l < whole->levels; at /= whole->count[l++])
        place.offset += at % whole->count[l] * end->pitch[l];
    return place;
}

static hd_place start_of(const hd_strided_end *end, size_t width)
{
    return (hd_place){end->device, end->buffer, end->offset, width, width};
}

hd_copy hd_copy_part(const hd_strided_copy *whole, size_t at, size_t most)
{
    if (!whole->levels && !at && whole->width <= most) /* as most are, and this spares the divisions */
        return (hd_copy){start_of(&whole->from, whole->width), start_of(&whole->to, whole->width),
                         whole->width, 1, 1};
    size_t width = whole->width, rows = whole->levels ? whole->count[0] : 1,
           slices = whole->levels > 1 ? whole->count[1] : 1;
    hd_copy part = {place_in(whole, &whole->from, at), place_in(whole, &whole->to, at),
                    hd_least(width - at % width, most), 1, 1};
    if (part.width == width)
        part.height = hd_least(rows - at / width % rows, most / width);
    if (part.width == width && part.height == rows)
        part.depth = hd_least(slices - at / width / rows % slices, most / (width * rows));
    return part;
}

static inline void copy_rows(const hd_copy *part, size_t slice, size_t width)
{
    char *to = (char *)part->to.buffer + (part->to.offset + slice * part->to.slice_pitch);
    const char *from = (char *)part->from.buffer + (part->from.offset + slice * part->from.slice_pitch);
    for (size_t row = 0; row < part->height; row++)
        memcpy(to + row * part->to.pitch, from + row * part->from.pitch, width);
}

void hd_copy_on_host(const hd_strided_copy *copy, size_t at, size_t bytes)
{
    for (size_t end = at + bytes; at < end;) {
        hd_copy part = hd_copy_part(copy, at, end - at);
        for (size_t slice = 0; slice < part.depth; slice++)
            if (part.width == 8) /* constant sizes, so that no call is made for each element */
                copy_rows(&part, slice, 8);
            else if (part.width == 4)
                copy_rows(&part, slice, 4);
            else
                copy_rows(&part, slice, part.width);
        at += hd_part_bytes(&part);
    }
}

int hd_copy_on_lane(hd_device *device, int lane, const hd_strided_copy *copy)
{
    int status = 0;
    for (size_t at = 0, bytes = hd_copy_bytes(copy); at < bytes && !status;) {
        hd_copy part = hd_copy_part(copy, at, SIZE_MAX);
        status = device->driver->copy(device, lane, &part);
        at += hd_part_bytes(&part);
    }
    return status;
}
