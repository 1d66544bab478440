/* The elements of a tensor of integers, by number. */
#ifndef TESTS_ENTRIES_H
#define TESTS_ENTRIES_H

#include <heddle.h>

/* Element number `i`, with the first index fastest. */
static inline int64_t *entry(const heddle_tensor *tensor, size_t i)
{
    int64_t *at = tensor->buffer ? (int64_t *)((char *)tensor->buffer + tensor->offset) : tensor->ptr;
    for (uint32_t d = 0; d < tensor->dims; i /= tensor->extent[d++])
        at += (ptrdiff_t)(i % tensor->extent[d]) * tensor->stride[d];
    return at;
}

static inline size_t entries(const heddle_tensor *tensor)
{
    size_t count = 1;
    for (uint32_t d = 0; d < tensor->dims; d++)
        count *= tensor->extent[d];
    return count;
}

#endif
