/* The test device's buffers, pinned ranges and copies. */
#include "rig.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"

enum { ALIGNMENT = 256 };

/* Lies ALIGNMENT bytes before each buffer. */
typedef struct header {
    size_t bytes;
} header;

static header *header_of(void *buffer)
{
    return (header *)((char *)buffer - ALIGNMENT);
}

static bool reserve(rig_card *card, size_t bytes)
{
    _Atomic uint64_t *held = &card->counters[TEST_BYTES_HELD], *peak = &card->counters[TEST_PEAK_BYTES];
    uint64_t before = atomic_load_explicit(held, memory_order_relaxed);
    do {
        if (before + bytes > atomic_load_explicit(&card->capacity, memory_order_relaxed))
            return false;
    } while (!atomic_compare_exchange_weak_explicit(held, &before, before + bytes, memory_order_relaxed,
                                                    memory_order_relaxed));
    uint64_t highest = atomic_load_explicit(peak, memory_order_relaxed);
    while (highest < before + bytes &&
           !atomic_compare_exchange_weak_explicit(peak, &highest, before + bytes, memory_order_relaxed,
                                                  memory_order_relaxed)) {
    }
    return true;
}

/* Puts a range in place of the buffer at `old`; 0 stands for a free entry. */
static bool replace_buffer(rig_card *card, uintptr_t old, uintptr_t start, size_t bytes)
{
    for (size_t i = 0; i < RIG_MAX_BUFFERS; i++) {
        uintptr_t expected = old;
        if (atomic_compare_exchange_strong_explicit(&card->buffers[i].start, &expected, start,
                                                    memory_order_relaxed, memory_order_relaxed)) {
            if (start)
                atomic_store_explicit(&card->buffers[i].end, start + bytes, memory_order_relaxed);
            return true;
        }
    }
    return false;
}

int rig_allocate(hd_device *base, size_t bytes, void **buffer)
{
    rig_device *device = rig_device_of(base);
    if (bytes > base->max_allocation || rig_strikes(device, TEST_FAIL_ALLOCATE) ||
        !reserve(device->card, bytes))
        return heddle_fail(HEDDLE_NO_MEMORY, "%s has no room for %zu bytes", device->name, bytes);
    void *block;
    if (posix_memalign(&block, ALIGNMENT, ALIGNMENT + bytes)) {
        rig_add(device, TEST_BYTES_HELD, -(int64_t)bytes);
        return hd_no_memory();
    }
    *(header *)block = (header){bytes};
    *buffer = memset((char *)block + ALIGNMENT, 0xff, bytes);
    if (!replace_buffer(device->card, 0, (uintptr_t)*buffer, bytes))
        rig_violation(device, "more buffers than the test device can track; raise RIG_MAX_BUFFERS");
    rig_add(device, TEST_ALLOCATIONS, 1);
    rig_add(device, TEST_LEAKS, 1);
    return 0;
}

void rig_release(hd_device *base, void *buffer)
{
    rig_device *device = rig_device_of(base);
    header *block = header_of(buffer);
    if (!replace_buffer(device->card, (uintptr_t)buffer, 0, 0)) {
        rig_violation(device, "released what is not one of its buffers");
        return;
    }
    rig_add(device, TEST_BYTES_HELD, -(int64_t)block->bytes);
    rig_add(device, TEST_LEAKS, -1);
    free(block);
}

enum coverage { UNPINNED, PARTLY_PINNED, PINNED };

static enum coverage coverage_of(test_rig *rig, const void *memory, size_t bytes)
{
    uintptr_t first = (uintptr_t)memory, end = first + bytes;
    size_t slots = atomic_load_explicit(&rig->pin_slots, memory_order_relaxed);
    for (size_t i = 0; i < slots && i < RIG_MAX_PINS; i++) {
        uintptr_t start = atomic_load_explicit(&rig->pins[i].start, memory_order_relaxed);
        uintptr_t stop = start + atomic_load_explicit(&rig->pins[i].bytes, memory_order_relaxed);
        if (start && start < end && first < stop)
            return start <= first && end <= stop ? PINNED : PARTLY_PINNED;
    }
    return UNPINNED;
}

static bool claim_slot(test_rig *rig, void *memory, size_t bytes)
{
    for (size_t i = 0; i < RIG_MAX_PINS; i++) {
        size_t used = i;
        atomic_compare_exchange_strong_explicit(&rig->pin_slots, &used, i + 1, memory_order_relaxed,
                                                memory_order_relaxed);
        uintptr_t empty = 0;
        if (atomic_compare_exchange_strong_explicit(&rig->pins[i].start, &empty, (uintptr_t)memory,
                                                    memory_order_relaxed, memory_order_relaxed)) {
            atomic_store_explicit(&rig->pins[i].bytes, bytes, memory_order_relaxed);
            return true;
        }
    }
    return false;
}

bool rig_is_pinned(hd_device *base, const void *memory, size_t bytes)
{
    return coverage_of(rig_device_of(base)->rig, memory, bytes) == PINNED;
}

int rig_pin_memory(hd_device *base, void *memory, size_t bytes)
{
    rig_device *device = rig_device_of(base);
    if (coverage_of(device->rig, memory, bytes) != UNPINNED)
        return heddle_fail(HEDDLE_UNSUPPORTED, "%s: part of the range is pinned already", device->name);
    if (rig_strikes(device, TEST_FAIL_PIN) || !claim_slot(device->rig, memory, bytes))
        return heddle_fail(HEDDLE_NO_MEMORY, "%s cannot pin %zu bytes", device->name, bytes);
    rig_add(device, TEST_PINS, 1);
    rig_add(device, TEST_LEAKS, 1);
    return 0;
}

void rig_unpin_memory(hd_device *base, void *memory)
{
    rig_device *device = rig_device_of(base);
    for (rig_pin *pin = device->rig->pins; pin < device->rig->pins + RIG_MAX_PINS; pin++) {
        if (atomic_load_explicit(&pin->start, memory_order_relaxed) == (uintptr_t)memory) {
            atomic_store_explicit(&pin->bytes, 0, memory_order_relaxed);
            atomic_store_explicit(&pin->start, 0, memory_order_relaxed);
            rig_add(device, TEST_LEAKS, -1);
            return;
        }
    }
    rig_violation(device, "unpinned memory that was not pinned");
}

int rig_allocate_pinned(hd_device *device, size_t bytes, void **memory, void **token)
{
    if (posix_memalign(memory, ALIGNMENT, bytes))
        return hd_no_memory();
    int status = rig_pin_memory(device, *memory, bytes);
    if (status == 0) {
        *token = *memory;
        return 0;
    }
    free(*memory);
    return status == HEDDLE_NO_MEMORY ? status
                                      : rig_violation(rig_device_of(device), "pinned memory was freed");
}

void rig_release_pinned(hd_device *device, void *memory, void *token)
{
    if (token != memory)
        rig_violation(rig_device_of(device), "released pinned memory with the wrong token");
    rig_unpin_memory(device, memory);
    free(memory);
}

static size_t span(const hd_copy *copy, const hd_place *place)
{
    return (copy->depth - 1) * place->slice_pitch + (copy->height - 1) * place->pitch + copy->width;
}

static bool inside_buffer(const hd_copy *copy, const hd_place *place)
{
    if (!place->device)
        return true;
    /* As on a real card, an address may lie anywhere in a buffer. */
    rig_card *card = rig_device_of(place->device)->card;
    uintptr_t first = (uintptr_t)place->buffer + place->offset;
    for (size_t i = 0; i < RIG_MAX_BUFFERS; i++) {
        uintptr_t start = atomic_load_explicit(&card->buffers[i].start, memory_order_relaxed);
        if (start && start <= first &&
            first + span(copy, place) <= atomic_load_explicit(&card->buffers[i].end, memory_order_relaxed))
            return true;
    }
    return false;
}

static bool suits_lane(rig_device *device, int lane, const hd_copy *copy)
{
    hd_device *self = &device->base, *from = copy->from.device, *to = copy->to.device;
    if (lane == HD_LANE_IN)
        return to == self && (!from || from == self || self->driver->reaches(self, from));
    if (lane >= HD_LANE_COMPUTE && self->copies_on_any_lane && (from ? !to && from == self : to == self))
        return true;
    return from == self && to == (lane == HD_LANE_OUT ? NULL : self);
}

int rig_admit_copy(rig_device *device, int lane, const hd_copy *copy)
{
    if (!copy->width || !copy->height || !copy->depth)
        return rig_violation(device, "a copy has an extent of 0");
    if (!suits_lane(device, lane, copy))
        return rig_violation(device, "a copy is on the wrong lane, or from a device out of reach");
    if (!inside_buffer(copy, &copy->from) || !inside_buffer(copy, &copy->to))
        return rig_violation(device, "a copy runs outside its buffer");

    rig_add(device, TEST_COPIES, 1);
    rig_add(device, TEST_BYTES_COPIED, (int64_t)(copy->width * copy->height * copy->depth));
    const hd_place *host = !copy->from.device ? &copy->from : !copy->to.device ? &copy->to : NULL;
    if (host) {
        rig_add(device, host == &copy->from ? TEST_COPIES_IN : TEST_COPIES_OUT, 1);
        if (coverage_of(device->rig, (char *)host->buffer + host->offset, span(copy, host)) != PINNED)
            rig_add(device, TEST_PAGEABLE_COPIES, 1);
    } else if (copy->from.device != copy->to.device) {
        rig_add(device, TEST_PEER_COPIES, 1);
    }
    return 0;
}

static char *row_at(const hd_place *place, size_t row, size_t slice)
{
    return (char *)place->buffer + place->offset + row * place->pitch + slice * place->slice_pitch;
}

void rig_run_copy(const hd_copy *copy)
{
    for (size_t slice = 0; slice < copy->depth; slice++)
        for (size_t row = 0; row < copy->height; row++)
            memcpy(row_at(&copy->to, row, slice), row_at(&copy->from, row, slice), copy->width);
}
