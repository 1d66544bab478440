#include "image.h"

#include <limits.h>
#include <string.h>

static bool is_padded(const heddle_view *view)
{
    return (view->cols > 1 && view->ld != view->rows) ||
           (view->layers > 1 && view->plane != view->rows * view->cols);
}

static void copy_columns(const heddle_view *view, char *packed, const char *to_unpack)
{
    bool padded = is_padded(view);
    size_t bytes = padded ? view->rows * view->element_size : image_size(view);
    size_t cols = padded ? view->cols : 1, layers = padded ? view->layers : 1;
    for (size_t k = 0, done = 0; bytes && k < layers; k++)
        for (size_t j = 0; j < cols; j++, done += bytes) {
            char *column = (char *)view->ptr + (j * view->ld + k * view->plane) * view->element_size;
            if (packed)
                memcpy(packed + done, column, bytes);
            else if (to_unpack)
                memcpy(column, to_unpack + done, bytes);
        }
}

void hd_mpi_pack(const location *from, void *image)
{
    if (from->layout)
        from->layout->pack(from->view.ptr, image);
    else
        copy_columns(&from->view, image, NULL);
}

void hd_mpi_unpack(const location *to, const void *image)
{
    if (to->layout)
        to->layout->unpack(to->view.ptr, image);
    else
        copy_columns(&to->view, NULL, image);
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

int hd_mpi_datatype(const heddle_view *view, MPI_Datatype *type, int *count)
{
    bool padded = is_padded(view);
    size_t run = padded ? view->rows * view->element_size : image_size(view);
    *type = MPI_BYTE;
    if (!padded && run <= INT_MAX) {
        *count = (int)run;
        return MPI_SUCCESS;
    }
    *count = 1;
    int error = repeat(type, run, 1);
    if (padded && !error)
        error = repeat(type, view->cols, view->ld * view->element_size);
    if (padded && !error)
        error = repeat(type, view->layers, view->plane * view->element_size);
    return error ? error : MPI_Type_commit(type);
}
