#include "yardsticks.h"

#include "app.h"
#include "dense/tiles.h"
#include "timing.h"
#include "workers.h"

#include <cblas.h>
#include <lapacke.h>
#include <math.h>
#include <omp.h>

static void subtract_product(int b, const double *left, const double *right, double *result)
{
    cblas_dgemm(CblasColMajor, CblasNoTrans, CblasTrans, b, b, b, -1, left, b, right, b, 1, result, b);
}

static void fill_random(double *numbers, size_t count, int threads)
{
#pragma omp parallel for num_threads(threads)
    for (size_t i = 0; i < count; i++)
        numbers[i] = app_random(1, i);
}

double cpu_ceiling(int tile, int threads)
{
    const size_t area = (size_t)tile * (size_t)tile, calls = (size_t)(4e9 / pow(tile, 3)) + 1;
    double *tiles = malloc(3 * area * (size_t)threads * sizeof *tiles);
    if (!tiles)
        return 0;
    fill_random(tiles, 3 * area * (size_t)threads, threads);
    double start = bench_now();
#pragma omp parallel num_threads(threads)
    {
        double *mine = tiles + 3 * area * (size_t)omp_get_thread_num();
        for (size_t call = 0; call < calls; call++)
            subtract_product(tile, mine, mine + area, mine + 2 * area);
    }
    double seconds = bench_now() - start;
    free(tiles);
    omp_pause_resource_all(omp_pause_soft);
    return 2 * pow(tile, 3) * (double)calls * threads / seconds;
}

/* The lower tiles lie column by column. */
static double *tile_of(double *a, size_t across, int b, size_t i, size_t j)
{
    return a + (j * (2 * across - j - 1) / 2 + i) * (size_t)b * (size_t)b;
}

static bool prioritises;

/* Heddle's priority for a task in a panel. OpenMP takes none below 0. */
static int rank_of(size_t across, int b, size_t i, size_t j, size_t k)
{
    return prioritises ? 3 * (int)across + priority_on_cores((size_t)b, i, j, k) : 0;
}

static void submit_update(double *a, size_t across, int b, size_t i, size_t j, size_t k, int rank)
{
    double *left = tile_of(a, across, b, i, k), *right = tile_of(a, across, b, j, k),
           *result = tile_of(a, across, b, i, j);
#pragma omp task depend(in : *left, *right) depend(inout : *result) priority(rank)
    if (i == j)
        cblas_dsyrk(CblasColMajor, CblasLower, CblasNoTrans, b, b, -1, right, b, 1, result, b);
    else
        subtract_product(b, left, right, result);
}

static void submit_step(double *a, size_t across, int b, size_t k, size_t end)
{
    double *pivot = tile_of(a, across, b, k, k);
#pragma omp task depend(inout : *pivot) priority(rank_of(across, b, k, k, k))
    LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'L', b, pivot, b);
    for (size_t i = k + 1; i < across; i++) {
        double *below = tile_of(a, across, b, i, k);
#pragma omp task depend(in : *pivot) depend(inout : *below) priority(rank_of(across, b, i, k, k))
        cblas_dtrsm(CblasColMajor, CblasRight, CblasLower, CblasTrans, CblasNonUnit, b, b, 1, pivot, b, below,
                    b);
    }
    for (size_t j = k + 1; j < end; j++)
        for (size_t i = j; i < across; i++)
            submit_update(a, across, b, i, j, k, rank_of(across, b, i, j, k));
}

/* In the order of Heddle's application. */
static void submit_all(double *a, size_t across, int b)
{
    size_t width = tiles_per_panel((size_t)b);
    for (size_t first = 0; first < across; first += width) {
        size_t end = first + width < across ? first + width : across;
        for (size_t k = first; k < end; k++)
            submit_step(a, across, b, k, end);
        for (size_t j = end; j < across; j++)
            for (size_t i = j; i < across; i++)
                for (size_t k = first; k < end; k++)
                    submit_update(a, across, b, i, j, k, width > 1 ? 0 : rank_of(across, b, i, j, k));
    }
}

double openmp_cholesky(int order, int tile, int threads, int repeats, bool with_priorities)
{
    prioritises = with_priorities;
    const size_t across = (size_t)(order / tile), b = (size_t)tile, count = across * (across + 1) / 2 * b * b;
    double *a = order % tile ? NULL : malloc((count + (size_t)repeats) * sizeof *a);
    if (!a)
        return 0;
    double *seconds = a + count;
    bench_require_openmp_team(threads);
    for (int run = 0; run < repeats; run++) {
        fill_random(a, count, threads);
        for (size_t i = 0; i < (size_t)order; i++)
            tile_of(a, across, tile, i / b, i / b)[i % b * (b + 1)] += order;
        double start = bench_now();
#pragma omp parallel num_threads(threads)
#pragma omp single
        submit_all(a, across, tile);
        seconds[run] = bench_now() - start;
    }
    double rate = pow(order, 3) / 3 / bench_median(seconds, (size_t)repeats);
    free(a);
    omp_pause_resource_all(omp_pause_soft);
    return rate;
}
