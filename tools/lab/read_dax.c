/* Pegasus DAX, versions 2 and 3. */
#include "graph.h"

#include <errno.h>
#include <expat.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define NO_TASK UINT32_MAX

typedef struct dax_reader {
    graph *g;
    XML_Parser parser;
    int status, depth;
    trace_names files;
    double stated_jobs;
    uint32_t job, child; /* the element that is open, or NO_TASK */
    char *job_kind;
    char runtime[64]; /* of the open job, from an attribute or a profile */
    bool in_runtime_profile;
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

static int open_job(dax_reader *r, const char *element, const char **attributes)
{
    snprintf(r->runtime, sizeof r->runtime, "%s", attribute(attributes, "runtime", ""));
    free(r->job_kind);
    r->job_kind = strdup(attribute(attributes, "name", ""));
    return r->job_kind ? mention(r, element, attributes, "id", &r->job) : trace_no_memory();
}

static int close_job(dax_reader *r)
{
    const char *name = graph_name(r->g, r->job);
    double seconds;
    if (!*r->runtime)
        return GRAPH_ERROR("task '%s' has no runtime", name);
    if (!graph_parse_number(r->runtime, &seconds))
        return GRAPH_ERROR("the runtime of task '%s', '%s', is not a number", name, r->runtime);
    return graph_define(r->g, name, r->job_kind, seconds, 0, &r->job);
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
    if (r->depth == 2 && (is_named(element, "job") || is_named(element, "dax") || is_named(element, "dag")))
        return open_job(r, element, attributes);
    if (r->depth == 2 && is_named(element, "child"))
        return mention(r, element, attributes, "ref", &r->child);
    if (r->job != NO_TASK && is_named(element, "uses"))
        return use_file(r, attributes);
    if (r->job != NO_TASK && is_named(element, "profile"))
        r->in_runtime_profile = !*r->runtime && strcasecmp(attribute(attributes, "key", ""), "runtime") == 0;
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
    r->in_runtime_profile = false;
    if (r->depth-- != 2 || r->status)
        return;
    if (r->job != NO_TASK)
        stop_on_error(r, close_job(r));
    r->job = r->child = NO_TASK;
}

static void XMLCALL on_text(void *user, const char *text, int length)
{
    dax_reader *r = user;
    size_t used = strlen(r->runtime);
    for (int i = 0; r->in_runtime_profile && i < length && used + 1 < sizeof r->runtime; i++)
        if (!strchr(" \t\n", text[i]) || (used && r->runtime[used - 1] != ' ')) {
            r->runtime[used++] = (char)(strchr("\t\n", text[i]) ? ' ' : text[i]);
            r->runtime[used] = 0;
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
    if (!status && r.stated_jobs > 0 && r.stated_jobs != (double)g->defined_order.count)
        graph_warn(g, "jobCount is %g, but it has %zu jobs", r.stated_jobs, g->defined_order.count);
    XML_ParserFree(r.parser);
    trace_names_free(&r.files);
    free(r.job_kind);
    return status;
}
