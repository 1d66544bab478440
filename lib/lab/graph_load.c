/* Tells the formats apart by their contents, since their files' names follow no rule. */
#include "read_json.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "formats/input.h"
#include "formats/reader.h"

/* cgraph and Jansson hold a whole file in memory, at many times its size. */
#define MAX_WHOLE_FILE ((off_t)2 << 30)

/* The first character that is neither blank nor in a # comment. */
static int first_mark(FILE *file)
{
    int c;
    for (bool comment = false; (c = getc(file)) != EOF;) {
        comment = c == '#' || (comment && c != '\n' && c != '\r');
        if (!comment && !isspace(c))
            break;
    }
    return c;
}

static int read_json(graph *g, FILE *file)
{
    json_error_t error;
    json_t *root = json_loadf(file, JSON_DECODE_INT_AS_REAL, &error),
           *saga = json_object_get(root, "task_graph");
    if (!root)
        return GRAPH_ERROR("line %d: %s", error.line, error.text);
    int status = saga || json_object_get(root, "dependencies")
                     ? graph_read_saga(g, saga ? saga : root, json_object_get(root, "network"))
                     : graph_read_wfformat(g, json_object_get(root, "workflow"));
    json_decref(root);
    return status;
}

int graph_read(graph *g, FILE *file)
{
    char start[16] = {0};
    size_t count = fread(start, 1, sizeof start, file);
    if (trace_recognise(start, count))
        return graph_read_trace(g, g->source);
    if (memchr(start, 0, count))
        return GRAPH_ERROR("it is not UTF-8 text; unpack or convert it first");

    long text = strncmp(start, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    fseek(file, text, SEEK_SET);
    int mark = first_mark(file);
    fseek(file, text, SEEK_SET);
    if (mark == EOF)
        return GRAPH_ERROR("it holds no graph");
    if (mark == '<')
        return graph_read_dax(g, file);
    if (isdigit(mark) || mark == '-')
        return graph_read_stg(g, file);
    if (fseeko(file, MAX_WHOLE_FILE, SEEK_SET) == 0 && getc(file) != EOF)
        return GRAPH_ERROR("it is past the limit of 2 GiB for DOT and JSON files");
    if (ferror(file) || fseek(file, text, SEEK_SET) != 0)
        return heddle_fail(HEDDLE_IO_ERROR, "%s", input_error());
    return mark == '{' || mark == '[' ? read_json(g, file) : graph_read_dot(g, file);
}

static int read_file(graph *g, const char *path)
{
    struct stat about;
    if (stat(path, &about) == 0 && !S_ISREG(about.st_mode))
        return heddle_fail(HEDDLE_IO_ERROR, "not a plain file");
    FILE *file = input_open(path);
    if (!file)
        return heddle_fail(HEDDLE_IO_ERROR, "%s%s", strerror(errno),
                           errno == ENOENT && !strpbrk(path, "/.")
                               ? "; the generators are layered, forkjoin, stencil, cholesky and lu"
                               : "");
    int status = graph_read(g, file);
    if (ferror(file))
        status = heddle_fail(HEDDLE_IO_ERROR, "%s", input_error());
    fclose(file);
    return status;
}

bool graph_is_generated(const char *source)
{
    struct stat about;
    return graph_is_generator(source) && !(stat(source, &about) == 0 && S_ISREG(about.st_mode));
}

int graph_load(graph *g, const char *source, uint64_t seed)
{
    g->source = strdup(source);
    if (!g->source)
        return trace_no_memory();
    int status = graph_is_generated(source) ? graph_generate(g, source, seed) : read_file(g, source);
    status = status ? status : graph_finish(g);
    if (status && strncmp(heddle_error(), source, strlen(source)) != 0)
        lab_fail_within(status, "%s", source);
    return status;
}
