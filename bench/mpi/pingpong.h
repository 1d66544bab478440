/* A counter that rank 0 owns is incremented by a task on rank 1, then by one on rank 0, and so on. */
#ifndef BENCH_MPI_PINGPONG_H
#define BENCH_MPI_PINGPONG_H

#include "timing.h"

#include <stdint.h>
#include <stdio.h>

enum { TRIPS = 1000, GAMES = 5 };

/* The median seconds for one way. `play` submits TRIPS round trips and waits for all ranks. */
static inline double time_trips(void (*play)(void *user), void *user)
{
    double seconds[GAMES];
    for (int game = 0; game < GAMES; game++) {
        double start = bench_now();
        play(user);
        seconds[game] = (bench_now() - start) / (2 * TRIPS);
    }
    return bench_median(seconds, GAMES);
}

static inline int report_trips(double seconds, int64_t count)
{
    printf("{\"microseconds\": %.2f}\n", seconds * 1e6);
    return count != (int64_t)2 * TRIPS * GAMES;
}

#endif
