#include "yardsticks.h"

#include "app.h"
#include "timing.h"

#include <cublas_v2.h>
#include <cuda_runtime_api.h>
#include <cusolverDn.h>
#include <math.h>
#include <string.h>
#include <sys/mman.h>

enum { CHUNK = 2 << 20, PATTERN = 3000017 };

static void touch(void *memory, size_t chunk, size_t thread)
{
    (void)thread;
    memset((char *)memory + chunk * CHUNK, 0, CHUNK);
}

void *pinned_memory(size_t bytes)
{
    int devices = 0;
    if (cudaGetDeviceCount(&devices) || !devices)
        return NULL;
    size_t chunks = bytes / CHUNK + 1;
    void *memory = mmap(NULL, chunks * CHUNK, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return NULL;
    madvise(memory, chunks * CHUNK, MADV_HUGEPAGE);
    app_parallel(chunks, touch, memory);
    if (cudaHostRegister(memory, chunks * CHUNK, cudaHostRegisterPortable) == cudaSuccess)
        return memory;
    munmap(memory, chunks * CHUNK);
    return NULL;
}

/* Repeats a long run of random numbers. Zeros would draw less power, and so run at a higher clock. */
static bool fill_random(double *device, size_t count)
{
    static double pattern[PATTERN];
    size_t done = count < PATTERN ? count : PATTERN;
    for (size_t i = 0; i < done; i++)
        pattern[i] = app_random(1, i);
    bool failed = cudaMemcpy(device, pattern, done * sizeof *device, cudaMemcpyHostToDevice);
    for (size_t more; done < count && !failed; done += more) {
        more = done < count - done ? done : count - done;
        failed = cudaMemcpy(device + done, device, more * sizeof *device, cudaMemcpyDeviceToDevice);
    }
    return !failed;
}

static bool fill_definite(double *device, size_t order)
{
    double *diagonal = malloc(order * sizeof *diagonal);
    for (size_t i = 0; diagonal && i < order; i++)
        diagonal[i] = (double)order;
    bool filled = diagonal && fill_random(device, order * order) &&
                  !cudaMemcpy2D(device, (order + 1) * sizeof *device, diagonal, sizeof *device,
                                sizeof *device, order, cudaMemcpyHostToDevice);
    free(diagonal);
    return filled;
}

static double synchronised_now(void)
{
    return cudaDeviceSynchronize() ? NAN : bench_now();
}

/* The shortest time, or 0. The workspace ends with a word for the verdict, and then the pivots. */
static double time_factorisation(int order, bool pivots)
{
    size_t n = (size_t)order;
    double *a = NULL, *workspace = NULL, best = INFINITY;
    int words = 0, info = 0;
    cusolverDnHandle_t solver = NULL;
    bool failed =
        cudaMalloc((void **)&a, n * n * sizeof *a) || cusolverDnCreate(&solver) ||
        (pivots ? cusolverDnDgetrf_bufferSize(solver, order, order, a, order, &words)
                : cusolverDnDpotrf_bufferSize(solver, CUBLAS_FILL_MODE_LOWER, order, a, order, &words)) ||
        cudaMalloc((void **)&workspace, ((size_t)words + 1 + n) * sizeof *a);
    for (int run = 0; run < 3 && !failed; run++) {
        int *device_info = (int *)(workspace + words);
        failed = !(pivots ? fill_random(a, n * n) : fill_definite(a, n));
        double start = synchronised_now();
        failed = failed || (pivots ? cusolverDnDgetrf(solver, order, order, a, order, workspace,
                                                      device_info + 1, device_info)
                                   : cusolverDnDpotrf(solver, CUBLAS_FILL_MODE_LOWER, order, a, order,
                                                      workspace, words, device_info));
        best = fmin(best, synchronised_now() - start);
        failed = failed || cudaMemcpy(&info, device_info, sizeof info, cudaMemcpyDeviceToHost) || info;
    }
    if (solver)
        cusolverDnDestroy(solver);
    cudaFree(workspace);
    cudaFree(a);
    return failed ? 0 : best;
}

double resident_potrf(int order)
{
    double seconds = time_factorisation(order, false);
    return seconds > 0 ? pow(order, 3) / 3 / seconds : 0;
}

double resident_getrf(int order)
{
    double seconds = time_factorisation(order, true);
    return seconds > 0 ? 2 * pow(order, 3) / 3 / seconds : 0;
}

double resident_gemm(int order)
{
    const size_t count = (size_t)order * (size_t)order;
    const double one = 1, zero = 0;
    double *a = NULL, best = INFINITY;
    cublasHandle_t blas = NULL;
    bool failed =
        cudaMalloc((void **)&a, 3 * count * sizeof *a) || cublasCreate(&blas) || !fill_random(a, 2 * count);
    for (int run = 0; run < (order > 16384 ? 2 : 4) && !failed; run++) {
        double start = synchronised_now();
        failed = cublasDgemm(blas, CUBLAS_OP_N, CUBLAS_OP_N, order, order, order, &one, a, order, a + count,
                             order, &zero, a + 2 * count, order);
        best = fmin(best, synchronised_now() - start);
    }
    if (blas)
        cublasDestroy(blas);
    cudaFree(a);
    return failed ? 0 : 2 * pow(order, 3) / best;
}
