/* `heddle run cg` and `heddle run heat`. */
#include "run_heddle.h"

#include <stdio.h>

static const char *const problems[] = {"cg --size 700 --tile 100", "heat --size 20 --tile 7 --iterations 9"};

static outcome run_right(const char *problem, const char *flags)
{
    outcome run = run_heddle("run %s %s --json", problem, flags);
    assert_exit(run, 0);
    ck_assert_double_lt(number_at(run, "residual"), 1e-12);
    return run;
}

/* PoCL gives the two devices that meson.build asks it for. */
static bool has_two_opencl_devices(void)
{
    outcome info = run_heddle("info --cpus 1 --cuda 0 --opencl 2 --json");
    bool found = info.status == 0 && json_array_size(value_at(info, "workers")) == 3;
    if (!found)
        skip_without("opencl", "there are not two devices");
    return found;
}

START_TEST(right_on_cpu_workers)
{
    outcome run = run_right(problems[_i], "--cpus 3 --cuda 0 --opencl 0 --repeat 2 --check on");
    ck_assert_double_gt(number_at(run, "tasks.cpu"), 50);
    ck_assert_double_gt(number_at(run, "gflops"), 0);
}
END_TEST

START_TEST(right_on_opencl_alone_and_with_little_memory)
{
    if (!has_two_opencl_devices())
        return;
    outcome run = run_right(problems[_i], "--cpus 0 --cuda 0 --opencl 1");
    ck_assert_double_gt(number_at(run, "tasks.opencl"), 50);
    ck_assert_double_eq(number_at(run, "evictions"), 0);
    double moved = number_at(run, "bytes_moved");
    ck_assert_double_lt(moved, 200000); /* the inputs go once, and the answer returns */

    run = run_right(problems[_i], "--cpus 0 --cuda 0 --opencl 1 --device-memory 32KiB");
    ck_assert_double_gt(number_at(run, "evictions"), 0);
    ck_assert_double_gt(number_at(run, "bytes_moved"), moved);
}
END_TEST

START_TEST(right_on_two_opencl_devices_and_the_cpu)
{
    if (!has_two_opencl_devices())
        return;
    outcome run = run_right(problems[_i], "--cpus 1 --cuda 0 --opencl 2 --policy random");
    ck_assert_double_gt(number_at(run, "tasks.cpu"), 0);
    ck_assert_double_gt(number_at(run, "tasks.opencl"), 0);
    run_right(problems[_i], "--cpus 1 --cuda 0 --opencl 2 --device-memory 32KiB");
}
END_TEST

START_TEST(right_on_simulated_gpus_in_any_order)
{
    for (int seed = 1; seed <= 3; seed++) {
        char flags[96];
        snprintf(flags, sizeof flags, "--simulate cpu=2,gpu=2 --bodies on --policy random --seed %d", seed);
        ck_assert_double_gt(number_at(run_right(problems[_i], flags), "tasks.cuda"), 0);
    }
    outcome run = run_heddle("run %s --simulate cpu=2,gpu=1 --json", problems[_i]);
    assert_exit(run, 0);
    ck_assert_double_gt(number_at(run, "seconds"), 0);
}
END_TEST

START_TEST(default_tiles_follow_the_gpus_where_those_hold_the_problem)
{
    static const struct {
        const char *problem, *machine;
        double tile;
    } cases[] = {{"cg --size 131072", "cpu=7,gpu=1", 131072},
                 {"cg --size 131072", "cpu=6,gpu=2", 65536},
                 {"cg --size 131072", "cpu=7,gpu=1 --device-memory 8MiB", 16384},
                 {"cg --size 131072", "cpu=8", 16384},
                 {"heat --size 144", "cpu=7,gpu=1", 144},
                 {"heat --size 144", "cpu=6,gpu=2", 72},
                 {"heat --size 144", "cpu=7,gpu=1 --device-memory 32MiB", 36},
                 {"heat --size 144", "cpu=8", 36}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        outcome run =
            run_heddle("run %s --iterations 2 --json --simulate %s", cases[i].problem, cases[i].machine);
        assert_exit(run, 0);
        ck_assert_msg(number_at(run, "tile") == cases[i].tile, "case %zu has tiles of %g", i,
                      number_at(run, "tile"));
    }
}
END_TEST

static const char *const odd_shapes[] = {"cg --size 1",
                                         "cg --size 2 --tile 1",
                                         "cg --size 28 --tile 3",
                                         "cg --size 100 --tile 1000",
                                         "heat --size 1 --iterations 2000",
                                         "heat --size 2 --tile 1",
                                         "heat --size 9 --tile 4 --iterations 1",
                                         "heat --size 5 --tile 100 --iterations 2"};

START_TEST(right_for_any_size_and_tile)
{
    run_right(odd_shapes[_i], "--cuda 0 --opencl 0");
}
END_TEST

START_TEST(a_problem_too_large_is_refused)
{
    const char *const huge[] = {"cg --size 2000000000", "heat --size 100000", "heat --size 100000 --tile 1"};
    outcome run = run_heddle("run %s --cuda 0 --opencl 0", huge[_i]);
    assert_exit(run, 2);
    assert_mentions(run.err, "too large for memory");
}
END_TEST

START_TEST(cg_rounds_the_same_way_when_asked_to)
{
    const char *flags = "--cpus 3 --cuda 0 --opencl 0 --reproducible on";
    double first = number_at(run_right(problems[0], flags), "residual");
    ck_assert_double_eq(number_at(run_right(problems[0], flags), "residual"), first);
}
END_TEST

START_TEST(cg_fails_its_check_if_it_is_stopped_early)
{
    outcome run = run_heddle("run %s --iterations 3 --cuda 0 --opencl 0 --json", problems[0]);
    assert_exit(run, 1);
    ck_assert_double_eq(number_at(run, "iterations"), 3);
    ck_assert_double_gt(number_at(run, "residual"), 1e-3);
}
END_TEST

static const struct {
    const char *entries;
    int status;
    const char *message;
} files[] = {
    {"symmetric\n5 5 7\n1 1 4\n2 2 4\n3 3 4\n4 4 4\n5 5 4\n5 1 1\n5 3 -1\n", 0, ""},
    {"symmetric\n2 2 2\n1 1 1\n2 2 -3\n", 1, "not positive definite: diagonal entry 2 is -3"},
    {"symmetric\n2000000000 2000000000 1\n1 1 1\n", 1, "not positive definite: diagonal entry 2 is 0"},
    {"symmetric\n2 2 3\n1 1 1\n2 2 1\n2 1 -5\n", 1, "not positive definite"},
    {"general\n2 2 3\n1 1 2\n2 2 2\n2 1 1\n", 2, "symmetric"},
};

START_TEST(cg_solves_a_file_or_says_what_is_wrong_with_it)
{
    char text[256];
    snprintf(text, sizeof text, "%%%%MatrixMarket matrix coordinate real %s", files[_i].entries);
    write_scratch_file("a.mtx", text);
    outcome run = run_heddle("run cg a.mtx --tile 3 --cuda 0 --opencl 0");
    assert_exit(run, files[_i].status);
    assert_mentions(run.err, files[_i].message);
}
END_TEST

START_TEST(cg_solves_the_reference_matrices)
{
    const char *path = shared_file(_i ? "matrices/bcsstk13.mtx" : "matrices/LFAT5.mtx");
    if (!path)
        return;
    outcome run = run_heddle("run cg '%s' --tile %d --cuda 0 --opencl 0 --json", path, _i ? 700 : 4);
    assert_exit(run, 0);
    ck_assert_double_lt(number_at(run, "residual"), 1e-12);
}
END_TEST

Suite *make_suite(void)
{
    Suite *suite = suite_create("cg and heat");
    TCase *tests = tcase_create("both");
    tcase_add_loop_test(tests, right_on_cpu_workers, 0, 2);
    tcase_add_loop_test(tests, right_on_opencl_alone_and_with_little_memory, 0, 2);
    tcase_add_loop_test(tests, right_on_two_opencl_devices_and_the_cpu, 0, 2);
    tcase_add_loop_test(tests, right_on_simulated_gpus_in_any_order, 0, 2);
    tcase_add_loop_test(tests, right_for_any_size_and_tile, 0, sizeof odd_shapes / sizeof *odd_shapes);
    tcase_add_test(tests, default_tiles_follow_the_gpus_where_those_hold_the_problem);
    tcase_add_loop_test(tests, a_problem_too_large_is_refused, 0, 3);
    suite_add_tcase(suite, tests);
    tests = tcase_create("cg");
    tcase_add_test(tests, cg_rounds_the_same_way_when_asked_to);
    tcase_add_test(tests, cg_fails_its_check_if_it_is_stopped_early);
    tcase_add_loop_test(tests, cg_solves_a_file_or_says_what_is_wrong_with_it, 0,
                        sizeof files / sizeof *files);
    tcase_add_loop_test(tests, cg_solves_the_reference_matrices, 0, 2);
    suite_add_tcase(suite, tests);
    return suite;
}
