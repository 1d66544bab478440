/* A value as bytes: by the MPI datatype that the program has given for its interface, or else by pack_data.
 * These are for the engine's thread, with the datum acquired on the host. */
#ifndef HD_SP_IMAGE_H
#define HD_SP_IMAGE_H

#include "engine.h"

/* hd_sp_free_image() frees it. */
void *hd_sp_pack_image(hd_sp_handle *handle, size_t *bytes);
void hd_sp_unpack_image(hd_sp_handle *handle, void *image, size_t bytes);

void *hd_sp_new_image(size_t bytes);
void hd_sp_free_image(void *image, size_t bytes);

#endif
