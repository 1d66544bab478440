/* The vector operations of conjugate gradients. Scalars are data, so the host need not see them. */
#ifndef TOOLS_RUN_CG_KERNELS_H
#define TOOLS_RUN_CG_KERNELS_H

#include <heddle.h>

enum cg_kernel {
    CG_BEGIN,    /* sums, b, d, x, r, p: x = 0, r = b, p = d r, and sums += r d r */
    CG_DOT,      /* sums, p, q: sums += p q */
    CG_ADVANCE,  /* sums, r, q, d, rz, pq, goal: r -= (rz / pq) q, and sums += r d r */
    CG_REDIRECT, /* p, x, r, d, rz, pq, next_rz, goal: x += (rz / pq) p, and p = d r + (next_rz / rz) p */
    CG_ZERO,     /* sums: the identity of the reduction */
    CG_ADD,      /* sums, more: its combination */
    CG_FOLD,     /* from, to: adds up a vector into a shorter one */
    CG_KERNELS
};

int cg_create_kernels(heddle_runtime *rt, heddle_codelet *codelets[CG_KERNELS]);

#endif
