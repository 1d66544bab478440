/* A GPU's streams, events and status words. */
#include "device.h"

#include <heddle/cuda.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/error.h"

enum { WORDS_PER_PAGE = 1024 };

/* An error that spoils the context comes back from every later call, and no other does. Asking is surer than
 * a list of such errors, which grows with each release. */
static unsigned lasting_error(hd_cuda_device *device)
{
    if (device->capturing) /* the question is itself an error then; the end of the capture asks it */
        return 0;
    unsigned result = hd_cu.StreamQuery(device->streams[HD_LANE_IN]);
    bool of_capture = result >= HD_CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED &&
                      result <= HD_CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD; /* a body may have begun one */
    if (result == 0 || result == HD_CUDA_ERROR_NOT_READY || of_capture)
        return 0;
    device->base.lost = true;
    return result;
}

int hd_cuda_fail_on_lane(hd_cuda_device *device, unsigned result, const char *action)
{
    lasting_error(device);
    return hd_cuda_fail(device, result, action);
}

/* False if there is no room to keep them, in which case they stay the caller's. */
static bool add_new(hd_cuda_device *device, hd_cuda_spares *spares, char *first, size_t step, size_t count)
{
    hd_lock_take(&device->spares_lock);
    size_t needed = spares->made + count;
    if (needed > spares->room)
        spares->items = hd_array_grown(spares->items, &spares->room, needed, sizeof *spares->items);
    bool has_room = needed <= spares->room;
    for (size_t i = 0; has_room && i < count; i++, spares->made++)
        spares->items[spares->count++] = first + i * step;
    hd_unlock(&device->spares_lock);
    return has_room;
}

/* NULL if there is none. */
static void *take_spare(hd_cuda_device *device, hd_cuda_spares *spares)
{
    hd_lock_take(&device->spares_lock);
    void *item = spares->count ? spares->items[--spares->count] : NULL;
    hd_unlock(&device->spares_lock);
    return item;
}

static void give_back(hd_cuda_device *device, hd_cuda_spares *spares, void *item)
{
    hd_lock_take(&device->spares_lock);
    spares->items[spares->count++] = item;
    hd_unlock(&device->spares_lock);
}

/* The words are host memory that the GPU writes directly, so reading one takes no copy. */
static int add_status_page(hd_cuda_device *device)
{
    void *memory;
    unsigned result = hd_cu.MemHostAlloc(&memory, WORDS_PER_PAGE * sizeof(int),
                                         HD_CU_MEMHOSTALLOC_PORTABLE | HD_CU_MEMHOSTALLOC_DEVICEMAP);
    if (result)
        return hd_cuda_fail(device, result, "allocate status words");
    if (!add_new(device, &device->status_pages, memory, 0, 1)) {
        hd_cu.MemFreeHost(memory);
        return hd_no_memory();
    }
    return add_new(device, &device->status_words, memory, sizeof(int), WORDS_PER_PAGE) ? 0 : hd_no_memory();
}

int hd_cuda_open_lanes(hd_cuda_device *device)
{
    int lanes = HD_LANE_COMPUTE + device->base.info.lanes, low = 0, high = 0;
    device->streams = calloc((size_t)lanes, sizeof *device->streams);
    if (!device->streams)
        return hd_no_memory();
    unsigned result = hd_cu.CtxGetStreamPriorityRange(&low, &high);
    for (int lane = 0; lane < lanes && !result; lane++) {
        bool urgent = lane == HD_LANE_COMPUTE && device->base.info.lanes > 1;
        result = hd_cu.StreamCreateWithPriority(&device->streams[lane], HD_CU_STREAM_NON_BLOCKING,
                                                urgent ? high : low);
    }
    /* Pinning can stall the GPU, so the first page does not wait until a body asks. */
    return result ? hd_cuda_fail(device, result, "create a stream") : add_status_page(device);
}

void hd_cuda_close_lanes(hd_cuda_device *device)
{
    for (int lane = 0; device->streams && lane < HD_LANE_COMPUTE + device->base.info.lanes; lane++)
        if (device->streams[lane])
            hd_cu.StreamDestroy(device->streams[lane]);
    for (size_t i = 0; i < device->events.count; i++)
        hd_cu.EventDestroy(device->events.items[i]);
    for (size_t i = 0; i < device->status_pages.count; i++)
        hd_cu.MemFreeHost(device->status_pages.items[i]);
    free(device->status_pages.items);
    free(device->streams);
    free(device->events.items);
    free(device->status_words.items);
}

int hd_cuda_launch(hd_device *base, int lane, heddle_call *const *calls, size_t count, double seconds)
{
    (void)seconds;
    hd_cuda_device *device = (hd_cuda_device *)base;
    const heddle_codelet *codelet = calls[0]->codelet;
    int status = hd_cuda_catch_up(device, lane);
    if (!status)
        status = count > 1 ? codelet->cuda_batch(calls, count) : codelet->cuda(calls[0]);
    if (status == 0)
        return 0;
    /* The body may only have been the first to meet an earlier kernel's fault. */
    unsigned fault = lasting_error(device);
    return fault ? hd_cuda_fail(device, fault, "go on after a fault") : status;
}

struct CUstream_st *heddle_cuda_stream(const heddle_call *call)
{
    const hd_cuda_device *device = call ? hd_cuda_device_of(call->device) : NULL;
    return device ? device->streams[HD_LANE_COMPUTE + call->lane] : NULL;
}

int *heddle_cuda_status(heddle_call *call)
{
    hd_cuda_device *device = call ? hd_cuda_device_of(call->device) : NULL;
    if (!device) {
        heddle_fail(HEDDLE_BAD_CONTEXT, "heddle_cuda_status() was called outside a CUDA body");
        return NULL;
    }
    while (!call->status) {
        int *word = call->status = take_spare(device, &device->status_words);
        if (word)
            *word = 0;
        else if (add_status_page(device))
            break;
    }
    return call->status;
}

int hd_cuda_take_status(hd_device *base, void *status)
{
    hd_cuda_device *device = (hd_cuda_device *)base;
    int value = *(int *)status;
    give_back(device, &device->status_words, status);
    return value;
}

static int add_event(hd_cuda_device *device)
{
    hd_cu_event made;
    unsigned result = hd_cu.EventCreate(&made, HD_CU_EVENT_DISABLE_TIMING);
    if (result)
        return hd_cuda_fail_on_lane(device, result, "create an event");
    if (add_new(device, &device->events, (char *)made, 0, 1))
        return 0;
    hd_cu.EventDestroy(made);
    return hd_no_memory();
}

int hd_cuda_record(hd_device *base, int lane, void **event)
{
    hd_cuda_device *device = (hd_cuda_device *)base;
    void *spare;
    while (!(spare = take_spare(device, &device->events))) {
        int status = add_event(device);
        if (status)
            return status;
    }
    unsigned result = hd_cu.EventRecord(spare, device->streams[lane]);
    if (result) {
        give_back(device, &device->events, spare);
        return hd_cuda_fail_on_lane(device, result, "record an event");
    }
    *event = spare;
    return 0;
}

int hd_cuda_wait(hd_device *base, int lane, void *event)
{
    hd_cuda_device *device = (hd_cuda_device *)base;
    unsigned result = hd_cu.StreamWaitEvent(device->streams[lane], event, 0);
    return result ? hd_cuda_fail_on_lane(device, result, "order two streams") : 0;
}

int hd_cuda_poll(hd_device *base, void *event)
{
    unsigned result = hd_cu.EventQuery(event);
    if (result == HD_CUDA_ERROR_NOT_READY)
        return HD_PENDING;
    return result ? hd_cuda_fail_on_lane((hd_cuda_device *)base, result, "finish its work") : 0;
}

/* A stream's wait holds on to the record that it saw, so the event can be recorded again at once. */
void hd_cuda_forget(hd_device *base, void *event)
{
    hd_cuda_device *device = (hd_cuda_device *)base;
    give_back(device, &device->events, event);
}

void hd_cuda_drain(hd_device *base, int lane)
{
    hd_cuda_device *device = (hd_cuda_device *)base;
    if (hd_cu.StreamSynchronize(device->streams[lane]))
        lasting_error(device);
}
