/* The CUDA that portable kernels are compared with. */
#include <stddef.h>

__global__ static void axpy(int count, const double *__restrict__ x, double *__restrict__ y, double a)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count)
        y[i] += a * x[i];
}

__global__ static void stencil(int rows, int cols, const double *__restrict__ x, double *__restrict__ y,
                               double a)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x + 1, j = blockIdx.y * blockDim.y + threadIdx.y + 1;
    int plane = rows * cols, n = i + j * rows + (blockIdx.z + 1) * plane;
    if (i < rows - 1 && j < cols - 1)
        y[n] = x[n] + a * (x[n - 1] + x[n + 1] + x[n - rows] + x[n + rows] + x[n - plane] + x[n + plane]);
}

extern "C" void launch_axpy(unsigned block, size_t count, const double *x, double *y)
{
    axpy<<<(count + block - 1) / block, block>>>(count, x, y, 0.125);
}

extern "C" void launch_stencil(const unsigned block[2], const size_t shape[3], const double *x, double *y)
{
    dim3 grid((shape[0] - 3) / block[0] + 1, (shape[1] - 3) / block[1] + 1, shape[2] - 2);
    stencil<<<grid, dim3(block[0], block[1])>>>(shape[0], shape[1], x, y, 0.125);
}
