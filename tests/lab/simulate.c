/* heddle simulate, as a user runs it. Every schedule goes through the checker. */
#include <heddle/policy.h>
#include <math.h>
#include <stdio.h>

#include "checker.h"

static const known_machine one = {.cpus = 1}, four = {.cpus = 4}, many = {.cpus = 64},
                           mixed = {.cpus = 3, .gpus = 2};

static const struct {
    const char *file, *flags;
    double makespan;
} papers[] = {{"graphs/heft-paper.dot", "--policy heft", 80},
              {"graphs/heft-paper.dot", "--policy cpop", 86},
              {"graphs/peft-paper.dot", "--policy peft", 122}};

START_TEST(the_papers_makespans_come_out)
{
    const char *path = shared_file(papers[_i].file);
    if (!path)
        return;
    outcome run = simulate_checked(path, four, papers[_i].flags);
    ck_assert_double_eq(number_at(run, "makespan"), papers[_i].makespan);
    ck_assert_double_eq(number_at(run, "task_count"), 10);
    ck_assert_double_eq(number_at(run, "edge_count"), 15);
}
END_TEST

static const struct {
    const char *file;
    double tasks, edges, work, critical_path;
} known[] = {{"graphs/srasearch.json", 22, 30, 16260.481, 3011.610},
             {"graphs/bacass.json", 11, 14, 3961.870, 2150},
             {"graphs/Montage_25.xml", 25, 45, 227.750, 46.510},
             {"graphs/CyberShake_30.xml", 30, 52, 760.530, 221.840},
             {"graphs/small.stg", 6, 6, 21, 12},
             {"graphs/daggen.dot", 4, 4, 42949672960 / 20e9, 41875931136 / 20e9}};

START_TEST(one_cpu_takes_the_work_and_many_the_critical_path)
{
    static const char *const flags[] = {"", "--policy eager", "--policy heft", "--policy dmda"};
    const char *path = shared_file(known[_i].file);
    for (size_t f = 0; path && f < sizeof flags / sizeof *flags; f++) {
        outcome run = simulate_checked(path, one, flags[f]);
        ck_assert_double_eq(number_at(run, "task_count"), known[_i].tasks);
        ck_assert_double_eq(number_at(run, "edge_count"), known[_i].edges);
        ck_assert_double_eq_tol(number_at(run, "makespan"), known[_i].work, 1e-6);
        ck_assert_double_eq_tol(number_at(run, "lower_bound"), known[_i].work, 1e-6);
        run = simulate_checked(path, many, flags[f]);
        ck_assert_double_eq_tol(number_at(run, "makespan"), known[_i].critical_path, 1e-6);
        ck_assert_double_eq_tol(number_at(run, "lower_bound"), known[_i].critical_path, 1e-6);
    }
}
END_TEST

/* The checker also holds each lower bound against its makespan, with noise and without. */
START_TEST(every_policy_gives_legal_schedules_above_the_bound)
{
    static const char *const graphs[] = {"layered:tasks=60:ccr=2:jump=2",
                                         "layered:tasks=40:processors=0",
                                         "forkjoin:width=9:steps=2",
                                         "stencil:width=3:height=3:steps=4",
                                         "cholesky:tiles=6",
                                         "lu:tiles=4"};
    for (int p = 0; heddle_policy_at(p); p++) {
        if (strcmp(heddle_policy_at(p)->name, "fixed") == 0)
            continue;
        known_machine machine = (p + _i) % 3 ? mixed : (known_machine){.cpus = 3, .classic = true};
        machine.noisy = (p + _i) % 2;
        char flags[96];
        snprintf(flags, sizeof flags, "--policy %s --noise %s --device-memory %s", heddle_policy_at(p)->name,
                 machine.noisy ? "0.5" : "0", _i >= 4 && p % 4 == 0 ? "40MiB" : "all");
        simulate_checked(graphs[_i], machine, flags);
    }
}
END_TEST

START_TEST(rounding_never_lifts_the_bound_over_the_makespan)
{
    write_scratch_file("tenths.dot",
                       "digraph { node [cost=0.1]; a b c d e f g h i; j [cost=0.7]; k [cost=0.3] }");
    ck_assert_double_eq_tol(number_at(simulate_checked("tenths.dot", one, "--policy ws"), "lower_bound"), 1.9,
                            1e-12);
    ck_assert_double_eq_tol(number_at(simulate_checked("tenths.dot", one, "--policy heft"), "lower_bound"),
                            1.9, 1e-12);
    /* Ten tenths add up to just under 1, and their flops to exactly that. */
    write_scratch_file("ten.dot", "digraph { node [cost=0.1]; a b c d e f g h i j }");
    ck_assert_double_lt(number_at(simulate_checked("ten.dot", one, "--policy eager"), "lower_bound"), 1);
}
END_TEST

START_TEST(the_checker_finds_each_kind_of_fault)
{
    static const struct {
        const char *b, *c, *figures, *fault;
    } cases[] = {{"1, 5, 7", "0, 2, 3", "7, 4", NULL},          {"1, 4, 6", "0, 2, 3", "6, 4", "arrived"},
                 {"1, 1, 3", "0, 2, 3", "3, 3", "predecessor"}, {"0, 2, 4", "0, 3, 4", "4, 4", "overlap"},
                 {"0, 2, 3", "1, 0, 1", "3, 3", "duration"},    {"0, 2, 4", "2, 0, 1", "4, 4", "worker"},
                 {"0, 2, 4", "1, 0, 1", "5, 4", "makespan"},    {"0, 2, 4", "1, 0, 1", "4, 4.001", "bound"}};
    write_scratch_file("g.dot", "digraph { a [cost=2]; b [cost=2]; c [cost=1]; a -> b [comm=3] }");
    graph g;
    assert_ok(load_graph(&g, "g.dot"));
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        char text[128];
        double v[8];
        snprintf(text, sizeof text, "[%s, %s, %s]", cases[i].b, cases[i].c, cases[i].figures);
        json_t *numbers = json_loads(text, 0, NULL);
        for (size_t k = 0; k < 8; k++)
            v[k] = json_number_value(json_array_get(numbers, k));
        json_t *output = json_pack("{s[{ss si sf sf}{ss sf sf sf}{ss sf sf sf}] sf sf}", "schedule", "task",
                                   "a", "worker", 0, "start", 0.0, "end", 2.0, "task", "b", "worker", v[0],
                                   "start", v[1], "end", v[2], "task", "c", "worker", v[3], "start", v[4],
                                   "end", v[5], "makespan", v[6], "lower_bound", v[7]);
        const char *fault = schedule_fault(&g, (known_machine){.cpus = 2, .classic = true}, output);
        ck_assert_msg(cases[i].fault ? fault && strstr(fault, cases[i].fault) : !fault, "case %zu: %s", i,
                      fault);
        json_decref(numbers);
        json_decref(output);
    }
    graph_free(&g);
}
END_TEST

START_TEST(a_seed_fixes_the_result)
{
    known_machine noisy = {.cpus = 4, .noisy = true};
    const char *source = "stencil:width=5:steps=5:seed=3";
    double first =
        number_at(simulate_checked(source, noisy, "--policy random --noise 0.2 --seed 7"), "makespan");
    ck_assert(number_at(simulate_checked(source, noisy, "--policy random --noise 0.2 --seed 7"),
                        "makespan") == first);
    ck_assert(number_at(simulate_checked(source, noisy, "--policy random --noise 0.2 --seed 8"),
                        "makespan") != first);
}
END_TEST

START_TEST(noise_is_the_same_under_any_policy)
{
    known_machine noisy = {.cpus = 3, .gpus = 2, .noisy = true};
    double work = number_at(simulate_checked("lu:tiles=4", noisy, "--policy eager --noise 0.3"), "work");
    ck_assert_double_eq_tol(
        number_at(simulate_checked("lu:tiles=4", noisy, "--policy heft --noise 0.3"), "work"), work, 1e-9);
    ck_assert_double_ne_tol(number_at(simulate_checked("lu:tiles=4", mixed, ""), "work"), work, 1e-9);
}
END_TEST

START_TEST(a_planner_sees_past_the_window)
{
    /* Only a planner that sees the last task starts it first. */
    outcome made = run_shell("(echo 20001; seq 20000 | sed 's/$/ 1 0/'; echo 20001 20000 0) > long.stg");
    assert_exit(made, 0);
    ck_assert_double_eq(
        number_at(simulate_checked("long.stg", (known_machine){.cpus = 2}, "--policy heft"), "makespan"),
        20000);
}
END_TEST

START_TEST(an_idle_worker_gets_a_task_before_a_waiting_one_gets_two)
{
    write_scratch_file("fan.dot", "digraph { node [cost=10]; edge [comm=1]; a -> {b c d e} }");
    known_machine classic = {.cpus = 4, .classic = true};
    ck_assert_double_eq(number_at(simulate_checked("fan.dot", classic, "--policy eager"), "makespan"), 21);
}
END_TEST

START_TEST(fixed_replays_a_saved_schedule)
{
    const char *source = "layered:tasks=30:seed=5";
    double makespan = number_at(simulate_checked(source, four, "--policy peft --csv plan.csv"), "makespan");
    ck_assert_double_eq(number_at(simulate_checked(source, four, "--policy fixed:file=plan.csv"), "makespan"),
                        makespan);
}
END_TEST

START_TEST(a_trace_gives_back_its_graph)
{
    outcome run = simulate_checked("cholesky:tiles=5", mixed, "--policy dmda --trace run.trace");
    double edges = number_at(run, "edge_count"), work = number_at(run, "work"),
           path = number_at(run, "critical_path");
    run = simulate_checked("run.trace", mixed, "--policy dmda");
    ck_assert_double_eq(number_at(run, "task_count"), 35);
    ck_assert_double_eq(number_at(run, "edge_count"), edges);
    ck_assert_double_eq_tol(number_at(run, "work"), work, 1e-4);
    ck_assert_double_eq_tol(number_at(run, "critical_path"), path, 1e-6);
    ck_assert_double_gt(number_at(run, "bytes_moved"), 0);
    ck_assert_str_eq(text_at(run, "schedule.0.task"), "potrf(0,0,0)");

    run = run_shell("head -c -9 run.trace > cut.trace");
    assert_exit(run, 0);
    assert_mentions(simulate_checked("cut.trace", four, "").err, "cut off");
}
END_TEST

START_TEST(a_real_programs_trace_is_a_graph)
{
    outcome run = run_shell("HEDDLE_TRACE=real.trace HEDDLE_CUDA=0 HEDDLE_OPENCL=0 " SUBJECT);
    assert_exit(run, 0);
    run = simulate_checked("real.trace", mixed, "");
    ck_assert_double_ge(number_at(run, "task_count"), 13);
    ck_assert_double_gt(number_at(run, "work"), 0);
}
END_TEST

START_TEST(a_traced_task_runs_only_where_it_had_a_body)
{
    outcome run = run_shell("HEDDLE_TRACE=real.trace HEDDLE_CUDA=0 HEDDLE_OPENCL=0 " SUBJECT);
    assert_exit(run, 0);
    run = run_shell(
        "printf '%%s\\n' 'heddle-machine 1' 'memory host' 'worker o kind=opencl flops=1T' >alone && "
        "cp alone both && echo 'worker c kind=cpu flops=20G' >>both");
    assert_exit(run, 0);
    run = run_heddle("simulate real.trace --machine ./both --policy eager --json");
    double on_the_core = number_at(run, "makespan");
    ck_assert_double_eq_tol(on_the_core, number_at(run, "work"), 1e-9);
    ck_assert_double_eq_tol(number_at(run, "lower_bound"), on_the_core, 1e-9);
    run = run_heddle("simulate real.trace --machine ./alone");
    assert_exit(run, 0);
    assert_mentions(run.err, "no body for this machine");
}
END_TEST

START_TEST(names_stay_text)
{
    write_scratch_file("g.dot", "digraph { \"=1+2\" [cost=1]; \"a,\\\"b\\\"\xc3\xa9\" [cost=2] }");
    outcome run = simulate_checked("g.dot", one, "--policy eager --csv g.csv");
    ck_assert_str_eq(text_at(run, "schedule.1.task"), "a,\"b\"\xc3\xa9");
    ck_assert_str_eq(run_shell("cat g.csv").out,
                     "task,worker,start,end\n\"'=1+2\",0,0,1\n\"a,\"\"b\"\"\xc3\xa9\",0,1,3\n");
}
END_TEST

START_TEST(the_default_machine_has_four_cpus)
{
    outcome run = run_heddle("simulate forkjoin:width=8:steps=1:spread=0");
    assert_exit(run, 0);
    assert_mentions(run.out, "cpu=4");
    assert_mentions(run.out, "makespan       4\n");
}
END_TEST

static const struct {
    const char *arguments, *message;
} misuses[] = {{"", "takes one graph"},
               {"absent.dot", "absent.dot: No such file"},
               {".", "not a plain file"},
               {"lu --policy hefty", "heft"},
               {"lu --machine laptp", "laptop"},
               {"lu --machine cpu=4,gpus=1", "gpu"},
               {"lu --csv absent/x.csv", "cannot write"},
               {"layered --cpus 2", "4 processors"},
               {"cycle.dot", "cycle: a -> b -> a"},
               {"cholesky:tiles=100000", "past the limit of 16000000"}};

START_TEST(bad_input_exits_with_2)
{
    write_scratch_file("cycle.dot", "digraph { node [cost=1]; a -> b -> a }");
    outcome run = run_heddle("simulate --json %s", misuses[_i].arguments);
    assert_exit(run, 2);
    assert_mentions(text_at(run, "error"), misuses[_i].message);
}
END_TEST

START_TEST(a_printed_preset_is_the_same_machine)
{
    ck_assert_uint_ge(json_array_size(value_at(run_heddle("machine --json"), "machines")), 5);
    double makespan = number_at(run_heddle("simulate --json lu -m dgx-a100"), "makespan");
    outcome run = run_shell(
        "\"$HEDDLE\" machine dgx-a100 > \"it's, m=1\" && \"$HEDDLE\" simulate --json lu -m \"it's, m=1\"");
    ck_assert_double_eq(number_at(run, "makespan"), makespan);
}
END_TEST

DEFINE_SUITE("simulate", ROWS(the_papers_makespans_come_out, papers),
             ROWS(one_cpu_takes_the_work_and_many_the_critical_path, known),
             TIMES(every_policy_gives_legal_schedules_above_the_bound, 6),
             ONCE(rounding_never_lifts_the_bound_over_the_makespan),
             ONCE(the_checker_finds_each_kind_of_fault), ONCE(a_seed_fixes_the_result),
             ONCE(noise_is_the_same_under_any_policy), ONCE(a_planner_sees_past_the_window),
             ONCE(an_idle_worker_gets_a_task_before_a_waiting_one_gets_two),
             ONCE(fixed_replays_a_saved_schedule), ONCE(a_trace_gives_back_its_graph),
             ONCE(a_real_programs_trace_is_a_graph), ONCE(a_traced_task_runs_only_where_it_had_a_body),
             ONCE(names_stay_text), ONCE(the_default_machine_has_four_cpus),
             ROWS(bad_input_exits_with_2, misuses), ONCE(a_printed_preset_is_the_same_machine))
