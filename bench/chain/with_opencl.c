/* The chain through OpenCL. */
#include "chain.h"

#include <heddle/opencl.h>

static cl_program program;
static cl_kernel kernel; /* the worker and the main thread never use it at the same time */
static cl_command_queue queue;
static cl_mem counter;

static int checked(cl_int error)
{
    return error ? heddle_fail(HEDDLE_DEVICE_FAULT, "OpenCL error %d", error) : 0;
}

static int launch(cl_command_queue on, cl_mem buffer, size_t offset)
{
    const size_t one = 1;
    const cl_ulong index = offset / sizeof(cl_int);
    return checked(clSetKernelArg(kernel, 0, sizeof(cl_mem), &buffer)) ||
           checked(clSetKernelArg(kernel, 1, sizeof index, &index)) ||
           checked(clEnqueueNDRangeKernel(on, kernel, 1, NULL, &one, &one, 0, NULL, NULL));
}

static int open_opencl(heddle_runtime *rt, int worker, int length)
{
    (void)length;
    const char *source =
        "__kernel void increment(__global int *counters, ulong index) { counters[index]++; }";
    cl_context context = heddle_opencl_context(rt, worker);
    cl_device_id device = heddle_opencl_device(rt, worker);
    cl_int zero = 0, error;
    program = clCreateProgramWithSource(context, 1, &source, NULL, &error);
    if (!error)
        error = clBuildProgram(program, 1, &device, "", NULL, NULL);
    if (!error)
        kernel = clCreateKernel(program, "increment", &error);
    if (!error)
        queue = clCreateCommandQueue(context, device, 0, &error);
    if (!error)
        counter = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof zero, &zero, &error);
    return checked(error);
}

static void close_opencl(void)
{
    clReleaseMemObject(counter);
    clReleaseCommandQueue(queue);
    clReleaseKernel(kernel);
    clReleaseProgram(program);
}

static int run_bare(int length)
{
    int status = 0;
    for (int i = 0; i < length && !status; i++)
        status = launch(queue, counter, 0);
    return status || checked(clFinish(queue));
}

static int read_counter(int *value)
{
    return checked(clEnqueueReadBuffer(queue, counter, CL_TRUE, 0, sizeof *value, value, 0, NULL, NULL));
}

static int increment(heddle_call *call)
{
    heddle_view view = heddle_view_of(call, 0);
    return launch(heddle_opencl_queue(call), view.buffer, view.offset);
}

const chain_api chain_on_opencl = {
    .name = "opencl",
    .bare_name = "bare queue",
    .options = "cuda=0 opencl=1",
    .open = open_opencl,
    .close = close_opencl,
    .bare = run_bare,
    .read_counter = read_counter,
    .increment = HEDDLE_CODELET(.name = "increment", .opencl = increment),
};
