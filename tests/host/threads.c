/* OpenMP in a body has a thread for each core that its task asked for and got. */
#include "suite.h"

#include <omp.h>

static int count_threads(heddle_call *call)
{
    int *threads = heddle_pointer_of(call, 0);
#pragma omp parallel
#pragma omp single
    *threads = omp_get_num_threads();
    return 0;
}
static const heddle_codelet counter = HEDDLE_CODELET(.name = "count", .cpu = count_threads);

static int threads_with(heddle_runtime *rt, heddle_arg cores)
{
    int threads = 0;
    assert_ok(HEDDLE_SUBMIT(rt, &counter, heddle_pointer(&threads), heddle_on_worker(0), cores));
    assert_ok(heddle_wait(rt));
    return threads;
}

START_TEST(a_region_has_the_width_of_its_task_even_if_that_is_one)
{
    static const struct {
        const char *options;
        int least, most, width;
    } cases[] = {{"cpus=1", 1, 8, 1}, {"cpus=2", 1, 1, 1}, {"cpus=2", 2, 2, 2}};
    heddle_runtime *rt;
    const heddle_setup setup =
        HEDDLE_SETUP(.options = "cuda=0 opencl=0 models=off", .overrides = cases[_i].options);
    assert_ok(heddle_start_with(&rt, &setup));
    int usual = threads_with(rt, (heddle_arg){0});
    ck_assert_int_eq(threads_with(rt, heddle_cores(cases[_i].least, cases[_i].most)), cases[_i].width);
    ck_assert_int_eq(threads_with(rt, (heddle_arg){0}), usual);
    assert_ok(heddle_stop(rt));
}
END_TEST

DEFINE_SUITE("threads", TIMES(a_region_has_the_width_of_its_task_even_if_that_is_one, 3))
