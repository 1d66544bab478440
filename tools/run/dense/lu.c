/* P A = L U with partial pivoting. Each block of columns is one datum. Choosing pivots and exchanging rows
 * use all of it, and the updates use slices of it, with no call in between. */
#include "codelets.h"
#include "exchanges.h"
#include "lu_factors.h"
#include "substitute.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct lu {
    tiled_matrix a;
    heddle_data *pivots; /* one vector for each block of columns */
    size_t height;       /* of the slice that one product updates */
    exchange_codelets exchanges;
    probe check;
} lu;

enum { SEED = 1 };

static int prepare(app_run *run)
{
    lu *self = run->state;
    int status = tiled_plan(run, COLUMN_PANELS, 1, &run->matrix);
    if (status || (status = tiled_create(&self->a, run, COLUMN_PANELS, "A")) ||
        (status = probe_create(&self->check, run)))
        return status;
    uint64_t across = self->a.cols;
    if (!(self->pivots = calloc(across, sizeof *self->pivots)))
        return heddle_fail(HEDDLE_NO_MEMORY, "out of memory");
    for (size_t k = 0; k < across; k++)
        self->pivots[k] = heddle_vector(run->rt, NULL, tile_width(run, k), sizeof(int));
    app_census census;
    if ((status = app_take_census(run, &census)))
        return status;
    /* Cores share a block's update, so that the next panel is ready soon. A GPU is fastest on one tall
     * product. */
    self->height = census.gpus > 0 ? run->size : run->tile;
    run->expected_tasks =
        across * across + across - 1 +
        (census.gpus > 0 ? across * (across - 1) / 2 : (across - 1) * across * (2 * across - 1) / 6);
    run->flops = 2 * pow((double)run->size, 3) / 3;
    status = exchanges_create(run->rt, &self->exchanges);
    return status ? status : dense_warm_up(run, LU_FAMILY);
}

static int fill(app_run *run)
{
    lu *self = run->state;
    int status = tiled_fill(&self->a, &run->matrix, SEED);
    if (status || !run->computes || (status = tiled_norm(&self->a, WHOLE, &self->check.norm)))
        return status;
    return tiled_multiply(&self->a, WHOLE, self->check.x, self->check.expected);
}

/* Up to `count` rows of block j. */
static heddle_data slice_of(const app_run *run, const lu *self, size_t j, size_t first, size_t count)
{
    size_t rest = run->size - first, extent[] = {count < rest ? count : rest, tile_width(run, j)};
    return heddle_slice(run->rt, tile_at(&self->a, 0, j), (size_t[]){first, 0}, extent, NULL);
}

static void submit_step(const app_run *run, const lu *self, size_t k)
{
    heddle_runtime *rt = run->rt;
    size_t across = self->a.cols;
    heddle_data panel = tile_at(&self->a, 0, k), pivots = self->pivots[k];
    heddle_arg first_row = heddle_int((int64_t)(k * run->tile));
    HEDDLE_SUBMIT(rt, &getrf_codelet, heddle_update(panel), heddle_write(pivots), first_row,
                  heddle_priority(-(int)k));
    if (k + 1 == across)
        return;
    heddle_data sources = heddle_vector(rt, NULL, run->size - k * run->tile, sizeof(int));
    HEDDLE_SUBMIT(rt, self->exchanges.trace, heddle_write(sources), heddle_read(pivots),
                  heddle_priority(-(int)k));
    for (size_t j = k + 1; j < across; j++) {
        heddle_data block = tile_at(&self->a, 0, j), u = slice_of(run, self, j, k * run->tile, run->tile);
        heddle_arg priority = heddle_priority(-(int)j);
        HEDDLE_SUBMIT(rt, self->exchanges.apply, heddle_update(block), first_row, heddle_read(sources),
                      heddle_read(pivots), priority);
        HEDDLE_SUBMIT(rt, &trsm_unit_codelet, heddle_read(slice_of(run, self, k, k * run->tile, run->tile)),
                      heddle_update(u), priority);
        for (size_t row = (k + 1) * run->tile; row < run->size; row += self->height)
            HEDDLE_SUBMIT(rt, &gemm_subtract_codelet, heddle_read(slice_of(run, self, k, row, self->height)),
                          heddle_read(u), heddle_update(slice_of(run, self, j, row, self->height)), priority);
    }
    heddle_unregister_async(rt, sources);
}

static int compute(app_run *run)
{
    const lu *self = run->state;
    for (size_t k = 0; k < self->a.cols; k++)
        submit_step(run, self, k);
    int status = tiled_bring_home(&self->a);
    return status == HEDDLE_FAILED ? app_explain(status, "the matrix is singular") : status;
}

/* Rounding seldom leaves the pivot of a singular matrix at exactly zero. This refuses pivot j if it is within
 * the rounding error of the products that were subtracted to make it, which no scaling of A changes. */
static int check_pivot(const lu *self, size_t order, size_t j)
{
    double *row = calloc(2 * order, sizeof *row), subtracted = 0;
    if (!row)
        return heddle_fail(HEDDLE_NO_MEMORY, "out of memory");
    double *column = row + order;
    column[j] = 1;
    int status = lu_row_of_lower(&self->a, self->pivots, j, row);
    if (!status)
        status = tiled_multiply(&self->a, UPPER, column, column);
    for (size_t k = 0; k < j; k++)
        subtracted += fabs(row[k] * column[k]);
    if (!status && fabs(column[j]) <= 4 * (double)order * DBL_EPSILON * subtracted)
        status = heddle_fail(HEDDLE_FAILED,
                             "the matrix is singular to working precision: the pivot of column %zu, %.3g, is "
                             "only rounding error",
                             j + 1, column[j]);
    free(row);
    return status;
}

static int solve(app_run *run, lu *self)
{
    memcpy(run->solution, run->rhs, run->size * run->sides * sizeof *run->rhs);
    int status = lu_solve_lower(&self->a, self->pivots);
    if (status || (status = tiled_substitute(&self->a, UPPER)))
        return status;
    return tiled_check_solution(&self->a, WHOLE, SEED, &self->check);
}

/* The residual is ||A x - P' L (U x)|| / (||A|| ||x||). */
static int check(app_run *run)
{
    lu *self = run->state;
    double *y = self->check.computed, logdet = 0;
    int status = tiled_diagonal(&self->a, y);
    size_t smallest = 0;
    for (size_t i = 0; i < run->size; i++) {
        logdet += log(fabs(y[i]));
        smallest = fabs(y[i]) < fabs(y[smallest]) ? i : smallest;
    }
    app_report(run, "logdet", command_json_number(logdet));
    if (status || (status = check_pivot(self, run->size, smallest)) ||
        (status = tiled_multiply(&self->a, UPPER, self->check.x, y)) ||
        (status = lu_multiply_lower(&self->a, self->pivots, y)))
        return status;
    probe_conclude(&self->check, run);
    return run->rhs ? solve(run, self) : 0;
}

static void destroy(app_run *run)
{
    lu *self = run->state;
    tiled_free(&self->a);
    probe_free(&self->check);
    free(self->pivots);
}

const app lu_app = {.name = "lu",
                    .summary = "factorise any square matrix, with partial pivoting",
                    .takes_file = true,
                    .state_size = sizeof(lu),
                    .prepare = prepare,
                    .fill = fill,
                    .compute = compute,
                    .check = check,
                    .destroy = destroy};
