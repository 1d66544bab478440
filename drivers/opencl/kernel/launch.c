/* Launches and times a kernel on an OpenCL device. */
#include "program.h"

static cl_int set_parameter(cl_kernel kernel, cl_uint index, const hd_parameter *parameter,
                            const hd_value *value)
{
    if (parameter->role == HD_GLOBAL)
        return hd_cl.SetKernelArg(kernel, index, sizeof(cl_mem), &value->global.buffer);
    if (parameter->role == HD_LOCAL)
        return hd_cl.SetKernelArg(kernel, index, value->local.bytes, NULL);
    return hd_cl.SetKernelArg(kernel, index, parameter->type.scalar_size * parameter->type.width, value);
}

static cl_int set_parameters(cl_kernel kernel, const hd_outline *outline, const hd_launch *launch)
{
    cl_int error = CL_SUCCESS;
    cl_uint next = 0;
    for (int i = 0; i < outline->parameter_count && error == CL_SUCCESS; i++)
        error = set_parameter(kernel, next++, &outline->parameters[i], &launch->values[i]);
    for (int axis = 0; axis < 3 && error == CL_SUCCESS; axis++)
        error = hd_cl.SetKernelArg(kernel, next++, sizeof(cl_ulong), &(cl_ulong){launch->range[axis]});
    for (int i = 0; i < outline->parameter_count && error == CL_SUCCESS; i++)
        if (outline->parameters[i].role == HD_GLOBAL)
            error = hd_cl.SetKernelArg(kernel, next++, sizeof(cl_ulong), &launch->values[i].global.offset);
    return error;
}

static cl_int enqueue(cl_command_queue queue, cl_kernel kernel, const hd_launch *launch,
                      const cl_event *after, cl_event *done)
{
    size_t items[3];
    for (int axis = 0; axis < 3; axis++)
        items[axis] = launch->groups[axis] * launch->group[axis];
    return hd_cl.EnqueueNDRangeKernel(queue, kernel, 3, launch->origin, items, launch->group, after != NULL,
                                      after, done);
}

/* Profiling slows a queue, so lanes do without. A trial takes its place in its lane by two events. */
static cl_int enqueue_timed(cl_command_queue lane, cl_command_queue timing, cl_kernel kernel,
                            hd_launch *launch)
{
    cl_event before, done;
    cl_int error = hd_cl.EnqueueMarkerWithWaitList(lane, 0, NULL, &before);
    if (error != CL_SUCCESS)
        return error;
    heddle_opencl_watch(lane, 1, &before);
    hd_cl.Flush(lane);
    error = enqueue(timing, kernel, launch, &before, &done);
    hd_cl.ReleaseEvent(before);
    if (error != CL_SUCCESS)
        return error;
    hd_cl.Flush(timing);
    launch->timer = done;
    heddle_opencl_watch(lane, 1, &done);
    error = hd_cl.EnqueueBarrierWithWaitList(lane, 1, &done, NULL);
    if (error != CL_SUCCESS) /* the task's memory must outlast the kernel all the same */
        hd_cl.Finish(timing);
    return error;
}

static int launch_opencl(const hd_build *build, heddle_call *call, hd_launch *launch)
{
    const hd_opencl_kernel *built = build->program;
    cl_kernel kernel = built->of_lane[heddle_lane_of(call)];
    cl_command_queue lane = heddle_opencl_queue(call);
    cl_int error = set_parameters(kernel, &build->recipe->outline, launch);
    if (error != CL_SUCCESS)
        return hd_opencl_fail(built->device, error, "set the kernel's arguments");
    if (launch->wants_timer && built->timing)
        error = enqueue_timed(lane, built->timing, kernel, launch);
    else
        error = enqueue(lane, kernel, launch, NULL, NULL);
    return error == CL_SUCCESS ? 0 : hd_opencl_fail(built->device, error, "launch the kernel");
}

static bool read_timer(const hd_build *build, void *timer, bool abandon, double *seconds)
{
    (void)build;
    cl_int state = -1;
    hd_cl.GetEventInfo(timer, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, NULL);
    if (state > CL_COMPLETE && !abandon)
        return false;
    cl_ulong start, end;
    bool timed =
        state == CL_COMPLETE &&
        hd_cl.GetEventProfilingInfo(timer, CL_PROFILING_COMMAND_START, sizeof start, &start, NULL) ==
            CL_SUCCESS &&
        hd_cl.GetEventProfilingInfo(timer, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL) == CL_SUCCESS;
    *seconds = timed && end >= start ? 1e-9 * (double)(end - start) : -1;
    hd_cl.ReleaseEvent(timer);
    return true;
}

const hd_target hd_opencl_target = {.driver = &hd_opencl_driver,
                                    .build = hd_opencl_build,
                                    .launch = launch_opencl,
                                    .destroy = hd_opencl_destroy,
                                    .read_timer = read_timer};
