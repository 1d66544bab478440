/* Runs the loop that the program's own compiler built. */
#include <stdlib.h>

#include "base/error.h"
#include "kernel/bind.h"

static int check_native(const hd_recipe *recipe)
{
    unsigned uses = recipe->outline.uses;
    const char *lacking = uses & HD_USES_SUBGROUPS      ? "sub-groups"
                          : uses & HD_USES_BARRIERS     ? "barriers"
                          : uses & HD_USES_LOCAL_MEMORY ? "local memory"
                                                        : NULL;
    if (lacking)
        return heddle_fail(HEDDLE_UNSUPPORTED,
                           "CPU workers lack %s; an OpenCL CPU device (option opencl=1) may serve", lacking);
    if (!recipe->spec.native)
        return heddle_fail(HEDDLE_UNSUPPORTED, "CPU workers need its native form, from HEDDLE_NATIVE()");
    if (recipe->misreads_char)
        return heddle_fail(HEDDLE_UNSUPPORTED,
                           "its char is signed, and the C compiler's was not; write 'signed char' or 'uchar' "
                           "in its file, or compile the C file with -fsigned-char");
    return 0;
}

static int build_native(hd_build *build)
{
    /* A simulated device stands for one that would compile the kernel, and runs it only on request. */
    if ((build->device->features & (HEDDLE_SIMULATED | HEDDLE_ON_HOST_CORES)) == HEDDLE_SIMULATED)
        return 0;
    return check_native(build->recipe);
}

/* An object of a user's layout that the kernel sees as an image. */
typedef struct image {
    const heddle_layout *layout;
    void *object, *bytes;
    bool written;
} image;

/* Finds whether the pointer is to an object itself, and packs it unless the kernel takes it so. */
static int present_object(const hd_outline *outline, heddle_call *call, int index, hd_value *values,
                          image *packed)
{
    const hd_parameter *pointer = &outline->parameters[index];
    heddle_view view = heddle_view_of(call, pointer->argument);
    if (view.element_size != 1 || call->device->info.memory != HEDDLE_HOST ||
        heddle_describe(heddle_runtime_of(call), heddle_data_of(call, pointer->argument), NULL,
                        &packed->layout) != 0 ||
        !packed->layout)
        return 0;
    if (pointer->takes_object) {
        for (int i = index + 1; i < outline->parameter_count; i++)
            if (outline->parameters[i].role == HD_PACKED && outline->parameters[i].pointer == index)
                hd_store_integer(&values[i], &outline->parameters[i].type, 0);
        return 0;
    }
    packed->bytes = malloc(view.rows + 1);
    if (!packed->bytes)
        return hd_no_memory();
    packed->object = view.ptr;
    packed->written = !pointer->read_only;
    packed->layout->pack(packed->object, packed->bytes);
    values[index].global.ptr = packed->bytes;
    return 0;
}

static bool is_aliased(const hd_outline *outline, const heddle_call *call)
{
    const hd_parameter *parameters = outline->parameters;
    for (int i = 0; i < outline->parameter_count; i++)
        for (int j = 0; j < i && parameters[i].role == HD_GLOBAL; j++)
            if (parameters[j].role == HD_GLOBAL &&
                hd_accesses_overlap(call, parameters[i].argument, parameters[j].argument))
                return true;
    return false;
}

static int launch_native(const hd_build *build, heddle_call *call, hd_launch *launch)
{
    const hd_outline *outline = &build->recipe->outline;
    void *arguments[HD_MAX_PARAMETERS];
    image images[HD_MAX_PARAMETERS];
    int image_count = 0, status = check_native(build->recipe);
    for (int i = 0; i < outline->parameter_count && !status; i++) {
        arguments[i] = &launch->values[i];
        if (outline->parameters[i].role != HD_GLOBAL || outline->parameters[i].type.scalar_size > 1)
            continue;
        images[image_count] = (image){0};
        status = present_object(outline, call, i, launch->values, &images[image_count]);
        image_count += images[image_count].bytes != NULL;
    }
    if (!status)
        build->recipe->spec.native->run(arguments, launch->range, launch->group, is_aliased(outline, call));
    for (const image *packed = images; packed < images + image_count; packed++) {
        if (packed->written && !status)
            packed->layout->unpack(packed->object, packed->bytes);
        free(packed->bytes);
    }
    return status;
}

const hd_target hd_native_target = {.build = build_native, .launch = launch_native};
