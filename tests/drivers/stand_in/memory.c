/* The stand-in's allocations and pinned ranges. */
#include "inside.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum region_type { ON_DEVICE, HOST_ALLOCATED, REGISTERED };

typedef struct region {
    struct region *next;
    enum region_type type;
    hd_cu_pointer address;
    char *memory;
    size_t bytes;
    hd_cu_context owner;
} region;

static region *regions;

/* No process has an address with this bit, so the host cannot follow a device's pointer by mistake. */
static const hd_cu_pointer DEVICE_BIT = 1ULL << 55;

static region *overlapping(hd_cu_pointer address, size_t bytes)
{
    region *r = regions;
    while (r && !(r->address < address + bytes && address < r->address + r->bytes))
        r = r->next;
    return r;
}

located locate(hd_cu_pointer address, size_t bytes)
{
    const region *r = overlapping(address, 1);
    if (!r)
        return (located){address & DEVICE_BIT ? NULL : (char *)(uintptr_t)address, NULL, false};
    bool fits = address + bytes <= r->address + r->bytes;
    return (located){fits ? r->memory + (address - r->address) : NULL, r->owner, true};
}

static unsigned add_region(enum region_type type, void *memory, size_t bytes, hd_cu_context owner)
{
    region *r = malloc(sizeof *r);
    if (!r)
        abort();
    *r = (region){regions, type, (uintptr_t)memory | (owner ? DEVICE_BIT : 0), memory, bytes, owner};
    regions = r;
    stand_in.live++;
    return 0;
}

/* Freeing works in a spoilt context too, so that the count of what is live shows the driver's leaks alone. */
static unsigned remove_region(enum region_type type, hd_cu_pointer address, const char *function)
{
    LOCKED();
    NOT_IN_A_CAPTURE();
    region **link = &regions;
    while (*link && ((*link)->address != address || (*link)->type != type))
        link = &(*link)->next;
    region *r = *link;
    if (!r || !stand_in_current())
        return misuse(HD_CUDA_ERROR_INVALID_VALUE, function, "no such memory, or no context is current");
    *link = r->next;
    if (r->owner)
        r->owner->used -= r->bytes;
    if (type != REGISTERED)
        free(r->memory);
    free(r);
    stand_in.live--;
    return 0;
}

unsigned cuMemGetInfo_v2(size_t *available, size_t *total)
{
    IN_CONTEXT();
    *available = GPU_BYTES - context->used;
    *total = GPU_BYTES;
    return 0;
}

unsigned cuMemAlloc_v2(hd_cu_pointer *address, size_t bytes)
{
    IN_CONTEXT();
    NOT_IN_A_CAPTURE();
    void *memory;
    if (bytes == 0)
        return misuse(HD_CUDA_ERROR_INVALID_VALUE, __func__, "no bytes");
    if (bytes > GPU_BYTES - context->used || posix_memalign(&memory, 256, bytes))
        return HD_CUDA_ERROR_OUT_OF_MEMORY;
    context->used += bytes;
    *address = (uintptr_t)memory | DEVICE_BIT;
    return add_region(ON_DEVICE, memset(memory, 0xff, bytes), bytes, context);
}

unsigned cuMemFree_v2(hd_cu_pointer address)
{
    return remove_region(ON_DEVICE, address, __func__);
}

unsigned cuMemHostAlloc(void **memory, size_t bytes, unsigned flags)
{
    IN_CONTEXT();
    NOT_IN_A_CAPTURE();
    if (!(flags & HD_CU_MEMHOSTALLOC_PORTABLE))
        return misuse(HD_CUDA_ERROR_INVALID_VALUE, __func__, "the other GPU could not use it");
    if (posix_memalign(memory, 256, bytes))
        return HD_CUDA_ERROR_OUT_OF_MEMORY;
    return add_region(HOST_ALLOCATED, memset(*memory, 0xff, bytes), bytes, NULL);
}

unsigned cuMemFreeHost(void *memory)
{
    return remove_region(HOST_ALLOCATED, (uintptr_t)memory, __func__);
}

unsigned cuMemHostRegister_v2(void *memory, size_t bytes, unsigned flags)
{
    IN_CONTEXT();
    NOT_IN_A_CAPTURE();
    if (bytes == 0 || !(flags & HD_CU_MEMHOSTREGISTER_PORTABLE))
        return misuse(HD_CUDA_ERROR_INVALID_VALUE, __func__, "no bytes, or the other GPU could not use it");
    const region *r = overlapping((uintptr_t)memory, bytes);
    if (r)
        return r->type == REGISTERED ? HD_CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED
                                     : HD_CUDA_ERROR_INVALID_VALUE;
    return add_region(REGISTERED, memory, bytes, NULL);
}

unsigned cuMemHostUnregister(void *memory)
{
    return remove_region(REGISTERED, (uintptr_t)memory, __func__);
}

unsigned cuPointerGetAttributes(unsigned count, unsigned *attributes, void **values, hd_cu_pointer address)
{
    LOCKED();
    const region *r = overlapping(address, 1);
    if (count != 1 || attributes[0] != HD_CU_POINTER_ATTRIBUTE_MEMORY_TYPE)
        return HD_CUDA_ERROR_INVALID_VALUE;
    *(unsigned *)values[0] = !r ? 0 : r->owner ? 2 : 1;
    return 0;
}
