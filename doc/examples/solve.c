/* Solves Ax = b by a tiled Cholesky factorisation, on whatever the machine has. Usage: solve [ORDER [TILE]]
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef WITH_CUBLAS
#include "gemm_cublas.h"
#endif

#include <heddle/kernel_language.h>

/* C = C - A B', with an item for each element of C. */
HEDDLE_KERNEL(gemm_tile,
              (__global const double *a, long a_ld, long a_cols, __global const double *b, long b_ld,
               __global double *c, long c_ld),
              {
                  long i = get_global_id(0), j = get_global_id(1);
                  double sum = 0;
                  for (long k = 0; k < a_cols; k++)
                      sum += a[i + k * a_ld] * b[j + k * b_ld];
                  c[i + j * c_ld] -= sum;
              })

/* Solves X L' = B in place, with an item for each row of B. */
HEDDLE_KERNEL(trsm_tile, (__global const double *l, long l_ld, __global double *b, long b_ld, long b_cols), {
    long i = get_global_id(0);
    for (long j = 0; j < b_cols; j++) {
        double x = b[i + j * b_ld];
        for (long k = 0; k < j; k++)
            x -= b[i + k * b_ld] * l[j + k * l_ld];
        b[i + j * b_ld] = x / l[j + j * l_ld];
    }
})

static void rows_only(const heddle_call *call, size_t range[3])
{
    (void)call;
    range[1] = 1;
}

/* A = L L' for one tile, in place. */
static int potrf_cpu(heddle_call *call)
{
    heddle_view tile = heddle_view_of(call, 0);
    double *a = tile.ptr;
    for (size_t j = 0; j < tile.cols; j++) {
        double *column = a + j * tile.ld;
        for (size_t k = 0; k < j; k++)
            for (size_t i = j; i < tile.rows; i++)
                column[i] -= a[i + k * tile.ld] * a[j + k * tile.ld];
        if (!(column[j] > 0))
            return heddle_fail(HEDDLE_FAILED, "pivot %zu is not positive", tile.first_col + j);
        double root = sqrt(column[j]);
        for (size_t i = j; i < tile.rows; i++)
            column[i] /= root;
    }
    return 0;
}

/* Solves L L' x = b in place. */
static int substitute_cpu(heddle_call *call)
{
    heddle_view factor = heddle_view_of(call, 0);
    double *l = factor.ptr, *x = heddle_view_of(call, 1).ptr;
    for (size_t j = 0; j < factor.cols; j++) {
        x[j] /= l[j + j * factor.ld];
        for (size_t i = j + 1; i < factor.rows; i++)
            x[i] -= l[i + j * factor.ld] * x[j];
    }
    for (size_t j = factor.cols; j-- > 0;) {
        for (size_t i = j + 1; i < factor.rows; i++)
            x[j] -= l[i + j * factor.ld] * x[i];
        x[j] /= l[j + j * factor.ld];
    }
    return 0;
}

/* Costs, from which Heddle predicts durations that it has not yet timed. */

static double elements(const heddle_call *call, int index)
{
    heddle_view view = heddle_view_of(call, index);
    return (double)view.rows * (double)view.cols;
}

static double gemm_flops(const heddle_call *call)
{
    return 2 * elements(call, 2) * (double)heddle_view_of(call, 0).cols;
}

static double trsm_flops(const heddle_call *call)
{
    return elements(call, 1) * (double)heddle_view_of(call, 0).cols;
}

static double potrf_flops(const heddle_call *call)
{
    return elements(call, 0) * (double)heddle_view_of(call, 0).cols / 3;
}

static double substitute_flops(const heddle_call *call)
{
    return 2 * elements(call, 0);
}

static const heddle_codelet potrf =
    HEDDLE_CODELET(.name = "potrf_tile", .cpu = potrf_cpu, .flops = potrf_flops);
static const heddle_codelet substitute =
    HEDDLE_CODELET(.name = "substitute", .cpu = substitute_cpu, .flops = substitute_flops);
static struct {
    heddle_codelet *gemm, *trsm;
} kernels;

static int create_kernels(heddle_runtime *rt)
{
    if (heddle_kernel_create(rt, &(heddle_kernel)HEDDLE_KERNEL_OF(gemm_tile), &kernels.gemm) ||
        heddle_kernel_create(rt, &(heddle_kernel)HEDDLE_KERNEL_OF(trsm_tile, .range = rows_only),
                             &kernels.trsm))
        return 1;
    kernels.gemm->flops = gemm_flops;
    kernels.trsm->flops = trsm_flops;
#ifdef WITH_CUBLAS
    kernels.gemm->cuda = gemm_cublas;
#endif
    return 0;
}

static int solve(heddle_runtime *rt, double *matrix, double *vector, size_t n, size_t tile)
{
    heddle_data a = heddle_matrix(rt, matrix, n, n, 0, sizeof *matrix);
    heddle_data b = heddle_vector(rt, vector, n, sizeof *vector);
    heddle_name(rt, a, "A");
    heddle_partition(rt, a, tile, tile, 0);
    int tiles = (int)((n + tile - 1) / tile);

#define A(i, j) heddle_tile(rt, a, i, j, 0)
    for (int k = 0; k < tiles; k++) {
        HEDDLE_SUBMIT(rt, &potrf, heddle_update(A(k, k)), heddle_priority(-k));
        for (int i = k + 1; i < tiles; i++)
            HEDDLE_SUBMIT(rt, kernels.trsm, heddle_read(A(k, k)), heddle_update(A(i, k)),
                          heddle_priority(-k));
        for (int j = k + 1; j < tiles; j++)
            for (int i = j; i < tiles; i++)
                HEDDLE_SUBMIT(rt, kernels.gemm, heddle_read(A(i, k)), heddle_read(A(j, k)),
                              heddle_update(A(i, j)), heddle_priority(-j));
    }
    HEDDLE_SUBMIT(rt, &substitute, heddle_read(a), heddle_update(b));
    return heddle_wait(rt);
}

static int report(int status)
{
    if (status)
        fprintf(stderr, "%s\n", heddle_error());
    return status;
}

/* A simulation only predicts, and leaves nothing to check. */
static int run(double *a, double *b, size_t n, size_t tile, bool *simulated)
{
    heddle_runtime *rt;
    if (report(heddle_start(&rt, NULL)))
        return 1;
    *simulated = heddle_worker_at(rt, 0)->features & HEDDLE_SIMULATED;
    int status = create_kernels(rt) || heddle_pin(rt, a, n * n * sizeof *a);
    double start = heddle_now(rt);
    if (!status && !(status = solve(rt, a, b, n, tile))) {
        printf("%.3f seconds\n", heddle_now(rt) - start);
        for (int w = 0; w < heddle_worker_count(rt); w++)
            printf("worker %d ran %lu tasks: %s\n", w, (unsigned long)heddle_count(rt, HEDDLE_TASKS_RUN, w),
                   heddle_worker_at(rt, w)->name);
    }
    report(status); /* now, as the stop may fail too and replace the message */
    return report(heddle_stop(rt)) || status;
}

int main(int argc, char **argv)
{
    size_t n = argc > 1 ? strtoul(argv[1], NULL, 10) : 1000;
    size_t tile = argc > 2 ? strtoul(argv[2], NULL, 10) : 128;
    double *a = n && tile && n < 1000000 ? calloc(n * (n + 1), sizeof *a) : NULL;
    if (!a) {
        fprintf(stderr, "Usage: solve [ORDER [TILE]], for a matrix that fits in memory\n");
        return 2;
    }
    /* A is positive definite, and b holds the sums of its rows, so x is all ones. */
    double *b = a + n * n, error = 0;
    for (size_t j = 0; j < n; j++)
        for (size_t i = 0; i < n; i++)
            b[i] += a[i + j * n] = 1 / (1 + fabs((double)i - (double)j));

    bool simulated = false;
    int status = run(a, b, n, tile, &simulated);
    for (size_t i = 0; i < n && !simulated; i++)
        error += fabs(b[i] - 1) / (double)n;
    free(a);
    if (!status && !simulated)
        printf("mean error %.1e\n", error);
    return status || !(error < 1e-10);
}
