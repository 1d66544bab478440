// Prefix sums of a vector, tile by tile. The tiles' own sums run in parallel, and a chain carries them along.
#include <heddle.hpp>

#include <cstdio>
#include <numeric>
#include <vector>

int main()
try {
    constexpr size_t tiles = 10, length = 1000;
    std::vector<double> values(tiles * length, 1.0);

    heddle::runtime rt;
    heddle::vector<double> all(rt, values);
    all.partition(length);
    auto scan = [](heddle::view<double> tile) { std::partial_sum(tile.begin(), tile.end(), tile.begin()); };
    auto carry = [](heddle::view<const double> before, heddle::view<double> tile) {
        for (double &x : tile)
            x += before[before.size() - 1];
    };
    for (size_t i = 0; i < tiles; i++) {
        rt.submit("scan", scan, update(all.tile(i)));
        if (i > 0)
            rt.submit("carry", carry, read(all.tile(i - 1)), update(all.tile(i)));
    }
    rt.wait(); // throws what a body threw

    std::printf("sum %.0f\n", values.back());
    return values.back() == tiles * length ? 0 : 1;
} catch (const std::exception &error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
