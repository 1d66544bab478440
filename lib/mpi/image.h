/* A value travels as its image: its elements in the order of memory, without padding, or what its layout
 * packs. A resizable array's extents come first. */
#ifndef HD_MPI_IMAGE_H
#define HD_MPI_IMAGE_H

#include <heddle.h>
#include <mpi.h>

/* Where a value lies. */
typedef struct location {
    heddle_tensor tensor;
    const heddle_layout *layout; /* if set, the tensor points to the user's object */
    bool on_device;
} location;

static inline size_t element_bytes(const heddle_tensor *tensor)
{
    size_t bytes = tensor->element_size;
    for (uint32_t d = 0; d < tensor->dims; d++)
        bytes *= tensor->extent[d];
    return bytes;
}

/* Whether only the sender knows its size. Such a value is always packed. */
static inline bool varies(const location *place)
{
    return place->layout || place->tensor.flags & HEDDLE_RESIZABLE;
}

static inline location location_of_image(void *image, size_t bytes)
{
    return (location){
        .tensor = {.ptr = image, .element_size = 1, .dims = 1, .extent = {bytes}, .stride = {1}}};
}

size_t hd_mpi_image_size(const location *place);
/* The same for two arrays if their images have the elements in the same order. */
uint32_t hd_mpi_order_of(const heddle_tensor *tensor);

/* Both are for replicas on the host. A resizable one must have the image's extents already. */
void hd_mpi_pack(const location *from, void *image);
void hd_mpi_unpack(const location *to, const void *image);

/* Describes a tensor's bytes to MPI as `count` items of `type` from `start`. The caller frees the type unless
 * it is MPI_BYTE. Returns MPI's status. */
int hd_mpi_datatype(const heddle_tensor *tensor, void **start, MPI_Datatype *type, int *count);

#endif
