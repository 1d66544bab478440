#include "tiles.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { LINE = 64 / sizeof(double), MOST_HELD = 1024, PROBE_SEED = 99 };

static int out_of_memory(void)
{
    heddle_fail(HEDDLE_NO_MEMORY, "out of memory");
    return HEDDLE_NO_MEMORY;
}

/* Where tile number `index` lies, counting down the columns of the grid. */
static heddle_view shape_of(const tiled_matrix *matrix, size_t index)
{
    size_t order = matrix->run->size, width = matrix->run->tile;
    size_t height = matrix->tiling == COLUMN_PANELS ? order : width;
    heddle_view shape = {.first_row = index % matrix->rows * height,
                         .first_col = index / matrix->rows * width};
    shape.rows = MIN(height, order - shape.first_row);
    shape.cols = MIN(width, order - shape.first_col);
    return shape;
}

static bool exists(const tiled_matrix *matrix, size_t index)
{
    return matrix->tiling != LOWER_TILES || index % matrix->rows >= index / matrix->rows;
}

static bool is_mine(const tiled_matrix *matrix, size_t index)
{
    return exists(matrix, index) && app_mine(matrix->run, index % matrix->rows, index / matrix->rows);
}

/* The elements that a tile takes of this rank's allocation, in whole cache lines. */
static size_t footprint(const tiled_matrix *matrix, size_t index)
{
    heddle_view shape = shape_of(matrix, index);
    return is_mine(matrix, index) ? (shape.rows * shape.cols + LINE - 1) / LINE * LINE : 0;
}

static size_t host_cap(const tiled_matrix *matrix)
{
    return heddle_memory_at(matrix->run->rt, HEDDLE_HOST)->capacity;
}

static bool has_homes(const tiled_matrix *matrix)
{
    return host_cap(matrix) == SIZE_MAX || !matrix->run->computes;
}

int tiled_create(tiled_matrix *matrix, app_run *run, enum tiling tiling, const char *name)
{
    size_t across = (run->size + run->tile - 1) / run->tile;
    *matrix = (tiled_matrix){run, tiling, tiling == COLUMN_PANELS ? 1 : across, across, NULL};
    size_t count = matrix->rows * matrix->cols, elements = 0;
    if (!(matrix->tiles = calloc(count, sizeof *matrix->tiles)))
        return out_of_memory();
    for (size_t index = 0; index < count; index++)
        elements += footprint(matrix, index);
    double *next = NULL;
    if (has_homes(matrix) && !(next = app_allocate(run, elements, sizeof *next)))
        return HEDDLE_NO_MEMORY;

    for (size_t index = 0; index < count; index++) {
        if (!exists(matrix, index))
            continue;
        size_t i = index % matrix->rows, j = index / matrix->rows;
        heddle_view shape = shape_of(matrix, index);
        heddle_data tile = heddle_matrix(run->rt, is_mine(matrix, index) ? next : NULL, shape.rows,
                                         shape.cols, 0, sizeof *next);
        if (!tile.serial)
            return HEDDLE_NO_MEMORY;
        if (next)
            next += footprint(matrix, index);
        char label[64];
        snprintf(label, sizeof label, "%s(%zu,%zu)", name, i, j);
        heddle_name(run->rt, tile, label);
        matrix->tiles[index] = app_place(run, tile, i, j);
    }
    return 0;
}

void tiled_free(tiled_matrix *matrix)
{
    free(matrix->tiles);
}

/* A pass over this rank's tiles. It acquires them, and so needs no CPU worker and leaves no task in a trace.
 */
typedef struct pass {
    const tiled_matrix *matrix;
    heddle_arg (*access)(heddle_data tile);
    bool only_diagonal;
    void (*work)(const struct pass *self, heddle_view tile, size_t thread); /* may be NULL */
    const void *user;
    struct {
        heddle_data data;
        heddle_view view;
    } held[MOST_HELD];
} pass;

static void work_on_held(void *user, size_t item, size_t thread)
{
    const pass *self = user;
    self->work(self, self->held[item].view, thread);
}

static int acquire_tile(pass *self, size_t index, size_t slot)
{
    heddle_view *view = &self->held[slot].view, shape = shape_of(self->matrix, index);
    self->held[slot].data = self->matrix->tiles[index];
    int status = heddle_acquire(self->matrix->run->rt, self->access(self->held[slot].data), view);
    view->first_row = shape.first_row;
    view->first_col = shape.first_col;
    return status;
}

/* Tiles with no home are held a few at a time, so that the rest can spill. */
static int run_pass(pass *self)
{
    const tiled_matrix *matrix = self->matrix;
    heddle_view largest = shape_of(matrix, 0);
    size_t fitting = host_cap(matrix) / 4 / (largest.rows * largest.cols * sizeof(double));
    size_t at_once = MIN(MOST_HELD, fitting ? fitting : 1), count = matrix->rows * matrix->cols;
    int status = 0;
    for (size_t index = 0; index < count && !status;) {
        size_t held = 0;
        for (; index < count && held < at_once && !status; index++) {
            bool diagonal = matrix->rows == 1 || index % matrix->rows == index / matrix->rows;
            if (is_mine(matrix, index) && (diagonal || !self->only_diagonal)) {
                status = acquire_tile(self, index, held);
                held += !status;
            }
        }
        if (!status && self->work && matrix->run->computes)
            app_parallel(held, work_on_held, self);
        while (held)
            heddle_release(matrix->run->rt, self->held[--held].data);
    }
    return status;
}

static void copy_from_file(const pass *self, heddle_view tile, size_t thread)
{
    (void)thread;
    const sparse_matrix *file = self->user;
    for (size_t j = 0; j < tile.cols; j++) {
        double *column = (double *)tile.ptr + j * tile.ld;
        memset(column, 0, tile.rows * sizeof *column);
        size_t end = sparse_matrix_seek(file, tile.first_row + tile.rows, tile.first_col + j);
        for (size_t at = sparse_matrix_seek(file, tile.first_row, tile.first_col + j); at < end; at++)
            column[file->entries[at].row - tile.first_row] = file->entries[at].value;
    }
}

static void generate(const pass *self, heddle_view tile, size_t thread)
{
    (void)thread;
    const uint64_t seed = *(const uint64_t *)self->user, order = self->matrix->run->size;
    double *entries = tile.ptr;
    for (size_t j = 0; j < tile.cols; j++)
        for (size_t i = 0; i < tile.rows; i++)
            entries[i + j * tile.ld] = app_random(seed, tile.first_row + i + (tile.first_col + j) * order);
    if (self->matrix->tiling != LOWER_TILES || tile.first_row != tile.first_col)
        return;
    for (size_t j = 0; j < tile.cols; j++) {
        for (size_t i = 0; i < j; i++)
            entries[i + j * tile.ld] = entries[j + i * tile.ld];
        entries[j + j * tile.ld] += (double)order;
    }
}

int tiled_fill(const tiled_matrix *matrix, const sparse_matrix *file, uint64_t seed)
{
    bool from_file = file && file->order;
    return run_pass(&(pass){.matrix = matrix,
                            .access = heddle_write,
                            .work = from_file ? copy_from_file : generate,
                            .user = from_file ? (const void *)file : &seed});
}

int tiled_bring_home(const tiled_matrix *matrix)
{
    int status = app_wait(matrix->run);
    return status || !has_homes(matrix) ? status : run_pass(&(pass){.matrix = matrix, .access = heddle_read});
}

/* Every rank must come here, even one whose pass failed. */
static int sum_over_ranks(app_run *run, int status, double *numbers, size_t count)
{
    status = app_agree(run, status);
    return status ? status : app_sum(run, numbers, count);
}

typedef struct product {
    enum matrix_part part;
    const double *x; /* NULL sums the magnitudes of the entries */
    double *sums;    /* a vector for each thread */
} product;

/* Adds entries [from, to) of column j of a tile, or with `transposed` their mirror images, to the product. */
static void add_column(const double *x, double *y, heddle_view tile, size_t j, size_t from, size_t to,
                       bool transposed)
{
    const double *column = (const double *)tile.ptr + j * tile.ld;
    double sum = 0, factor = x ? x[tile.first_col + j] : 0;
    for (size_t i = from; i < to && transposed; i++)
        sum += x ? column[i] * x[tile.first_row + i] : fabs(column[i]);
    for (size_t i = from; i < to && !transposed; i++)
        y[tile.first_row + i] += x ? column[i] * factor : fabs(column[i]);
    y[tile.first_col + j] += sum;
}

static void add_tile(const pass *self, heddle_view tile, size_t thread)
{
    const product *wanted = self->user;
    enum matrix_part part = wanted->part;
    double *y = wanted->sums + thread * self->matrix->run->size;
    for (size_t j = 0; j < tile.cols; j++) {
        /* Rows from `on` are on or below the diagonal, and rows from `below` are below it. */
        size_t col = tile.first_col + j;
        size_t on = col < tile.first_row ? 0 : MIN(col - tile.first_row, tile.rows);
        size_t below = col < tile.first_row ? 0 : MIN(on + 1, tile.rows);
        if (part == WHOLE || part == UPPER)
            add_column(wanted->x, y, tile, j, 0, part == UPPER ? below : tile.rows, false);
        else
            add_column(wanted->x, y, tile, j, on, tile.rows, part == LOWER_TRANSPOSED);
        if (part == SYMMETRIC)
            add_column(wanted->x, y, tile, j, below, tile.rows, true);
    }
}

int tiled_multiply(const tiled_matrix *matrix, enum matrix_part part, const double *x, double *y)
{
    size_t order = matrix->run->size, threads = app_thread_count();
    product wanted = {part, x, calloc(threads * order, sizeof(double))};
    if (!wanted.sums)
        return out_of_memory();
    int status =
        run_pass(&(pass){.matrix = matrix, .access = heddle_read, .work = add_tile, .user = &wanted});
    memcpy(y, wanted.sums, order * sizeof *y);
    for (size_t thread = 1; thread < threads; thread++)
        for (size_t i = 0; i < order; i++)
            y[i] += wanted.sums[thread * order + i];
    free(wanted.sums);
    return sum_over_ranks(matrix->run, status, y, order);
}

int tiled_norm(const tiled_matrix *matrix, enum matrix_part part, double *infinity_norm)
{
    double *sums = calloc(matrix->run->size, sizeof *sums);
    if (!sums)
        return out_of_memory();
    int status = tiled_multiply(matrix, part, NULL, sums);
    *infinity_norm = 0;
    for (size_t i = 0; i < matrix->run->size; i++)
        *infinity_norm = app_larger(*infinity_norm, sums[i]);
    free(sums);
    return status;
}

static void copy_diagonal(const pass *self, heddle_view tile, size_t thread)
{
    (void)thread;
    double *diagonal = *(double *const *)self->user;
    for (size_t j = 0; j < tile.cols; j++)
        diagonal[tile.first_col + j] =
            ((const double *)tile.ptr)[tile.first_col + j - tile.first_row + j * tile.ld];
}

int tiled_diagonal(const tiled_matrix *matrix, double *diagonal)
{
    memset(diagonal, 0, matrix->run->size * sizeof *diagonal);
    int status = run_pass(&(pass){.matrix = matrix,
                                  .access = heddle_read,
                                  .only_diagonal = true,
                                  .work = copy_diagonal,
                                  .user = &diagonal});
    return sum_over_ranks(matrix->run, status, diagonal, matrix->run->size);
}

int probe_create(probe *check, const app_run *run)
{
    double *vectors = calloc(3 * run->size, sizeof *vectors);
    if (!vectors)
        return out_of_memory();
    *check = (probe){vectors, vectors + run->size, vectors + 2 * run->size, 0};
    for (size_t i = 0; i < run->size; i++)
        check->x[i] = app_random(PROBE_SEED, i);
    return 0;
}

void probe_free(probe *check)
{
    free(check->x);
}

void probe_conclude(const probe *check, app_run *run)
{
    double error = 0, x_norm = 0;
    for (size_t i = 0; i < run->size; i++) {
        error = app_larger(error, fabs(check->expected[i] - check->computed[i]));
        x_norm = app_larger(x_norm, fabs(check->x[i]));
    }
    run->residual = isfinite(check->norm) ? error / check->norm / x_norm : NAN;
    run->tolerance = ((double)run->size + 100) * DBL_EPSILON;
}
