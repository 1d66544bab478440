/* StarPU 1.4's interface, on Heddle. Names and meanings are those of StarPU's manual, which is the reference
 * for each call; doc/starpu.md lists what differs and what is left out. These headers match StarPU's in
 * source, not in binary layout. */
#ifndef HEDDLE_STARPU_H
#define HEDDLE_STARPU_H

#include <hwloc.h>
#include <starpu_config.h>
#include <starpu_util.h>

/* These may hold C++ templates, so they come outside the C linkage below. */
#ifdef STARPU_USE_CUDA
#include <cuda.h>
#include <cuda_runtime.h>
#endif
#if defined(STARPU_USE_OPENCL) && !defined(__CUDACC__)
#ifndef CL_TARGET_OPENCL_VERSION
#define CL_TARGET_OPENCL_VERSION 120
#endif
#include <CL/cl.h>
#endif

#ifdef __cplusplus
extern "C" {
#endif

#include "parts/machine.h"

#include "parts/data.h"

#include "parts/interfaces.h"

#include "parts/filters.h"

#include "parts/tasks.h"

#include "parts/measures.h"

#include "parts/devices.h"

#ifdef __cplusplus
}
#endif

#endif
