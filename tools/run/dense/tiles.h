/* A square matrix cut into data, and the untimed work on it: filling it, and the products that check it. */
#ifndef DENSE_TILES_H
#define DENSE_TILES_H

#include "app.h"

enum tiling { ALL_TILES, LOWER_TILES, COLUMN_PANELS };

/* Each tile is contiguous, and all lie in one pinned allocation. Under --host-memory they have no home. */
typedef struct tiled_matrix {
    app_run *run;
    enum tiling tiling;
    size_t rows, cols; /* of the grid */
    heddle_data *tiles;
} tiled_matrix;

/* Settles run->size and run->tile, and refuses at once if that many matrices would not fit in memory. `file`
 * is what was read, if anything. */
int tiled_plan(app_run *run, enum tiling tiling, int matrices, const sparse_matrix *file);

int tiled_create(tiled_matrix *matrix, app_run *run, enum tiling tiling, const char *name);
void tiled_free(tiled_matrix *matrix);

static inline heddle_data tile_at(const tiled_matrix *matrix, size_t i, size_t j)
{
    return matrix->tiles[i + j * matrix->rows];
}

/* The columns in block k. */
static inline size_t tile_width(const app_run *run, size_t k)
{
    size_t rest = run->size - k * run->tile;
    return rest < run->tile ? rest : run->tile;
}

/* Copies `file` in if it has an order. Otherwise the entries are random, and with LOWER_TILES symmetric and
 * positive definite. Copies on devices become stale. */
int tiled_fill(const tiled_matrix *matrix, const sparse_matrix *file, uint64_t seed);

/* Waits for all tasks, and until each tile that has a home is there. */
int tiled_bring_home(const tiled_matrix *matrix);

/* Which entries count as the matrix. SYMMETRIC mirrors the lower triangle. */
enum matrix_part { WHOLE, SYMMETRIC, LOWER, LOWER_TRANSPOSED, UPPER };

/* These give the same result on every rank. Vectors have run->size elements, and `x` may be `y`. */
int tiled_multiply(const tiled_matrix *matrix, enum matrix_part part, const double *x, double *y);
int tiled_norm(const tiled_matrix *matrix, enum matrix_part part, double *infinity_norm);
int tiled_diagonal(const tiled_matrix *matrix, double *diagonal);

/* Checks a result on a random vector: two ways of computing one product should agree. */
typedef struct probe {
    double *x, *expected, *computed;
    double norm; /* of the matrix that the product is with */
} probe;

int probe_create(probe *check, const app_run *run);
void probe_free(probe *check);

/* Sets run->residual to ||expected - computed|| / (norm ||x||) in the infinity norm, and run->tolerance. */
void probe_conclude(const probe *check, app_run *run);

/* A core multiplies small tiles faster than memory can bring them, unless it uses each several times. */
static inline size_t tiles_per_panel(size_t tile)
{
    enum { CACHED_WIDTH = 512, MOST = 8 };
    return tile > CACHED_WIDTH / 4 ? 1 : tile > CACHED_WIDTH / MOST ? CACHED_WIDTH / tile : MOST;
}

/* Cholesky's priority for the update of tile (i, j) by column k of its own panel. Other updates have 0. */
static inline int priority_on_cores(size_t tile, size_t i, size_t j, size_t k)
{
    return tiles_per_panel(tile) > 1 ? 1 : -(int)(i + j + k);
}

#endif
