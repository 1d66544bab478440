/* The OpenCL driver's table: contexts, queues, launches and events. */
#include "device.h"

#include <stdlib.h>

#include "base/error.h"

static int lane_count(const hd_opencl_device *device)
{
    return HD_LANE_COMPUTE + device->base.info.lanes;
}

static int open_device(hd_device *base)
{
    hd_opencl_device *device = (hd_opencl_device *)base;
    device->lanes = calloc((size_t)lane_count(device), sizeof *device->lanes);
    if (!device->lanes)
        return hd_no_memory();
    device->serial_lane = -1;
    cl_int error;
    const cl_context_properties properties[] = {CL_CONTEXT_PLATFORM, (cl_context_properties)device->platform,
                                                0};
    device->context = hd_cl.CreateContext(properties, 1, &device->id, NULL, NULL, &error);
    if (!device->context)
        return hd_opencl_fail(device, error, "create a context");
    device->service = hd_cl.CreateCommandQueue(device->context, device->id, 0, &error);
    for (int i = 0; i < lane_count(device) && !error; i++)
        device->lanes[i].queue = hd_cl.CreateCommandQueue(device->context, device->id, 0, &error);
    return error ? hd_opencl_fail(device, error, "create a queue") : 0;
}

static void discard(hd_device *base)
{
    hd_opencl_device *device = (hd_opencl_device *)base;
    for (int i = 0; device->lanes && i < lane_count(device); i++) {
        hd_opencl_next_command(&device->lanes[i]);
        if (device->lanes[i].queue)
            hd_cl.ReleaseCommandQueue(device->lanes[i].queue);
    }
    hd_opencl_forget_watched(device, NULL);
    hd_opencl_free_status_words(device);
    if (device->service)
        hd_cl.ReleaseCommandQueue(device->service);
    if (device->context)
        hd_cl.ReleaseContext(device->context);
    free(device->lanes);
    free(device);
}

static bool has_body(const hd_device *device, const heddle_codelet *codelet, bool batch)
{
    (void)device;
    return batch ? codelet->opencl_batch != NULL : codelet->opencl != NULL;
}

static int launch(hd_device *base, int index, heddle_call *const *calls, size_t count, double seconds)
{
    (void)seconds;
    hd_opencl_device *device = (hd_opencl_device *)base;
    hd_opencl_lane *lane = &device->lanes[index];
    const heddle_codelet *codelet = calls[0]->codelet;
    hd_opencl_next_command(lane);
    hd_opencl_begin_watching(device, lane);
    int status =
        hd_opencl_end_watching(count > 1 ? codelet->opencl_batch(calls, count) : codelet->opencl(calls[0]));
    for (size_t i = 0; i < count && !status; i++)
        if (calls[i]->status)
            status = hd_opencl_fetch_status(device, lane, calls[i]->status);
    return status;
}

/* The only flush: it starts the work, and lets other queues wait for the event. */
static int mark(hd_opencl_device *device, int index, void **event)
{
    hd_opencl_lane *lane = &device->lanes[index];
    cl_int error =
        lane->last ? CL_SUCCESS : hd_cl.EnqueueMarkerWithWaitList(lane->queue, 0, NULL, &lane->last);
    if (!error)
        error = hd_cl.Flush(lane->queue);
    if (error)
        return hd_opencl_fail_on_lane(device, error, "record an event");
    *event = lane->last;
    lane->last = NULL;
    return 0;
}

static int record(hd_device *base, int index, void **event)
{
    hd_opencl_device *device = (hd_opencl_device *)base;
    int status = mark(device, index, event);
    if (!status)
        hd_opencl_mark_watched(device, &device->lanes[index], *event);
    return status;
}

static int wait_for(hd_device *base, int index, void *handle)
{
    hd_opencl_device *device = (hd_opencl_device *)base;
    hd_opencl_lane *lane = &device->lanes[index];
    cl_event event = handle;
    hd_opencl_next_command(lane);
    cl_int error = hd_cl.EnqueueBarrierWithWaitList(lane->queue, 1, &event, NULL);
    return error ? hd_opencl_fail_on_lane(device, error, "order two queues") : 0;
}

/* OpenCL leaves it undefined if one queue writes a buffer that another is using, even in other bytes.
 * Sub-buffers would be exempt, but PoCL 3.1 crashes when it copies a box between them. */
static int serialise(hd_device *base, int index)
{
    hd_opencl_device *device = (hd_opencl_device *)base;
    void *event = NULL;
    int other = device->serial_lane, status = other < 0 || other == index ? 0 : mark(device, other, &event);
    if (event) {
        status = wait_for(base, index, event);
        hd_cl.ReleaseEvent(event);
    }
    if (!status)
        device->serial_lane = index;
    return status;
}

static int poll_event(hd_device *base, void *handle)
{
    cl_event event = handle;
    cl_int state,
        error = hd_cl.GetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, NULL);
    if (!error && state > CL_COMPLETE)
        return HD_PENDING;
    /* Seeing the status does not make the work's writes visible, but waiting does. */
    if (!error)
        error = state < 0 ? state : hd_cl.WaitForEvents(1, &event);
    if (!error)
        error = hd_opencl_watched_error((hd_opencl_device *)base, event);
    return error ? hd_opencl_fail_on_lane((hd_opencl_device *)base, error, "finish its work") : 0;
}

static void forget(hd_device *device, void *event)
{
    hd_opencl_forget_watched((hd_opencl_device *)device, event);
    hd_cl.ReleaseEvent(event);
}

static void drain(hd_device *base, int index)
{
    hd_opencl_device *device = (hd_opencl_device *)base;
    cl_int error = hd_cl.Finish(device->lanes[index].queue);
    if (error)
        hd_opencl_fail_on_lane(device, error, "finish its work");
}

static void *queue_of(hd_device *base, int lane)
{
    hd_opencl_next_command(&((hd_opencl_device *)base)->lanes[lane]); /* which is the caller's */
    return ((hd_opencl_device *)base)->lanes[lane].queue;
}

const hd_driver hd_opencl_driver = {
    .name = "opencl",
    .discover = hd_opencl_discover,
    .open = open_device,
    .discard = discard,
    .allocate = hd_opencl_allocate,
    .release = hd_opencl_release,
    .allocate_pinned = hd_opencl_allocate_pinned,
    .release_pinned = hd_opencl_release_pinned,
    .copy = hd_opencl_copy,
    .queue_of = queue_of,
    .serialise = serialise,
    .has_body = has_body,
    .launch = launch,
    .take_status = hd_opencl_take_status,
    .record = record,
    .wait = wait_for,
    .poll = poll_event,
    .forget = forget,
    .drain = drain,
};

cl_command_queue heddle_opencl_queue(const heddle_call *call)
{
    const hd_opencl_device *device = call ? hd_opencl_device_of(call->device) : NULL;
    return device ? device->lanes[HD_LANE_COMPUTE + call->lane].queue : NULL;
}

cl_context heddle_opencl_context(const heddle_runtime *rt, int worker)
{
    const hd_opencl_device *device = hd_opencl_device_of(hd_device_at(rt, worker));
    return device ? device->context : NULL;
}

cl_device_id heddle_opencl_device(const heddle_runtime *rt, int worker)
{
    const hd_opencl_device *device = hd_opencl_device_of(hd_device_at(rt, worker));
    return device ? device->id : NULL;
}
