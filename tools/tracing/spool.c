#include "spool.h"

#include "formats/support.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { PAGE_SIZE = 16384, SET_BITS = 7, SORTED_IN_MEMORY = 4 << 20 };

typedef struct page {
    uint64_t number;
    bool changed;
    char bytes[PAGE_SIZE];
} page;

struct spool_cache {
    int file;                     /* -1 until a page has to leave */
    page *sets[1 << SET_BITS][2]; /* the more recently used one first */
};

static const char *temporary_folder(void)
{
    const char *folder = getenv("TMPDIR");
    return folder && *folder ? folder : "/var/tmp"; /* /tmp is often memory */
}

static page *fail_on_file(spool *items)
{
    *items->status = heddle_fail(HEDDLE_IO_ERROR, "cannot use a temporary file in %s (TMPDIR moves it): %s",
                                 temporary_folder(), strerror(errno));
    return NULL;
}

static bool save(struct spool_cache *cache, const page *leaving)
{
    if (cache->file < 0) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s/heddle-XXXXXX", temporary_folder());
        if ((cache->file = mkstemp(path)) < 0)
            return false;
        unlink(path);
    }
    errno = ENOSPC; /* the cause of a short write */
    return pwrite(cache->file, leaving->bytes, PAGE_SIZE, (off_t)(leaving->number * PAGE_SIZE)) == PAGE_SIZE;
}

static page *find_page(spool *items, uint64_t number)
{
    if (!items->cache && (items->cache = calloc(1, sizeof *items->cache)))
        items->cache->file = -1;
    struct spool_cache *cache = items->cache;
    if (!cache) {
        *items->status = trace_no_memory();
        return NULL;
    }
    page **set = cache->sets[number * 0x9e3779b97f4a7c15U >> (64 - SET_BITS)];
    if (set[0] && set[0]->number == number)
        return set[0];
    page *other = set[1] ? set[1] : calloc(1, sizeof *other);
    if (!other) {
        *items->status = trace_no_memory();
        return NULL;
    }
    bool found = set[1] && other->number == number;
    set[1] = set[0];
    set[0] = other;
    if (found)
        return other;
    if (other->changed && !save(cache, other))
        return fail_on_file(items);
    other->number = number;
    other->changed = false;
    if (cache->file >= 0 && pread(cache->file, other->bytes, PAGE_SIZE, (off_t)(number * PAGE_SIZE)) < 0)
        return fail_on_file(items);
    return other;
}

/* Exactly one of `into` and `from` is given. */
static void transfer(spool *items, uint64_t first, size_t count, char *into, const char *from)
{
    uint64_t start = first * items->item_size;
    size_t bytes = count * items->item_size;
    for (size_t done = 0; done < bytes;) {
        size_t within = (start + done) % PAGE_SIZE;
        size_t step = bytes - done < PAGE_SIZE - within ? bytes - done : PAGE_SIZE - within;
        page *found = *items->status ? NULL : find_page(items, (start + done) / PAGE_SIZE);
        if (!found) {
            if (into)
                memset(into, 0, bytes);
            return;
        }
        if (into) {
            memcpy(into + done, found->bytes + within, step);
        } else {
            memcpy(found->bytes + within, from + done, step);
            found->changed = true;
        }
        done += step;
    }
}

void spool_read(spool *items, uint64_t first, size_t count, void *into)
{
    transfer(items, first, count, into, NULL);
}

void spool_write(spool *items, uint64_t first, size_t count, const void *from)
{
    transfer(items, first, count, NULL, from);
}

uint64_t spool_append(spool *items, size_t count, const void *from)
{
    spool_write(items, items->count, count, from);
    items->count += count;
    return items->count - count;
}

static uint64_t at_most(uint64_t value, uint64_t limit)
{
    return value < limit ? value : limit;
}

/* Appends the merge of the two sorted stretches of `width` items from `first`. `heads` holds two items. */
static void merge(spool *from, uint64_t first, uint64_t width, spool *to, spool_order order, char *heads)
{
    uint64_t middle = at_most(first + width, from->count);
    uint64_t next[] = {first, middle}, end[] = {middle, at_most(middle + width, from->count)};
    char *head[] = {heads, heads + from->item_size};
    for (int side = 0; side < 2; side++)
        if (next[side] < end[side])
            spool_read(from, next[side], 1, head[side]);
    while (next[0] < end[0] || next[1] < end[1]) {
        int side = next[0] == end[0] || (next[1] < end[1] && order(head[1], head[0]) < 0);
        spool_append(to, 1, head[side]);
        if (++next[side] < end[side])
            spool_read(from, next[side], 1, head[side]);
    }
}

void spool_sort(spool *items, spool_order order)
{
    if (items->count < 2)
        return;
    uint64_t width = at_most(SORTED_IN_MEMORY / items->item_size, items->count);
    char *buffer = malloc(width * items->item_size);
    if (!buffer) {
        *items->status = trace_no_memory();
        return;
    }
    for (uint64_t first = 0; first < items->count; first += width) {
        size_t count = at_most(width, items->count - first);
        spool_read(items, first, count, buffer);
        qsort(buffer, count, items->item_size, order);
        spool_write(items, first, count, buffer);
    }
    for (; width < items->count && !*items->status; width *= 2) {
        spool merged = {.item_size = items->item_size, .status = items->status};
        for (uint64_t first = 0; first < items->count; first += 2 * width)
            merge(items, first, width, &merged, order, buffer);
        spool_free(items);
        *items = merged;
    }
    free(buffer);
}

void spool_free(spool *items)
{
    struct spool_cache *cache = items->cache;
    if (cache) {
        for (size_t i = 0; i < 1 << SET_BITS; i++) {
            free(cache->sets[i][0]);
            free(cache->sets[i][1]);
        }
        if (cache->file >= 0)
            close(cache->file);
        free(cache);
    }
    items->cache = NULL;
    items->count = 0;
}
