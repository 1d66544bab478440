#include "cuda_libraries.h"

#include <dlfcn.h>
#include <heddle.h>
#include <pthread.h>
#include <stdio.h>

/* Expands its argument first, since the headers rename most functions. */
#define TEXT(name) QUOTED(name)
#define QUOTED(name) #name

struct vendor_functions vendor;
static char failure[512];

static void *noting_failure(void *result)
{
    if (!result && !*failure)
        snprintf(failure, sizeof failure, "%s", dlerror());
    return result;
}

/* Looks where the system does, and then in the toolkit of the build. */
static void *open_library(const char *name)
{
    char path[4096];
    snprintf(path, sizeof path, "%s/%s", TOOLKIT_LIBRARIES, name);
    void *library = dlopen(name, RTLD_LAZY);
    return noting_failure(library ? library : dlopen(path, RTLD_LAZY));
}

static void open_all(void)
{
#define FIND(name) *(void **)&vendor.name = library ? noting_failure(dlsym(library, TEXT(name))) : NULL;
    void *library = open_library("libcublas.so." TEXT(CUBLAS_VER_MAJOR));
    BLAS_FUNCTIONS(FIND)
    library = open_library("libcublasLt.so." TEXT(CUBLAS_VER_MAJOR));
    BLAS_LT_FUNCTIONS(FIND)
    library = open_library("libcusolver.so." TEXT(CUSOLVER_VER_MAJOR));
    SOLVER_FUNCTIONS(FIND)
}

int open_vendor_libraries(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, open_all);
    if (*failure)
        return heddle_fail(HEDDLE_DEVICE_FAULT, "cannot load cuBLAS and cuSOLVER (--cuda 0 does without): %s",
                           failure);
    return 0;
}
