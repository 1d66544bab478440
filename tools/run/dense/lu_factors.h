/* Untimed work with the lower factor of an LU. As in LINPACK, the exchanges of a panel's pivots never reach
 * the panels before it, which can therefore go home at once. So P' L is the product of each panel's exchanges
 * and its elimination, in turn. `pivots` has a vector for each panel. */
#ifndef DENSE_LU_FACTORS_H
#define DENSE_LU_FACTORS_H

#include "tiles.h"

/* y = P' L y */
int lu_multiply_lower(const tiled_matrix *a, const heddle_data *pivots, double *y);

/* run->solution = inv(L) P run->solution */
int lu_solve_lower(const tiled_matrix *a, const heddle_data *pivots);

/* Stores the entries of a row of L that lie left of the diagonal. */
int lu_row_of_lower(const tiled_matrix *a, const heddle_data *pivots, size_t index, double *row);

#endif
