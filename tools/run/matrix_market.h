/* Reads a matrix from a Matrix Market file: coordinate or array, real or integer, in any symmetry. */
#ifndef TOOLS_RUN_MATRIX_MARKET_H
#define TOOLS_RUN_MATRIX_MARKET_H

#include <stdint.h>
#include <stdio.h>

typedef struct matrix_entry {
    uint32_t row, col; /* from 0 */
    double value;
    size_t line;
} matrix_entry;

/* The entries that are not zero, of both triangles, each once, sorted by column and then by row. */
typedef struct sparse_matrix {
    size_t order, cols; /* the first counts the rows */
    size_t count;
    matrix_entry *entries;
    size_t size_line;     /* where the file gives the order, for messages */
    size_t repeated_line; /* the first that repeats an entry, which is added to the earlier one; or 0 */
} sparse_matrix;

enum matrix_shape { MATRIX_SQUARE, MATRIX_SYMMETRIC, MATRIX_RECTANGULAR };

/* Returns 0, or heddle_fail() with `name`, the line and the cause. A file whose entries would take more than
 * `memory` bytes is refused at its size line. Free the matrix whatever this returns. */
int matrix_market_read(FILE *file, const char *name, enum matrix_shape shape, size_t memory,
                       sparse_matrix *matrix);
void sparse_matrix_free(sparse_matrix *matrix);

/* The index of the first entry that is not before (row, col), or `count`. */
size_t sparse_matrix_seek(const sparse_matrix *matrix, size_t row, size_t col);

#endif
