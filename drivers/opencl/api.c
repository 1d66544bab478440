#include "api.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

hd_opencl_api hd_cl;

static char load_failure[256]; /* empty once the library is loaded */

static bool resolve(void *library, const char *name, void *field)
{
    void *symbol = dlsym(library, name);
    memcpy(field, &symbol, sizeof symbol);
    return symbol != NULL;
}

/* Bodies get our queues and buffers, so where the program has an OpenCL of its own, linked or preloaded, we
 * must use that one. The library is never closed, since its drivers run threads. */
static void load_once(void)
{
    void *library = RTLD_DEFAULT;
    if (!dlsym(library, "clGetPlatformIDs") && !(library = dlopen("libOpenCL.so.1", RTLD_NOW | RTLD_LOCAL))) {
        snprintf(load_failure, sizeof load_failure, "no OpenCL loader: %s", dlerror());
        return;
    }
#define REQUIRE(name)                               \
    if (!resolve(library, "cl" #name, &hd_cl.name)) \
        snprintf(load_failure, sizeof load_failure, "the loader lacks cl%s; OpenCL 1.2 is needed", #name);
    HD_OPENCL_FUNCTIONS(REQUIRE)
    resolve(library, "clCreateProgramWithIL", &hd_cl.CreateProgramWithIL);
}

const char *hd_opencl_load(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_once);
    return load_failure[0] ? load_failure : NULL;
}
