/* A sparse matrix in compressed rows: an example of a user's layout. On the host it is three growing arrays
 * behind a struct, and Heddle packs it into one image for a device. */
#ifndef TOOLS_RUN_CSR_H
#define TOOLS_RUN_CSR_H

#include <heddle.h>

typedef struct csr csr;

/* Register one with heddle_object(rt, &csr_layout, matrix), once it is complete. */
extern const heddle_layout csr_layout;

/* A matrix with no rows, or NULL. */
csr *csr_create(void);
void csr_free(csr *matrix);

/* Adds an entry to the last row or a later one. HEDDLE_NO_MEMORY. */
int csr_append(csr *matrix, size_t row, uint32_t column, double value);

/* Makes the codelet for y[first + i] = (add ? y[first + i] : 0) + (A x)[i], where i < rows. Its arguments are
 * A, x, y, and the integers first, rows and add. */
int csr_create_multiply(heddle_runtime *rt, heddle_codelet **codelet);

#endif
