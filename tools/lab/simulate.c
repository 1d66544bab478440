/* heddle simulate: one graph, one machine, one policy. */
#include <heddle/lab.h>
#include <math.h>

#include "command.h"
#include "figures.h"
#include "output.h"
#include "setup.h"

static void print_summary(const heddle_graph_info *g, const char *machine, const heddle_result *r,
                          bool searched)
{
    printf("%s: %zu tasks, %zu edges, on %s (%d worker%s)\n", g->name, g->task_count, g->edge_count, machine,
           r->workers, r->workers == 1 ? "" : "s");
    printf("  makespan       %.9g\n", r->makespan);
    if (!isnan(r->optimum))
        printf("  optimum        %.9g\n", r->optimum);
    else if (searched)
        printf("  optimum        not proven; at most %.3g%% below the makespan\n",
               100 * (1 - r->lower_bound / r->makespan));
    printf("  lower bound    %.9g\n", r->lower_bound);
    printf("  critical path  %.9g\n", r->critical_path);
    printf("  work           %.9g\n", r->work);
    printf("  SLR            %.4g\n", r->slr);
    if (r->speedup < INFINITY)
        printf("  speed-up       %.4g\n", r->speedup);
    printf("  busy           %.1f%%\n", 100 * r->busy);
    printf("  bytes moved    %s\n", lab_bytes((double)r->bytes_moved).text);
    printf("  peak memory    %s\n", lab_bytes((double)r->peak_bytes).text);
    if (!isnan(r->joules))
        printf("  energy         %.6g J\n", r->joules);
    if (!isnan(r->policy_seconds))
        printf("  policy's time  %.3g s\n", r->policy_seconds);
}

/* A row at a time, since ten million as one JSON value would take gigabytes. */
static bool print_json(const heddle_graph_info *g, const char *machine, const heddle_result *r)
{
    json_t *head = json_pack("{so so si sI sI sf sf}", "graph", command_json_text(g->name), "machine",
                             command_json_text(machine), "workers", r->workers, "task_count",
                             (json_int_t)g->task_count, "edge_count", (json_int_t)g->edge_count,
                             "critical_path", r->critical_path, "work", r->work);
    if (!isnan(r->optimum))
        json_object_set_new(head, "optimum", json_real(r->optimum));
    json_t *name = json_string("");
    bool sound = json_object_update_new(head, figures_as_json(r)) == 0 && name && putchar('{') != EOF &&
                 json_dumpf(head, stdout, JSON_EMBED) == 0;
    fputs(", \"schedule\": [", stdout);
    for (const heddle_slot *slot = r->schedule; slot < r->schedule + r->task_count && sound; slot++) {
        printf("%s\n  {\"task\": ", slot == r->schedule ? "" : ",");
        sound = json_string_set(name, slot->task) == 0 && json_dumpf(name, stdout, JSON_ENCODE_ANY) == 0;
        printf(", \"worker\": %d, \"start\": %s, \"end\": %s", slot->worker, lab_exact(slot->start).text,
               lab_exact(slot->end).text);
        if (slot->cores > 1)
            printf(", \"cores\": %d", slot->cores);
        putchar('}');
    }
    json_decref(head);
    json_decref(name);
    return puts("\n]}") != EOF && sound;
}

static int write_csv(const char *path, const heddle_result *r)
{
    FILE *out = lab_create(path);
    if (!out)
        return EXIT_BAD_INPUT;
    fputs(LAB_SCHEDULE_HEAD, out);
    for (const heddle_slot *slot = r->schedule; slot < r->schedule + r->task_count; slot++)
        lab_write_slot(out, slot->task, slot->worker, slot->start, slot->end);
    return lab_close(out, path) ? EXIT_OK : EXIT_RUN_FAILED;
}

static int show(const command_line *line, const heddle_graph *g, const char *asked, const heddle_result *r)
{
    const char *machine = heddle_graph_machine(g, asked), *csv = command_value(line, "csv");
    int exit_status = csv ? write_csv(csv, r) : EXIT_OK;
    if (exit_status)
        return exit_status;
    if (!command_wants_json(line))
        print_summary(heddle_graph_describe(g), machine, r, command_value(line, "optimal"));
    else if (!print_json(heddle_graph_describe(g), machine, r))
        return command_fail(EXIT_RUN_FAILED, "cannot write the output");
    return EXIT_OK;
}

static int search(const command_line *line, const heddle_graph *g, const heddle_lab_setup *setup,
                  heddle_result **result)
{
    const char *text = command_value(line, "optimal");
    char *end;
    double seconds = strtod(*text ? text : "60", &end);
    if (*end || !(seconds > 0))
        return heddle_fail(HEDDLE_BAD_ARGUMENT, "--optimal takes a number of seconds above 0, not '%s'",
                           text);
    if (command_value(line, "policy"))
        return heddle_fail(HEDDLE_BAD_ARGUMENT, "give --optimal or --policy, not both");
    int status = heddle_find_optimum(g, setup, seconds, result);
    return status == HEDDLE_UNSUPPORTED ? HEDDLE_BAD_ARGUMENT : status;
}

static int simulate(const command_line *line)
{
    if (!command_word(line, 0) || command_word(line, 1))
        return command_fail(EXIT_BAD_INPUT, "simulate takes one graph: a file, or a generator such as "
                                            "cholesky:tiles=8. For several, use compare");
    int64_t seed = 1;
    trace_names shown = {0};
    heddle_lab_setup setup = lab_set_up(line, &shown);
    if (!command_number(line, "seed", 0, INT64_MAX, &seed))
        return EXIT_BAD_INPUT;
    setup.seed = (uint64_t)seed;
    setup.machine = command_value(line, command_value(line, "machine") ? "machine" : "simulate");

    heddle_graph *g = NULL;
    heddle_result *result = NULL;
    int status = lab_check_machine(setup);
    setup.policy = command_option(line, "policy");
    status = status ? status : heddle_graph_load(&g, command_word(line, 0), &setup);
    if (!status)
        status = command_value(line, "optimal") ? search(line, g, &setup, &result)
                                                : heddle_simulate(g, &setup, &result);
    int exit_status = result ? show(line, g, setup.machine, result) : command_fail_with(status);
    heddle_lab_free(result);
    heddle_graph_free(g);
    trace_names_free(&shown);
    return exit_status;
}

const command simulate_command = {
    .name = "simulate",
    .usage = "GRAPH [--policy P] [--machine M]",
    .summary = "Schedule a graph from a file or a generator on a simulated machine",
    .flags =
        (const command_flag[]){
            {"machine", "M", "a file, a preset, or counts; by default cpu=4, or classic=4 for delays", 'm'},
            {"seed", "N", "of generators, noise and random policies; by default 1", 0},
            {"optimal", "[SECONDS]", "search for the shortest schedule; by default for up to 60 seconds", 0},
            LAB_FLAGS,
            {"csv", "FILE", "write the schedule as CSV", 0},
            {0}},
    .takes_options = true,
    .runs_tasks = true,
    .run = simulate};
