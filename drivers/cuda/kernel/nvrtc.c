/* NVRTC, opened at run time and declared here, so that the library neither builds nor runs against it. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "compile.h"

typedef struct nvrtc_program *program;

// clang-format off
#define FUNCTIONS(X)                                                                            \
    X(Version, (int *major, int *minor))                                                        \
    X(GetNumSupportedArchs, (int *count))                                                       \
    X(GetSupportedArchs, (int *capabilities))                                                   \
    X(CreateProgram, (program *made, const char *source, const char *name, int header_count,    \
                      const char *const *headers, const char *const *header_names))             \
    X(CompileProgram, (program compiled, int count, const char *const *options))                \
    X(DestroyProgram, (program *destroyed))                                                     \
    X(GetProgramLogSize, (program compiled, size_t *bytes))                                     \
    X(GetProgramLog, (program compiled, char *log))                                             \
    X(GetCUBINSize, (program compiled, size_t *bytes))                                          \
    X(GetCUBIN, (program compiled, char *image))                                                \
    X(GetPTXSize, (program compiled, size_t *bytes))                                            \
    X(GetPTX, (program compiled, char *image))
// clang-format on

enum { MAX_CAPABILITIES = 256 };

struct hd_nvrtc {
#define FIELD(name, parameters) unsigned(*name) parameters;
    FUNCTIONS(FIELD)
    bool tried;
    int version; /* 0 if it could not be opened */
    int capability_count, capabilities[MAX_CAPABILITIES];
};

/* Newest first. Each is opened only once those before it have proved unfit, and is never closed. */
static const char *const names[] = {"libnvrtc.so.13", "libnvrtc.so.12", "libnvrtc.so.11.2", "libnvrtc.so",
                                    "/usr/local/cuda/lib64/libnvrtc.so"};
static hd_nvrtc libraries[sizeof names / sizeof *names];

static void open_library(hd_nvrtc *nvrtc, const char *name)
{
    void *library = dlopen(name, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return;
    bool complete = true;
#define RESOLVE(name, parameters) \
    complete &= (*(void **)&nvrtc->name = dlsym(library, "nvrtc" #name)) != NULL;
    FUNCTIONS(RESOLVE)
    int major, minor;
    if (complete && nvrtc->Version(&major, &minor) == 0 &&
        nvrtc->GetNumSupportedArchs(&nvrtc->capability_count) == 0 &&
        nvrtc->capability_count <= MAX_CAPABILITIES && nvrtc->GetSupportedArchs(nvrtc->capabilities) == 0)
        nvrtc->version = 1000 * major + 10 * minor;
}

static const hd_nvrtc *library_at(size_t index)
{
    static pthread_mutex_t opening = PTHREAD_MUTEX_INITIALIZER;
    hd_nvrtc *nvrtc = &libraries[index];
    pthread_mutex_lock(&opening);
    if (!nvrtc->tried)
        open_library(nvrtc, names[index]);
    nvrtc->tried = true;
    pthread_mutex_unlock(&opening);
    return nvrtc->version ? nvrtc : NULL;
}

/* The card's own capability, or an older one if the card is newer than NVRTC; 0 if it is too old. */
static int nearest_capability(const hd_nvrtc *nvrtc, int capability)
{
    int nearest = 0;
    for (int i = 0; i < nvrtc->capability_count; i++)
        if (nvrtc->capabilities[i] <= capability && nvrtc->capabilities[i] > nearest)
            nearest = nvrtc->capabilities[i];
    return nearest;
}

/* A driver loads the cubins of its own major version and earlier ones, but no PTX that is newer than itself.
 */
static bool suits(const hd_nvrtc *nvrtc, int capability, int driver)
{
    int nearest = nearest_capability(nvrtc, capability);
    return nearest &&
           (nearest == capability ? nvrtc->version / 1000 <= driver / 1000 : nvrtc->version <= driver);
}

int hd_nvrtc_choose(int capability, int driver, const hd_nvrtc **chosen)
{
    const hd_nvrtc *unfit = NULL;
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        if ((*chosen = library_at(i)) && suits(*chosen, capability, driver))
            return 0;
        unfit = unfit ? unfit : *chosen;
    }
    *chosen = NULL;
    if (!unfit)
        return heddle_fail(HEDDLE_UNSUPPORTED,
                           "NVRTC 11.2 or later (libnvrtc.so) is not on the library path");
    int major = unfit->version / 1000, minor = unfit->version % 1000 / 10;
    if (!nearest_capability(unfit, capability))
        return heddle_fail(HEDDLE_UNSUPPORTED,
                           "NVRTC %d.%d no longer compiles for compute capability %d.%d; put an older one on "
                           "the library path",
                           major, minor, capability / 10, capability % 10);
    return heddle_fail(HEDDLE_UNSUPPORTED,
                       "NVRTC %d.%d is too new for this driver, which is for CUDA %d.%d; put an older one on "
                       "the library path",
                       major, minor, driver / 1000, driver % 1000 / 10);
}

int hd_nvrtc_version(const hd_nvrtc *nvrtc)
{
    return nvrtc->version;
}

static int take(program compiled, unsigned (*size_of)(program, size_t *), unsigned (*get)(program, char *),
                hd_text *out)
{
    size_t bytes = 0;
    if (size_of(compiled, &bytes) == 0) {
        char *place = hd_text_extend(out, bytes);
        if (!place)
            return hd_no_memory();
        if (get(compiled, place) == 0)
            return 0;
    }
    hd_text_free(out);
    return hd_fail_compile("NVRTC", "it gave no output");
}

static int compile(const hd_nvrtc *nvrtc, const char *source, const char *const *options, int count,
                   bool cubin, hd_text *image)
{
    program made;
    if (nvrtc->CreateProgram(&made, source, "source", 0, NULL, NULL) != 0)
        return hd_no_memory();
    int status;
    if (nvrtc->CompileProgram(made, count, options) != 0) {
        hd_text log = {0};
        status = take(made, nvrtc->GetProgramLogSize, nvrtc->GetProgramLog, &log);
        if (!status)
            status = hd_fail_compile("NVRTC", log.bytes);
        hd_text_free(&log);
    } else if (cubin) {
        status = take(made, nvrtc->GetCUBINSize, nvrtc->GetCUBIN, image);
    } else {
        status = take(made, nvrtc->GetPTXSize, nvrtc->GetPTX, image);
    }
    nvrtc->DestroyProgram(&made);
    return status;
}

int hd_nvrtc_compile(const hd_nvrtc *nvrtc, const char *source, const hd_text *options, int capability,
                     hd_text *image)
{
    /* A card newer than NVRTC gets PTX, for its driver to finish. */
    int nearest = nearest_capability(nvrtc, capability);
    char architecture[32];
    snprintf(architecture, sizeof architecture, "-arch=%s_%d", nearest == capability ? "sm" : "compute",
             nearest);
    const char **list = calloc(options->length + 2, sizeof *list);
    if (!list)
        return hd_no_memory();
    int count = 0;
    list[count++] = architecture;
    list[count++] = "-w"; /* a message has room for little, and errors matter more */
    for (size_t at = 0; at < options->length; at += strlen(options->bytes + at) + 1)
        list[count++] = options->bytes + at;
    int status = compile(nvrtc, source, list, count, nearest == capability, image);
    free(list);
    return status;
}
