/* Complex kernels on every worker, against the C library. */
#include "workers.h"

#include <complex.h>

#include <heddle/kernel_complex.h>

#include "complex.cl" // NOLINT(bugprone-suspicious-include)
HEDDLE_EMBED(source, "complex.cl")
HEDDLE_NATIVE(in_floats, (__global complex_float * results, long results_ld, __global const complex_float *z,
                          complex_float w))
HEDDLE_NATIVE(in_doubles, (__global wide * results, long results_ld, __global const wide *z, wide w))

enum { NUMBERS = 8, RESULTS = 11 };

/* Both sides of the branch cut, and numbers whose squares a float cannot hold. */
static const double parts[NUMBERS][2] = {{3, 4},  {-0.5, 2},  {-4, 0},       {-4, -0.0},
                                         {0, -2}, {7, -1e-3}, {3e30, -2e30}, {-1e-30, 1e-31}};

static void one_item_for_each_column(const heddle_call *call, size_t range[3])
{
    (void)call;
    range[0] = 1;
}

static double complex at(const void *numbers, size_t size, size_t index)
{
    return size == sizeof(complex_float) ? ((const float complex *)numbers)[index]
                                         : ((const double complex *)numbers)[index];
}

static void check_column(const void *results, size_t size, size_t column, double complex a, double complex w)
{
    const double complex expected[RESULTS] = {a + w,
                                              a - w,
                                              a * w,
                                              w / a,
                                              a / 2,
                                              conj(a),
                                              cabs(a),
                                              carg(a) + I * w * conj(w),
                                              cexp(I * a / (1 + cabs(a))),
                                              clog(a),
                                              csqrt(a)};
    for (size_t n = 0; n < RESULTS; n++) {
        double complex got = at(results, size, column * RESULTS + n);
        ck_assert_msg(cabs(got - expected[n]) <=
                          cabs(expected[n]) * (size == sizeof(complex_float) ? 1e-5 : 1e-13),
                      "result %zu of number %zu is %g%+gi", n, column, creal(got), cimag(got));
    }
}

START_TEST(complex_functions_agree_with_c)
{
    size_t size = _i ? sizeof(complex_double) : sizeof(complex_float);
    heddle_codelet *codelet = create((heddle_kernel){.name = _i ? "in_doubles" : "in_floats",
                                                     .source = &source,
                                                     .native = _i ? &in_doubles_native : &in_floats_native,
                                                     .range = one_item_for_each_column});
    float complex narrow[NUMBERS];
    double complex broad[NUMBERS], results[NUMBERS * RESULTS];
    memcpy(broad, parts, sizeof broad);
    for (int i = 0; i < NUMBERS; i++)
        narrow[i] = (float complex)broad[i];
    void *numbers = _i ? (void *)broad : narrow;
    heddle_data in = heddle_vector(rt, numbers, NUMBERS, size);
    for (int worker = 0; worker < heddle_worker_count(rt); worker++) {
        if (_i && !(heddle_worker_at(rt, worker)->features & HEDDLE_HAS_FP64))
            continue;
        heddle_data out = heddle_matrix(rt, memset(results, 0xff, sizeof results), RESULTS, NUMBERS, 0, size);
        assert_ok(HEDDLE_SUBMIT(rt, codelet, heddle_write(out), heddle_read(in), heddle_bytes(numbers, size),
                                heddle_on_worker(worker)));
        assert_ok(heddle_unregister(rt, out));
        for (size_t i = 0; i < NUMBERS; i++)
            check_column(results, size, i, at(numbers, size, i), at(numbers, size, 0));
    }
    assert_ok(heddle_unregister(rt, in));
}
END_TEST

HEDDLE_KERNEL(square, (__global complex_float * z), { *z = complex_mul(*z, *z); })

START_TEST(an_array_of_the_other_precision_is_refused)
{
    heddle_codelet *codelet = create((heddle_kernel)HEDDLE_KERNEL_OF(square));
    heddle_data z = heddle_vector(rt, &(double complex){0}, 1, sizeof(double complex));
    ck_assert_int_ne(HEDDLE_SUBMIT(rt, codelet, heddle_update(z)), 0);
    assert_mentions(heddle_error(), "elements of 8 bytes");
    ck_assert_int_ne(heddle_wait(rt), 0);
    ck_assert_int_eq(heddle_unregister(rt, z), HEDDLE_SKIPPED);
    heddle_wait(rt);
}
END_TEST

START_TEST(a_source_can_define_the_names_for_itself)
{
    const heddle_source own = {
        .text = "typedef float4 complex_float;\n"
                "float complex_mul(complex_float z) { return z.x * z.w; }\n"
                "__kernel void own(__global float *y, complex_float z) { *y = complex_mul(z); }"};
    heddle_codelet *codelet = create((heddle_kernel){.name = "own", .source = &own});
    for (int worker = 1; worker < heddle_worker_count(rt); worker++) {
        float product = 0, z[4] = {2, 0, 0, 3};
        heddle_data y = heddle_vector(rt, &product, 1, sizeof product);
        assert_ok(
            HEDDLE_SUBMIT(rt, codelet, heddle_write(y), heddle_bytes(z, sizeof z), heddle_on_worker(worker)));
        assert_ok(heddle_unregister(rt, y));
        ck_assert_float_eq(product, 6);
    }
}
END_TEST

Suite *make_suite(void)
{
    Suite *suite = suite_create("complex kernels");
    TCase *tests = case_on_workers(suite, "complex");
    tcase_add_loop_test(tests, complex_functions_agree_with_c, 0, 2);
    tcase_add_test(tests, an_array_of_the_other_precision_is_refused);
    tcase_add_test(tests, a_source_can_define_the_names_for_itself);
    return suite;
}
