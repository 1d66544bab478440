/* Growable arrays. The header stands alone, so that clients of the public headers may use it too. */
#ifndef HD_ARRAY_H
#define HD_ARRAY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* All zeros is an empty array, and free(array.at) ends it. The macros below evaluate their arguments more
 * than once, and leave the array as it was if memory is short. */
#define HD_ARRAY(type)      \
    struct {                \
        type *at;           \
        size_t count, room; \
    }

/* Gives `items` back, with *room unchanged, if memory is short. New items are not cleared. */
static inline void *hd_array_grown(void *items, size_t *room, size_t needed, size_t item_size)
{
    size_t wanted = needed > 2 * *room ? needed + 3 : 2 * *room;
    void *grown = wanted <= SIZE_MAX / item_size ? realloc(items, wanted * item_size) : NULL;
    if (grown)
        *room = wanted;
    return grown ? grown : items;
}

static inline bool hd_array_pad(void *items, size_t *count, size_t length, size_t item_size)
{
    memset((char *)items + *count * item_size, 0, (length - *count) * item_size);
    *count = length;
    return true;
}

/* Whether the array has, or could be given, room for `extra` more items. */
#define hd_array_reserve(array, extra)                                                                     \
    ((array).count + (extra) <= (array).room ||                                                            \
     ((array).at = hd_array_grown((array).at, &(array).room, (array).count + (extra), sizeof *(array).at), \
      (array).count + (extra) <= (array).room))

/* Whether the item could be added at the end. */
#define hd_array_append(array, ...) \
    (hd_array_reserve(array, 1) && ((array).at[(array).count] = (__VA_ARGS__), (array).count++, true))

/* Whether the array is, or could be made, at least `length` long. New items are zeros. */
#define hd_array_reach(array, length)                                                   \
    ((length) <= (array).count || (hd_array_reserve(array, (length) - (array).count) && \
                                   hd_array_pad((array).at, &(array).count, length, sizeof *(array).at)))

#endif
