/* The steps of a triangular solve on the host, outside any task. Right-hand sides are stored by rows, with
 * `sides` numbers to a row, so the rows of a block lie together. */
#ifndef DENSE_SUBSTITUTE_H
#define DENSE_SUBSTITUTE_H

#include "tiles.h"

/* Rows [first, first + count) of a view. */
heddle_view rows_of(heddle_view view, size_t first, size_t count);

/* X = inv(T) X, where T is that part of a square block: LOWER, LOWER_TRANSPOSED or UPPER. */
void substitute(heddle_view block, enum matrix_part part, double *x, size_t sides);

/* The same for the lower triangle with ones on its diagonal. */
void substitute_unit(heddle_view block, double *x, size_t sides);

/* Y -= op(block) X */
void subtract_product(heddle_view block, bool transposed, const double *x, double *y, size_t sides);

/* Solves with that part of the matrix for run->solution, in place and alike on every rank. */
int tiled_substitute(const tiled_matrix *matrix, enum matrix_part part);

/* Raises run->residual to the backward error of run->solution. It puts the matrix back over its factors. */
int tiled_check_solution(const tiled_matrix *matrix, enum matrix_part part, uint64_t seed, probe *check);

#endif
