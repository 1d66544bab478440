/* Sweeps of a tiny kernel over many separate vectors. */
#include "plain.h"

enum { VECTORS = 1000, LENGTH = 1024, SWEEPS = 50 };

typedef struct vectors {
    heddle_runtime *rt;
    heddle_data data[VECTORS];
    cudaStream_t stream;
    double *on_gpu;
} vectors;

static int with_heddle(void *state, int round)
{
    (void)round;
    const vectors *self = state;
    for (int sweep = 0; sweep < SWEEPS; sweep++)
        for (int i = 0; i < VECTORS; i++)
            HEDDLE_SUBMIT(self->rt, &increment, heddle_update(self->data[i]));
    return heddle_wait_in_place(self->rt);
}

static int on_one_stream(void *state, int round)
{
    (void)round;
    const vectors *self = state;
    for (int sweep = 0; sweep < SWEEPS; sweep++)
        for (size_t i = 0; i < VECTORS; i++)
            if (launch_increment(self->on_gpu + i * LENGTH, LENGTH, self->stream))
                return 1;
    return (int)cudaStreamSynchronize(self->stream);
}

int run_small(heddle_runtime *rt, const request *asked, outcome *result)
{
    (void)asked;
    static double x[VECTORS][LENGTH];
    vectors self = {.rt = rt};
    for (int i = 0; i < VECTORS; i++)
        self.data[i] = heddle_vector(rt, x[i], LENGTH, sizeof(double));
    int status = time_rounds(with_heddle, &self, VECTORS * SWEEPS * 1e-6, result->figures);
    for (int i = 0; i < VECTORS && !status; i++)
        if (!(status = heddle_unregister(rt, self.data[i])) && x[i][LENGTH - 1] != ROUNDS * SWEEPS)
            status = heddle_fail(HEDDLE_FAILED, "vector %d is wrong", i);
    if (status || cudaStreamCreate(&self.stream))
        return status;
    if (!cudaMalloc((void **)&self.on_gpu, sizeof x))
        result->yardstick = time_yardstick(on_one_stream, &self, VECTORS * SWEEPS * 1e-6);
    cudaFree(self.on_gpu);
    cudaStreamDestroy(self.stream);
    return 0;
}
