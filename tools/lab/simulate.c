/* heddle simulate: one graph, one machine, one policy. */
#include <inttypes.h>
#include <stdlib.h>

#include "command.h"
#include "optimal.h"
#include "text.h"
#include "trial.h"

enum verdict { NOT_SEARCHED, NOT_PROVEN, PROVEN };

static void print_summary(const graph *g, const char *machine, const trial_figures *f, enum verdict verdict)
{
    printf("%s: %zu tasks, %zu edges, on %s (%d worker%s)\n", g->source, g->task_count, g->edge_count,
           machine, f->workers, f->workers == 1 ? "" : "s");
    printf("  makespan       %.9g\n", f->makespan);
    if (verdict == PROVEN)
        printf("  optimum        %.9g\n", f->makespan);
    if (verdict == NOT_PROVEN)
        printf("  optimum        not proven; at most %.3g%% below the makespan\n",
               100 * (1 - f->lower_bound / f->makespan));
    printf("  lower bound    %.9g\n", f->lower_bound);
    printf("  critical path  %.9g\n", f->critical_path);
    printf("  work           %.9g\n", f->work);
    printf("  busy           %.1f%%\n", 100 * f->busy);
    printf("  bytes moved    %s\n", lab_bytes((double)f->bytes_moved).text);
}

/* A row at a time, since ten million as one JSON value would take gigabytes. */
static bool print_json(const graph *g, const char *machine, const trial_figures *f, const trial_slot *slots,
                       enum verdict verdict)
{
    json_t *head = json_pack("{so so si sI sI sf sf sf sf so so sI}", "graph", command_json_text(g->source),
                             "machine", command_json_text(machine), "workers", f->workers, "task_count",
                             (json_int_t)g->task_count, "edge_count", (json_int_t)g->edge_count, "makespan",
                             f->makespan, "lower_bound", f->lower_bound, "critical_path", f->critical_path,
                             "work", f->work, "slr", command_json_number(f->slr), "speedup",
                             command_json_number(f->speedup), "bytes_moved", (json_int_t)f->bytes_moved);
    if (verdict == PROVEN)
        json_object_set_new(head, "optimum", json_real(f->makespan));
    json_t *name = json_string("");
    bool sound = head && name && putchar('{') != EOF && json_dumpf(head, stdout, JSON_EMBED) == 0;
    const char *separator = "";
    fputs(", \"schedule\": [", stdout);
    for (size_t i = 0; i < g->order_count && sound; i++) {
        uint32_t task = g->order[i];
        if (g->tasks.at[task].hidden)
            continue;
        printf("%s\n  {\"task\": ", separator);
        sound =
            json_string_set(name, graph_name(g, task)) == 0 && json_dumpf(name, stdout, JSON_ENCODE_ANY) == 0;
        printf(", \"worker\": %d, \"start\": %s, \"end\": %s}", slots[task].worker,
               lab_exact(slots[task].start).text, lab_exact(slots[task].end).text);
        separator = ",";
    }
    json_decref(head);
    json_decref(name);
    return puts("\n]}") != EOF && sound;
}

static int write_csv(const char *path, const graph *g, const trial_slot *slots)
{
    FILE *out = lab_create(path);
    if (!out)
        return EXIT_BAD_INPUT;
    trial_write_schedule(out, g, slots, false);
    return lab_close(out, path) ? EXIT_OK : EXIT_RUN_FAILED;
}

static int show(const command_line *line, const graph *g, const trial_setup *setup, const trial_figures *f,
                const trial_slot *slots, enum verdict verdict)
{
    char buffer[32];
    const char *machine = network_name(g, setup->machine, buffer), *csv = command_value(line, "csv");
    int exit_status = csv ? write_csv(csv, g, slots) : EXIT_OK;
    if (exit_status)
        return exit_status;
    if (!command_wants_json(line))
        print_summary(g, machine, f, verdict);
    else if (!print_json(g, machine, f, slots, verdict))
        return command_fail(EXIT_RUN_FAILED, "cannot write the output");
    return EXIT_OK;
}

static int search(const command_line *line, const graph *g, const trial_setup *setup, trial_slot *slots,
                  trial_figures *figures, enum verdict *verdict)
{
    const char *text = command_value(line, "optimal");
    double seconds = 60;
    if (*text && (!graph_parse_number(text, &seconds) || seconds <= 0))
        return GRAPH_ERROR("--optimal takes a number of seconds above 0, not '%s'", text);
    if (command_value(line, "policy"))
        return GRAPH_ERROR("give --optimal or --policy, not both");
#ifdef HAVE_SOLVER
    bool proven;
    int status = optimal_simulate(g, setup, seconds, slots, figures, &proven);
    *verdict = proven ? PROVEN : NOT_PROVEN;
    return status;
#else
    (void)g, (void)setup, (void)slots, (void)figures;
    *verdict = NOT_SEARCHED;
    return GRAPH_ERROR("this heddle was built without Z3, which --optimal needs");
#endif
}

static int simulate(const command_line *line)
{
    if (!command_word(line, 0) || command_word(line, 1))
        return command_fail(EXIT_BAD_INPUT, "simulate takes one graph: a file, or a generator such as "
                                            "cholesky:tiles=8. For several, use compare");
    int64_t seed = 1;
    if (!command_number(line, "seed", 0, INT64_MAX, &seed))
        return EXIT_BAD_INPUT;
    const char *asked = command_value(line, "machine");
    asked = asked ? asked : command_value(line, "simulate");
    trial_setup setup = {.machine = asked,
                         .policy = command_option(line, "policy"),
                         .seed = (uint64_t)seed,
                         .options = command_options(line)};

    graph g = {0};
    trial_slot *slots = NULL;
    trial_figures figures;
    int status =
        trial_check(NULL, &(trial_setup){.machine = asked, .policy = "eager", .options = setup.options});
    status = status ? status : graph_load(&g, command_word(line, 0), setup.seed);
    status = status ? status : trial_check(&g, &setup);
    if (!status)
        network_warn(&g, asked);
    if (!status && !(slots = calloc(g.tasks.count, sizeof *slots)))
        status = trace_no_memory();
    enum verdict verdict = NOT_SEARCHED;
    if (!status)
        status = command_value(line, "optimal") ? search(line, &g, &setup, slots, &figures, &verdict)
                                                : trial_simulate(&g, &setup, slots, &figures);
    int exit_status = status ? command_fail_with(status) : show(line, &g, &setup, &figures, slots, verdict);
    free(slots);
    graph_free(&g);
    return exit_status;
}

const command simulate_command = {
    .name = "simulate",
    .usage = "GRAPH [--policy P] [--machine M]",
    .summary = "Schedule a graph from a file or a generator on a simulated machine",
    .flags =
        (const command_flag[]){
            {"machine", "M",
             "a file, a preset, or counts; by default " DEFAULT_MACHINE ", or classic=4 for delays", 'm'},
            {"seed", "N", "of generators, noise and random policies; by default 1", 0},
            {"optimal", "[SECONDS]", "search for the shortest schedule; by default for up to 60 seconds", 0},
            {"csv", "FILE", "write the schedule as CSV", 0},
            {0}},
    .takes_options = true,
    .runs_tasks = true,
    .run = simulate};
