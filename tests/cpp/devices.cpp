// Kernels that are compiled as C++, and lambdas on CUDA streams. The build points this at the stand-in
// libcuda.
#include "cases.hpp"

#include <heddle/opencl.h>

#include <algorithm>
#include <complex>
#include <dlfcn.h>
#include <numeric>

#include <heddle/kernel_complex.h>

HEDDLE_SOURCE(
    shapes, static double ramp(double x) { return clamp(x, 0.0, 2.0); })
HEDDLE_KERNEL(bend, (__global const double *x, __global double *y, long y_ld, float a), {
    size_t i = get_global_id(0), j = get_global_id(1);
    y[i + j * y_ld] += a * ramp(x[i]);
})

// Two of its variables have names that C++ reserves.
#ifdef __clang__
#pragma clang diagnostic ignored "-Wkeyword-macro"
#endif
#define new fresh
#define this total_so_far
namespace heddle::kernels
{
#include "../kernel/complex.cl" // NOLINT(bugprone-suspicious-include)
#undef ALL
#include "../kernel/suite.cl" // NOLINT(bugprone-suspicious-include)
} // namespace heddle::kernels
#undef new
#undef this
HEDDLE_EMBED(integers_source, "../kernel/suite.cl")
HEDDLE_NATIVE(integers, (__global long *results, long results_ld, __global const int *in, char tiny,
                         ushort small, unsigned middle, long large, int4 offsets))
HEDDLE_EMBED(in_doubles_source, "../kernel/complex.cl")
HEDDLE_NATIVE(in_doubles, (__global wide * results, long results_ld, __global const wide *z, wide w))

static heddle_kernel by_columns(heddle_kernel kernel)
{
    kernel.range = [](const heddle_call *, size_t range[3]) { range[0] = 1; };
    return kernel;
}

CASE(an_inline_kernel_runs_on_cores)
{
    std::vector<double> xs{-1, 1, 3}, ys(8, 1);
    heddle::runtime rt(two_cores);
    heddle::vector<double> x(rt, xs);
    heddle::matrix<double> y(rt, ys.data(), {3, 2}, {1, 4});
    heddle_kernel kernel = HEDDLE_KERNEL_OF(bend);
    kernel.helpers = &shapes;
    rt.submit(rt.kernel(kernel), read(x), update(y), 0.5);
    rt.wait();
    expect(ys == std::vector<double>{1, 1.5, 2, 1, 1, 1.5, 2, 1});
    expect(std::min(std::sqrt(4.0), std::abs(-3.0)) == 2); // the language's names break none of the library's
}

static std::unique_ptr<heddle::runtime> with_opencl()
{
    try {
        return std::make_unique<heddle::runtime>("cpus=1 cuda=0 opencl=1 models=off");
    } catch (const heddle::error &absent) {
        skip_without("opencl", absent.what());
        return nullptr;
    }
}

CASE(a_lambda_stands_in_for_a_kernel_on_cores)
{
    std::vector<double> xs{-1, 1, 3}, ys(6, 1);
    heddle::runtime rt(two_cores);
    heddle::vector<double> x(rt, xs);
    heddle::matrix<double> y(rt, ys.data(), {3, 2});
    heddle_kernel kernel = HEDDLE_KERNEL_OF(bend);
    kernel.helpers = &shapes;
    auto corner = [](heddle::view<const double> from, heddle::view<double, 2> to, float a) {
        to(2, 1) = a * from[2];
    };
    rt.submit(rt.kernel(kernel, corner), read(x), update(y), 0.5);
    rt.wait();
    expect(ys == std::vector<double>{1, 1, 1, 1, 1, 1.5});

    rt.submit(rt.kernel(kernel, [](heddle::view<double>, heddle::view<double, 2>) {}), read(x), update(y),
              0.5);
    expect(mentions(thrown_by<heddle::error>([&] { rt.wait(); }), "parameter 0"));
}

CASE(a_lambda_resizes_and_enqueues_on_its_queue)
{
    std::unique_ptr<heddle::runtime> started = with_opencl();
    if (!started)
        return;
    heddle::runtime &rt = *started;
    std::vector<int> xs{1, 2, 3};
    heddle::vector<int> x(rt, xs), found(rt, heddle::resizable, {1});
    auto copy = [](cl_command_queue queue, heddle::view<const int> from, heddle::view<int> to) {
        if (clEnqueueCopyBuffer(queue, from.buffer(), to.buffer(), from.offset(), to.offset(),
                                from.size() * sizeof(int), 0, nullptr, nullptr))
            throw std::runtime_error("the copy was refused");
    };
    auto clone = [copy](heddle::call call, heddle::view<const int> from, heddle::view<int> to) {
        call.resize(to, {from.size()});
        copy(call.queue(), from, to);
        if (clFinish(call.queue()) || heddle_codelet_of(call.handle())->flags != HEDDLE_BLOCKING)
            throw std::runtime_error("it may not block");
    };
    rt.submit("clone", heddle::opencl<HEDDLE_BLOCKING>(clone), read(x.slice({1}, {2})), write(found));
    heddle::bodies all{heddle::cuda([](auto...) {}), heddle::opencl(copy), [](auto, auto) {}};
    rt.submit("copy", all, read(found), write(x.slice({0}, {2})), heddle::on_kind(HEDDLE_OPENCL));
    rt.wait();
    expect(xs == std::vector<int>{2, 3, 3});
}

CASE(cores_agree_with_opencl)
{
    constexpr size_t items = 64, results = 50;
    std::unique_ptr<heddle::runtime> started = with_opencl();
    if (!started)
        return;
    heddle::runtime &rt = *started;
    std::vector<int> inputs(items);
    for (unsigned i = 0; i < items; i++)
        inputs[i] = static_cast<int>(heddle::kernels::scramble(i + 1) % 2000001) - 1000000;
    heddle::vector<int> in(rt, inputs);
    heddle_codelet *codelet = rt.kernel(by_columns(HEDDLE_KERNEL_OF(integers)));
    std::vector<long> outputs[2];
    for (int worker : {0, 1}) {
        outputs[worker].resize(items * results);
        heddle::matrix<long> out(rt, outputs[worker].data(), {results, items});
        rt.submit(codelet, update(out), read(in), -3, 60000, 7U, -(1L << 40), std::array<int, 4>{1, 2, 3, 4},
                  heddle::on_worker(worker));
    }
    rt.wait();
    expect(outputs[0] == outputs[1] && outputs[0][0] == -3);
}

CASE(complex_numbers_are_the_standard_librarys)
{
    using number = std::complex<double>;
    std::vector<number> zs{{3, -4}}, results(11);
    number w{0.5, 2};
    heddle::runtime rt(two_cores);
    heddle::vector<number> z(rt, zs), out(rt, results);
    rt.submit(rt.kernel(by_columns(HEDDLE_KERNEL_OF(in_doubles))), write(out), read(z), w);
    rt.wait();
    expect(std::abs(results[3] - w / zs[0]) < 1e-14 && std::abs(results[10] - std::sqrt(zs[0])) < 1e-14);
}

CASE(a_lambda_enqueues_on_its_stream)
{
    heddle::runtime rt("cpus=1 cuda=1 opencl=0 models=off");
    using copier = unsigned(const void *, const void *, size_t, CUstream_st *);
    auto *copy = reinterpret_cast<copier *>(dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuMemcpyAsync"));
    std::vector<int> xs(100), ys(100);
    std::iota(xs.begin(), xs.end(), 1);
    heddle::vector<int> x(rt, xs), y(rt, ys), between(rt, {100});
    std::vector<std::string> sides;
    auto on_core = [&](auto from, auto to) {
        sides.emplace_back("core");
        std::copy(from.begin(), from.end(), to.begin());
    };
    auto on_cuda = [&, name = std::string("cuda")](CUstream_st *stream, auto from, auto to) {
        sides.push_back(name);
        if (copy(to.data(), from.data(), from.size() * sizeof(int), stream))
            throw std::runtime_error("the copy was refused");
    };
    heddle::bodies copies{on_core, heddle::cuda(on_cuda)};
    rt.submit("copy", copies, read(x), write(between), heddle::on_kind(HEDDLE_CUDA));
    rt.submit("copy", copies, read(between), write(y), heddle::on_kind(HEDDLE_CPU));
    rt.wait();
    expect(xs == ys && sides == std::vector<std::string>{"cuda", "core"});

    rt.submit("throws", heddle::cuda([](heddle::call call) { throw call.stream() != nullptr; }));
    expect(thrown_by<bool>([&] { rt.wait(); }));
}
