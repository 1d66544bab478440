/* Sources as people write and save them, and the errors that they get. */
#include "workers.h"

#include <stdio.h>

#include <heddle/kernel_language.h>

/* The program's own names are known to its compiler, but not to a device's. */
enum { ONLY_IN_C = 3 };

enum { LEAKY_LINE = __LINE__ + 5 };
HEDDLE_KERNEL(leaky, (__global int *x), {
    /* A comment
     * of two lines. */
    size_t i = get_global_id(0);
    x[i] = ONLY_IN_C;
})

enum { STRAY_LINE = __LINE__ + 4 };
// clang-format off
HEDDLE_SOURCE(strays, static size_t here(void)
{
    return get_global_id(0);
})
// clang-format on
HEDDLE_KERNEL(stray, (__global int *x), { x[here()] = 1; })
HEDDLE_KERNEL(fine, (__global int *x), { x[get_global_id(0)] = 1; })

static int create_from(const char *text, heddle_kernel kernel)
{
    const heddle_source source = {"mine.cl", text, 0, 0};
    heddle_codelet *codelet;
    kernel.size = sizeof kernel;
    kernel.name = "f";
    kernel.source = &source;
    return heddle_kernel_create(rt, &kernel, &codelet);
}

START_TEST(what_is_outside_the_subset_is_refused_with_its_line)
{
    static const char *const cases[][2] = {
        {"", "has no kernel"},
        {"__kernel void g(int a) {}\nkernel void h() {}", "no '__kernel void f(...)'; it has g, h"},
        {"\n__kernel void f(int *x) {}", "mine.cl:2: parameter 'x' must be a __global or a __local pointer"},
        {"__kernel void f(__constant int *x) {}", "'x' must be a __global"},
        {"__kernel void f(__global int **x) {}", "not to a pointer"},
        {"__kernel void f(int a,\nfloat8 v) {}", "mine.cl:2: parameter 'v' must have an integer type"},
        {"__kernel void f(__global int x[]) {}", "a type and then a name"},
        {"__kernel void f(int a,) {}", "a type and then a name"},
        {"__kernel void f(int a\n#if 1\n, int b\n#endif\n) {}",
         "mine.cl:2: a kernel's parameters cannot hold '#'"},
        {"typedef struct { int a; float4 b; } s;\n__kernel void f(__global s *x) {}", "short vector in it"},
        {"struct s { int2 a; };\ntypedef struct s s;\n__kernel void f(__global s *x) {}",
         "short vector in it"},
        {"#if A\ntypedef float r;\n#else\ntypedef double r;\n#endif\n__kernel void f(__global r *x) {}",
         "several definitions"},
        {"#define a b\n#define b a\n__kernel void f(a x) {}", "'x' must have"},
        {"__kernel void f() {\n{\n}", "mine.cl:1: a bracket"},
        {"__kernel void f() {}\n}", "mine.cl:2: '}' closes nothing"},
        {"__kernel void f() {}\n__kernel void f() {}", "mine.cl:2: the kernel is defined a second time"},
        {"__kernel void g() {}\n__kernel void f() {\ng(); }", "mine.cl:3: a kernel cannot be called"},
        {"#include \"x.h\"\n__kernel void f() {}", "cannot #include"},
        {"#define SYNC barrier(1)\nvoid g() { SYNC; }\n__kernel void f() { g(); }", "need HEDDLE_GROUPS"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        assert_fails(create_from(cases[i][0], (heddle_kernel){0}), HEDDLE_BAD_ARGUMENT, cases[i][1]);
}
END_TEST

START_TEST(a_wrong_description_is_refused)
{
    const char *text = "__kernel void f(__global int *y);";
    assert_fails(create_from(text, (heddle_kernel){.native = &fine_native}), HEDDLE_BAD_ARGUMENT,
                 "'y' where the native form has 'x'");
    assert_fails(create_from(text, (heddle_kernel){.group = {8}}), HEDDLE_BAD_ARGUMENT, "HEDDLE_GROUPS");
    assert_fails(create_from(text, (heddle_kernel){.launch = HEDDLE_GROUPS}), HEDDLE_BAD_ARGUMENT, "a group");
    assert_fails(create_from(text, (heddle_kernel){.launch = 7}), HEDDLE_BAD_ARGUMENT, "launch");
    assert_fails(create_from(text, (heddle_kernel){.options = "-DA=1 -O3"}), HEDDLE_BAD_ARGUMENT, "'-O3'");
    assert_fails(create_from(NULL, (heddle_kernel){0}), HEDDLE_IO_ERROR, "cannot read mine.cl");
    const heddle_source endless = {.file = "/dev/zero"}, wide = {.text = "\xff\xfek\0e\0r\0n\0", .bytes = 10};
    assert_fails(create_from(text, (heddle_kernel){.helpers = &endless}), HEDDLE_BAD_ARGUMENT, "16 MiB");
    assert_fails(create_from(text, (heddle_kernel){.helpers = &wide}), HEDDLE_BAD_ARGUMENT, "UTF-8");
    char many[2048] = "__kernel void f(int a";
    for (int i = 0; i < 129; i++)
        snprintf(many + strlen(many), 16, i < 128 ? ", int a%d" : ");", i);
    assert_fails(create_from(many, (heddle_kernel){0}), HEDDLE_BAD_ARGUMENT, "at most 128 parameters");
    heddle_codelet *codelet;
    assert_fails(heddle_kernel_create(rt, &(heddle_kernel){.name = "f"}, &codelet), HEDDLE_BAD_ARGUMENT,
                 "size");
    heddle_kernel_info info = HEDDLE_KERNEL_INFO();
    assert_fails(heddle_kernel_describe(&(heddle_codelet){0}, 0, &info), HEDDLE_BAD_ARGUMENT, "not from");
}
END_TEST

static void assert_place(const char *message, const char *file, int line)
{
    char colon[64], parenthesis[64];
    snprintf(colon, sizeof colon, "%s:%d:", file, line);
    snprintf(parenthesis, sizeof parenthesis, "%s(%d)", file, line);
    ck_assert_msg(strstr(message, colon) || strstr(message, parenthesis), "%s is not in: %.900s", colon,
                  message);
}

/* The exact line of inline text is known only where the program's source can still be read. */
static bool own_source_is_here(void)
{
    FILE *file = fopen(__FILE__, "r");
    if (file)
        fclose(file);
    else
        printf("skipped: exact lines, since %s is absent\n", __FILE__);
    return file != NULL;
}

START_TEST(a_helper_cannot_ask_for_the_items_id)
{
    heddle_codelet *codelet;
    assert_fails(
        heddle_kernel_create(rt, &(heddle_kernel)HEDDLE_KERNEL_OF(stray, .helpers = &strays), &codelet),
        HEDDLE_BAD_ARGUMENT, "get_global_id() works only in the kernel's own body");
    if (own_source_is_here())
        assert_place(heddle_error(), "sources.c", STRAY_LINE);
}
END_TEST

/* Row 21 of the faults: dependants are skipped, and the rest finish. */
START_TEST(a_failed_build_fails_its_tasks_with_the_log)
{
    heddle_codelet *broken = create((heddle_kernel)HEDDLE_KERNEL_OF(leaky));
    heddle_codelet *working = create((heddle_kernel)HEDDLE_KERNEL_OF(fine));
    for (int worker = 1; worker < heddle_worker_count(rt); worker++) {
        int values[2] = {0};
        heddle_data x = heddle_vector(rt, values, 1, sizeof(int)),
                    y = heddle_vector(rt, values + 1, 1, sizeof(int));
        heddle_task failed, dependant;
        assert_ok(
            HEDDLE_SUBMIT(rt, broken, heddle_commute(x), heddle_on_worker(worker), heddle_handle(&failed)));
        assert_ok(HEDDLE_SUBMIT(rt, working, heddle_commute(x)));
        assert_ok(HEDDLE_SUBMIT(rt, working, heddle_update(x), heddle_handle(&dependant)));
        assert_ok(HEDDLE_SUBMIT(rt, working, heddle_update(y), heddle_on_worker(worker)));
        assert_fails(heddle_wait(rt), HEDDLE_FAILED, "ONLY_IN_C");
        if (own_source_is_here())
            assert_place(heddle_error(), "sources.c", LEAKY_LINE);
        ck_assert_int_eq(heddle_wait_task(rt, dependant), HEDDLE_SKIPPED);
        ck_assert_int_eq(heddle_unregister(rt, x), HEDDLE_SKIPPED);
        assert_ok(heddle_unregister(rt, y));
        ck_assert_int_eq(values[1], 1);
    }
}
END_TEST

START_TEST(an_error_in_a_file_has_its_line)
{
    const char text[] = "/* one\r\n two */\r\n__kernel void other()\r\n{\r\n}\r\n__kernel void "
                        "f(\r\n)\r\n{\r\nunknown();\r\n nameless++; }";
    const heddle_source source = {.file = write_own_file("with \"quotes\".cl", text, sizeof text - 1)};
    heddle_codelet *codelet = create((heddle_kernel){.name = "f", .source = &source});
    for (int worker = 1; worker < heddle_worker_count(rt); worker++) {
        heddle_kernel_info info = HEDDLE_KERNEL_INFO();
        assert_fails(heddle_kernel_describe(codelet, worker, &info), HEDDLE_FAILED, "nameless");
        assert_place(heddle_error(), ".cl", 10);
    }
    remove_own_folder();
}
END_TEST

/* However a file was saved, its kernel has the same text, which the cache shows by compiling only once. */
START_TEST(line_ends_and_byte_order_marks_change_nothing)
{
    static const char *const lines[] = {"// déjà vu { \\",
                                        "}",
                                        "#define TWICE(x) \\",
                                        "  (2 * (x))",
                                        "",
                                        "static real helper(real x) { return TWICE(x) + '}' - 125; }",
                                        "kernel void f(global real *x)",
                                        "{ *x = NAME(SEVEN); }"};
    static const char *const forms[][2] = {{"", "\n"}, {"\xef\xbb\xbf", "\r\n"}, {"", "\r"}};
    for (size_t form = 0; form < 3; form++) {
        char text[512];
        int length = snprintf(text, sizeof text, "%s", forms[form][0]);
        for (size_t i = 0; i < sizeof lines / sizeof *lines; i++)
            length += snprintf(text + length, sizeof text - (size_t)length, "%s%s", lines[i], forms[form][1]);
        const heddle_source source = {.file = write_own_file("saved.cl", text, (size_t)length)};
        heddle_codelet *codelet = create(
            (heddle_kernel){.name = "f",
                            .source = &source,
                            .launch = HEDDLE_SINGLE,
                            .options = "-Dreal=float -D SEVEN=7 -DNAME=helper -cl-mad-enable --fmad=true"});
        for (int worker = 1; worker < heddle_worker_count(rt); worker++) {
            float x = 0;
            heddle_data data = heddle_vector(rt, &x, 1, sizeof x);
            assert_ok(HEDDLE_SUBMIT(rt, codelet, heddle_write(data), heddle_on_worker(worker)));
            assert_ok(heddle_unregister(rt, data));
            ck_assert_float_eq(x, 14);
            ck_assert(form == 0 || !info_of(codelet, worker).compiled);
        }
    }
    remove_own_folder();
}
END_TEST

Suite *make_suite(void)
{
    Suite *suite = suite_create("kernel sources");
    TCase *tests = case_on_workers(suite, "sources");
    tcase_add_test(tests, what_is_outside_the_subset_is_refused_with_its_line);
    tcase_add_test(tests, a_wrong_description_is_refused);
    tcase_add_test(tests, a_helper_cannot_ask_for_the_items_id);
    tcase_add_test(tests, a_failed_build_fails_its_tasks_with_the_log);
    tcase_add_test(tests, an_error_in_a_file_has_its_line);
    tcase_add_test(tests, line_ends_and_byte_order_marks_change_nothing);
    return suite;
}
