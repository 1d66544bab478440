/* CPU bodies: OpenBLAS and LAPACKE, each call on one thread. */
#include "bodies.h"

#include <cblas.h>
#include <lapacke.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>

/* OpenBLAS's own way to end its pool before a fork. Only its threaded builds have it. */
int blas_thread_shutdown_(void) __attribute__((weak));

/* OpenBLAS has a table of twice MAX_THREADS buffers, and may crash if more calls than that overlap. */
static int most_callers = 48;
static sem_t places;

/* OpenBLAS starts a spinning thread for each core as it loads, whichever subcommand runs. */
__attribute__((constructor)) static void tame_openblas(void)
{
    openblas_set_num_threads(1);
    if (blas_thread_shutdown_)
        blas_thread_shutdown_();
    const char *limit = strstr(openblas_get_config(), "MAX_THREADS=");
    long threads = limit ? strtol(strchr(limit, '=') + 1, NULL, 10) : 0;
    if (2 * threads - 8 > most_callers)
        most_callers = (int)(2 * threads - 8);
    sem_init(&places, 0, (unsigned)most_callers);
}

/* Returns whether it took a place, which few enough workers never need. */
static bool enter(const heddle_call *call)
{
    bool crowded = heddle_worker_count(heddle_runtime_of(call)) > most_callers;
    while (crowded && sem_wait(&places) != 0)
        continue;
    return crowded;
}

static int leave(bool took_place)
{
    if (took_place)
        sem_post(&places);
    return 0;
}

int potrf_cpu(heddle_call *call)
{
    heddle_view a = heddle_view_of(call, 0);
    bool place = enter(call);
    int column = LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'L', (int)a.rows, a.ptr, (int)a.ld);
    leave(place);
    return column ? heddle_fail(HEDDLE_FAILED, "pivot %d of the tile is not positive", column) : 0;
}

int trsm_cpu(heddle_call *call)
{
    heddle_view l = heddle_view_of(call, 0), b = heddle_view_of(call, 1);
    bool place = enter(call);
    cblas_dtrsm(CblasColMajor, CblasRight, CblasLower, CblasTrans, CblasNonUnit, (int)b.rows, (int)b.cols, 1,
                l.ptr, (int)l.ld, b.ptr, (int)b.ld);
    return leave(place);
}

int syrk_cpu(heddle_call *call)
{
    heddle_view a = heddle_view_of(call, 0), c = heddle_view_of(call, 1);
    bool place = enter(call);
    cblas_dsyrk(CblasColMajor, CblasLower, CblasNoTrans, (int)c.rows, (int)a.cols, -1, a.ptr, (int)a.ld, 1,
                c.ptr, (int)c.ld);
    return leave(place);
}

int gemm_cpu(heddle_call *call)
{
    const gemm_form *form = heddle_codelet_of(call)->user;
    heddle_view a = heddle_view_of(call, 0), b = heddle_view_of(call, 1), c = heddle_view_of(call, 2);
    bool place = enter(call);
    cblas_dgemm(CblasColMajor, CblasNoTrans, form->transposed ? CblasTrans : CblasNoTrans, (int)c.rows,
                (int)c.cols, (int)a.cols, form->alpha, a.ptr, (int)a.ld, b.ptr, (int)b.ld, form->beta, c.ptr,
                (int)c.ld);
    return leave(place);
}

int getrf_cpu(heddle_call *call)
{
    heddle_view a = heddle_view_of(call, 0), pivots = heddle_view_of(call, 1);
    int first = (int)heddle_int_of(call, 2);
    bool place = enter(call);
    int column = LAPACKE_dgetrf_work(LAPACK_COL_MAJOR, (int)a.rows - first, (int)a.cols,
                                     (double *)a.ptr + first, (int)a.ld, pivots.ptr);
    leave(place);
    return column ? heddle_fail(HEDDLE_FAILED, "column %d has no pivot but zero", first + column) : 0;
}

int laswp_cpu(heddle_call *call)
{
    heddle_view pivots = heddle_view_of(call, 0), a = heddle_view_of(call, 1);
    return LAPACKE_dlaswp_work(LAPACK_COL_MAJOR, (int)a.cols, (double *)a.ptr + heddle_int_of(call, 2),
                               (int)a.ld, 1, (int)pivots.rows, pivots.ptr, 1);
}

int trsm_unit_cpu(heddle_call *call)
{
    heddle_view l = heddle_view_of(call, 0), b = heddle_view_of(call, 1);
    bool place = enter(call);
    cblas_dtrsm(CblasColMajor, CblasLeft, CblasLower, CblasNoTrans, CblasUnit, (int)b.rows, (int)b.cols, 1,
                l.ptr, (int)l.ld, b.ptr, (int)b.ld);
    return leave(place);
}
