enum { THREADS = 256 };

static __device__ size_t my_index()
{
    return (size_t)blockIdx.x * THREADS + threadIdx.x;
}

static unsigned blocks_for(size_t count)
{
    return (unsigned)((count + THREADS - 1) / THREADS);
}

static __global__ void increment(double *x, size_t count)
{
    if (my_index() < count)
        x[my_index()] += 1;
}

static __global__ void set_to_one(double *x, size_t count)
{
    if (my_index() < count)
        x[my_index()] = 1;
}

static __global__ void accumulate(double *x, const double *y, size_t count)
{
    if (my_index() < count)
        x[my_index()] += y[my_index()];
}

extern "C" int launch_increment(double *x, size_t count, cudaStream_t stream)
{
    increment<<<blocks_for(count), THREADS, 0, stream>>>(x, count);
    return cudaGetLastError();
}

extern "C" int launch_set_to_one(double *x, size_t count, cudaStream_t stream)
{
    set_to_one<<<blocks_for(count), THREADS, 0, stream>>>(x, count);
    return cudaGetLastError();
}

extern "C" int launch_accumulate(double *x, size_t count, const double *y, size_t y_count,
                                 cudaStream_t stream)
{
    accumulate<<<blocks_for(count), THREADS, 0, stream>>>(x, y, count < y_count ? count : y_count);
    return cudaGetLastError();
}
