/* heddle compare: graphs by machines by policies by seeds. */
#include <heddle/policy.h>
#include <math.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "command.h"
#include "output.h"
#include "plot.h"
#include "study.h"

/* Setting up */

/* "NAME=POLICY" gives it a short name. Any other `=` comes after a path's slash or an option's colon. */
static int add_policy(study *s, const char *text, size_t length)
{
    size_t name_length = strcspn(text, "=:/,");
    bool named = name_length && name_length < length && text[name_length] == '=';
    size_t skipped = named ? name_length + 1 : 0;
    char **name = LIST_ADD(s->policies), **choice = LIST_ADD(s->choices);
    if (!name || !choice || !(*name = strndup(text, named ? name_length : length)) ||
        !(*choice = strndup(text + skipped, length - skipped)))
        return trace_no_memory();
    for (size_t p = 0; p + 1 < s->policies.count; p++) {
        if (strcmp(s->policies.at[p], *name) != 0)
            continue;
        if (strcmp(s->choices.at[p], *choice) != 0)
            return heddle_fail(HEDDLE_BAD_ARGUMENT, "two policies are called '%s'", *name);
        free(s->policies.at[--s->policies.count]);
        free(s->choices.at[--s->choices.count]);
        break;
    }
    return 0;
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

/* One number of a list, or for the estimates "none"; NAN if it is neither. */
static double parse_value(const char *text, int option)
{
    char *end;
    double value = strtod(text += strspn(text, " "), &end);
    bool none = option == STUDY_ESTIMATES && strncasecmp(text, "none", strlen("none")) == 0;
    const char *rest = none ? text + strlen("none") : end;
    if (rest == text || !strchr(",", rest[strspn(rest, " ")]))
        return NAN;
    return none ? INFINITY : value >= 0 && value < INFINITY ? value : NAN;
}

static int choose_values(study *s, const command_line *line, int option)
{
    const char *name = study_options[option], *list;
    for (int i = 0; (list = command_value_at(line, name, i)); i++)
        for (const char *text = list; text; text = strchr(text, ',') ? strchr(text, ',') + 1 : NULL) {
            double value = parse_value(text, option);
            if (isnan(value))
                return heddle_fail(HEDDLE_BAD_ARGUMENT,
                                   "--%s takes numbers, 0 or more, %sbetween commas, not '%s'", name,
                                   option == STUDY_ESTIMATES ? "or none, " : "", list);
            if (LIST_PUSH(s->values[option], value))
                return HEDDLE_NO_MEMORY;
        }
    if (s->values[option].count > 1 && !trace_names_add(&s->swept, name, &(uint32_t){0}))
        return HEDDLE_NO_MEMORY;
    return s->values[option].count ? 0 : LIST_PUSH(s->values[option], 0);
}

static int choose_metric(study *s, const command_line *line)
{
    const char *name = command_value(line, "metric");
    for (s->metric = 0; s->metric < MEASURES; s->metric++)
        if (strcasecmp(name ? name : "slr", figures[s->metric].key) == 0)
            break;
    if (s->metric == MEASURE_POLICY)
        s->setup.flags |= HEDDLE_TIME_POLICY;
    return s->metric < MEASURES
               ? 0
               : heddle_fail(HEDDLE_BAD_ARGUMENT,
                             "--metric takes slr, speedup, makespan, lower_bound, ratio, bytes_moved, "
                             "peak_bytes, joules or policy_seconds, not '%s'",
                             name);
}

static const char *machine_at(const command_line *line, int index)
{
    return command_value_at(line, command_value(line, "machine") ? "machine" : "simulate", index);
}

/* The check gives the case's warnings now, so that the runs do not each repeat them. */
static int add_cases(study *s, const heddle_graph *g, const char *asked)
{
    heddle_lab_setup setup = s->setup;
    setup.machine = asked;
    setup.policy = "eager";
    size_t noises = s->values[STUDY_NOISE].count, errors = s->values[STUDY_ESTIMATES].count;
    int status = heddle_lab_check(g, &setup);
    for (size_t i = 0; i < noises * errors && !status; i++) {
        study_case c = {g,
                        heddle_graph_describe(g),
                        heddle_graph_machine(g, asked),
                        {s->values[STUDY_NOISE].at[i / errors], s->values[STUDY_ESTIMATES].at[i % errors]},
                        NULL};
        status = LIST_PUSH(s->cases, c);
        if (!status && study_run_count(s) > STUDY_MAX_RUNS)
            status = heddle_fail(HEDDLE_BAD_ARGUMENT, "%zu runs are past the limit of %d", study_run_count(s),
                                 STUDY_MAX_RUNS);
    }
    return status;
}

static int add_graph(study *s, const command_line *line, const char *source)
{
    heddle_graph **g = LIST_ADD(s->graphs);
    if (!g)
        return HEDDLE_NO_MEMORY;
    int status = heddle_graph_load(g, source, &s->setup);
    for (int i = 0; !status && (i == 0 || (machine_at(line, i) && !heddle_graph_describe(*g)->processors));
         i++)
        status = add_cases(s, *g, machine_at(line, i));
    return status;
}

static int add_sweep(study *s, const char *source, size_t most, trace_names *sources)
{
    heddle_sweep *sweep;
    size_t left = most > sources->texts.count ? most - sources->texts.count : 0;
    int status = heddle_graph_sweep(source, left, &sweep);
    for (size_t i = 0; !status && i < sweep->graph_count; i++)
        status = trace_names_add(sources, sweep->sources[i], &(uint32_t){0}) ? 0 : HEDDLE_NO_MEMORY;
    for (size_t i = 0; !status && i < sweep->parameter_count; i++)
        status = trace_names_add(&s->swept, sweep->parameters[i], &(uint32_t){0}) ? 0 : HEDDLE_NO_MEMORY;
    heddle_lab_free(sweep);
    return status;
}

static int add_graphs(study *s, const command_line *line)
{
    trace_names sources = {0};
    size_t runs_each = s->policies.count * s->seeds, most = runs_each ? STUDY_MAX_RUNS / runs_each : 0;
    int status = 0;
    for (int i = 0; command_word(line, i) && !status; i++)
        status = add_sweep(s, command_word(line, i), most, &sources);
    for (size_t i = 0; i < sources.texts.count && !status; i++)
        status = add_graph(s, line, sources.texts.at[i]);
    trace_names_free(&sources);
    return status;
}

static int set_up(study *s, const command_line *line)
{
    int status = choose_policies(s, line);
    status = status ? status : choose_metric(s, line);
    heddle_lab_setup setup = s->setup;
    for (int i = 0; (setup.machine = machine_at(line, i)) && !status; i++)
        status = lab_check_machine(setup);
    for (int option = 0; option < STUDY_OPTIONS && !status; option++)
        status = choose_values(s, line, option);
    status = status ? status : add_graphs(s, line);
    for (size_t p = 0; p < s->choices.count && !status; p++) {
        setup.machine = s->cases.at[0].machine;
        setup.policy = s->choices.at[p];
        status = heddle_lab_check(s->cases.at[0].graph, &setup);
    }
    return status;
}

/* Output */

static bool write_file(const study *s, const char *path, void (*write)(const study *s, FILE *out))
{
    FILE *out = path ? lab_create(path) : NULL;
    if (out)
        write(s, out);
    return !path || (out && lab_close(out, path));
}

static void write_main_plot(const study *s, FILE *out)
{
    if (s->swept.texts.count)
        plot_sweeps(out, s);
    else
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
    size_t failures = study_warn_of_failures(s);
    if (!write_file(s, csv, study_write_csv) ||
        !write_file(s, report, only_plot ? write_main_plot : study_write_report))
        return EXIT_RUN_FAILED;
    if (!command_wants_json(line))
        study_print_table(s);
    else if (command_print_json(study_as_json(s)))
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
    if (!command_word(line, 0))
        return command_fail(EXIT_BAD_INPUT,
                            "compare needs a graph: a file, or a generator such as cholesky:tiles=8");
    if (command_value(line, "trace"))
        return command_fail(EXIT_BAD_INPUT, "compare records no traces; use heddle simulate --trace");

    study s = {.seeds = (size_t)seeds, .command = command_text(line)};
    s.setup = lab_set_up(line, &s.warnings);
    /* The environment is shut out, so that the command line alone reproduces the results. */
    char *options = NULL;
    if (asprintf(&options, "env=off %s", s.setup.options) < 0)
        return command_fail_with(trace_no_memory());
    s.setup.options = options;
    s.setup.seed = (uint64_t)seed;
    int status = set_up(&s, line);
    int exit_status = status ? command_fail_with(status) : run_study(&s, line, (int)jobs);
    study_free(&s);
    free(options);
    return exit_status;
}

const command compare_command = {
    .name = "compare",
    .usage = "GRAPH... [--policies LIST] [--machine M]... [--report FILE.html] [--csv FILE]",
    .summary = "Simulate graphs under several policies, machines and seeds, and compare the results",
    .flags =
        (const command_flag[]){
            {"policies", "LIST",
             "names and plug-ins between commas, each after any NAME=; by default the built-in ones", 0},
            {"machine", "M", "a file, a preset, or counts; may be repeated; by default as for simulate", 'm'},
            {"noise", "LIST", "relative spreads of durations, between commas; by default 0", 0},
            {"estimates", "LIST",
             "relative errors in what policies are told, or none, between commas; by default 0", 0},
            LAB_FLAGS,
            {"metric", "NAME", "the figure to plot against swept parameters; by default slr", 0},
            {"seeds", "N", "how many seeds to run; by default 1", 0},
            {"seed", "N", "the first of them; by default 1", 0},
            {"jobs", "N", "simulations at a time; by default one a CPU", 'j'},
            {"report", "FILE.html",
             "write a report with plots; as FILE.svg, only its sweeps or its first plot", 0},
            {"csv", "FILE", "write a row for each run", 0},
            {0}},
    .takes_options = true,
    .runs_many = true,
    .run = compare};
