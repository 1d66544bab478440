/* C = C - A B' through cuBLAS. */
#include "gemm_cublas.h"

#include <cublas_v2.h>
#include <heddle/cuda.h>

static int create_handle(heddle_call *call, void **value)
{
    cublasHandle_t handle;
    if (cublasCreate(&handle))
        return heddle_fail(HEDDLE_FAILED, "cuBLAS did not start");
    cublasSetStream(handle, heddle_cuda_stream(call));
    *value = handle;
    return 0;
}

static void destroy_handle(void *handle)
{
    cublasDestroy(handle);
}

static const heddle_state cublas = HEDDLE_STATE(.create = create_handle, .destroy = destroy_handle);

int gemm_cublas(heddle_call *call)
{
    heddle_view a = heddle_view_of(call, 0), b = heddle_view_of(call, 1), c = heddle_view_of(call, 2);
    cublasHandle_t handle = heddle_lane_state(call, &cublas); /* one for each stream */
    const double minus_one = -1, one = 1;
    if (!handle)
        return HEDDLE_FAILED;
    return cublasDgemm(handle, CUBLAS_OP_N, CUBLAS_OP_T, (int)c.rows, (int)c.cols, (int)a.cols, &minus_one,
                       a.ptr, (int)a.ld, b.ptr, (int)b.ld, &one, c.ptr, (int)c.ld) != CUBLAS_STATUS_SUCCESS;
}
