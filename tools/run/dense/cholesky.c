/* A = L L' for a symmetric positive definite matrix, by the right-looking algorithm on tiles. */
#include "codelets.h"
#include "substitute.h"

#include <math.h>
#include <string.h>

enum { SEED = 1 };

typedef struct cholesky {
    tiled_matrix a;
    probe check;
} cholesky;

static int prepare(app_run *run)
{
    cholesky *self = run->state;
    int status = tiled_plan(run, LOWER_TILES, 1, &run->matrix);
    if (status || (status = tiled_create(&self->a, run, LOWER_TILES, "A")) ||
        (status = probe_create(&self->check, run)))
        return status;
    uint64_t across = self->a.cols;
    run->expected_tasks = across * (across + 1) * (across + 2) / 6;
    run->flops = pow((double)run->size, 3) / 3;
    return dense_warm_up(run, CHOLESKY_FAMILY);
}

static int fill(app_run *run)
{
    cholesky *self = run->state;
    int status = app_agree(run, tiled_fill(&self->a, &run->matrix, SEED));
    if (status || !run->computes || (status = tiled_norm(&self->a, SYMMETRIC, &self->check.norm)))
        return status;
    return tiled_multiply(&self->a, SYMMETRIC, self->check.x, self->check.expected);
}

/* How many columns of tiles are applied together. */
static size_t panel_width(const app_run *run)
{
    bool on_cores = heddle_memory_count(run->rt) == 1 && run->ranks == 1;
    return on_cores ? tiles_per_panel(run->tile) : 1;
}

/* Tasks nearer to the top left corner come first. For devices the policy finds a better order by itself,
 * which any priority would stop it from doing. But a rank sees only part of the graph. */
static heddle_arg priority(const app_run *run, size_t i, size_t j, size_t k)
{
    if (run->ranks == 1 && heddle_memory_count(run->rt) == 1)
        return heddle_priority(priority_on_cores(run->tile, i, j, k));
    return heddle_priority(run->ranks == 1 ? 0 : -(int)(i + j + k));
}

/* Updates tile (i, j) by column k. */
static void submit_update(app_run *run, const tiled_matrix *a, size_t i, size_t j, size_t k, heddle_arg rank)
{
    if (i == j)
        APP_SUBMIT(run, &syrk_codelet, heddle_read(tile_at(a, j, k)), heddle_update(tile_at(a, j, j)), rank);
    else
        APP_SUBMIT(run, &gemm_subtract_transposed_codelet, heddle_read(tile_at(a, i, k)),
                   heddle_read(tile_at(a, j, k)), heddle_update(tile_at(a, i, j)), rank);
}

/* Factorises column k, and updates the columns before `end` by it. */
static void submit_step(app_run *run, const tiled_matrix *a, size_t k, size_t end)
{
    APP_SUBMIT(run, &potrf_codelet, heddle_update(tile_at(a, k, k)), priority(run, k, k, k));
    for (size_t i = k + 1; i < a->rows; i++)
        APP_SUBMIT(run, &trsm_codelet, heddle_read(tile_at(a, k, k)), heddle_update(tile_at(a, i, k)),
                   priority(run, i, k, k));

    for (size_t j = k + 1; j < end; j++)
        for (size_t i = j; i < a->rows; i++)
            submit_update(run, a, i, j, k, priority(run, i, j, k));
    for (size_t i = k; i < a->rows; i++)
        app_drop_copies(run, tile_at(a, i, k));
}

/* Each later tile gets the updates of a whole panel in a row, so it is fetched into a cache once for all. */
static void submit_panel(app_run *run, const tiled_matrix *a, size_t first, size_t end)
{
    for (size_t k = first; k < end; k++)
        submit_step(run, a, k, end);
    for (size_t j = end; j < a->cols; j++)
        for (size_t i = j; i < a->rows; i++)
            for (size_t k = first; k < end; k++)
                submit_update(run, a, i, j, k, heddle_priority(0));
}

static int compute(app_run *run)
{
    const cholesky *self = run->state;
    size_t across = self->a.cols, width = panel_width(run);
    for (size_t k = 0; k < across; k += width)
        if (width > 1)
            submit_panel(run, &self->a, k, k + width < across ? k + width : across);
        else
            submit_step(run, &self->a, k, across);
    int status = tiled_bring_home(&self->a);
    return status == HEDDLE_FAILED ? app_explain(status, "the matrix is not positive definite") : status;
}

static int solve(app_run *run, cholesky *self)
{
    memcpy(run->solution, run->rhs, run->size * run->sides * sizeof *run->rhs);
    int status = tiled_substitute(&self->a, LOWER);
    if (status || (status = tiled_substitute(&self->a, LOWER_TRANSPOSED)))
        return status;
    return tiled_check_solution(&self->a, SYMMETRIC, SEED, &self->check);
}

static int check(app_run *run)
{
    cholesky *self = run->state;
    double *y = self->check.computed, logdet = 0;
    int status = tiled_diagonal(&self->a, y);
    for (size_t i = 0; i < run->size; i++)
        logdet += 2 * log(y[i]);
    app_report(run, "logdet", command_json_number(logdet));
    if (status || (status = tiled_multiply(&self->a, LOWER_TRANSPOSED, self->check.x, y)) ||
        (status = tiled_multiply(&self->a, LOWER, y, y)))
        return status;
    probe_conclude(&self->check, run);
    return run->rhs ? solve(run, self) : 0;
}

static void destroy(app_run *run)
{
    cholesky *self = run->state;
    tiled_free(&self->a);
    probe_free(&self->check);
}

const app cholesky_app = {.name = "cholesky",
                          .summary = "factorise a symmetric positive definite matrix",
                          .takes_file = true,
                          .shape = MATRIX_SYMMETRIC,
                          .takes_mpi = true,
                          .state_size = sizeof(cholesky),
                          .prepare = prepare,
                          .fill = fill,
                          .compute = compute,
                          .check = check,
                          .destroy = destroy};
