/* `heddle policy`, as a user runs it. */
#include "run_heddle.h"
#include "stage.h"

#include <heddle/policy.h>
#include <stdlib.h>

START_TEST(the_list_has_every_policy_and_its_options)
{
    outcome listed = run_heddle("policy list");
    for (int i = 0; heddle_policy_at(i); i++)
        assert_mentions(listed.out, heddle_policy_at(i)->summary);
    assert_mentions(listed.out, ":alpha=1");
    ck_assert_str_eq(text_at(run_heddle("policy list --json"), "policies.0.name"), "auto");
    ck_assert_str_eq(
        text_at(run_heddle("policy list '" PLUGINS "/wrong.so' --json"), "policies.0.options.0.name"),
        "fault");
    ck_assert_int_eq(run_heddle("policy list '" PLUGINS "/other-version.so'").status, 2);
}
END_TEST

START_TEST(a_new_policy_builds_passes_and_runs)
{
    ck_assert_int_eq(run_heddle("policy new my-idea").status, 0);
    ck_assert_int_le(strtol(run_shell("wc -l < my-idea.c").out, NULL, 10), 32);
    outcome run = run_shell(COMPILER " -std=c11 -Wall -Wextra -Wpedantic -Werror -shared -fPIC -I'" SOURCES
                                     "/include' my-idea.c -o my-idea.so");
    assert_exit(run, 0);
    run = run_heddle("policy check my-idea.so --seeds 30");
    assert_exit(run, 0);
    run = run_heddle("run cholesky --size 200 --tile 32 --policy ./my-idea.so:depth=-1");
    assert_exit(run, 0);
    run = run_shell("HEDDLE_POLICY=./my-idea.so \"$HEDDLE\" run cholesky --size 200 --tile 32 --json");
    assert_mentions(text_at(run, "policy"), "my-idea");
}
END_TEST

START_TEST(the_manuals_planner_builds_and_changes_what_heft_would_do)
{
    ck_assert_int_le(strtol(run_shell("wc -l < '" SOURCES "/doc/examples/planner.c'").out, NULL, 10), 30);
    outcome run = run_shell(COMPILER " -std=c11 -Wall -Wextra -Wpedantic -Werror -shared -fPIC -I'" SOURCES
                                     "/include' '" SOURCES "/doc/examples/planner.c' -o planner.so");
    assert_exit(run, 0);
    write_scratch_file("join.dot", "digraph { node [cost=\"1 1\"]; edge [comm=8]; a -> c; b -> c }");
    ck_assert_double_eq(number_at(run_heddle("simulate join.dot --policy ./planner.so --json"), "makespan"),
                        3);
    ck_assert_double_eq(number_at(run_heddle("simulate join.dot --policy heft --json"), "makespan"), 10);
    assert_exit(run_heddle("run cholesky --size 200 --tile 32 --policy ./planner.so"), 0);
}
END_TEST

START_TEST(new_overwrites_nothing_and_takes_only_plain_names)
{
    write_scratch_file("mine.c", "precious");
    static const char *const refused[] = {"mine", "mine.c", "../up", "'a b'", "'x\"y'", "''", "", "one two"};
    for (size_t i = 0; i < sizeof refused / sizeof *refused; i++)
        ck_assert_int_eq(run_heddle("policy new %s", refused[i]).status, 2);
    ck_assert_str_eq(run_shell("cat *.c").out, "precious");
}
END_TEST

static const char *const wrongs[][2] = {{"lose", "lost task"},
                                        {"twice", "double placement"},
                                        {"incapable", "incapable worker"},
                                        {"nowhere", "broken rule"},
                                        {"crash", "crash"},
                                        {"exit", "crash"},
                                        {"loop", "endless loop"}};

START_TEST(check_names_each_fault_and_a_seed_that_reproduces_it)
{
    outcome run = run_heddle("policy check '" PLUGINS "/wrong.so:fault=%s' --seeds 29 --timeout 1 --json",
                             wrongs[_i][0]);
    assert_exit(run, 1);
    ck_assert_str_eq(text_at(run, "faults.0.fault"), wrongs[_i][1]);
    run = run_heddle("policy check '" PLUGINS "/wrong.so:fault=%s' --timeout 1 --seed %.0f", wrongs[_i][0],
                     number_at(run, "faults.0.seed"));
    assert_exit(run, 1);
    assert_mentions(run.out, wrongs[_i][1]);
}
END_TEST

START_TEST(check_tells_bad_input_from_a_bad_policy)
{
    ck_assert(json_is_true(value_at(
        run_heddle("policy check '" PLUGINS "/wrong.so:fault=chatter' --seeds 3 --json"), "passed")));
    static const char *const refused[] = {"'" PLUGINS "/other-version.so'", "'" PLUGINS "/not-a-plugin.so'",
                                          "./absent.so", "eager --seeds 0", ""};
    for (size_t i = 0; i < sizeof refused / sizeof *refused; i++)
        ck_assert_int_eq(run_heddle("policy check %s", refused[i]).status, 2);
}
END_TEST

START_TEST(a_built_in_policy_passes_the_check)
{
    const char *name = heddle_policy_at(_i)->name;
    write_scratch_file("plan.csv", "task,worker\n");
    outcome run =
        run_heddle("policy check %s%s --seeds %ld --seed 15 --timeout 20", name,
                   strcmp(name, "fixed") == 0 ? ":file=plan.csv:unlisted=share" : "", test_size(30, 2000));
    assert_exit(run, 0);
}
END_TEST

DEFINE_SUITE("kit", ONCE(the_list_has_every_policy_and_its_options),
             ONCE(a_new_policy_builds_passes_and_runs),
             ONCE(the_manuals_planner_builds_and_changes_what_heft_would_do),
             ONCE(new_overwrites_nothing_and_takes_only_plain_names),
             TIMES(check_names_each_fault_and_a_seed_that_reproduces_it, sizeof wrongs / sizeof *wrongs),
             ONCE(check_tells_bad_input_from_a_bad_policy),
             TIMES(a_built_in_policy_passes_the_check, policy_count()))
