/* The dense CPU bodies give the same on several cores as on one. */
#include "codelets.h"
#include "suite.h"

enum { ORDER = 301, ELEMENTS = ORDER * ORDER };

typedef struct blocks {
    double top[ELEMENTS], below[ELEMENTS], rest[ELEMENTS];
} blocks;

static int eliminate(blocks *b, int cores, size_t bad_pivot)
{
    for (size_t i = 0; i < ELEMENTS; i++) {
        b->top[i] = app_random(1, i) + (i % (ORDER + 1) == 0 && i / ORDER != bad_pivot ? ORDER : -1);
        b->below[i] = app_random(2, i);
        b->rest[i] = NAN;
    }
    heddle_runtime *rt;
    assert_ok(heddle_start(&rt, "env=off cpus=3 cuda=0 opencl=0 models=off"));
    heddle_data top = heddle_matrix(rt, b->top, ORDER, ORDER, 0, sizeof(double));
    heddle_data below = heddle_matrix(rt, b->below, ORDER, ORDER, 0, sizeof(double));
    heddle_data rest = heddle_matrix(rt, b->rest, ORDER, ORDER, 0, sizeof(double));
    heddle_arg width = heddle_cores(cores, cores);
    HEDDLE_SUBMIT(rt, &potrf_codelet, heddle_update(top), width);
    HEDDLE_SUBMIT(rt, &trsm_codelet, heddle_read(top), heddle_update(below), width);
    HEDDLE_SUBMIT(rt, &syrk_negate_codelet, heddle_read(below), heddle_write(rest), width);
    HEDDLE_SUBMIT(rt, &syrk_codelet, heddle_read(below), heddle_update(rest), width);
    int status = heddle_wait(rt);
    if (status)
        assert_mentions(heddle_error(), "pivot 201 ");
    heddle_stop(rt);
    return status;
}

START_TEST(the_width_changes_nothing)
{
    static blocks narrow, wide;
    assert_ok(eliminate(&narrow, 1, ORDER));
    assert_ok(eliminate(&wide, 2 + _i, ORDER));
    double gap = 0;
    for (size_t i = 0; i < ELEMENTS; i++) {
        gap = app_larger(gap, fabs(narrow.top[i] - wide.top[i]));
        gap = app_larger(gap, fabs(narrow.below[i] - wide.below[i]));
        gap = app_larger(gap, fabs(narrow.rest[i] - wide.rest[i]));
    }
    ck_assert(gap < 1e-11);
    ck_assert_double_lt(wide.rest[ELEMENTS - 1], 0);
}
END_TEST

START_TEST(a_bad_pivot_has_the_same_number_at_any_width)
{
    static blocks b;
    ck_assert_int_eq(eliminate(&b, 1 + _i, 200), HEDDLE_FAILED);
}
END_TEST

DEFINE_SUITE("wide bodies", TIMES(the_width_changes_nothing, 2),
             TIMES(a_bad_pivot_has_the_same_number_at_any_width, 2))
