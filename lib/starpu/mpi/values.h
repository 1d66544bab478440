/* A value as MPI moves it: in place, or packed into an image. Either may be received as the other.
 * These are for the engine's thread, with the datum acquired on the host. */
#ifndef HD_SP_MPI_VALUES_H
#define HD_SP_MPI_VALUES_H

#include "messages.h"

typedef struct hd_sp_span {
    void *start;
    int count;
    MPI_Datatype type;
    size_t bytes;
    starpu_mpi_datatype_free_func_t drop; /* NULL if the type is one of MPI's own */
} hd_sp_span;

/* False unless it is a dense array, or the program has given an MPI datatype for its interface. */
bool hd_sp_span_of_value(hd_sp_handle *handle, hd_sp_span *span);
hd_sp_span hd_sp_span_of_image(void *image, size_t bytes);
void hd_sp_drop_span(hd_sp_span *span);

/* By that datatype, or else by pack_data. hd_sp_free_image() frees it. */
void *hd_sp_pack_image(hd_sp_handle *handle, size_t *bytes);
void hd_sp_unpack_image(hd_sp_handle *handle, void *image, size_t bytes);

void *hd_sp_new_image(size_t bytes);
void hd_sp_free_image(void *image, size_t bytes);

#endif
