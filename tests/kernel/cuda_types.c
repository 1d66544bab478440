/* A kernel in a file that also uses CUDA's runtime API, which has its own float2. */
#include "workers.h"

#include <cuda_runtime_api.h>

#include <heddle/kernel_language.h>

HEDDLE_KERNEL(shift, (__global float2 * x, float2 by), { *x += by * 2.0f; })

START_TEST(short_vectors_keep_their_arithmetic)
{
    heddle_codelet *codelet = create((heddle_kernel)HEDDLE_KERNEL_OF(shift));
    float point[2] = {0, 0}, by[2] = {1, 3}, workers = (float)heddle_worker_count(rt);
    heddle_data x = heddle_vector(rt, point, 1, sizeof point);
    for (int worker = 0; worker < heddle_worker_count(rt); worker++)
        assert_ok(HEDDLE_SUBMIT(rt, codelet, heddle_update(x), heddle_bytes(by, sizeof by),
                                heddle_on_worker(worker)));
    assert_ok(heddle_unregister(rt, x));
    ck_assert(point[0] == 2 * workers && point[1] == 6 * workers);
}
END_TEST

Suite *make_suite(void)
{
    Suite *suite = suite_create("kernels beside CUDA's types");
    tcase_add_test(case_on_workers(suite, "types"), short_vectors_keep_their_arithmetic);
    return suite;
}
