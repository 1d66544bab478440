#include "cuda_aware.h"

#include <dlfcn.h>
#include <heddle/cuda.h>
#include <mpi.h>
#include <string.h>

#if defined(OPEN_MPI) && OPEN_MPI
#include <mpi-ext.h>
#endif

static bool mpi_takes_cuda_pointers(void)
{
#if defined(OMPI_HAVE_MPI_EXT_CUDA) && OMPI_MAJOR_VERSION < 5
    /* The query says only how Open MPI 4 was built, and this setting may have turned the support off. Reading
     * it through MPI_T would load and unload all of Open MPI's components, which leaks. */
    const bool *is_on = dlsym(RTLD_DEFAULT, "opal_cuda_support");
    return MPIX_Query_cuda_support() == 1 && is_on && *is_on;
#elif defined(OMPI_HAVE_MPI_EXT_CUDA) || defined(MPIX_GPU_SUPPORT_CUDA)
    return MPIX_Query_cuda_support() == 1;
#else
    return false;
#endif
}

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
