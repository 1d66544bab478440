/* The lines that need a CUDA device. Heddle works on the same device arrays as its peer. */
#include "bench.h"
#include "transform.h"

#include <cuda_runtime_api.h>
#include <cufft.h>
#include <heddle/cuda.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* by_hand.cu */
void launch_axpy(unsigned block, size_t count, const double *x, double *y);
void launch_stencil(const unsigned block[2], const size_t shape[3], const double *x, double *y);

enum {
    SIGNAL_BYTES = TRANSFORM_LENGTH * sizeof(point),
    TILE_SIGNALS = 1024,
    TILE_BYTES = TILE_SIGNALS * SIGNAL_BYTES
};

#define MUST(call) must_succeed((int)(call), #call)

static void must_succeed(int result, const char *call)
{
    if (result) {
        fprintf(stderr, "%s gave %d\n", call, result);
        exit(EXIT_FAILURE);
    }
}

static void *device_zeros(size_t bytes)
{
    void *memory;
    MUST(cudaMalloc(&memory, bytes));
    MUST(cudaMemset(memory, 0, bytes));
    MUST(cudaDeviceSynchronize());
    return memory;
}

typedef struct by_hand {
    const problem *work;
    unsigned block[2];
} by_hand;

static void run_by_hand(void *user, int repeats)
{
    const by_hand *launch = user;
    const problem *work = launch->work;
    for (int i = 0; i < repeats; i++) {
        if (work->stencil)
            launch_stencil(launch->block, (size_t[]){work->rows, work->cols, work->layers}, work->x, work->y);
        else
            launch_axpy(launch->block[0] * launch->block[1], work->rows, work->x, work->y);
    }
    MUST(cudaGetLastError());
    MUST(cudaDeviceSynchronize());
}

static void print_build(const heddle_codelet *codelet, int worker)
{
    heddle_kernel_info info = HEDDLE_KERNEL_INFO();
    must(heddle_kernel_describe(codelet, worker, &info));
    printf("    groups of %zu x %zu x %zu, %zu registers, occupancy %.2f\n", info.group[0], info.group[1],
           info.group[2], info.registers, info.occupancy);
}

/* The peer is shown at the best of its block shapes. */
static void bench_against_cuda(heddle_runtime *rt, int worker, const char *what, problem work)
{
    enum { SHAPES = 6 };
    work.x = device_zeros(problem_bytes(&work));
    work.y = device_zeros(problem_bytes(&work));
    series tasks = open_series(rt, worker, &work);
    by_hand peers[SHAPES] = {{&work, {128, 1}}, {&work, {256, 1}}, {&work, {128, 2}},
                             {&work, {32, 8}},  {&work, {128, 4}}, {&work, {256, 4}}};
    side sides[1 + SHAPES] = {{run_series, &tasks}};
    for (int i = 0; i < SHAPES; i++)
        sides[1 + i] = (side){run_by_hand, &peers[i]};
    double seconds[1 + SHAPES], best = INFINITY;
    time_sides(sides, seconds, 1 + SHAPES, 40);
    for (int i = 1; i <= SHAPES; i++)
        best = fmin(best, seconds[i]);
    report(what, "CUDA by hand", problem_traffic(&work), seconds[0], best);
    print_build(tasks.codelet, worker);
    close_series(&tasks);
    MUST(cudaFree(work.x));
    MUST(cudaFree(work.y));
}

typedef struct library_fft {
    cufftHandle plan;
    cufftComplex *signals;
} library_fft;

static void run_cufft(void *user, int repeats)
{
    const library_fft *fft = user;
    for (int i = 0; i < repeats; i++)
        MUST(cufftExecC2C(fft->plan, fft->signals, fft->signals, CUFFT_FORWARD));
    MUST(cudaDeviceSynchronize());
}

static void bench_resident_fft(const transform *fft, int worker)
{
    enum { SIGNALS = 1 << 17 };
    size_t bytes = (size_t)SIGNALS * SIGNAL_BYTES;
    library_fft peer = {.signals = device_zeros(bytes)};
    MUST(cufftPlan1d(&peer.plan, TRANSFORM_LENGTH, CUFFT_C2C, SIGNALS));
    heddle_data signals = heddle_register(fft->rt, heddle_worker_at(fft->rt, worker)->memory,
                                          (heddle_view){.ptr = peer.signals,
                                                        .element_size = sizeof(point),
                                                        .rows = TRANSFORM_LENGTH,
                                                        .cols = SIGNALS,
                                                        .layers = 1});
    series tasks = {
        fft->rt, fft->codelet, {heddle_update(signals), heddle_read(fft->roots), heddle_on_worker(worker)}};
    double seconds[2];
    time_sides((side[]){{run_series, &tasks}, {run_cufft, &peer}}, seconds, 2, 10);
    report("fft, 1 GiB resident", "cuFFT", 2.0 * (double)bytes, seconds[0], seconds[1]);
    print_build(fft->codelet, worker);
    must(heddle_unregister(fft->rt, signals));
    MUST(cufftDestroy(peer.plan));
    MUST(cudaFree(peer.signals));
}

typedef struct round_trip {
    const transform *fft;
    heddle_data signals;
    char *host, *device;
    size_t bytes;
    cudaStream_t in, out;
} round_trip;

/* Taking the signals for an update first leaves the device no valid copy from the last round. */
static void run_host_to_host(void *user, int repeats)
{
    const round_trip *trip = user;
    for (int i = 0; i < repeats; i++) {
        must(heddle_acquire(trip->fft->rt, heddle_update(trip->signals), NULL));
        must(heddle_release(trip->fft->rt, trip->signals));
        must(transform_and_fetch(trip->fft, trip->signals, trip->bytes / TILE_BYTES));
    }
}

/* The same bytes each way at once, with nothing to wait for. They are all zeros, so their order is no matter.
 */
static void run_link(void *user, int repeats)
{
    const round_trip *trip = user;
    size_t half = trip->bytes / 2;
    for (int i = 0; i < 2 * repeats; i++) {
        size_t first = i % 2 * half, second = half - first;
        MUST(cudaMemcpyAsync(trip->device + first, trip->host + first, half, cudaMemcpyHostToDevice,
                             trip->in));
        MUST(cudaMemcpyAsync(trip->host + second, trip->device + second, half, cudaMemcpyDeviceToHost,
                             trip->out));
    }
    MUST(cudaDeviceSynchronize());
}

static void bench_host_to_host(const transform *fft, size_t mib)
{
    round_trip trip = {.fft = fft, .bytes = (mib << 20) / TILE_BYTES * TILE_BYTES};
    MUST(cudaMallocHost((void **)&trip.host, trip.bytes));
    memset(trip.host, 0, trip.bytes);
    trip.device = device_zeros(trip.bytes);
    MUST(cudaStreamCreateWithFlags(&trip.in, cudaStreamNonBlocking));
    MUST(cudaStreamCreateWithFlags(&trip.out, cudaStreamNonBlocking));
    trip.signals =
        heddle_matrix(fft->rt, trip.host, TRANSFORM_LENGTH, trip.bytes / SIGNAL_BYTES, 0, sizeof(point));
    must(heddle_partition(fft->rt, trip.signals, 0, TILE_SIGNALS, 0));
    double seconds[2];
    time_sides((side[]){{run_host_to_host, &trip}, {run_link, &trip}}, seconds, 2, 1);
    uint64_t before = heddle_count(fft->rt, HEDDLE_BYTES_RECEIVED, HEDDLE_ALL);
    run_host_to_host(&trip, 1);
    uint64_t moved = heddle_count(fft->rt, HEDDLE_BYTES_RECEIVED, HEDDLE_ALL) - before;
    char what[64];
    snprintf(what, sizeof what, "fft, %zu MiB host to host", trip.bytes >> 20);
    report(what, "two-way link", 2.0 * (double)trip.bytes, seconds[0], seconds[1]);
    printf("    %.0f MiB moved in a round\n", (double)moved / 0x1p20);
    must(heddle_unregister(fft->rt, trip.signals));
    MUST(cudaStreamDestroy(trip.in));
    MUST(cudaStreamDestroy(trip.out));
    MUST(cudaFree(trip.device));
    MUST(cudaFreeHost(trip.host));
}

void bench_card(heddle_runtime *rt, int worker, size_t fft_mib)
{
    static transform fft; /* outlives the runtime */
    MUST(cudaSetDevice(heddle_cuda_device(rt, worker)));
    printf("%s\n", heddle_worker_at(rt, worker)->identity);
    bench_against_cuda(rt, worker, "axpy, 2^26", (problem){.rows = 1 << 26, .cols = 1, .layers = 1});
    bench_against_cuda(rt, worker, "stencil, 512x512x256",
                       (problem){.stencil = true, .rows = 512, .cols = 512, .layers = 256});
    must(transform_open(&fft, rt));
    bench_resident_fft(&fft, worker);
    bench_host_to_host(&fft, fft_mib);
}
