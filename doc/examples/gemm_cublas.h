#ifndef GEMM_CUBLAS_H
#define GEMM_CUBLAS_H

#include <heddle.h>

/* A CUDA body for the kernel `gemm_tile` of solve.c. */
int gemm_cublas(heddle_call *call);

#endif
