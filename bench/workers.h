/* A runtime that quietly starts fewer workers than were asked for would be measured on a smaller machine. */
#ifndef BENCH_WORKERS_H
#define BENCH_WORKERS_H

#include <stdio.h>
#include <stdlib.h>

static inline void bench_require_workers(const char *runtime, long started, long asked)
{
    if (started >= asked)
        return;
    fprintf(stderr, "%s started %ld workers, where %ld were asked for, so it is not measured\n", runtime,
            started, asked);
    exit(EXIT_FAILURE);
}

#ifdef _OPENMP
#include <omp.h>

/* OMP_THREAD_LIMIT and OMP_DYNAMIC shrink a team without a word. */
static inline void bench_require_openmp_team(int threads)
{
    int started = 0;
#pragma omp parallel num_threads(threads)
#pragma omp single
    started = omp_get_num_threads();
    bench_require_workers("OpenMP", started, threads);
}
#endif

#endif
