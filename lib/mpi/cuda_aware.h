/* Whether MPI may be given pointers to a GPU's memory, and what a thread needs in order to give them. */
#ifndef HD_MPI_CUDA_AWARE_H
#define HD_MPI_CUDA_AWARE_H

#include <heddle.h>

/* All zeros if values have to go through the host. */
typedef struct cuda_context {
    struct CUctx_st *context;
    int (*set_current)(struct CUctx_st *context);
} cuda_context;

cuda_context hd_mpi_direct_context(const heddle_runtime *rt);
/* Makes it current on this thread, if there is one. */
int hd_mpi_enter_context(const cuda_context *cuda);

#endif
