/* Captures a lane's work as a CUDA graph, and launches it. */
#include "device.h"

/* The thread-local mode leaves other threads free to allocate and pin meanwhile. */
int hd_cuda_begin_capture(hd_device *base, int lane)
{
    hd_cuda_device *device = (hd_cuda_device *)base;
    unsigned result = hd_cu.StreamBeginCapture(device->streams[lane], HD_CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);
    if (result)
        return hd_cuda_fail_on_lane(device, result, "begin a graph");
    device->capturing = true;
    return 0;
}

int hd_cuda_end_capture(hd_device *base, int lane, void **graph)
{
    hd_cuda_device *device = (hd_cuda_device *)base;
    hd_cu_graph captured = NULL;
    hd_cu_graph_exec executable = NULL;
    unsigned result = hd_cu.StreamEndCapture(device->streams[lane], &captured);
    device->capturing = false;
    if (!result) {
        result = hd_cu.GraphInstantiateWithFlags(&executable, captured, 0);
        hd_cu.GraphDestroy(captured);
    }
    *graph = result ? NULL : executable;
    return result ? hd_cuda_fail_on_lane(device, result, "build a graph") : 0;
}

int hd_cuda_launch_graph(hd_device *base, int lane, void *graph)
{
    hd_cuda_device *device = (hd_cuda_device *)base;
    int status = hd_cuda_catch_up(device, lane);
    if (status)
        return status;
    unsigned result = hd_cu.GraphLaunch(graph, device->streams[lane]);
    return result ? hd_cuda_fail_on_lane(device, result, "launch a graph") : 0;
}

/* CUDA keeps a graph that is in flight until it ends. */
void hd_cuda_free_graph(hd_device *base, void *graph)
{
    if (hd_cuda_enter((hd_cuda_device *)base) == 0) {
        hd_cu.GraphExecDestroy(graph);
        hd_cuda_leave();
    }
}
