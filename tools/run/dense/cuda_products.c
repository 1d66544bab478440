#include "cuda_products.h"

#include <stdint.h>

/* From this many multiplications, a product runs faster alone than in a batch. */
static const double large_product = 1e9;

static cublasOperation_t operation_on_b(const products *all)
{
    return all->form->transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
}

static ptrdiff_t stride_after(const tile_list *tiles, int i)
{
    return ((intptr_t)tiles->at[i + 1] - (intptr_t)tiles->at[i]) / (intptr_t)sizeof(double);
}

static bool keeps_stride(const tile_list *tiles, int first, int i)
{
    return stride_after(tiles, i) >= 0 && stride_after(tiles, i) == stride_after(tiles, first);
}

/* The end of the run of evenly spaced tiles that begins at `first`. */
static int end_of_run(const products *all, int first)
{
    int last = first;
    while (last + 1 < all->count && keeps_stride(all->a, first, last) && keeps_stride(all->b, first, last) &&
           keeps_stride(all->c, first, last))
        last++;
    return last + 1;
}

static int multiply_run(lane *on, const products *all, int first, int end)
{
    const tile_list *a = all->a, *b = all->b, *c = all->c;
    if (end - first == 1)
        return CALL(vendor.cublasDgemm, on->blas, CUBLAS_OP_N, operation_on_b(all), all->m, all->n, all->k,
                    &all->form->alpha, a->at[first], a->ld, b->at[first], b->ld, &all->form->beta,
                    c->at[first], c->ld);
    return CALL(vendor.cublasDgemmStridedBatched, on->blas, CUBLAS_OP_N, operation_on_b(all), all->m, all->n,
                all->k, &all->form->alpha, a->at[first], a->ld, stride_after(a, first), b->at[first], b->ld,
                stride_after(b, first), &all->form->beta, c->at[first], c->ld, stride_after(c, first),
                end - first);
}

#if CUBLAS_VERSION >= 120900
/* cuBLASLt cannot see the addresses in a list, and takes them all to be so aligned. */
static bool is_aligned(const products *all)
{
    uintptr_t bits = 0;
    for (int i = 0; i < all->count; i++)
        bits |= (uintptr_t)all->a->at[i] | (uintptr_t)all->b->at[i] | (uintptr_t)all->c->at[i];
    return bits % 256 == 0;
}

static bool describe_list(cublasLtMatrixLayout_t *layout, int count, int rows, int cols, int ld)
{
    const uint32_t mode = CUBLASLT_BATCH_MODE_POINTER_ARRAY;
    return !vendor.cublasLtMatrixLayoutCreate(layout, CUDA_R_64F, (uint64_t)rows, (uint64_t)cols, ld) &&
           !vendor.cublasLtMatrixLayoutSetAttribute(*layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, &count,
                                                    sizeof count) &&
           !vendor.cublasLtMatrixLayoutSetAttribute(*layout, CUBLASLT_MATRIX_LAYOUT_BATCH_MODE, &mode,
                                                    sizeof mode);
}

/* A fifth faster than cublasDgemmBatched(), but only some releases and cards have it. */
static cublasStatus_t multiply_with_lt(lane *on, const products *all, double **as, double **bs, double **cs)
{
    const cublasOperation_t on_b = operation_on_b(all);
    const bool transposed = all->form->transposed;
    cublasLtMatmulDesc_t product = NULL;
    cublasLtMatrixLayout_t layouts[3] = {NULL};
    cublasStatus_t status = CUBLAS_STATUS_NOT_SUPPORTED;
    if (is_aligned(all) && !vendor.cublasLtMatmulDescCreate(&product, CUBLAS_COMPUTE_64F, CUDA_R_64F) &&
        !vendor.cublasLtMatmulDescSetAttribute(product, CUBLASLT_MATMUL_DESC_TRANSB, &on_b, sizeof on_b) &&
        describe_list(&layouts[0], all->count, all->m, all->k, all->a->ld) &&
        describe_list(&layouts[1], all->count, transposed ? all->n : all->k, transposed ? all->k : all->n,
                      all->b->ld) &&
        describe_list(&layouts[2], all->count, all->m, all->n, all->c->ld))
        status = vendor.cublasLtMatmul((cublasLtHandle_t)on->blas, product, &all->form->alpha, as, layouts[0],
                                       bs, layouts[1], &all->form->beta, cs, layouts[2], cs, layouts[2], NULL,
                                       on->blas_workspace, BLAS_WORKSPACE, on->stream);
    for (int i = 0; i < 3 && layouts[i]; i++)
        vendor.cublasLtMatrixLayoutDestroy(layouts[i]);
    if (product)
        vendor.cublasLtMatmulDescDestroy(product);
    return status;
}
#endif

int multiply_scattered(lane *on, const products *all)
{
    double **as = on->lists, **bs = as + MOST_TILES, **cs = bs + MOST_TILES;
    if (CALL(store_lists, on->stream, on->lists, all->a, all->b, all->c))
        return HEDDLE_DEVICE_FAULT;
#if CUBLAS_VERSION >= 120900
    cublasStatus_t status = multiply_with_lt(on, all, as, bs, cs);
    if (status != CUBLAS_STATUS_NOT_SUPPORTED)
        return checked((int)status, "cublasLtMatmul");
#endif
    return CALL(vendor.cublasDgemmBatched, on->blas, CUBLAS_OP_N, operation_on_b(all), all->m, all->n, all->k,
                &all->form->alpha, (const double *const *)as, all->a->ld, (const double *const *)bs,
                all->b->ld, &all->form->beta, cs, all->c->ld, all->count);
}

bool is_large(int m, int n, int k)
{
    return (double)m * n * k >= large_product;
}

/* Evenly spaced tiles need no list and always get the fastest kernels, so a batch goes run by run if its runs
 * are long enough to pay for their calls. */
int multiply(lane *on, const products *all)
{
    int runs = 0, status = 0;
    for (int first = 0; first < all->count; first = end_of_run(all, first))
        runs++;
    bool large = is_large(all->m, all->n, all->k);
    if (runs > 2 && (double)all->m * all->n * all->k * all->count < runs * large_product / 2)
        return multiply_scattered(on, all);
    for (int first = 0, end; first < all->count && !status; first = end) {
        end = large ? first + 1 : end_of_run(all, first);
        status = multiply_run(on, all, first, end);
    }
    return status;
}
