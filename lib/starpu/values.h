/* Packed values, in the form that <starpu.h> describes. */
#ifndef HD_SP_VALUES_H
#define HD_SP_VALUES_H

#include "layer.h"

/* Most are an int, a double or a pointer, for which a call would cost more than the copy. */
HD_INLINE void hd_sp_copy_value(void *to, const void *from, size_t bytes)
{
    if (bytes == sizeof(uint32_t))
        memcpy(to, from, sizeof(uint32_t));
    else if (bytes == sizeof(uint64_t))
        memcpy(to, from, sizeof(uint64_t));
    else if (bytes)
        memcpy(to, from, bytes);
}

/* Gives how many bytes it has written. */
HD_INLINE size_t hd_sp_pack_value(char *to, const void *value, size_t bytes)
{
    memcpy(to, &bytes, sizeof bytes);
    hd_sp_copy_value(to + sizeof bytes, value, bytes);
    return sizeof bytes + bytes;
}

#endif
