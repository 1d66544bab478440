/* `heddle run fft`, which checks its own answer against a direct DFT. */
#include "run_heddle.h"

static const struct {
    const char *flag, *tasks;
} devices[] = {{"--opencl 1", "tasks.opencl"}, {"--cuda 1", "tasks.cuda"}};

START_TEST(it_is_right_with_a_ragged_last_tile)
{
    if (!has_devices(devices[_i].flag))
        return;
    outcome run =
        run_heddle("run fft --size 10 --tile 4 --cuda 0 --opencl 0 %s --repeat 2 --json", devices[_i].flag);
    assert_exit(run, 0);
    ck_assert(number_at(run, "residual") > 0 && number_at(run, "residual") < 2e-6);
    ck_assert_double_eq(number_at(run, devices[_i].tasks), 3);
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

DEFINE_SUITE("fft", TIMES(it_is_right_with_a_ragged_last_tile, sizeof devices / sizeof *devices),
             ONCE(cpu_workers_alone_refuse_it_by_name), ONCE(it_can_be_simulated))
