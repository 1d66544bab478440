/* Memory on and for a GPU, and copies. Addressing is unified, so CUDA tells the ends of a copy by address. */
#include "device.h"

#include "pieces.h"

static hd_cu_pointer address_of(const void *pointer)
{
    return (hd_cu_pointer)(uintptr_t)pointer;
}

int hd_cuda_allocate(hd_device *base, size_t bytes, void **buffer)
{
    const hd_cuda_device *device = (hd_cuda_device *)base;
    hd_cu_pointer address = 0;
    unsigned result = hd_cuda_enter(device);
    if (!result) {
        result = hd_cu.MemAlloc(&address, bytes ? bytes : 1);
        hd_cuda_leave();
    }
    *buffer = (void *)(uintptr_t)address;
    return result ? hd_cuda_fail(device, result, "allocate memory") : 0;
}

void hd_cuda_release(hd_device *base, void *buffer)
{
    if (hd_cuda_enter((hd_cuda_device *)base) == 0) {
        hd_cu.MemFree(address_of(buffer));
        hd_cuda_leave();
    }
}

/* The singular form of this call fails on other memory, which compute-sanitizer would report to our users. */
static bool known_to_cuda(const char *byte)
{
    unsigned attribute = HD_CU_POINTER_ATTRIBUTE_MEMORY_TYPE, type = 0;
    return hd_cu.PointerGetAttributes(1, &attribute, (void *[]){&type}, address_of(byte)) == 0 && type;
}

bool hd_cuda_is_pinned(hd_device *base, const void *memory, size_t bytes)
{
    if (hd_cuda_enter((hd_cuda_device *)base))
        return false;
    bool pinned = known_to_cuda(memory) && known_to_cuda((const char *)memory + bytes - 1);
    hd_cuda_leave();
    return pinned;
}

int hd_cuda_pin(hd_device *base, void *memory, size_t bytes)
{
    const hd_cuda_device *device = (hd_cuda_device *)base;
    unsigned result = hd_cuda_enter(device);
    if (!result) {
        result = hd_cu.MemHostRegister(memory, bytes, HD_CU_MEMHOSTREGISTER_PORTABLE);
        hd_cuda_leave();
    }
    return result ? hd_cuda_fail(device, result, "pin memory") : 0;
}

void hd_cuda_unpin(hd_device *base, void *memory)
{
    if (hd_cuda_enter((hd_cuda_device *)base) == 0) {
        hd_cu.MemHostUnregister(memory);
        hd_cuda_leave();
    }
}

int hd_cuda_allocate_pinned(hd_device *base, size_t bytes, void **memory, void **token)
{
    const hd_cuda_device *device = (hd_cuda_device *)base;
    *token = NULL;
    unsigned result = hd_cuda_enter(device);
    if (!result) {
        result = hd_cu.MemHostAlloc(memory, bytes, HD_CU_MEMHOSTALLOC_PORTABLE);
        hd_cuda_leave();
    }
    return result ? hd_cuda_fail(device, result, "allocate pinned memory") : 0;
}

void hd_cuda_release_pinned(hd_device *base, void *memory, void *token)
{
    (void)token;
    if (hd_cuda_enter((hd_cuda_device *)base) == 0) {
        hd_cu.MemFreeHost(memory);
        hd_cuda_leave();
    }
}

/* Access is never disabled again: the contexts are shared, and the program may rely on it. */
bool hd_cuda_reaches(hd_device *base, hd_device *source)
{
    const hd_cuda_device *device = (hd_cuda_device *)base, *peer = hd_cuda_device_of(source);
    int possible = 0;
    if (!peer || hd_cu.DeviceCanAccessPeer(&possible, device->handle, peer->handle) || !possible ||
        hd_cuda_enter(device))
        return false;
    unsigned result = hd_cu.CtxEnablePeerAccess(peer->context, 0);
    hd_cuda_leave();
    return result == 0 || result == HD_CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED;
}

static hd_cu_copy_end copy_end(const hd_copy *copy, const hd_place *place)
{
    return (hd_cu_copy_end){
        .memory_type = HD_CU_MEMORYTYPE_UNIFIED,
        .address = address_of(place->buffer) + place->offset,
        .pitch = place->pitch,
        .rows_per_slice = copy->depth > 1 ? place->slice_pitch / place->pitch : copy->height,
    };
}

static int attempt_copy(hd_device *base, int lane, const hd_copy *copy)
{
    hd_cuda_device *device = (hd_cuda_device *)base;
    unsigned result;
    if (copy->height == 1) {
        result = hd_cu.MemcpyAsync(address_of(copy->to.buffer) + copy->to.offset,
                                   address_of(copy->from.buffer) + copy->from.offset, copy->width,
                                   device->streams[lane]);
    } else if (hd_slices_are_rows(copy) && copy->from.pitch <= device->max_pitch &&
               copy->to.pitch <= device->max_pitch) {
        hd_cu_copy box = {copy_end(copy, &copy->from), copy_end(copy, &copy->to), copy->width, copy->height,
                          copy->depth};
        result = hd_cu.Memcpy3DAsync(&box, device->streams[lane]);
    } else {
        return HD_COPY_REFUSED;
    }
    if (result == HD_CUDA_ERROR_INVALID_VALUE)
        return HD_COPY_REFUSED;
    return result ? hd_cuda_fail_on_lane(device, result, "copy") : 0;
}

int hd_cuda_copy(hd_device *base, int lane, const hd_copy *copy)
{
    hd_cuda_device *device = (hd_cuda_device *)base, *source = hd_cuda_device_of(copy->from.device);
    int status = hd_cuda_catch_up(device, lane);
    if (!status && source && source != device)
        status = hd_cuda_catch_up_with(device, lane, source);
    return status ? status : hd_copy_in_pieces(base, lane, *copy, attempt_copy);
}
