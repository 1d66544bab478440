#include <stdlib.h>

#include "base/error.h"
#include "kernel/kernel.h"
#include "kernel/source.h"

static const hd_target *target_of(const hd_device *device)
{
    static const hd_target *const targets[] = {&hd_cuda_target, &hd_opencl_target};
    for (size_t i = 0; i < sizeof targets / sizeof *targets; i++)
        if (device->driver == targets[i]->driver)
            return targets[i];
    return &hd_native_target;
}

int hd_check_portable(const hd_build *build, const hd_outline *outline)
{
    static const struct {
        unsigned use, feature;
        const char *name;
    } needs[] = {{HD_USES_FP64, HEDDLE_HAS_FP64, "fp64 (double)"},
                 {HD_USES_ATOMICS64, HEDDLE_HAS_ATOMICS64, "atomics64 (64-bit atomics)"},
                 {HD_USES_SUBGROUPS, HEDDLE_HAS_SUBGROUPS, "subgroups (sub-group functions)"}};
    if (!outline->kernel->body)
        return heddle_fail(HEDDLE_UNSUPPORTED, "it is only declared, and has no override for this device");
    for (size_t i = 0; i < sizeof needs / sizeof *needs; i++)
        if (outline->uses & needs[i].use && !(build->device->features & needs[i].feature))
            return heddle_fail(HEDDLE_UNSUPPORTED, "the device lacks %s", needs[i].name);
    return 0;
}

int hd_fail_compile(const char *compiler, const char *log)
{
    size_t length = log ? strlen(log) : 0;
    while (length && strchr(" \n", log[length - 1]))
        length--;
    heddle_fail(HEDDLE_FAILED, "%s could not build it:\n%.*s", compiler, (int)length, log ? log : "");
    return HEDDLE_FAILED;
}

static int check_subset(const hd_recipe *recipe)
{
    const hd_outline *outline = &recipe->outline;
    const hd_token *name = outline->kernel->name;
    if (outline->uses & HD_USES_INCLUDE)
        return hd_fail_at(&outline->tokens, name,
                          "portable source cannot #include; give that text as helpers");
    if (outline->stray_id)
        return hd_fail_at(&outline->tokens, outline->stray_id,
                          "%.*s() works only in the kernel's own body; pass its result to the helper",
                          HD_SPELLING(outline->stray_id));
    unsigned of_groups = HD_USES_BARRIERS | HD_USES_LOCAL_MEMORY | HD_USES_SUBGROUPS | HD_USES_GROUP_IDS;
    if (recipe->spec.launch != HEDDLE_GROUPS && outline->uses & of_groups)
        return hd_fail_at(&outline->tokens, name,
                          "barriers, local memory, sub-groups and ids within groups need HEDDLE_GROUPS");
    return recipe->spec.native ? hd_match_parameters(outline, recipe->spec.native->parameters) : 0;
}

static bool is_inline(const heddle_source *source)
{
    return source && source->text && source->line;
}

/* See <heddle/kernel_char.h>. */
static bool misreads_char(const hd_recipe *recipe)
{
    const heddle_kernel *spec = &recipe->spec;
    return recipe->outline.uses & HD_USES_PLAIN_CHAR && spec->native &&
           strstr(spec->native->parameters, ") unsigned char") &&
           !(is_inline(spec->source) && (!spec->helpers || is_inline(spec->helpers)));
}

static int read_recipe(hd_recipe *recipe)
{
    const heddle_kernel *spec = &recipe->spec;
    hd_text *text = &recipe->outline.text;
    hd_source_define(text, spec->options);
    int status = spec->helpers ? hd_source_add(text, spec->helpers, recipe->restore_lines) : 0;
    if (!status)
        status = hd_source_add(text, spec->source, recipe->restore_lines);
    if (!status)
        status = hd_outline_read(&recipe->outline, spec->name);
    recipe->misreads_char = misreads_char(recipe);
    return status ? status : check_subset(recipe);
}

/* A limit of 0 is none. */
static int check_group(const size_t group[3], size_t max_items, const size_t max_shape[3])
{
    if (max_items && hd_group_items(group) > max_items)
        return heddle_fail(HEDDLE_UNSUPPORTED, "its groups have %zu items, and the limit there is %zu",
                           hd_group_items(group), max_items);
    for (int axis = 0; axis < 3; axis++)
        if (max_shape[axis] && group[axis] > max_shape[axis])
            return heddle_fail(HEDDLE_UNSUPPORTED,
                               "its groups are %zu long in dimension %d, and the limit is %zu", group[axis],
                               axis, max_shape[axis]);
    return 0;
}

static int build_on(hd_placed_kernel *placed)
{
    hd_build *build = &placed->build;
    const heddle_kernel *spec = &build->recipe->spec;
    if (placed->target == &hd_native_target)
        return placed->target->build(build);
    int status = check_group(spec->group, build->device->max_group_items, build->device->max_group_shape);
    if (!status)
        status = placed->target->build(build);
    if (!status)
        status = check_group(spec->group, build->info.max_group_items, build->device->max_group_shape);
    return !status && spec->launch == HEDDLE_RANGE ? hd_tuning_open(placed) : status;
}

/* A refusal or a failed build is kept for the tasks. Other errors are the program's to hear of now. */
static int place(hd_kernel *kernel, heddle_runtime *rt, int worker)
{
    hd_placed_kernel *placed = &kernel->workers[worker];
    placed->target = target_of(hd_device_at(rt, worker));
    placed->build = (hd_build){.recipe = &kernel->recipe,
                               .runtime = hd_whole_runtime(rt),
                               .device = heddle_worker_at(rt, worker),
                               .worker = worker,
                               .max_local_bytes = SIZE_MAX,
                               .max_groups = {SIZE_MAX, SIZE_MAX, SIZE_MAX}};
    placed->status = build_on(placed);
    if (placed->status != HEDDLE_UNSUPPORTED && placed->status != HEDDLE_FAILED)
        return placed->status;
    hd_fail_within(placed->status, "kernel '%s' on %s", kernel->name, placed->build.device->name);
    placed->message = strdup(heddle_error());
    return placed->message ? 0 : hd_no_memory();
}

static void destroy(void *argument)
{
    hd_kernel *kernel = argument;
    if (!kernel)
        return;
    for (hd_placed_kernel *placed = kernel->workers; placed < kernel->workers + kernel->worker_count;
         placed++) {
        if (placed->tuning)
            hd_tuning_close(placed);
        if (placed->target && placed->target->destroy)
            placed->target->destroy(&placed->build);
        free(placed->message);
    }
    hd_outline_free(&kernel->recipe.outline);
    free(kernel->name);
    free(kernel);
}

/* Sets *made for destroy(), whatever it returns. */
static int make(heddle_runtime *rt, const heddle_kernel *spec, bool restore_lines, hd_kernel **made)
{
    int count = heddle_worker_count(rt);
    hd_kernel *kernel = *made = calloc(1, sizeof *kernel + (size_t)count * sizeof *kernel->workers);
    if (!kernel)
        return hd_no_memory();
    kernel->name = strdup(spec->name);
    if (!kernel->name)
        return hd_no_memory();
    kernel->worker_count = count;
    kernel->recipe = (hd_recipe){.spec = *spec, .restore_lines = restore_lines};
    kernel->codelet =
        (heddle_codelet)HEDDLE_CODELET(.name = kernel->name, .cpu = hd_kernel_run, .cuda = hd_kernel_run,
                                       .opencl = hd_kernel_run, .accepts = hd_kernel_accepts, .user = kernel,
                                       .flags = HEDDLE_CAPTURABLE);
    int status = read_recipe(&kernel->recipe);
    for (int worker = 0; worker < count && !status; worker++)
        status = place(kernel, rt, worker);
    return status;
}

static bool failed_to_build(const hd_kernel *kernel)
{
    for (int worker = 0; worker < kernel->worker_count; worker++)
        if (kernel->workers[worker].status == HEDDLE_FAILED)
            return true;
    return false;
}

static int check_spec(heddle_kernel *spec)
{
    enum { MAX_GROUP_SIDE = 1 << 20 }; /* far above any device's, and low enough to multiply three */
    if (!spec->source)
        return heddle_fail(HEDDLE_BAD_ARGUMENT, "it has no source");
    if (spec->launch > HEDDLE_GROUPS)
        return heddle_fail(HEDDLE_BAD_ARGUMENT, "its launch is not a heddle_launch");
    if ((spec->launch == HEDDLE_GROUPS) != (spec->group[0] || spec->group[1] || spec->group[2]))
        return heddle_fail(HEDDLE_BAD_ARGUMENT, "a group and the launch HEDDLE_GROUPS need each other");
    for (int axis = 0; axis < 3; axis++) {
        if (spec->group[axis] > MAX_GROUP_SIDE)
            return heddle_fail(HEDDLE_BAD_ARGUMENT, "no device has groups %zu long", spec->group[axis]);
        spec->group[axis] += !spec->group[axis];
    }
    return hd_source_check_options(spec->options);
}

int heddle_kernel_create(heddle_runtime *rt, const heddle_kernel *kernel, heddle_codelet **codelet)
{
    if (codelet)
        *codelet = NULL;
    if (!rt || !kernel || !codelet)
        return heddle_fail(HEDDLE_BAD_ARGUMENT, "heddle_kernel_create() was given NULL");
    if (hd_check_size(kernel->size, sizeof *kernel, "a kernel", "HEDDLE_KERNEL_OF() or HEDDLE_INIT"))
        return HEDDLE_BAD_ARGUMENT;
    if (!kernel->name)
        return heddle_fail(HEDDLE_BAD_ARGUMENT, "a kernel needs a name");
    heddle_kernel spec = *kernel;
    hd_kernel *made = NULL;
    int status = check_spec(&spec);
    if (!status) {
        status = make(rt, &spec, false, &made);
        /* Only an error is worth reading the program's source for its exact lines. */
        bool mistaken = status == HEDDLE_BAD_ARGUMENT || (!status && failed_to_build(made));
        if (mistaken && (is_inline(spec.source) || is_inline(spec.helpers))) {
            destroy(made);
            status = make(rt, &spec, true, &made);
        }
    }
    if (!status)
        status = hd_at_stop(rt, destroy, made);
    if (status) {
        destroy(made);
        return hd_fail_within(status, "kernel '%s'", spec.name);
    }
    *codelet = &made->codelet;
    return 0;
}
