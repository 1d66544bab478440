static __global__ void increment(double *x, size_t count)
{
    size_t i = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count)
        x[i] += 1;
}

extern "C" int launch_increment(double *x, size_t count, cudaStream_t stream)
{
    increment<<<(unsigned)((count + 255) / 256), 256, 0, stream>>>(x, count);
    return cudaGetLastError();
}
