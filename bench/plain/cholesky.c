/* The right-looking factorisation of one matrix in LAPACK's layout, with one library call in each body. It
 * is timed from registering to unregistering. */
#include "plain.h"

#include "../dense/yardsticks.h"
#include "timing.h"

#include <cblas.h>
#include <cublas_v2.h>
#include <cuda_runtime_api.h>
#include <cusolverDn.h>
#include <heddle/cuda.h>
#include <lapacke.h>
#include <math.h>

enum { WORKSPACE = 1 << 22 }; /* doubles */

static const double one = 1, minus_one = -1;

typedef struct libraries {
    cublasHandle_t blas;
    cusolverDnHandle_t solver;
    double *workspace; /* and then a word for cuSOLVER's verdict */
} libraries;

static void close_libraries(void *value)
{
    libraries *lane = value;
    if (lane->blas)
        cublasDestroy(lane->blas);
    if (lane->solver)
        cusolverDnDestroy(lane->solver);
    cudaFree(lane->workspace);
    free(lane);
}

static int open_libraries(heddle_call *call, void **value)
{
    libraries *lane = *value = calloc(1, sizeof *lane);
    if (!lane)
        return HEDDLE_NO_MEMORY;
    if (!cublasCreate(&lane->blas) && !cublasSetStream(lane->blas, heddle_cuda_stream(call)) &&
        !cusolverDnCreate(&lane->solver) && !cusolverDnSetStream(lane->solver, heddle_cuda_stream(call)) &&
        !cudaMalloc((void **)&lane->workspace, (WORKSPACE + 1) * sizeof(double)))
        return 0;
    close_libraries(lane);
    return heddle_fail(HEDDLE_FAILED, "cuBLAS and cuSOLVER cannot be set up");
}

static libraries *libraries_of(heddle_call *call)
{
    static const heddle_state state = HEDDLE_STATE(.create = open_libraries, .destroy = close_libraries);
    return heddle_lane_state(call, &state);
}

typedef struct square {
    double *at;
    int n, ld;
} square;

static square tile_of(heddle_call *call, int index)
{
    heddle_view view = heddle_view_of(call, index);
    return (square){view.ptr, (int)view.rows, (int)view.ld};
}

static int potrf_on_cpu(heddle_call *call)
{
    square a = tile_of(call, 0);
    return LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'L', a.n, a.at, a.ld) != 0;
}

static int potrf_on_gpu(heddle_call *call)
{
    square a = tile_of(call, 0);
    libraries *lane = libraries_of(call);
    return !lane || cusolverDnDpotrf(lane->solver, CUBLAS_FILL_MODE_LOWER, a.n, a.at, a.ld, lane->workspace,
                                     WORKSPACE, (int *)(lane->workspace + WORKSPACE));
}

static int trsm_on_cpu(heddle_call *call)
{
    square b = tile_of(call, 0), l = tile_of(call, 1);
    cblas_dtrsm(CblasColMajor, CblasRight, CblasLower, CblasTrans, CblasNonUnit, b.n, b.n, 1, l.at, l.ld,
                b.at, b.ld);
    return 0;
}

static int trsm_on_gpu(heddle_call *call)
{
    square b = tile_of(call, 0), l = tile_of(call, 1);
    libraries *lane = libraries_of(call);
    return !lane || cublasDtrsm(lane->blas, CUBLAS_SIDE_RIGHT, CUBLAS_FILL_MODE_LOWER, CUBLAS_OP_T,
                                CUBLAS_DIAG_NON_UNIT, b.n, b.n, &one, l.at, l.ld, b.at, b.ld);
}

static int syrk_on_cpu(heddle_call *call)
{
    square c = tile_of(call, 0), a = tile_of(call, 1);
    cblas_dsyrk(CblasColMajor, CblasLower, CblasNoTrans, c.n, c.n, -1, a.at, a.ld, 1, c.at, c.ld);
    return 0;
}

static int syrk_on_gpu(heddle_call *call)
{
    square c = tile_of(call, 0), a = tile_of(call, 1);
    libraries *lane = libraries_of(call);
    return !lane || cublasDsyrk(lane->blas, CUBLAS_FILL_MODE_LOWER, CUBLAS_OP_N, c.n, c.n, &minus_one, a.at,
                                a.ld, &one, c.at, c.ld);
}

static int gemm_on_cpu(heddle_call *call)
{
    square c = tile_of(call, 0), a = tile_of(call, 1), b = tile_of(call, 2);
    cblas_dgemm(CblasColMajor, CblasNoTrans, CblasTrans, c.n, c.n, c.n, -1, a.at, a.ld, b.at, b.ld, 1, c.at,
                c.ld);
    return 0;
}

static int gemm_on_gpu(heddle_call *call)
{
    square c = tile_of(call, 0), a = tile_of(call, 1), b = tile_of(call, 2);
    libraries *lane = libraries_of(call);
    return !lane || cublasDgemm(lane->blas, CUBLAS_OP_N, CUBLAS_OP_T, c.n, c.n, c.n, &minus_one, a.at, a.ld,
                                b.at, b.ld, &one, c.at, c.ld);
}

static const heddle_codelet potrf =
    HEDDLE_CODELET(.name = "plain potrf", .cpu = potrf_on_cpu, .cuda = potrf_on_gpu);
static const heddle_codelet trsm =
    HEDDLE_CODELET(.name = "plain trsm", .cpu = trsm_on_cpu, .cuda = trsm_on_gpu);
static const heddle_codelet syrk =
    HEDDLE_CODELET(.name = "plain syrk", .cpu = syrk_on_cpu, .cuda = syrk_on_gpu);
static const heddle_codelet gemm =
    HEDDLE_CODELET(.name = "plain gemm", .cpu = gemm_on_cpu, .cuda = gemm_on_gpu);

/* With a `weight` of -1 the tasks nearest to the top left corner come first, and with 0 none does. */
static int factorise(heddle_runtime *rt, double *a, size_t order, size_t tile, int weight)
{
    heddle_data whole = heddle_matrix(rt, a, order, order, 0, sizeof *a);
    heddle_partition(rt, whole, tile, tile, 0);
#define A(i, j) heddle_tile(rt, whole, (size_t)(i), (size_t)(j), 0)
    for (int k = 0, tiles = (int)(order / tile); k < tiles; k++) {
        HEDDLE_SUBMIT(rt, &potrf, heddle_update(A(k, k)), heddle_priority(weight * 3 * k));
        for (int i = k + 1; i < tiles; i++)
            HEDDLE_SUBMIT(rt, &trsm, heddle_update(A(i, k)), heddle_read(A(k, k)),
                          heddle_priority(weight * (i + 2 * k)));
        for (int j = k + 1; j < tiles; j++) {
            HEDDLE_SUBMIT(rt, &syrk, heddle_update(A(j, j)), heddle_read(A(j, k)),
                          heddle_priority(weight * (2 * j + k)));
            for (int i = j + 1; i < tiles; i++)
                HEDDLE_SUBMIT(rt, &gemm, heddle_update(A(i, j)), heddle_read(A(i, k)), heddle_read(A(j, k)),
                              heddle_priority(weight * (i + j + k)));
        }
    }
    int status = heddle_unregister(rt, whole);
    return status ? status : heddle_wait_in_place(rt); /* which reports any call that was refused */
}

static double probe(size_t i)
{
    return (double)(1 + i % 7);
}

/* Fills the lower triangle of a definite matrix A, and gives x'Ax for the probe x. */
static double fill(double *a, size_t order)
{
    double form = 0;
#pragma omp parallel for schedule(dynamic, 16) reduction(+ : form)
    for (size_t j = 0; j < order; j++) {
        double *column = a + j * order, sum = 0;
        for (size_t i = j + 1; i < order; i++) {
            column[i] = (double)((i * 40503 + j * 9973) % 1021) / 1021 - 0.5;
            sum += column[i] * probe(i);
        }
        column[j] = (double)order;
        form += probe(j) * (2 * sum + column[j] * probe(j));
    }
    return form;
}

/* x'LL'x, in which every element of the factor counts. */
static double form_of_factor(const double *l, size_t order)
{
    double form = 0;
#pragma omp parallel for schedule(dynamic, 16) reduction(+ : form)
    for (size_t j = 0; j < order; j++) {
        double sum = 0;
        for (size_t i = j; i < order; i++)
            sum += l[i + j * order] * probe(i);
        form += sum * sum;
    }
    return form;
}

int run_cholesky(heddle_runtime *rt, const request *asked, outcome *result)
{
    size_t order = asked->size;
    static double *a; /* it stays pinned until the stop */
    if (!(a = malloc(order * order * sizeof *a)))
        return heddle_fail(HEDDLE_NO_MEMORY, "there is no room for the matrix");
    openblas_set_num_threads(1);
    int status = asked->pin ? heddle_pin(rt, a, order * order * sizeof *a) : 0;
    for (int round = 0; round < ROUNDS && !status; round++) {
        double form = fill(a, order), start = bench_now();
        status = factorise(rt, a, order, asked->tile, asked->prioritise ? -1 : 0);
        result->figures[round] = pow((double)order, 3) / 3e9 / (bench_now() - start);
        double error = fabs(form_of_factor(a, order) / form - 1);
        if (!status && !(error < 1e-12))
            status = heddle_fail(HEDDLE_FAILED, "the factor is wrong by %g", error);
    }
    result->yardstick = status ? 0 : resident_potrf((int)order) / 1e9;
    return status;
}
