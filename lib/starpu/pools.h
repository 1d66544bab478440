/* Device memory for the program and its interfaces. It comes from a pool for each node, since a driver takes
 * longer to allocate a tile than a GPU takes to multiply two, and freeing stalls the GPU. */
#ifndef HD_SP_POOLS_H
#define HD_SP_POOLS_H

#include "layer.h"

/* 0 if the device is full. */
uintptr_t hd_sp_pool_allocate(unsigned node, size_t bytes);
void hd_sp_pool_free(unsigned node, uintptr_t memory);

/* Counts the bytes of arrays that come or go. Heddle allocates those itself, so the pools make way for them.
 */
void hd_sp_count_arrays(ptrdiff_t change);

/* Frees all that the pools have, in use or not, as StarPU's shutdown does. */
void hd_sp_stop_pools(void);

#endif
