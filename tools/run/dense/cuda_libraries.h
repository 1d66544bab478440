/* cuBLAS and cuSOLVER, opened when a CUDA body first runs. Linking them would cost every start of the command
 * 0.2 s and 250 MiB, with or without a GPU. */
#ifndef DENSE_CUDA_LIBRARIES_H
#define DENSE_CUDA_LIBRARIES_H

#include <cublasLt.h>
#include <cublas_v2.h>
#include <cusolverDn.h>
#include <heddle.h>

// clang-format off
#define BLAS_FUNCTIONS(X) \
    X(cublasCreate) X(cublasDestroy) X(cublasSetStream) \
    X(cublasSetWorkspace) X(cublasDgemm) X(cublasDgemmBatched) \
    X(cublasDgemmStridedBatched) X(cublasDsyrk) X(cublasDtrsm)
#define BLAS_LT_FUNCTIONS(X) \
    X(cublasLtMatmul) X(cublasLtMatmulDescCreate) X(cublasLtMatmulDescSetAttribute) \
    X(cublasLtMatmulDescDestroy) X(cublasLtMatrixLayoutCreate) \
    X(cublasLtMatrixLayoutSetAttribute) X(cublasLtMatrixLayoutDestroy)
#define SOLVER_FUNCTIONS(X) \
    X(cusolverDnCreate) X(cusolverDnDestroy) X(cusolverDnSetStream) \
    X(cusolverDnDpotrf_bufferSize) X(cusolverDnDpotrf) X(cusolverDnDgetrf_bufferSize) \
    X(cusolverDnDgetrf)
// clang-format on

#define FUNCTION_POINTER(name) __typeof__(name) *name;
extern struct vendor_functions {
    BLAS_FUNCTIONS(FUNCTION_POINTER)
    BLAS_LT_FUNCTIONS(FUNCTION_POINTER)
    SOLVER_FUNCTIONS(FUNCTION_POINTER)
} vendor;

/* Fills `vendor`, once for the process. Returns 0 or heddle_fail(). */
int open_vendor_libraries(void);

/* All of them, and the CUDA runtime, give 0 for success. */
static inline int checked(int code, const char *call)
{
    return code ? heddle_fail(HEDDLE_DEVICE_FAULT, "%s gave error %d", call, code) : 0;
}
#define CALL(function, ...) checked((int)function(__VA_ARGS__), #function)

#endif
