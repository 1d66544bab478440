/* The part of OpenCL that Heddle uses. The loader is opened at run time, so programs start without one. */
#ifndef HD_OPENCL_API_H
#define HD_OPENCL_API_H

#include <heddle/opencl.h>

// clang-format off
#define HD_OPENCL_FUNCTIONS(X) \
    X(BuildProgram) X(CreateBuffer) X(CreateCommandQueue) X(CreateContext) X(CreateKernel) \
    X(CreateProgramWithBinary) X(CreateProgramWithSource) X(EnqueueBarrierWithWaitList) \
    X(EnqueueCopyBuffer) X(EnqueueCopyBufferRect) X(EnqueueMapBuffer) X(EnqueueMarkerWithWaitList) \
    X(EnqueueNDRangeKernel) X(EnqueueReadBuffer) X(EnqueueReadBufferRect) X(EnqueueUnmapMemObject) \
    X(EnqueueWriteBuffer) X(EnqueueWriteBufferRect) X(Finish) X(Flush) X(GetDeviceIDs) X(GetDeviceInfo) \
    X(GetEventInfo) X(GetEventProfilingInfo) X(GetKernelInfo) X(GetKernelWorkGroupInfo) X(GetPlatformIDs) \
    X(GetPlatformInfo) X(GetProgramBuildInfo) X(GetProgramInfo) X(ReleaseCommandQueue) X(ReleaseContext) \
    X(ReleaseEvent) X(ReleaseKernel) X(ReleaseMemObject) X(ReleaseProgram) X(RetainEvent) X(SetKernelArg) \
    X(WaitForEvents)
// clang-format on

typedef struct hd_opencl_api {
#define HD_OPENCL_FIELD(name) __typeof__(cl##name) *(name);
    HD_OPENCL_FUNCTIONS(HD_OPENCL_FIELD)
#undef HD_OPENCL_FIELD
    /* NULL in a loader before OpenCL 2.1. */
    cl_program (*CreateProgramWithIL)(cl_context context, const void *code, size_t bytes, cl_int *error);
} hd_opencl_api;

/* Filled once for the process, and usable wherever an OpenCL device exists: hd_cl.Finish(...). Unlike the
 * macros of <heddle/opencl.h>, these watch no events. */
extern hd_opencl_api hd_cl;

/* Opens the loader. NULL, or why it cannot be used. */
const char *hd_opencl_load(void);

#endif
