#include "bodies.h"

#ifdef HAVE_CUDA
#define IF_CUDA(body, otherwise) body
#else
#define IF_CUDA(body, otherwise) otherwise
#endif
#ifdef HAVE_CLBLAST
#define IF_OPENCL(body, otherwise) body
#else
#define IF_OPENCL(body, otherwise) otherwise
#endif

/* A simulated device takes only codelets with a body of its kind, though it never calls that. So that any
 * build can simulate GPUs, these stand for the missing bodies, and real devices are declined. */
__attribute__((unused)) static int absent(heddle_call *call)
{
    (void)call;
    return heddle_fail(HEDDLE_UNSUPPORTED, "this build has no body for the device");
}

__attribute__((unused)) static int absent_batch(heddle_call *const *calls, size_t count)
{
    (void)count;
    return absent(*calls);
}

__attribute__((unused)) static int has_its_library(const heddle_call *call, int worker)
{
    static const char *const missing[HEDDLE_KINDS] = {
        [HEDDLE_CUDA] = IF_CUDA(NULL, "the CUDA toolkit"), [HEDDLE_OPENCL] = IF_OPENCL(NULL, "CLBlast")};
    const heddle_worker_info *device = heddle_worker_at(heddle_runtime_of(call), worker);
    if (!missing[device->kind] || device->features & HEDDLE_SIMULATED)
        return 0;
    return heddle_fail(HEDDLE_NO_WORKER, "the command was built without %s", missing[device->kind]);
}

#define BODIES(name)                                                                                     \
    .cpu = name##_cpu, .cuda = IF_CUDA(name##_cuda, absent), .opencl = IF_OPENCL(name##_opencl, absent), \
    .accepts = IF_CUDA(IF_OPENCL(NULL, has_its_library), has_its_library)
#define BATCHED_BODIES(name) BODIES(name), .cuda_batch = IF_CUDA(name##_cuda_batch, absent_batch)

static double rows(const heddle_call *call, int index)
{
    return (double)heddle_view_of(call, index).rows;
}

static double elements(const heddle_call *call, int index)
{
    heddle_view view = heddle_view_of(call, index);
    return (double)view.rows * (double)view.cols;
}

static double potrf_flops(const heddle_call *call)
{
    return elements(call, 0) * rows(call, 0) / 3;
}

static double trsm_flops(const heddle_call *call)
{
    return rows(call, 0) * elements(call, 1);
}

static double syrk_flops(const heddle_call *call)
{
    return elements(call, 0) * rows(call, 0);
}

static double gemm_flops(const heddle_call *call)
{
    return 2 * rows(call, 0) * elements(call, 1);
}

static double getrf_flops(const heddle_call *call)
{
    double width = rows(call, 1);
    return width * width * (rows(call, 0) - (double)heddle_int_of(call, 2) - width / 3);
}

const heddle_codelet potrf_codelet =
    HEDDLE_CODELET(.name = "potrf", BODIES(potrf), .flops = potrf_flops, .flags = HEDDLE_SPECULATIVE);
const heddle_codelet trsm_codelet = HEDDLE_CODELET(.name = "trsm", BATCHED_BODIES(trsm), .flops = trsm_flops);
const heddle_codelet getrf_codelet = HEDDLE_CODELET(.name = "getrf", BODIES(getrf), .flops = getrf_flops);
const heddle_codelet trsm_unit_codelet =
    HEDDLE_CODELET(.name = "trsm_unit", BODIES(trsm_unit), .flops = trsm_flops);

#define SYRK(text, beta)                                                    \
    HEDDLE_CODELET(.name = text, BATCHED_BODIES(syrk), .flops = syrk_flops, \
                   .user = &(gemm_form){true, -1, beta})
const heddle_codelet syrk_codelet = SYRK("syrk", 1);
const heddle_codelet syrk_negate_codelet = SYRK("syrk_negate", 0);

#define GEMM(text, ...) \
    HEDDLE_CODELET(.name = text, BATCHED_BODIES(gemm), .flops = gemm_flops, .user = &(gemm_form){__VA_ARGS__})
const heddle_codelet gemm_subtract_transposed_codelet = GEMM("gemm", true, -1, 1);
const heddle_codelet gemm_negate_transposed_codelet = GEMM("gemm_negate", true, -1, 0);
const heddle_codelet gemm_subtract_codelet = GEMM("gemm_subtract", false, -1, 1);
const heddle_codelet gemm_add_codelet = GEMM("gemm_add", false, 1, 1);
const heddle_codelet gemm_set_codelet = GEMM("gemm_set", false, 1, 0);

static const heddle_codelet warm_up_codelet =
    HEDDLE_CODELET(.name = "warm_up", .cuda = IF_CUDA(warm_up_cuda, NULL),
                   .opencl = IF_OPENCL(warm_up_opencl, NULL));

int dense_warm_up(app_run *run, enum dense_family family)
{
    enum { LARGEST = 4096, LARGEST_ON_HOST_CORES = 128 };
    for (int i = 0; i < heddle_worker_count(run->rt); i++) {
        const heddle_worker_info *worker = heddle_worker_at(run->rt, i);
        bool has_body = (worker->kind == HEDDLE_CUDA && warm_up_codelet.cuda) ||
                        (worker->kind == HEDDLE_OPENCL && warm_up_codelet.opencl);
        /* Libraries choose their kernels by size, so a GPU gets a tile of the real one. */
        size_t most = worker->features & HEDDLE_ON_HOST_CORES ? LARGEST_ON_HOST_CORES : LARGEST;
        size_t edge = run->tile < most ? run->tile : most;
        if (!has_body || worker->features & HEDDLE_SIMULATED ||
            3 * edge * edge * sizeof(double) > heddle_memory_at(run->rt, worker->memory)->capacity)
            continue;
        heddle_data tile = heddle_matrix(run->rt, NULL, edge, edge, 0, sizeof(double));
        HEDDLE_SUBMIT(run->rt, &warm_up_codelet, heddle_write(tile), heddle_int(family), heddle_on_worker(i));
        heddle_discard(run->rt, tile);
        heddle_unregister_async(run->rt, tile);
    }
    return heddle_wait_in_place(run->rt);
}
