/* The stand-in's devices and contexts, and the entry points that it does not imitate. */
#include "inside.h"

#include <stdio.h>

stand_in_controls stand_in;
pthread_mutex_t big_lock = PTHREAD_MUTEX_INITIALIZER;

static struct CUctx_st contexts[STAND_IN_GPUS];
static _Thread_local hd_cu_context stack[8];
static _Thread_local int depth;

unsigned misuse(unsigned result, const char *function, const char *what)
{
    stand_in.misuses++;
    fprintf(stderr, "stand-in libcuda: %s: %s\n", function, what);
    return result;
}

int ordinal_of(hd_cu_context context)
{
    return (int)(context - contexts);
}

hd_cu_context stand_in_current(void)
{
    return depth ? stack[depth - 1] : NULL;
}

unsigned cuInit(unsigned flags)
{
    LOCKED();
    stand_in.inits++;
    return flags ? HD_CUDA_ERROR_INVALID_VALUE : stand_in.init_result;
}

unsigned cuDriverGetVersion(int *version)
{
    *version = 12000;
    return 0;
}

unsigned cuGetErrorName(unsigned result, const char **name)
{
#define NAME(constant, value) {#constant, value},
    static const struct {
        const char *name;
        unsigned value;
    } names[] = {HD_CUDA_CONSTANTS(NAME)}; /* the errors come first */
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        if (names[i].value == result) {
            *name = names[i].name;
            return 0;
        }
    }
    return HD_CUDA_ERROR_INVALID_VALUE;
}

unsigned cuGetErrorString(unsigned result, const char **text)
{
    *text = result ? "an error of the stand-in" : "no error";
    return 0;
}

unsigned cuDeviceGetCount(int *count)
{
    *count = STAND_IN_GPUS;
    return 0;
}

unsigned cuDeviceGet(int *device, int ordinal)
{
    *device = ordinal;
    return 0;
}

unsigned cuDeviceGetName(char *name, int room, int device)
{
    (void)device;
    snprintf(name, (size_t)room, "Stand-in GPU");
    return 0;
}

unsigned cuDeviceGetUuid_v2(hd_cu_uuid *uuid, int device)
{
    *uuid = (hd_cu_uuid){{(char)(1 + device)}};
    return 0;
}

unsigned cuDeviceGetAttribute(int *value, unsigned attribute, int device)
{
    const int values[128] = {
        [HD_CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK] = 1024,
        [HD_CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X] = 1024,
        [HD_CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y] = 1024,
        [HD_CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z] = 64,
        [HD_CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK] = 48 << 10,
        [HD_CU_DEVICE_ATTRIBUTE_WARP_SIZE] = 32,
        [HD_CU_DEVICE_ATTRIBUTE_MAX_PITCH] = MAX_PITCH,
        [HD_CU_DEVICE_ATTRIBUTE_CLOCK_RATE] = 1000000,
        [HD_CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT] = 10,
        [HD_CU_DEVICE_ATTRIBUTE_COMPUTE_MODE] =
            device == 1 && stand_in.second_is_prohibited ? HD_CU_COMPUTEMODE_PROHIBITED : 0,
        [HD_CU_DEVICE_ATTRIBUTE_PCI_BUS_ID] = stand_in.one_card ? 0xa0 : 0xa0 + device,
        [HD_CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING] = 1,
        [HD_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR] = 9,
        [HD_CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO] = 2,
    };
    if (attribute >= sizeof values / sizeof *values)
        return HD_CUDA_ERROR_INVALID_VALUE;
    *value = values[attribute];
    return 0;
}

unsigned cuDeviceTotalMem_v2(size_t *bytes, int device)
{
    (void)device;
    *bytes = GPU_BYTES;
    return 0;
}

unsigned cuDeviceCanAccessPeer(int *can, int device, int peer)
{
    LOCKED();
    stand_in.peer_questions++;
    *can = device != peer && !stand_in.no_peers;
    return 0;
}

unsigned cuDevicePrimaryCtxRetain(hd_cu_context *context, int device)
{
    LOCKED();
    if (device == 1 && stand_in.second_is_busy)
        return HD_CUDA_ERROR_OUT_OF_MEMORY;
    *context = &contexts[device];
    contexts[device].references++;
    stand_in.live++;
    return 0;
}

unsigned cuDevicePrimaryCtxRelease_v2(int device)
{
    LOCKED();
    if (contexts[device].references == 0)
        return misuse(HD_CUDA_ERROR_INVALID_CONTEXT, __func__, "the context is not retained");
    if (--contexts[device].references == 0)
        contexts[device] = (struct CUctx_st){0};
    stand_in.live--;
    return 0;
}

unsigned cuCtxPushCurrent_v2(hd_cu_context context)
{
    LOCKED();
    if (!context || depth == sizeof stack / sizeof *stack)
        return misuse(HD_CUDA_ERROR_INVALID_CONTEXT, __func__, "no context, or pushes without pops");
    stack[depth++] = context;
    return 0;
}

unsigned cuCtxPopCurrent_v2(hd_cu_context *context)
{
    LOCKED();
    if (depth == 0)
        return misuse(HD_CUDA_ERROR_INVALID_CONTEXT, __func__, "the stack is empty");
    *context = stack[--depth];
    return 0;
}

unsigned cuCtxSetCurrent(hd_cu_context context)
{
    depth -= depth > 0;
    return context ? cuCtxPushCurrent_v2(context) : 0;
}

unsigned cuCtxEnablePeerAccess(hd_cu_context peer, unsigned flags)
{
    IN_CONTEXT();
    if (flags || stand_in.no_peers || peer == context || peer->references == 0)
        return misuse(HD_CUDA_ERROR_INVALID_VALUE, __func__, "that is no peer");
    bool already = context->reaches[ordinal_of(peer)];
    context->reaches[ordinal_of(peer)] = true;
    return already ? HD_CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED : 0;
}

unsigned cuCtxGetStreamPriorityRange(int *least, int *greatest)
{
    IN_CONTEXT();
    *least = 0;
    *greatest = -5;
    return 0;
}
