/* heddle compare, as a user runs it. */
#include <math.h>
#include <stdlib.h>

#include "checker.h"

/* The schedules themselves are checked by simulating each run again. */
START_TEST(each_result_is_that_of_simulate)
{
    outcome run = run_heddle("compare --json layered:tasks=20:seed=4 lu:tiles=3 --policies 'heft, random' "
                             "-m cpu=2 -m cpu=2,gpu=1 --seeds 2 --seed 5 --noise 0.1");
    assert_exit(run, 0);
    json_t *results = json_incref(value_at(run, "results"));
    ck_assert_uint_eq(json_array_size(results), 12); /* three cases */
    ;
    for (size_t i = 0; i < json_array_size(results); i++) {
        const char *source, *machine, *policy;
        double makespan, bound, bytes;
        int seed;
        ck_assert_int_eq(json_unpack(json_array_get(results, i), "{ss ss ss si sF sF sF}", "graph", &source,
                                     "machine", &machine, "policy", &policy, "seed", &seed, "makespan",
                                     &makespan, "lower_bound", &bound, "bytes_moved", &bytes),
                         0);
        char flags[64];
        snprintf(flags, sizeof flags, "--policy %s --seed %d --noise 0.1", policy, seed);
        run =
            simulate_checked(source, (known_machine){2, strstr(machine, "gpu") != NULL, false, true}, flags);
        ck_assert_double_eq(number_at(run, "makespan"), makespan);
        ck_assert_double_eq(number_at(run, "lower_bound"), bound);
        ck_assert_double_eq(number_at(run, "bytes_moved"), bytes);
    }
    json_decref(results);
}
END_TEST

START_TEST(seeds_vary_a_generated_graph_and_give_an_interval)
{
    const char *study = "compare forkjoin:width=3:steps=1 --policies eager -m cpu=1 --seeds 3";
    outcome run = run_heddle("%s --json", study);
    double a = number_at(run, "results.0.makespan"), b = number_at(run, "results.1.makespan");
    double c = number_at(run, "results.2.makespan"), mean = (a + b + c) / 3;
    ck_assert(a != b && b != c);
    ck_assert_double_eq(
        number_at(run_heddle("simulate --json forkjoin:width=3:steps=1 -m cpu=1 --seed 3 --policy eager"),
                  "makespan"),
        c);
    double deviation = sqrt((pow(a - mean, 2) + pow(b - mean, 2) + pow(c - mean, 2)) / 2);
    char row[64];
    snprintf(row, sizeof row, "%12.6g %10.3g", mean, 4.302653 * deviation / sqrt(3));
    assert_mentions(run_heddle("%s", study).out, row);
}
END_TEST

START_TEST(a_plugin_takes_part_and_its_crash_costs_only_its_own_runs)
{
    outcome run =
        run_heddle("compare --json forkjoin:width=4:steps=1:spread=0 --csv r.csv --report r.html --policies "
                   "eager," PLUGIN "," PLUGIN ":crash=1");
    assert_exit(run, 1);
    ck_assert_double_eq(number_at(run, "results.0.makespan"), 3);
    ck_assert_double_eq(number_at(run, "results.1.makespan"), 6);
    assert_mentions(text_at(run, "results.2.error"), "ended early");
    assert_mentions(run_shell("cat r.csv").out,
                    "forkjoin:width=4:steps=1:spread=0,cpu=4,eager,1,6,3,3,0,,0,0,1,2,5242880,72,\n");
    run = run_shell("cat r.html");
    assert_mentions(run.out, ">1:0<");
    assert_mentions(run.out, "failed: it ended early");
}
END_TEST

START_TEST(the_reports_command_reproduces_it)
{
    outcome run = run_shell("HEDDLE_NOISE=0.5 \"$HEDDLE\" compare stencil:steps=3 --seeds 2 --report r.html "
                            "&& mv r.html first.html");
    assert_exit(run, 0);
    assert_mentions(run.out, "heteroprio");
    run = run_shell("\"$HEDDLE\" $(sed -n 's|^<pre id=\"command\">heddle \\(.*\\)</pre>$|\\1|p' first.html) "
                    "&& cmp r.html first.html");
    assert_exit(run, 0);
}
END_TEST

START_TEST(names_stay_text_in_the_report)
{
    write_scratch_file("<i>.dot", "digraph { \"</title><script>alert(1)</script>\" [cost=1] }");
    outcome run =
        run_shell("\"$HEDDLE\" compare '<i>.dot' --policies eager --report r.html >/dev/null && cat r.html");
    assert_exit(run, 0);
    assert_mentions(run.out, "&#60;script&#62;alert");
    ck_assert(!strstr(run.out, "<script>alert") && !strstr(run.out, "<i>"));
}
END_TEST

START_TEST(a_browser_offers_every_plot_as_svg)
{
    if (run_shell("command -v chromium").status != 0) {
        skip_without("chromium", "it is not installed");
        return;
    }
    outcome run = run_shell(
        "\"$HEDDLE\" compare lu:tiles=3 --policies eager,heft --report r.html >/dev/null && "
        "chromium --headless --no-sandbox --disable-gpu --disable-background-networking "
        "--user-data-dir=profile --dump-dom r.html | grep -o 'download=\"plot-[0-9]*.svg\"' | wc -l");
    ck_assert_str_eq(run.out, "7\n");
}
END_TEST

START_TEST(bad_input_is_found_before_any_run)
{
    static const char *const cases[][2] = {
        {"", "needs a graph"},
        {"lu --policies heft,hefty", "hefty"},
        {"lu -m cpu=1 -m absent.machine", "absent.machine"},
        {"lu absent.dot", "absent.dot"},
        {"lu --seeds 0", "seeds"},
        {"lu --noise 0,-1", "'0,-1'"},
        {"lu --estimates 1,nothing", "'1,nothing'"},
        {"lu --metric speed", "speedup"},
        {"lu --durations absent.csv", "absent.csv"},
        {"lu:tiles=2,x", "tiles needs"},
        {"lu --policies a=heft,a=peft", "two policies are called 'a'"},
        {"layered:tasks=1,2,3,4,5,6,7,8,9:seed=1,2,3,4,5,6,7,8,9 --seeds 9999", "81 graphs"},
        {"lu --seeds 1000000", "past the limit"},
        {"lu --report r.png", ".html or a .svg"},
        {"lu --report absent/r.html", "cannot write"}};
    write_scratch_file("old.csv", "kept");
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        outcome run = run_heddle("compare --csv old.csv %s", cases[i][0]);
        assert_exit(run, 2);
        assert_mentions(run.err, cases[i][1]);
    }
    ck_assert_str_eq(run_shell("cat old.csv").out, "kept");
}
END_TEST

START_TEST(a_report_named_svg_is_one_plot_that_names_its_case)
{
    assert_exit(run_heddle("compare cholesky:tiles=4 --policies heft,dmda --report plot.SVG"), 0);
    outcome plot = run_shell("cat plot.SVG");
    ck_assert_int_eq(strncmp(plot.out, "<svg ", 5), 0);
    assert_mentions(plot.out, "cholesky:tiles=4 on cpu=4");
}
END_TEST

START_TEST(ratios_of_several_cases_have_their_geometric_mean)
{
    write_scratch_file("tight.dot", "digraph { a [cost=1] }");
    write_scratch_file("loose.dot", "digraph { a [cost=1]; b [cost=1]; c [cost=1] }");
    assert_exit(run_heddle("compare tight.dot loose.dot -m cpu=2 --policies eager --report plot.svg"), 0);
    assert_mentions(run_shell("cat plot.svg").out, ">1.155<"); /* of 1 and 4/3 */
}
END_TEST

START_TEST(a_sweep_runs_every_combination_under_short_names)
{
    outcome run =
        run_heddle("compare --json layered:tasks=8,16,ccr=0.1,10:beta=1 --noise 0,0.5 --report r.html "
                   "--policies h=heft,fifo=eager,h=heft");
    assert_exit(run, 0);
    ck_assert_uint_eq(json_array_size(value_at(run, "results")), 16);
    ck_assert_str_eq(text_at(run, "results.7.graph"), "layered:tasks=8,ccr=10:beta=1");
    ck_assert_str_eq(text_at(run, "results.7.policy"), "fifo");
    ck_assert_double_eq(number_at(run, "results.7.noise"), 0.5);
    double makespan = number_at(run, "results.7.makespan"), slr = number_at(run, "results.7.slr");
    run = run_heddle("simulate --json layered:tasks=8:ccr=10:beta=1 --policy eager --noise 0.5");
    ck_assert_double_eq(number_at(run, "makespan"), makespan);
    ck_assert_double_eq(makespan / number_at(run, "critical_path"), slr);
    ck_assert_str_eq(run_shell("grep -o 'ratio against [a-z]*\\|Performance profile' r.html").out,
                     "ratio against noise\nratio against tasks\nratio against ccr\nPerformance profile\n");
}
END_TEST

START_TEST(any_figure_can_be_plotted_against_the_sweeps)
{
    outcome run =
        run_heddle("compare --json lu:tiles=2,3 --estimates 0,none --policies heft --metric Policy_seconds "
                   "--report r.svg");
    assert_exit(run, 0);
    ck_assert(json_is_null(value_at(run, "results.1.estimates")) &&
              number_at(run, "results.1.policy_seconds") >= 0);
    ck_assert_str_eq(run_shell("grep -o 'policy (s) against [a-z]*' r.svg").out,
                     "policy (s) against estimates\npolicy (s) against tiles\n");
}
END_TEST

/* With three seeds, Student's t has two degrees of freedom and a distribution in closed form. */
START_TEST(a_pair_is_judged_by_its_differences)
{
    outcome run = run_heddle("compare --json layered:tasks=30 --policies heft,eager --seeds 3");
    double mean = 0, squares = 0, differences[3];
    for (size_t i = 0; i < 3; i++) {
        const json_t *results = value_at(run, "results");
        differences[i] = json_number_value(json_object_get(json_array_get(results, i), "makespan")) -
                         json_number_value(json_object_get(json_array_get(results, 3 + i), "makespan"));
        mean += differences[i] / 3;
    }
    for (size_t i = 0; i < 3; i++)
        squares += pow(differences[i] - mean, 2);
    double error = sqrt(squares / 2 / 3), t = fabs(mean) / error;
    ck_assert_double_eq_tol(number_at(run, "pairs.0.difference"), mean, 1e-9);
    ck_assert_double_eq_tol(number_at(run, "pairs.0.margin") / error, 4.302653, 1e-6);
    ck_assert_double_eq_tol(number_at(run, "pairs.0.p"), 1 - t / sqrt(2 + t * t), 1e-12);
    ck_assert_double_eq(number_at(run, "pairs.0.wins"), 3);
}
END_TEST

START_TEST(only_a_lead_that_chance_cannot_explain_is_called_best)
{
    const char *study = "compare layered:tasks=30:ccr=0.2 --seeds 20 --policies";
    outcome run = run_heddle("%s heft,eager", study);
    ck_assert(strstr(run.out, "best") && !strstr(run.out, "tied"));
    run = run_heddle("%s heft,same=heft", study);
    ck_assert(!strstr(run.out, "best") && strstr(run.out, "1  tied"));
    run = run_heddle("compare layered:tasks=30:ccr=5 --seeds 4 --policies heft,peft");
    ck_assert(!strstr(run.out, "best") && strstr(run.out, "tied"));
}
END_TEST

DEFINE_SUITE("compare", ONCE(a_sweep_runs_every_combination_under_short_names),
             ONCE(any_figure_can_be_plotted_against_the_sweeps), ONCE(a_pair_is_judged_by_its_differences),
             ONCE(only_a_lead_that_chance_cannot_explain_is_called_best),
             ONCE(ratios_of_several_cases_have_their_geometric_mean),
             ONCE(a_report_named_svg_is_one_plot_that_names_its_case), ONCE(each_result_is_that_of_simulate),
             ONCE(seeds_vary_a_generated_graph_and_give_an_interval),
             ONCE(a_plugin_takes_part_and_its_crash_costs_only_its_own_runs),
             ONCE(the_reports_command_reproduces_it), ONCE(names_stay_text_in_the_report),
             ONCE(a_browser_offers_every_plot_as_svg), ONCE(bad_input_is_found_before_any_run))
