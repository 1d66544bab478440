/* Has the lanes follow the work that the program has left on its default streams.
 *
 * The legacy stream is never named here, since that would void a capture of any blocking stream, which
 * another thread may begin at any moment. The gate is itself a blocking stream, and so follows it anyway. */
#include "device.h"

#include <stdlib.h>

#include "base/error.h"

int hd_cuda_open_gate(hd_cuda_device *device)
{
    device->followed = calloc(HD_LANE_COMPUTE + (size_t)device->base.info.lanes, sizeof *device->followed);
    if (!device->followed)
        return hd_no_memory();
    unsigned result = hd_cu.StreamCreateWithPriority(&device->gate, HD_CU_STREAM_DEFAULT, 0);
    if (!result)
        result = hd_cu.EventCreate(&device->gate_event, HD_CU_EVENT_DISABLE_TIMING);
    return result ? hd_cuda_fail(device, result, "create a stream") : 0;
}

void hd_cuda_close_gate(hd_cuda_device *device)
{
    if (device->gate_event)
        hd_cu.EventDestroy(device->gate_event);
    if (device->gate)
        hd_cu.StreamDestroy(device->gate);
    free(device->followed);
}

/* What a stream takes while it is captured does not run, and what it took before cannot be asked about. */
static void follow_own_stream(hd_cuda_device *device)
{
    unsigned capture = 0;
    if (hd_cu.StreamIsCapturing(HD_CU_STREAM_PER_THREAD, &capture) || capture)
        return;
    hd_cu_event event = NULL;
    if (hd_cu.EventCreate(&event, HD_CU_EVENT_DISABLE_TIMING) ||
        hd_cu.EventRecord(event, HD_CU_STREAM_PER_THREAD) || hd_cu.StreamWaitEvent(device->gate, event, 0))
        hd_cu.StreamSynchronize(HD_CU_STREAM_PER_THREAD);
    if (event)
        hd_cu.EventDestroy(event);
}

/* An error here is one that has spoilt the context, which the worker meets at its next call. */
void hd_cuda_follow_program(hd_device *base)
{
    hd_cuda_device *device = (hd_cuda_device *)base;
    if (hd_cuda_enter(device))
        return;
    follow_own_stream(device);
    if (hd_cu.EventRecord(device->gate_event, device->gate) == 0)
        hd_add(device->handovers, 1, release);
    hd_cuda_leave();
}

void hd_cuda_await_program(hd_device *base)
{
    hd_cuda_device *device = (hd_cuda_device *)base;
    if (hd_load(device->handovers, acquire) && hd_cuda_enter(device) == 0) {
        hd_cu.EventSynchronize(device->gate_event);
        hd_cuda_leave();
    }
}

/* A graph cannot wait for what is outside it. The lane catches up when the graph is launched. */
int hd_cuda_catch_up(hd_cuda_device *device, int lane)
{
    uint64_t handovers = hd_load(device->handovers, acquire);
    if (hd_likely(device->followed[lane] == handovers) || device->capturing)
        return 0;
    int status = hd_cuda_wait(&device->base, lane, device->gate_event);
    if (!status)
        device->followed[lane] = handovers;
    return status;
}

int hd_cuda_catch_up_with(hd_cuda_device *device, int lane, hd_cuda_device *peer)
{
    return hd_load(peer->handovers, acquire) ? hd_cuda_wait(&device->base, lane, peer->gate_event) : 0;
}
