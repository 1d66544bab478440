#include "image.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

/* Runs of `width` bytes from the lowest address, repeated at each level. */
typedef struct runs {
    char *start;
    size_t width, count[HEDDLE_MAX_DIMS], pitch[HEDDLE_MAX_DIMS];
    int levels;
} runs;

/* Lists the dimensions that are longer than 1, the fastest first. */
static int order_axes(const heddle_tensor *tensor, uint32_t axes[HEDDLE_MAX_DIMS])
{
    int count = 0;
    for (uint32_t d = 0; d < tensor->dims; d++) {
        int place = tensor->extent[d] > 1 ? count++ : -1;
        for (; place > 0 && labs(tensor->stride[axes[place - 1]]) > labs(tensor->stride[d]); place--)
            axes[place] = axes[place - 1];
        if (place >= 0)
            axes[place] = d;
    }
    return count;
}

uint32_t hd_mpi_order_of(const heddle_tensor *tensor)
{
    uint32_t axes[HEDDLE_MAX_DIMS], order = 0;
    bool usual = true;
    for (int i = 0, count = element_bytes(tensor) ? order_axes(tensor, axes) : 0; i < count; i++) {
        usual &= tensor->stride[axes[i]] > 0 && (!i || axes[i] > axes[i - 1]);
        order = order << 4 | axes[i] << 1 | (tensor->stride[axes[i]] < 0);
    }
    return usual ? 0 : order;
}

static runs runs_of(const heddle_tensor *tensor)
{
    uint32_t axes[HEDDLE_MAX_DIMS];
    runs all = {.start = tensor->ptr, .width = element_bytes(tensor) ? tensor->element_size : 0};
    for (int i = 0, count = all.width ? order_axes(tensor, axes) : 0; i < count; i++) {
        size_t extent = tensor->extent[axes[i]],
               pitch = (size_t)labs(tensor->stride[axes[i]]) * tensor->element_size;
        all.start -= tensor->stride[axes[i]] < 0 ? (extent - 1) * pitch : 0;
        if (!all.levels && pitch == all.width) {
            all.width *= extent;
        } else {
            all.count[all.levels] = extent;
            all.pitch[all.levels++] = pitch;
        }
    }
    return all;
}

/* Gives the end of what it has packed or unpacked. */
static char *copy_runs(const runs *all, int levels, char *start, char *image, bool packs)
{
    if (!levels) {
        if (all->width)
            memcpy(packs ? image : start, packs ? start : image, all->width);
        return image + all->width;
    }
    for (size_t i = 0; i < all->count[levels - 1]; i++)
        image = copy_runs(all, levels - 1, start + i * all->pitch[levels - 1], image, packs);
    return image;
}

static size_t prefix_of(const heddle_tensor *tensor)
{
    return tensor->flags & HEDDLE_RESIZABLE ? sizeof tensor->extent : 0;
}

/* An empty object has to be unpacked too, and a message with no bytes is not. */
size_t hd_mpi_image_size(const location *place)
{
    size_t bytes = prefix_of(&place->tensor) + element_bytes(&place->tensor);
    return bytes + (!bytes && place->layout);
}

void hd_mpi_pack(const location *from, void *image)
{
    if (from->layout) {
        from->layout->pack(from->tensor.ptr, image);
        return;
    }
    runs all = runs_of(&from->tensor);
    memcpy(image, from->tensor.extent, prefix_of(&from->tensor));
    copy_runs(&all, all.levels, all.start, (char *)image + prefix_of(&from->tensor), true);
}

void hd_mpi_unpack(const location *to, const void *image)
{
    if (to->layout) {
        to->layout->unpack(to->tensor.ptr, image);
        return;
    }
    runs all = runs_of(&to->tensor);
    copy_runs(&all, all.levels, all.start, (char *)image + prefix_of(&to->tensor), false);
}

/* Replaces *type with `count` of it, `stride` bytes apart. MPI counts in ints, so a long run is made of
 * whole blocks and a remainder. */
static int repeat(MPI_Datatype *type, size_t count, size_t stride)
{
    enum { BLOCK = 1 << 30 };
    MPI_Datatype item = *type, block = MPI_DATATYPE_NULL, parts[2] = {MPI_DATATYPE_NULL, MPI_DATATYPE_NULL};
    size_t blocks = count / BLOCK;
    int rest = (int)(count % BLOCK);
    int error = MPI_Type_create_hvector(rest, 1, (MPI_Aint)stride, item, blocks ? &parts[1] : type);
    if (blocks && !error)
        error = MPI_Type_create_hvector(BLOCK, 1, (MPI_Aint)stride, item, &block);
    if (blocks && !error)
        error = MPI_Type_create_hvector((int)blocks, 1, (MPI_Aint)(stride * BLOCK), block, &parts[0]);
    if (blocks && !error) {
        MPI_Aint offsets[] = {0, (MPI_Aint)(stride * blocks * BLOCK)};
        error = MPI_Type_create_struct(2, (int[]){1, 1}, offsets, parts, type);
    }
    MPI_Datatype used[] = {item, block, parts[0], parts[1]};
    for (size_t i = 0; i < sizeof used / sizeof *used; i++)
        if (used[i] != MPI_BYTE && used[i] != MPI_DATATYPE_NULL)
            MPI_Type_free(&used[i]);
    if (error)
        *type = MPI_BYTE;
    return error;
}

int hd_mpi_datatype(const heddle_tensor *tensor, void **start, MPI_Datatype *type, int *count)
{
    runs all = runs_of(tensor);
    *start = all.start;
    *type = MPI_BYTE;
    if (!all.levels && all.width <= INT_MAX) {
        *count = (int)all.width;
        return MPI_SUCCESS;
    }
    *count = 1;
    int error = repeat(type, all.width, 1);
    for (int l = 0; l < all.levels && !error; l++)
        error = repeat(type, all.count[l], all.pitch[l]);
    return error ? error : MPI_Type_commit(type);
}
