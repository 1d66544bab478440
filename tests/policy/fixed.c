/* `fixed`: following a schedule, and reading one as people save it. */
#include "run_heddle.h"
#include "stage.h"

#include <stdio.h>

static const char *policy_for(const char *schedule, const char *more)
{
    static char policy[512];
    write_scratch_file("plan.csv", schedule);
    snprintf(policy, sizeof policy, "fixed:file=%s/plan.csv%s", scratch_folder(), more);
    return policy;
}

/* Whether worker 1 ran the third task and then the first, while worker 0 ran the second. */
static bool follows(const char *policy, bool labelled)
{
    static const char *const labels[] = {"a", "b, \"B\"", "c"};
    heddle_runtime *rt = open_stage(policy, "cpu=2");
    role tasks[3];
    for (int i = 0; i < 3; i++) {
        tasks[i] = (role){.seconds = {1}};
        PLAY(rt, &tasks[i], labelled ? heddle_label(labels[i]) : heddle_priority(0));
    }
    close_stage(rt);
    return tasks[0].worker == 1 && tasks[1].worker == 0 && tasks[2].worker == 1 &&
           tasks[2].start < tasks[0].start;
}

#define B "\"b, \"\"B\"\"\""
static const char *const spellings[] = {
    "task,worker,start,end\na,1,1,2\n" B ",0,0,1\nc,1,0,1\n", "task,worker\nc,1\n" B ",0\na,1",
    "\xEF\xBB\xBF# a solver's\r\n\r\n Start , WORKER,note,Task\r\n10, 1 ,x,a\r\n,,,\r\n0,0,," B
    "\r\n9.5,1.0,,\"c\"\r\n",
    "task;worker;start\ra;1;0,5\r" B ";0;0\rc;1;0,25\r",
    "task\tworker\tstart\na\t1\t1e1\nb, \"B\"\t0\t0\nc\t1\t2\n"};

START_TEST(every_spelling_gives_the_same_schedule)
{
    ck_assert(follows(policy_for(spellings[_i], ""), true));
    ck_assert(!follows("eager", true));
}
END_TEST

START_TEST(unlabelled_tasks_go_by_number_or_by_codelet)
{
    ck_assert(follows(policy_for("task,worker\n2,1\n1,0\n0,1\n", ""), false));
    ck_assert(
        follows(policy_for("serial,codelet,worker,start\n9,act,1,0\n7,act,0,0\n4,act,1,1\n", ""), false));
}
END_TEST

static const char *const mistakes[][2] = {
    {"", "empty"},
    {"{\"schedule\": []}", "JSON"},
    {"\xEF\xBB\xBF# Heddle-Schedule 2,,\r\ntask,worker\r\n", "version 2"},
    {"name,worker\na,0\n", "'task' and 'worker'"},
    {"task,worker,worker\n", "two columns"},
    {"task,worker\na,0\nb,2\n", "line 3: there is no worker 2"},
    {"task,worker\na,0.5\n", "no worker 0.5"},
    {"task,worker\na,gpu\n", "'gpu' is not a number"},
    {"task,worker,start\na,0,nan\n", "not a number"},
    {"task,worker,start\na,0,1,5\n", "more fields"},
    {"task,worker,start\n\"a\nb\",0,0\nc,0", "line 4: the start is missing"},
    {"task,worker\n\"a,0\n", "quote"}};

START_TEST(a_bad_schedule_is_refused_with_its_line)
{
    char options[1024];
    snprintf(options, sizeof options, "env=off simulate=cpu=2 policy='%s'", policy_for(mistakes[_i][0], ""));
    heddle_runtime *rt;
    assert_fails(heddle_start(&rt, options), HEDDLE_BAD_OPTION, mistakes[_i][1]);
}
END_TEST

START_TEST(an_unlisted_task_fails_by_name_unless_it_may_be_shared)
{
    heddle_runtime *rt = open_stage(policy_for("task,worker\na,0\n", _i ? ":unlisted=share" : ""), "cpu=2");
    role task = {.seconds = {1}};
    PLAY(rt, &task, heddle_label("a"));
    HEDDLE_SUBMIT(rt, &act, heddle_pointer(&task), heddle_label("stranger"));
    if (_i)
        assert_ok(heddle_stop(rt));
    else
        assert_fails(heddle_stop(rt), HEDDLE_POLICY_FAULT, "stranger");
}
END_TEST

START_TEST(an_order_against_the_dependencies_yields_to_them)
{
    heddle_runtime *rt = open_stage(policy_for("task,worker\nabsent,1\nb,1\na,1\n", ""), "cpu=2");
    role a = {.seconds = {1}}, b = a;
    heddle_task first;
    PLAY(rt, &a, heddle_label("a"), heddle_handle(&first));
    PLAY(rt, &b, heddle_label("b"), heddle_after(first));
    ck_assert_double_eq(close_stage(rt), 2);
    ck_assert(a.worker == 1 && b.worker == 1);
}
END_TEST

START_TEST(the_papers_makespans_come_out_and_replay)
{
    static const struct {
        const char *graph, *policy;
        double makespan;
    } papers[] = {{"graphs/heft-paper.dot", "heft", 80},
                  {"graphs/heft-paper.dot", "cpop", 86},
                  {"graphs/peft-paper.dot", "peft", 122}};
    const char *graph = shared_file(papers[_i].graph);
    if (!graph)
        return;
    outcome planned = run_heddle("simulate '%s' --policy %s --csv plan.csv --json", graph, papers[_i].policy);
    ck_assert_double_eq_tol(number_at(planned, "makespan"), papers[_i].makespan, 1e-9);
    outcome replayed = run_heddle("simulate '%s' --policy fixed:file=plan.csv --json", graph);
    ck_assert_double_eq_tol(number_at(replayed, "makespan"), papers[_i].makespan, 1e-9);
}
END_TEST

START_TEST(the_sample_of_version_1_is_followed)
{
    outcome run = run_heddle("simulate cholesky:tiles=3 --machine cpu=2 --json "
                             "--policy 'fixed:file=" SOURCES "/tests/policy/version-1.csv'");
    assert_exit(run, 0);
    static const char workers[] = "0011011000"; /* in submission order */
    for (size_t i = 0; i < sizeof workers - 1; i++) {
        json_t *row = json_array_get(value_at(run, "schedule"), i);
        ck_assert_int_eq(json_integer_value(json_object_get(row, "worker")), workers[i] - '0');
    }
    /* Worker 1 has its last two the other way round. */
    ck_assert_double_lt(number_at(run, "schedule.6.start"), number_at(run, "schedule.5.start"));
}
END_TEST

#define LIVE_RUN "run %s --size 256 --tile 32 --cpus 3 --cuda 0 --opencl 0"

START_TEST(a_traced_run_replays)
{
    const char *application = _i ? "cg" : "cholesky";
    ck_assert_int_eq(run_heddle(LIVE_RUN " --policy random --trace first.trace", application).status, 0);
    ck_assert_int_eq(run_heddle("trace first.trace --to csv -o plan.csv").status, 0);
    outcome replayed =
        run_heddle(LIVE_RUN " --policy fixed:file=plan.csv%s", application, _i ? ":unlisted=share" : "");
    assert_exit(replayed, 0);
}
END_TEST

DEFINE_SUITE("fixed", TIMES(every_spelling_gives_the_same_schedule, sizeof spellings / sizeof *spellings),
             ONCE(the_sample_of_version_1_is_followed), ONCE(unlabelled_tasks_go_by_number_or_by_codelet),
             TIMES(a_bad_schedule_is_refused_with_its_line, sizeof mistakes / sizeof *mistakes),
             TIMES(an_unlisted_task_fails_by_name_unless_it_may_be_shared, 2),
             ONCE(an_order_against_the_dependencies_yields_to_them),
             TIMES(the_papers_makespans_come_out_and_replay, 3), TIMES(a_traced_run_replays, 2))
