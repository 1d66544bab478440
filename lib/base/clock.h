/* Time in seconds, real or virtual. */
#ifndef HD_CLOCK_H
#define HD_CLOCK_H

#include <stdbool.h>
#include <time.h>

typedef struct hd_clock {
    bool simulated;
    double origin;      /* the real time of the start */
    double virtual_now; /* only the thread that drives a simulation touches it */
} hd_clock;

static inline double hd_real_time(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static inline double hd_clock_now(const hd_clock *clock)
{
    return clock->simulated ? clock->virtual_now : hd_real_time() - clock->origin;
}

#endif
