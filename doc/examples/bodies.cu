// One update three times: by a lambda for cores with another for CUDA, by a portable kernel, and by that
// kernel with a lambda in its place on cores.
#include <heddle.hpp>

#include <cstdio>
#include <vector>

#include <heddle/kernel_language.h>

HEDDLE_KERNEL(axpy, (__global const double *x, __global double *y, double a), {
    size_t i = get_global_id(0);
    y[i] += a * x[i];
})

static __global__ void axpy_kernel(heddle::view<const double> x, heddle::view<double> y, double a)
{
    size_t i = blockIdx.x * size_t{blockDim.x} + threadIdx.x;
    if (i < y.size())
        y[i] += a * x[i];
}

int main()
{
    std::vector<double> xs(1000, 1), ys(1000, 0);
    double a = 2;
    heddle::runtime rt;
    heddle::vector<double> x(rt, xs), y(rt, ys);

    auto on_core = [a](heddle::view<const double> from, heddle::view<double> to) {
        for (size_t i = 0; i < to.size(); i++)
            to[i] += a * from[i];
    };
    auto on_cuda = [a](cudaStream_t stream, heddle::view<const double> from, heddle::view<double> to) {
        axpy_kernel<<<(to.size() + 255) / 256, 256, 0, stream>>>(from, to, a);
    };
    rt.submit("axpy by hand", heddle::bodies{on_core, heddle::cuda(on_cuda)}, read(x), update(y));

    heddle_codelet *portable = rt.kernel(HEDDLE_KERNEL_OF(axpy));
    rt.submit(portable, read(x), update(y), a);

    auto loop = [](heddle::view<const double> from, heddle::view<double> to, double factor) {
        for (size_t i = 0; i < to.size(); i++)
            to[i] += factor * from[i];
    };
    rt.submit(rt.kernel(HEDDLE_KERNEL_OF(axpy), loop), read(x), update(y), a);
    rt.wait();

    std::printf("y = %g\n", ys.back());
    return ys.back() == 6 ? 0 : 1;
}
