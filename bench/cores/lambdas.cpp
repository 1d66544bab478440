// Nanoseconds for a task that adds to one number, from a lambda and from a C codelet, in a chain and on many
// data.
#include "timing.h"

#include <heddle.hpp>

#include <cstdio>

namespace
{

constexpr int tasks = 500000, rounds = 9;

int add_cpu(heddle_call *call)
{
    *static_cast<int64_t *>(heddle_view_of(call, 0).ptr) += heddle_int_of(call, 1);
    return 0;
}

template <class Submit>
double nanoseconds(heddle::runtime &rt, const std::vector<heddle::vector<int64_t>> &data, Submit submit)
{
    double start = bench_now();
    for (size_t i = 0, next = 0; i < tasks; i++, next = next + 1 == data.size() ? 0 : next + 1)
        submit(data[next], static_cast<int64_t>(i));
    rt.wait();
    return (bench_now() - start) / tasks * 1e9;
}

void compare(const char *shape, size_t count)
{
    static heddle_codelet add = HEDDLE_INIT(heddle_codelet, );
    add.name = "add";
    add.cpu = add_cpu;
    std::vector<int64_t> cells(8 * count); // a cache line for each
    heddle::runtime rt("cuda=0 opencl=0");
    std::vector<heddle::vector<int64_t>> data;
    for (size_t i = 0; i < count; i++)
        data.emplace_back(rt, &cells[8 * i], heddle::extents<1>{1});
    double c[rounds], lambda[rounds], owning[rounds];
    for (int round = 0; round < rounds; round++) {
        c[round] = nanoseconds(rt, data, [&](auto &x, int64_t n) {
            HEDDLE_SUBMIT(rt.handle(), &add, heddle_update(x.handle()), heddle_int(n));
        });
        lambda[round] = nanoseconds(rt, data, [&](auto &x, int64_t n) {
            rt.submit(
                "add", [n](heddle::view<int64_t> to) { to[0] += n; }, update(x));
        });
        owning[round] = nanoseconds(rt, data, [&](auto &x, int64_t n) {
            rt.submit(
                "add", [own = std::make_unique<int64_t>(n)](heddle::view<int64_t> to) { to[0] += *own; },
                update(x));
        });
    }
    double in_c = bench_median(c, rounds), in_cpp = bench_median(lambda, rounds);
    std::printf("%-12s C %6.1f ns   lambda %6.1f ns   ratio %.2f   with a unique_ptr %6.1f ns\n", shape, in_c,
                in_cpp, in_cpp / in_c, bench_median(owning, rounds));
}

} // namespace

int main()
try {
    compare("chain", 1);
    compare("1,000 data", 1000);
} catch (const std::exception &error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
