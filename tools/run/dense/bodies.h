/* The bodies of the codelets: cpu.c, cuda.c and opencl.c each define theirs. */
#ifndef DENSE_BODIES_H
#define DENSE_BODIES_H

#include "codelets.h"

/* The `user` of a gemm codelet: C = alpha A op(B) + beta C. That of a syrk codelet has A for B. */
typedef struct gemm_form {
    bool transposed;
    double alpha, beta;
} gemm_form;

int potrf_cpu(heddle_call *call);
int trsm_cpu(heddle_call *call);
int syrk_cpu(heddle_call *call);
int gemm_cpu(heddle_call *call);
int getrf_cpu(heddle_call *call);
int laswp_cpu(heddle_call *call);
int trsm_unit_cpu(heddle_call *call);

/* A warm-up takes a square tile to scribble on, and a dense_family. */
int warm_up_cuda(heddle_call *call);
int potrf_cuda(heddle_call *call);
int trsm_cuda(heddle_call *call);
int syrk_cuda(heddle_call *call);
int gemm_cuda(heddle_call *call);
int getrf_cuda(heddle_call *call);
int trsm_unit_cuda(heddle_call *call);
int trsm_cuda_batch(heddle_call *const *calls, size_t count);
int syrk_cuda_batch(heddle_call *const *calls, size_t count);
int gemm_cuda_batch(heddle_call *const *calls, size_t count);

int warm_up_opencl(heddle_call *call);
int potrf_opencl(heddle_call *call);
int trsm_opencl(heddle_call *call);
int syrk_opencl(heddle_call *call);
int gemm_opencl(heddle_call *call);
int getrf_opencl(heddle_call *call);
int trsm_unit_opencl(heddle_call *call);

#endif
