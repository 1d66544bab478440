// Nanoseconds for a task that adds to one number, from a lambda and from a C codelet, in a chain and on many
// data. The addend is a value, or else is on the heap and belongs to the task.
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

int add_owned_cpu(heddle_call *call)
{
    *static_cast<int64_t *>(heddle_view_of(call, 0).ptr) +=
        *static_cast<int64_t *>(heddle_pointer_of(call, 1));
    return 0;
}

// As a C program frees what a task owns, even if the task is skipped.
void free_owned(int /*status*/, void *owned)
{
    delete static_cast<int64_t *>(owned);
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

void report(const char *shape, const char *addend, double *c, double *lambda)
{
    double in_c = bench_median(c, rounds), in_cpp = bench_median(lambda, rounds);
    std::printf("%-12s %-12s C %6.1f ns   lambda %6.1f ns   ratio %.2f\n", shape, addend, in_c, in_cpp,
                in_cpp / in_c);
}

void compare(const char *shape, size_t count)
{
    static heddle_codelet add = HEDDLE_INIT(heddle_codelet, );
    add.name = "add";
    add.cpu = add_cpu;
    static heddle_codelet add_owned = add;
    add_owned.cpu = add_owned_cpu;
    std::vector<int64_t> cells(8 * count); // a cache line for each
    heddle::runtime rt("cuda=0 opencl=0");
    std::vector<heddle::vector<int64_t>> data;
    for (size_t i = 0; i < count; i++)
        data.emplace_back(rt, &cells[8 * i], heddle::extents<1>{1});
    double c[rounds], lambda[rounds], c_owning[rounds], owning[rounds];
    for (int round = 0; round < rounds; round++) {
        c[round] = nanoseconds(rt, data, [&](auto &x, int64_t n) {
            HEDDLE_SUBMIT(rt.handle(), &add, heddle_update(x.handle()), heddle_int(n));
        });
        lambda[round] = nanoseconds(rt, data, [&](auto &x, int64_t n) {
            rt.submit(
                "add", [n](heddle::view<int64_t> to) { to[0] += n; }, update(x));
        });
        c_owning[round] = nanoseconds(rt, data, [&](auto &x, int64_t n) {
            auto *own = new int64_t(n);
            HEDDLE_SUBMIT(rt.handle(), &add_owned, heddle_update(x.handle()), heddle_pointer(own),
                          heddle_on_end(free_owned, own));
        });
        owning[round] = nanoseconds(rt, data, [&](auto &x, int64_t n) {
            rt.submit(
                "add", [own = std::make_unique<int64_t>(n)](heddle::view<int64_t> to) { to[0] += *own; },
                update(x));
        });
    }
    report(shape, "a value", c, lambda);
    report(shape, "on the heap", c_owning, owning);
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
