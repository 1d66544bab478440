/* The sparse symmetric system Ax = b that `cg` and `multifrontal` solve, one row at a time. A is a file's
 * matrix or a generated Laplacian. b is that of --rhs, or is made from a known x. Every rank sees every row.
 */
#ifndef TOOLS_RUN_SYSTEM_H
#define TOOLS_RUN_SYSTEM_H

#include "app.h"

typedef struct sparse_system {
    const app_run *run;
    size_t order;
    size_t edge; /* of the Laplacian's grid, or 0 for a file */
    size_t entries;
    double norm;    /* the infinity norm of A */
    size_t bad_row; /* the first whose diagonal is not positive, counting from 1; or 0 */
} sparse_system;

/* A is symmetric, so a row is read as the column of the same number: each entry's `row` is its place. */
typedef struct system_row {
    const matrix_entry *entries;
    size_t count;
    matrix_entry generated[7];
} system_row;

/* Takes run->matrix, or the first run->size points of a cubic grid, and makes sure of run->solution. A grid
 * is refused at once if what `least_bytes` says of its order does not fit in memory. */
int system_open(sparse_system *system, app_run *run, double (*least_bytes)(const app_run *run));

/* HEDDLE_FAILED if there is a bad row. That is a failed run and not bad input, so `fill` reports it. */
int system_check_diagonal(const sparse_system *system);

void system_get_row(const sparse_system *system, size_t index, system_row *row);
double system_diagonal(const sparse_system *system, size_t index);

/* Element `index` of a right-hand side. */
double system_rhs(const sparse_system *system, size_t index, size_t side);

/* The largest backward error among the columns of run->solution. */
double system_residual(const sparse_system *system);

#endif
