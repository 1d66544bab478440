/* Durations by kind of task and of worker, from a file, stored models or the measurements for h100; and
 * energy. */
#include <math.h>

#include "checker.h"

#define GRAPH \
    "digraph { node [cost=100]; a [kind=solve]; b [kind=\"up, date\"]; c [kind=solve]; a -> b -> c }"
#define HEAD "kind,cpu,gpu\n"
#define TABLE HEAD "solve,2,inf\n\"up, date\",30,0.5\n"

static outcome simulate(const char *table, const char *flags)
{
    write_scratch_file("g.dot", GRAPH);
    write_scratch_file("t.csv", table);
    return run_heddle("simulate g.dot --json --policy heft --durations t.csv -m cpu=2,gpu=2 %s", flags);
}

static const struct {
    const char *table, *flags;
    double makespan;
    const char *warning;
} tables[] = {
    {TABLE, "", 4.5, NULL},
    {TABLE, "-m cpu=3", 34, NULL},
    {"kind,cpu,note,gpu\nsolve,2,measured,inf\n\"up, date\",30,\"1, or -1\",0.5\n", "", 4.5, NULL},
    {"\xef\xbb\xbf# seconds\r\n\r\nTask; CPU ;CUDA;\r\n SOLVE ; 2;Inf;\r\nup, date;\"3e1\";.5;\r\n;;;\r\n",
     "", 4.5, NULL},
    {"\tSimulated CPU\tsimulated gpu\rsolve\t2\t9\rup, date\t30\t0.5\rother\t1\t1", "", 4.5, NULL},
    {"kind,cuda,cpu,cpu1,gpu1\nsolve,9,2,1,9\n\"up, date\",9,9,9,0.25\n", "", 2.25, NULL},
    {"kind,p,p1\nsolve,1,inf\n\"up, date\",inf,3\n", "-m classic=2", 5, NULL},
    {HEAD "solve,3,\n\"up, date\",1,\n", "", 2 + 1 + 2, NULL}, /* an empty cell keeps the graph's cost */
    {HEAD "solve,1,1\nupdate,1,1\n", "", 1 + 2 + 1, "such as 'up, date', have no row"},
    {"kind,cpu,gup\nsolve,1,1\n\"up, date\",9,1\n", "", 1 + 2 + 1, "worker 2 has no column"}};

START_TEST(a_table_gives_the_durations)
{
    outcome run = simulate(tables[_i].table, tables[_i].flags);
    assert_exit(run, 0);
    ck_assert_double_eq_tol(number_at(run, "makespan"), tables[_i].makespan, 1e-9);
    ck_assert_double_eq_tol(number_at(run, "lower_bound"), tables[_i].makespan, 1e-9);
    if (tables[_i].warning)
        assert_mentions(run.err, tables[_i].warning);
    else
        ck_assert_str_eq(run.err, "");
}
END_TEST

START_TEST(a_bad_table_is_refused_with_its_line)
{
    static const char *const bad[][3] = {{"", "", "no rows"},
                                         {"solve,1,2\n", "", "line 1: the first line must name"},
                                         {"kind cpu gpu\nsolve 1 2\n", "", "must name the columns"},
                                         {HEAD "\nsolve,1\n", "", "line 3: it has no cell for 'gpu'"},
                                         {HEAD "solve,1,5,2\n", "", "more cells"},
                                         {"kind;cpu\nsolve;1,5\n", "", "'1,5' is not a number"},
                                         {HEAD "solve,-1,2\n", "", "'-1' is not"},
                                         {HEAD "\"solve,1,2\n", "", "quote"},
                                         {HEAD "solve,1,2\nsolve,1,2\n", "", "row 'solve' comes twice"},
                                         {"kind,cpu,CPU\nsolve,1,2\n", "", "column 'CPU' comes twice"},
                                         {HEAD "solve,inf,inf\n", "", "infinite"},
                                         {TABLE, "--durations absent.csv", "absent.csv"},
                                         {TABLE, "--csv t.csv", "would overwrite"}};
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++) {
        outcome run = simulate(bad[i][0], bad[i][1]);
        assert_exit(run, 2);
        assert_mentions(run.err, bad[i][2]);
    }
}
END_TEST

/* Twelve tasks of each kind. The core does all of one and the GPU all of the other, in 12 s. */
START_TEST(the_bound_knows_that_kinds_gain_unequally)
{
    write_scratch_file("t.csv", HEAD "x,1,2\ny,5,1\n");
    outcome run = run_shell(
        "{ echo 'digraph { node [cost=1]'; for i in $(seq 12); do echo x$i [kind=x] y$i [kind=y]; "
        "done; echo }; } >g.dot && \"$HEDDLE\" simulate g.dot --json -m cpu=1,gpu=1 --durations t.csv");
    assert_exit(run, 0);
    ck_assert_double_eq_tol(number_at(run, "lower_bound"), 12, 1e-6);
    ck_assert_double_eq_tol(number_at(run, "speedup") * number_at(run, "makespan"), 36, 1e-9);
}
END_TEST

START_TEST(no_policy_beats_the_bound_or_runs_a_task_where_it_cannot)
{
    write_scratch_file("t.csv", HEAD "potrf,0.02,inf\ntrsm,0.05,0.004\nsyrk,0.05,\ngemm,inf,0.002\n");
    outcome run = run_heddle("compare cholesky:tiles=6 -m cpu=3,gpu=2 -m h100 --durations t.csv --noise 0.5 "
                             "--estimates 0,1,none --csv r.csv");
    assert_exit(run, 0);
    ck_assert_str_eq(run.err, "");
    assert_mentions(run.out, "h100, noise 0.5, estimates none");
}
END_TEST

START_TEST(stored_models_give_the_durations)
{
    write_scratch_file("m",
                       "heddle-machine 2\nmemory host\nworker c kind=cpu flops=1G identity=\"some cpu\"\n");
    write_scratch_file(
        "g.dot", "digraph { a [kind=\"two words\", flops=\"6e6\"]; b [kind=plain, cost=9]; c [cost=1] }");
    outcome run =
        run_shell("mkdir models && cp '" SAMPLES "/../../model/version-1.txt' "
                  "models/some_cpu-7fabe2e01f7afe7f.txt && \"$HEDDLE\" model show --cache . --json");
    double expected = 3 * number_at(run, "timings.0.seconds") + number_at(run, "timings.1.seconds") + 1;
    run = run_heddle("simulate g.dot --json -m ./m --cache . --durations models");
    assert_exit(run, 0);
    ck_assert_double_eq_tol(number_at(run, "makespan"), expected, 1e-12);
    assert_mentions(run.err, "such as 'task' on 'some cpu'");
    run = run_heddle("simulate g.dot --cache . --durations models");
    assert_exit(run, 2);
    assert_mentions(run.err, "no stored model fits");
}
END_TEST

static double rate_of(const char *flags, int tile, int task, double cubes)
{
    outcome run = run_heddle("simulate cholesky:tiles=3:tile=%d --json %s", tile, flags);
    const json_t *slot = json_array_get(value_at(run, "schedule"), (size_t)task);
    return cubes * pow(tile, 3) / 1e9 /
           (json_number_value(json_object_get(slot, "end")) -
            json_number_value(json_object_get(slot, "start")));
}

START_TEST(each_kernel_has_its_own_rate_on_h100)
{
    enum { POTRF, TRSM, SYRK = 3, GEMM };
    ck_assert_double_eq_tol(rate_of("-m h100 --cpus 0", 1024, GEMM, 2), 55300, 1e-3);
    ck_assert_double_eq_tol(rate_of("-m h100 --cpus 0", 1024, TRSM, 1), 4500, 1e-3);
    ck_assert_double_eq_tol(rate_of("-m h100 --cpus 0", 1024, POTRF, 1.0 / 3), 3210, 1e-3);
    ck_assert_double_eq_tol(rate_of("-m h100 --cpus 0", 4096, SYRK, 1), 60300, 1e-3);
    ck_assert_double_eq_tol(rate_of("-m h100 --cpus 0", 724, TRSM, 1), sqrt(1160.0 * 4500), 1);
    ck_assert_double_eq_tol(rate_of("-m h100 --cuda 0", 1024, POTRF, 1.0 / 3), 28 * 0.5, 1e-6);
    ck_assert_double_eq_tol(rate_of("-m gpu=1", 1024, TRSM, 1), 1000, 1e-3);
}
END_TEST

START_TEST(a_trace_has_the_joules_of_its_result)
{
    outcome run = simulate(TABLE, "--trace t");
    double joules = 4.5 * (2 * 2 + 2 * 50) + 4 * 8 + 0.5 * 250;
    ck_assert_double_eq_tol(number_at(run, "joules"), joules, 1e-9);
    run = run_heddle("trace t --json");
    ck_assert_double_eq_tol(number_at(run, "joules"), joules, 1e-9);
    ck_assert_double_eq_tol(number_at(run, "workers.3.joules"), 4.5 * 50, 1e-9);
    assert_mentions(run_heddle("trace t").out, "energy         625 J\n");
    assert_exit(run_heddle("simulate g.dot -m classic=2 --trace t"), 0);
    ck_assert(json_is_null(value_at(run_heddle("trace t --json"), "joules")));
}
END_TEST

START_TEST(an_application_gives_the_joules_of_each_kind_of_worker)
{
    outcome run = run_heddle("run heat --size 16 --json --simulate cpu=1");
    assert_exit(run, 0);
    ck_assert_double_eq_tol(number_at(run, "joules.cpu") / number_at(run, "seconds"), 10, 1e-3);
    ck_assert(json_is_null(value_at(run, "joules.cuda")));
}
END_TEST

DEFINE_SUITE("durations", ROWS(a_table_gives_the_durations, tables),
             ONCE(a_bad_table_is_refused_with_its_line), ONCE(the_bound_knows_that_kinds_gain_unequally),
             ONCE(no_policy_beats_the_bound_or_runs_a_task_where_it_cannot),
             ONCE(stored_models_give_the_durations), ONCE(each_kernel_has_its_own_rate_on_h100),
             ONCE(a_trace_has_the_joules_of_its_result),
             ONCE(an_application_gives_the_joules_of_each_kind_of_worker))
