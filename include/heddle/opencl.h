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

#ifdef __cplusplus
}
#endif

#endif
