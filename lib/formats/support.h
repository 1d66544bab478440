/* Containers for traces and graphs. A failed allocation sets heddle_error(). */
#ifndef FORMATS_SUPPORT_H
#define FORMATS_SUPPORT_H

#include <heddle.h>

#include "base/array.h"

static inline int trace_no_memory(void)
{
    heddle_fail(HEDDLE_NO_MEMORY, "out of host memory");
    return HEDDLE_NO_MEMORY;
}

/* hd_array_reach() for arrays that may get large, with a message if it fails. */
#define LIST_REACH(list, length)                                                                          \
    (((length) <= (list).room || trace_list_grow(&(list).at, &(list).room, length, sizeof *(list).at)) && \
     ((length) <= (list).count || hd_array_pad((list).at, &(list).count, length, sizeof *(list).at)))
/* Adds a zeroed item and points to it, or gives NULL. */
#define LIST_ADD(list) (LIST_REACH(list, (list).count + 1) ? &(list).at[(list).count - 1] : NULL)
/* Appends a value, and gives a status. */
#define LIST_PUSH(list, ...) \
    (LIST_REACH(list, (list).count + 1) ? ((list).at[(list).count - 1] = (__VA_ARGS__), 0) : HEDDLE_NO_MEMORY)

bool trace_list_grow(void *items, size_t *room, size_t length, size_t item_size);

/* For an allocation that may be large and is visited in no order. */
void trace_prefer_huge_pages(void *memory, size_t bytes);

/* Maps numbers to numbers other than 0. It starts as zeros and ends with free(table.cells). */
typedef struct trace_table {
    struct trace_cell {
        uint64_t key, value;
    } * cells;
    size_t count, room;
} trace_table;

uint64_t trace_table_get(const trace_table *table, uint64_t key); /* 0 if it is absent */
bool trace_table_put(trace_table *table, uint64_t key, uint64_t value);
void trace_table_remove(trace_table *table, uint64_t key);

uint64_t trace_hash(const char *text);

/* Numbers distinct texts from 0. It starts as zeros. */
typedef struct trace_names {
    HD_ARRAY(char *) texts;
    trace_table by_hash;
} trace_names;

/* Gives the text's number, copying it if it is new. False without memory. */
bool trace_names_add(trace_names *names, const char *text, uint32_t *number);
bool trace_names_find(const trace_names *names, const char *text, uint32_t *number); /* false if it is new */
void trace_names_free(trace_names *names);

#endif
