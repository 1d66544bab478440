/* Durations from a CSV file, with a row for each kind of task and a column for each sort of worker. */
#include "durations.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <strings.h>

#include "formats/input.h"

enum { MOST_BYTES = 64 << 20 };

/* Cuts the next field off a line, in place, without its quotes or the blanks around it. *rest is NULL after
 * the last. Gives NULL if a quote is left open. */
static char *cut_field(char **rest, char separator)
{
    char *from = *rest + strspn(*rest, separator == '\t' ? " " : " \t"), *field = from, *to = from,
         *end = from;
    bool quoted = false;
    for (; *from && (quoted || *from != separator); from++) {
        if (*from == '"' && !(quoted && from[1] == '"')) {
            quoted = !quoted;
            continue;
        }
        from += *from == '"';
        *to++ = *from;
        end = quoted || !isblank((unsigned char)*from) ? to : end;
    }
    *rest = *from ? from + 1 : NULL;
    *end = 0;
    return quoted ? NULL : field;
}

static int add_name(trace_names *names, const char *name, const char *what)
{
    uint32_t number, known = (uint32_t)names->texts.count;
    if (!name || !*name)
        return name ? GRAPH_ERROR("a %s has no name", what) : GRAPH_ERROR("a quote is not closed");
    if (!trace_names_add(names, name, &number))
        return HEDDLE_NO_MEMORY;
    return number < known ? GRAPH_ERROR("the %s '%.60s' comes twice", what, name) : 0;
}

/* Higher is more particular: its name, its group's, its identity, its kind. 0 if the column is not for it. */
static int fit(const char *column, const heddle_worker_info *worker)
{
    static const char *const kinds[] = {
        [HEDDLE_CPU] = "cpu", [HEDDLE_CUDA] = "cuda", [HEDDLE_OPENCL] = "opencl"};
    size_t length = strlen(column);
    const char *member = strncasecmp(column, worker->name, length) == 0 ? worker->name + length : NULL;
    if (member && !*member && strcasecmp(column, kinds[worker->kind]) != 0)
        return 4;
    if (strcasecmp(column, kinds[worker->kind]) == 0)
        return 1;
    if (member && !member[strspn(member, "0123456789")] && !isdigit((unsigned char)column[length - 1]))
        return 3;
    return strcasecmp(column, worker->identity) == 0 ? 2 : 0;
}

static int assign_columns(duration_table *table, const heddle_runtime *rt)
{
    if (!(table->column_of = calloc((size_t)heddle_worker_count(rt), sizeof *table->column_of)) ||
        !(table->is_used = calloc(table->columns.texts.count, sizeof *table->is_used)))
        return trace_no_memory();
    for (int worker = 0; worker < heddle_worker_count(rt); worker++) {
        int best = 0, *column = &table->column_of[worker];
        *column = -1;
        for (size_t c = 0; c < table->columns.texts.count; c++) {
            int own = fit(table->columns.texts.at[c], heddle_worker_at(rt, worker));
            if (own && own == best)
                return GRAPH_ERROR("the column '%.60s' comes twice", table->columns.texts.at[c]);
            *column = own > best ? (int)c : *column;
            best = own > best ? own : best;
        }
        if (best)
            table->is_used[*column] = true;
    }
    return 0;
}

static int read_head(duration_table *table, const heddle_runtime *rt, char *line, char separator)
{
    int status = 0;
    cut_field(&line, separator);
    while (line && line[strspn(line, ",; \t")] && !status) {
        const char *name = cut_field(&line, separator);
        if (name && graph_parse_number(name, &(double){0}))
            return GRAPH_ERROR("the first line must name the columns, as in 'kind,cpu,cuda'");
        if (table->columns.texts.count == GRAPH_MAX_PROCESSORS)
            return GRAPH_ERROR("it is past the limit of %d columns", GRAPH_MAX_PROCESSORS);
        status = add_name(&table->columns, name, "column");
    }
    if (!status && !table->columns.texts.count)
        return GRAPH_ERROR("the first line must name the columns, as in 'kind,cpu,cuda'");
    return status ? status : assign_columns(table, rt);
}

static int read_row(duration_table *table, char *line, char separator)
{
    int status = add_name(&table->kinds, cut_field(&line, separator), "row");
    for (size_t column = 0; column < table->columns.texts.count && !status; column++) {
        if (!line)
            return GRAPH_ERROR("it has no cell for '%.60s'", table->columns.texts.at[column]);
        const char *text = cut_field(&line, separator);
        double seconds = NAN;
        if (!text || (*text && table->is_used[column] &&
                      (!graph_parse_number(text, &seconds) || seconds < 0 ||
                       (seconds > GRAPH_MAX_COST && seconds < INFINITY))))
            return GRAPH_ERROR("'%.60s' is not a number of seconds such as 0.25, nor inf",
                               text ? text : "\"");
        status = LIST_PUSH(table->cells, seconds);
    }
    if (!status && line && line[strspn(line, ",; \t")])
        return GRAPH_ERROR("it has more cells than there are columns");
    return status;
}

/* The first separator outside quotes in the first line holds for the whole file. */
static char separator_of(const char *line)
{
    for (bool quoted = false; *line && (quoted || !strchr(",;\t", *line)); line++)
        quoted ^= *line == '"';
    return *(*line ? line : ",");
}

static int read_lines(duration_table *table, const heddle_runtime *rt, char *text)
{
    char separator = 0;
    text += strncmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    for (int number = 1; *text; number++) {
        char *line = text;
        size_t length = strcspn(text, "\r\n");
        text += length + (strncmp(text + length, "\r\n", 2) == 0 ? 2 : text[length] != 0);
        line[length] = 0;
        if (strchr("#", line[strspn(line, " \t")]) || !line[strspn(line, ",; \t")])
            continue;
        int status = separator ? read_row(table, line, separator)
                               : read_head(table, rt, line, separator = separator_of(line));
        if (status)
            return lab_fail_within(status, "line %d", number);
    }
    return table->kinds.texts.count ? 0 : GRAPH_ERROR("it has no rows");
}

static int read_file(duration_table *table, const heddle_runtime *rt)
{
    enum { PIECE = 1 << 16 };
    FILE *file = input_open(table->path);
    if (!file)
        return heddle_fail(HEDDLE_IO_ERROR, "%s", strerror(errno));
    HD_ARRAY(char) text = {0};
    size_t length = 0;
    int status = 0;
    do {
        if (!LIST_REACH(text, length + PIECE + 1)) /* which leaves a zero at the end */
            status = HEDDLE_NO_MEMORY;
        else if ((length += fread(text.at + length, 1, PIECE, file)) > MOST_BYTES)
            status = GRAPH_ERROR("it is past the limit of %d bytes", MOST_BYTES);
        else if (ferror(file))
            status = heddle_fail(HEDDLE_IO_ERROR, "%s", input_error());
    } while (!status && !feof(file));
    if (!status)
        status =
            strlen(text.at) < length ? GRAPH_ERROR("it is not UTF-8 text") : read_lines(table, rt, text.at);
    free(text.at);
    fclose(file);
    return status;
}

int duration_table_read(duration_table *table, const heddle_runtime *rt, const char *path)
{
    *table = (duration_table){.path = path};
    int status = read_file(table, rt);
    return status ? lab_fail_within(status, "durations '%s'", path) : 0;
}

void duration_table_free(duration_table *table)
{
    trace_names_free(&table->columns);
    trace_names_free(&table->kinds);
    free(table->cells.at);
    free(table->column_of);
    free(table->is_used);
}

static uint64_t hash_of_letters(const char *text)
{
    char lower[256] = "";
    for (size_t i = 0; text[i] && i + 1 < sizeof lower; i++)
        lower[i] = (char)tolower((unsigned char)text[i]);
    return trace_hash(lower);
}

/* `by_letters` leads from a name in any letter case to its row, plus 1. */
static bool find_row(const duration_table *table, const trace_table *by_letters, const char *kind,
                     uint32_t *row)
{
    if (trace_names_find(&table->kinds, kind, row))
        return true;
    uint64_t found = trace_table_get(by_letters, hash_of_letters(kind));
    *row = (uint32_t)found - 1;
    return found && strcasecmp(table->kinds.texts.at[*row], kind) == 0;
}

static int set_row(durations *d, const duration_table *table, uint32_t kind, uint32_t row)
{
    for (size_t c = 0; c < d->classes.count; c++) {
        int column = table->column_of[d->classes.at[c].first];
        double seconds =
            column < 0 ? NAN : table->cells.at[row * table->columns.texts.count + (size_t)column];
        if (!isnan(seconds) &&
            !durations_set(d, kind, c, (duration_rule){.type = RULE_SECONDS, .value = seconds}))
            return HEDDLE_NO_MEMORY;
    }
    return 0;
}

/* One table may serve many graphs and machines, so what is left over in it is no cause for a warning. What it
 * leaves out is, and a misspelt name comes to light that way. */
int durations_from_table(durations *d, const duration_table *table, const heddle_lab_setup *setup)
{
    const trace_names *kinds = &d->g->kinds;
    trace_table by_letters = {0};
    int status = 0;
    for (size_t row = 0; row < table->kinds.texts.count && !status; row++)
        status = trace_table_put(&by_letters, hash_of_letters(table->kinds.texts.at[row]), row + 1)
                     ? 0
                     : HEDDLE_NO_MEMORY;
    size_t missing = 0;
    const char *example = NULL;
    for (uint32_t kind = 0, row; kind < kinds->texts.count && !status; kind++)
        if (find_row(table, &by_letters, kinds->texts.at[kind], &row))
            status = set_row(d, table, kind, row);
        else if (graph_shows_kind(d->g, kind) && !missing++)
            example = kinds->texts.at[kind];
    free(by_letters.cells);
    if (!status && missing)
        lab_warn(setup, d->g,
                 "%zu kinds of task, such as '%s', have no row in %s, and keep the graph's costs", missing,
                 example, table->path);
    for (int worker = 0; worker < d->workers && !status; worker++)
        if (table->column_of[worker] < 0) {
            lab_warn(setup, d->g, "worker %d has no column in %s, so it and its like keep the graph's costs",
                     worker, table->path);
            break;
        }
    return status;
}
