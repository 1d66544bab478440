/* Part of <starpu.h>: what CUDA and OpenCL codelets need. The library links neither toolkit. It uses the
 * program's own cuBLAS, cuSOLVER and cuSPARSE, and what needs CUDA's runtime is inline here. */

starpu_cudaStream_t starpu_cuda_get_local_stream(void);
void starpu_cublas_init(void);
void starpu_cublas_set_stream(void);
void starpu_cublas_shutdown(void);
struct cublasContext *starpu_cublas_get_local_handle(void);
void starpu_cublasLt_init(void);
void starpu_cublasLt_shutdown(void);
struct cublasLtContext *starpu_cublasLt_get_local_handle(void);
void starpu_cusolver_init(void);
void starpu_cusolver_shutdown(void);
struct cusolverDnContext *starpu_cusolverDn_get_local_handle(void);
struct cusolverSpContext *starpu_cusolverSp_get_local_handle(void);
void starpu_cusparse_init(void);
void starpu_cusparse_shutdown(void);
struct cusparseContext *starpu_cusparse_get_local_handle(void);
void starpu_hipblas_init(void);
void starpu_hipblas_shutdown(void);

#define HEDDLE_STARPU_REPORT(function, file, line, ...) \
    (fprintf(stderr, "%s:%d: %s: ", file, line, function), fprintf(stderr, __VA_ARGS__), abort())
#define starpu_cublas_report_error(function, file, line, status) \
    HEDDLE_STARPU_REPORT(function, file, line, "cuBLAS gave status %d\n", (int)(status))
#define starpu_cusolver_report_error(function, file, line, status) \
    HEDDLE_STARPU_REPORT(function, file, line, "cuSOLVER gave status %d\n", (int)(status))
#define STARPU_CUBLAS_REPORT_ERROR(status) starpu_cublas_report_error(__func__, __FILE__, __LINE__, status)
#define STARPU_CUSOLVER_REPORT_ERROR(status) \
    starpu_cusolver_report_error(__func__, __FILE__, __LINE__, status)

/* The worker's block of `bytes`, which `fill` sets at the first call. */
const void *heddle_starpu_cuda_properties(unsigned worker, size_t bytes,
                                          void (*fill)(void *block, int device));

#ifdef STARPU_USE_CUDA
#define starpu_cuda_report_error(function, file, line, status) \
    HEDDLE_STARPU_REPORT(function, file, line, "CUDA: %s\n", cudaGetErrorString((cudaError_t)(status)))
#define STARPU_CUDA_REPORT_ERROR(status) starpu_cuda_report_error(__func__, __FILE__, __LINE__, status)

static __inline__ void starpu_cuda_set_device(unsigned device)
{
    cudaError_t status = cudaSetDevice((int)device);
    if (status)
        STARPU_CUDA_REPORT_ERROR(status);
}

static __inline__ void heddle_starpu_fill_properties(void *block, int device)
{
    cudaError_t status = cudaGetDeviceProperties((struct cudaDeviceProp *)block, device);
    if (status)
        STARPU_CUDA_REPORT_ERROR(status);
}

static __inline__ const struct cudaDeviceProp *starpu_cuda_get_device_properties(unsigned worker)
{
    return (const struct cudaDeviceProp *)heddle_starpu_cuda_properties(worker, sizeof(struct cudaDeviceProp),
                                                                        heddle_starpu_fill_properties);
}

static __inline__ int starpu_cuda_copy_async_sync(void *from, unsigned from_node, void *to, unsigned to_node,
                                                  size_t bytes, cudaStream_t stream, enum cudaMemcpyKind kind)
{
    cudaError_t status = cudaMemcpyAsync(to, from, bytes, kind, stream);
    (void)from_node, (void)to_node;
    if (status || (!stream && (status = cudaStreamSynchronize(stream))))
        STARPU_CUDA_REPORT_ERROR(status);
    return stream ? -EAGAIN : 0;
}

static __inline__ int starpu_cuda_copy3d_async_sync(void *from, unsigned from_node, void *to,
                                                    unsigned to_node, size_t bytes, size_t runs,
                                                    size_t from_pitch, size_t to_pitch, size_t planes,
                                                    size_t from_plane, size_t to_plane, cudaStream_t stream,
                                                    enum cudaMemcpyKind kind)
{
    (void)kind;
    return starpu_interface_copy3d((uintptr_t)from, 0, from_node, (uintptr_t)to, 0, to_node, bytes, runs,
                                   from_pitch, to_pitch, planes, from_plane, to_plane, stream);
}

static __inline__ int starpu_cuda_copy2d_async_sync(void *from, unsigned from_node, void *to,
                                                    unsigned to_node, size_t bytes, size_t runs,
                                                    size_t from_pitch, size_t to_pitch, cudaStream_t stream,
                                                    enum cudaMemcpyKind kind)
{
    return starpu_cuda_copy3d_async_sync(from, from_node, to, to_node, bytes, runs, from_pitch, to_pitch, 1,
                                         0, 0, stream, kind);
}
#endif

#if defined(STARPU_USE_OPENCL) && !defined(__CUDACC__)
struct starpu_opencl_program {
    cl_program programs[STARPU_MAXOPENCLDEVS];
};

void starpu_opencl_get_context(int device, cl_context *context);
void starpu_opencl_get_device(int device, cl_device_id *id);
void starpu_opencl_get_queue(int device, cl_command_queue *queue);
void starpu_opencl_get_current_context(cl_context *context);
void starpu_opencl_get_current_queue(cl_command_queue *queue);
void starpu_opencl_load_program_source(const char *name, char *path, char *folder, char *source);
void starpu_opencl_load_program_source_malloc(const char *name, char **path, char **folder, char **source);
int starpu_opencl_load_opencl_from_file(const char *name, struct starpu_opencl_program *program,
                                        const char *options);
int starpu_opencl_load_opencl_from_string(const char *source, struct starpu_opencl_program *program,
                                          const char *options);
int starpu_opencl_unload_opencl(struct starpu_opencl_program *program);
int starpu_opencl_load_kernel(cl_kernel *kernel, cl_command_queue *queue,
                              struct starpu_opencl_program *program, const char *name, int device);
int starpu_opencl_set_kernel_args(cl_int *error, cl_kernel *kernel, ...);
int starpu_opencl_release_kernel(cl_kernel kernel);
int starpu_opencl_collect_stats(cl_event event);
cl_int starpu_opencl_allocate_memory(int device, cl_mem *buffer, size_t bytes, cl_mem_flags flags);
cl_int starpu_opencl_copy_ram_to_opencl(void *from, unsigned from_node, cl_mem to, unsigned to_node,
                                        size_t bytes, size_t offset, cl_event *event, int *pending);
cl_int starpu_opencl_copy_opencl_to_ram(cl_mem from, unsigned from_node, void *to, unsigned to_node,
                                        size_t bytes, size_t offset, cl_event *event, int *pending);
cl_int starpu_opencl_copy_opencl_to_opencl(cl_mem from, unsigned from_node, size_t from_offset, cl_mem to,
                                           unsigned to_node, size_t to_offset, size_t bytes, cl_event *event,
                                           int *pending);
cl_int starpu_opencl_copy_async_sync(uintptr_t from, size_t from_offset, unsigned from_node, uintptr_t to,
                                     size_t to_offset, unsigned to_node, size_t bytes, cl_event *event);
const char *starpu_opencl_error_string(cl_int status);

#define STARPU_OPENCL_DISPLAY_ERROR(status) \
    fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, starpu_opencl_error_string(status))
#define STARPU_OPENCL_REPORT_ERROR(status) STARPU_ABORT_MSG("%s", starpu_opencl_error_string(status))
#define STARPU_OPENCL_REPORT_ERROR_WITH_MSG(message, status) \
    STARPU_ABORT_MSG("%s: %s", message, starpu_opencl_error_string(status))
#endif
