/* What an OpenCL body needs. A view gives a cl_mem in `buffer` and a byte `offset`, which is a multiple of
 * the element size. */
#ifndef HEDDLE_OPENCL_H
#define HEDDLE_OPENCL_H

#ifndef CL_TARGET_OPENCL_VERSION
#define CL_TARGET_OPENCL_VERSION 120
#endif
#include <CL/cl.h>
#include <heddle.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The in-order queue that the body must enqueue on. In an OpenCL body; elsewhere NULL. */
HEDDLE_API cl_command_queue heddle_opencl_queue(const heddle_call *call);

/* A buffer of one zeroed int that kernels can write, with the effect of heddle_cuda_status(). In an OpenCL
 * body; NULL on an error. */
HEDDLE_API cl_mem heddle_opencl_status(heddle_call *call);

/* A worker's context and device; NULL for a worker of another kind. Anywhere. */
HEDDLE_API cl_context heddle_opencl_context(const heddle_runtime *rt, int worker);
HEDDLE_API cl_device_id heddle_opencl_device(const heddle_runtime *rt, int worker);

/* Fails the running task if one of `events` ends with an error, since a queue does not always pass that on.
 * Give it the event of a library's call. It does nothing unless `queue` is that of the calling body. */
HEDDLE_API void heddle_opencl_watch(cl_command_queue queue, cl_uint count, const cl_event *events);

/* The rest does so for each command that waits for events or gives one. The others cost nothing more. */

#define HEDDLE_OPENCL_LIST(...) __VA_ARGS__
#define HEDDLE_WATCHED(name, parameters, arguments)                                                         \
    static inline cl_int heddle_##name(cl_command_queue queue, HEDDLE_OPENCL_LIST parameters cl_uint count, \
                                       const cl_event *awaited, cl_event *event)                            \
    {                                                                                                       \
        cl_int error = name(queue, HEDDLE_OPENCL_LIST arguments count, awaited, event);                     \
        if (!error && count)                                                                                \
            heddle_opencl_watch(queue, count, awaited);                                                     \
        if (!error && event)                                                                                \
            heddle_opencl_watch(queue, 1, event);                                                           \
        return error;                                                                                       \
    }

// clang-format off
HEDDLE_WATCHED(clEnqueueNDRangeKernel,
    (cl_kernel kernel, cl_uint axes, const size_t *offset, const size_t *range, const size_t *group, ),
    (kernel, axes, offset, range, group, ))
HEDDLE_WATCHED(clEnqueueCopyBuffer,
    (cl_mem from, cl_mem to, size_t from_offset, size_t to_offset, size_t bytes, ),
    (from, to, from_offset, to_offset, bytes, ))
HEDDLE_WATCHED(clEnqueueReadBuffer,
    (cl_mem buffer, cl_bool blocks, size_t offset, size_t bytes, void *host, ),
    (buffer, blocks, offset, bytes, host, ))
HEDDLE_WATCHED(clEnqueueWriteBuffer,
    (cl_mem buffer, cl_bool blocks, size_t offset, size_t bytes, const void *host, ),
    (buffer, blocks, offset, bytes, host, ))
HEDDLE_WATCHED(clEnqueueCopyBufferRect,
    (cl_mem from, cl_mem to, const size_t *from_origin, const size_t *to_origin, const size_t *region,
     size_t from_row, size_t from_slice, size_t to_row, size_t to_slice, ),
    (from, to, from_origin, to_origin, region, from_row, from_slice, to_row, to_slice, ))
HEDDLE_WATCHED(clEnqueueReadBufferRect,
    (cl_mem buffer, cl_bool blocks, const size_t *origin, const size_t *host_origin, const size_t *region,
     size_t row, size_t slice, size_t host_row, size_t host_slice, void *host, ),
    (buffer, blocks, origin, host_origin, region, row, slice, host_row, host_slice, host, ))
HEDDLE_WATCHED(clEnqueueWriteBufferRect,
    (cl_mem buffer, cl_bool blocks, const size_t *origin, const size_t *host_origin, const size_t *region,
     size_t row, size_t slice, size_t host_row, size_t host_slice, const void *host, ),
    (buffer, blocks, origin, host_origin, region, row, slice, host_row, host_slice, host, ))
HEDDLE_WATCHED(clEnqueueUnmapMemObject, (cl_mem buffer, void *mapped, ), (buffer, mapped, ))
#ifdef CL_VERSION_1_2
HEDDLE_WATCHED(clEnqueueFillBuffer,
    (cl_mem buffer, const void *pattern, size_t pattern_bytes, size_t offset, size_t bytes, ),
    (buffer, pattern, pattern_bytes, offset, bytes, ))
HEDDLE_WATCHED(clEnqueueMarkerWithWaitList, (), ())
HEDDLE_WATCHED(clEnqueueBarrierWithWaitList, (), ())
#endif
// clang-format on
#undef HEDDLE_WATCHED
#undef HEDDLE_OPENCL_LIST

#define clEnqueueNDRangeKernel(...) heddle_clEnqueueNDRangeKernel(__VA_ARGS__)
#define clEnqueueFillBuffer(...) heddle_clEnqueueFillBuffer(__VA_ARGS__)
#define clEnqueueCopyBuffer(...) heddle_clEnqueueCopyBuffer(__VA_ARGS__)
#define clEnqueueReadBuffer(...) heddle_clEnqueueReadBuffer(__VA_ARGS__)
#define clEnqueueWriteBuffer(...) heddle_clEnqueueWriteBuffer(__VA_ARGS__)
#define clEnqueueCopyBufferRect(...) heddle_clEnqueueCopyBufferRect(__VA_ARGS__)
#define clEnqueueReadBufferRect(...) heddle_clEnqueueReadBufferRect(__VA_ARGS__)
#define clEnqueueWriteBufferRect(...) heddle_clEnqueueWriteBufferRect(__VA_ARGS__)
#define clEnqueueUnmapMemObject(...) heddle_clEnqueueUnmapMemObject(__VA_ARGS__)
#define clEnqueueMarkerWithWaitList(...) heddle_clEnqueueMarkerWithWaitList(__VA_ARGS__)
#define clEnqueueBarrierWithWaitList(...) heddle_clEnqueueBarrierWithWaitList(__VA_ARGS__)

#ifdef __cplusplus
}
#endif

#endif
