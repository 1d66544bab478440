#include "substitute.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

heddle_view rows_of(heddle_view view, size_t first, size_t count)
{
    view.ptr = (double *)view.ptr + first;
    view.first_row += first;
    view.rows = count;
    return view;
}

/* To the BLAS, sides that are stored by rows are transposed, so each operation is transposed too. */
static void solve_rows(heddle_view block, enum matrix_part part, CBLAS_DIAG diagonal, double *x, size_t sides)
{
    cblas_dtrsm(CblasColMajor, CblasRight, part == UPPER ? CblasUpper : CblasLower,
                part == LOWER_TRANSPOSED ? CblasNoTrans : CblasTrans, diagonal, (int)sides, (int)block.cols,
                1, block.ptr, (int)block.ld, x, (int)sides);
}

void substitute(heddle_view block, enum matrix_part part, double *x, size_t sides)
{
    solve_rows(block, part, CblasNonUnit, x, sides);
}

void substitute_unit(heddle_view block, double *x, size_t sides)
{
    solve_rows(block, LOWER, CblasUnit, x, sides);
}

void subtract_product(heddle_view block, bool transposed, const double *x, double *y, size_t sides)
{
    int from = (int)(transposed ? block.rows : block.cols), to = (int)(transposed ? block.cols : block.rows);
    cblas_dgemm(CblasColMajor, CblasNoTrans, transposed ? CblasNoTrans : CblasTrans, (int)sides, to, from, -1,
                x, (int)sides, block.ptr, (int)block.ld, 1, y, (int)sides);
}

/* Uses the block at (i, k), in units of run->tile, if this rank has it. */
static int apply_block(const tiled_matrix *matrix, enum matrix_part part, size_t i, size_t k)
{
    const app_run *run = matrix->run;
    bool in_panel = matrix->tiling == COLUMN_PANELS;
    if (!app_mine(run, i, k))
        return 0;
    heddle_data tile = tile_at(matrix, in_panel ? 0 : i, k);
    heddle_view block;
    int status = heddle_acquire(run->rt, heddle_read(tile), &block);
    if (status)
        return status;
    if (in_panel)
        block = rows_of(block, i * run->tile, tile_width(run, i));
    double *x_i = run->solution + i * run->tile * run->sides,
           *x_k = run->solution + k * run->tile * run->sides;
    if (i == k)
        substitute(block, part, x_k, run->sides);
    else if (part == LOWER_TRANSPOSED)
        subtract_product(block, true, x_i, x_k, run->sides);
    else
        subtract_product(block, false, x_k, x_i, run->sides);
    return heddle_release(run->rt, tile);
}

static int apply_off_diagonal(const tiled_matrix *matrix, enum matrix_part part, size_t k)
{
    int status = 0;
    for (size_t i = part == UPPER ? 0 : k + 1; i < (part == UPPER ? k : matrix->cols) && !status; i++)
        status = apply_block(matrix, part, i, k);
    return app_agree(matrix->run, status);
}

/* Until its turn comes, a block of rows is the sum of what the ranks hold. */
static int solve_block(const tiled_matrix *matrix, enum matrix_part part, size_t k)
{
    app_run *run = matrix->run;
    double *x = run->solution + k * run->tile * run->sides;
    size_t count = tile_width(run, k) * run->sides;
    int status = app_sum(run, x, count);
    if (status || (status = app_agree(run, apply_block(matrix, part, k, k))))
        return status;
    if (!app_mine(run, k, k))
        memset(x, 0, count * sizeof *x);
    return app_sum(run, x, count);
}

int tiled_substitute(const tiled_matrix *matrix, enum matrix_part part)
{
    const app_run *run = matrix->run;
    if (run->rank > 0)
        memset(run->solution, 0, run->size * run->sides * sizeof *run->solution);
    int status = 0;
    for (size_t step = 0; step < matrix->cols && !status; step++) {
        size_t k = part == UPPER || part == LOWER_TRANSPOSED ? matrix->cols - 1 - step : step;
        if (part == LOWER_TRANSPOSED)
            status = apply_off_diagonal(matrix, part, k);
        if (!status)
            status = solve_block(matrix, part, k);
        if (!status && part != LOWER_TRANSPOSED)
            status = apply_off_diagonal(matrix, part, k);
    }
    return status;
}

int tiled_check_solution(const tiled_matrix *matrix, enum matrix_part part, uint64_t seed, probe *check)
{
    app_run *run = matrix->run;
    double *y = check->computed;
    int status = app_agree(run, tiled_fill(matrix, &run->matrix, seed));
    for (size_t side = 0; side < run->sides && !status; side++) {
        for (size_t i = 0; i < run->size; i++)
            y[i] = run->solution[i * run->sides + side];
        status = tiled_multiply(matrix, part, y, y);
        double error = 0;
        for (size_t i = 0; i < run->size; i++)
            error = app_larger(error, fabs(run->rhs[i * run->sides + side] - y[i]));
        run->residual = app_larger(run->residual, app_backward_error(run, side, error, check->norm));
    }
    return status;
}
