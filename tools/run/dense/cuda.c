/* CUDA bodies: cuBLAS and cuSOLVER, with a handle and a workspace for each lane. */
#include "bodies.h"
#include "cuda_products.h"

#include <heddle/cuda.h>
#include <stdlib.h>

typedef struct device {
    int count;
    lane lanes[];
} device;

static void destroy_device(void *value)
{
    device *self = value;
    for (lane *on = self->lanes; on < self->lanes + self->count; on++) {
        if (on->blas)
            vendor.cublasDestroy(on->blas);
        if (on->solver)
            vendor.cusolverDnDestroy(on->solver);
        cudaFree(on->blas_workspace);
        cudaFree(on->lists);
        cudaFree(on->solver_workspace);
    }
    free(self);
}

/* Makes all lanes at once, since creating a handle later would stall the work in flight. */
static int create_device(heddle_call *call, void **value)
{
    if (open_vendor_libraries())
        return HEDDLE_DEVICE_FAULT;
    int count = heddle_worker_at(heddle_runtime_of(call), heddle_worker_of(call))->lanes;
    device *self = calloc(1, sizeof *self + (size_t)count * sizeof(lane));
    if (!self)
        return heddle_fail(HEDDLE_NO_MEMORY, "out of memory");
    self->count = count;
    for (lane *on = self->lanes; on < self->lanes + count; on++)
        if (CALL(vendor.cublasCreate, &on->blas) || CALL(vendor.cusolverDnCreate, &on->solver) ||
            CALL(cudaMalloc, &on->blas_workspace, BLAS_WORKSPACE) ||
            CALL(cudaMalloc, (void **)&on->lists, sizeof *on->lists * 3 * MOST_TILES)) {
            destroy_device(self);
            return HEDDLE_DEVICE_FAULT;
        }
    *value = self;
    return 0;
}

static const heddle_state device_state = HEDDLE_STATE(.create = create_device, .destroy = destroy_device);

/* Setting a stream forgets cuBLAS's workspace. */
static int use_stream(lane *on, cudaStream_t stream)
{
    if (on->stream == stream)
        return 0;
    if (CALL(vendor.cublasSetStream, on->blas, stream) ||
        CALL(vendor.cublasSetWorkspace, on->blas, on->blas_workspace, BLAS_WORKSPACE) ||
        CALL(vendor.cusolverDnSetStream, on->solver, stream))
        return HEDDLE_DEVICE_FAULT;
    on->stream = stream;
    return 0;
}

static int find_lane(heddle_call *call, void **value)
{
    device *self = heddle_worker_state(call, &device_state);
    *value = self ? &self->lanes[heddle_lane_of(call)] : NULL;
    return self ? 0 : HEDDLE_DEVICE_FAULT;
}

/* NULL with a message. Bodies that need only their lane's state can be enqueued side by side. */
static lane *lane_of(heddle_call *call)
{
    static const heddle_state lane_state = HEDDLE_STATE(.create = find_lane);
    lane *on = heddle_lane_state(call, &lane_state);
    return on && use_stream(on, heddle_cuda_stream(call)) == 0 ? on : NULL;
}

/* cudaFree() waits for the work that uses the old one. */
static int reserve_workspace(lane *on, int words)
{
    if (words <= on->solver_words)
        return 0;
    cudaFree(on->solver_workspace);
    on->solver_workspace = NULL;
    int status = CALL(cudaMalloc, (void **)&on->solver_workspace, (size_t)words * sizeof(double));
    on->solver_words = status ? 0 : words;
    return status;
}

/* Operations on lists of tiles */

static tile_list block_of(const tile_list *tiles, int count, int row, int col)
{
    tile_list blocks = {.ld = tiles->ld};
    for (int i = 0; i < count; i++)
        blocks.at[i] = tiles->at[i] + row + (size_t)col * (size_t)tiles->ld;
    return blocks;
}

static const gemm_form subtract_transposed = {true, -1, 1};

/* B = B inv(L'). cuBLAS's trsm is slow, so this halves the problem until nearly all of it is gemm. It inverts
 * nothing, and is as stable as substitution. */
static int solve(lane *on, int count, int rows, int cols, const tile_list *l, const tile_list *b)
{
    if (cols <= WIDEST_STRIP)
        return CALL(solve_strips, on->stream, count, rows, cols, l, b);
    int left = (cols / WIDEST_STRIP + 1) / 2 * WIDEST_STRIP, right = cols - left;
    tile_list below = block_of(l, count, left, 0), corner = block_of(l, count, left, left);
    tile_list rest = block_of(b, count, 0, left);
    int status = solve(on, count, rows, left, l, b);
    if (!status)
        status = multiply(on, &(products){&subtract_transposed, count, rows, right, left, b, &below, &rest});
    return status ? status : solve(on, count, rows, right, &corner, &rest);
}

/* cuBLAS has no batched syrk, and for small tiles one gemm call beats many at half the flops. */
static int update_diagonal(lane *on, const gemm_form *form, int count, int n, int k, const tile_list *a,
                           const tile_list *c)
{
    if (count > 1 && !is_large(n, n, k))
        return multiply(on, &(products){form, count, n, n, k, a, a, c});
    int status = 0;
    for (int i = 0; i < count && !status; i++)
        status = CALL(vendor.cublasDsyrk, on->blas, CUBLAS_FILL_MODE_LOWER, CUBLAS_OP_N, n, k, &form->alpha,
                      a->at[i], a->ld, &form->beta, c->at[i], c->ld);
    return status;
}

static int factorise(lane *on, heddle_view a, int *info)
{
    int words, n = (int)a.rows, ld = (int)a.ld;
    if (!info ||
        CALL(vendor.cusolverDnDpotrf_bufferSize, on->solver, CUBLAS_FILL_MODE_LOWER, n, a.ptr, ld, &words) ||
        reserve_workspace(on, words))
        return HEDDLE_DEVICE_FAULT;
    return CALL(vendor.cusolverDnDpotrf, on->solver, CUBLAS_FILL_MODE_LOWER, n, a.ptr, ld,
                on->solver_workspace, words, info);
}

static int factorise_panel(lane *on, heddle_view a, int first, int *pivots, int *info)
{
    int words, m = (int)a.rows - first, n = (int)a.cols, ld = (int)a.ld;
    double *top = (double *)a.ptr + first;
    if (!info || CALL(vendor.cusolverDnDgetrf_bufferSize, on->solver, m, n, top, ld, &words) ||
        reserve_workspace(on, words))
        return HEDDLE_DEVICE_FAULT;
    return CALL(vendor.cusolverDnDgetrf, on->solver, m, n, top, ld, on->solver_workspace, pivots, info);
}

static int solve_unit(lane *on, heddle_view l, heddle_view b)
{
    const double one = 1;
    return CALL(vendor.cublasDtrsm, on->blas, CUBLAS_SIDE_LEFT, CUBLAS_FILL_MODE_LOWER, CUBLAS_OP_N,
                CUBLAS_DIAG_UNIT, (int)b.rows, (int)b.cols, &one, l.ptr, (int)l.ld, b.ptr, (int)b.ld);
}

/* Bodies */

/* Some calls of a batch, whose tiles agree in their leading dimensions too. */
typedef struct group {
    int count;
    heddle_view shapes[3];
    tile_list tiles[3];
} group;

static bool join(group *some, const heddle_call *call, int operands)
{
    for (int i = 0; i < operands; i++) {
        heddle_view view = heddle_view_of(call, i);
        if (!some->count) {
            some->shapes[i] = view;
            some->tiles[i].ld = (int)view.ld;
        }
        if (some->shapes[i].ld != view.ld)
            return false;
        some->tiles[i].at[some->count] = view.ptr;
    }
    some->count++;
    return true;
}

static int in_groups(heddle_call *const *calls, size_t count, int operands,
                     int (*launch)(lane *on, const group *some, const gemm_form *form))
{
    lane *on = lane_of(calls[0]);
    int status = on ? 0 : HEDDLE_DEVICE_FAULT;
    for (size_t next = 0; next < count && !status;) {
        group some = {0};
        while (next < count && some.count < MOST_TILES && join(&some, calls[next], operands))
            next++;
        status = launch(on, &some, heddle_codelet_of(calls[0])->user);
    }
    return status;
}

static int launch_trsm(lane *on, const group *some, const gemm_form *form)
{
    (void)form;
    return solve(on, some->count, (int)some->shapes[1].rows, (int)some->shapes[1].cols, &some->tiles[0],
                 &some->tiles[1]);
}

static int launch_syrk(lane *on, const group *some, const gemm_form *form)
{
    return update_diagonal(on, form, some->count, (int)some->shapes[0].rows, (int)some->shapes[0].cols,
                           &some->tiles[0], &some->tiles[1]);
}

static int launch_gemm(lane *on, const group *some, const gemm_form *form)
{
    return multiply(on, &(products){form, some->count, (int)some->shapes[2].rows, (int)some->shapes[2].cols,
                                    (int)some->shapes[0].cols, &some->tiles[0], &some->tiles[1],
                                    &some->tiles[2]});
}

int trsm_cuda_batch(heddle_call *const *calls, size_t count)
{
    return in_groups(calls, count, 2, launch_trsm);
}

int syrk_cuda_batch(heddle_call *const *calls, size_t count)
{
    return in_groups(calls, count, 2, launch_syrk);
}

int gemm_cuda_batch(heddle_call *const *calls, size_t count)
{
    return in_groups(calls, count, 3, launch_gemm);
}

int trsm_cuda(heddle_call *call)
{
    return trsm_cuda_batch(&call, 1);
}

int syrk_cuda(heddle_call *call)
{
    return syrk_cuda_batch(&call, 1);
}

int gemm_cuda(heddle_call *call)
{
    return gemm_cuda_batch(&call, 1);
}

int potrf_cuda(heddle_call *call)
{
    lane *on = lane_of(call);
    return on ? factorise(on, heddle_view_of(call, 0), heddle_cuda_status(call)) : HEDDLE_DEVICE_FAULT;
}

int getrf_cuda(heddle_call *call)
{
    lane *on = lane_of(call);
    if (!on)
        return HEDDLE_DEVICE_FAULT;
    return factorise_panel(on, heddle_view_of(call, 0), (int)heddle_int_of(call, 2),
                           heddle_view_of(call, 1).ptr, heddle_cuda_status(call));
}

int trsm_unit_cuda(heddle_call *call)
{
    lane *on = lane_of(call);
    return on ? solve_unit(on, heddle_view_of(call, 0), heddle_view_of(call, 1)) : HEDDLE_DEVICE_FAULT;
}

/* The results are of no use, so one tile stands for every operand, and pivots go to cuBLAS's idle workspace.
 */
static int warm_up_lane(lane *on, heddle_view tile, enum dense_family family, int count)
{
    static const gemm_form plain = {false, 1, 1};
    int n = (int)tile.rows, *spare = on->blas_workspace;
    tile_list same = {.ld = (int)tile.ld};
    for (int i = 0; i < count; i++)
        same.at[i] = tile.ptr;
    products all = {
        family == CHOLESKY_FAMILY ? &subtract_transposed : &plain, count, n, n, n, &same, &same, &same};
    if (multiply(on, &all) || (!is_large(n, n, n) && multiply_scattered(on, &all)))
        return HEDDLE_DEVICE_FAULT;
    if (family == CHOLESKY_FAMILY)
        return factorise(on, tile, spare) || solve(on, count, n, n, &same, &same) ||
               update_diagonal(on, &subtract_transposed, count, n, n, &same, &same);
    return family == LU_FAMILY &&
           (factorise_panel(on, tile, 0, spare + 1, spare) || solve_unit(on, tile, tile));
}

int warm_up_cuda(heddle_call *call)
{
    heddle_view tile = heddle_view_of(call, 0);
    cudaStream_t stream = heddle_cuda_stream(call);
    device *self = heddle_worker_state(call, &device_state);
    if (!self || CALL(cudaMemsetAsync, tile.ptr, 0, tile.ld * tile.cols * sizeof(double), stream))
        return HEDDLE_DEVICE_FAULT;
    /* Each lane tries another size of batch, since cuBLAS chooses kernels by that too. */
    static const int counts[] = {1, 2, 8, 32};
    for (int i = 0; i < self->count || i < 4; i++) {
        lane *on = &self->lanes[i % self->count];
        int count = tile.rows > 1024 && i > 1 ? 4 : counts[i % 4];
        if (use_stream(on, stream) ||
            warm_up_lane(on, tile, (enum dense_family)heddle_int_of(call, 1), count))
            return HEDDLE_DEVICE_FAULT;
    }
    return 0;
}
