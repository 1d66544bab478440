#include "extents.h"

#include <stdlib.h>

static hd_extent *extent_at(hd_link *in_file)
{
    return in_file ? hd_container(in_file, hd_extent, in_file) : NULL;
}

static int class_of(uint64_t length)
{
    return 63 - __builtin_clzll(length);
}

/* Anything in a higher class fits. The search of its own class is cut short, to take constant time. */
static hd_extent *find_gap(const hd_extents *file, uint64_t length)
{
    enum { MOST_TRIES = 16 };
    for (int level = class_of(length); level < 64; level++) {
        hd_link *link = file->free[level].first;
        for (int tries = 0; link && tries < MOST_TRIES; link = link->next, tries++)
            if (hd_container(link, hd_extent, in_class)->length >= length)
                return hd_container(link, hd_extent, in_class);
    }
    return NULL;
}

void hd_extent_place(hd_extents *file, hd_extent *extent)
{
    hd_extent *gap = find_gap(file, extent->length);
    if (!gap) {
        const hd_extent *last = extent_at(file->in_file.last);
        extent->start = last ? last->start + last->length : 0;
        hd_list_append(&file->in_file, &extent->in_file);
        return;
    }
    extent->start = gap->start;
    hd_list_insert(&file->in_file, gap->in_file.previous, &extent->in_file);
    hd_list_remove(&file->free[class_of(gap->length)], &gap->in_class);
    gap->start += extent->length;
    gap->length -= extent->length;
    if (gap->length) {
        hd_list_append(&file->free[class_of(gap->length)], &gap->in_class);
    } else {
        hd_list_remove(&file->in_file, &gap->in_file);
        free(gap);
    }
}

/* Gives the neighbour if it was free, and so has been swallowed. */
static hd_extent *join(hd_extents *file, hd_extent *extent, hd_extent *neighbour)
{
    if (!neighbour || !neighbour->is_free)
        return NULL;
    hd_list_remove(&file->free[class_of(neighbour->length)], &neighbour->in_class);
    hd_list_remove(&file->in_file, &neighbour->in_file);
    extent->start = neighbour->start < extent->start ? neighbour->start : extent->start;
    extent->length += neighbour->length;
    return neighbour;
}

void hd_extent_release(hd_extents *file, hd_extent *extent)
{
    hd_extent *before = join(file, extent, extent_at(extent->in_file.previous));
    hd_extent *after = join(file, extent, extent_at(extent->in_file.next));
    extent->is_free = true;
    if (extent->in_file.next) {
        hd_list_append(&file->free[class_of(extent->length)], &extent->in_class);
    } else {
        hd_list_remove(&file->in_file, &extent->in_file);
        free(extent);
    }
    free(before);
    free(after);
}

void hd_extents_free(hd_extents *file)
{
    for (hd_link *link = file->in_file.first, *next; link; link = next) {
        next = link->next;
        free(extent_at(link));
    }
}
