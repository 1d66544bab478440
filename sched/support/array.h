/* Arrays that grow on demand. */
#ifndef HD_SCHED_ARRAY_H
#define HD_SCHED_ARRAY_H

#include <stdbool.h>
#include <stddef.h>

/* All zeros is an empty one, and free(array.at) ends it. */
#define HD_GROWING(type)    \
    struct {                \
        type *at;           \
        size_t count, room; \
    }

/* Make room for `wanted` elements, or append one. New room is zeroed. False if memory is short. */
#define HD_RESERVE(array, wanted) \
    ((wanted) <= (array).room || hd_array_grow(&(array).at, &(array).room, wanted, sizeof *(array).at))
#define HD_APPEND(array, ...) \
    (HD_RESERVE(array, (array).count + 1) && ((array).at[(array).count++] = (__VA_ARGS__), true))

bool hd_array_grow(void *pointer_to_array, size_t *room, size_t wanted, size_t element_size);

#endif
