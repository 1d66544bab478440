/* Layers of a product and a bias. Each result is a new temporary, as in a tensor library. */
#include "plain.h"

#include <cublas_v2.h>
#include <heddle/cuda.h>
#include <stdlib.h>

enum { LAYERS = 5000 };

static int multiply(cublasHandle_t blas, size_t width, const double *weights, const double *x, double *y)
{
    const double one = 1, zero = 0;
    int n = (int)width;
    return (int)cublasDgemm(blas, CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &one, weights, n, x, n, &zero, y, n);
}

static void close_blas(void *blas)
{
    cublasDestroy(blas);
}

static int open_blas_on(cudaStream_t stream, cublasHandle_t *blas)
{
    return cublasCreate(blas) || cublasSetStream(*blas, stream);
}

static int open_blas(heddle_call *call, void **value)
{
    cublasHandle_t blas = NULL;
    int failed = open_blas_on(heddle_cuda_stream(call), &blas);
    *value = blas;
    return failed ? heddle_fail(HEDDLE_FAILED, "cuBLAS cannot be set up") : 0;
}

static int product_on_gpu(heddle_call *call)
{
    static const heddle_state state = HEDDLE_STATE(.create = open_blas, .destroy = close_blas);
    cublasHandle_t blas = heddle_lane_state(call, &state);
    heddle_view y = heddle_view_of(call, 0);
    return !blas || multiply(blas, y.rows, heddle_view_of(call, 1).ptr, heddle_view_of(call, 2).ptr, y.ptr);
}

static const heddle_codelet product = HEDDLE_CODELET(.name = "product", .cuda = product_on_gpu);

typedef struct network {
    size_t width;
    heddle_runtime *rt;
    heddle_data weights;
    cudaStream_t stream;
    cublasHandle_t blas;
    double *on_gpu; /* for CUDA alone: the weights, and two results in turn */
} network;

static int with_heddle(void *state, int round)
{
    (void)round;
    const network *self = state;
    heddle_runtime *rt = self->rt;
    heddle_data x = heddle_matrix(rt, NULL, self->width, self->width, 0, sizeof(double));
    HEDDLE_SUBMIT(rt, &set_to_one, heddle_write(x));
    for (int layer = 0; layer < LAYERS; layer++) {
        heddle_data y = heddle_matrix(rt, NULL, self->width, self->width, 0, sizeof(double));
        HEDDLE_SUBMIT(rt, &product, heddle_write(y), heddle_read(self->weights), heddle_read(x));
        HEDDLE_SUBMIT(rt, &increment, heddle_update(y));
        heddle_unregister_async(rt, x);
        x = y;
    }
    int status = expect_first(rt, x, 1 + LAYERS);
    heddle_unregister_async(rt, x);
    return status ? status : heddle_wait_in_place(rt);
}

static int on_one_stream(void *state, int round)
{
    (void)round;
    const network *self = state;
    size_t count = self->width * self->width;
    double *results[] = {self->on_gpu + count, self->on_gpu + 2 * count};
    int failed = launch_set_to_one(results[0], count, self->stream);
    for (int layer = 0; layer < LAYERS && !failed; layer++) {
        double *x = results[layer % 2], *y = results[1 - layer % 2];
        failed =
            multiply(self->blas, self->width, self->on_gpu, x, y) || launch_increment(y, count, self->stream);
    }
    return failed || cudaStreamSynchronize(self->stream);
}

int run_mlp(heddle_runtime *rt, const request *asked, outcome *result)
{
    size_t width = asked->size, bytes = width * width * sizeof(double);
    double *identity = calloc(1, bytes);
    if (!identity)
        return heddle_fail(HEDDLE_NO_MEMORY, "there is no room for the weights");
    for (size_t i = 0; i < width; i++)
        identity[i + i * width] = 1;
    network self = {width, rt, .weights = heddle_matrix(rt, identity, width, width, 0, sizeof *identity)};
    int status = time_rounds(with_heddle, &self, LAYERS * 1e-6, result->figures);
    heddle_unregister(rt, self.weights);
    if (!status && !cudaStreamCreate(&self.stream)) {
        if (!open_blas_on(self.stream, &self.blas) && !cudaMalloc((void **)&self.on_gpu, 3 * bytes) &&
            !cudaMemcpy(self.on_gpu, identity, bytes, cudaMemcpyHostToDevice))
            result->yardstick = time_yardstick(on_one_stream, &self, LAYERS * 1e-6);
        if (self.blas)
            close_blas(self.blas);
        cudaFree(self.on_gpu);
        cudaStreamDestroy(self.stream);
    }
    free(identity);
    return status;
}
