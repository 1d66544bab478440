/* Time in seconds, real or virtual. */
#ifndef HD_CLOCK_H
#define HD_CLOCK_H

#include "base/sync.h"

#include <stdbool.h>
#include <time.h>

typedef struct hd_clock {
    bool simulated;
    double origin; /* the real time of the start */
    /* Written by the thread that drives a simulation, and read by any that submits. */
    _Atomic double virtual_now;
} hd_clock;

static inline double hd_real_time(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static inline double hd_clock_now(const hd_clock *clock)
{
    return clock->simulated ? hd_load(clock->virtual_now, relaxed) : hd_real_time() - clock->origin;
}

#endif
