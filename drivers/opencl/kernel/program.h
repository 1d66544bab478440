/* A kernel on an OpenCL device. */
#ifndef HD_OPENCL_KERNEL_PROGRAM_H
#define HD_OPENCL_KERNEL_PROGRAM_H

#include "kernel/target.h"
#include "opencl/device.h"

typedef struct hd_opencl_kernel {
    hd_opencl_device *device;
    cl_program program;
    cl_command_queue timing; /* a queue that profiles, for the tuner's trials; or NULL */
    cl_kernel of_lane[];     /* since one object's arguments cannot be set from two threads */
} hd_opencl_kernel;

/* Kernels that are built from text are renamed, so that one can be called `dot` or `step`. */
#define HD_OPENCL_ENTRY_PREFIX "heddle_kernel_"

/* Writes the text for the compiler. The kernel's parameters are followed by three ulongs for the range, and
 * by one for each __global pointer: the offset, in bytes, of its view in its buffer. */
void hd_opencl_translate(const hd_outline *outline, const heddle_kernel *spec, hd_text *source);

int hd_opencl_build(hd_build *build);
void hd_opencl_destroy(hd_build *build);

#endif
