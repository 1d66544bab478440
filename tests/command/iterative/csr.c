/* The CSR layout, moved to a device and back. */
#include "csr/csr.h"
#include "suite.h"
#include "test_device.h"

/* The values come first in an image, after the numbers of rows and entries. */
static int double_values(heddle_call *call)
{
    uint64_t *header = heddle_view_of(call, 0).ptr;
    double *values = (double *)(header + 2);
    for (uint64_t i = 0; i < header[1]; i++)
        values[i] *= 2;
    return 0;
}

static int enqueue_doubling(heddle_call *call)
{
    return test_enqueue(call, double_values);
}

START_TEST(a_matrix_that_a_device_changed_comes_home)
{
    static const heddle_codelet doubling = HEDDLE_CODELET(.name = "doubling", .cuda = enqueue_doubling);
    csr *matrix = csr_create();
    assert_ok(csr_append(matrix, 1, 2, 5)); /* rows 0, 2 and 3 are empty */
    for (uint32_t column = 0; column < 3; column++)
        assert_ok(csr_append(matrix, 4, column, column + 1));
    double x[3] = {1, 10, 100}, y[6] = {7, 7, 7, 7, 7, 7};

    heddle_runtime *rt;
    heddle_codelet *multiply;
    test_rig *rig = test_rig_create((test_config){.delay_us = 100});
    assert_ok(test_rig_start(rig, &rt, "cpus=1 models=off"));
    assert_ok(csr_create_multiply(rt, &multiply));
    heddle_data a = heddle_object(rt, &csr_layout, matrix);
    HEDDLE_SUBMIT(rt, &doubling, heddle_update(a));
    HEDDLE_SUBMIT(rt, multiply, heddle_read(a), heddle_read(heddle_vector(rt, x, 3, sizeof *x)),
                  heddle_update(heddle_vector(rt, y, 6, sizeof *y)), heddle_int(1), heddle_int(5),
                  heddle_int(1), heddle_on_kind(HEDDLE_CPU));
    assert_ok(heddle_stop(rt));
    ck_assert_uint_eq(test_rig_destroy(rig), 0);
    csr_free(matrix);

    const double expected[6] = {7, 7, 1007, 7, 7, 649};
    for (int i = 0; i < 6; i++)
        ck_assert_double_eq(y[i], expected[i]);
}
END_TEST

DEFINE_SUITE("csr", ONCE(a_matrix_that_a_device_changed_comes_home))
