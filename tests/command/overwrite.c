/* No command, and no option of the library, destroys a file that it reads or that holds something else. */
#include "run_heddle.h"

#include <stdio.h>
#include <unistd.h>

#define ALL_INPUTS "a.mtx g.dot r.trace m.machine s.csv 'x,y=1 z:w.csv' ranks ranks.rank1"

static void make_inputs(void)
{
    write_scratch_file("a.mtx", "%%MatrixMarket matrix coordinate real symmetric\n2 2 2\n1 1 4\n2 2 5\n");
    write_scratch_file("g.dot", "digraph { a [cost=1]; b [cost=2]; a -> b }\n");
    outcome run = run_shell(
        "\"$HEDDLE\" simulate g.dot --trace r.trace --csv s.csv && cp s.csv 'x,y=1 z:w.csv' && "
        "\"$HEDDLE\" machine laptop >m.machine && mkdir d && ln g.dot hard && "
        "ln -s ../r.trace d/soft && ln -s ../new d/dangling && "
        "cp '" TRACES "/ranks-v1.trace' ranks && cp '" TRACES "/ranks-v1.trace.rank1' ranks.rank1 && "
        "cksum " ALL_INPUTS " >sums");
    assert_exit(run, 0);
}

static outcome run_and_compare(const char *variables, const char *arguments)
{
    make_inputs();
    return run_shell("%s \"$HEDDLE\" %s; status=$?; cksum " ALL_INPUTS
                     " | cmp - sums || exit 99; exit $status",
                     variables, arguments);
}

static const struct {
    const char *variables, *arguments, *message;
} refused[] = {
    {"", "run cholesky a.mtx --trace a.mtx", "overwrite the input"},
    {"", "run cholesky - --trace ./a.mtx <a.mtx", "overwrite the input"},
    {"", "run cholesky --size 8 --trace a.mtx", "other than a trace"},
    {"", "run cholesky a.mtx --simulate cpu=1 --bodies --digests a.mtx", "overwrite the input"},
    {"", "run cholesky --size 8 --simulate cpu=1 --bodies --digests g.dot", "something else"},
    {"", "run lu a.mtx --rhs g.dot --solution ./a.mtx", "overwrite the input"},
    {"", "run cg a.mtx --rhs g.dot --solution hard", "overwrite the input"},
    {"", "run cg a.mtx --rhs - --solution g.dot <g.dot", "overwrite the input"},
    {"", "run cholesky a.mtx --rhs r.trace --trace d/soft", "overwrite the input"},
    {"", "run cholesky a.mtx --rhs a.mtx --solution new --trace d/dangling", "both write"},
    {"", "run cholesky absent.mtx --trace r.trace", "absent.mtx"},
    {"", "run cholesky g.dot --trace r.trace", "g.dot"},
    {"", "simulate g.dot --csv d/../hard", "overwrite the input"},
    {"", "simulate g.dot --json >>g.dot", "standard output"},
    {"", "simulate r.trace --trace d/soft", "overwrite the input"},
    {"", "simulate g.dot -m m.machine --csv m.machine", "overwrite the input"},
    {"", "simulate g.dot --policy fixed:file=s.csv:unlisted=share --csv s.csv", "overwrite the input"},
    {"", "simulate g.dot --policy 'fixed:file=x,y=1 z:w.csv' --csv 'x,y=1 z:w.csv'", "overwrite the input"},
    {"", "simulate g.dot --csv new --trace d/dangling", "both write"},
    {"HEDDLE_TRACE=r.trace", "simulate r.trace", "HEDDLE_TRACE"},
    {"HEDDLE_trace=d/soft", "simulate r.trace", "HEDDLE_TRACE"},
    {"HEDDLE_POLICY=fixed:file=s.csv", "simulate g.dot --csv s.csv", "overwrite the input"},
    {"HEDDLE_SIMULATE=m.machine", "info --save m.machine", "overwrite the input"},
    {"HEDDLE_TRACE=r.trace", "explore -- cat r.trace", "overwrite the input"},
    {"", "compare r.trace g.dot --csv hard", "overwrite the input"},
    {"", "compare g.dot --report hard", "overwrite the input"},
    {"", "compare g.dot -m m.machine -m cpu=2 --csv m.machine", "overwrite the input"},
    {"", "compare g.dot --policies 'heft, fixed:file=s.csv,eager' --csv s.csv", "overwrite the input"},
    {"", "compare g.dot --csv new.html --report ./new.html", "both write"},
    {"", "trace r.trace --to csv -o d/soft", "overwrite the input"},
    {"", "trace ranks --to csv -o ranks.rank1", "overwrite the input"},
};

START_TEST(an_output_that_would_destroy_something_is_refused)
{
    outcome run = run_and_compare(refused[_i].variables, refused[_i].arguments);
    assert_exit(run, 2);
    assert_mentions(run.err, refused[_i].message);
}
END_TEST

static const char *const harmless[] = {"info",
                                       "info --trace r.trace",
                                       "info --simulate cpu=1 --save new",
                                       "trace r.trace",
                                       "model list",
                                       "policy list",
                                       "compare r.trace --policies eager",
                                       "simulate r.trace --env off",
                                       "simulate r.trace --trace /dev/null --csv /dev/null",
                                       "run gemm --size 8 --trace gemm"};

START_TEST(a_trace_in_the_environment_is_left_alone_by_what_records_none)
{
    outcome run = run_and_compare("HEDDLE_TRACE=r.trace", harmless[_i]);
    assert_exit(run, 0);
}
END_TEST

START_TEST(the_library_replaces_only_a_trace_or_an_empty_file)
{
    make_inputs();
    write_scratch_file("empty", "");
    write_scratch_file("short", "x");
    write_scratch_file("r.trace.2", "notes");
    ck_assert_int_eq(chdir(scratch_folder()), 0);
    heddle_runtime *rt;
    assert_fails(heddle_start(&rt, "env=off cuda=0 trace=short"), HEDDLE_IO_ERROR, "other than a trace");
    assert_fails(heddle_start(&rt, "env=off cuda=0 trace=hard"), HEDDLE_IO_ERROR, "other than a trace");
    const char *const accepted[] = {"env=off cuda=0 trace=empty", "env=off cuda=0 trace=r.trace",
                                    "env=off cuda=0 trace=r.trace"};
    for (size_t i = 0; i < sizeof accepted / sizeof *accepted; i++) {
        assert_ok(heddle_start(&rt, accepted[i]));
        assert_ok(heddle_stop(rt));
    }
    ck_assert_str_eq(run_shell("cat short r.trace.2").out, "xnotes");
    ck_assert_double_eq(number_at(run_heddle("trace r.trace --json"), "task_count"), 0);
    ck_assert_double_eq(number_at(run_heddle("trace r.trace.3 --json"), "task_count"), 0);
    ck_assert_double_eq(number_at(run_heddle("trace empty --json"), "task_count"), 0);
}
END_TEST

START_TEST(a_simulation_says_that_it_skips_bodies_unless_it_was_told_to)
{
    const char *line = "HEDDLE_SIMULATE=cpu=2 \"$HEDDLE\"";
    assert_mentions(run_shell("%s run gemm --size 8", line).err, "no task's body runs");
    ck_assert_str_eq(run_shell("%s run gemm --size 8 --bodies off", line).err, "");
    ck_assert_str_eq(run_shell("%s run gemm --size 8 --bodies on", line).err, "");
    ck_assert_str_eq(run_shell("%s info", line).err, "");
    ck_assert_str_eq(run_shell("%s simulate lu:tiles=2", line).err, "");
}
END_TEST

DEFINE_SUITE("overwrite",
             TIMES(an_output_that_would_destroy_something_is_refused, sizeof refused / sizeof *refused),
             TIMES(a_trace_in_the_environment_is_left_alone_by_what_records_none,
                   sizeof harmless / sizeof *harmless),
             ONCE(the_library_replaces_only_a_trace_or_an_empty_file),
             ONCE(a_simulation_says_that_it_skips_bodies_unless_it_was_told_to))
