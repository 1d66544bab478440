/* Copies one replica of a datum to another, by its interface's own methods. */
#ifndef HD_SP_COPY_H
#define HD_SP_COPY_H

#include "handle.h"

/* `queue` is the device's stream or queue, or NULL to have the copy over when this returns. */
void hd_sp_copy_interface(const hd_sp_handle *handle, void *from, unsigned from_node, void *to,
                          unsigned to_node, void *queue);

#endif
