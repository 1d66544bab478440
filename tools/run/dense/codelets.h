/* The tile operations of the dense applications. Their arguments are in the order of the comments.
 * The CPU bodies of potrf, trsm and syrk use all the cores of a wide task. */
#ifndef DENSE_CODELETS_H
#define DENSE_CODELETS_H

#include "app.h"

/* A: its lower triangle becomes its Cholesky factor. Fails with HEDDLE_FAILED if there is none. */
extern const heddle_codelet potrf_codelet;
/* L, B: B = B inv(L') */
extern const heddle_codelet trsm_codelet;
/* A, C: C -= A A' and C = -A A' in the lower triangle. The upper one may change too. */
extern const heddle_codelet syrk_codelet, syrk_negate_codelet;
/* A, B, C: C -= A B', C = -A B', C -= A B, C += A B and C = A B */
extern const heddle_codelet gemm_subtract_transposed_codelet, gemm_negate_transposed_codelet,
    gemm_subtract_codelet, gemm_add_codelet, gemm_set_codelet;
/* panel, pivots, first row: factorises the panel from that row down. The pivots are ints that count from 1
 * there. Fails with HEDDLE_FAILED at a zero pivot. */
extern const heddle_codelet getrf_codelet;
/* L, B: B = inv(L) B, where L has ones on its diagonal */
extern const heddle_codelet trsm_unit_codelet;

/* The most cores that those three can use on a block of this many rows. */
int dense_useful_cores(size_t rows);

/* For a CPU body that factorises a whole front. The panel's top square becomes its Cholesky factor L, the
 * rows B below it become B inv(L'), and the square `update` is set to -B B'. Fails as potrf does. */
int dense_eliminate(const heddle_call *call, heddle_view panel, heddle_view update);

/* For a CPU body that has promised to write all of a block, of which only the lower triangle matters. */
void clear_upper_triangle(heddle_view square);

enum dense_family { CHOLESKY_FAMILY, GEMM_FAMILY, LU_FAMILY };

/* Has each device load its libraries and kernels, which would otherwise take most of a first run. */
int dense_warm_up(app_run *run, enum dense_family family);

#endif
