/* Usage: wide [ORDER [PRODUCTS]]
 * Times a chain of DGEMMs, C += A B, as tasks of all cores and as plain calls, in alternate rounds. Both
 * call the same OpenBLAS, which has to be its OpenMP build. */
#include "cores.h"

#include <cblas.h>
#include <unistd.h>

enum { ROUNDS = 5 };

typedef struct chain {
    int order, products;
    double *a, *b, *c;
} chain;

static void multiply(int order, const double *a, const double *b, double *c)
{
    cblas_dgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, order, order, order, 1, a, order, b, order, 1, c,
                order);
}

static int multiply_views(heddle_call *call)
{
    heddle_view c = heddle_view_of(call, 2);
    multiply((int)c.rows, heddle_view_of(call, 0).ptr, heddle_view_of(call, 1).ptr, c.ptr);
    return 0;
}
static const heddle_codelet gemm = HEDDLE_CODELET(.name = "gemm", .cpu = multiply_views);

static void as_calls(const chain *work)
{
    for (int i = 0; i < work->products; i++)
        multiply(work->order, work->a, work->b, work->c);
}

static void as_tasks(heddle_runtime *rt, const chain *work)
{
    size_t order = (size_t)work->order;
    heddle_data a = heddle_matrix(rt, work->a, order, order, 0, sizeof(double));
    heddle_data b = heddle_matrix(rt, work->b, order, order, 0, sizeof(double));
    heddle_data c = heddle_matrix(rt, work->c, order, order, 0, sizeof(double));
    int cores = heddle_worker_count(rt);
    for (int i = 0; i < work->products; i++)
        require(HEDDLE_SUBMIT(rt, &gemm, heddle_read(a), heddle_read(b), heddle_update(c),
                              heddle_cores(cores, cores)));
    require(heddle_unregister(rt, c));
    require(heddle_unregister(rt, b));
    require(heddle_unregister(rt, a));
}

/* A's entries depend only on their row and B's on their column. They are small integers, so C is exact. */
static double entry(size_t index)
{
    return (double)(index % 7) + 1;
}

static void check_and_clear(const chain *work)
{
    size_t order = (size_t)work->order;
    for (size_t j = 0; j < order; j++)
        for (size_t i = 0; i < order; i++) {
            if (work->c[i + j * order] != (double)work->products * work->order * entry(i) * entry(j))
                require(heddle_fail(HEDDLE_FAILED, "entry (%zu, %zu) of the product is wrong", i, j));
            work->c[i + j * order] = 0;
        }
}

/* With no runtime, it makes plain calls. */
static double gflops(heddle_runtime *rt, const chain *work)
{
    usleep(100000); /* until the other side's idle threads have stopped spinning */
    double start = bench_now();
    if (rt)
        as_tasks(rt, work);
    else
        as_calls(work);
    double seconds = bench_now() - start;
    check_and_clear(work);
    return 2e-9 * work->products * work->order * work->order * work->order / seconds;
}

int main(int argc, char **argv)
{
    chain work = {.order = (int)size_argument(argc, argv, 1, 4096, 32768),
                  .products = (int)size_argument(argc, argv, 2, 4, 1000)};
    if (openblas_get_parallel() != OPENBLAS_OPENMP) {
        puts("This OpenBLAS is not built on OpenMP, so the line for tasks of several cores is left out.");
        return 0;
    }
    size_t order = (size_t)work.order;
    work.a = calloc(3 * order * order, sizeof(double));
    if (!work.a) {
        perror("wide");
        return 1;
    }
    work.b = work.a + order * order;
    work.c = work.b + order * order;
    for (size_t j = 0; j < order; j++)
        for (size_t i = 0; i < order; i++) {
            work.a[i + j * order] = entry(i);
            work.b[i + j * order] = entry(j);
        }

    heddle_runtime *rt = start_on_cores();
    double calls[1 + ROUNDS], tasks[1 + ROUNDS]; /* the first round warms up */
    for (int i = 0; i <= ROUNDS; i++) {
        calls[i] = gflops(NULL, &work);
        tasks[i] = gflops(rt, &work);
    }
    double of_calls = bench_median(calls + 1, ROUNDS), of_tasks = bench_median(tasks + 1, ROUNDS);
    printf(
        "%d DGEMMs of order %d on %d cores, with %s kernels: %.0f GFLOP/s as tasks, %.0f as calls (%.3fx).\n",
        work.products, work.order, heddle_worker_count(rt), openblas_get_corename(), of_tasks, of_calls,
        of_tasks / of_calls);
    require(heddle_stop(rt));
    free(work.a);
    return 0;
}
