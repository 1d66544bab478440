#include "base/table.h"

#include <stdlib.h>
#include <sys/mman.h>

bool hd_table_grow(hd_table *table)
{
    enum { CACHE_LINES = 128, HUGE_PAGE = 2 << 20 };
    if (table->chunk_count == HD_CHUNKS)
        return false;
    uint32_t slots = 1U << (HD_FIRST_CHUNK_BITS + table->chunk_count);
    size_t bytes = slots * table->item_size, alignment = bytes >= HUGE_PAGE ? HUGE_PAGE : CACHE_LINES;
    char *memory = calloc(1, bytes + alignment);
    if (!memory)
        return false;
    table->allocations[table->chunk_count] = memory;
    memory += -(uintptr_t)memory & (alignment - 1);
    if (alignment == HUGE_PAGE) /* slots are visited in no order, and would each miss the TLB */
        madvise(memory, bytes, MADV_HUGEPAGE);
    table->chunks[table->chunk_count++] = memory;
    hd_bump(table->capacity, slots);
    return true;
}

void hd_table_free(hd_table *table)
{
    for (int i = 0; i < table->chunk_count; i++)
        free(table->allocations[i]);
}

bool hd_table_find(const hd_table *table, const void *item, uint32_t *slot)
{
    uint32_t capacity = hd_table_capacity(table);
    for (uint32_t chunk = 0, first = 0; first < capacity; chunk++) {
        uint32_t slots = 1U << (HD_FIRST_CHUNK_BITS + chunk);
        uintptr_t index = ((uintptr_t)item - (uintptr_t)table->chunks[chunk]) / table->item_size;
        *slot = first + (uint32_t)index;
        if (index < slots)
            return true;
        first += slots;
    }
    return false;
}
