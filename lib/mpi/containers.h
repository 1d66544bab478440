/* Intrusive containers. None of their operations can fail, so a message is never lost for want of memory. */
#ifndef HD_MPI_CONTAINERS_H
#define HD_MPI_CONTAINERS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define container_of(pointer, type, member) ((type *)(void *)((char *)(pointer)-offsetof(type, member)))

/* A skew heap: the lowest key first, then the lowest order. An empty one is NULL. */
typedef struct heap_node {
    struct heap_node *left, *right;
    int64_t key;
    uint64_t order;
} heap_node;

void hd_mpi_heap_push(heap_node **heap, heap_node *node, int64_t key, uint64_t order);
heap_node *hd_mpi_heap_pop(heap_node **heap);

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
    hash = (hash ^ value) * UINT64_C(0x9e3779b97f4a7c15) + 1;
    return hash ^ hash >> 32;
}

#endif
