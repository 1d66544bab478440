/* SplitMix64: seeded numbers, and a mixer for hashes. */
#ifndef HD_RANDOM_H
#define HD_RANDOM_H

#include <math.h>
#include <stdint.h>

static inline uint64_t hd_mix(uint64_t x)
{
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9U;
    x = (x ^ (x >> 27)) * 0x94d049bb133111ebU;
    return x ^ (x >> 31);
}

static inline uint64_t hd_random(uint64_t *state)
{
    return hd_mix(*state += 0x9e3779b97f4a7c15U);
}

/* In [0, 1). */
static inline double hd_random_unit(uint64_t *state)
{
    return (double)(hd_random(state) >> 11) * 0x1p-53;
}

/* A log-normal factor with a mean of 1 and a standard deviation of `spread`, by Box and Muller's method. */
static inline double hd_log_normal(uint64_t state, double spread)
{
    double radius = sqrt(-2 * log1p(-hd_random_unit(&state)));
    double normal = radius * cos(2 * M_PI * hd_random_unit(&state));
    double variance = log1p(spread * spread);
    return exp(sqrt(variance) * normal - variance / 2);
}

#endif
