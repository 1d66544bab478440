/* What several workloads share. */
#include "plain.h"

#include "timing.h"

#include <heddle/cuda.h>

static int increment_on_gpu(heddle_call *call)
{
    heddle_view x = heddle_view_of(call, 0);
    return launch_increment(x.ptr, x.rows * x.cols, heddle_cuda_stream(call)) ? HEDDLE_FAILED : 0;
}

static int set_to_one_on_gpu(heddle_call *call)
{
    heddle_view x = heddle_view_of(call, 0);
    return launch_set_to_one(x.ptr, x.rows * x.cols, heddle_cuda_stream(call)) ? HEDDLE_FAILED : 0;
}

static int accumulate_on_gpu(heddle_call *call)
{
    heddle_view x = heddle_view_of(call, 0), y = heddle_view_of(call, 1);
    return launch_accumulate(x.ptr, x.rows, y.ptr, y.rows, heddle_cuda_stream(call)) ? HEDDLE_FAILED : 0;
}

const heddle_codelet increment = HEDDLE_CODELET(.name = "increment", .cuda = increment_on_gpu);
const heddle_codelet set_to_one = HEDDLE_CODELET(.name = "set to one", .cuda = set_to_one_on_gpu);
const heddle_codelet accumulate = HEDDLE_CODELET(.name = "accumulate", .cuda = accumulate_on_gpu);

int time_rounds(round_function *round, void *state, double seconds, double figures[ROUNDS])
{
    int status = 0;
    for (int number = 0; number < ROUNDS && !status; number++) {
        double start = bench_now();
        status = round(state, number);
        figures[number] = (bench_now() - start) / seconds;
    }
    return status;
}

double settled(double figures[ROUNDS])
{
    return bench_median(figures + 1, ROUNDS - 1);
}

double time_yardstick(round_function *round, void *state, double seconds)
{
    double figures[ROUNDS];
    return time_rounds(round, state, seconds, figures) ? 0 : settled(figures);
}

int expect_first(heddle_runtime *rt, heddle_data data, double expected)
{
    heddle_view view;
    int status = heddle_acquire(rt, heddle_read(data), &view);
    if (status)
        return status;
    double found = *(double *)view.ptr;
    status = heddle_release(rt, data);
    return found == expected ? status
                             : heddle_fail(HEDDLE_FAILED, "the result is %g, not %g", found, expected);
}
