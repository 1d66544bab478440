/* Every policy gives the right answer on every application, on CPU workers and an OpenCL device together. */
#include "run_heddle.h"
#include "stage.h"

#include <heddle/policy.h>
#include <stdio.h>

static const char *const applications[] = {"cholesky --size 200 --tile 40",
                                           "lu --size 120 --tile 40",
                                           "gemm --size 120 --tile 40",
                                           "cg --size 343 --tile 128",
                                           "heat --size 16 --tile 8 --iterations 5",
                                           "fft --size 12 --tile 2",
                                           "multifrontal --size 512 --tile 16"};
enum { APPLICATIONS = sizeof applications / sizeof *applications };

static void check_answer(const char *policy, const char *application)
{
    /* `fixed` replays what `random` did, and shares any task that the two runs do not have in common. */
    if (strcmp(policy, "fixed") == 0) {
        ck_assert_int_eq(
            run_heddle("run %s --cpus 2 --cuda 0 --opencl 1 --policy random --trace t", application).status,
            0);
        ck_assert_int_eq(run_shell("\"$HEDDLE\" trace t --to csv -o plan.csv && rm t").status, 0);
        policy = "fixed:file=plan.csv:unlisted=share";
    }
    outcome run = run_heddle("run %s --cpus 2 --cuda 0 --opencl 1 --models off --policy %s --json",
                             application, policy);
    ck_assert_msg(run.status == 0, "%s under %s: %.900s", application, policy, run.err);
    ck_assert_double_lt(number_at(run, "residual"), 1e-6);
}

/* The quick form gives each policy one application, in turn. */
START_TEST(the_answer_is_right)
{
    if (run_heddle("info --cpus 0 --cuda 0 --opencl 1").status != 0) {
        skip_without("opencl", "there is no such device");
        return;
    }
    for (long i = 0; i < test_size(1, APPLICATIONS); i++)
        check_answer(heddle_policy_at(_i)->name, applications[(_i + i) % APPLICATIONS]);
}
END_TEST

DEFINE_SUITE("applications", TIMES(the_answer_is_right, policy_count()))
