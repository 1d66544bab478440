#include "support.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

void trace_prefer_huge_pages(void *memory, size_t bytes)
{
    enum { LARGE = 8 << 20 };
    /* Whole pages at both ends, since realloc() would have to copy a mapping that advice had split. */
    size_t before = (uintptr_t)memory % (size_t)getpagesize();
    if (bytes >= LARGE)
        madvise((char *)memory - before, before + bytes, MADV_HUGEPAGE);
}

bool trace_list_grow(void *items, size_t *room, size_t length, size_t item_size)
{
    void *at;
    memcpy(&at, items, sizeof at);
    at = hd_array_grown(at, room, length, item_size);
    memcpy(items, &at, sizeof at);
    if (length > *room) {
        trace_no_memory();
        return false;
    }
    trace_prefer_huge_pages(at, *room * item_size);
    return true;
}

static size_t home_of(const trace_table *table, uint64_t key)
{
    return (size_t)(((key ^ key >> 32) * 0x9e3779b97f4a7c15U) >> 32) & (table->room - 1);
}

/* The key's cell, or the empty one where it would go. */
static struct trace_cell *cell_of(const trace_table *table, uint64_t key)
{
    size_t i = home_of(table, key);
    while (table->cells[i].value && table->cells[i].key != key)
        i = (i + 1) & (table->room - 1);
    return &table->cells[i];
}

uint64_t trace_table_get(const trace_table *table, uint64_t key)
{
    return table->room ? cell_of(table, key)->value : 0;
}

static bool grow(trace_table *table)
{
    trace_table larger = {.count = table->count, .room = table->room ? 2 * table->room : 64};
    larger.cells = calloc(larger.room, sizeof *larger.cells);
    if (!larger.cells) {
        trace_no_memory();
        return false;
    }
    trace_prefer_huge_pages(larger.cells, larger.room * sizeof *larger.cells);
    for (size_t i = 0; i < table->room; i++)
        if (table->cells[i].value)
            *cell_of(&larger, table->cells[i].key) = table->cells[i];
    free(table->cells);
    *table = larger;
    return true;
}

bool trace_table_put(trace_table *table, uint64_t key, uint64_t value)
{
    if (2 * table->count >= table->room && !grow(table))
        return false;
    struct trace_cell *cell = cell_of(table, key);
    table->count += !cell->value;
    *cell = (struct trace_cell){key, value};
    return true;
}

void trace_table_remove(trace_table *table, uint64_t key)
{
    if (!trace_table_get(table, key))
        return;
    size_t mask = table->room - 1, hole = (size_t)(cell_of(table, key) - table->cells);
    /* Later cells of the run move up, unless that would put them before their home. */
    for (size_t i = (hole + 1) & mask; table->cells[i].value; i = (i + 1) & mask) {
        if (((i - home_of(table, table->cells[i].key)) & mask) >= ((i - hole) & mask)) {
            table->cells[hole] = table->cells[i];
            hole = i;
        }
    }
    table->cells[hole].value = 0;
    table->count--;
}

uint64_t trace_hash(const char *text)
{
    uint64_t hash = 0xcbf29ce484222325U; /* FNV-1a */
    for (; *text; text++)
        hash = (hash ^ (unsigned char)*text) * 0x100000001b3U;
    return hash;
}

/* If the text is new, *hash is left at the key that it would get. */
static bool look_up(const trace_names *names, const char *text, uint64_t *hash, uint32_t *number)
{
    for (uint64_t found; (found = trace_table_get(&names->by_hash, *hash)); ++*hash) {
        if (!strcmp(names->texts.at[found - 1], text)) {
            *number = (uint32_t)(found - 1);
            return true;
        }
    }
    return false;
}

bool trace_names_find(const trace_names *names, const char *text, uint32_t *number)
{
    return look_up(names, text, &(uint64_t){trace_hash(text)}, number);
}

bool trace_names_add(trace_names *names, const char *text, uint32_t *number)
{
    uint64_t hash = trace_hash(text);
    if (look_up(names, text, &hash, number))
        return true;
    *number = (uint32_t)names->texts.count;
    char **copy = LIST_ADD(names->texts);
    if (copy && (*copy = strdup(text)))
        return trace_table_put(&names->by_hash, hash, names->texts.count);
    trace_no_memory();
    return false;
}

void trace_names_free(trace_names *names)
{
    for (size_t i = 0; i < names->texts.count; i++)
        free(names->texts.at[i]);
    free(names->texts.at);
    free(names->by_hash.cells);
}
