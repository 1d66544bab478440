/* Kernels on a CUDA device: loading, launching and timing. */
#include <elf.h>
#include <stdlib.h>

#include "base/error.h"
#include "compile.h"
#include "cuda/device.h"
#include "kernel/cache.h"
#include "kernel/source.h"

#include <heddle/cuda.h>

enum { RANGE_PARAMETERS = 3, ORIGIN_PARAMETERS = 3, LOG_BYTES = 2048 };

typedef struct cuda_kernel {
    hd_cuda_device *device;
    hd_cu_module module;
    hd_cu_function function;
} cuda_kernel;

typedef struct timer {
    hd_cu_event start, end;
} timer;

static int compile_or_recall(hd_build *build, const hd_text *source, hd_text *options, hd_text *image)
{
    const hd_cuda_device *device = ((cuda_kernel *)build->program)->device;
    const hd_nvrtc *nvrtc;
    int driver = 0, capability = 10 * device->major + device->minor;
    hd_cu.DriverGetVersion(&driver);
    int status = hd_nvrtc_choose(capability, driver, &nvrtc);
    if (status)
        return status;
    hd_source_select_options(options, build->recipe->spec.options, "--", '\0');
    hd_text key = {0};
    hd_text_print(&key, "%s, capability %d, driver %d, NVRTC %d\n", device->identity, capability, driver,
                  hd_nvrtc_version(nvrtc));
    hd_text_add(&key, options->bytes, options->length);
    hd_text_add(&key, source->bytes, source->length);
    bool cached = !hd_source_includes(source->bytes);
    if (key.failed || source->failed || options->failed) {
        status = hd_no_memory();
    } else if (!cached || !hd_cache_load(hd_options_of(build->runtime), &key, image)) {
        build->info.compiled = 1;
        status = hd_nvrtc_compile(nvrtc, source->bytes, options, capability, image);
        if (!status && cached)
            hd_cache_store(hd_options_of(build->runtime), &key, image);
    }
    hd_text_free(&key);
    return status;
}

/* A cubin, a fat binary or PTX, which begins with its version once comments are left aside. */
static int is_image(const hd_text *content, bool *image)
{
    *image = content->length >= 4 && (memcmp(content->bytes, ELFMAG, SELFMAG) == 0 ||
                                      memcmp(content->bytes, "\x50\xed\x55\xba", 4) == 0);
    if (*image || !content->length)
        return 0;
    hd_tokens tokens;
    int status = hd_tokenise(content->bytes, &tokens);
    if (!status) {
        *image = hd_token_is(tokens.first, ".") && hd_token_is(tokens.first + 1, "version");
        free(tokens.first);
    }
    return status;
}

static int make_image(hd_build *build, hd_text *image)
{
    const heddle_kernel *spec = &build->recipe->spec;
    hd_text source = {0}, options = {0};
    bool ready = false;
    int status =
        spec->cuda ? hd_source_load(image, spec->cuda) : hd_check_portable(build, &build->recipe->outline);
    if (!status && spec->cuda)
        status = is_image(image, &ready);
    if (status || ready)
        return status;
    hd_text_free(image);
    if (spec->cuda) {
        hd_source_define(&source, spec->options);
        status = hd_source_add(&source, spec->cuda, false);
    } else {
        hd_cuda_translate(build->recipe, &source, &options);
    }
    if (!status)
        status = source.failed ? hd_no_memory() : compile_or_recall(build, &source, &options, image);
    hd_text_free(&source);
    hd_text_free(&options);
    return status;
}

/* The driver is given no length, and believes a cubin's header. Its tables come last. */
static bool is_cut_short(const hd_text *image)
{
    Elf64_Ehdr header;
    if (memcmp(image->bytes, ELFMAG, SELFMAG) != 0)
        return false;
    if (image->length < sizeof header)
        return true;
    memcpy(&header, image->bytes, sizeof header);
    return header.e_shoff + (size_t)header.e_shnum * header.e_shentsize > image->length ||
           header.e_phoff + (size_t)header.e_phnum * header.e_phentsize > image->length;
}

static int load(cuda_kernel *kernel, const hd_text *image, const heddle_kernel *spec)
{
    if (is_cut_short(image))
        return heddle_fail(HEDDLE_FAILED, "the cubin is cut short at %zu bytes", image->length);
    char log[LOG_BYTES] = "";
    unsigned options[] = {HD_CU_JIT_ERROR_LOG_BUFFER, HD_CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    void *values[] = {log, (void *)sizeof log};
    unsigned result = hd_cu.ModuleLoadDataEx(&kernel->module, image->bytes, 2, options, values);
    if (result) {
        kernel->module = NULL;
        if (!*log)
            hd_cuda_explain(result, log, sizeof log);
        return hd_fail_compile("the CUDA driver", log);
    }
    hd_text name = {0};
    hd_text_print(&name, "%s%s", spec->cuda ? "" : HD_CUDA_ENTRY_PREFIX, spec->name);
    if (name.failed)
        return hd_no_memory();
    result = hd_cu.ModuleGetFunction(&kernel->function, kernel->module, name.bytes);
    hd_text_free(&name);
    if (result == HD_CUDA_ERROR_NOT_FOUND)
        return heddle_fail(HEDDLE_FAILED, "the CUDA code has no 'extern \"C\" __global__ void %s'",
                           spec->name);
    return result ? hd_cuda_fail(kernel->device, result, "load a kernel") : 0;
}

/* The driver would read whatever an override declares from the values that it is given. */
static int check_override(const cuda_kernel *kernel, const hd_outline *outline)
{
    size_t count = (size_t)outline->parameter_count, index = 0, offset, bytes;
    if (!hd_cu.FuncGetParamInfo)
        return 0;
    for (; hd_cu.FuncGetParamInfo(kernel->function, index, &offset, &bytes) == 0; index++) {
        const hd_parameter *own = index < count ? &outline->parameters[index] : NULL;
        bool is_value = own && own->role != HD_GLOBAL && own->role != HD_LOCAL;
        size_t wanted = is_value ? own->type.scalar_size * own->type.width : sizeof(uint64_t);
        if (bytes != wanted) {
            hd_token name = own ? *own->name : (hd_token){.at = "the range", .length = 9};
            return heddle_fail(HEDDLE_FAILED,
                               "the override's parameter %zu has %zu bytes, and '%.*s' has %zu", index, bytes,
                               HD_SPELLING(&name), wanted);
        }
    }
    if (index < count || index > count + RANGE_PARAMETERS)
        return heddle_fail(HEDDLE_FAILED,
                           "the override has %zu parameters, not the kernel's %zu and up to %d "
                           "for the range",
                           index, count, RANGE_PARAMETERS);
    return 0;
}

static size_t attribute_of(const cuda_kernel *kernel, unsigned attribute)
{
    int value = 0;
    hd_cu.FuncGetAttribute(&value, attribute, kernel->function);
    return (size_t)value;
}

/* Asking also makes the driver load the code now, and not in the first launch. */
static void describe(hd_build *build, const cuda_kernel *kernel)
{
    heddle_kernel_info *info = &build->info;
    info->registers = attribute_of(kernel, HD_CU_FUNC_ATTRIBUTE_NUM_REGS);
    info->local_memory = attribute_of(kernel, HD_CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
    info->private_memory = attribute_of(kernel, HD_CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES);
    info->max_group_items = attribute_of(kernel, HD_CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
    info->warp_width = (size_t)build->device->warp_width;
    for (unsigned axis = 0; axis < 3; axis++)
        build->max_groups[axis] =
            (size_t)hd_cuda_attribute(kernel->device, HD_CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X + axis);
    build->takes_origin = !build->recipe->spec.cuda && build->recipe->spec.launch == HEDDLE_RANGE;

    int most = hd_cuda_attribute(kernel->device, HD_CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
    if (hd_cu.FuncSetAttribute(kernel->function, HD_CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                               most - (int)info->local_memory) != 0)
        most = hd_cuda_attribute(kernel->device, HD_CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK);
    build->max_local_bytes = (size_t)most;
}

static int load_and_describe(hd_build *build, cuda_kernel *kernel, const hd_text *image)
{
    unsigned result = hd_cuda_enter(kernel->device);
    if (result)
        return hd_cuda_fail(kernel->device, result, "load a kernel");
    int status = load(kernel, image, &build->recipe->spec);
    if (!status && build->recipe->spec.cuda)
        status = check_override(kernel, &build->recipe->outline);
    if (!status)
        describe(build, kernel);
    hd_cuda_leave();
    build->fingerprint = hd_hash_bytes(image->bytes, image->length) ^
                         hd_hash_bytes(build->recipe->spec.name, strlen(build->recipe->spec.name));
    return status;
}

static int build_cuda(hd_build *build)
{
    cuda_kernel *kernel = build->program = calloc(1, sizeof *kernel);
    if (!kernel)
        return hd_no_memory();
    kernel->device = hd_cuda_device_of(hd_device_at(build->runtime, build->worker));
    hd_text image = {0};
    int status = make_image(build, &image);
    if (!status)
        status = load_and_describe(build, kernel, &image);
    hd_text_free(&image);
    return status;
}

static void destroy_cuda(hd_build *build)
{
    cuda_kernel *kernel = build->program;
    if (kernel && kernel->module && hd_cuda_enter(kernel->device) == 0) {
        hd_cu.ModuleUnload(kernel->module);
        hd_cuda_leave();
    }
    free(kernel);
}

static void free_timer(timer *t)
{
    if (t && t->start)
        hd_cu.EventDestroy(t->start);
    if (t && t->end)
        hd_cu.EventDestroy(t->end);
    free(t);
}

static timer *start_timer(hd_cu_stream stream)
{
    timer *t = calloc(1, sizeof *t);
    if (t && hd_cu.EventCreate(&t->start, 0) == 0 && hd_cu.EventCreate(&t->end, 0) == 0 &&
        hd_cu.EventRecord(t->start, stream) == 0)
        return t;
    free_timer(t);
    return NULL;
}

static bool read_timer(const hd_build *build, void *opaque, bool abandon, double *seconds)
{
    timer *t = opaque;
    bool entered = hd_cuda_enter(((cuda_kernel *)build->program)->device) == 0;
    float milliseconds = 0;
    unsigned result = hd_cu.EventQuery(t->end); /* compute-sanitizer reports an early read as an error */
    if (!result)
        result = hd_cu.EventElapsedTime(&milliseconds, t->start, t->end);
    bool over = abandon || result != HD_CUDA_ERROR_NOT_READY;
    *seconds = result ? -1 : 1e-3 * milliseconds;
    if (over)
        free_timer(t);
    if (entered)
        hd_cuda_leave();
    return over;
}

/* While a stream is captured its work does not run, and asking after any event would void the graph. */
static bool may_time(const heddle_call *call)
{
    unsigned capture = 0;
    return hd_cu.StreamIsCapturing(heddle_cuda_stream(call), &capture) == 0 && !capture;
}

static int launch_cuda(const hd_build *build, heddle_call *call, hd_launch *launch)
{
    const cuda_kernel *kernel = build->program;
    void *parameters[HD_MAX_PARAMETERS + RANGE_PARAMETERS + ORIGIN_PARAMETERS];
    int count = build->recipe->outline.parameter_count;
    for (int i = 0; i < count; i++)
        parameters[i] = &launch->values[i];
    for (int axis = 0; axis < 3; axis++) {
        parameters[count + axis] = &launch->range[axis];
        parameters[count + RANGE_PARAMETERS + axis] = &launch->origin[axis];
    }
    hd_cu_stream stream = heddle_cuda_stream(call);
    timer *t = launch->wants_timer ? start_timer(stream) : NULL;
    const size_t *grid = launch->groups, *block = launch->group;
    unsigned result = hd_cu.LaunchKernel(
        kernel->function, (unsigned)grid[0], (unsigned)grid[1], (unsigned)grid[2], (unsigned)block[0],
        (unsigned)block[1], (unsigned)block[2], (unsigned)launch->local_bytes, stream, parameters, NULL);
    if (t && !result && hd_cu.EventRecord(t->end, stream) == 0)
        launch->timer = t;
    else
        free_timer(t);
    return result ? hd_cuda_fail(kernel->device, result, "launch the kernel") : 0;
}

static double occupancy(const hd_build *build, size_t group_items)
{
    const cuda_kernel *kernel = build->program;
    int resident = 0;
    int most = hd_cuda_attribute(kernel->device, HD_CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR);
    if (!most || hd_cuda_enter(kernel->device) != 0)
        return 0;
    hd_cu.OccupancyMaxActiveBlocksPerMultiprocessor(&resident, kernel->function, (int)group_items, 0);
    hd_cuda_leave();
    return (double)resident * (double)group_items / most;
}

const hd_target hd_cuda_target = {.driver = &hd_cuda_driver,
                                  .build = build_cuda,
                                  .launch = launch_cuda,
                                  .destroy = destroy_cuda,
                                  .may_time = may_time,
                                  .read_timer = read_timer,
                                  .occupancy = occupancy};
