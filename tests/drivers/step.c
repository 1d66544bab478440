#include "step.h"

#include <heddle/cuda.h>

#include "cuda/device.h"
#include "opencl/device.h"
#include "suite.h"
#include "test_device.h"

static const char ptx[] =
    ".version 6.0\n.target sm_50\n.address_size 64\n"
    ".visible .entry take_step(.param .u64 value, .param .u32 addend, .param .u32 spins,\n"
    "                          .param .u64 status, .param .u32 verdict) {\n"
    "    .reg .u64 p, s; .reg .u32 v, a, n, t; .reg .pred more;\n"
    "    ld.param.u64 p, [value]; ld.param.u32 a, [addend]; ld.param.u32 n, [spins];\n"
    "    ld.volatile.u32 v, [p];\n"
    "dawdle:\n"
    "    ld.volatile.u32 t, [p]; sub.u32 n, n, 1; setp.ne.u32 more, n, 0;\n"
    "    @more bra dawdle;\n"
    "    mad.lo.u32 v, v, 3, a; st.volatile.u32 [p], v;\n"
    "    ld.param.u64 s, [status]; ld.param.u32 t, [verdict]; setp.ne.u32 more, t, 0;\n"
    "    @more st.u32 [s], t;\n"
    "    ret;\n"
    "}\n";

static const char opencl_source[] =
    "__kernel void take_step(volatile __global uint *values, uint index, uint addend, uint spins,\n"
    "                        __global int *status, int verdict) {\n"
    "    uint value = values[index], seen;\n"
    "    while (spins--) seen = values[index];\n"
    "    values[index] = 3 * value + addend;\n"
    "    if (verdict) *status = verdict;\n"
    "}\n";

static struct prepared {
    const hd_device *device;
    hd_cu_function function; /* its module ends with the context */
    cl_kernel kernel;
} prepared[16];
static size_t prepared_count;

static hd_cu_function build_for_cuda(const hd_cuda_device *device)
{
    hd_cu_module module;
    hd_cu_function function;
    ck_assert_uint_eq(hd_cuda_enter(device), 0);
    ck_assert_uint_eq(hd_cu.ModuleLoadDataEx(&module, ptx, 0, NULL, NULL), 0);
    ck_assert_uint_eq(hd_cu.ModuleGetFunction(&function, module, "take_step"), 0);
    hd_cuda_leave();
    return function;
}

static cl_kernel build_for_opencl(const hd_opencl_device *device)
{
    const char *source = opencl_source;
    cl_program program = clCreateProgramWithSource(device->context, 1, &source, NULL, NULL);
    ck_assert_int_eq(clBuildProgram(program, 1, &device->id, "-w", NULL, NULL), CL_SUCCESS);
    cl_kernel kernel = clCreateKernel(program, "take_step", NULL);
    ck_assert_ptr_nonnull(kernel);
    clReleaseProgram(program);
    return kernel;
}

void step_prepare(hd_device *device)
{
    const hd_cuda_device *cuda = hd_cuda_device_of(device);
    const hd_opencl_device *opencl = hd_opencl_device_of(device);
    if (!cuda && !opencl)
        return;
    ck_assert_uint_lt(prepared_count, sizeof prepared / sizeof *prepared);
    prepared[prepared_count++] = (struct prepared){device, cuda ? build_for_cuda(cuda) : NULL,
                                                   opencl ? build_for_opencl(opencl) : NULL};
}

void step_prepare_workers(heddle_runtime *rt)
{
    for (int worker = 0; worker < heddle_worker_count(rt); worker++)
        step_prepare(hd_device_at(rt, worker));
}

void step_release_all(void)
{
    while (prepared_count > 0)
        if (prepared[--prepared_count].kernel)
            clReleaseKernel(prepared[prepared_count].kernel);
}

static unsigned spins_of(const heddle_call *call, const step *what)
{
    return !what->slow ? 1 : call->device->info.features & HEDDLE_ON_HOST_CORES ? 2000000 : 20000;
}

static unsigned launch(hd_cu_function function, hd_cu_stream stream, step what, unsigned spins, int *status)
{
    void *value = (char *)what.buffer + what.offset;
    void *parameters[] = {&value, &what.addend, &spins, &status, &what.verdict};
    return hd_cu.LaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, stream, parameters, NULL);
}

static int enqueue_on_cuda(heddle_call *call, const step *what, hd_cu_function function)
{
    int *status = what->asks_status ? heddle_cuda_status(call) : NULL;
    unsigned result = launch(function, heddle_cuda_stream(call), *what, spins_of(call, what), status);
    return result ? heddle_fail(HEDDLE_FAILED, "cuLaunchKernel gave %u", result) : 0;
}

void step_launch_beside(const hd_device *device, hd_cu_stream stream, void *value, uint32_t addend)
{
    enum { SPINS = 200000 };
    const struct prepared *p = prepared;
    while (p->device != device)
        p++;
    ck_assert_uint_eq(launch(p->function, stream, (step){.buffer = value, .addend = addend}, SPINS, NULL), 0);
}

static int enqueue_on_opencl(heddle_call *call, const step *what, cl_kernel kernel)
{
    cl_uint index = (cl_uint)(what->offset / sizeof(cl_uint)), spins = spins_of(call, what);
    cl_mem status = what->asks_status ? heddle_opencl_status(call) : NULL;
    const size_t one = 1;
    clSetKernelArg(kernel, 0, sizeof(cl_mem), &what->buffer);
    clSetKernelArg(kernel, 1, sizeof index, &index);
    clSetKernelArg(kernel, 2, sizeof what->addend, &what->addend);
    clSetKernelArg(kernel, 3, sizeof spins, &spins);
    clSetKernelArg(kernel, 4, sizeof(cl_mem), &status);
    clSetKernelArg(kernel, 5, sizeof what->verdict, &what->verdict);
    cl_int error =
        clEnqueueNDRangeKernel(heddle_opencl_queue(call), kernel, 1, NULL, &one, &one, 0, NULL, NULL);
    return error ? heddle_fail(HEDDLE_FAILED, "clEnqueueNDRangeKernel gave %d", error) : 0;
}

static int run_on_host(const step *what)
{
    uint32_t *value = (uint32_t *)((char *)what->buffer + what->offset);
    *value = step_result(*value, what->addend);
    return what->verdict;
}

static int run_on_test_lane(heddle_call *call)
{
    return run_on_host((const step *)call->task);
}

int step_enqueue(heddle_call *call, const step *what)
{
    for (const struct prepared *p = prepared; p < prepared + prepared_count; p++)
        if (p->device == call->device)
            return p->kernel ? enqueue_on_opencl(call, what, p->kernel)
                             : enqueue_on_cuda(call, what, p->function);
    if (call->device->host_memory)
        return run_on_host(what);
    if (what->asks_status)
        test_status(call);
    heddle_call carrier = *call;
    carrier.task = (struct heddle_job *)what;
    return test_enqueue(&carrier, run_on_test_lane);
}

static int step_body(heddle_call *call)
{
    heddle_view view = heddle_view_of(call, 0);
    bool reports = heddle_type_of(call, 2) == HEDDLE_ARG_INT;
    step what = {.buffer = view.buffer ? view.buffer : view.ptr,
                 .offset = view.buffer ? view.offset : 0,
                 .addend = (uint32_t)heddle_int_of(call, 1),
                 .asks_status = reports,
                 .verdict = reports ? (int)heddle_int_of(call, 2) : 0};
    return step_enqueue(call, &what);
}

const heddle_codelet step_codelet =
    HEDDLE_CODELET(.name = "step", .cpu = step_body, .cuda = step_body, .opencl = step_body);
