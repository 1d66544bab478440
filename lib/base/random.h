/* SplitMix64: seeded numbers, and a mixer for hashes. */
#ifndef HD_RANDOM_H
#define HD_RANDOM_H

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

#endif
