/* An intrusive hash table. None of its operations can fail, so a message is never lost for want of memory. */
#ifndef HD_MPI_TABLE_H
#define HD_MPI_TABLE_H

#include "base/random.h"

#include <stddef.h>

/* Messages by their origin, and their number among those from that origin. */
typedef struct table_node {
    struct table_node *next;
    uint64_t number;
    int origin;
} table_node;

/* All zeros is an empty table. */
typedef struct table {
    table_node **buckets, *only_bucket;
    size_t bucket_count, count;
} table;

void hd_mpi_table_add(table *messages, table_node *node);
/* Removes and returns a message, or NULL. */
table_node *hd_mpi_table_take(table *messages, int origin, uint64_t number);
/* Empties the table, frees its memory and returns its messages as a chain. */
table_node *hd_mpi_table_take_all(table *messages);

static inline uint64_t hash_mix(uint64_t hash, uint64_t value)
{
    return hd_mix(hash ^ value) + 1;
}

#endif
