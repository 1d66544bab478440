#include <heddle/cuda.h>

extern "C" {
#include "run.h"
}

static __global__ void take_step(call_step s, int *status)
{
    step_run(&s.step, reinterpret_cast<unsigned *const *>(s.data));
    if (status && s.fails)
        *status = 7;
}

static int enqueue(heddle_call *call, bool with_status)
{
    int *status = with_status ? heddle_cuda_status(call) : nullptr;
    if (with_status && !status)
        return HEDDLE_DEVICE_FAULT;
    take_step<<<1, 1, 0, heddle_cuda_stream(call)>>>(step_of(call), status);
    cudaError_t error = cudaGetLastError();
    return error ? heddle_fail(HEDDLE_DEVICE_FAULT, "%s", cudaGetErrorString(error)) : 0;
}

static void synchronise(heddle_call *call)
{
    cudaStreamSynchronize(heddle_cuda_stream(call));
}

static void *allocate(const heddle_site *, size_t bytes)
{
    void *words;
    return cudaMalloc(&words, bytes) ? nullptr : words;
}

static void release(void *words)
{
    cudaFree(words);
}

static int copy(void *queue, bool, void *to, void *from, size_t bytes)
{
    cudaError_t error = cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, static_cast<cudaStream_t>(queue));
    return error ? heddle_fail(HEDDLE_DEVICE_FAULT, "%s", cudaGetErrorString(error)) : 0;
}

const backend cuda_backend = {"CUDA", HEDDLE_CUDA, enqueue, synchronise, allocate, release, copy};
