#include "table.h"

#include <stdlib.h>

static table_node **bucket_of(table *messages, int origin, uint64_t number)
{
    if (!messages->buckets)
        return &messages->only_bucket;
    return &messages->buckets[(hash_mix(0, (uint64_t)origin) + number) & (messages->bucket_count - 1)];
}

static void insert(table *messages, table_node *node)
{
    table_node **bucket = bucket_of(messages, node->origin, node->number);
    node->next = *bucket;
    *bucket = node;
    messages->count++;
}

/* If memory is short, the chains just get longer. */
static void grow(table *messages)
{
    size_t bucket_count = messages->bucket_count ? 4 * messages->bucket_count : 64;
    table_node **buckets = calloc(bucket_count, sizeof *buckets);
    if (!buckets)
        return;
    table_node *chain = hd_mpi_table_take_all(messages);
    *messages = (table){.buckets = buckets, .bucket_count = bucket_count};
    for (table_node *next; chain; chain = next) {
        next = chain->next;
        insert(messages, chain);
    }
}

void hd_mpi_table_add(table *messages, table_node *node)
{
    if (messages->count >= messages->bucket_count)
        grow(messages);
    insert(messages, node);
}

table_node *hd_mpi_table_take(table *messages, int origin, uint64_t number)
{
    for (table_node **place = bucket_of(messages, origin, number); *place; place = &(*place)->next) {
        table_node *node = *place;
        if (node->origin == origin && node->number == number) {
            *place = node->next;
            messages->count--;
            return node;
        }
    }
    return NULL;
}

table_node *hd_mpi_table_take_all(table *messages)
{
    table_node *chain = messages->only_bucket;
    for (size_t i = 0; i < messages->bucket_count; i++)
        for (table_node *node = messages->buckets[i], *next; node; node = next) {
            next = node->next;
            node->next = chain;
            chain = node;
        }
    free(messages->buckets);
    *messages = (table){0};
    return chain;
}
