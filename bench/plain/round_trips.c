/* One number goes to and fro. In `turns` a core and the GPU add to it in turn. In `acquire` the GPU adds to
 * it, and the program reads it each time. */
#include "plain.h"

enum { STEPS = 4000 };

static int increment_on_cpu(heddle_call *call)
{
    *(double *)heddle_view_of(call, 0).ptr += 1;
    return 0;
}

static const heddle_codelet increment_on_a_core =
    HEDDLE_CODELET(.name = "increment on a core", .cpu = increment_on_cpu);

typedef struct counter {
    bool takes_turns;
    heddle_runtime *rt;
    heddle_data data;
    cudaStream_t stream;
    double *pinned, *on_gpu;
} counter;

static int with_heddle(void *state, int round)
{
    const counter *self = state;
    int status = 0;
    for (int step = 1; step <= STEPS && !status; step++) {
        HEDDLE_SUBMIT(self->rt, &increment, heddle_update(self->data));
        if (self->takes_turns)
            status = HEDDLE_SUBMIT(self->rt, &increment_on_a_core, heddle_update(self->data));
        else
            status = expect_first(self->rt, self->data, round * STEPS + step);
    }
    return status ? status : heddle_wait_in_place(self->rt);
}

static int on_one_stream(void *state, int round)
{
    (void)round;
    const counter *self = state;
    for (int step = 0; step < STEPS; step++) {
        if (self->takes_turns &&
            cudaMemcpyAsync(self->on_gpu, self->pinned, sizeof(double), cudaMemcpyHostToDevice, self->stream))
            return 1;
        if (launch_increment(self->on_gpu, 1, self->stream) ||
            cudaMemcpyAsync(self->pinned, self->on_gpu, sizeof(double), cudaMemcpyDeviceToHost,
                            self->stream) ||
            cudaStreamSynchronize(self->stream))
            return 1;
        *self->pinned += self->takes_turns;
    }
    return 0;
}

static int run_round_trips(heddle_runtime *rt, bool takes_turns, outcome *result)
{
    double number = 0;
    counter self = {takes_turns, rt, .data = heddle_vector(rt, &number, 1, sizeof number)};
    int status = time_rounds(with_heddle, &self, STEPS * 1e-6, result->figures);
    if (!status)
        status = expect_first(rt, self.data, ROUNDS * STEPS * (1 + takes_turns));
    heddle_unregister(rt, self.data);
    if (status || cudaStreamCreate(&self.stream))
        return status;
    if (!cudaMalloc((void **)&self.on_gpu, sizeof number) &&
        !cudaMallocHost((void **)&self.pinned, sizeof number))
        result->yardstick = time_yardstick(on_one_stream, &self, STEPS * 1e-6);
    cudaFree(self.on_gpu);
    cudaFreeHost(self.pinned);
    cudaStreamDestroy(self.stream);
    return 0;
}

int run_turns(heddle_runtime *rt, const request *asked, outcome *result)
{
    (void)asked;
    return run_round_trips(rt, true, result);
}

int run_acquire(heddle_runtime *rt, const request *asked, outcome *result)
{
    (void)asked;
    return run_round_trips(rt, false, result);
}
