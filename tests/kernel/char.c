/* Kernels in a file whose own char is unsigned. */
#include "workers.h"

#include <heddle/kernel_language.h>

HEDDLE_SOURCE(
    helpers, typedef struct pair { char low, high; } pair;
    static int sum_of(pair both) { return both.low + both.high; })

HEDDLE_KERNEL(widen, (__global const char *x, __global int *y, char by), {
    char narrowed = (char)(x[0] * 50);
    pair both = {x[0], by};
    y[0] = x[0] + by;
    y[1] = (int)narrowed;
    y[2] = sum_of(both);
    y[3] = (uchar)x[0];
})

START_TEST(a_kernels_char_is_signed_and_the_programs_is_not)
{
    heddle_codelet *codelet =
        create((heddle_kernel)HEDDLE_KERNEL_OF(widen, .helpers = &helpers, .launch = HEDDLE_SINGLE));
    char in = (char)-4;
    ck_assert_int_eq(in, 252);
    heddle_data x = heddle_vector(rt, &in, 1, 1);
    for (int worker = 0; worker < heddle_worker_count(rt); worker++) {
        int out[4] = {0};
        heddle_data y = heddle_vector(rt, out, 4, sizeof *out);
        assert_ok(HEDDLE_SUBMIT(rt, codelet, heddle_read(x), heddle_write(y), heddle_int(-1),
                                heddle_on_worker(worker)));
        assert_ok(heddle_unregister(rt, y));
        ck_assert_msg(out[0] == -5 && out[1] == 56 && out[2] == -5 && out[3] == 252,
                      "worker %d gave %d, %d, %d and %d", worker, out[0], out[1], out[2], out[3]);
    }
    assert_ok(heddle_unregister(rt, x));
}
END_TEST

#ifndef __clang__
HEDDLE_KERNEL(spelt_out, (__global int *y, unsigned char up, signed char down), { *y = up + down; })

START_TEST(an_unsigned_char_stays_so)
{
    int out;
    heddle_data y = heddle_vector(rt, &out, 1, sizeof out);
    assert_ok(HEDDLE_SUBMIT(rt, create((heddle_kernel)HEDDLE_KERNEL_OF(spelt_out)), heddle_write(y),
                            heddle_int(200), heddle_int(-100), heddle_on_kind(HEDDLE_CPU)));
    assert_ok(heddle_unregister(rt, y));
    ck_assert_int_eq(out, 100);
}
END_TEST
#endif

/* As if from a file. */
__kernel void included(__global int *y)
{
    *y = (char)*y;
}
HEDDLE_NATIVE(included, (__global int *y))
static const heddle_source included_source = {
    .text = "__kernel void included(__global int *y) { *y = (char)*y; }"};

START_TEST(cpu_workers_refuse_a_plain_char_that_the_macros_did_not_see)
{
    heddle_kernel_info info = HEDDLE_KERNEL_INFO();
    assert_fails(heddle_kernel_describe(create((heddle_kernel)HEDDLE_KERNEL_OF(included)), 0, &info),
                 HEDDLE_UNSUPPORTED, "-fsigned-char");
}
END_TEST

Suite *make_suite(void)
{
    Suite *suite = suite_create("kernels where char is unsigned");
    TCase *tests = case_on_workers(suite, "char");
    tcase_add_test(tests, a_kernels_char_is_signed_and_the_programs_is_not);
#ifndef __clang__
    tcase_add_test(tests, an_unsigned_char_stays_so);
#endif
    tcase_add_test(tests, cpu_workers_refuse_a_plain_char_that_the_macros_did_not_see);
    return suite;
}
