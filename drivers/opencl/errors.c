/* OpenCL's error codes as statuses and messages. */
#include "device.h"

const char *hd_opencl_error_name(cl_int error)
{
#define NAME(code)  \
    {               \
        code, #code \
    }
    static const struct {
        cl_int code;
        const char *name;
    } names[] = {
        NAME(CL_DEVICE_NOT_FOUND),
        NAME(CL_DEVICE_NOT_AVAILABLE),
        NAME(CL_COMPILER_NOT_AVAILABLE),
        NAME(CL_MEM_OBJECT_ALLOCATION_FAILURE),
        NAME(CL_OUT_OF_RESOURCES),
        NAME(CL_OUT_OF_HOST_MEMORY),
        NAME(CL_MEM_COPY_OVERLAP),
        NAME(CL_BUILD_PROGRAM_FAILURE),
        NAME(CL_MAP_FAILURE),
        NAME(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST),
        NAME(CL_INVALID_VALUE),
        NAME(CL_INVALID_PLATFORM),
        NAME(CL_INVALID_DEVICE),
        NAME(CL_INVALID_CONTEXT),
        NAME(CL_INVALID_COMMAND_QUEUE),
        NAME(CL_INVALID_MEM_OBJECT),
        NAME(CL_INVALID_BINARY),
        NAME(CL_INVALID_BUILD_OPTIONS),
        NAME(CL_INVALID_PROGRAM),
        NAME(CL_INVALID_PROGRAM_EXECUTABLE),
        NAME(CL_INVALID_KERNEL_NAME),
        NAME(CL_INVALID_KERNEL),
        NAME(CL_INVALID_ARG_INDEX),
        NAME(CL_INVALID_ARG_VALUE),
        NAME(CL_INVALID_ARG_SIZE),
        NAME(CL_INVALID_KERNEL_ARGS),
        NAME(CL_INVALID_WORK_DIMENSION),
        NAME(CL_INVALID_WORK_GROUP_SIZE),
        NAME(CL_INVALID_WORK_ITEM_SIZE),
        NAME(CL_INVALID_EVENT_WAIT_LIST),
        NAME(CL_INVALID_EVENT),
        NAME(CL_INVALID_OPERATION),
        NAME(CL_INVALID_BUFFER_SIZE),
        NAME(CL_INVALID_GLOBAL_WORK_SIZE),
    };
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (names[i].code == error)
            return names[i].name;
    return "an unknown error";
}

int hd_opencl_fail(const hd_opencl_device *device, cl_int error, const char *action)
{
    bool shortage = error == CL_MEM_OBJECT_ALLOCATION_FAILURE || error == CL_OUT_OF_HOST_MEMORY ||
                    error == CL_INVALID_BUFFER_SIZE;
    return heddle_fail(shortage ? HEDDLE_NO_MEMORY : HEDDLE_DEVICE_FAULT, "%s cannot %s: %s (%d)",
                       device->name, action, hd_opencl_error_name(error), error);
}

/* No code means that a context is spoilt, so the way to know is to use it. */
static bool still_answers(const hd_opencl_device *device)
{
    cl_int error;
    cl_mem probe = hd_opencl_resident_buffer(device, 1, &error);
    if (probe)
        hd_cl.ReleaseMemObject(probe);
    return probe || error == CL_MEM_OBJECT_ALLOCATION_FAILURE || error == CL_OUT_OF_HOST_MEMORY;
}

int hd_opencl_fail_on_lane(hd_opencl_device *device, cl_int error, const char *action)
{
    if (!device->base.lost && !still_answers(device))
        device->base.lost = true;
    return hd_opencl_fail(device, error, action);
}
