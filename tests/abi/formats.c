/* Samples that no other suite opens whole, as the command reads them. doc/testing.md lists all. */
#include "run_heddle.h"

#define MODEL_FILE "models/some_cpu-7fabe2e01f7afe7f.txt"

START_TEST(models_of_version_1_are_read_whole_and_a_later_one_is_named)
{
    outcome run = run_shell("mkdir models && cp '" TESTS "/model/version-1.txt' " MODEL_FILE
                            " && \"$HEDDLE\" model show --cache . --json");
    assert_exit(run, 0);
    ck_assert_str_eq(run.err, "");
    ck_assert_uint_eq(json_array_size(value_at(run, "timings")), 3);
    ck_assert_str_eq(text_at(run, "timings.1.codelet"), "plain");
    ck_assert_double_eq_tol(number_at(run, "timings.1.seconds"), 250e-9, 1e-15);
    ck_assert_str_eq(text_at(run, "timings.0.codelet"), "two words");
    ck_assert_double_eq(number_at(run, "timings.0.flops"), 2e6);
    ck_assert_double_eq(number_at(run, "timings.0.samples"), 12);
    ck_assert_double_eq(number_at(run, "timings.2.bytes"), 1e9);
    ck_assert_double_eq_tol(number_at(run, "timings.2.seconds"), 0.02, 1e-12);

    run = run_shell("sed -i 1s/1/2/ " MODEL_FILE " && \"$HEDDLE\" model show --cache . --json");
    assert_mentions(run.err, "another version of Heddle wrote it");
    ck_assert_uint_eq(json_array_size(value_at(run, "timings")), 0);
}
END_TEST

START_TEST(the_traces_of_two_ranks_of_version_1_are_read_whole)
{
    outcome run = run_heddle("trace '" TESTS "/trace/samples/ranks-v1.trace' --json");
    assert_exit(run, 0);
    ck_assert(json_is_false(value_at(run, "cut")));
    ck_assert_uint_eq(json_array_size(value_at(run, "ranks")), 2);
    ck_assert_double_eq(number_at(run, "task_count"), 2);
    ck_assert_double_eq(number_at(run, "critical_path"), 7);
    ck_assert_double_eq(number_at(run, "messages.bytes"), 1024);
    ck_assert_double_eq(number_at(run, "messages.unmatched"), 0);
}
END_TEST

/* A shell stands for a program that is linked with another release. */
#define EXPLORE \
    "explore --json -- sh -c 'sed 1s/1/%d/ \"$0\" >\"$HEDDLE_DIGESTS\"' '" TESTS "/abi/version-1.digests'"

START_TEST(digests_of_version_1_are_read_whole_and_a_later_one_is_refused)
{
    outcome run = run_heddle(EXPLORE, 1);
    assert_exit(run, 1);
    assert_mentions(text_at(run, "finding"), "argument 1 of task copy 'last'");
    run = run_heddle(EXPLORE, 2);
    assert_exit(run, 2);
    assert_mentions(run.err, "another version of Heddle");
}
END_TEST

DEFINE_SUITE("formats", ONCE(models_of_version_1_are_read_whole_and_a_later_one_is_named),
             ONCE(the_traces_of_two_ranks_of_version_1_are_read_whole),
             ONCE(digests_of_version_1_are_read_whole_and_a_later_one_is_refused))
