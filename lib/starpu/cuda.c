/* CUDA, through the driver that Heddle has loaded and the libraries that the program links. */
#include "devices.h"

#include <dlfcn.h>
#include <heddle/cuda.h>

/* A CUDA_MEMCPY3D. */
typedef struct box_copy {
    struct box_end {
        size_t origin[4];
        unsigned memory_type;
        uintptr_t host, address, unused[2];
        size_t pitch, rows;
    } from, to;
    size_t bytes, rows, planes;
} box_copy;

static struct {
    unsigned (*CtxPushCurrent_v2)(void *context), (*CtxPopCurrent_v2)(void **context);
    unsigned (*DeviceGet)(int *device, int ordinal), (*DevicePrimaryCtxRetain)(void **context, int device);
    unsigned (*MemAlloc_v2)(unsigned long long *memory, size_t bytes),
        (*MemFree_v2)(unsigned long long memory);
    unsigned (*MemHostRegister_v2)(void *memory, size_t bytes, unsigned flags),
        (*MemHostUnregister)(void *memory);
    unsigned (*MemcpyAsync)(unsigned long long to, unsigned long long from, size_t bytes, void *stream);
    unsigned (*Memcpy3DAsync_v2)(const box_copy *copy, void *stream), (*StreamSynchronize)(void *stream);
} cu;

static bool resolve(void *library, const char *name, void *function)
{
    void *symbol = dlsym(library, name);
    memcpy(function, &symbol, sizeof symbol);
    return symbol;
}

static void load_driver(void)
{
    void *driver = dlopen("libcuda.so.1", RTLD_NOW);
#define HAS(name) resolve(driver, "cu" #name, &cu.name)
    if (!driver || !HAS(CtxPushCurrent_v2) || !HAS(CtxPopCurrent_v2) || !HAS(DeviceGet) ||
        !HAS(DevicePrimaryCtxRetain) || !HAS(MemAlloc_v2) || !HAS(MemFree_v2) || !HAS(MemHostRegister_v2) ||
        !HAS(MemHostUnregister) || !HAS(MemcpyAsync) || !HAS(Memcpy3DAsync_v2) || !HAS(StreamSynchronize))
        hd_sp_die("cannot use libcuda.so.1: %s", dlerror());
}

static void require_driver(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_driver);
}

static void check(unsigned result, const char *action)
{
    if (result)
        hd_sp_die("CUDA gave error %u, when asked to %s", result, action);
}

/* As in StarPU, a context outlasts the shutdown. What a program has made in it stays valid, and its next
 * start does not spend a good part of a second on a new one. */
void hd_sp_cuda_start(void)
{
    static bool is_kept[STARPU_NMAXWORKERS]; /* by ordinal */
    for (int worker = 0; !hd_sp.simulated && worker < hd_sp.worker_count; worker++) {
        int ordinal = hd_sp.workers[worker].devid, device;
        if (hd_sp.workers[worker].kind != HEDDLE_CUDA || ordinal >= STARPU_NMAXWORKERS || is_kept[ordinal])
            continue;
        require_driver();
        is_kept[ordinal] =
            !cu.DeviceGet(&device, ordinal) && !cu.DevicePrimaryCtxRetain(&(void *){NULL}, device);
    }
}

void hd_sp_cuda_enter(int worker)
{
    require_driver();
    check(cu.CtxPushCurrent_v2(heddle_cuda_context(hd_sp.rt, hd_sp.workers[worker].worker)), "use a context");
}

void hd_sp_cuda_leave(void)
{
    cu.CtxPopCurrent_v2(&(void *){NULL});
}

uintptr_t hd_sp_cuda_allocate(unsigned node, size_t bytes)
{
    unsigned long long memory = 0;
    hd_sp_cuda_enter(hd_sp.nodes[node].worker);
    unsigned result = cu.MemAlloc_v2(&memory, bytes);
    hd_sp_cuda_leave();
    return result ? 0 : (uintptr_t)memory;
}

void hd_sp_cuda_free(unsigned node, uintptr_t memory)
{
    hd_sp_cuda_enter(hd_sp.nodes[node].worker);
    check(cu.MemFree_v2(memory), "free memory");
    hd_sp_cuda_leave();
}

static struct box_end end_of(const hd_sp_end *end, size_t rows)
{
    enum { UNIFIED = 4 };
    return (struct box_end){
        .memory_type = UNIFIED, .address = end->base + end->offset, .pitch = end->pitch, .rows = rows};
}

void hd_sp_cuda_copy(const hd_sp_copy *copy)
{
    box_copy box = {end_of(&copy->from, copy->runs), end_of(&copy->to, copy->runs), copy->bytes, copy->runs,
                    1};
    hd_sp_cuda_enter(hd_sp.nodes[copy->to.node ? copy->to.node : copy->from.node].worker);
    if (copy->runs == 1 || cu.Memcpy3DAsync_v2(&box, copy->queue)) /* which has a limit on the pitch */
        for (size_t i = 0; i < copy->runs; i++)
            check(cu.MemcpyAsync(box.to.address + i * box.to.pitch, box.from.address + i * box.from.pitch,
                                 copy->bytes, copy->queue),
                  "copy");
    if (!copy->queue)
        hd_sp_cuda_wait(NULL);
    hd_sp_cuda_leave();
}

void hd_sp_cuda_wait(void *stream)
{
    require_driver();
    check(cu.StreamSynchronize(stream), "wait for a stream");
}

bool hd_sp_cuda_pin(void *memory, size_t bytes)
{
    enum { PORTABLE = 1 };
    if (!hd_sp.rt || hd_sp.simulated || hd_sp.workers[0].kind != HEDDLE_CUDA)
        return false;
    hd_sp_cuda_enter(0);
    unsigned result = cu.MemHostRegister_v2(memory, bytes, PORTABLE);
    hd_sp_cuda_leave();
    return !result;
}

void hd_sp_cuda_unpin(void *memory)
{
    hd_sp_cuda_enter(0);
    cu.MemHostUnregister(memory);
    hd_sp_cuda_leave();
}

static int cuda_worker(const char *function)
{
    int worker = starpu_worker_get_id();
    if (worker < 0 || hd_sp.workers[worker].kind != HEDDLE_CUDA)
        hd_sp_die("%s is only for a CUDA worker", function);
    return worker;
}

starpu_cudaStream_t starpu_cuda_get_local_stream(void)
{
    const hd_sp_worker *worker = &hd_sp.workers[cuda_worker(__func__)];
    return heddle_cuda_lane(hd_sp.rt, worker->worker, worker->lane);
}

/* A library whose handles are made at each worker's first call, and bound to its stream if they have one. */
typedef struct library {
    const char *file, *create, *set_stream, *destroy;
    void *handles[STARPU_NMAXWORKERS];
    void *shared; /* for the program's threads, on the first GPU and its default stream */
} library;

static library cublas_lt = {"libcublasLt.so", "cublasLtCreate", NULL, "cublasLtDestroy", {0}, NULL};
static library
    cublas = {"libcublas.so", "cublasCreate_v2", "cublasSetStream_v2", "cublasDestroy_v2", {0}, NULL},
    cusolver_dense =
        {"libcusolver.so", "cusolverDnCreate", "cusolverDnSetStream", "cusolverDnDestroy", {0}, NULL},
    cusolver_sparse =
        {"libcusolver.so", "cusolverSpCreate", "cusolverSpSetStream", "cusolverSpDestroy", {0}, NULL},
    cusparse = {"libcusparse.so", "cusparseCreate", "cusparseSetStream", "cusparseDestroy", {0}, NULL};

/* A module that was loaded privately, as Python's are, does not show its libraries to all. */
static void find(const library *in, const char *name, void *function)
{
    void *file;
    if (!resolve(RTLD_DEFAULT, name, function) &&
        (!(file = dlopen(in->file, RTLD_NOW)) || !resolve(file, name, function)))
        hd_sp_die("the program does not link %s, which has %s()", in->file, name);
}

static void create_handle(const library *of, void **handle)
{
    unsigned (*create)(void **);
    find(of, of->create, &create);
    check(create(handle), of->create);
}

/* Programs ask for one to size their workspaces. */
static void *shared_handle_of(library *of)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    if (!of->shared && hd_sp.kinds >> HEDDLE_CUDA & 1 && !hd_sp.simulated) {
        hd_sp_cuda_enter(0);
        create_handle(of, &of->shared);
        hd_sp_cuda_leave();
    }
    pthread_mutex_unlock(&lock);
    return of->shared;
}

static void *handle_of(library *of)
{
    unsigned (*set_stream)(void *, void *);
    if (starpu_worker_get_id() < 0)
        return shared_handle_of(of);
    void **handle = &of->handles[cuda_worker(of->file)];
    if (*handle)
        return *handle;
    create_handle(of, handle);
    if (of->set_stream) {
        find(of, of->set_stream, &set_stream);
        check(set_stream(*handle, starpu_cuda_get_local_stream()), of->set_stream);
    }
    return *handle;
}

static void destroy_handle(const library *of, void **handle, int worker)
{
    unsigned (*destroy)(void *);
    if (!*handle)
        return;
    find(of, of->destroy, &destroy);
    hd_sp_cuda_enter(worker);
    destroy(*handle);
    hd_sp_cuda_leave();
    *handle = NULL;
}

static void close_library(library *of)
{
    for (int worker = 0; worker < hd_sp.worker_count; worker++)
        destroy_handle(of, &of->handles[worker], worker);
    destroy_handle(of, &of->shared, 0);
}

struct cublasContext *starpu_cublas_get_local_handle(void)
{
    return handle_of(&cublas);
}

struct cublasLtContext *starpu_cublasLt_get_local_handle(void)
{
    return handle_of(&cublas_lt);
}

struct cusolverDnContext *starpu_cusolverDn_get_local_handle(void)
{
    return handle_of(&cusolver_dense);
}

struct cusolverSpContext *starpu_cusolverSp_get_local_handle(void)
{
    return handle_of(&cusolver_sparse);
}

struct cusparseContext *starpu_cusparse_get_local_handle(void)
{
    return handle_of(&cusparse);
}

/* This is for cuBLAS's first interface, which has no handles. */
void starpu_cublas_set_stream(void)
{
    unsigned (*set_stream)(void *);
    find(&cublas, "cublasSetKernelStream", &set_stream);
    check(set_stream(starpu_cuda_get_local_stream()), "cublasSetKernelStream");
}

/* A first call would take long, and spoil the model of whichever task made it. */
static void open_library(void *of)
{
    unsigned (*init)(void);
    if (!dlsym(RTLD_DEFAULT, ((library *)of)->create))
        return;
    handle_of(of);
    if (of == &cublas && resolve(RTLD_DEFAULT, "cublasInit", &init)) {
        check(init(), "cublasInit");
        starpu_cublas_set_stream();
    }
}

void starpu_cublas_init(void)
{
    starpu_execute_on_each_worker(open_library, &cublas, STARPU_CUDA);
}

void starpu_cublasLt_init(void)
{
    starpu_execute_on_each_worker(open_library, &cublas_lt, STARPU_CUDA);
}

void starpu_cusolver_init(void)
{
    starpu_execute_on_each_worker(open_library, &cusolver_dense, STARPU_CUDA);
}

void starpu_cusparse_init(void)
{
    starpu_execute_on_each_worker(open_library, &cusparse, STARPU_CUDA);
}

static void *properties[STARPU_NMAXWORKERS];

const void *heddle_starpu_cuda_properties(unsigned worker, size_t bytes,
                                          void (*fill)(void *block, int device))
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    int device = starpu_worker_get_devid((int)worker);
    pthread_mutex_lock(&lock);
    if (!properties[worker])
        fill(properties[worker] = hd_sp_zeros(bytes), device);
    pthread_mutex_unlock(&lock);
    return properties[worker];
}

void hd_sp_cuda_stop(void)
{
    close_library(&cublas);
    close_library(&cublas_lt);
    close_library(&cusolver_dense);
    close_library(&cusolver_sparse);
    close_library(&cusparse);
    for (int worker = 0; worker < hd_sp.worker_count; worker++) {
        free(properties[worker]);
        properties[worker] = NULL;
    }
}
