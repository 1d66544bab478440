#include "program.h"

#include "opencl/kernel/opencl_prelude.h"

__extension__ static const char prelude[] = OPENCL_PRELUDE;

static void open_kernel(hd_text *out, const hd_outline *outline, const void *context);
static const hd_dialect dialect = {.open_kernel = open_kernel};

static void write_parameter(hd_text *out, const hd_parameter *parameter, int index)
{
    if (parameter->role == HD_GLOBAL) {
        hd_text_print(out, "__global %schar *%sheddle_buffer%d", parameter->read_only ? "const " : "",
                      parameter->restricted ? "restrict " : "", index);
    } else if (parameter->role == HD_LOCAL) {
        hd_write_declaration(out, parameter, &dialect);
    } else if (parameter->is_complex) { /* as a vector, which every driver passes alike */
        hd_write_type(out, &parameter->type);
        hd_text_print(out, " heddle_parts%d", index);
    } else { /* by its own type, since OpenCL forbids size_t here */
        hd_write_type(out, &parameter->type);
        hd_text_print(out, " %.*s", HD_SPELLING(parameter->name));
    }
    hd_text_put(out, ", ");
}

static void open_kernel(hd_text *out, const hd_outline *outline, const void *context)
{
    const heddle_kernel *spec = context;
    hd_text_put(out, " __kernel ");
    if (spec->launch != HEDDLE_RANGE)
        hd_text_print(out, "__attribute__((reqd_work_group_size(%zu, %zu, %zu))) ", spec->group[0],
                      spec->group[1], spec->group[2]);
    hd_text_print(out, "void " HD_OPENCL_ENTRY_PREFIX "%.*s(", HD_SPELLING(outline->kernel->name));
    for (int i = 0; i < outline->parameter_count; i++)
        write_parameter(out, &outline->parameters[i], i);
    hd_text_put(out, "ulong heddle_range0, ulong heddle_range1, ulong heddle_range2");
    for (int i = 0; i < outline->parameter_count; i++)
        if (outline->parameters[i].role == HD_GLOBAL)
            hd_text_print(out, ", ulong heddle_offset%d", i);
    hd_text_put(out, ") {");
    for (int i = 0; i < outline->parameter_count; i++) {
        if (outline->parameters[i].role == HD_GLOBAL) {
            hd_write_declaration(out, &outline->parameters[i], &dialect);
            hd_text_print(out, " = (__global void *)(heddle_buffer%d + heddle_offset%d);", i, i);
        } else if (outline->parameters[i].role == HD_VALUE && outline->parameters[i].is_complex) {
            hd_write_declaration(out, &outline->parameters[i], &dialect);
            hd_text_print(out, " = {heddle_parts%d.x, heddle_parts%d.y};", i, i);
        }
    }
    if (spec->launch == HEDDLE_RANGE)
        hd_text_put(out, HD_RANGE_GUARD);
}

void hd_opencl_translate(const hd_outline *outline, const heddle_kernel *spec, hd_text *source)
{
    hd_text_put(source, "#line 1 \"<heddle>\"\n");
    hd_text_put(source, prelude);
    hd_write_complex(source, outline);
    /* The launch is rounded up to whole groups, which the kernel must not see. */
    if (spec->launch == HEDDLE_RANGE)
        hd_text_put(
            source,
            "#undef get_global_size\n#define get_global_size(axis) "
            "((size_t)((axis) == 0 ? heddle_range0 : (axis) == 1 ? heddle_range1 : heddle_range2))\n");
    hd_rewrite(source, outline, &dialect, spec);
}
