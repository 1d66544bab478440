/* The command's seeded random numbers: SplitMix64 without its last step, which mends only the low bits. Use
 * the high ones. */
#ifndef TOOLS_RANDOM_H
#define TOOLS_RANDOM_H

#include <stdint.h>

#define RANDOM_STRIDE UINT64_C(0x9e3779b97f4a7c15)

static inline uint64_t random_start(uint64_t seed)
{
    return seed * UINT64_C(0xd1b54a32d192ed03);
}

static inline uint64_t random_next(uint64_t *state)
{
    uint64_t bits = *state += RANDOM_STRIDE;
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    return (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
}

/* Number `index` of a seed's sequence, from 0. */
static inline uint64_t random_bits(uint64_t seed, uint64_t index)
{
    uint64_t state = random_start(seed) + index * RANDOM_STRIDE;
    return random_next(&state);
}

#endif
