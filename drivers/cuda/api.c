/* Finds libcuda at run time, so that one binary runs with or without a GPU. */
#include "api.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

hd_cuda_api hd_cu;

static char load_failure[256]; /* empty once the library is loaded */

static bool resolve(void *library, const char *name, void *field)
{
    void *symbol = dlsym(library, name);
    memcpy(field, &symbol, sizeof symbol);
    return symbol != NULL;
}

/* The library is never closed: it runs threads of its own, and the program may be using it too. */
static void load_once(void)
{
    void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!library) {
        snprintf(load_failure, sizeof load_failure, "no NVIDIA driver: %s", dlerror());
        return;
    }
    const char *missing = NULL;
#define REQUIRE(name, suffix, parameters)                   \
    if (!resolve(library, "cu" #name #suffix, &hd_cu.name)) \
        missing = "cu" #name #suffix;
#define REQUEST(name, suffix, parameters) resolve(library, "cu" #name #suffix, &hd_cu.name);
    HD_CUDA_FUNCTIONS(REQUIRE)
    HD_CUDA_OPTIONAL_FUNCTIONS(REQUEST)
    if (missing)
        snprintf(load_failure, sizeof load_failure, "libcuda.so.1 lacks %s; CUDA 11.4 or later is needed",
                 missing);
}

void hd_cuda_explain(unsigned result, char *text, size_t room)
{
    const char *name = NULL, *meaning = NULL;
    if (hd_cu.GetErrorName(result, &name) == 0 && hd_cu.GetErrorString(result, &meaning) == 0)
        snprintf(text, room, "%s (%s)", meaning, name);
    else
        snprintf(text, room, "CUDA error %u", result);
}

bool hd_cuda_load(char *reason, size_t room)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_once);
    if (load_failure[0]) {
        snprintf(reason, room, "%s", load_failure);
        return false;
    }
    unsigned result = hd_cu.Init(0);
    if (result == HD_CUDA_ERROR_STUB_LIBRARY) {
        snprintf(reason, room, "libcuda.so.1 is the toolkit's stub, not a driver");
    } else if (result == HD_CUDA_ERROR_NO_DEVICE) {
        snprintf(reason, room, "the driver sees no GPU; CUDA_VISIBLE_DEVICES may hide it");
    } else if (result) {
        char cause[160];
        hd_cuda_explain(result, cause, sizeof cause);
        snprintf(reason, room, "cuInit failed: %s%s", cause,
                 result == HD_CUDA_ERROR_NOT_INITIALIZED ? "; CUDA does not survive a fork" : "");
    }
    return result == 0;
}
