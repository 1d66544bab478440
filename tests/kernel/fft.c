/* `heddle run fft`, which checks its own answer against a direct DFT. */
#include "run_heddle.h"

#include <stdio.h>

START_TEST(it_is_right_with_a_ragged_last_tile)
{
    outcome run = run_heddle("run fft --size 10 --tile 4 --opencl 1 --repeat 2 --json");
    if (run.status == 2 && strstr(run.err, "OpenCL")) {
        printf("skipped: %s", run.err);
        return;
    }
    assert_exit(run, 0);
    ck_assert(number_at(run, "residual") > 0 && number_at(run, "residual") < 2e-6);
    ck_assert_double_eq(number_at(run, "tasks.opencl") + number_at(run, "tasks.cuda"), 3);
}
END_TEST

START_TEST(cpu_workers_alone_refuse_it_by_name)
{
    outcome run = run_heddle("run fft --size 1 --opencl 0 --cuda 0");
    assert_exit(run, 2);
    assert_mentions(run.err, "CPU workers lack barriers");
}
END_TEST

START_TEST(it_can_be_simulated)
{
    outcome run = run_heddle("run fft --size 4096 --tile 512 --simulate cpu=2,gpu=1 --json");
    assert_exit(run, 0);
    ck_assert_double_eq(number_at(run, "tasks.cuda"), 8);
}
END_TEST

DEFINE_SUITE("fft", ONCE(it_is_right_with_a_ragged_last_tile), ONCE(cpu_workers_alone_refuse_it_by_name),
             ONCE(it_can_be_simulated))
