/* The part of the CUDA Driver API that Heddle uses, declared here so that the library builds without the
 * toolkit. tests/drivers/declarations.c checks all of it against cuda.h. */
#ifndef HD_CUDA_API_H
#define HD_CUDA_API_H

#include <stdbool.h>
#include <stddef.h>

/* CUresult and the other enumerations are `unsigned`, and a CUdevice is an `int`. */
typedef unsigned long long hd_cu_pointer;
typedef struct CUctx_st *hd_cu_context;
typedef struct CUstream_st *hd_cu_stream;
typedef struct CUevent_st *hd_cu_event;
typedef struct CUmod_st *hd_cu_module;
typedef struct CUfunc_st *hd_cu_function;
typedef struct CUgraph_st *hd_cu_graph;
typedef struct CUgraphExec_st *hd_cu_graph_exec;

/* X(its name in cuda.h, value). Ours has HD_ before it. */
#define HD_CUDA_CONSTANTS(X)                                         \
    X(CUDA_ERROR_INVALID_VALUE, 1)                                   \
    X(CUDA_ERROR_OUT_OF_MEMORY, 2)                                   \
    X(CUDA_ERROR_NOT_INITIALIZED, 3)                                 \
    X(CUDA_ERROR_STUB_LIBRARY, 34)                                   \
    X(CUDA_ERROR_NO_DEVICE, 100)                                     \
    X(CUDA_ERROR_INVALID_CONTEXT, 201)                               \
    X(CUDA_ERROR_NOT_FOUND, 500)                                     \
    X(CUDA_ERROR_NOT_READY, 600)                                     \
    X(CUDA_ERROR_ILLEGAL_ADDRESS, 700)                               \
    X(CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED, 704)                   \
    X(CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED, 712)                \
    X(CUDA_ERROR_NOT_SUPPORTED, 801)                                 \
    X(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, 900)                    \
    X(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, 901)                    \
    X(CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD, 908)                   \
    X(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 1)                  \
    X(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X, 2)                        \
    X(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y, 3)                        \
    X(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z, 4)                        \
    X(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X, 5)                         \
    X(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK, 8)            \
    X(CU_DEVICE_ATTRIBUTE_WARP_SIZE, 10)                             \
    X(CU_DEVICE_ATTRIBUTE_MAX_PITCH, 11)                             \
    X(CU_DEVICE_ATTRIBUTE_CLOCK_RATE, 13)                            \
    X(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 16)                  \
    X(CU_DEVICE_ATTRIBUTE_COMPUTE_MODE, 20)                          \
    X(CU_DEVICE_ATTRIBUTE_PCI_BUS_ID, 33)                            \
    X(CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID, 34)                         \
    X(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR, 39)        \
    X(CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING, 41)                    \
    X(CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID, 50)                         \
    X(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 75)              \
    X(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 76)              \
    X(CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO, 87) \
    X(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, 97)     \
    X(CU_COMPUTEMODE_PROHIBITED, 2)                                  \
    X(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 0)                    \
    X(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, 1)                        \
    X(CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, 3)                         \
    X(CU_FUNC_ATTRIBUTE_NUM_REGS, 4)                                 \
    X(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 8)            \
    X(CU_JIT_ERROR_LOG_BUFFER, 5)                                    \
    X(CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, 6)                         \
    X(CU_STREAM_DEFAULT, 0)                                          \
    X(CU_STREAM_NON_BLOCKING, 1)                                     \
    X(CU_STREAM_CAPTURE_MODE_GLOBAL, 0)                              \
    X(CU_STREAM_CAPTURE_MODE_RELAXED, 2)                             \
    X(CU_STREAM_CAPTURE_MODE_THREAD_LOCAL, 1)                        \
    X(CU_EVENT_DISABLE_TIMING, 2)                                    \
    X(CU_MEMHOSTALLOC_PORTABLE, 1)                                   \
    X(CU_MEMHOSTALLOC_DEVICEMAP, 2)                                  \
    X(CU_MEMHOSTREGISTER_PORTABLE, 1)                                \
    X(CU_MEMORYTYPE_UNIFIED, 4)                                      \
    X(CU_POINTER_ATTRIBUTE_MEMORY_TYPE, 2)

#define HD_CUDA_CONSTANT(name, value) HD_##name = (value),
enum { HD_CUDA_CONSTANTS(HD_CUDA_CONSTANT) };
#undef HD_CUDA_CONSTANT

#define HD_CU_STREAM_PER_THREAD ((hd_cu_stream)0x2)

typedef struct hd_cu_uuid {
    char bytes[16];
} hd_cu_uuid;

/* One end of a CUDA_MEMCPY3D. */
typedef struct hd_cu_copy_end {
    size_t x, y, z, level;
    unsigned memory_type;
    void *host;
    hd_cu_pointer address;
    void *array, *reserved;
    size_t pitch, rows_per_slice;
} hd_cu_copy_end;

typedef struct hd_cu_copy {
    hd_cu_copy_end from, to;
    size_t width, height, depth;
} hd_cu_copy;

/* X(name, suffix, parameters) is libcuda's symbol cu<name><suffix>. The suffix fixes the ABI. */
// clang-format off
#define HD_CUDA_FUNCTIONS(X)                                                                                 \
    X(Init, , (unsigned flags))                                                                              \
    X(DriverGetVersion, , (int *version))                                                                    \
    X(GetErrorName, , (unsigned result, const char **name))                                                  \
    X(GetErrorString, , (unsigned result, const char **text))                                                \
    X(DeviceGetCount, , (int *count))                                                                        \
    X(DeviceGet, , (int *device, int ordinal))                                                               \
    X(DeviceGetName, , (char *name, int room, int device))                                                   \
    X(DeviceGetUuid, _v2, (hd_cu_uuid *uuid, int device))                                                    \
    X(DeviceGetAttribute, , (int *value, unsigned attribute, int device))                                    \
    X(DeviceTotalMem, _v2, (size_t *bytes, int device))                                                      \
    X(DeviceCanAccessPeer, , (int *can, int device, int peer))                                               \
    X(DevicePrimaryCtxRetain, , (hd_cu_context *context, int device))                                        \
    X(DevicePrimaryCtxRelease, _v2, (int device))                                                            \
    X(CtxSetCurrent, , (hd_cu_context context))                                                              \
    X(CtxPushCurrent, _v2, (hd_cu_context context))                                                          \
    X(CtxPopCurrent, _v2, (hd_cu_context *context))                                                          \
    X(CtxEnablePeerAccess, , (hd_cu_context peer, unsigned flags))                                           \
    X(CtxGetStreamPriorityRange, , (int *least, int *greatest))                                              \
    X(MemGetInfo, _v2, (size_t *available, size_t *total))                                                   \
    X(MemAlloc, _v2, (hd_cu_pointer *address, size_t bytes))                                                 \
    X(MemFree, _v2, (hd_cu_pointer address))                                                                 \
    X(MemHostAlloc, , (void **memory, size_t bytes, unsigned flags))                                         \
    X(MemFreeHost, , (void *memory))                                                                         \
    X(MemHostRegister, _v2, (void *memory, size_t bytes, unsigned flags))                                    \
    X(MemHostUnregister, , (void *memory))                                                                   \
    X(PointerGetAttributes, , (unsigned count, unsigned *attributes, void **values, hd_cu_pointer address))  \
    X(MemcpyAsync, , (hd_cu_pointer to, hd_cu_pointer from, size_t bytes, hd_cu_stream stream))              \
    X(Memcpy3DAsync, _v2, (const hd_cu_copy *copy, hd_cu_stream stream))                                     \
    X(StreamCreateWithPriority, , (hd_cu_stream *stream, unsigned flags, int priority))                      \
    X(StreamDestroy, _v2, (hd_cu_stream stream))                                                             \
    X(StreamQuery, , (hd_cu_stream stream))                                                                  \
    X(StreamSynchronize, , (hd_cu_stream stream))                                                            \
    X(StreamWaitEvent, , (hd_cu_stream stream, hd_cu_event event, unsigned flags))                           \
    X(StreamIsCapturing, , (hd_cu_stream stream, unsigned *status))                                          \
    X(ThreadExchangeStreamCaptureMode, , (unsigned *mode))                                                   \
    X(EventCreate, , (hd_cu_event *event, unsigned flags))                                                   \
    X(EventDestroy, _v2, (hd_cu_event event))                                                                \
    X(EventRecord, , (hd_cu_event event, hd_cu_stream stream))                                               \
    X(EventQuery, , (hd_cu_event event))                                                                     \
    X(EventSynchronize, , (hd_cu_event event))                                                               \
    HD_CUDA_KERNEL_FUNCTIONS(X)

/* Those that only kernels and graphs need. */
#define HD_CUDA_KERNEL_FUNCTIONS(X)                                                                          \
    X(EventElapsedTime, , (float *milliseconds, hd_cu_event start, hd_cu_event end))                         \
    X(ModuleLoadDataEx, , (hd_cu_module *module, const void *image, unsigned count, unsigned *options,       \
                           void **values))                                                                   \
    X(ModuleUnload, , (hd_cu_module module))                                                                 \
    X(ModuleGetFunction, , (hd_cu_function *function, hd_cu_module module, const char *name))                \
    X(FuncGetAttribute, , (int *value, unsigned attribute, hd_cu_function function))                         \
    X(FuncSetAttribute, , (hd_cu_function function, unsigned attribute, int value))                          \
    X(OccupancyMaxActiveBlocksPerMultiprocessor, , (int *blocks, hd_cu_function function, int block_size,    \
                                                    size_t shared_bytes))                                    \
    X(LaunchKernel, , (hd_cu_function function, unsigned grid_x, unsigned grid_y, unsigned grid_z,           \
                       unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,          \
                       hd_cu_stream stream, void **parameters, void **extra))                                \
    X(StreamBeginCapture, _v2, (hd_cu_stream stream, unsigned mode))                                         \
    X(StreamEndCapture, , (hd_cu_stream stream, hd_cu_graph *graph))                                         \
    X(GraphInstantiateWithFlags, , (hd_cu_graph_exec *exec, hd_cu_graph graph, unsigned long long flags))    \
    X(GraphLaunch, , (hd_cu_graph_exec exec, hd_cu_stream stream))                                           \
    X(GraphExecDestroy, , (hd_cu_graph_exec exec))                                                           \
    X(GraphDestroy, , (hd_cu_graph graph))

/* Kernels can do without this, which is NULL in a driver before CUDA 12.4. */
#define HD_CUDA_OPTIONAL_FUNCTIONS(X)                                                                        \
    X(FuncGetParamInfo, , (hd_cu_function function, size_t index, size_t *offset, size_t *bytes))
// clang-format on

typedef struct hd_cuda_api {
#define HD_CUDA_FIELD(name, suffix, parameters) unsigned(*name) parameters;
    HD_CUDA_FUNCTIONS(HD_CUDA_FIELD)
    HD_CUDA_OPTIONAL_FUNCTIONS(HD_CUDA_FIELD)
#undef HD_CUDA_FIELD
} hd_cuda_api;

/* Filled once for the process, and usable wherever a CUDA device exists: hd_cu.LaunchKernel(...). */
extern hd_cuda_api hd_cu;

/* Opens libcuda and initialises it. False after writing why it cannot be used. */
bool hd_cuda_load(char *reason, size_t room);

/* Writes a result as "out of memory (CUDA_ERROR_OUT_OF_MEMORY)". */
void hd_cuda_explain(unsigned result, char *text, size_t room);

#endif
