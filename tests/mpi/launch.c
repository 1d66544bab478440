/* Starts real ranks. TEST_MPIRUN is the launcher; all traffic stays on this machine. */
#include "run_heddle.h"

#include <stdio.h>
#include <stdlib.h>

#define MPIRUN "timeout 100 \"$TEST_MPIRUN\" "

/* The command and the example finalise MPI as they exit, after which its leaks cannot be told from ours. */
static void ignore_leaks(void)
{
    setenv("LSAN_OPTIONS", "detect_leaks=0", 1);
}

static void run_scenarios(const char *variables, int ranks, const char *names)
{
    outcome run = run_shell("%s " MPIRUN "-n %d \"$TEST_SCENARIOS\" %s", variables, ranks, names);
    assert_exit(run, 0);
}

static const struct {
    int ranks;
    const char *names;
} launches[] = {
    {3, "late_ranks"},
    {5, "idle_ranks spreads_as_tree reductions device_data"},
    {2, "each_version_once copies_are_dropped many_messages priority_order cores_are_shared"},
    {4, "scatter_and_gather beside_own_calls cancelling memory_runs_out"},
    {3, "failure_crosses_ranks explicit_edges refusals giving_up graphs_differ start_fails_on_one"},
    {2, "calls_from_a_body later_setup refusals_reach_all_ranks outcomes_do_not_pile_up"},
    {3, "owner_changes_a_value holder_changes_its_copy wait_hands_arrays_back only_holders_can_read"},
    {2, "parts_cannot_be_read_or_changed calls_are_left_out signals_stay_the_programs"},
    {3, "parts_are_not_lost_unnoticed"},
    {4, "tensors_travel sizes_travel slices_have_owners"},
    {2, "never_initialised"},
    {1, "low_thread_level"},
};

START_TEST(scenarios_hold)
{
    run_scenarios("", launches[_i].ranks, launches[_i].names);
}
END_TEST

START_TEST(random_programs_match_the_sequential_result)
{
    run_scenarios("", _i, "random_programs random_failures random_on_devices");
}
END_TEST

START_TEST(tcp_on_loopback)
{
    run_scenarios("OMPI_MCA_btl=self,tcp UCX_TLS=self,tcp MPIR_CVAR_NOLOCAL=1", 4,
                  "random_programs scatter_and_gather failure_crosses_ranks");
}
END_TEST

START_TEST(datum_over_2_gib)
{
    if (getenv("TEST_HUGE"))
        run_scenarios("", 2, "huge_datum");
    else
        puts("skipped: a datum over 2 GiB needs TEST_HUGE=1");
}
END_TEST

START_TEST(a_rank_that_exits_with_an_error_ends_the_job)
{
    ignore_leaks();
    outcome run = run_shell(MPIRUN "-n 2 \"$TEST_SCENARIOS\" one_exits");
    ck_assert(run.status != 0 && run.status != 124); /* the second is a time-out */
}
END_TEST

START_TEST(the_example_runs)
{
    ignore_leaks();
    outcome run = run_shell("HEDDLE_CPUS=1 HEDDLE_OPENCL=0 " MPIRUN "-n 3 \"$TEST_EXAMPLE\"");
    assert_exit(run, 0);
    ck_assert_str_eq(run.out, "36000\n");
}
END_TEST

static outcome run_app(int ranks, const char *arguments)
{
    return run_shell(MPIRUN "-n %d \"$HEDDLE\" run %s --mpi --cpus 1 --cuda 0 --opencl 0", ranks, arguments);
}

static int occurrences(const char *text, const char *part)
{
    int count = 0;
    for (; (text = strstr(text, part)); text++)
        count++;
    return count;
}

START_TEST(cholesky_prints_the_known_determinant_once)
{
    const char *matrix = shared_file("matrices/bcsstk13.mtx");
    if (!matrix)
        return;
    char arguments[4200];
    snprintf(arguments, sizeof arguments, "cholesky '%s' --tile 128", matrix);
    outcome run = run_app(3, arguments);
    assert_exit(run, 0);
    ck_assert_int_eq(occurrences(run.out, "38330.04"), 1);
}
END_TEST

static const char *const problems[] = {"cholesky --size 500 --tile 64", "cholesky --size 40 --tile 40",
                                       "gemm --size 300 --tile 64", "cg --size 900 --tile 128",
                                       "heat --size 96 --tile 32 --iterations 6"};

START_TEST(applications_pass_their_checks)
{
    char arguments[128];
    snprintf(arguments, sizeof arguments, "%s --json --check on", problems[_i]);
    outcome run = run_app(4, arguments);
    assert_exit(run, 0);
    ck_assert_double_lt(number_at(run, "residual"), 1e-6);
    ck_assert_double_eq(number_at(run, "ranks"), 4);
    ck_assert_double_gt(number_at(run, "tasks.cpu"), 0);
}
END_TEST

START_TEST(two_ranks_share_a_gpu)
{
    if (!strstr(run_heddle("info --json --opencl 0").out, "\"cuda\"")) {
        puts("skipped: there is no CUDA device");
        return;
    }
    outcome run =
        run_shell(MPIRUN "-n 2 \"$HEDDLE\" run cholesky --size 4096 --tile 512 --mpi --cpus 0 --json");
    assert_exit(run, 0);
    ck_assert_double_gt(number_at(run, "tasks.cuda"), 0);
    ck_assert_double_lt(number_at(run, "residual"), 1e-12);
}
END_TEST

START_TEST(ranks_solve_for_several_right_hand_sides)
{
    write_scratch_file("a.mtx", "%%MatrixMarket matrix array real symmetric\n3 3\n4\n2\n2\n5\n3\n6\n");
    write_scratch_file("b.mtx", "%%MatrixMarket matrix array real general\n3 2\n14\n21\n26\n2\n-1\n-4\n");
    assert_exit(run_app(4, _i ? "cg a.mtx --tile 1 --rhs b.mtx --solution x.mtx"
                              : "cholesky a.mtx --tile 1 --rhs b.mtx --solution x.mtx"),
                0);
    ck_assert_str_eq(run_shell("awk 'NR > 2 { printf \"%%.6f \", $1 + 2 }' x.mtx").out,
                     "3.000000 4.000000 5.000000 3.000000 2.000000 1.000000 ");
}
END_TEST

START_TEST(a_failed_run_is_reported_once)
{
    write_scratch_file("indefinite.mtx", "%%MatrixMarket matrix coordinate real symmetric\n"
                                         "4 4 4\n1 1 1\n2 2 -1\n3 3 1\n4 4 1\n");
    outcome run = run_app(3, "cholesky indefinite.mtx --tile 1");
    assert_exit(run, 1);
    ck_assert_int_eq(occurrences(run.err, "not positive definite"), 1);
}
END_TEST

START_TEST(traces_merge_with_their_messages)
{
    outcome run = run_app(2, "cholesky --size 256 --tile 64 --json --trace run.trace");
    assert_exit(run, 0);
    int messages = (int)number_at(run, "messages");
    ck_assert_int_gt(messages, 0);
    run = run_heddle("trace run.trace --to perfetto");
    assert_exit(run, 0);
    ck_assert_int_eq(occurrences(run.out, "\"name\":\"received\""), messages);
    assert_mentions(run.out, "rank 1");
}
END_TEST

static double simulated_seconds(int nodes)
{
    outcome run =
        run_heddle("run cholesky --size 8192 --tile 512 --mpi --json --simulate nodes=%d,cpu=2", nodes);
    assert_exit(run, 0);
    ck_assert_double_eq(number_at(run, "ranks"), nodes);
    return number_at(run, "seconds");
}

START_TEST(a_simulated_cluster_scales)
{
    double one = simulated_seconds(1), four = simulated_seconds(4);
    ck_assert_double_lt(four, one / 2);
    ck_assert_double_gt(four, one / 4);
}
END_TEST

Suite *make_suite(void)
{
    Suite *suite = suite_create("mpi");
    TCase *library = tcase_create("library"), *random = tcase_create("random"),
          *command = tcase_create("command");
    tcase_add_loop_test(library, scenarios_hold, 0, sizeof launches / sizeof *launches);
    tcase_add_test(library, tcp_on_loopback);
    tcase_add_test(library, a_rank_that_exits_with_an_error_ends_the_job);
    tcase_add_test(library, the_example_runs);
    tcase_add_test(library, datum_over_2_gib);
    tcase_add_loop_test(random, random_programs_match_the_sequential_result, 2, 6);
    tcase_add_checked_fixture(command, ignore_leaks, NULL);
    tcase_add_test(command, cholesky_prints_the_known_determinant_once);
    tcase_add_loop_test(command, applications_pass_their_checks, 0, sizeof problems / sizeof *problems);
    tcase_add_test(command, two_ranks_share_a_gpu);
    tcase_add_loop_test(command, ranks_solve_for_several_right_hand_sides, 0, 2);
    tcase_add_test(command, a_failed_run_is_reported_once);
    tcase_add_test(command, traces_merge_with_their_messages);
    tcase_add_test(command, a_simulated_cluster_scales);
    suite_add_tcase(suite, library);
    suite_add_tcase(suite, random);
    suite_add_tcase(suite, command);
    return suite;
}
