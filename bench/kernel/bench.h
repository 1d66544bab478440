/* What the parts of the kernel benchmark share. */
#ifndef BENCH_KERNEL_BENCH_H
#define BENCH_KERNEL_BENCH_H

#include <heddle/kernel.h>

/* Exits with Heddle's message unless the status is 0. */
void must(int status);
void *must_allocate(size_t bytes);

/* One side of a comparison: `run` does the work `repeats` times and returns once it has ended. */
typedef struct side {
    void (*run)(void *user, int repeats);
    void *user;
} side;

/* The median seconds for one repeat of each side. They take turns, after a warm-up. */
void time_sides(const side *sides, double *seconds, int count, int repeats);

/* Prints both rates in GB/s, and their ratio. */
void report(const char *what, const char *peer, double bytes, double own_seconds, double peer_seconds);

/* The same task again and again on one worker. */
typedef struct series {
    heddle_runtime *rt;
    const heddle_codelet *codelet;
    heddle_arg args[4];
} series;
void run_series(void *user, int repeats);

/* axpy over a vector, or a 7-point stencil over the inside of a block. */
typedef struct problem {
    bool stencil;
    size_t rows, cols, layers;
    double *x, *y;
} problem;

/* Registers the problem's arrays, which lie in the worker's memory. close_series() gives them back. */
series open_series(heddle_runtime *rt, int worker, const problem *work);
void close_series(const series *tasks);
size_t problem_bytes(const problem *work); /* of one array */
double problem_traffic(const problem *work);

/* loops.c */
void run_plain_loops(void *work, int repeats);

/* card.c */
void bench_card(heddle_runtime *rt, int worker, size_t fft_mib);

#endif
