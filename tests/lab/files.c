/* No cost or limit in a file is dropped in silence, and `heddle graph` keeps them too. */
#include <heddle/policy.h>
#include <stdio.h>

#include "checker.h"

#define FORK(edges) "digraph { a [cost=2]; b [cost=3]; c [cost=3]; " edges " }"
#define CHAIN "digraph { node [cost=1]; edge [bytes=1048576]; a -> b -> c -> d -> e -> f }"
#define JOB(id, uses) "<job id='" id "' runtime='1'>" uses "</job>"
#define BIG(link) "<uses file='big' link='" link "' size='10485760'/>"
#define AFTER(child, parent) "<child ref='" child "'><parent ref='" parent "'/></child>"
#define SAGA(nodes, links)                                                                             \
    "{'task_graph': {'tasks': [{'name': 'a', 'cost': 8}, {'name': 'b', 'cost': 16}], 'dependencies': " \
    "[{'source': "                                                                                     \
    "'a', 'target': 'b', 'size': 12}]}, 'network': {'nodes': [" nodes "], 'edges': [" links "]}}"
#define NODE(name, speed) "{'name': '" name "', 'speed': " #speed "}"
#define LINK(a, b, speed) "{'source': '" a "', 'target': '" b "', 'speed': " #speed "}"
#define THREE NODE("x", 1) ", " NODE("y", 2) ", " NODE("z", 4)
#define UNEQUAL \
    SAGA(THREE, LINK("x", "y", 2) ", " LINK("z", "x", 3) ", " LINK("y", "z", 12) ", " LINK("x", "x", null))

/* JSON is given with single quotes. */
static void write_graph(const char *text)
{
    char copy[2048];
    ck_assert_int_lt(snprintf(copy, sizeof copy, "%s", text), sizeof copy);
    for (char *quote = copy; *text == '{' && (quote = strchr(quote, '\''));)
        *quote = '"';
    write_scratch_file("g", copy);
}

static outcome simulate(const char *text, const char *schedule, const char *flags)
{
    write_graph(text);
    write_scratch_file("s.csv", schedule ? schedule : "");
    write_scratch_file("small", "heddle-machine 1\nmemory h capacity=1.5MiB\nworker c kind=cpu flops=1G\n");
    return run_heddle("simulate g --json --policy %s %s", schedule ? "fixed:file=s.csv" : "heft", flags);
}

static const struct {
    const char *text, *schedule, *flags;
    double makespan;
    const char *warning;
} kept[] = {
    {FORK("a -> {b c} [comm=10]"), NULL, "", 8, NULL},
    {"2\n1 2 0\n2 3 1 1 7\n", "task,worker\n1,0\n2,3\n", "", 12, NULL},
    {FORK("a -> {b c} [comm=10]"), NULL, "-m cpu=2", 5, "delays do not hold on cpu=2"},
    {FORK("a -> b [Delay=10]; a -> c [data=10]"), NULL, "-m classic=2", 8, NULL},
    {FORK("a -> b [latency=10]"), NULL, "", 5, "'latency' are ignored"},
    {FORK("a -> b [label=10]"), NULL, "", 5, "'label' are ignored"},
    {FORK("a -> b [comm=1, bytes=99]"), NULL, "", 5, "'bytes' are ignored"},
    {FORK("a [cores=4]"), NULL, "", 5, NULL},
    {FORK("a [memory=4]"), NULL, "", 3, "'memory' are ignored"},
    {FORK("deadline=9"), NULL, "", 3, "'deadline' are ignored"},
    {FORK("size=\"7,7\"; a [width=2, label=A]; a -> b [comm=1, label=1, penwidth=2]"), NULL, "", 5, NULL},
    {FORK("processors=6"), "task,worker\na,5\nb,5\nc,4\n", "", 5, NULL},
    {FORK("processors=1"), NULL, "", 8, NULL},
    {"digraph { node [cost=\"1e-6\"]; a -> b [comm=\"2e-7\"] }", NULL, "", 2e-6, "delays are off"},
    {"digraph { a [size=\"2e10\"]; root -> a -> end }", NULL, "", 1, NULL},
    {"digraph { a [cost=\"2 3\"]; Entry -> a -> Exit }", NULL, "", 2, NULL},
    {"<adag><job id='a' runtime='3' cores='4'/><job id='b' runtime='3' cores='2.5'/></adag>", NULL, "", 6,
     NULL},
    {"<adag><job id='a' runtime='3' cores='4'/></adag>", NULL, "-m cpu=2", 6, "more cores than the 2"},
    {"digraph { a [cost=\"3 4\", cores=2] }", NULL, "", 3, "only one of its processors"},
    {"<adag><job id='a' runtime='3'/><job id='b' runtime='-0.2'/>" AFTER("b", "a") "</adag>", NULL, "", 3,
     "1 runtimes are negative"},
    {"<adag><job id='a' name='p' version='2'/><job id='b' name='p'/><job id='c' name='p' runtime='4'/>"
     "<executable name='p' version='1'><profile key='runtime'>1</profile></executable>"
     "<executable name='p' version='2'><profile key='runtime'>20</profile></executable></adag>",
     NULL, "-m cpu=1", 25, NULL},
    {"<adag>" JOB("a", BIG("output")) JOB("b", "") JOB("c", BIG("input")) JOB("d", "") JOB("e", BIG("input"))
         AFTER("b", "a") AFTER("c", "b") AFTER("d", "c") AFTER("e", "d") "</adag>",
     "task,worker\na,1\nb,1\nc,1\nd,1\ne,0\n", "-m classic=2", 12, NULL},
    {"<adag>" JOB("a", BIG("output")) JOB("b", BIG("input")) "</adag>", NULL, "-m classic=2", 11,
     "does not follow their writer"},
    {"{'workflow': {'specification': {'tasks': [{'id': 'a'}, {'id': 'b', 'parents': ['a']}]}}}", NULL, "", 2,
     "each takes 1 second"},
    {"{'workflow': {'specification': {'tasks': [{'id': 'a'}]}, 'execution': {'tasks': [{'id': 'a', "
     "'runtimeInSeconds': 3, 'coreCount': 2}]}}}",
     NULL, "-m cpu=1", 6, "more cores than the 1"},
    {SAGA(NODE("x", 4), ""), NULL, "", 6, NULL},
    {SAGA(NODE("x", 1) ", " NODE("y", 2), LINK("y", "x", 4)), "task,worker\na,0\nb,1\n", "", 8 + 3 + 8, NULL},
    {UNEQUAL, "task,worker\na,0\nb,2\n", "", 8 + 4 + 4, NULL},
    {UNEQUAL, "task,worker\na,2\nb,1\n", "", 2 + 1 + 8, NULL},
    {UNEQUAL, NULL, "-m cpu=2", 6, "not on cpu=2"},
    {"{'tasks': [{'name': 'a', 'cost': 2}], 'dependencies': []}", NULL, "", 2, NULL},
    {"digraph { \"#a\" [cost=1]; \" b\" [cost=1] }", "task,worker\n\"#a\",0\n\" b\",0\n", "", 2, NULL},
    {CHAIN, NULL, "--host-memory 2MiB", 6, NULL},
    {"digraph { node [cost=1]; a -> d [bytes=1000]; a -> b; b -> c [bytes=1000]; c -> d }", NULL,
     "--host-memory 1500", 4, "spill"}};

START_TEST(a_cost_counts_or_gets_a_warning)
{
    outcome run = simulate(kept[_i].text, kept[_i].schedule, kept[_i].flags);
    assert_exit(run, 0);
    ck_assert_double_eq_tol(number_at(run, "makespan"), kept[_i].makespan, 1e-9);
    if (kept[_i].warning)
        assert_mentions(run.err, kept[_i].warning);
    else
        ck_assert_str_eq(run.err, "");
}
END_TEST

static const struct {
    const char *text, *schedule, *flags, *message;
} refused[] = {
    {FORK(""), "task,worker\na,0\nb,0\nc,1\na,1\n", "", "a row too many for task 'a'"},
    {FORK(""), "task,worker\na,0\nb,0\nc,1\nghost,1\n", "", "'ghost' on line 5"},
    {FORK(""), "task,worker\na,0\nb,0\n", "", "no row for task 2, 'c'"},
    {FORK("a -> b"), "task,worker\nb,0\na,0\nc,1\n", "", "task 'a' comes after 'b'"},
    {FORK("d [cost=1]; a -> b; c -> d"), "task,worker\nb,0\nc,0\nd,1\na,1\n", "", "cannot be followed"},
    {CHAIN, NULL, "--host-memory 1KiB", "1048576 bytes, and the memory of cpu0 holds 1024"},
    {CHAIN, NULL, "-m ./small", "2097152 bytes, and the memory of c holds 1572864"},
    {"digraph { a [cost=\"inf inf\"] }", NULL, "", "'a' cannot run on any"},
    {FORK("a [cores=1.5]"), NULL, "", "the cores of task 'a'"},
    {"digraph { a [cost=1]; a -> root }", NULL, "", "'root' is missing"},
    {"digraph { processors=3; a [cost=\"1 2\"] }", NULL, "", "processors is 3"},
    {"digraph { links=\"1 2 3 1\"; a [cost=\"1 2\"] }", NULL, "", "the same both ways"},
    {"<adag><executable name='p' runtime='soon'/></adag>", NULL, "", "executable 'p', 'soon'"},
    {SAGA(THREE, LINK("x", "y", 1)), NULL, "", "no link between the nodes 'x' and 'z'"},
    {SAGA(THREE, LINK("x", "y", 1) ", " LINK("y", "x", 2)), NULL, "", "two speeds"},
    {SAGA(THREE, LINK("x", "w", 1)), NULL, "", "node 'w' is missing"},
    {SAGA(NODE("x", 0), ""), NULL, "", "speed above 0"},
    {SAGA("", ""), NULL, "", "0 nodes"}};

START_TEST(what_cannot_hold_is_refused_by_name)
{
    outcome run = simulate(refused[_i].text, refused[_i].schedule, refused[_i].flags);
    assert_exit(run, 2);
    assert_mentions(run.err, refused[_i].message);
}
END_TEST

START_TEST(every_policy_keeps_a_task_from_where_it_cannot_run_and_its_schedule_replays)
{
    write_graph("digraph { a [cost=\"2 inf 2\"]; b [cost=\"inf 3 inf\"]; c [cost=\"INF inf 1\"]; \"#d\" "
                "[cost=\"0 inf 0\"]; "
                "a -> {b c \"#d\"} [comm=1] }");
    for (int p = 0; heddle_policy_at(p); p++) {
        if (strcmp(heddle_policy_at(p)->name, "fixed") == 0)
            continue;
        char flags[64];
        snprintf(flags, sizeof flags, "--policy %s --csv s.csv", heddle_policy_at(p)->name);
        simulate_checked("g", (known_machine){0}, flags);
        ck_assert_double_eq(
            number_at(simulate_checked("g", (known_machine){0}, "--policy fixed:file=s.csv"), "makespan"), 6);
    }
}
END_TEST

START_TEST(dead_data_leaves_the_host_on_any_machine)
{
    simulate(CHAIN, NULL, _i ? "-m cpu=1 --trace t" : "-m cpu=1,gpu=1 --cuda 0 --trace t");
    ck_assert_double_eq(number_at(run_heddle("trace t --json"), "memories.0.peak"), 2 << 20);
}
END_TEST

START_TEST(a_compressed_file_is_read_whole_or_refused)
{
    static const char *const files[][2] = {{CHAIN, "simulate"},
                                           {"2\n1 2 0\n2 3 1 1 7\n", "simulate"},
                                           {"<adag>" JOB("a", "") "</adag>", "simulate"},
                                           {UNEQUAL, "simulate"},
                                           {"%%MatrixMarket matrix array real general\n1 1\n4\n", "run lu"}};
    write_graph(files[_i][0]);
    const char *key = _i < 4 ? "makespan" : "logdet";
    double plain = number_at(run_heddle("%s g --json", files[_i][1]), key);
    ck_assert_double_eq(number_at(run_shell("gzip g && \"$HEDDLE\" %s g.gz --json", files[_i][1]), key),
                        plain);
    outcome run = run_shell("head -c -3 g.gz >cut && \"$HEDDLE\" %s cut", files[_i][1]);
    assert_exit(run, 2);
    assert_mentions(run.err, "cut short");
}
END_TEST

static const struct {
    const char *source, *text, *machine;
} written[] = {{"layered:tasks=30:ccr=2", "", ""},
               {"layered:tasks=30:processors=0", "", ""},
               {"g", UNEQUAL, ""},
               {"g", SAGA(NODE("x", 4), ""), ""},
               {"g",
                "digraph { \"a\\\"\\\\b\" [cost=\"2 inf\"]; node [cost=\"inf 3\"]; \"a\\\"\\\\b\" -> "
                "\"edge\" [comm=1] }",
                ""},
               {"g", "<adag>" JOB("a", BIG("input")) JOB("b", "") AFTER("b", "a") "</adag>", "-m classic=4"},
               {"g", "digraph { a [size=\"4e10\", kind=k]; b [cost=1]; a -> b [size=9] }", "-m classic=4"}};

START_TEST(a_written_graph_has_the_same_schedule)
{
    write_graph(written[_i].text);
    outcome run = run_heddle("simulate %s %s --policy heft --json", written[_i].source, written[_i].machine);
    json_t *schedule = json_incref(value_at(run, "schedule"));
    for (int json = 0; json < 2; json++) {
        const char *name = json ? "out.json" : "out.dot";
        ck_assert_int_eq(run_heddle("graph %s -o %s", written[_i].source, name).status, 0);
        run = run_heddle("simulate %s %s --policy heft --json", name, written[_i].machine);
        ck_assert_str_eq(run.err, "");
        ck_assert_msg(json_equal(value_at(run, "schedule"), schedule), "%s gives %.900s", name, run.out);
    }
    json_decref(schedule);
}
END_TEST

START_TEST(what_a_format_cannot_hold_is_named)
{
    assert_mentions(run_heddle("graph cholesky:tiles=3").err, "several readers");
    outcome run = run_heddle("graph layered:tasks=3 --json");
    assert_mentions(run.err, "SAGA will take each task's mean");
    ck_assert_uint_eq(json_array_size(value_at(run, "task_graph.tasks")), 3);
    write_graph("<adag><job id='a\\' runtime='1'/></adag>");
    assert_mentions(run_heddle("graph g").err, "backslash");
    assert_mentions(run_heddle("graph g -o out.png").err, ".dot or .json");
    assert_mentions(run_heddle("graph g --to saga -o g").err, "overwrite the input");
}
END_TEST

DEFINE_SUITE("files", ROWS(a_cost_counts_or_gets_a_warning, kept),
             ROWS(what_cannot_hold_is_refused_by_name, refused),
             ONCE(every_policy_keeps_a_task_from_where_it_cannot_run_and_its_schedule_replays),
             TIMES(dead_data_leaves_the_host_on_any_machine, 2),
             TIMES(a_compressed_file_is_read_whole_or_refused, 5),
             ROWS(a_written_graph_has_the_same_schedule, written), ONCE(what_a_format_cannot_hold_is_named))
