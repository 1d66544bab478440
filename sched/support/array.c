#include "array.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

bool hd_array_grow(void *pointer_to_array, size_t *room, size_t wanted, size_t element_size)
{
    size_t grown_room = *room + *room / 2 + 16;
    if (grown_room < wanted)
        grown_room = wanted;
    char *elements;
    memcpy(&elements, pointer_to_array, sizeof elements);
    elements = grown_room <= SIZE_MAX / element_size ? realloc(elements, grown_room * element_size) : NULL;
    if (!elements)
        return false;
    memset(elements + *room * element_size, 0, (grown_room - *room) * element_size);
    memcpy(pointer_to_array, &elements, sizeof elements);
    *room = grown_room;
    return true;
}
