/* The front end of the command, and `heddle info`. */
#include "run_heddle.h"

START_TEST(prints_its_version_and_help)
{
    ck_assert_str_eq(run_heddle("--version").out, "heddle " HEDDLE_VERSION "\n");
    outcome run = run_heddle("--help");
    assert_exit(run, 0);
    assert_mentions(run.out, "info");
    run = run_heddle("run --help");
    assert_exit(run, 0);
    assert_mentions(run.out, "--tile");
    assert_mentions(run.out, "--device-memory");
    assert_mentions(run_heddle("help run").out, "cholesky");
}
END_TEST

static const struct {
    const char *arguments, *message;
} misuses[] = {
    {"inof", "did you mean info?"},
    {"frobnicate", "--help"},
    {"info extra", "'extra'"},
    {"info --polcy eager", "did you mean --policy?"},
    {"info -cpus 2", "did you mean --cpus?"},
    {"info --policy eagre", "eager"},
    {"info --cpus many", "many"},
    {"info --cpus", "needs a value"},
    {"info --device-memory 8XB", "8XB"},
    {"info --help=yes", "takes no value"},
    {"run", "cholesky"},
    {"run choleski", "did you mean cholesky?"},
    {"run cholesky --tiles 8", "did you mean --tile?"},
    {"run cholesky --tile 0", "--tile takes a whole number"},
    {"run cholesky --size -5", "'-5'"},
    {"run cholesky --size 1e3", "'1e3'"},
    {"run cholesky --size 99999999999999999999", "whole number"},
    {"run cholesky a.mtx --size 8", "not both"},
    {"run cholesky a.mtx b.mtx", "b.mtx"},
    {"run cholesky --iterations 3", "--iterations"},
    {"run cholesky absent.mtx", "cannot open absent.mtx"},
    {"run cholesky .", "cannot read"},
    {"run gemm a.mtx", "reads no file"},
    {"run lu --mpi", "one process"},
    {"run cholesky --size 5000000", "too large for memory"},
    {"run gemm --size 2147483647 --tile 1", "too large for memory"},
};

START_TEST(bad_usage_exits_with_2_and_names_the_cause)
{
    outcome run = run_heddle("--json %s", misuses[_i].arguments);
    assert_exit(run, 2);
    assert_mentions(run.err, misuses[_i].message);
    assert_mentions(text_at(run, "error"), misuses[_i].message);
}
END_TEST

START_TEST(an_error_is_json_even_if_a_name_is_not_utf8)
{
    outcome run = run_heddle("run cholesky 'a\"\xff.mtx' --json");
    assert_exit(run, 2);
    assert_mentions(text_at(run, "error"), "a\"?.mtx");
}
END_TEST

START_TEST(output_that_cannot_be_written_fails_the_run)
{
    outcome run = run_heddle("--version >/dev/full");
    assert_exit(run, 1);
}
END_TEST

START_TEST(info_lists_workers_and_memories)
{
    outcome run = run_heddle("info --cpus=3 --cuda 0 --opencl 0 --json");
    assert_exit(run, 0);
    ck_assert_uint_eq(json_array_size(value_at(run, "workers")), 3);
    ck_assert_str_eq(text_at(run, "workers.2.kind"), "cpu");
    ck_assert(json_is_null(value_at(run, "memories.0.capacity")));
    ck_assert(json_is_array(value_at(run, "skipped")));
}
END_TEST

START_TEST(info_says_why_an_api_is_not_used)
{
    const char *line = "unset OCL_ICD_FILENAMES; OCL_ICD_VENDORS=\"$PWD/\" \"$HEDDLE\" info --cuda 0";
    outcome run = run_shell("%s --json", line);
    assert_exit(run, 0);
    ck_assert_uint_eq(json_array_size(value_at(run, "skipped")), 2);
    assert_mentions(text_at(run, "skipped.0.reason"), "cuda=0");
    ck_assert_str_eq(text_at(run, "skipped.1.name"), "OpenCL");
    assert_mentions(text_at(run, "skipped.1.reason"), "no OpenCL platform");
    run = run_shell("%s", line);
    assert_mentions(run.out, "no OpenCL platform");
}
END_TEST

START_TEST(flags_win_over_the_environment)
{
    outcome run =
        run_shell("HEDDLE_CPUS=3 HEDDLE_POLICY=lws \"$HEDDLE\" info --cpus 5 --cuda 0 --opencl 0 --json");
    ck_assert_uint_eq(json_array_size(value_at(run, "workers")), 5);
    ck_assert_str_eq(text_at(run, "policy"), "lws");
}
END_TEST

START_TEST(a_value_may_hold_spaces_commas_and_quotes)
{
    outcome run = run_shell(
        "name='a \"b\", '\\''c'; \"$HEDDLE\" run gemm --size 4 --trace \"$name\" && test -s \"$name\"");
    assert_exit(run, 0);
}
END_TEST

START_TEST(an_opencl_device_that_is_the_cpu_is_skipped_until_asked_for)
{
    if (!has_devices("--opencl 1"))
        return;
    outcome run = run_heddle("info --cpus 0 --cuda 0 --opencl 1 --device-memory 8MiB --json");
    ck_assert_str_eq(text_at(run, "workers.0.kind"), "opencl");
    ck_assert_double_ge(number_at(run, "workers.0.max_group_items"), 1);
    ck_assert_double_eq(number_at(run, "memories.1.capacity"), 8 << 20);
    if (strstr(run.out, "on-host-cores"))
        assert_mentions(run_heddle("info").out, "Skipped");
}
END_TEST

START_TEST(a_saved_machine_can_be_simulated)
{
    outcome run = run_heddle("info --cpus 3 --cuda 0 --opencl 0 --save mine.machine");
    assert_exit(run, 0);
    run = run_heddle("info --simulate mine.machine --json");
    ck_assert_uint_eq(json_array_size(value_at(run, "workers")), 3);
    assert_mentions(run.out, "simulated");
}
END_TEST

DEFINE_SUITE("cli", ONCE(prints_its_version_and_help),
             TIMES(bad_usage_exits_with_2_and_names_the_cause, sizeof misuses / sizeof *misuses),
             ONCE(an_error_is_json_even_if_a_name_is_not_utf8),
             ONCE(output_that_cannot_be_written_fails_the_run), ONCE(info_lists_workers_and_memories),
             ONCE(info_says_why_an_api_is_not_used), ONCE(flags_win_over_the_environment),
             ONCE(a_value_may_hold_spaces_commas_and_quotes),
             ONCE(an_opencl_device_that_is_the_cpu_is_skipped_until_asked_for),
             ONCE(a_saved_machine_can_be_simulated))
