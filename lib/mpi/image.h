/* A value travels as its image: its elements without padding, or what its layout packs. */
#ifndef HD_MPI_IMAGE_H
#define HD_MPI_IMAGE_H

#include <heddle.h>
#include <mpi.h>

/* Where a value lies. */
typedef struct location {
    heddle_view view;
    const heddle_layout *layout; /* if set, the view points to the user's object */
    bool on_device;
} location;

static inline size_t image_size(const heddle_view *view)
{
    return view->element_size * view->rows * view->cols * view->layers;
}

static inline location location_of_image(void *image, size_t bytes)
{
    return (location){.view = {.ptr = image, .element_size = 1, .rows = bytes, .cols = 1, .layers = 1}};
}

/* Both are for replicas on the host. */
void hd_mpi_pack(const location *from, void *image);
void hd_mpi_unpack(const location *to, const void *image);

/* Describes a view's bytes to MPI as `count` items of `type`, which the caller frees unless it is MPI_BYTE.
 * Returns MPI's status. */
int hd_mpi_datatype(const heddle_view *view, MPI_Datatype *type, int *count);

#endif
