/* Compiles what Heddle writes for CUDA, which needs NVRTC but no card. */
#include "suite.h"

#include <stdio.h>

#include "cuda/kernel/compile.h"
#include "kernel/source.h"

enum { MAXWELL = 52, HOPPER = 90, TOO_NEW = 990, ANY_DRIVER = 99000 };

static bool has_nvrtc(int capability)
{
    const hd_nvrtc *nvrtc;
    if (hd_nvrtc_choose(capability, ANY_DRIVER, &nvrtc) == 0)
        return true;
    skip_without("toolkit", heddle_error());
    return false;
}

/* Frees the image unless it is wanted. */
static int compile(heddle_source source, const char *name, size_t group, int capability, hd_text *wanted)
{
    hd_recipe recipe = {
        .spec = {.launch = group ? HEDDLE_GROUPS : HEDDLE_RANGE, .group = {group + !group, 1, 1}}};
    hd_text code = {0}, options = {0}, image = {0};
    assert_ok(hd_source_add(&recipe.outline.text, &source, false));
    assert_ok(hd_outline_read(&recipe.outline, name));
    hd_cuda_translate(&recipe, &code, &options);
    const hd_nvrtc *nvrtc;
    int status = hd_nvrtc_choose(capability, ANY_DRIVER, &nvrtc);
    if (!status)
        status = hd_nvrtc_compile(nvrtc, code.bytes, &options, capability, wanted ? wanted : &image);
    hd_text_free(&code);
    hd_text_free(&options);
    hd_text_free(&image);
    hd_outline_free(&recipe.outline);
    return status;
}

static const struct {
    const char *file, *name;
    size_t group;
} kernels[] = {{"suite.cl", "integers", 0},     {"suite.cl", "floats", 0},
               {"suite.cl", "doubles", 0},      {"suite.cl", "atomics", 0},
               {"suite.cl", "wide_atomics", 0}, {"suite.cl", "places", 0},
               {"suite.cl", "total", 1},        {"complex.cl", "in_floats", 0},
               {"complex.cl", "in_doubles", 0}, {"suite.cl", "group_ids", 8},
               {"suite.cl", "shared", 64},      {"suite.cl", "votes", 48},
               {"suite.cl", "shuffles", 64},    {"../../tools/run/fft/fft.cl", "fft", 256}};

START_TEST(the_suite_compiles)
{
    int capability = _i ? MAXWELL : HOPPER;
    for (size_t i = 0; i < sizeof kernels / sizeof *kernels && has_nvrtc(capability); i++) {
        char path[1024];
        snprintf(path, sizeof path, "%s/%s", SOURCE_FOLDER, kernels[i].file);
        hd_text image = {0};
        assert_ok(
            compile((heddle_source){.file = path}, kernels[i].name, kernels[i].group, capability, &image));
        ck_assert_mem_eq(image.bytes, "\177ELF", 4);
        ck_assert_ptr_nonnull(
            memmem(image.bytes, image.length, HD_CUDA_ENTRY_PREFIX, strlen(HD_CUDA_ENTRY_PREFIX)));
        hd_text_free(&image);
    }
}
END_TEST

START_TEST(plain_opencl_spellings_compile)
{
    const char *text = "constant const float table[2] = {1, 2};\n"
                       "float at(constant float *from, private int i) { return from[i]; }\n"
                       "#define TILE local float\n"
                       "kernel void min(global float4 *const restrict v) {\n"
                       "    TILE tile[8];\n"
                       "    local float *mine = tile + get_local_id(0);\n"
                       "    *mine = v[0].x + at(table, get_local_id(0) & 1);\n"
                       "    barrier(CLK_LOCAL_MEM_FENCE);\n"
                       "    v[1].w = tile[7];\n"
                       "}\n";
    hd_text ptx = {0};
    if (!has_nvrtc(HOPPER))
        return;
    assert_ok(compile((heddle_source){.text = text}, "min", 8, TOO_NEW, &ptx));
    assert_mentions(ptx.bytes, ".version");
    ck_assert_ptr_nonnull(strstr(ptx.bytes, "ld.shared"));
    hd_text_free(&ptx);
}
END_TEST

START_TEST(an_error_has_the_users_file_and_line)
{
    const char *text =
        "__kernel void other(void)\n{\n}\n__kernel void broken(__global int *x,\n int y)\n{\n    *x = z;\n}";
    if (!has_nvrtc(HOPPER))
        return;
    assert_fails(compile((heddle_source){"mine.cl", text, 0, 100}, "broken", 0, HOPPER, NULL), HEDDLE_FAILED,
                 "mine.cl(106): error: identifier \"z\" is undefined");
    assert_fails(compile((heddle_source){.text = text}, "other", 0, 30, NULL), HEDDLE_UNSUPPORTED,
                 "capability 3.0");
}
END_TEST

DEFINE_SUITE("kernels through NVRTC", TIMES(the_suite_compiles, 2), ONCE(plain_opencl_spellings_compile),
             ONCE(an_error_has_the_users_file_and_line))
