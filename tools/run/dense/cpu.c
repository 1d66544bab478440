/* CPU bodies: OpenBLAS and LAPACKE, each call on one thread. A wide task makes a call on each of its cores.
 */
#include "bodies.h"

#include <cblas.h>
#include <lapacke.h>
#include <math.h>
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
static bool enter(const heddle_runtime *rt)
{
    bool crowded = heddle_worker_count(rt) > most_callers;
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

static heddle_view part(heddle_view whole, size_t row, size_t col, size_t rows, size_t cols)
{
    whole.ptr = (double *)whole.ptr + row + col * whole.ld;
    whole.rows = rows;
    whole.cols = cols;
    return whole;
}

/* An operation that reads one block and changes another, a strip of which goes to each core. */
typedef struct split {
    heddle_view in, out;
    double beta;
    const heddle_runtime *rt;
    size_t strips;
} split;

/* A thinner strip would not repay its thread. */
enum { THINNEST_STRIP = 32 };

int dense_useful_cores(size_t rows)
{
    size_t strips = rows / THINNEST_STRIP;
    return strips < 1 ? 1 : strips < APP_MOST_THREADS ? (int)strips : APP_MOST_THREADS;
}

static void run_split(const heddle_call *call, split job,
                      void (*work)(void *user, size_t strip, size_t thread))
{
    int cores = heddle_cores_of(call, NULL, 0), most = dense_useful_cores(job.out.rows);
    job.rt = heddle_runtime_of(call);
    job.strips = (size_t)(cores < most ? cores : most);
    if (job.strips > 1)
        app_at_once(job.strips, work, &job);
    else
        work(&job, 0, 0);
}

static void solve_strip(void *user, size_t strip, size_t thread)
{
    (void)thread;
    const split *job = user;
    heddle_view l = job->in, b = job->out;
    size_t first = b.rows * strip / job->strips, end = b.rows * (strip + 1) / job->strips;
    bool place = enter(job->rt);
    cblas_dtrsm(CblasColMajor, CblasRight, CblasLower, CblasTrans, CblasNonUnit, (int)(end - first),
                (int)b.cols, 1, l.ptr, (int)l.ld, (double *)b.ptr + first, (int)b.ld);
    leave(place);
}

/* Strips of rows hold equal shares of a triangle if they end here. */
static size_t equal_area(size_t rows, size_t strip, size_t strips)
{
    return (size_t)((double)rows * sqrt((double)strip / (double)strips));
}

static void update_strip(void *user, size_t strip, size_t thread)
{
    (void)thread;
    const split *job = user;
    heddle_view a = job->in, c = job->out;
    size_t first = equal_area(c.rows, strip, job->strips),
           rows = equal_area(c.rows, strip + 1, job->strips) - first;
    double *mine = (double *)a.ptr + first, *left = (double *)c.ptr + first;
    bool place = enter(job->rt);
    if (first)
        cblas_dgemm(CblasColMajor, CblasNoTrans, CblasTrans, (int)rows, (int)first, (int)a.cols, -1, mine,
                    (int)a.ld, a.ptr, (int)a.ld, job->beta, left, (int)c.ld);
    cblas_dsyrk(CblasColMajor, CblasLower, CblasNoTrans, (int)rows, (int)a.cols, -1, mine, (int)a.ld,
                job->beta, left + first * c.ld, (int)c.ld);
    leave(place);
}

void clear_upper_triangle(heddle_view square)
{
    for (size_t j = 1; j < square.cols; j++)
        memset((double *)square.ptr + j * square.ld, 0, j * sizeof(double));
}

static int eliminate(const heddle_call *call, heddle_view panel, heddle_view rest, double beta);

/* On several cores, it halves the block so that they can share the solve and the update in between. */
static int factorise(const heddle_call *call, heddle_view a)
{
    size_t half = a.rows / 2, rest = a.rows - half;
    if (half >= (size_t)4 * THINNEST_STRIP && heddle_cores_of(call, NULL, 0) > 1) {
        heddle_view corner = part(a, half, half, rest, rest);
        int column = eliminate(call, part(a, 0, 0, a.rows, half), corner, 1);
        if (column)
            return column;
        column = factorise(call, corner);
        return column ? column + (int)half : 0;
    }
    bool place = enter(heddle_runtime_of(call));
    int column = LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'L', (int)a.rows, a.ptr, (int)a.ld);
    leave(place);
    return column;
}

/* Both give 0, or the first column, from 1, whose pivot is not positive. */
static int eliminate(const heddle_call *call, heddle_view panel, heddle_view rest, double beta)
{
    heddle_view top = part(panel, 0, 0, panel.cols, panel.cols);
    heddle_view below = part(panel, panel.cols, 0, rest.rows, panel.cols);
    int column = factorise(call, top);
    if (!column && rest.rows) {
        run_split(call, (split){.in = top, .out = below}, solve_strip);
        run_split(call, (split){.in = below, .out = rest, .beta = beta}, update_strip);
    }
    return column;
}

int dense_eliminate(const heddle_call *call, heddle_view panel, heddle_view update)
{
    int column = eliminate(call, panel, update, 0);
    return column ? heddle_fail(HEDDLE_FAILED, "pivot %d of a front is not positive", column) : 0;
}

int potrf_cpu(heddle_call *call)
{
    int column = factorise(call, heddle_view_of(call, 0));
    return column ? heddle_fail(HEDDLE_FAILED, "pivot %d of the tile is not positive", column) : 0;
}

int trsm_cpu(heddle_call *call)
{
    run_split(call, (split){.in = heddle_view_of(call, 0), .out = heddle_view_of(call, 1)}, solve_strip);
    return 0;
}

int syrk_cpu(heddle_call *call)
{
    const gemm_form *form = heddle_codelet_of(call)->user;
    heddle_view c = heddle_view_of(call, 1);
    if (form->beta == 0)
        clear_upper_triangle(c);
    run_split(call, (split){.in = heddle_view_of(call, 0), .out = c, .beta = form->beta}, update_strip);
    return 0;
}

int gemm_cpu(heddle_call *call)
{
    const gemm_form *form = heddle_codelet_of(call)->user;
    heddle_view a = heddle_view_of(call, 0), b = heddle_view_of(call, 1), c = heddle_view_of(call, 2);
    bool place = enter(heddle_runtime_of(call));
    cblas_dgemm(CblasColMajor, CblasNoTrans, form->transposed ? CblasTrans : CblasNoTrans, (int)c.rows,
                (int)c.cols, (int)a.cols, form->alpha, a.ptr, (int)a.ld, b.ptr, (int)b.ld, form->beta, c.ptr,
                (int)c.ld);
    return leave(place);
}

int getrf_cpu(heddle_call *call)
{
    heddle_view a = heddle_view_of(call, 0), pivots = heddle_view_of(call, 1);
    int first = (int)heddle_int_of(call, 2);
    bool place = enter(heddle_runtime_of(call));
    int column = LAPACKE_dgetrf_work(LAPACK_COL_MAJOR, (int)a.rows - first, (int)a.cols,
                                     (double *)a.ptr + first, (int)a.ld, pivots.ptr);
    leave(place);
    return column ? heddle_fail(HEDDLE_FAILED, "column %d has no pivot but zero", first + column) : 0;
}

int laswp_cpu(heddle_call *call)
{
    heddle_view a = heddle_view_of(call, 0), pivots = heddle_view_of(call, 3);
    return LAPACKE_dlaswp_work(LAPACK_COL_MAJOR, (int)a.cols, (double *)a.ptr + heddle_int_of(call, 1),
                               (int)a.ld, 1, (int)pivots.rows, pivots.ptr, 1);
}

int trsm_unit_cpu(heddle_call *call)
{
    heddle_view l = heddle_view_of(call, 0), b = heddle_view_of(call, 1);
    bool place = enter(heddle_runtime_of(call));
    cblas_dtrsm(CblasColMajor, CblasLeft, CblasLower, CblasNoTrans, CblasUnit, (int)b.rows, (int)b.cols, 1,
                l.ptr, (int)l.ld, b.ptr, (int)b.ld);
    return leave(place);
}
