/* An array that keeps a few megabytes in memory and the rest in a temporary file, so that a trace of any
 * length can be analysed. After a failure, which is stored in *status, items read as zeros. */
#ifndef TRACING_SPOOL_H
#define TRACING_SPOOL_H

#include <stddef.h>
#include <stdint.h>

typedef struct spool {
    size_t item_size;
    uint64_t count;
    int *status;
    struct spool_cache *cache;
} spool;

#define SPOOL_OF(type, status_pointer) ((spool){.item_size = sizeof(type), .status = (status_pointer)})

typedef int (*spool_order)(const void *a, const void *b);

void spool_read(spool *items, uint64_t first, size_t count, void *into);
void spool_write(spool *items, uint64_t first, size_t count, const void *from);
/* Returns the index of the first one added. */
uint64_t spool_append(spool *items, size_t count, const void *from);
void spool_sort(spool *items, spool_order order);
void spool_free(spool *items);

#endif
