/* The Standard Task Graph format: a count, then rows of task, cost, number of predecessors, predecessors.
 * With communication costs each predecessor is followed by its delay, on that row or on a line of its own. */
#include "graph.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct stg_reader {
    graph *g;
    FILE *file;
    size_t line;
    HD_ARRAY(char) word;
    HD_ARRAY(double) fields; /* of the latest line that has any; none at the end of the file */
} stg_reader;

static int end_word(stg_reader *r)
{
    if (!r->word.count)
        return 0;
    if (LIST_PUSH(r->word, '\0'))
        return HEDDLE_NO_MEMORY;
    r->word.count = 0;
    double field;
    if (!graph_parse_number(r->word.at, &field))
        return GRAPH_ERROR("line %zu: '%.40s' is not a number", r->line, r->word.at);
    return LIST_PUSH(r->fields, field);
}

/* Only the first word of the header is read, since some files add others. */
static int next_line(stg_reader *r, bool header)
{
    r->fields.count = 0;
    for (int c = 0; !r->fields.count && c != EOF;) {
        r->line++;
        for (bool skipping = false;;) {
            c = getc_unlocked(r->file);
            bool ends_line = c == EOF || c == '\n' || c == '\r';
            if (ends_line || c == ' ' || c == '\t' || c == '#' || c == 0x1a) {
                int status = end_word(r);
                if (status)
                    return status;
                skipping |= c == '#' || (header && r->fields.count);
            } else if (!skipping && LIST_PUSH(r->word, (char)(c ? c : '?'))) {
                return HEDDLE_NO_MEMORY;
            }
            if (ends_line)
                break;
        }
        if (c == '\r' && (c = getc_unlocked(r->file)) != '\n')
            ungetc(c, r->file);
    }
    return ferror(r->file) ? heddle_fail(HEDDLE_IO_ERROR, "%s", strerror(errno)) : 0;
}

static bool is_whole(double number)
{
    return number >= 0 && number < 0x1p53 && number == floor(number);
}

static int name_task(const stg_reader *r, double number, char name[static 24])
{
    if (!is_whole(number))
        return GRAPH_ERROR("line %zu: %g is not a task's number", r->line, number);
    snprintf(name, 24, "%llu", (unsigned long long)number);
    return 0;
}

static int add_predecessor(stg_reader *r, uint32_t task, const double *fields, size_t count)
{
    char name[24];
    uint32_t before;
    int status = name_task(r, fields[0], name);
    status = status ? status : graph_mention(r->g, name, &before);
    return status ? status : graph_add_delay(r->g, before, task, count > 1 ? fields[1] : 0);
}

static int read_row(stg_reader *r)
{
    char name[24];
    uint32_t task;
    if (r->fields.count < 3 || !is_whole(r->fields.at[2]))
        return GRAPH_ERROR("line %zu: expected a task, its cost and its number of predecessors", r->line);
    int status = name_task(r, r->fields.at[0], name);
    status = status ? status : graph_define(r->g, name, NULL, r->fields.at[1], 0, &task);
    if (status)
        return status;

    size_t expected = (size_t)r->fields.at[2], listed = r->fields.count - 3;
    if (listed && listed != expected && listed != 2 * expected)
        return GRAPH_ERROR("line %zu: task '%s' should have %zu predecessors, but %zu numbers follow",
                           r->line, name, expected, listed);
    for (size_t i = 0; i < expected && !status; i++) {
        if (listed) {
            status = add_predecessor(r, task, r->fields.at + 3 + i * (listed / expected), listed / expected);
            continue;
        }
        status = next_line(r, false);
        if (!status && (r->fields.count < 1 || r->fields.count > 2))
            return GRAPH_ERROR("line %zu: expected predecessor %zu of task '%s', and its delay", r->line,
                               i + 1, name);
        status = status ? status : add_predecessor(r, task, r->fields.at, r->fields.count);
    }
    return status;
}

/* The first row is a dummy if it is free and waits for nothing; the last, if it is free and nothing waits
 * for it. Gives how many there are. */
static size_t hide_dummies(graph *g)
{
    size_t rows = g->defined_order.count;
    if (rows < 2)
        return 0;
    uint32_t entry = g->defined_order.at[0], exit = g->defined_order.at[rows - 1];
    bool has_entry = g->tasks.at[entry].seconds == 0, has_exit = g->tasks.at[exit].seconds == 0;
    for (size_t e = 0; e < g->edges.count; e++) {
        has_entry &= g->edges.at[e].to != entry;
        has_exit &= g->edges.at[e].from != exit;
    }
    g->tasks.at[entry].hidden = has_entry;
    g->tasks.at[exit].hidden = has_exit;
    return (size_t)has_entry + has_exit;
}

static int check_count(graph *g, size_t stated)
{
    size_t rows = g->defined_order.count, real = rows - hide_dummies(g);
    if (stated > rows && rows == g->tasks.count) {
        double next = rows ? strtod(graph_name(g, g->defined_order.at[rows - 1]), NULL) + 1 : 0;
        return GRAPH_ERROR("task '%.0f' is missing: the header counts %zu tasks, but %zu follow", next,
                           stated, rows);
    }
    if (stated == rows && real + 1 == rows)
        graph_warn(g, "it has only one dummy task, which the header's %zu includes; is it cut short?",
                   stated);
    else if (stated == rows && real != rows)
        graph_warn(g, "the header's %zu includes the dummy tasks, which are left out", stated);
    else if (stated < real)
        graph_warn(g, "the header counts %zu tasks, but %zu follow; all are taken", stated, real);
    return 0;
}

int graph_read_stg(graph *g, FILE *file)
{
    stg_reader r = {.g = g, .file = file};
    int status = next_line(&r, true);
    double stated = !status && r.fields.count ? r.fields.at[0] : -1;
    status = status ? status : graph_admit(stated, 0);
    if (!status && !is_whole(stated))
        status = GRAPH_ERROR("line %zu: expected the number of tasks", r.line);
    while (!status && !(status = next_line(&r, false)) && r.fields.count)
        status = read_row(&r);
    free(r.word.at);
    free(r.fields.at);
    return status ? status : check_count(g, (size_t)stated);
}
