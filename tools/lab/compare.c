/* heddle compare: graphs by machines by policies by seeds. */
#include <heddle/policy.h>
#include <inttypes.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "command.h"
#include "plot.h"
#include "study.h"
#include "text.h"

/* Setting up */

static int add_policy(study *s, const char *name, size_t length)
{
    for (size_t p = 0; p < s->policies.count; p++)
        if (strlen(s->policies.at[p]) == length && strncmp(s->policies.at[p], name, length) == 0)
            return 0;
    char **policy = LIST_ADD(s->policies);
    return policy && (*policy = strndup(name, length)) ? 0 : trace_no_memory();
}

static int add_policies(study *s, const command_line *line, const char *flag)
{
    int status = 0;
    const char *list;
    for (int i = 0; (list = command_value_at(line, flag, i)); i++)
        while (*(list += strspn(list, ", ")) && !status) {
            size_t length = strcspn(list, ",");
            while (list[length - 1] == ' ')
                length--;
            status = add_policy(s, list, length);
            list += length;
        }
    return status;
}

/* `fixed` needs a schedule, and `shuffle` is bad on purpose. */
static int choose_policies(study *s, const command_line *line)
{
    int status = add_policies(s, line, "policies");
    status = status ? status : add_policies(s, line, "policy");
    bool all = !s->policies.count;
    for (int i = 0; all && heddle_policy_at(i) && !status; i++) {
        const char *name = heddle_policy_at(i)->name;
        if (strcmp(name, "fixed") != 0 && strcmp(name, "shuffle") != 0)
            status = add_policy(s, name, strlen(name));
    }
    return status;
}

static const char *machine_at(const command_line *line, int index)
{
    return command_value_at(line, command_value(line, "machine") ? "machine" : "simulate", index);
}

static int add_cases(study *s, const command_line *line, const graph *g)
{
    for (int i = 0; i == 0 || (machine_at(line, i) && !g->processors); i++) {
        network_warn(g, machine_at(line, i));
        char buffer[32];
        study_case *c = LIST_ADD(s->cases);
        if (!c || !(c->machine = strdup(network_name(g, machine_at(line, i), buffer))))
            return trace_no_memory();
        c->graph = g;
    }
    return 0;
}

static int set_up(study *s, const command_line *line, graph *graphs)
{
    int status = choose_policies(s, line);
    for (int i = 0; machine_at(line, i) && !status; i++)
        status = trial_check(NULL, &(trial_setup){machine_at(line, i), "eager", s->first_seed, s->options});
    for (int i = 0; command_word(line, i) && !status; i++) {
        status = graph_load(&graphs[i], command_word(line, i), s->first_seed);
        status = status ? status : add_cases(s, line, &graphs[i]);
    }
    for (size_t p = 0; p < s->policies.count && !status; p++)
        status = trial_check(s->cases.at[0].graph, &(trial_setup){s->cases.at[0].machine, s->policies.at[p],
                                                                  s->first_seed, s->options});
    if (!status && study_run_count(s) > STUDY_MAX_RUNS)
        return heddle_fail(HEDDLE_BAD_ARGUMENT, "%zu runs are past the limit of %d", study_run_count(s),
                           STUDY_MAX_RUNS);
    return status;
}

/* Output */

typedef struct run_place {
    const study_case *c;
    const char *policy;
    uint64_t seed;
} run_place;

static run_place place_of(const study *s, size_t index)
{
    return (run_place){&s->cases.at[index / s->seeds / s->policies.count],
                       s->policies.at[index / s->seeds % s->policies.count],
                       s->first_seed + index % s->seeds};
}

static void print_table(const study *s)
{
    int width = 6;
    for (size_t p = 0; p < s->policies.count; p++)
        width = (int)strlen(s->policies.at[p]) > width ? (int)strlen(s->policies.at[p]) : width;
    for (size_t c = 0; c < s->cases.count; c++) {
        printf("%s%s on %s, %zu tasks\n", c ? "\n" : "", s->cases.at[c].graph->source, s->cases.at[c].machine,
               s->cases.at[c].graph->task_count);
        printf("  %-*s %12s %10s %12s %7s %10s\n", width, "policy", "makespan", "95% +/-", "lower bound",
               "ratio", "moved");
        for (size_t p = 0; p < s->policies.count; p++) {
            estimate makespan = study_estimate(s, c, p, MEASURE_MAKESPAN);
            char margin[16] = "-";
            if (makespan.samples > 1)
                snprintf(margin, sizeof margin, "%.3g", makespan.margin);
            if (!makespan.samples)
                printf("  %-*s %12s\n", width, s->policies.at[p], "failed");
            else
                printf("  %-*s %12.6g %10s %12.6g %7.3f %10s\n", width, s->policies.at[p], makespan.mean,
                       margin, study_estimate(s, c, p, MEASURE_BOUND).mean,
                       study_estimate(s, c, p, MEASURE_RATIO).mean,
                       lab_bytes(study_estimate(s, c, p, MEASURE_BYTES).mean).text);
        }
    }
}

static void write_csv(const study *s, FILE *out)
{
    fputs("graph,machine,policy,seed,task_count,makespan,lower_bound,bytes_moved,error\n", out);
    for (size_t i = 0; i < study_run_count(s); i++) {
        run_place place = place_of(s, i);
        const trial_figures *f = &s->runs[i].figures;
        const char *const texts[] = {place.c->graph->source, place.c->machine, place.policy};
        for (size_t t = 0; t < 3; t++) {
            lab_write_csv(out, texts[t]);
            fputc(',', out);
        }
        fprintf(out, "%" PRIu64 ",%zu,", place.seed, place.c->graph->task_count);
        if (s->runs[i].done)
            fprintf(out, "%s,%s,%" PRIu64 ",", lab_exact(f->makespan).text, lab_exact(f->lower_bound).text,
                    f->bytes_moved);
        else
            fputs(",,,", out);
        lab_write_csv(out, s->runs[i].error);
        fputc('\n', out);
    }
}

static json_t *results_as_json(const study *s)
{
    json_t *results = json_array();
    for (size_t i = 0; i < study_run_count(s); i++) {
        run_place place = place_of(s, i);
        const trial_figures *f = &s->runs[i].figures;
        json_t *row =
            json_pack("{so so so sI sI}", "graph", command_json_text(place.c->graph->source), "machine",
                      command_json_text(place.c->machine), "policy", command_json_text(place.policy), "seed",
                      (json_int_t)place.seed, "task_count", (json_int_t)place.c->graph->task_count);
        json_t *outcome = s->runs[i].done
                              ? json_pack("{sf sf sI}", "makespan", f->makespan, "lower_bound",
                                          f->lower_bound, "bytes_moved", (json_int_t)f->bytes_moved)
                              : json_pack("{so}", "error", command_json_text(s->runs[i].error));
        if (json_object_update_new(row, outcome) | json_array_append_new(results, row)) {
            json_decref(results);
            return NULL;
        }
    }
    return json_pack("{so so}", "command", command_json_text(s->command), "results", results);
}

static size_t warn_of_failures(const study *s)
{
    enum { SHOWN = 5 };
    size_t failures = 0;
    for (size_t i = 0; i < study_run_count(s); i++) {
        run_place place = place_of(s, i);
        if (!s->runs[i].done && failures++ < SHOWN)
            command_warn("%s on %s under %s with seed %" PRIu64 " failed: %s", place.c->graph->source,
                         place.c->machine, place.policy, place.seed, s->runs[i].error);
    }
    if (failures > SHOWN)
        command_warn("%zu more runs failed", failures - SHOWN);
    return failures;
}

static bool write_file(const study *s, const char *path, void (*write)(const study *s, FILE *out))
{
    FILE *out = path ? lab_create(path) : NULL;
    if (out)
        write(s, out);
    return !path || (out && lab_close(out, path));
}

static void write_first_plot(const study *s, FILE *out)
{
    plot_bars(out, s, STUDY_ALL_CASES, MEASURE_RATIO);
}

static int run_study(study *s, const command_line *line, int jobs)
{
    const char *csv = command_value(line, "csv"), *report = command_value(line, "report");
    const char *ending = report ? strrchr(basename(report), '.') : NULL;
    bool only_plot = ending && strcasecmp(ending, ".svg") == 0;
    if (ending && !only_plot && strcasecmp(ending, ".html") != 0 && strcasecmp(ending, ".htm") != 0)
        return command_fail(EXIT_BAD_INPUT, "a report is a .html or a .svg file, and '%s' is neither",
                            report);
    if (!lab_can_write(csv) || !lab_can_write(report))
        return EXIT_BAD_INPUT;
    int status = study_perform(s, jobs, report != NULL);
    if (status)
        return command_fail_with(status);
    size_t failures = warn_of_failures(s);
    if (!write_file(s, csv, write_csv) ||
        !write_file(s, report, only_plot ? write_first_plot : study_write_report))
        return EXIT_RUN_FAILED;
    if (!command_wants_json(line))
        print_table(s);
    else if (command_print_json(results_as_json(s)))
        return EXIT_RUN_FAILED;
    return failures ? EXIT_RUN_FAILED : EXIT_OK;
}

static int compare(const command_line *line)
{
    cpu_set_t share;
    int64_t seed = 1, seeds = 1, jobs = sched_getaffinity(0, sizeof share, &share) ? 1 : CPU_COUNT(&share);
    if (!command_number(line, "seed", 0, INT64_MAX - STUDY_MAX_RUNS, &seed) ||
        !command_number(line, "seeds", 1, STUDY_MAX_RUNS, &seeds) ||
        !command_number(line, "jobs", 1, 4096, &jobs))
        return EXIT_BAD_INPUT;
    int count = 0;
    while (command_word(line, count))
        count++;
    if (!count)
        return command_fail(EXIT_BAD_INPUT,
                            "compare needs a graph: a file, or a generator such as cholesky:tiles=8");
    if (command_value(line, "trace"))
        return command_fail(EXIT_BAD_INPUT, "compare records no traces; use heddle simulate --trace");

    /* The environment is shut out, so that the command line alone reproduces the results. */
    char *options = NULL;
    graph *graphs = calloc((size_t)count, sizeof *graphs);
    if (!graphs || asprintf(&options, "env=off %s", command_options(line)) < 0) {
        free(graphs);
        return command_fail_with(trace_no_memory());
    }
    study s = {.seeds = (size_t)seeds,
               .first_seed = (uint64_t)seed,
               .options = options,
               .command = command_text(line)};
    int status = set_up(&s, line, graphs);
    int exit_status = status ? command_fail_with(status) : run_study(&s, line, (int)jobs);
    study_free(&s);
    for (int i = 0; i < count; i++)
        graph_free(&graphs[i]);
    free(graphs);
    free(options);
    return exit_status;
}

const command compare_command = {
    .name = "compare",
    .usage = "GRAPH... [--policies LIST] [--machine M]... [--report FILE.html] [--csv FILE]",
    .summary = "Simulate graphs under several policies, machines and seeds, and compare the results",
    .flags =
        (const command_flag[]){
            {"policies", "LIST", "names and plug-ins, between commas; by default the built-in ones", 0},
            {"machine", "M", "a file, a preset, or counts; may be repeated; by default as for simulate", 'm'},
            {"seeds", "N", "how many seeds to run; by default 1", 0},
            {"seed", "N", "the first of them; by default 1", 0},
            {"jobs", "N", "simulations at a time; by default one a CPU", 'j'},
            {"report", "FILE.html", "write a report with plots; as FILE.svg, only its first plot", 0},
            {"csv", "FILE", "write a row for each run", 0},
            {0}},
    .takes_options = true,
    .runs_many = true,
    .run = compare};
