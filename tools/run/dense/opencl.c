/* OpenCL bodies: CLBlast's gemm and syrk, around the kernels of opencl_kernels.cl. CLBlast's trsm is of no
 * use, since it rewrites its buffer from the start, and a buffer holds many tiles. */
#include "bodies.h"

#include <heddle/opencl.h>

#include <clblast_c.h>
#include <pthread.h>

enum { GROUP = 128, STRIP = 32 };

/* The build gives the text of opencl_kernels.cl as a list of bytes. */
static const char source[] = {
#include "opencl_kernels.inc"
    0};

static int checked(int code, const char *call)
{
    return code ? heddle_fail(HEDDLE_DEVICE_FAULT, "%s gave error %d", call, code) : 0;
}
#define CALL(function, ...) checked(function(__VA_ARGS__), #function)

/* CLBlast's caches are not safe to fill from two devices' threads at once. Its calls only enqueue. */
static pthread_mutex_t clblast_lock = PTHREAD_MUTEX_INITIALIZER;

static int unlock_clblast(int status)
{
    pthread_mutex_unlock(&clblast_lock);
    return status;
}
#define CALL_CLBLAST(function, ...) \
    (pthread_mutex_lock(&clblast_lock), unlock_clblast(checked(function(__VA_ARGS__), #function)))

static int build_program(heddle_call *call, void **value)
{
    const heddle_runtime *rt = heddle_runtime_of(call);
    cl_device_id device = heddle_opencl_device(rt, heddle_worker_of(call));
    cl_int code;
    cl_program program = clCreateProgramWithSource(heddle_opencl_context(rt, heddle_worker_of(call)), 1,
                                                   (const char *[]){source}, NULL, &code);
    if (code)
        return checked(code, "clCreateProgramWithSource");
    char options[32], log[4096] = "";
    snprintf(options, sizeof options, "-DGROUP=%d", GROUP);
    if ((code = clBuildProgram(program, 1, &device, options, NULL, NULL))) {
        clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof log - 1, log, NULL);
        clReleaseProgram(program);
        return heddle_fail(HEDDLE_DEVICE_FAULT, "clBuildProgram gave error %d: %s", code, log);
    }
    *value = program;
    return 0;
}

/* CLBlast's cache would keep the context alive after the runtime has gone. */
static void release_program(void *program)
{
    clReleaseProgram(program);
    pthread_mutex_lock(&clblast_lock);
    CLBlastClearCache();
    pthread_mutex_unlock(&clblast_lock);
}

static const heddle_state program_state = HEDDLE_STATE(.create = build_program, .destroy = release_program);

/* Part of a tile. The offset counts elements. */
typedef struct block {
    cl_mem buffer;
    cl_ulong offset, ld;
    cl_int rows, cols;
} block;

static block block_of(const heddle_call *call, int index)
{
    heddle_view view = heddle_view_of(call, index);
    return (block){view.buffer, view.offset / view.element_size, view.ld, (cl_int)view.rows,
                   (cl_int)view.cols};
}

static block part(block whole, int row, int col, int rows, int cols)
{
    return (block){whole.buffer, whole.offset + (cl_ulong)row + (cl_ulong)col * whole.ld, whole.ld, rows,
                   cols};
}

typedef struct parameter {
    size_t size;
    const void *value;
} parameter;
// clang-format off
#define VALUE(variable) {sizeof(variable), &(variable)}
// clang-format on
#define MATRIX(matrix) VALUE((matrix).buffer), VALUE((matrix).offset), VALUE((matrix).ld)
#define LAUNCH(call, name, items, ...) launch(call, name, items, (const parameter[]){__VA_ARGS__, {0, NULL}})

/* Each launch has a kernel object of its own, because lanes may not share one. */
static int launch(heddle_call *call, const char *name, int items, const parameter *parameters)
{
    cl_program program = heddle_worker_state(call, &program_state);
    if (!program)
        return HEDDLE_DEVICE_FAULT;
    cl_int code;
    cl_kernel kernel = clCreateKernel(program, name, &code);
    if (code)
        return checked(code, "clCreateKernel");
    int status = 0;
    for (cl_uint i = 0; parameters[i].value && !status; i++)
        status = CALL(clSetKernelArg, kernel, i, parameters[i].size, parameters[i].value);
    const size_t group = GROUP, range = ((size_t)items + GROUP - 1) / GROUP * GROUP;
    if (!status)
        status = CALL(clEnqueueNDRangeKernel, heddle_opencl_queue(call), kernel, 1, NULL, &range, &group, 0,
                      NULL, NULL);
    clReleaseKernel(kernel);
    return status;
}

static int multiply(heddle_call *call, gemm_form form, block a, block b, block c)
{
    cl_command_queue queue = heddle_opencl_queue(call);
    return CALL_CLBLAST(CLBlastDgemm, CLBlastLayoutColMajor, CLBlastTransposeNo,
                        form.transposed ? CLBlastTransposeYes : CLBlastTransposeNo, (size_t)c.rows,
                        (size_t)c.cols, (size_t)a.cols, form.alpha, a.buffer, a.offset, a.ld, b.buffer,
                        b.offset, b.ld, form.beta, c.buffer, c.offset, c.ld, &queue, NULL);
}

static int update_diagonal(heddle_call *call, gemm_form form, block a, block c)
{
    cl_command_queue queue = heddle_opencl_queue(call);
    return CALL_CLBLAST(CLBlastDsyrk, CLBlastLayoutColMajor, CLBlastTriangleLower, CLBlastTransposeNo,
                        (size_t)c.rows, (size_t)a.cols, form.alpha, a.buffer, a.offset, a.ld, form.beta,
                        c.buffer, c.offset, c.ld, &queue, NULL);
}

static const gemm_form subtract = {false, -1, 1}, subtract_transposed = {true, -1, 1};

/* About half, in whole strips. */
static int first_half(int width)
{
    return (width / STRIP + 1) / 2 * STRIP;
}

/* B = inv(L) B with ones on L's diagonal if `unit` is set, and otherwise B = B inv(L'). */
static int solve(heddle_call *call, cl_int unit, block l, block b)
{
    cl_int vectors = unit ? b.cols : b.rows;
    if (l.cols <= STRIP)
        return LAUNCH(call, "substitute", vectors, MATRIX(l), MATRIX(b), VALUE(l.cols), VALUE(vectors),
                      VALUE(unit));
    int half = first_half(l.cols), rest = l.cols - half;
    block below = part(l, half, 0, rest, half);
    block early = unit ? part(b, 0, 0, half, vectors) : part(b, 0, 0, vectors, half);
    block late = unit ? part(b, half, 0, rest, vectors) : part(b, 0, half, vectors, rest);
    int status = solve(call, unit, part(l, 0, 0, half, half), early);
    if (!status)
        status = unit ? multiply(call, subtract, below, early, late)
                      : multiply(call, subtract_transposed, early, below, late);
    return status ? status : solve(call, unit, part(l, half, half, rest, rest), late);
}

static int factorise(heddle_call *call, block a, cl_int first, cl_mem info)
{
    if (a.cols <= STRIP)
        return LAUNCH(call, "factorise_block", GROUP, MATRIX(a), VALUE(a.cols), VALUE(first), VALUE(info));
    int half = first_half(a.cols), rest = a.cols - half;
    block top = part(a, 0, 0, half, half), below = part(a, half, 0, rest, half);
    block corner = part(a, half, half, rest, rest);
    if (factorise(call, top, first, info) || solve(call, false, top, below) ||
        multiply(call, subtract_transposed, below, below, corner))
        return HEDDLE_DEVICE_FAULT;
    return factorise(call, corner, first + half, info);
}

static int factorise_panel(heddle_call *call, block a, block pivots, cl_mem info)
{
    for (cl_int first = 0, end; first < a.cols; first = end) {
        end = a.cols - first < STRIP ? a.cols : first + STRIP;
        if (LAUNCH(call, "factorise_strip", GROUP, MATRIX(a), VALUE(a.rows), VALUE(a.cols), VALUE(first),
                   VALUE(end), VALUE(pivots.buffer), VALUE(pivots.offset), VALUE(info)))
            return HEDDLE_DEVICE_FAULT;
        block u = part(a, first, end, STRIP, a.cols - end), l = part(a, end, first, a.rows - end, STRIP);
        if (end < a.cols && (solve(call, true, part(a, first, first, STRIP, STRIP), u) ||
                             multiply(call, subtract, l, u, part(a, end, end, l.rows, u.cols))))
            return HEDDLE_DEVICE_FAULT;
    }
    return 0;
}

int potrf_opencl(heddle_call *call)
{
    cl_mem info = heddle_opencl_status(call);
    return info ? factorise(call, block_of(call, 0), 0, info) : HEDDLE_DEVICE_FAULT;
}

int trsm_opencl(heddle_call *call)
{
    return solve(call, false, block_of(call, 0), block_of(call, 1));
}

int syrk_opencl(heddle_call *call)
{
    const gemm_form *form = heddle_codelet_of(call)->user;
    return update_diagonal(call, *form, block_of(call, 0), block_of(call, 1));
}

int gemm_opencl(heddle_call *call)
{
    const gemm_form *form = heddle_codelet_of(call)->user;
    return multiply(call, *form, block_of(call, 0), block_of(call, 1), block_of(call, 2));
}

int getrf_opencl(heddle_call *call)
{
    block a = block_of(call, 0);
    int first = (int)heddle_int_of(call, 2);
    cl_mem info = heddle_opencl_status(call);
    if (!info)
        return HEDDLE_DEVICE_FAULT;
    return factorise_panel(call, part(a, first, 0, a.rows - first, a.cols), block_of(call, 1), info);
}

int trsm_unit_opencl(heddle_call *call)
{
    return solve(call, true, block_of(call, 0), block_of(call, 1));
}

/* The results are of no use, so one tile stands for every operand. */
int warm_up_opencl(heddle_call *call)
{
    block tile = block_of(call, 0);
    const double zero = 0;
    if (CALL(clEnqueueFillBuffer, heddle_opencl_queue(call), tile.buffer, &zero, sizeof zero,
             tile.offset * sizeof zero, tile.ld * (size_t)tile.cols * sizeof zero, 0, NULL, NULL))
        return HEDDLE_DEVICE_FAULT;
    int64_t family = heddle_int_of(call, 1);
    bool cholesky = family == CHOLESKY_FAMILY;
    if (multiply(call, cholesky ? subtract_transposed : subtract, tile, tile, tile) ||
        (family != GEMM_FAMILY && solve(call, !cholesky, tile, tile)) ||
        (cholesky && update_diagonal(call, subtract_transposed, tile, tile)))
        return HEDDLE_DEVICE_FAULT;
    return 0;
}
