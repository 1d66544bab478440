/* Numbered slots that never move, so that any thread can follow a handle while another adds slots. */
#ifndef HD_TABLE_H
#define HD_TABLE_H

#include "base/sync.h"

#include <stddef.h>
#include <stdint.h>

enum { HD_FIRST_CHUNK_BITS = 6, HD_CHUNKS = 32 - HD_FIRST_CHUNK_BITS };

/* Each chunk is twice the last, and starts as zeroed pages that cost nothing until they are touched. */
typedef struct hd_table {
    size_t item_size;
    _Atomic uint32_t capacity;
    int chunk_count;
    char *chunks[HD_CHUNKS];
    void *allocations[HD_CHUNKS];
} hd_table;

bool hd_table_grow(hd_table *table); /* one thread at a time */
void hd_table_free(hd_table *table);

/* Whether an item is in the table, and if so where. */
bool hd_table_find(const hd_table *table, const void *item, uint32_t *slot);

static inline uint32_t hd_table_capacity(const hd_table *table)
{
    return hd_load(((hd_table *)table)->capacity, acquire);
}

static inline void *hd_table_at(const hd_table *table, uint32_t slot)
{
    uint32_t place = slot + (1U << HD_FIRST_CHUNK_BITS);
    int top = 31 - __builtin_clz(place);
    return table->chunks[top - HD_FIRST_CHUNK_BITS] + (place - (1U << top)) * table->item_size;
}

#endif
