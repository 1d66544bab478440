/* The system Ax = b that `cg` solves, one row at a time. A is a file's matrix or a generated Laplacian, and b
 * is made from a known x. Every rank can see every row. */
#ifndef TOOLS_RUN_CG_SYSTEM_H
#define TOOLS_RUN_CG_SYSTEM_H

#include "../app.h"

typedef struct cg_system {
    size_t order;
    sparse_matrix file; /* of order 0 for the Laplacian */
    size_t edge;        /* of the Laplacian's grid */
    size_t entries;
    double norm;    /* the infinity norm of A */
    size_t bad_row; /* the first whose diagonal is not positive, counting from 1; or 0 */
} cg_system;

/* A is symmetric, so a row is read as the column of the same number: each entry's `row` is its place. */
typedef struct cg_row {
    const matrix_entry *entries;
    size_t count;
    matrix_entry generated[7];
} cg_row;

/* Takes run->matrix, or the first run->size points of a cubic grid. */
int cg_system_open(cg_system *system, app_run *run);

void cg_system_row(const cg_system *system, size_t index, cg_row *row);
double cg_system_diagonal(const cg_system *system, size_t index);
/* Element `index` of b - Ax, or of b if `x` is NULL. */
double cg_system_residual(const cg_system *system, size_t index, const double *x);

#endif
