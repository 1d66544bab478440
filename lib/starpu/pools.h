/* Device memory and pinned host memory, for the program and its interfaces. They come from a pool for each
 * node, since a driver takes longer to allocate or pin a tile than a GPU takes to multiply two, and freeing
 * stalls the GPU. */
#ifndef HD_SP_POOLS_H
#define HD_SP_POOLS_H

#include "layer.h"

/* Host memory from no pool, which free() takes; NULL if it is short. */
void *hd_sp_aligned_pages(size_t bytes, size_t alignment);

/* 0 if the node is full. `alignment` is a power of 2, and 1 on a device. */
uintptr_t hd_sp_pool_allocate(unsigned node, size_t bytes, size_t alignment);
/* False if the memory is not from that pool. */
bool hd_sp_pool_free(unsigned node, uintptr_t memory);

/* Counts the bytes of arrays that come or go. Heddle allocates those itself, so the pools make way for them.
 */
void hd_sp_count_arrays(ptrdiff_t change);

/* Frees all that the devices' pools have, as StarPU's shutdown does. What is in use on the host is only
 * unpinned, and may be freed later. */
void hd_sp_stop_pools(void);

#endif
