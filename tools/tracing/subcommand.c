/* heddle trace: summarises a run's trace, or converts it. */
#include "command.h"
#include "export.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

static const struct format {
    const char *name, *extension;
    void (*write)(export_job *job);
} formats[] = {{"html", ".html", export_html},
               {"perfetto", ".json", export_perfetto},
               {"paje", ".paje", export_paje},
               {"csv", ".csv", export_csv},
               {"dot", ".dot", export_dot}};
enum { FORMATS = sizeof formats / sizeof *formats };

static const char *const tables[TABLES] = {"tasks", "copies", "evictions", "memory", "messages", "members"};

typedef struct request {
    const struct format *format; /* NULL for the summary */
    const char *output;
    export_job job;
    trace_names paths;
} request;

static int choose_format(const command_line *line, request *asked)
{
    const char *name = command_value(line, "to"),
               *extension = asked->output ? strrchr(asked->output, '.') : NULL;
    for (int i = 0; i < FORMATS; i++)
        if (name ? !strcasecmp(name, formats[i].name)
                 : extension && !strcasecmp(extension, formats[i].extension))
            asked->format = &formats[i];
    if (name && !asked->format)
        return command_fail(EXIT_BAD_INPUT,
                            "unknown format '%s'; --to takes html, perfetto, paje, csv or dot", name);
    if (asked->output && !asked->format)
        return command_fail(EXIT_BAD_INPUT,
                            "say what '%s' should hold: --to html, perfetto, paje, csv or dot",
                            asked->output);
    if (asked->format && !asked->output && command_wants_json(line) &&
        asked->format->write != export_perfetto)
        return command_fail(EXIT_BAD_INPUT,
                            "with --json, standard output is the summary; give -o FILE for the %s",
                            asked->format->name);
    return EXIT_OK;
}

static int choose_table(const command_line *line, request *asked)
{
    const char *name = command_value(line, "table");
    if (!name)
        return EXIT_OK;
    if (!asked->format || asked->format->write != export_csv)
        return command_fail(EXIT_BAD_INPUT, "--table goes with --to csv");
    for (asked->job.table = 0; asked->job.table < TABLES; asked->job.table++)
        if (!strcasecmp(name, tables[asked->job.table]))
            return EXIT_OK;
    return command_fail(
        EXIT_BAD_INPUT,
        "unknown table '%s'; --table takes tasks, copies, evictions, memory, messages or members", name);
}

static bool parse_time(const char *text, double *seconds)
{
    static const struct {
        const char *name;
        double per_second;
    } units[] = {{"", 1}, {"s", 1}, {"ms", 1e3}, {"us", 1e6}, {"\u00b5s", 1e6}, {"ns", 1e9}};
    char *rest;
    double value = strtod(text, &rest);
    for (size_t i = 0; rest != text && value >= 0 && i < sizeof units / sizeof *units; i++) {
        if (!strcmp(rest + strspn(rest, " "), units[i].name)) {
            *seconds = value / units[i].per_second;
            return true;
        }
    }
    return false;
}

static int choose_times(const command_line *line, request *asked)
{
    const char *flags[] = {"from", "until"};
    double *times[] = {&asked->job.from, &asked->job.until};
    for (int i = 0; i < 2; i++) {
        const char *text = command_value(line, flags[i]);
        if (text && !asked->format)
            return command_fail(EXIT_BAD_INPUT, "--%s goes with --to; the summary is of the whole run",
                                flags[i]);
        if (text && !parse_time(text, times[i]))
            return command_fail(EXIT_BAD_INPUT, "--%s takes a time such as 1.5 or 20ms, not '%s'", flags[i],
                                text);
    }
    return asked->job.from < asked->job.until ? EXIT_OK
                                              : command_fail(EXIT_BAD_INPUT, "--from must be before --until");
}

static bool is_regular(const char *path)
{
    struct stat status;
    return !stat(path, &status) && S_ISREG(status.st_mode);
}

/* Rank 0's file brings those of the other ranks with it. A pipe cannot be opened for a look ahead. */
static int add_other_ranks(request *asked, const char *path)
{
    trace_reader *reader;
    if (!is_regular(path))
        return 0;
    int status = trace_open(&reader, path), missing = 0;
    if (status)
        return status;
    int ranks = trace_machine_of(reader)->rank ? 1 : trace_machine_of(reader)->ranks;
    trace_close(reader);
    for (int rank = 1; rank < ranks && !status; rank++) {
        char *other;
        uint32_t number;
        if (asprintf(&other, "%s" HEDDLE_TRACE_RANK_SUFFIX "%d", path, rank) < 0)
            return trace_no_memory();
        if (is_regular(other))
            status = trace_names_add(&asked->paths, other, &number) ? 0 : HEDDLE_NO_MEMORY;
        else if (!missing++)
            command_warn("'%s' is from a run of %d ranks, but '%s' is missing", path, ranks, other);
        free(other);
    }
    return status;
}

static int choose_inputs(const command_line *line, request *asked)
{
    if (!command_word(line, 0))
        return command_fail(EXIT_BAD_INPUT,
                            "name a trace file; HEDDLE_TRACE=FILE makes any program record one");
    uint32_t number;
    for (int i = 0; command_word(line, i); i++)
        if (!trace_names_add(&asked->paths, command_word(line, i), &number))
            return command_fail_with(HEDDLE_NO_MEMORY);
    if (!command_word(line, 1) && add_other_ranks(asked, command_word(line, 0)))
        return command_fail(EXIT_BAD_INPUT, "%s", heddle_error());
    for (size_t i = 0; i < asked->paths.texts.count; i++)
        if (!command_may_read(asked->paths.texts.at[i]))
            return EXIT_BAD_INPUT;
    return EXIT_OK;
}

static void warn_of_gaps(const recording *rec)
{
    for (size_t i = 0; i < rec->sources.count; i++)
        if (rec->sources.at[i].cut)
            command_warn("the trace '%s' is cut off; its whole records were read", rec->sources.at[i].path);
    if (rec->unmatched_messages)
        command_warn("%llu sends or receives have no other end in these files",
                     (unsigned long long)rec->unmatched_messages);
}

static int convert(request *asked)
{
    export_job *job = &asked->job;
    const char *name = asked->output ? asked->output : "standard output";
    if (job->from > job->rec->end)
        return command_fail(EXIT_BAD_INPUT, "--from is past the end of the trace, at %.9g s", job->rec->end);
    if (job->until < job->rec->start)
        return command_fail(EXIT_BAD_INPUT, "--until is before the first submission, at %.9g s",
                            job->rec->start);
    job->out = asked->output ? fopen(asked->output, "w") : stdout;
    if (!job->out)
        return command_fail(EXIT_BAD_INPUT, "cannot write '%s': %s", name, strerror(errno));
    asked->format->write(job);
    bool failed = fflush(job->out) || ferror(job->out);
    int cause = errno;
    if (asked->output && fclose(job->out) && !failed) {
        failed = true;
        cause = errno;
    }
    if (job->rec->status)
        return command_fail(EXIT_RUN_FAILED, "%s", heddle_error());
    if (failed)
        return command_fail(EXIT_RUN_FAILED, "cannot write '%s': %s", name, strerror(cause));
    if (job->shortened)
        command_warn(
            "a page holds %d events, so its chart ends at %.9g s; --from and --until choose another part",
            HTML_MOST_EVENTS, job->until);
    return EXIT_OK;
}

static int answer(const command_line *line, request *asked, recording *rec)
{
    asked->job.rec = rec;
    if (rec_load(rec, (const char *const *)asked->paths.texts.at, asked->paths.texts.count))
        return command_fail(rec->status == HEDDLE_NO_MEMORY ? EXIT_RUN_FAILED : EXIT_BAD_INPUT, "%s",
                            heddle_error());
    warn_of_gaps(rec);
    json_t *summary = asked->job.summary = summary_of(rec);
    if (!summary)
        return command_fail(EXIT_RUN_FAILED, "%s", heddle_error());
    int status = asked->format ? convert(asked) : EXIT_OK;
    if (!status && command_wants_json(line) && (!asked->format || asked->output))
        return command_print_json(summary);
    if (!asked->format)
        summary_print(stdout, summary);
    json_decref(summary);
    return status;
}

static int run(const command_line *line)
{
    request asked = {.output = command_value(line, "output"), .job.until = INFINITY};
    if (asked.output && !strcmp(asked.output, "-"))
        asked.output = NULL;
    int (*const choices[])(const command_line *, request *) = {choose_format, choose_table, choose_times,
                                                               choose_inputs};
    int status = EXIT_OK;
    for (size_t i = 0; !status && i < sizeof choices / sizeof *choices; i++)
        status = choices[i](line, &asked);
    if (!status) {
        recording rec;
        status = answer(line, &asked, &rec);
        rec_free(&rec);
    }
    trace_names_free(&asked.paths);
    return status;
}

static const command_flag flags[] = {
    {"to", "FORMAT", "html, perfetto, paje, csv or dot; by default what the output's name ends in", 0},
    {"output", "FILE", "write there, not to standard output", 'o'},
    {"table", "NAME", "for csv: tasks (the default), copies, evictions, memory, messages or members", 0},
    {"from", "TIME", "leave out what ends before this, such as 1.5 or 20ms", 0},
    {"until", "TIME", "leave out what starts after this", 0},
    {0}};

const command trace_command = {.name = "trace",
                               .usage = "FILE... [--to FORMAT] [-o FILE]",
                               .summary = "Summarise or convert a trace, or several merged",
                               .flags = flags,
                               .run = run};
