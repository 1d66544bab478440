/* Pegasus DAX, versions 2 and 3. */
#include "graph.h"

#include <errno.h>
#include <expat.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* Expat 2.9 has a wider XML_GetCurrentLineNumber(), which Debian 12's lacks. */
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

#define NO_TASK UINT32_MAX

/* What a job says of itself, or an executable of its jobs. NAN where it is silent. */
typedef struct demands {
    double seconds, cores;
} demands;

typedef struct dax_job {
    uint32_t task, kind, program; /* the last two are in `programs`: the bare name, and the full one */
    demands own;
} dax_job;

typedef struct dax_reader {
    graph *g;
    XML_Parser parser;
    int status, depth;
    trace_names files;
    double stated_jobs;
    trace_names programs;
    HD_ARRAY(demands) executables; /* by the number in `programs` */
    HD_ARRAY(dax_job) jobs;        /* defined at the end, as executables may come last */
    uint32_t job, child;           /* the element that is open, or NO_TASK */
    dax_job open;                  /* that job, or the executable that is open */
    bool has_open;
    double *profile; /* the field of `open` that the open profile sets, or NULL */
    char text[64];   /* of that profile */
} dax_reader;

static bool is_named(const char *element, const char *name)
{
    const char *colon = strrchr(element, ':');
    return strcasecmp(colon ? colon + 1 : element, name) == 0;
}

static const char *attribute(const char **attributes, const char *name, const char *fallback)
{
    for (; *attributes; attributes += 2)
        if (strcasecmp(attributes[0], name) == 0)
            return attributes[1];
    return fallback;
}

static int mention(dax_reader *r, const char *element, const char **attributes, const char *key,
                   uint32_t *task)
{
    const char *name = attribute(attributes, key, NULL);
    return name ? graph_mention(r->g, name, task) : GRAPH_ERROR("<%s> has no %s", element, key);
}

static int open_root(dax_reader *r, const char *element, const char **attributes)
{
    if (!is_named(element, "adag"))
        return GRAPH_ERROR("a DAX file begins with <adag>, not <%s>", element);
    if (!graph_parse_number(attribute(attributes, "jobCount", ""), &r->stated_jobs))
        r->stated_jobs = 0;
    return graph_admit(r->stated_jobs, 0);
}

static int name_program(dax_reader *r, const char *space, const char *name, const char *version,
                        uint32_t *number)
{
    char *text;
    if (asprintf(&text, "%s%s%s%s%s", space, *space ? "::" : "", name, *version ? ":" : "", version) < 0)
        return trace_no_memory();
    bool added = trace_names_add(&r->programs, text, number);
    free(text);
    if (added && *number == r->executables.count)
        return LIST_PUSH(r->executables, (demands){NAN, NAN});
    return added ? 0 : HEDDLE_NO_MEMORY;
}

static int set_demand(dax_reader *r, double *field, const char *text)
{
    if (!*text || graph_parse_number(text, field))
        return 0;
    return GRAPH_ERROR(
        "the %s of %s '%s', '%.60s', is not a number",
        field == &r->open.own.cores ? "count of cores" : "runtime", r->job != NO_TASK ? "task" : "executable",
        r->job != NO_TASK ? graph_name(r->g, r->job) : r->programs.texts.at[r->open.kind], text);
}

static int open_job_or_executable(dax_reader *r, const char *element, const char **attributes)
{
    const char *name = attribute(attributes, "name", "");
    int status = is_named(element, "executable") ? 0 : mention(r, element, attributes, "id", &r->job);
    r->open = (dax_job){.task = r->job, .own = {NAN, NAN}};
    r->has_open = true;
    status = status ? status : name_program(r, "", name, "", &r->open.kind);
    status = status ? status
                    : name_program(r, attribute(attributes, "namespace", ""), name,
                                   attribute(attributes, "version", ""), &r->open.program);
    status = status ? status : set_demand(r, &r->open.own.seconds, attribute(attributes, "runtime", ""));
    return status ? status : set_demand(r, &r->open.own.cores, attribute(attributes, "cores", ""));
}

static demands or_else(demands first, demands second)
{
    return (demands){isnan(first.seconds) ? second.seconds : first.seconds,
                     isnan(first.cores) ? second.cores : first.cores};
}

/* A job that gives another version, or none, still finds an executable by its bare name. */
static int close_job_or_executable(dax_reader *r)
{
    if (r->job != NO_TASK)
        return LIST_PUSH(r->jobs, r->open);
    demands *full = &r->executables.at[r->open.program], *bare = &r->executables.at[r->open.kind];
    *full = or_else(r->open.own, *full);
    *bare = or_else(*bare, r->open.own);
    return 0;
}

static int define_job(dax_reader *r, dax_job job)
{
    demands found = or_else(job.own, or_else(r->executables.at[job.program], r->executables.at[job.kind]));
    const char *name = graph_name(r->g, job.task);
    if (isnan(found.seconds))
        return GRAPH_ERROR("task '%s' has no runtime", name);
    return graph_define_measured(r->g, name, r->programs.texts.at[job.kind], found.seconds, found.cores,
                                 &job.task);
}

/* An attribute wins over a profile. */
static void open_profile(dax_reader *r, const char *key)
{
    double *field = strcasecmp(key, "runtime") == 0 ? &r->open.own.seconds
                    : strcasecmp(key, "cores") == 0 || strcasecmp(key, "request_cpus") == 0
                        ? &r->open.own.cores
                        : NULL;
    r->profile = field && isnan(*field) ? field : NULL;
    r->text[0] = 0;
}

static int use_file(dax_reader *r, const char **attributes)
{
    const char *name = attribute(attributes, "file", attribute(attributes, "name", NULL));
    const char *link = attribute(attributes, "link", "");
    bool both = strcasecmp(link, "inout") == 0;
    double bytes;
    uint32_t file;
    if (!name)
        return GRAPH_ERROR("<uses> names no file");
    if (!trace_names_add(&r->files, name, &file))
        return HEDDLE_NO_MEMORY;
    if (!graph_parse_number(attribute(attributes, "size", ""), &bytes))
        bytes = NAN;
    int status = 0;
    if (both || strcasecmp(link, "input") == 0)
        status = graph_add_file_use(r->g, r->job, file, bytes, false);
    if (!status && (both || strcasecmp(link, "output") == 0))
        status = graph_add_file_use(r->g, r->job, file, bytes, true);
    return status;
}

static int open_element(dax_reader *r, const char *element, const char **attributes)
{
    if (r->depth == 1)
        return open_root(r, element, attributes);
    if (r->depth == 2 && (is_named(element, "job") || is_named(element, "dax") || is_named(element, "dag") ||
                          is_named(element, "executable")))
        return open_job_or_executable(r, element, attributes);
    if (r->depth == 2 && is_named(element, "child"))
        return mention(r, element, attributes, "ref", &r->child);
    if (r->job != NO_TASK && is_named(element, "uses"))
        return use_file(r, attributes);
    if (r->has_open && is_named(element, "profile"))
        open_profile(r, attribute(attributes, "key", ""));
    if (r->child == NO_TASK || !is_named(element, "parent"))
        return 0;
    uint32_t parent;
    int status = mention(r, element, attributes, "ref", &parent);
    return status ? status : graph_add_edge(r->g, parent, r->child, 0);
}

static void stop_on_error(dax_reader *r, int status)
{
    r->status = status;
    if (status)
        XML_StopParser(r->parser, XML_FALSE);
}

static void XMLCALL on_start(void *user, const char *element, const char **attributes)
{
    dax_reader *r = user;
    r->depth++;
    if (!r->status)
        stop_on_error(r, open_element(r, element, attributes));
}

static void XMLCALL on_end(void *user, const char *element)
{
    (void)element;
    dax_reader *r = user;
    if (r->profile && !r->status)
        stop_on_error(r, set_demand(r, r->profile, r->text));
    r->profile = NULL;
    if (r->depth-- != 2 || r->status)
        return;
    if (r->has_open)
        stop_on_error(r, close_job_or_executable(r));
    r->has_open = false;
    r->job = r->child = NO_TASK;
}

static void XMLCALL on_text(void *user, const char *text, int length)
{
    dax_reader *r = user;
    size_t used = strlen(r->text);
    for (int i = 0; r->profile && i < length && used + 1 < sizeof r->text; i++)
        if (!strchr(" \t\n", text[i]) || (used && r->text[used - 1] != ' ')) {
            r->text[used++] = (char)(strchr("\t\n", text[i]) ? ' ' : text[i]);
            r->text[used] = 0;
        }
}

static int parse(dax_reader *r, FILE *file)
{
    /* Expat refuses a declaration that does not come first. */
    int c;
    size_t skipped_lines = 0;
    while ((c = getc(file)) == ' ' || c == '\t' || c == '\r' || c == '\n')
        skipped_lines += c == '\n';
    ungetc(c, file);
    for (bool last = false; !last;) {
        char block[1 << 14];
        size_t length = fread(block, 1, sizeof block, file);
        if (ferror(file))
            return heddle_fail(HEDDLE_IO_ERROR, "%s", strerror(errno));
        last = length < sizeof block;
        if (XML_Parse(r->parser, block, (int)length, last) != XML_STATUS_OK)
            return r->status
                       ? r->status
                       : GRAPH_ERROR("line %zu: %s", skipped_lines + XML_GetCurrentLineNumber(r->parser),
                                     XML_ErrorString(XML_GetErrorCode(r->parser)));
    }
    return 0;
}

int graph_read_dax(graph *g, FILE *file)
{
    dax_reader r = {.g = g, .parser = XML_ParserCreate(NULL), .job = NO_TASK, .child = NO_TASK};
    if (!r.parser)
        return trace_no_memory();
    XML_SetUserData(r.parser, &r);
    XML_SetElementHandler(r.parser, on_start, on_end);
    XML_SetCharacterDataHandler(r.parser, on_text);
    int status = parse(&r, file);
    for (size_t i = 0; i < r.jobs.count && !status; i++)
        status = define_job(&r, r.jobs.at[i]);
    if (!status && r.stated_jobs > 0 && r.stated_jobs != (double)g->defined_order.count)
        graph_warn(g, "jobCount is %g, but it has %zu jobs", r.stated_jobs, g->defined_order.count);
    XML_ParserFree(r.parser);
    trace_names_free(&r.files);
    trace_names_free(&r.programs);
    free(r.executables.at);
    free(r.jobs.at);
    return status;
}
