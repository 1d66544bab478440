/* Builds a kernel's program from text, from the cache or from SPIR-V. */
#include "program.h"

#include <stdlib.h>

#include "base/error.h"
#include "kernel/cache.h"
#include "kernel/source.h"

static void add_device_text(hd_text *out, cl_device_id id, cl_device_info query)
{
    size_t bytes = 0;
    char *place = hd_cl.GetDeviceInfo(id, query, 0, NULL, &bytes) == CL_SUCCESS && bytes
                      ? hd_text_extend(out, bytes)
                      : NULL;
    if (!place)
        return;
    memset(place, ' ', bytes);
    hd_cl.GetDeviceInfo(id, query, bytes, place, NULL);
    place[bytes - 1] = '\n';
}

/* Gives 1 if the device's answer has the text in it, 0 if not, and -1 without memory. */
static int device_says(cl_device_id id, cl_device_info query, const char *text)
{
    hd_text answer = {0};
    add_device_text(&answer, id, query);
    int found = answer.failed ? -1 : answer.bytes && strstr(answer.bytes, text);
    hd_text_free(&answer);
    return found;
}

/* NVIDIA's compiler ignores #line, and numbers the lines of all that it was given. */
static void restore_places(hd_text *out, const char *log, const char *text)
{
    static const char unnamed[] = "<kernel>:";
    hd_tokens tokens = {0};
    if (text && strstr(log, unnamed) && hd_tokenise(text, &tokens) == 0) {
        for (char *place; out->length < HD_MESSAGE_SIZE && (place = strstr(log, unnamed)); log = place) {
            hd_text_add(out, log, (size_t)(place - log));
            hd_token file;
            unsigned long line = hd_locate(&tokens, strtoul(place + strlen(unnamed), &place, 10), &file);
            hd_text_print(out, "%.*s:%lu", HD_SPELLING(&file), line);
        }
    }
    free(tokens.first);
    hd_text_put(out, log);
}

static int fail_with_log(const hd_opencl_kernel *kernel, cl_int error, const char *text)
{
    hd_text log = {0}, placed = {0};
    size_t bytes = 0;
    hd_cl.GetProgramBuildInfo(kernel->program, kernel->device->id, CL_PROGRAM_BUILD_LOG, 0, NULL, &bytes);
    char *place = bytes > 1 ? hd_text_extend(&log, bytes) : NULL;
    bool told = place && hd_cl.GetProgramBuildInfo(kernel->program, kernel->device->id, CL_PROGRAM_BUILD_LOG,
                                                   bytes, place, NULL) == CL_SUCCESS;
    restore_places(&placed, told ? place : hd_opencl_error_name(error), text);
    int status = placed.failed ? hd_no_memory() : hd_fail_compile("the OpenCL compiler", placed.bytes);
    hd_text_free(&placed);
    hd_text_free(&log);
    return status;
}

/* Finishes a program that has just been created, with `error` from that. `text` is its source, if any. */
static int finish(hd_opencl_kernel *kernel, cl_int error, const char *options, const char *text)
{
    if (error != CL_SUCCESS)
        return hd_fail_compile("the OpenCL driver", hd_opencl_error_name(error));
    error = hd_cl.BuildProgram(kernel->program, 1, &kernel->device->id, options, NULL, NULL);
    return error == CL_SUCCESS ? 0 : fail_with_log(kernel, error, text);
}

static bool recall(hd_build *build, const hd_text *key, const char *options)
{
    hd_opencl_kernel *kernel = build->program;
    hd_text binary = {0};
    if (!hd_cache_load(hd_options_of(build->runtime), key, &binary))
        return false;
    cl_int error;
    const unsigned char *bytes = (const unsigned char *)binary.bytes;
    kernel->program = hd_cl.CreateProgramWithBinary(kernel->device->context, 1, &kernel->device->id,
                                                    &binary.length, &bytes, NULL, &error);
    bool recalled = finish(kernel, error, options, NULL) == 0;
    hd_text_free(&binary);
    if (!recalled && kernel->program) {
        hd_cl.ReleaseProgram(kernel->program);
        kernel->program = NULL;
    }
    return recalled;
}

static void remember(const hd_build *build, const hd_text *key)
{
    cl_program program = ((hd_opencl_kernel *)build->program)->program;
    hd_text binary = {0};
    size_t bytes = 0;
    hd_cl.GetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof bytes, &bytes, NULL);
    char *place = bytes ? hd_text_extend(&binary, bytes) : NULL;
    if (place && hd_cl.GetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof place, &place, NULL) == CL_SUCCESS)
        hd_cache_store(hd_options_of(build->runtime), key, &binary);
    hd_text_free(&binary);
}

static int compile(hd_opencl_kernel *kernel, const hd_text *code, bool spirv, const char *options)
{
    cl_int error;
    const char *text = code->bytes;
    kernel->program = spirv ? hd_cl.CreateProgramWithIL(kernel->device->context, text, code->length, &error)
                            : hd_cl.CreateProgramWithSource(kernel->device->context, 1, &text, NULL, &error);
    return finish(kernel, error, options, spirv ? NULL : text);
}

/* Adds the program's options to those that `options` has. */
static int compile_or_recall(hd_build *build, const hd_text *code, bool spirv, hd_text *options)
{
    hd_opencl_kernel *kernel = build->program;
    hd_text_put(options, spirv ? "" : "-w "); /* a message has room for little, and errors matter more */
    hd_source_select_options(options, build->recipe->spec.options, "-cl-", ' ');
    hd_text key = {0};
    static const cl_device_info origins[] = {CL_DEVICE_NAME, CL_DEVICE_VERSION, CL_DRIVER_VERSION};
    for (size_t i = 0; i < sizeof origins / sizeof *origins; i++)
        add_device_text(&key, kernel->device->id, origins[i]);
    hd_text_add(&key, options->bytes, options->length);
    hd_text_add(&key, code->bytes, code->length);
    hd_text_put(&key, build->recipe->spec.name);
    int status = key.failed || code->failed || options->failed ? hd_no_memory() : 0;
    bool cached = !status && (spirv || !hd_source_includes(code->bytes));
    if (!status && (!cached || !recall(build, &key, options->bytes))) {
        build->info.compiled = 1;
        status = compile(kernel, code, spirv, options->bytes);
        if (!status && cached)
            remember(build, &key);
    }
    build->fingerprint = hd_hash_bytes(key.bytes, key.length);
    hd_text_free(&key);
    return status;
}

/* Sub-groups came after OpenCL C 1.2, which is what a compiler assumes. */
static int prepare_subgroups(cl_device_id id, unsigned uses, hd_text *options)
{
    int khronos = device_says(id, CL_DEVICE_EXTENSIONS, "cl_khr_subgroup_shuffle");
    int intel = device_says(id, CL_DEVICE_EXTENSIONS, "cl_intel_subgroups");
    int third = device_says(id, CL_DEVICE_VERSION, "OpenCL 3.");
    int second = device_says(id, CL_DEVICE_OPENCL_C_VERSION, "OpenCL C 2.");
    if ((khronos | intel | third | second) < 0)
        return hd_no_memory();
    if (uses & HD_USES_SHUFFLES && !khronos && !intel)
        return heddle_fail(HEDDLE_UNSUPPORTED,
                           "the device lacks sub-group shuffles (cl_khr_subgroup_shuffle)");
    hd_text_put(options, third ? "-cl-std=CL3.0 " : second ? "-cl-std=CL2.0 " : "");
    return 0;
}

static int build_text(hd_build *build, const hd_outline *outline)
{
    const hd_opencl_kernel *kernel = build->program;
    hd_text code = {0}, options = {0};
    int status = hd_check_portable(build, outline);
    if (!status && outline->uses & HD_USES_SUBGROUPS)
        status = prepare_subgroups(kernel->device->id, outline->uses, &options);
    if (!status) {
        hd_opencl_translate(outline, &build->recipe->spec, &code);
        status = compile_or_recall(build, &code, false, &options);
    }
    hd_text_free(&code);
    hd_text_free(&options);
    return status;
}

static int match_override(const hd_outline *portable, const hd_outline *own)
{
    if (own->parameter_count != portable->parameter_count)
        return hd_fail_at(&own->tokens, own->kernel->name,
                          "the override has %d parameters, and the kernel %d", own->parameter_count,
                          portable->parameter_count);
    for (int i = 0; i < own->parameter_count; i++) {
        const hd_parameter *a = &portable->parameters[i], *b = &own->parameters[i];
        bool pointers =
            a->role == HD_GLOBAL || a->role == HD_LOCAL || b->role == HD_GLOBAL || b->role == HD_LOCAL;
        if (pointers ? a->role != b->role : a->type.name != b->type.name || a->type.width != b->type.width)
            return hd_fail_at(&own->tokens, b->name, "the override's '%.*s' differs in type from '%.*s'",
                              HD_SPELLING(b->name), HD_SPELLING(a->name));
    }
    return 0;
}

static int build_override_text(hd_build *build)
{
    const heddle_kernel *spec = &build->recipe->spec;
    hd_outline own = {0};
    hd_source_define(&own.text, spec->options);
    int status = hd_source_add(&own.text, spec->opencl, false);
    if (!status)
        status = hd_outline_read(&own, spec->name);
    if (!status)
        status = match_override(&build->recipe->outline, &own);
    if (!status)
        status = build_text(build, &own);
    hd_outline_free(&own);
    return status;
}

static int build_override(hd_build *build, bool *spirv)
{
    hd_text content = {0}, options = {0};
    const uint32_t magic = 0x07230203;
    int status = hd_source_load(&content, build->recipe->spec.opencl);
    *spirv = !status && content.length >= sizeof magic && memcmp(content.bytes, &magic, sizeof magic) == 0;
    if (*spirv && !(build->device->features & HEDDLE_HAS_SPIRV))
        status = heddle_fail(HEDDLE_UNSUPPORTED, "its override is SPIR-V, and the device lacks spirv");
    if (!status)
        status = *spirv ? compile_or_recall(build, &content, true, &options) : build_override_text(build);
    hd_text_free(&content);
    hd_text_free(&options);
    return status;
}

static int make_kernels(hd_build *build, bool spirv)
{
    hd_opencl_kernel *kernel = build->program;
    const char *name = build->recipe->spec.name;
    hd_text entry = {0};
    hd_text_print(&entry, "%s%s", spirv ? "" : HD_OPENCL_ENTRY_PREFIX, name);
    if (entry.failed)
        return hd_no_memory();
    cl_int error = CL_SUCCESS;
    for (int lane = 0; lane < build->device->lanes && error == CL_SUCCESS; lane++)
        kernel->of_lane[lane] = hd_cl.CreateKernel(kernel->program, entry.bytes, &error);
    hd_text_free(&entry);
    if (error == CL_INVALID_KERNEL_NAME)
        return heddle_fail(HEDDLE_FAILED, "the built program has no kernel '%s'", name);
    if (error != CL_SUCCESS)
        return hd_opencl_fail(kernel->device, error, "create a kernel");

    const hd_outline *outline = &build->recipe->outline;
    cl_uint count = 0, wanted = (cl_uint)outline->parameter_count + 3;
    for (int i = 0; i < outline->parameter_count; i++)
        wanted += outline->parameters[i].role == HD_GLOBAL;
    hd_cl.GetKernelInfo(kernel->of_lane[0], CL_KERNEL_NUM_ARGS, sizeof count, &count, NULL);
    if (count != wanted)
        return heddle_fail(HEDDLE_FAILED,
                           "the override has %u parameters, not the kernel's %d, 3 for the range "
                           "and an offset for each __global pointer",
                           count, outline->parameter_count);
    return 0;
}

/* Each of these answers is a size_t or a cl_ulong. */
static size_t figure_of(const hd_opencl_kernel *kernel, cl_kernel_work_group_info query)
{
    _Static_assert(sizeof(size_t) == sizeof(cl_ulong), "one variable takes either");
    size_t figure = 0;
    hd_cl.GetKernelWorkGroupInfo(kernel->of_lane[0], kernel->device->id, query, sizeof figure, &figure, NULL);
    return figure;
}

static void describe(hd_build *build, bool spirv)
{
    enum { NVIDIA_GRID_SIDE = 65535 };
    hd_opencl_kernel *kernel = build->program;
    build->info.local_memory = figure_of(kernel, CL_KERNEL_LOCAL_MEM_SIZE);
    build->info.private_memory = figure_of(kernel, CL_KERNEL_PRIVATE_MEM_SIZE);
    build->info.warp_width = figure_of(kernel, CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE);
    build->max_local_bytes = build->device->local_memory;
    /* Text is compiled for its explicit group, and NVIDIA's driver answers 256 whatever that is. */
    if (spirv || build->recipe->spec.launch == HEDDLE_RANGE)
        build->info.max_group_items = figure_of(kernel, CL_KERNEL_WORK_GROUP_SIZE);
    else
        build->info.max_group_items = hd_group_items(build->recipe->spec.group);
    if (build->recipe->spec.launch != HEDDLE_RANGE)
        return;
    /* OpenCL tells of no limit on a grid, but cards have one. */
    build->takes_origin = true;
    build->max_groups[0] = INT32_MAX;
    build->max_groups[1] = build->max_groups[2] = NVIDIA_GRID_SIDE;
}

int hd_opencl_build(hd_build *build)
{
    hd_opencl_kernel *kernel = build->program =
        calloc(1, sizeof *kernel + (size_t)build->device->lanes * sizeof *kernel->of_lane);
    if (!kernel)
        return hd_no_memory();
    kernel->device = hd_opencl_device_of(hd_device_at(build->runtime, build->worker));
    bool spirv = false;
    int status = build->recipe->spec.opencl ? build_override(build, &spirv)
                                            : build_text(build, &build->recipe->outline);
    if (!status)
        status = make_kernels(build, spirv);
    if (!status)
        describe(build, spirv);
    if (!status && build->recipe->spec.launch == HEDDLE_RANGE)
        kernel->timing = hd_cl.CreateCommandQueue(kernel->device->context, kernel->device->id,
                                                  CL_QUEUE_PROFILING_ENABLE, NULL);
    return status;
}

void hd_opencl_destroy(hd_build *build)
{
    hd_opencl_kernel *kernel = build->program;
    if (!kernel)
        return;
    if (kernel->timing)
        hd_cl.ReleaseCommandQueue(kernel->timing);
    for (int lane = 0; lane < build->device->lanes && kernel->of_lane[lane]; lane++)
        hd_cl.ReleaseKernel(kernel->of_lane[lane]);
    if (kernel->program)
        hd_cl.ReleaseProgram(kernel->program);
    free(kernel);
}
