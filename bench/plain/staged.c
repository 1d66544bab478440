/* The limit for pageable memory. Each thread has two pinned buffers, and copies with one while the other
 * crosses the link. */
#include "plain.h"

#include "timing.h"

#include <cuda_runtime_api.h>
#include <math.h>
#include <omp.h>
#include <string.h>

enum { PIECE = 4 << 20, RUNS = 3 };

typedef struct carrier {
    char *host, *device; /* its first piece at each end */
    size_t pieces, stride;
    char *buffers[2];
    cudaStream_t streams[2];
} carrier;

static bool carry_in(const carrier *c)
{
    bool failed = false;
    for (size_t i = 0; i < c->pieces; i++) {
        failed |= cudaStreamSynchronize(c->streams[i % 2]);
        memcpy(c->buffers[i % 2], c->host + i * c->stride, PIECE);
        failed |= cudaMemcpyAsync(c->device + i * c->stride, c->buffers[i % 2], PIECE, cudaMemcpyHostToDevice,
                                  c->streams[i % 2]);
    }
    return !failed && !cudaStreamSynchronize(c->streams[0]) && !cudaStreamSynchronize(c->streams[1]);
}

static bool carry_out(const carrier *c)
{
    bool failed = false;
    for (size_t i = 0; i <= c->pieces; i++) {
        if (i < c->pieces)
            failed |= cudaMemcpyAsync(c->buffers[i % 2], c->device + i * c->stride, PIECE,
                                      cudaMemcpyDeviceToHost, c->streams[i % 2]);
        if (i > 0) {
            failed |= cudaStreamSynchronize(c->streams[(i - 1) % 2]);
            memcpy(c->host + (i - 1) * c->stride, c->buffers[(i - 1) % 2], PIECE);
        }
    }
    return !failed;
}

/* Even threads carry inward and odd ones outward. Gives the rate, or 0. */
static double run_once(char *array, char *device, char *pinned, size_t bytes, int threads)
{
    size_t stride = (size_t)threads * PIECE, pieces = bytes / stride;
    double start = 0, end = 0;
    bool worked = true;
#pragma omp parallel num_threads(threads) reduction(&& : worked)
    {
        size_t first = (size_t)omp_get_thread_num() * PIECE;
        carrier c = {
            array + first, device + first, pieces, stride, {pinned + 2 * first, pinned + 2 * first + PIECE},
            {NULL}};
        worked = omp_get_num_threads() == threads && !cudaStreamCreate(&c.streams[0]) &&
                 !cudaStreamCreate(&c.streams[1]);
#pragma omp barrier
#pragma omp single
        start = bench_now();
        worked = worked && (omp_get_thread_num() % 2 ? carry_out(&c) : carry_in(&c));
#pragma omp barrier
#pragma omp single
        end = bench_now();
        for (int i = 0; i < 2 && c.streams[i]; i++)
            cudaStreamDestroy(c.streams[i]);
    }
    return worked ? (double)(pieces * stride) / 2 / (end - start) : 0;
}

double staged_two_way_rate(void *array, size_t bytes)
{
    int pairs =
        omp_get_num_procs() > 3 ? (omp_get_num_procs() - 1) / 2 : 1; /* Heddle too leaves out a core */
    void *device = NULL, *pinned = NULL;
    double best = 0;
    if (!cudaMalloc(&device, bytes) && !cudaMallocHost(&pinned, (size_t)pairs * 4 * PIECE))
        for (int run = 0; run < RUNS; run++)
            best = fmax(best, run_once(array, device, pinned, bytes, 2 * pairs));
    cudaFreeHost(pinned);
    cudaFree(device);
    return best;
}
