/* Code for one kind of device in place of the portable kernel. Each override multiplies by one more than it
 * should, which shows that it ran. */
#include "workers.h"

#include <stdio.h>

#include "cuda/device.h"
#include "cuda/kernel/compile.h"

#include <heddle/kernel_language.h>

HEDDLE_KERNEL(scale, (__global int *x, int by), { x[get_global_id(0)] *= by; })

__asm__(".pushsection .rodata\nspirv_start: .incbin \"scale.spv\"\nspirv_end:\n.popsection");
extern const char spirv_start[] __attribute__((visibility("hidden")));
extern const char spirv_end[] __attribute__((visibility("hidden")));

static const char in_opencl[] =
    "__kernel void scale(__global int *v, int n)\n"
    "{ v[get_global_id(0)] = mul24(v[get_global_id(0)], ((int8)(n + EXTRA)).s7); }";
static const char in_cuda[] =
    "extern \"C\" __global__ void scale(int *x, int by, size_t rows)\n"
    "{ size_t i = blockIdx.x * blockDim.x + threadIdx.x; if (i < rows) x[i] *= by + 1; }";
static const char in_ptx[] =
    "// by hand\n.version 7.0\n.target sm_50\n.address_size 64\n"
    ".visible .entry scale(.param .u64 x, .param .u32 by, .param .u64 rows) {\n"
    ".reg .pred past; .reg .u32 i, a, b; .reg .u64 at, n;\n"
    "mov.u32 i, %ctaid.x; mov.u32 a, %ntid.x; mov.u32 b, %tid.x; mad.lo.u32 i, i, a, b;\n"
    "ld.param.u64 n, [rows]; cvt.u32.u64 a, n; setp.ge.u32 past, i, a; @past ret;\n"
    "ld.param.u64 at, [x]; mad.wide.u32 at, i, 4, at;\n"
    "ld.u32 a, [at]; ld.param.u32 b, [by]; mad.lo.u32 a, a, b, a; st.u32 [at], a; ret; }\n";

/* Scales the second tile of a vector by 2, and checks that it came out scaled by `factor`. */
static void check_scaling(const heddle_codelet *codelet, int worker, int factor)
{
    enum { TILE = 333 };
    int x[3 * TILE];
    for (int i = 0; i < 3 * TILE; i++)
        x[i] = i;
    heddle_data data = heddle_vector(rt, x, sizeof x / sizeof *x, sizeof *x);
    assert_ok(heddle_partition(rt, data, TILE, 0, 0));
    assert_ok(HEDDLE_SUBMIT(rt, codelet, heddle_update(heddle_tile(rt, data, 1, 0, 0)), heddle_int(2),
                            heddle_on_worker(worker)));
    assert_ok(heddle_unregister(rt, data));
    for (int i = 0; i < 3 * TILE; i++)
        if (x[i] != (i / TILE == 1 ? factor * i : i))
            ck_abort_msg("worker %d left %d in element %d", worker, x[i], i);
}

static void check_override(heddle_kernel kernel, int kind)
{
    heddle_codelet *codelet = create(kernel);
    for (int worker = 0; worker < heddle_worker_count(rt); worker++)
        check_scaling(codelet, worker, heddle_worker_at(rt, worker)->kind == kind ? 3 : 2);
}

static int build_status(heddle_kernel kernel, int worker)
{
    heddle_kernel_info info = HEDDLE_KERNEL_INFO();
    return heddle_kernel_describe(create(kernel), worker, &info);
}

#define TEXT(string) (&(heddle_source){.text = (string)})
#define SCALE_WITH(...) ((heddle_kernel)HEDDLE_KERNEL_OF(scale, __VA_ARGS__))

START_TEST(opencl_c_overrides)
{
    int worker = worker_of_kind(HEDDLE_OPENCL);
    if (worker < 0)
        return;
    check_override(SCALE_WITH(.opencl = TEXT(in_opencl), .options = "-DEXTRA=1"), HEDDLE_OPENCL);
    heddle_codelet *codelet;
    assert_fails(
        heddle_kernel_create(rt, &SCALE_WITH(.opencl = TEXT("kernel void scale(global int *v, long n) {}")),
                             &codelet),
        HEDDLE_BAD_ARGUMENT, "'n' differs in type from 'by'");
    assert_fails(heddle_kernel_create(rt, &SCALE_WITH(.opencl = TEXT("kernel void scale(global int *v) {}")),
                                      &codelet),
                 HEDDLE_BAD_ARGUMENT, "has 1 parameters");
    heddle_kernel declared = {.name = "scale",
                              .source = TEXT("__kernel void scale(__global int *x, int by);")};
    assert_fails(build_status(declared, worker), HEDDLE_UNSUPPORTED, "only declared");
    declared.opencl = TEXT(in_opencl);
    declared.options = "-DEXTRA=1";
    check_scaling(create(declared), worker, 3);
}
END_TEST

START_TEST(an_included_file_is_never_stale)
{
    int worker = worker_of_kind(HEDDLE_OPENCL);
    char options[128], text[512];
    snprintf(options, sizeof options, "-I %s", own_folder());
    snprintf(text, sizeof text, "#include \"extra.h\"\n%s", in_opencl);
    for (int extra = 1; extra < 3 && worker >= 0; extra++) {
        write_own_file("extra.h", extra == 1 ? "#define EXTRA 1\n" : "#define EXTRA 2\n", 16);
        check_scaling(create(SCALE_WITH(.opencl = TEXT(text), .options = options)), worker, 2 + extra);
    }
    remove_own_folder();
}
END_TEST

START_TEST(spirv_overrides_or_is_refused)
{
    int worker = worker_of_kind(HEDDLE_OPENCL);
    if (worker < 0)
        return;
    const heddle_source spirv = {.text = spirv_start, .bytes = (size_t)(spirv_end - spirv_start)};
    if (heddle_worker_at(rt, worker)->features & HEDDLE_HAS_SPIRV) {
        check_override(SCALE_WITH(.opencl = &spirv), HEDDLE_OPENCL);
        heddle_kernel other = {
            .name = "scale", .source = TEXT("kernel void scale(int by);"), .opencl = &spirv};
        assert_fails(build_status(other, worker), HEDDLE_FAILED, "has 6 parameters");
    } else {
        printf("skipped: running SPIR-V, which %s lacks\n", heddle_worker_at(rt, worker)->name);
        assert_fails(build_status(SCALE_WITH(.opencl = &spirv), worker), HEDDLE_UNSUPPORTED, "SPIR-V");
    }
}
END_TEST

START_TEST(cuda_source_ptx_and_cubin_override)
{
    int worker = worker_of_kind(HEDDLE_CUDA);
    if (worker < 0)
        return;
    check_override(SCALE_WITH(.cuda = TEXT(in_cuda)), HEDDLE_CUDA);
    check_override(SCALE_WITH(.cuda = TEXT(in_ptx)), HEDDLE_CUDA);
    const hd_cuda_device *device = hd_cuda_device_of(hd_device_at(rt, worker));
    hd_text cubin = {0};
    const hd_nvrtc *nvrtc;
    int driver, capability = 10 * device->major + device->minor;
    ck_assert_uint_eq(hd_cu.DriverGetVersion(&driver), 0);
    assert_ok(hd_nvrtc_choose(capability, driver, &nvrtc));
    assert_ok(hd_nvrtc_compile(nvrtc, in_cuda, &(hd_text){0}, capability, &cubin));
    const heddle_source file = {.file = write_own_file("scale.cubin", cubin.bytes, cubin.length)};
    check_override(SCALE_WITH(.cuda = &file), HEDDLE_CUDA);
    const heddle_source cut = {.text = cubin.bytes, .bytes = cubin.length / 2};
    assert_fails(build_status(SCALE_WITH(.cuda = &cut), worker), HEDDLE_FAILED, "cut short");
    hd_text_free(&cubin);
    remove_own_folder();

    static const char *const wrong[][2] = {
        {"__global__ void scale(int *x, int by) {}", "extern \"C\""},
        {".version 7.0\n.target sm_50\nnonsense", "nonsense"},
        {"extern \"C\" __global__ void scale(int *x, long by) {}", "'by' has 4"},
        {"extern \"C\" __global__ void scale(int *x) {}", "has 1 parameters"}};
    for (int i = 0; i < (hd_cu.FuncGetParamInfo ? 4 : 2); i++)
        assert_fails(build_status(SCALE_WITH(.cuda = TEXT(wrong[i][0])), worker), HEDDLE_FAILED, wrong[i][1]);
}
END_TEST

Suite *make_suite(void)
{
    Suite *suite = suite_create("kernel overrides");
    TCase *tests = case_on_workers(suite, "overrides");
    tcase_add_test(tests, opencl_c_overrides);
    tcase_add_test(tests, an_included_file_is_never_stale);
    tcase_add_test(tests, spirv_overrides_or_is_refused);
    tcase_add_test(tests, cuda_source_ptx_and_cubin_override);
    return suite;
}
