/* A GPU's streams, events and status words. All of this runs on the worker's thread. */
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

static bool make_room(hd_cuda_spares *spares, size_t more)
{
    size_t needed = spares->made + more;
    if (needed > spares->room)
        spares->items = hd_array_grown(spares->items, &spares->room, needed, sizeof *spares->items);
    return needed <= spares->room;
}

static void add_new(hd_cuda_spares *spares, void *item)
{
    spares->items[spares->count++] = item;
    spares->made++;
}

/* The words are host memory that the GPU writes directly, so reading one takes no copy. */
static int add_status_page(hd_cuda_device *device)
{
    void *memory;
    if (!make_room(&device->status_words, WORDS_PER_PAGE) || !make_room(&device->status_pages, 1))
        return hd_no_memory();
    unsigned result = hd_cu.MemHostAlloc(&memory, WORDS_PER_PAGE * sizeof(int),
                                         HD_CU_MEMHOSTALLOC_PORTABLE | HD_CU_MEMHOSTALLOC_DEVICEMAP);
    if (result)
        return hd_cuda_fail(device, result, "allocate status words");
    add_new(&device->status_pages, memory);
    for (int i = 0; i < WORDS_PER_PAGE; i++)
        add_new(&device->status_words, (int *)memory + i);
    return 0;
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
    hd_cuda_spares *words = &device->status_words;
    if (!call->status && (words->count > 0 || add_status_page(device) == 0)) {
        int *word = words->items[--words->count];
        *word = 0;
        call->status = word;
    }
    return call->status;
}

int hd_cuda_take_status(hd_device *base, void *status)
{
    hd_cuda_spares *words = &((hd_cuda_device *)base)->status_words;
    words->items[words->count++] = status;
    return *(int *)status;
}

int hd_cuda_record(hd_device *base, int lane, void **event)
{
    hd_cuda_device *device = (hd_cuda_device *)base;
    hd_cuda_spares *events = &device->events;
    unsigned result;
    if (events->count == 0) {
        hd_cu_event made;
        if (!make_room(events, 1))
            return hd_no_memory();
        result = hd_cu.EventCreate(&made, HD_CU_EVENT_DISABLE_TIMING);
        if (result)
            return hd_cuda_fail_on_lane(device, result, "create an event");
        add_new(events, made);
    }
    result = hd_cu.EventRecord(events->items[events->count - 1], device->streams[lane]);
    if (result)
        return hd_cuda_fail_on_lane(device, result, "record an event");
    *event = events->items[--events->count];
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
    hd_cuda_spares *events = &((hd_cuda_device *)base)->events;
    events->items[events->count++] = event;
}

void hd_cuda_drain(hd_device *base, int lane)
{
    hd_cuda_device *device = (hd_cuda_device *)base;
    if (hd_cu.StreamSynchronize(device->streams[lane]))
        lasting_error(device);
}
