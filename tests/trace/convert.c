/* `heddle trace` on traces whose figures are known, with other programs as the judges of their formats. */
#include "run_heddle.h"
#include "story.h"

#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static void write_story(void)
{
    ck_assert_int_eq(chdir(scratch_folder()), 0);
    story_write("story");
}

static bool has_program(const char *name)
{
    bool found = run_shell("command -v %s", name).status == 0;
    if (!found)
        skip_without(name, "it is not installed");
    return found;
}

#define assert_figure(run, path, expected) ck_assert_double_eq_tol(number_at(run, path), expected, 1e-8)

START_TEST(the_summary_has_the_known_figures)
{
    outcome run = run_heddle("trace story --json");
    assert_exit(run, 0);
    static const struct {
        const char *path;
        double value;
    } figures[] = {{"task_count", 5},
                   {"internal_tasks", 1},
                   {"edge_count", 6},
                   {"makespan", 10},
                   {"work", 8},
                   {"critical_path", 6},
                   {"critical_tasks", 3},
                   {"outcomes.failed", 1},
                   {"outcomes.skipped", 1},
                   {"policy_seconds", 0.5},
                   {"issued_early", 1},
                   {"bytes_moved", 3072},
                   {"waits.transfer", 1.75},
                   {"workers.0.busy", 4},
                   {"workers.0.idle.no_work_left", 5},
                   {"workers.1.idle.transfer", 1},
                   {"workers.2.busy", 3},
                   {"workers.2.idle.dependencies", 3},
                   {"workers.2.idle.policy", 0.5},
                   {"workers.2.idle.queue", 0.25},
                   {"workers.2.idle.memory", 0.25},
                   {"workers.2.idle.transfer", 0.75},
                   {"workers.2.idle.launch", 0.25},
                   {"codelets.0.prediction_error", 0.5},
                   {"codelets.2.gflops", 2},
                   {"links.0.busy", 0.75},
                   {"links.0.demanded", 1},
                   {"memories.1.peak", 3072},
                   {"memories.1.evicted_bytes", 4096}};
    for (size_t i = 0; i < sizeof figures / sizeof *figures; i++)
        assert_figure(run, figures[i].path, figures[i].value);
    ck_assert(json_is_false(value_at(run, "cut")));

    run = run_heddle("trace story");
    assert_mentions(run.out, "critical path  6.000 s over 3 tasks, 60.0% of the makespan");
    assert_mentions(run.out, "failed         join #4 the end");
}
END_TEST

START_TEST(a_cut_is_flagged_and_the_unfinished_are_named)
{
    hd_trace *trace = story_open("stuck", true);
    hd_trace_submitted(trace, &(hd_trace_submission){.task = 1, .codelet = "hang", .label = HOSTILE_LABEL});
    assert_ok(hd_trace_close(trace));
    outcome run = run_shell("truncate -s -2 stuck && \"$HEDDLE\" trace stuck --json");
    assert_exit(run, 0);
    assert_mentions(run.err, "'stuck' is cut off");
    ck_assert(json_is_true(value_at(run, "cut")));
    assert_figure(run, "outcomes.unfinished", 1);
    ck_assert_str_eq(text_at(run, "troubles.0.label"), HOSTILE_LABEL);

    run = run_shell("truncate -s -30 story && for to in html perfetto paje csv dot; do "
                    "\"$HEDDLE\" trace story --to $to -o out || exit; done");
    assert_exit(run, 0);
}
END_TEST

/* The sanitizers keep freed memory and are slow, so they get a trace that only just leaves the caches. */
START_TEST(ten_million_tasks_take_bounded_memory)
{
    uint64_t tasks = SANITIZED ? 200000 : 10000000;
    story_write_chains("long", tasks);
    struct rusage writer;
    ck_assert(getrusage(RUSAGE_SELF, &writer) == 0 && (SANITIZED || writer.ru_maxrss < 100L * 1024));
    struct stat file;
    ck_assert(!stat("long", &file) && (uint64_t)file.st_size < 40 * tasks);
    outcome run = run_heddle("trace long --json");
    assert_exit(run, 0);
    assert_figure(run, "task_count", (double)tasks);
    assert_figure(run, "critical_tasks", (double)tasks / 2);
    ck_assert_double_eq_tol(number_at(run, "critical_path"), (double)tasks / 2e6, 1e-6);
    ck_assert_double_eq_tol(number_at(run, "workers.1.busy"), (double)tasks / 2e6, 1e-6);
    ck_assert(SANITIZED || run.peak_kib < 100L * 1024);

    run = run_shell("TMPDIR=absent \"$HEDDLE\" trace long");
    ck_assert_int_ne(run.status, 0);
    assert_mentions(run.err, "temporary file in absent");
}
END_TEST

START_TEST(csv_holds_each_table)
{
    outcome run = run_heddle("trace story --to csv");
    assert_mentions(run.out, "rank,serial,codelet,label,outcome,worker,worker_name,");
    assert_mentions(run.out, "\n0,3,right,\"'=1+1,\"\"q\"\" </script>");
    assert_mentions(run.out,
                    ",done,2,gpu,cuda,1,0.000000000,3.000000000,3.500000000,3.750000000,4.000000000,"
                    "4.750000000,5.000000000,8.000000000,8.000000000,3,worker 2,-1.5,0.500000000,1,1,-2,"
                    "6000000000,3072,1,0,0,1,1,\n");
    assert_mentions(run.out, ",2 3,1,\n");
    ck_assert_str_eq(run_heddle("trace story --to csv --table copies").out,
                     "rank,start,from,bytes,datum,to,end,demanded\n"
                     "0,4.000000000,host,1024,A<1>,gpu,4.750000000,1\n"
                     "0,8.000000000,gpu,2048,datum 8,host,9.000000000,0\n");
    assert_mentions(run_heddle("trace story --to csv --table evictions").out,
                    "\n0,3.750000000,gpu,4096,datum 9\n");
    assert_mentions(run_heddle("trace story --to csv --table memory").out, "\n0,9.000000000,gpu,1024\n");
    ck_assert_str_eq(
        run_shell("\"$HEDDLE\" trace story --to csv --from 8500ms --until 9.5 | cut -d, -f3").out,
        "codelet\njoin\n");
}
END_TEST

static json_t *event_like(json_t *trace, const char *phase, const char *name, int *count)
{
    json_t *events = json_object_get(trace, "traceEvents"), *found = NULL;
    *count = 0;
    for (size_t i = 0; i < json_array_size(events); i++) {
        const char *its_phase, *its_name;
        ck_assert(!json_unpack(json_array_get(events, i), "{ss ss}", "ph", &its_phase, "name", &its_name));
        if (!strcmp(its_phase, phase) && !strcmp(its_name, name)) {
            found = json_array_get(events, i);
            ++*count;
        }
    }
    return found;
}

START_TEST(perfetto_has_slices_flows_and_counters)
{
    outcome run = run_heddle("trace story --to perfetto");
    int count;
    double start, length;
    const char *label;
    ck_assert(!json_unpack(event_like(run.json, "X", "right", &count), "{sF sF s{ss}}", "ts", &start, "dur",
                           &length, "args", "label", &label));
    ck_assert(start == 5e6 && length == 3e6);
    ck_assert_str_eq(label, HOSTILE_LABEL);
    ck_assert(event_like(run.json, "s", "dependency", &count) && count == 4);
    ck_assert(event_like(run.json, "f", "dependency", &count) && count == 4);
    ck_assert(event_like(run.json, "C", "gpu", &count) && count == 2);
    ck_assert(event_like(run.json, "X", "A<1>", &count) && event_like(run.json, "i", "eviction", &count));
}
END_TEST

START_TEST(pj_dump_reads_paje)
{
    if (!has_program("pj_dump"))
        return;
    outcome run = run_shell("\"$HEDDLE\" trace story -o story.paje && pj_dump -u story.paje");
    assert_exit(run, 0);
    assert_mentions(run.out,
                    "State, gpu lane 1, Task, 5.000000, 8.000000, 3.000000, 0.000000, right, 3, =1+1");
    assert_mentions(run.out, "State, cpu0, Task, 3.000000, 5.000000, 2.000000, 0.000000, left");
    assert_mentions(run.out, "State, host to gpu, Copy, 4.000000, 4.750000, 0.750000, 0.000000, demanded");
    assert_mentions(run.out, "Variable, gpu, Used, 4.000000, 9.000000, 5.000000, 3072.0");
    assert_mentions(run.out, "Event, gpu, Eviction, 3.750000, datum 9");

    story_write_ranks("ranks", 0);
    run = run_shell("\"$HEDDLE\" trace ranks --to paje | pj_dump");
    assert_exit(run, 0);
    assert_mentions(run.out, "Message, 2.000000, 3.000000, 1.000000, message, rank 0, rank 1");
}
END_TEST

START_TEST(graphviz_reads_dot)
{
    if (!has_program("dot"))
        return;
    outcome run = run_shell("\"$HEDDLE\" trace story --to dot | dot -Tjson");
    assert_exit(run, 0);
    ck_assert_str_eq(run.err, "");
    ck_assert(json_array_size(value_at(run, "objects")) == 6 && json_array_size(value_at(run, "edges")) == 6);
    ck_assert_str_eq(text_at(run, "objects.2.color"), "red");
    assert_mentions(run.out, "\\\\N &amp; #"); /* as it is drawn, inside JSON */
}
END_TEST

/* With rank 1's clock 2.5 s behind, the message would arrive at 0.5, before it was sent at 2. */
START_TEST(ranks_merge_on_one_clock)
{
    story_write_ranks("run", _i ? 2.5 : 0);
    outcome run = run_heddle("trace run --json");
    assert_exit(run, 0);
    assert_figure(run, "ranks.1.clock_shift", _i ? 1.5 : 0);
    assert_figure(run, "messages.count", 1);
    assert_figure(run, "messages.bytes", 1024);
    assert_figure(run, "critical_path", _i ? 6 : 7);
    assert_figure(run, "workers.4.busy", 4);
    assert_figure(run_heddle("trace run.rank1 run --json"), "critical_path", _i ? 6 : 7);
    assert_mentions(run_heddle("trace run --to dot").out, "r0_t2 -> r1_t1 [bytes=1024, style=dashed");
    assert_mentions(run_heddle("trace run --to csv --table messages").out, "\n0,2,1,1,2.000000000,");
    int count;
    ck_assert_ptr_nonnull(event_like(run_heddle("trace run --to perfetto").json, "f", "message", &count));

    run = run_shell("rm run.rank1 && \"$HEDDLE\" trace run --json");
    assert_mentions(run.err, "'run.rank1' is missing");
    assert_figure(run, "messages.unmatched", 1);
}
END_TEST

START_TEST(a_batch_shares_its_time_and_children_get_a_track)
{
    hd_trace *trace = story_open("mixed", true);
    for (uint64_t task = 1; task <= 6; task++)
        hd_trace_submitted(trace,
                           &(hd_trace_submission){.task = task, .parent = task == 6 ? 5 : 0, .codelet = "f"});
    for (uint64_t task = 1; task <= 4; task++)
        hd_trace_ran(
            trace, 2,
            &(hd_trace_run){.task = task, .worker = 2, .batch = 4, .predicted = 2, .start = 1, .end = 3});
    hd_trace_ran(trace, 0, &(hd_trace_run){.task = 6, .start = 2, .end = 3});
    hd_trace_ran(trace, 0, &(hd_trace_run){.task = 5, .start = 1, .end = 4});
    assert_ok(hd_trace_close(trace));
    outcome run = run_heddle("trace mixed --json");
    assert_figure(run, "workers.0.busy", 3);
    assert_figure(run, "workers.2.busy", 2);
    assert_figure(run, "codelets.1.max", 0.5);
    assert_figure(run, "codelets.1.prediction_error", 0);
    assert_figure(run, "critical_path", 3);
    run = run_heddle("trace mixed --to perfetto");
    assert_mentions(run.out, "\"cpu0 (2)\"");
    ck_assert_ptr_null(strstr(run.out, "lane 0 (2)"));
}
END_TEST

START_TEST(bad_requests_are_refused_and_harm_nothing)
{
    static const char *const cases[][2] = {{"", "name a trace file"},
                                           {"absent", "No such file"},
                                           {"kept", "not a Heddle trace"},
                                           {"absent --to csv -o kept", "No such file"},
                                           {"story --to pdf", "unknown format 'pdf'"},
                                           {"story -o kept", "say what 'kept' should hold"},
                                           {"story --to csv -o ./story", "would overwrite the input"},
                                           {"story --to csv -o absent/x", "cannot write 'absent/x'"},
                                           {"story --to csv --json", "give -o FILE"},
                                           {"story --to csv --table x", "unknown table 'x'"},
                                           {"story --to dot --table copies", "goes with --to csv"},
                                           {"story --to csv --from soon", "not 'soon'"},
                                           {"story --to csv --from 3 --until 2", "must be before"},
                                           {"story --to csv --from 11", "past the end"}};
    write_scratch_file("kept", "precious");
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        outcome run = run_heddle("trace %s", cases[i][0]);
        assert_exit(run, 2);
        assert_mentions(run.err, cases[i][1]);
    }
    ck_assert_str_eq(run_shell("cat kept").out, "precious");
    outcome run = run_heddle("trace story --to html -o /dev/full");
    assert_exit(run, 1);
    assert_mentions(run.err, "No space left");
}
END_TEST

Suite *make_suite(void)
{
    TCase *tests = tcase_create("convert"), *large = tcase_create("large");
    tcase_add_checked_fixture(tests, write_story, NULL);
    tcase_add_test(tests, the_summary_has_the_known_figures);
    tcase_add_test(tests, a_cut_is_flagged_and_the_unfinished_are_named);
    tcase_add_test(tests, csv_holds_each_table);
    tcase_add_test(tests, perfetto_has_slices_flows_and_counters);
    tcase_add_test(tests, pj_dump_reads_paje);
    tcase_add_test(tests, graphviz_reads_dot);
    tcase_add_loop_test(tests, ranks_merge_on_one_clock, 0, 2);
    tcase_add_test(tests, a_batch_shares_its_time_and_children_get_a_track);
    tcase_add_test(tests, bad_requests_are_refused_and_harm_nothing);
    tcase_add_checked_fixture(large, write_story, NULL);
    tcase_add_test(large, ten_million_tasks_take_bounded_memory);
    Suite *suite = suite_create("heddle trace");
    suite_add_tcase(suite, tests);
    suite_add_tcase(suite, large);
    return suite;
}
