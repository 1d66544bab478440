/* One pass of a kernel over a large array, timed from registering to unregistering. */
#include "plain.h"

#include "timing.h"

static int pass(heddle_runtime *rt, double *x, size_t count, size_t tile)
{
    heddle_data whole = heddle_vector(rt, x, count, sizeof *x);
    heddle_partition(rt, whole, tile, 1, 0);
    for (size_t i = 0; i * tile < count; i++)
        HEDDLE_SUBMIT(rt, &increment, heddle_update(heddle_tile(rt, whole, i, 0, 0)));
    int status = heddle_unregister(rt, whole);
    return status ? status : heddle_wait_in_place(rt); /* which reports any call that was refused */
}

int run_stream(heddle_runtime *rt, const request *asked, outcome *result)
{
    size_t bytes = asked->size << 30, tile_bytes = asked->tile << 20;
    size_t count = bytes / sizeof(double), wrong = 0;
    double *x = malloc(bytes);
    if (!x)
        return heddle_fail(HEDDLE_NO_MEMORY, "there is no room for the array");
#pragma omp parallel for
    for (size_t i = 0; i < count; i++)
        x[i] = (double)i;
    int status = 0;
    for (int round = 0; round < ROUNDS && !status; round++) {
        double start = bench_now();
        status = pass(rt, x, count, tile_bytes / sizeof *x);
        result->figures[round] = (double)bytes / 1e9 / (bench_now() - start);
    }
#pragma omp parallel for reduction(+ : wrong)
    for (size_t i = 0; i < count; i++)
        wrong += x[i] != (double)(i + ROUNDS);
    if (!status && wrong)
        status = heddle_fail(HEDDLE_FAILED, "%zu elements are wrong", wrong);
    result->yardstick = status ? 0 : staged_two_way_rate(x, bytes) / 1e9;
    free(x);
    return status;
}
