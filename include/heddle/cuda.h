/* What a CUDA body needs. The handles are the Driver API's, and the same as the runtime API's, so a CUstream
 * can be passed as a cudaStream_t. This header needs no CUDA toolkit. */
#ifndef HEDDLE_CUDA_H
#define HEDDLE_CUDA_H

#include <heddle.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The stream that the body must enqueue on. The device's primary context is current. In a CUDA body;
 * elsewhere NULL. */
HEDDLE_API struct CUstream_st *heddle_cuda_stream(const heddle_call *call);

/* A zeroed word that device code can write. If it is not 0 when the body's work has run, the task fails
 * with HEDDLE_FAILED and the value in its message. Successors then wait for the task's end, unless the
 * codelet is HEDDLE_SPECULATIVE. In a CUDA body; NULL on an error. */
HEDDLE_API int *heddle_cuda_status(heddle_call *call);

/* A worker's primary context and its device's ordinal; NULL and -1 for a worker of another kind. Anywhere. */
HEDDLE_API struct CUctx_st *heddle_cuda_context(const heddle_runtime *rt, int worker);
HEDDLE_API int heddle_cuda_device(const heddle_runtime *rt, int worker);

/* What heddle_cuda_stream() gives on a lane of a worker; NULL if there is no such CUDA lane. Anywhere. */
HEDDLE_API struct CUstream_st *heddle_cuda_lane(const heddle_runtime *rt, int worker, int lane);

#ifdef __cplusplus
}
#endif

#endif
