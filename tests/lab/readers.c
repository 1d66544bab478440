/* The readers and generators. */
#include <math.h>
#include <stdlib.h>

#include "checker.h"

/* Each task as "name=cost", then its predecessors, then the sizes of what it reads. */
static const char *spell(const graph *g)
{
    static char text[1024];
    FILE *out = fmemopen(text, sizeof text, "w");
    text[0] = 0;
    for (size_t i = 0; i < g->order_count; i++) {
        const graph_task *t = &g->tasks.at[g->order[i]];
        fprintf(out, "%s%s=%g", i ? " " : "", graph_name(g, g->order[i]), t->seconds + t->flops);
        for (uint32_t e = t->first_edge; e < t[1].first_edge; e++)
            fprintf(out, "<%s", graph_name(g, g->edges.at[e].from));
        for (uint32_t u = t->first_use; u < t[1].first_use; u++)
            if (g->uses.at[u].reads)
                fprintf(out, "+%zu", (size_t)g->data.at[g->uses.at[u].datum].bytes);
    }
    fclose(out);
    return text;
}

#define USES(file, link, size) "<uses file='" file "' link='" link "' size='" size "'/>"
#define WORKFLOW(tasks, rest) "{\"workflow\": {\"specification\": {\"tasks\": [" tasks "]" rest "}}"
#define RUNS(list) "}, \"execution\": {\"tasks\": [" list "]}"

static const struct {
    const char *text, *graph, *warning;
} good[] = {
    {"digraph { b [cost=2]; a [cost=1.5]; a -> b [comm=2] }", "a=1.5 b=2<a+2097152", NULL},
    {"\xef\xbb\xbf// c\r\nDiGraph G {\r\n1 [Size=\"1e3\"]\r\n1 -> 2 [size =\"8\"]\r\n2 [size=5]\r\n}",
     "1=1000 2=5<1+8", NULL},
    {"digraph { node [size=1]; a -> b [size=3]; a -> c; a -> b [size=9] }", "a=1 b=1<a+9 c=1<a", "repeat"},
    {"digraph { node [Weight=4]; a -> b [size=-7] }", "a=4 b=4<a", "1 sizes are negative"},
    {"digraph { a -> b }", "a=1 b=1<a", "each takes 1 second"},
    {"digraph { }", "", NULL},
    {"2\n0 0 0\n1 4 1 0\n2 3 1 1\n3 0 1 2\n# end", "1=4 2=3<1", NULL},
    {"\xef\xbb\xbf# top\r\n  2 16 random\r\n\r\n0\t0\t0\r\n1 4 1 0\r\n2 3 1 1 # c\r\n3 0 1 2", "1=4 2=3<1",
     NULL},
    {"4\n0 0 0\n1 4 1 0\n2 3 1 1\n3 0 1 2\n", "1=4 2=3<1", "includes the dummy"},
    {"2\n1 4 0\n2 3 1 1\n", "1=4 2=3<1", NULL},
    {"1\n0 0 0\n1 4 1 0\n2 3 1 1\n3 0 1 2\n", "1=4 2=3<1", "all are taken"},
    {"2\n0 0 0\n1 4 1\n 0 0\n2 3 2\n 0 0\n 1 1\n3 0 1\n 2 0\n", "1=4 2=3<1+1048576", NULL},
    {"2\n0 0 0\n1 4 1 0 0\n2 3 2 0 0 1 1\n3 0 1 2 0\n", "1=4 2=3<1+1048576", NULL},
    {"<adag jobCount='9'><child ref='b'><parent ref='a'/></child><job id='b' runtime='2'>" USES("f", "input",
                                                                                                "6")
         USES("in", "input", "5") "</job><job id='a' runtime='1'>" USES("f", "output", "7") "</job></adag>",
     "a=1 b=2<a+7+5", "jobCount is 9"},
    {"<adag><job id='a' runtime='1'>" USES("log", "output", "3") "</job><job id='b' runtime='1'>" USES(
         "log", "output", "4") "</job><job id='c' runtime='1'>" USES("log", "input", "4")
         USES("big", "input", "-99") "</job><child ref='c'><parent ref='a'/><parent ref='b'/></child></adag>",
     "a=1 b=1 c=1<a<b+3+4+0", "1 sizes"},
    {"\n<?xml version='1.0'?><p:adag xmlns:p='x'><p:job id='a'><p:profile key='runtime'>\n "
     "2.5\n</p:profile></p:job></p:adag>",
     "a=2.5", NULL},
    {WORKFLOW(
         "{\"id\": \"a\", \"children\": [\"b\"], \"outputFiles\": [\"f\"]}, {\"id\": \"b\", \"inputFiles\": "
         "[\"f\"]}",
         ", \"files\": [{\"id\": \"f\", \"sizeInBytes\": 12}]" RUNS(
             "{\"id\": \"b\", \"runtimeInSeconds\": 2}, {\"id\": \"a\", \"runtimeInSeconds\": \"1.5\"}")),
     "a=1.5 b=2<a+12", NULL},
    {"{\"workflow\": {\"jobs\": [{\"name\": \"a\", \"id\": \"1\", \"runtime\": 1, \"files\": [{\"name\": "
     "\"f\", \"link\": "
     "\"output\", \"size\": 3}]}, {\"name\": \"b\", \"id\": \"2\", \"runtime\": 2, \"parents\": [\"a\"], "
     "\"files\": "
     "[{\"name\": \"f\", \"link\": \"input\", \"size\": 3}]}]}}",
     "a=1 b=2<a+3", NULL}};

START_TEST(a_file_gives_its_graph_and_warns_of_repairs)
{
    graph g;
    write_scratch_file("g", good[_i].text);
    assert_ok(load_graph(&g, "g"));
    ck_assert_str_eq(spell(&g), good[_i].graph);
    graph_free(&g);
    outcome run = simulate_checked("g", (known_machine){.cpus = 2, .classic = true}, "--policy eager");
    if (good[_i].warning)
        assert_mentions(run.err, good[_i].warning);
    else
        ck_assert_str_eq(run.err, "");
}
END_TEST

static const struct {
    const char *text, *message;
} bad[] = {
    {"", "holds no graph"},
    {"hello", "no other known format"},
    {"digraph { a [cost=1", "syntax error"},
    {"digraph { a [cost=1] } digraph { b [cost=1] }", "2 graphs"},
    {"graph { a -- b }", "no direction"},
    {"digraph { node [cost=1]; s -> a -> b -> c -> a }", "cycle: a -> b -> c -> a"},
    {"digraph { a [cost=1]; a -> a }", "cycle: a -> a"},
    {"digraph { a [cost=1]; a -> ghost }", "'ghost' is missing"},
    {"digraph { a [cost=-1] }", "'a' has a negative duration"},
    {"digraph { a [cost=\"1 -2\"] }", "'a' has a negative duration"},
    {"digraph { a [cost=inf] }", "past the limit"},
    {"digraph { a [cost=nan] }", "'a'"},
    {"digraph { a [cost=\"1,5\"] }", "one number or two"},
    {"digraph { a [cost=\"1 2\"]; b [cost=3] }", "'b' has 1 costs"},
    {"digraph { node [cost=1]; a -> b [comm=-3] }", "'a' to 'b' has a negative"},
    {"digraph { \"caf\xe9\" [cost=1] }", "not UTF-8"},
    {"2\n0 0 0\n1 4 1 2\n2 3 1 1\n3 0 1 2\n", "cycle: 1 -> 2 -> 1"},
    {"2\n0 0 0\n1 4 1 9\n2 3 1 1\n3 0 1 2\n", "'9' is missing"},
    {"6\n0 0 0\n1 4 1 0\n", "'2' is missing"},
    {"1\n0 0 0\n1 -4 1 0\n2 0 1 1\n", "'1' has a negative duration"},
    {"2\n0 0 0\n1 4 1 0\n1 4 1 0\n", "'1' is defined twice"},
    {"2\n0 0 0\n1 4 2 0\n", "line 3"},
    {"2\n0 0 0\n1 4 99999999999\n", "predecessor 1 of task '1'"},
    {"2\n0 0 0\n1 4,5 1 0\n", "'4,5' is not a number"},
    {"16000001\n", "past the limit of 16000000"},
    {"<html/>", "<adag>"},
    {"<adag>\n<job id='a' runtime='1'>", "line 2"},
    {"<adag jobCount='99999999'/>", "past the limit"},
    {"<adag><job id='a'/></adag>", "'a' has no runtime"},
    {"<adag><job id='a' runtime='1'/><child ref='a'><parent ref='z'/></child></adag>", "'z' is missing"},
    {"{\"tasks\": []}", "not WfFormat"},
    {"{\n\"workflow\": ", "line 2"},
    {WORKFLOW("{\"id\": \"a\"}", RUNS("{\"id\": \"a\"}")), "'a' has no number"},
    {WORKFLOW("{\"id\": \"a\", \"parents\": [\"z\"]}", RUNS("{\"id\": \"a\", \"runtimeInSeconds\": 1}")),
     "'z' is missing"}};

START_TEST(a_bad_file_is_refused_with_its_cause)
{
    write_scratch_file("g", bad[_i].text);
    outcome run = run_heddle("simulate g");
    assert_exit(run, 2);
    assert_mentions(run.err, bad[_i].message);
}
END_TEST

static const struct {
    const char *source;
    size_t tasks, edges;
} generated[] = {{"cholesky:tiles=4", 20, 30},
                 {"LU:tiles=3", 14, 21},
                 {"forkjoin:width=3,steps=2", 9, 12},
                 {"stencil:width=4:steps=3", 12, 20},
                 {"stencil:width=2:height=2:steps=2", 8, 12},
                 {"layered:tasks=1", 1, 0}};

START_TEST(generators_give_the_textbook_counts)
{
    graph g;
    assert_ok(load_graph(&g, generated[_i].source));
    ck_assert_uint_eq(g.task_count, generated[_i].tasks);
    ck_assert_uint_eq(g.edge_count, generated[_i].edges);
    graph_free(&g);
}
END_TEST

START_TEST(factorisations_have_the_textbook_flops)
{
    graph g;
    assert_ok(load_graph(&g, _i ? "lu:tiles=7:tile=30" : "cholesky:tiles=7:tile=30"));
    double flops = 0;
    for (size_t task = 0; task < g.task_count; task++)
        flops += g.tasks.at[task].flops;
    ck_assert_double_eq_tol(flops, (_i + 1) * pow(210, 3) / 3, 1e-3);
    graph_free(&g);
}
END_TEST

START_TEST(layered_graphs_follow_their_parameters)
{
    graph g, other;
    assert_ok(load_graph(&g, "layered:tasks=10000:ccr=5:beta=1:processors=3:degree=4:cost=10"));
    double cost = 0, delay = 0, widest = 0;
    for (size_t i = 0; i < g.costs.count; i++) {
        cost += g.costs.at[i] / (double)g.costs.count;
        widest = fmax(widest, g.costs.at[i] / g.costs.at[i / 3 * 3]);
    }
    for (size_t e = 0; e < g.edge_count; e++)
        delay += (double)g.edges.at[e].bytes / GRAPH_BYTES_PER_DELAY / (double)g.edge_count;
    ck_assert_double_eq_tol(cost, 10, 0.3);
    ck_assert_double_eq_tol(delay / cost, 5, 0.3);
    ck_assert_double_eq_tol((double)g.edge_count / 10000, 4, 0.3);
    ck_assert(widest > 2.5 && widest <= 3);
    assert_ok(load_graph(&other, "layered:tasks=10000:ccr=5:beta=1:processors=3:degree=4:cost=10:seed=2"));
    ck_assert(g.seeded && !other.seeded && g.costs.at[0] != other.costs.at[0]);
    graph_free(&g);
    graph_free(&other);
}
END_TEST

START_TEST(a_bad_description_is_refused)
{
    static const char *const cases[][2] = {{"lu:ccr=1", "lu:tiles=8"},
                                           {"lu:tiles=2.5", "whole number"},
                                           {"layered:tasks", "tasks needs"},
                                           {"layered:tasks=16000001", "past the limit"},
                                           {"stencil:width=1e9:steps=1e9", "past the limit"},
                                           {"forkjoin:width=1e12", "past the limit"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        graph g;
        assert_fails(load_graph(&g, cases[i][0]), HEDDLE_BAD_ARGUMENT, cases[i][1]);
        graph_free(&g);
    }
}
END_TEST

START_TEST(a_long_chain_in_reverse_needs_no_deep_stack)
{
    outcome made =
        run_shell("(echo 200000; seq 199999 | awk '{print $1, 1, 1, $1 + 1}'; echo 200000 1 0) > g");
    assert_exit(made, 0);
    graph g;
    assert_ok(load_graph(&g, "g"));
    ck_assert_str_eq(graph_name(&g, g.order[0]), "200000");
    ck_assert_uint_eq(g.edge_count, 199999);
    graph_free(&g);
}
END_TEST

DEFINE_SUITE("readers", ROWS(a_file_gives_its_graph_and_warns_of_repairs, good),
             ROWS(a_bad_file_is_refused_with_its_cause, bad),
             ROWS(generators_give_the_textbook_counts, generated),
             TIMES(factorisations_have_the_textbook_flops, 2), ONCE(layered_graphs_follow_their_parameters),
             ONCE(a_bad_description_is_refused), ONCE(a_long_chain_in_reverse_needs_no_deep_stack))
