#define STEP_TEXT
#include "step.h"
#undef STEP_TEXT

#include "run.h"

#include <heddle/opencl.h>

static const char prelude[] = "#define STEP_FUNCTION\n"
                              "#define STEP_GLOBAL global\n"
                              "#define STEP_ATOMIC_ADD atomic_add\n";
static const char entry[] =
    "kernel void take_step(global uint *a, global uint *b, global uint *c, global uint *d,\n"
    "                      global int *status, int fails, step s) {\n"
    "    global uint *data[] = {a, b, c, d};\n"
    "    step_run(&s, data);\n"
    "    if (fails) *status = 7;\n"
    "}\n";

static int build_kernel(heddle_call *call, void **kernel)
{
    /* `step` is a built-in function of OpenCL C. */
    const char *parts[] = {"#undef step\n#define step step_type\n", prelude, step_text, entry};
    cl_context context = heddle_opencl_context(heddle_runtime_of(call), heddle_worker_of(call));
    cl_int error;
    cl_program built = clCreateProgramWithSource(context, sizeof parts / sizeof *parts, parts, NULL, &error);
    if (!built)
        return heddle_fail(HEDDLE_DEVICE_FAULT, "creating the program gave %d", error);
    error = clBuildProgram(built, 0, NULL, NULL, NULL, NULL);
    if (error == CL_SUCCESS)
        *kernel = clCreateKernel(built, "take_step", &error);
    clReleaseProgram(built);
    return error ? heddle_fail(HEDDLE_DEVICE_FAULT, "building the kernel gave %d", error) : 0;
}

static void release_kernel(void *kernel)
{
    clReleaseKernel(kernel);
}

static int enqueue(heddle_call *call, bool with_status)
{
    static const heddle_state kernel_state = HEDDLE_STATE(.create = build_kernel, .destroy = release_kernel);
    cl_kernel kernel = heddle_worker_state(call, &kernel_state);
    cl_mem status = with_status ? heddle_opencl_status(call) : NULL;
    if (!kernel || (with_status && !status))
        return HEDDLE_DEVICE_FAULT;

    call_step s = step_of(call);
    cl_int fails = with_status && s.fails, error = CL_SUCCESS;
    for (cl_uint u = 0; u < MAX_USES; u++)
        error |= clSetKernelArg(kernel, u, sizeof(cl_mem), &s.data[u]);
    error |= clSetKernelArg(kernel, MAX_USES, sizeof(cl_mem), &status);
    error |= clSetKernelArg(kernel, MAX_USES + 1, sizeof fails, &fails);
    error |= clSetKernelArg(kernel, MAX_USES + 2, sizeof s.step, &s.step);
    size_t one = 1;
    if (error == CL_SUCCESS)
        error = clEnqueueNDRangeKernel(heddle_opencl_queue(call), kernel, 1, NULL, &one, &one, 0, NULL, NULL);
    return error ? heddle_fail(HEDDLE_DEVICE_FAULT, "the launch gave %d", error) : 0;
}

static void synchronise(heddle_call *call)
{
    clFinish(heddle_opencl_queue(call));
}

static void *allocate(const heddle_site *site, size_t bytes)
{
    return clCreateBuffer(heddle_opencl_context(site->runtime, site->worker), CL_MEM_READ_WRITE, bytes, NULL,
                          NULL);
}

static void release(void *words)
{
    clReleaseMemObject(words);
}

static int copy(void *queue, bool inward, void *to, void *from, size_t bytes)
{
    cl_int error = inward ? clEnqueueWriteBuffer(queue, to, CL_FALSE, 0, bytes, from, 0, NULL, NULL)
                          : clEnqueueReadBuffer(queue, from, CL_FALSE, 0, bytes, to, 0, NULL, NULL);
    return error ? heddle_fail(HEDDLE_DEVICE_FAULT, "the copy gave %d", error) : 0;
}

const backend opencl_backend = {"OpenCL", HEDDLE_OPENCL, enqueue, synchronise, allocate, release, copy};
