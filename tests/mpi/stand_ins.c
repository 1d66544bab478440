/* The build points some of the library's calls at these. */
#include "scenario.h"
#include "test_device.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>

int stand_in_start_with(heddle_runtime **rt, const heddle_setup *setup);
int stand_in_query_cuda_support(void);
struct CUctx_st *stand_in_cuda_context(const heddle_runtime *rt, int worker);
void *stand_in_dlopen(const char *name, int flags);
void *stand_in_dlsym(void *library, const char *name);
void *stand_in_malloc(size_t bytes);
void *stand_in_calloc(size_t count, size_t bytes);
void *stand_in_realloc(void *old, size_t bytes);

test_rig *rig;
enum cuda_support cuda_support;
atomic_int contexts_entered;
static atomic_long countdown;

int stand_in_start_with(heddle_runtime **rt, const heddle_setup *setup)
{
    return rig ? test_rig_start_with(rig, rt, setup) : heddle_start_with(rt, setup);
}

/* Open MPI 4 says only how it was built. */
int stand_in_query_cuda_support(void)
{
#if defined(OPEN_MPI) && OMPI_MAJOR_VERSION < 5
    return cuda_support != CUDA_NOT_BUILT;
#else
    return cuda_support == CUDA_ON;
#endif
}

struct CUctx_st *stand_in_cuda_context(const heddle_runtime *rt, int worker)
{
    (void)rt, (void)worker;
    return (struct CUctx_st *)rig;
}

static int set_current(struct CUctx_st *entered)
{
    char thread[16] = "";
    pthread_getname_np(pthread_self(), thread, sizeof thread);
    expect(entered == (struct CUctx_st *)rig && !strcmp(thread, "heddle-mpi"));
    atomic_fetch_add_explicit(&contexts_entered, 1, memory_order_relaxed);
    return 0;
}

void *stand_in_dlopen(const char *name, int flags)
{
    (void)name;
    return dlopen(NULL, flags);
}

void *stand_in_dlsym(void *library, const char *name)
{
    static bool is_on;
    if (!strcmp(name, "cuCtxSetCurrent"))
        return (void *)(uintptr_t)set_current;
    is_on = cuda_support == CUDA_ON;
    return dlsym(library, name) ? &is_on : NULL;
}

long fail_allocation(long nth)
{
    return atomic_exchange_explicit(&countdown, nth, memory_order_relaxed);
}

static bool strikes(void)
{
    return atomic_fetch_sub_explicit(&countdown, 1, memory_order_relaxed) == 1;
}

void *stand_in_malloc(size_t bytes)
{
    return strikes() ? NULL : malloc(bytes);
}

void *stand_in_calloc(size_t count, size_t bytes)
{
    return strikes() ? NULL : calloc(count, bytes);
}

void *stand_in_realloc(void *old, size_t bytes)
{
    return strikes() ? NULL : realloc(old, bytes);
}
