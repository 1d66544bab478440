/* Programs as a user first writes them: memory from malloc(), textbook loops and default options. */
#ifndef BENCH_PLAIN_H
#define BENCH_PLAIN_H

#include <cuda_runtime_api.h>
#include <heddle.h>

enum { ROUNDS = 4 };

typedef struct request {
    size_t size, tile;
    bool pin, prioritise;
} request;

typedef struct outcome {
    double figures[ROUNDS]; /* in the workload's unit */
    double yardstick;       /* likewise, or 0 if it could not be measured */
    uint64_t bytes_held;    /* the most that Heddle held on devices after a round, if the workload tells */
} outcome;

/* Gives 0, or a status with heddle_error() set. A wrong result is a failure. */
typedef int workload(heddle_runtime *rt, const request *asked, outcome *result);
workload run_stream, run_cholesky, run_ragged, run_mlp, run_turns, run_acquire, run_small;

/* Calls `round` ROUNDS times, and stores each time in units of `seconds`. */
typedef int round_function(void *state, int number);
int time_rounds(round_function *round, void *state, double seconds, double figures[ROUNDS]);
/* The first round also loads libraries, allocates and learns, so this leaves it out. It reorders the rest. */
double settled(double figures[ROUNDS]);
/* The settled time of rounds that use CUDA alone, or 0 if one gives other than 0. */
double time_yardstick(round_function *round, void *state, double seconds);

/* Acquires a datum, and fails unless it begins with that number. */
int expect_first(heddle_runtime *rt, heddle_data data, double expected);

/* Bytes a second each way, when the cores stage half of an array to the GPU and half from it, with
 * CUDA alone. It overwrites the array. */
double staged_two_way_rate(void *array, size_t bytes);

/* x += 1, x = 1, and x += y as far as both reach: as launches, and as codelets with only a CUDA body. */
int launch_increment(double *x, size_t count, cudaStream_t stream);
int launch_set_to_one(double *x, size_t count, cudaStream_t stream);
int launch_accumulate(double *x, size_t count, const double *y, size_t y_count, cudaStream_t stream);
extern const heddle_codelet increment, set_to_one, accumulate;

#endif
