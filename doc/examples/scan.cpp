// Prefix sums of a vector, tile by tile. The tiles' own sums run in parallel, and a chain carries them along.
#include <heddle.h>

#include <cstdio>
#include <exception>
#include <numeric>
#include <vector>

namespace
{

struct Doubles {
    double *begin, *end;
    Doubles(heddle_call *call, int index)
        : begin(static_cast<double *>(heddle_view_of(call, index).ptr)),
          end(begin + heddle_view_of(call, index).rows)
    {
    }
};

// An exception must not leave a body. This fails the task instead.
template <void (*body)(heddle_call *)> int guarded(heddle_call *call) noexcept
{
    try {
        body(call);
        return 0;
    } catch (const std::exception &error) {
        return heddle_fail(HEDDLE_FAILED, "%s", error.what());
    }
}

constexpr heddle_codelet on_cpu(const char *name, heddle_body body)
{
    heddle_codelet codelet = HEDDLE_CODELET();
    codelet.name = name;
    codelet.cpu = body;
    return codelet;
}

void scan_cpu(heddle_call *call)
{
    Doubles tile(call, 0);
    std::partial_sum(tile.begin, tile.end, tile.begin);
}

void carry_cpu(heddle_call *call)
{
    Doubles before(call, 0), tile(call, 1);
    for (double *x = tile.begin; x != tile.end; x++)
        *x += before.end[-1];
}

constexpr heddle_codelet scan = on_cpu("scan", guarded<scan_cpu>),
                         carry = on_cpu("carry", guarded<carry_cpu>);

} // namespace

int main()
{
    constexpr size_t tiles = 10, length = 1000;
    std::vector<double> values(tiles * length, 1.0);

    heddle_runtime *rt = nullptr;
    if (heddle_start(&rt, nullptr)) {
        std::fprintf(stderr, "%s\n", heddle_error());
        return 1;
    }
    heddle_data all = heddle_vector(rt, values.data(), values.size(), sizeof(double));
    heddle_partition(rt, all, length, 0, 0);
    for (size_t i = 0; i < tiles; i++) {
        heddle_data tile = heddle_tile(rt, all, i, 0, 0);
        HEDDLE_SUBMIT(rt, &scan, heddle_update(tile));
        if (i > 0)
            HEDDLE_SUBMIT(rt, &carry, heddle_read(heddle_tile(rt, all, i - 1, 0, 0)), heddle_update(tile));
    }
    if (heddle_stop(rt)) {
        std::fprintf(stderr, "%s\n", heddle_error());
        return 1;
    }
    std::printf("sum %.0f\n", values.back());
    return values.back() == tiles * length ? 0 : 1;
}
