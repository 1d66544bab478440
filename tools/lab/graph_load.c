/* Tells the formats apart by their contents, since their files' names follow no rule. */
#include "graph.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "tracing/reader.h"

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

int graph_read(graph *g, FILE *file)
{
    char start[16] = {0};
    size_t count = fread(start, 1, sizeof start, file);
    if (trace_recognise(start, count))
        return graph_read_trace(g, g->source);
    if (memchr(start, 0, count) || strncmp(start, "\x1f\x8b", 2) == 0)
        return GRAPH_ERROR("it is not UTF-8 text; unpack or convert it first");

    long text = strncmp(start, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    if (fseeko(file, 0, SEEK_END) != 0)
        return heddle_fail(HEDDLE_IO_ERROR, "%s", strerror(errno));
    off_t size = ftello(file);
    fseek(file, text, SEEK_SET);
    int mark = first_mark(file);
    fseek(file, text, SEEK_SET);
    if (mark == EOF)
        return GRAPH_ERROR("it holds no graph");
    if (mark == '<')
        return graph_read_dax(g, file);
    if (isdigit(mark) || mark == '-')
        return graph_read_stg(g, file);
    if (size > MAX_WHOLE_FILE)
        return GRAPH_ERROR("it is past the limit of 2 GiB for DOT and WfFormat files");
    return mark == '{' || mark == '[' ? graph_read_wfformat(g, file) : graph_read_dot(g, file);
}

static int read_file(graph *g, const char *path)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return heddle_fail(HEDDLE_IO_ERROR, "%s%s", strerror(errno),
                           errno == ENOENT && !strpbrk(path, "/.")
                               ? "; the generators are layered, forkjoin, stencil, cholesky and lu"
                               : "");
    struct stat about;
    int status = fstat(fileno(file), &about) == 0 && S_ISREG(about.st_mode)
                     ? graph_read(g, file)
                     : heddle_fail(HEDDLE_IO_ERROR, "not a plain file");
    fclose(file);
    return status;
}

int graph_load(graph *g, const char *source, uint64_t seed)
{
    struct stat about;
    g->source = strdup(source);
    if (!g->source)
        return trace_no_memory();
    bool is_file = stat(source, &about) == 0 && S_ISREG(about.st_mode);
    int status =
        !is_file && graph_is_generator(source) ? graph_generate(g, source, seed) : read_file(g, source);
    status = status ? status : graph_finish(g);
    if (status) {
        char cause[2048];
        snprintf(cause, sizeof cause, "%s", heddle_error());
        if (strncmp(cause, source, strlen(source)) != 0)
            heddle_fail(status, "%s: %s", source, cause);
    }
    return status;
}
