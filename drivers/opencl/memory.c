/* Buffers on and for an OpenCL device, and copies. */
#include "device.h"

#include "pieces.h"

cl_mem hd_opencl_resident_buffer(const hd_opencl_device *device, size_t bytes, cl_int *error)
{
    cl_mem buffer = hd_cl.CreateBuffer(device->context, CL_MEM_READ_WRITE, bytes, NULL, error);
    if (!buffer)
        return NULL;
    const char zero = 0;
    *error = hd_cl.EnqueueWriteBuffer(device->service, buffer, CL_TRUE, 0, 1, &zero, 0, NULL, NULL);
    if (*error == CL_SUCCESS)
        *error = hd_cl.Finish(device->service);
    if (*error == CL_SUCCESS)
        return buffer;
    hd_cl.ReleaseMemObject(buffer);
    return NULL;
}

/* A GPU's driver allocates at first use. Using the buffer now shows a shortage while eviction can help. */
int hd_opencl_allocate(hd_device *base, size_t bytes, void **buffer)
{
    const hd_opencl_device *device = (hd_opencl_device *)base;
    cl_int error;
    bytes = bytes ? bytes : 1;
    if (base->info.features & HEDDLE_ON_HOST_CORES)
        *buffer = hd_cl.CreateBuffer(device->context, CL_MEM_READ_WRITE, bytes, NULL, &error);
    else
        *buffer = hd_opencl_resident_buffer(device, bytes, &error);
    if (*buffer)
        return 0;
    int status = hd_opencl_fail(device, error, "allocate memory");
    return error == CL_OUT_OF_RESOURCES ? HEDDLE_NO_MEMORY : status;
}

void hd_opencl_release(hd_device *device, void *buffer)
{
    (void)device;
    hd_cl.ReleaseMemObject(buffer);
}

/* OpenCL cannot pin the program's memory, but a mapped host buffer is pinned. */
int hd_opencl_allocate_pinned(hd_device *base, size_t bytes, void **memory, void **token)
{
    const hd_opencl_device *device = (hd_opencl_device *)base;
    cl_int error;
    cl_mem buffer =
        hd_cl.CreateBuffer(device->context, CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR, bytes, NULL, &error);
    if (buffer) {
        *memory = hd_cl.EnqueueMapBuffer(device->service, buffer, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0,
                                         bytes, 0, NULL, NULL, &error);
        *token = buffer;
        if (*memory)
            return 0;
        hd_cl.ReleaseMemObject(buffer);
    }
    return hd_opencl_fail(device, error, "allocate pinned memory");
}

void hd_opencl_release_pinned(hd_device *base, void *memory, void *token)
{
    const hd_opencl_device *device = (hd_opencl_device *)base;
    hd_cl.EnqueueUnmapMemObject(device->service, token, memory, 0, NULL, NULL);
    hd_cl.Finish(device->service);
    hd_cl.ReleaseMemObject(token);
}

static char *host_address(const hd_place *place)
{
    return (char *)place->buffer + place->offset;
}

static cl_int enqueue_row(hd_opencl_lane *lane, const hd_copy *copy)
{
    const hd_place *from = &copy->from, *to = &copy->to;
    cl_event *event = hd_opencl_next_command(lane);
    if (!from->device)
        return hd_cl.EnqueueWriteBuffer(lane->queue, to->buffer, CL_FALSE, to->offset, copy->width,
                                        host_address(from), 0, NULL, event);
    if (!to->device)
        return hd_cl.EnqueueReadBuffer(lane->queue, from->buffer, CL_FALSE, from->offset, copy->width,
                                       host_address(to), 0, NULL, event);
    return hd_cl.EnqueueCopyBuffer(lane->queue, from->buffer, to->buffer, from->offset, to->offset,
                                   copy->width, 0, NULL, event);
}

static cl_int enqueue_box(hd_opencl_lane *lane, const hd_copy *copy)
{
    const hd_place *from = &copy->from, *to = &copy->to;
    const size_t region[3] = {copy->width, copy->height, copy->depth}, corner[3] = {0};
    const size_t from_origin[3] = {from->offset}, to_origin[3] = {to->offset};
    size_t from_slice = copy->depth > 1 ? from->slice_pitch : 0,
           to_slice = copy->depth > 1 ? to->slice_pitch : 0;
    cl_event *event = hd_opencl_next_command(lane);
    if (!from->device)
        return hd_cl.EnqueueWriteBufferRect(lane->queue, to->buffer, CL_FALSE, to_origin, corner, region,
                                            to->pitch, to_slice, from->pitch, from_slice, host_address(from),
                                            0, NULL, event);
    if (!to->device)
        return hd_cl.EnqueueReadBufferRect(lane->queue, from->buffer, CL_FALSE, from_origin, corner, region,
                                           from->pitch, from_slice, to->pitch, to_slice, host_address(to), 0,
                                           NULL, event);
    return hd_cl.EnqueueCopyBufferRect(lane->queue, from->buffer, to->buffer, from_origin, to_origin, region,
                                       from->pitch, from_slice, to->pitch, to_slice, 0, NULL, event);
}

/* Within one buffer, OpenCL copies a box only between equal pitches. Two commands through a dense buffer
 * beat one for each row. That buffer lives until they have run. */
static cl_int enqueue_box_by_detour(hd_opencl_device *device, hd_opencl_lane *lane, const hd_copy *copy)
{
    cl_int error;
    size_t slice = copy->width * copy->height;
    cl_mem dense = hd_cl.CreateBuffer(device->context, CL_MEM_READ_WRITE, slice * copy->depth, NULL, &error);
    if (!dense)
        return error;
    hd_copy there = *copy, back = *copy;
    there.to = back.from = (hd_place){&device->base, dense, 0, copy->width, slice};
    error = enqueue_box(lane, &there);
    if (!error)
        error = enqueue_box(lane, &back);
    hd_cl.ReleaseMemObject(dense);
    return error;
}

static int attempt_copy(hd_device *base, int index, const hd_copy *copy)
{
    hd_opencl_device *device = (hd_opencl_device *)base;
    hd_opencl_lane *lane = &device->lanes[index];
    cl_int error;
    if (copy->height == 1) {
        error = enqueue_row(lane, copy);
    } else if (!hd_slices_are_rows(copy)) {
        return HD_COPY_REFUSED;
    } else {
        bool one_buffer = copy->from.device && copy->from.buffer == copy->to.buffer;
        error = one_buffer ? enqueue_box_by_detour(device, lane, copy) : enqueue_box(lane, copy);
        /* Some implementations count a whole last row or slice against the buffer's end. */
        if (error == CL_INVALID_VALUE || (one_buffer && error == CL_MEM_OBJECT_ALLOCATION_FAILURE))
            return HD_COPY_REFUSED;
    }
    return error ? hd_opencl_fail_on_lane(device, error, "copy") : 0;
}

int hd_opencl_copy(hd_device *device, int lane, const hd_copy *copy)
{
    return hd_copy_in_pieces(device, lane, *copy, attempt_copy);
}
