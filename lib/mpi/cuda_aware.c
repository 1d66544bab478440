#include "cuda_aware.h"

#include <dlfcn.h>
#include <heddle/cuda.h>
#include <mpi.h>
#include <string.h>

#if defined(OPEN_MPI) && OPEN_MPI
#include <mpi-ext.h>
#endif

#if defined(OMPI_HAVE_MPI_EXT_CUDA) && OMPI_MAJOR_VERSION < 5
/* False also if it cannot be read. */
static bool control_variable_is_on(const char *name)
{
    int level, index, count = 0;
    uint64_t value = 0; /* a bool or an int */
    MPI_T_cvar_handle handle;
    if (MPI_T_init_thread(MPI_THREAD_MULTIPLE, &level))
        return false;
    if (!MPI_T_cvar_get_index(name, &index) && !MPI_T_cvar_handle_alloc(index, NULL, &handle, &count)) {
        if (count != 1 || MPI_T_cvar_read(handle, &value))
            value = 0;
        MPI_T_cvar_handle_free(&handle);
    }
    MPI_T_finalize();
    return value != 0;
}

/* Before version 5, Open MPI's answer says only how it was built, and a setting may have turned the support
 * off. */
static bool mpi_takes_cuda_pointers(void)
{
    return MPIX_Query_cuda_support() == 1 && control_variable_is_on("opal_cuda_support");
}
#else
static bool mpi_takes_cuda_pointers(void)
{
#if defined(OMPI_HAVE_MPI_EXT_CUDA) || defined(MPIX_GPU_SUPPORT_CUDA)
    return MPIX_Query_cuda_support() == 1;
#else
    return false;
#endif
}
#endif

/* MPI makes its streams in the context that is current when it first sees a device pointer, and moves the
 * bytes of all transfers in whichever call comes next. So it can serve one GPU a process. */
static struct CUctx_st *only_context(const heddle_runtime *rt)
{
    int devices = 0;
    struct CUctx_st *context = NULL;
    for (int worker = 0; worker < heddle_worker_count(rt); worker++)
        if (heddle_worker_at(rt, worker)->kind == HEDDLE_CUDA) {
            devices++;
            context = heddle_cuda_context(rt, worker);
        }
    return devices == 1 ? context : NULL;
}

cuda_context hd_mpi_direct_context(const heddle_runtime *rt)
{
    cuda_context cuda = {.context = only_context(rt)};
    if (!cuda.context || !mpi_takes_cuda_pointers())
        return (cuda_context){0};
    /* The runtime has loaded the driver, and keeps it loaded. */
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    void *function = driver ? dlsym(driver, "cuCtxSetCurrent") : NULL;
    if (driver)
        dlclose(driver);
    memcpy(&cuda.set_current, &function, sizeof function);
    return function ? cuda : (cuda_context){0};
}

int hd_mpi_enter_context(const cuda_context *cuda)
{
    int error = cuda->context ? cuda->set_current(cuda->context) : 0;
    return error ? heddle_fail(HEDDLE_DEVICE_FAULT,
                               "cuCtxSetCurrent failed for MPI's transfers, with error %d", error)
                 : 0;
}
