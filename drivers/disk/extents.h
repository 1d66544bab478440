/* Shares out the offsets of a file. Freed extents join their neighbours and are used again, so the file's
 * length follows the bytes that are live at once. The caller does the locking. */
#ifndef HD_DISK_EXTENTS_H
#define HD_DISK_EXTENTS_H

#include "base/list.h"

#include <stdint.h>

typedef struct hd_extent {
    uint64_t start, length;
    bool is_free;
    hd_link in_file, in_class;
} hd_extent;

/* All zeros is an empty file. No two free extents touch, and the last one is never free. */
typedef struct hd_extents {
    hd_list in_file;  /* all of them, by offset */
    hd_list free[64]; /* by the logarithm of their length */
} hd_extents;

/* Finds a place for a new extent from malloc(), whose length is set and above 0. */
void hd_extent_place(hd_extents *file, hd_extent *extent);
/* Takes the extent back, along with its memory. */
void hd_extent_release(hd_extents *file, hd_extent *extent);
void hd_extents_free(hd_extents *file);

#endif
