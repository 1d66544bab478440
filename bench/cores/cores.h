/* What the benchmarks of this folder share. */
#ifndef BENCH_CORES_H
#define BENCH_CORES_H

#include "timing.h"

#include <heddle.h>
#include <stdio.h>

static inline void require(int status)
{
    if (status) {
        fprintf(stderr, "heddle: %s\n", heddle_error());
        exit(EXIT_FAILURE);
    }
}

/* A runtime with every core, none of them set aside to feed a device. */
static inline heddle_runtime *start_on_cores(void)
{
    heddle_runtime *rt;
    require(heddle_start(&rt, "cuda=0 opencl=0"));
    return rt;
}

/* The argument `index`, which is a number from 1 to `most`, or `fallback` if there are not that many. */
static inline long size_argument(int argc, char **argv, int index, long fallback, long most)
{
    if (index >= argc)
        return fallback;
    char *end;
    long size = strtol(argv[index], &end, 10);
    if (*end || size < 1 || size > most) {
        fprintf(stderr, "%s: '%s' is not a number from 1 to %ld\n", argv[0], argv[index], most);
        exit(2);
    }
    return size;
}

#endif
