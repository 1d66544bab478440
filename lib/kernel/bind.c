#include "kernel/bind.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

enum { LOCAL_ALIGNMENT = 32 }; /* that of the widest vector */

static const char *maker_of(enum heddle_arg_type type)
{
    static const char *const names[] = {
        [HEDDLE_ARG_READ] = "read",           [HEDDLE_ARG_WRITE] = "write",
        [HEDDLE_ARG_UPDATE] = "update",       [HEDDLE_ARG_COMMUTE] = "commute",
        [HEDDLE_ARG_REDUCE] = "reduce",       [HEDDLE_ARG_SCRATCH] = "scratch",
        [HEDDLE_ARG_UNORDERED] = "unordered", [HEDDLE_ARG_INT] = "int",
        [HEDDLE_ARG_DOUBLE] = "double",       [HEDDLE_ARG_POINTER] = "pointer",
        [HEDDLE_ARG_BYTES] = "bytes"};
    return names[type];
}

HEDDLE_PRINTF(2, 3) static int mismatch(const hd_parameter *parameter, const char *format, ...)
{
    char reason[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    return heddle_fail(HEDDLE_BAD_ARGUMENT, "parameter '%.*s' (argument %d) %s", HD_SPELLING(parameter->name),
                       parameter->argument, reason);
}

static int wrong_type(const hd_parameter *parameter, const char *wanted, enum heddle_arg_type given)
{
    return mismatch(parameter, "takes %s, not heddle_%s()", wanted, maker_of(given));
}

void hd_store_integer(hd_value *value, const hd_type *type, uint64_t number)
{
    switch (type->scalar_size) {
    case 1:
        value->bytes[0] = (uint8_t)number;
        break;
    case 2:
        memcpy(value, &(uint16_t){(uint16_t)number}, 2);
        break;
    case 4:
        memcpy(value, &(uint32_t){(uint32_t)number}, 4);
        break;
    default:
        memcpy(value, &number, 8);
    }
}

/* Any 64 bits suit a ulong, since heddle_int() has no other way to carry its upper half. */
static int bind_integer(const hd_parameter *parameter, int64_t number, hd_value *value)
{
    const hd_type *type = &parameter->type;
    if (type->scalar_size < 8) {
        int64_t span = INT64_C(1) << 8 * type->scalar_size, least = type->form == HD_SIGNED ? -span / 2 : 0;
        if (number < least || number >= least + span)
            return mismatch(parameter, "has type %s, which cannot hold %" PRId64, type->name, number);
    }
    hd_store_integer(value, type, (uint64_t)number);
    return 0;
}

static int bind_global(const hd_parameter *parameter, const heddle_call *call, enum heddle_arg_type given,
                       hd_value *value)
{
    if (given >= HEDDLE_ARG_INT)
        return wrong_type(parameter, "a datum", given);
    if (given == (parameter->read_only ? HEDDLE_ARG_WRITE : HEDDLE_ARG_READ))
        return mismatch(parameter, "is %s, so it cannot take heddle_%s()",
                        parameter->read_only ? "const" : "not const", maker_of(given));
    heddle_view view = heddle_view_of(call, parameter->argument);
    size_t size = parameter->type.scalar_size * parameter->type.width;
    if (!view.element_size)
        return mismatch(parameter, "takes only an array that a heddle_view can describe");
    if (size && size != view.element_size)
        return mismatch(parameter, "points to elements of %zu bytes, and the datum's have %zu", size,
                        view.element_size);
    value->global.ptr = view.ptr;
    value->global.buffer = view.buffer;
    value->global.offset = view.offset;
    return 0;
}

static int bind_local(const hd_parameter *parameter, const heddle_call *call, enum heddle_arg_type given,
                      hd_value *value, size_t *total)
{
    if (given != HEDDLE_ARG_INT)
        return wrong_type(parameter, "its number of elements as heddle_int()", given);
    int64_t count = heddle_int_of(call, parameter->argument);
    if (count < 1 || count > INT32_MAX)
        return mismatch(parameter, "cannot have %" PRId64 " elements", count);
    value->local.offset = (*total + LOCAL_ALIGNMENT - 1) / LOCAL_ALIGNMENT * LOCAL_ALIGNMENT;
    value->local.bytes = (size_t)count * parameter->type.scalar_size * parameter->type.width;
    *total = value->local.offset + value->local.bytes;
    return 0;
}

static int bind_value(const hd_parameter *parameter, const heddle_call *call, enum heddle_arg_type given,
                      hd_value *value)
{
    const hd_type *type = &parameter->type;
    if (type->width > 1) {
        if (given != HEDDLE_ARG_BYTES)
            return wrong_type(parameter, "heddle_bytes()", given);
        size_t count, size = type->scalar_size * type->width;
        const void *bytes = heddle_bytes_of(call, parameter->argument, &count);
        if (count != size)
            return mismatch(parameter, "takes %zu bytes, not %zu", size, count);
        memcpy(value, bytes, size);
        return 0;
    }
    if (type->form != HD_REAL)
        return given == HEDDLE_ARG_INT
                   ? bind_integer(parameter, heddle_int_of(call, parameter->argument), value)
                   : wrong_type(parameter, "heddle_int()", given);
    if (given != HEDDLE_ARG_DOUBLE)
        return wrong_type(parameter, "heddle_double()", given);
    double real = heddle_double_of(call, parameter->argument);
    if (type->scalar_size == sizeof real)
        memcpy(value, &real, sizeof real);
    else
        memcpy(value, &(float){(float)real}, sizeof(float));
    return 0;
}

static int bind_extent(const hd_parameter *parameter, const heddle_call *call, hd_value *value)
{
    heddle_view view = heddle_view_of(call, parameter->argument);
    size_t extent;
    memcpy(&extent, (const char *)&view + parameter->field, sizeof extent);
    return bind_integer(parameter, (int64_t)extent, value);
}

int hd_bind(const hd_outline *outline, const heddle_call *call, hd_launch *launch)
{
    int status = 0;
    launch->local_bytes = 0;
    for (int i = 0; i < outline->parameter_count && !status; i++) {
        const hd_parameter *parameter = &outline->parameters[i];
        hd_value *value = &launch->values[i];
        enum heddle_arg_type given = heddle_type_of(call, parameter->argument);
        if (given == HEDDLE_ARG_NONE)
            return mismatch(parameter, "is missing: the kernel takes %d arguments", outline->argument_count);
        switch (parameter->role) {
        case HD_GLOBAL:
            status = bind_global(parameter, call, given, value);
            break;
        case HD_LOCAL:
            status = bind_local(parameter, call, given, value, &launch->local_bytes);
            break;
        case HD_VALUE:
            status = bind_value(parameter, call, given, value);
            break;
        case HD_EXTENT:
            status = bind_extent(parameter, call, value);
            break;
        case HD_PACKED:
            hd_store_integer(value, &parameter->type, 1);
        }
    }
    if (!status && heddle_type_of(call, outline->argument_count) != HEDDLE_ARG_NONE)
        return heddle_fail(HEDDLE_BAD_ARGUMENT, "kernel '%.*s' takes %d arguments, and the task has more",
                           HD_SPELLING(outline->kernel->name), outline->argument_count);
    return status;
}

static bool takes_extent(const hd_outline *outline, int pointer, size_t field)
{
    for (const hd_parameter *p = outline->parameters; p < outline->parameters + outline->parameter_count; p++)
        if (p->role == HD_EXTENT && p->pointer == pointer && p->field == field)
            return true;
    return false;
}

int hd_check_padding(const hd_outline *outline, const heddle_call *call, int worker)
{
    for (int i = 0; i < outline->parameter_count; i++) {
        const hd_parameter *pointer = &outline->parameters[i];
        if (pointer->role == HD_GLOBAL && hd_is_object_for(call, pointer->argument, worker))
            return mismatch(pointer, "has a layout with its own `copy`, so a device has no image of it");
        heddle_view padded, *home = &padded;
        if (pointer->role != HD_GLOBAL || !hd_may_be_padded(call, pointer->argument, worker, home) ||
            !home->rows || !home->cols || !home->layers)
            continue;
        bool takes_ld = takes_extent(outline, i, offsetof(heddle_view, ld));
        const char *needed = NULL;
        if (home->cols > 1 && home->ld != home->rows && !takes_ld)
            needed = "ld";
        else if (home->layers > 1 && home->plane != (takes_ld ? home->ld : home->rows) * home->cols &&
                 !takes_extent(outline, i, offsetof(heddle_view, plane)))
            needed = "plane";
        if (needed)
            return mismatch(
                pointer,
                "is padded in its home or its parent, so the kernel needs a parameter '%.*s_%s' there",
                HD_SPELLING(pointer->name), needed);
    }
    return 0;
}

void hd_range_of(const hd_recipe *recipe, const heddle_call *call, size_t range[3])
{
    range[0] = range[1] = range[2] = 1;
    if (recipe->spec.launch == HEDDLE_SINGLE)
        return;
    int over = -1;
    for (int i = 0; i < recipe->outline.argument_count; i++) {
        enum heddle_arg_type type = heddle_type_of(call, i);
        if (type >= HEDDLE_ARG_INT)
            continue;
        bool written = type != HEDDLE_ARG_READ && type != HEDDLE_ARG_REDUCE && type != HEDDLE_ARG_SCRATCH;
        if (written || over < 0)
            over = i;
        if (written)
            break;
    }
    if (over >= 0) {
        heddle_view view = heddle_view_of(call, over);
        range[0] = view.rows;
        range[1] = view.cols;
        range[2] = view.layers;
    }
    if (recipe->spec.range)
        recipe->spec.range(call, range);
}
