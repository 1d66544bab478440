#include "run_heddle.h"

START_TEST(a_right_program_passes)
{
    outcome run = run_heddle("explore --json --seeds 12 -- " SUBJECT);
    assert_exit(run, 0);
    ck_assert(json_is_true(value_at(run, "agree")));
    ck_assert(json_is_true(value_at(run, "output_compared")));
}
END_TEST

static const struct {
    const char *mistake, *task, *cause;
} mistakes[] = {{"read", "argument 0 of task twice 'first'", "declared read-only"},
                {"write", "argument 0 of task twice 'first'", "write-only"},
                {"undeclared", "argument 0 of task copy_x_unasked", "does not declare"},
                {"global", "prints something else", "do not declare"},
                {"commute", "exits with 1", "should be an update"}};

START_TEST(a_wrong_mode_is_found_and_named)
{
    outcome run = run_heddle("explore --json -- " SUBJECT " %s", mistakes[_i].mistake);
    assert_exit(run, 1);
    assert_mentions(text_at(run, "finding"), mistakes[_i].task);
    assert_mentions(text_at(run, "finding"), mistakes[_i].cause);
}
END_TEST

START_TEST(the_seed_reproduces_the_fault)
{
    char right[64], recipe[2048];
    snprintf(right, sizeof right, "%s", run_shell(SUBJECT).out);
    outcome run = run_heddle("explore --json -- " SUBJECT " undeclared");
    double seed = number_at(run, "seed");
    snprintf(recipe, sizeof recipe, "%s", text_at(run, "reproduce"));

    run = run_shell("%s", recipe);
    assert_exit(run, 0);
    ck_assert_str_ne(run.out, right);
    run = run_heddle("explore --seed %.0f --seeds 1 -- " SUBJECT " undeclared", seed);
    assert_exit(run, 1);
    assert_mentions(run.out, "seed ");
}
END_TEST

START_TEST(output_can_be_ignored)
{
    outcome run = run_heddle("explore --ignore-output --seeds 8 -- " SUBJECT " global");
    assert_exit(run, 0);
}
END_TEST

START_TEST(a_program_without_tasks_is_no_success)
{
    outcome run = run_heddle("explore -- true");
    assert_exit(run, 2);
    assert_mentions(run.err, "ran no task");
    run = run_heddle("explore -- ./absent");
    assert_exit(run, 2);
    assert_mentions(run.err, "cannot run ./absent");
}
END_TEST

DEFINE_SUITE("explore", ONCE(a_right_program_passes), TIMES(a_wrong_mode_is_found_and_named, 5),
             ONCE(the_seed_reproduces_the_fault), ONCE(output_can_be_ignored),
             ONCE(a_program_without_tasks_is_no_success))
