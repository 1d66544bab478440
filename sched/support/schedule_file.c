#include "schedule_file.h"

#include <errno.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/words.h"
#include "plan/costs.h"

#define LARGEST_FILE ((size_t)4 << 30)

enum column { TASK, LABEL, CODELET, WORKER, START, END, SERIAL, PARENT, INTERNAL, COLUMNS };
static const char *const column_names[COLUMNS] = {"task", "label",  "codelet", "worker",  "start",
                                                  "end",  "serial", "parent",  "internal"};

typedef struct reader {
    const char *path;
    char *next;
    char separator;
    size_t line, record_line;        /* of `next`, and of the record being read */
    size_t width, position[COLUMNS]; /* the header's fields, and where each column is, from 1 */
    locale_t numbers;
} reader;

#define REFUSE(in, format, ...) \
    heddle_fail(HEDDLE_BAD_OPTION, "%s, line %zu: " format, (in)->path, (in)->record_line, __VA_ARGS__)

static bool is_blank(const reader *in, char c)
{
    return (c == ' ' || c == '\t') && c != in->separator;
}

static void pass_newline(reader *in, char first)
{
    in->next += first == '\r' && in->next[1] == '\n' ? 2 : first != 0;
    in->line++;
}

/* Moves to the next line that is neither a comment nor empty of values. False at the end. */
static bool find_record(reader *in)
{
    while (*in->next) {
        char *first = in->next + strspn(in->next, " \t,;");
        in->record_line = in->line;
        if (*in->next != '#' && *first && *first != '\r' && *first != '\n')
            return true;
        in->next += strcspn(in->next, "\r\n");
        pass_newline(in, *in->next);
    }
    return false;
}

/* Cuts out the next field, or gives NULL if its quotes are wrong. */
static char *next_field(reader *in, bool *last)
{
    while (is_blank(in, *in->next))
        in->next++;
    char *field = in->next, *end = field;
    if (*in->next == '"') {
        for (in->next++; in->next[0] != '"' || in->next[1] == '"'; in->next += 1 + (*in->next == '"')) {
            if (!*in->next)
                return NULL;
            in->line += *in->next == '\n';
            *end++ = *in->next;
        }
        for (in->next++; is_blank(in, *in->next);)
            in->next++;
    } else {
        in->next += strcspn(in->next, (const char[]){in->separator, '\r', '\n', 0});
        for (end = in->next; end > field && is_blank(in, end[-1]);)
            end--;
    }
    char stop = *in->next;
    *last = stop != in->separator;
    if (*last && stop && stop != '\r' && stop != '\n')
        return NULL;
    if (*last)
        pass_newline(in, stop);
    else
        in->next++;
    *end = 0;
    return field;
}

/* Version 1 need not say so, which leaves it plain CSV for any solver or spreadsheet. */
static int check_version(const reader *in)
{
    static const char mark[] = "heddle-schedule";
    const char *word = in->next + strspn(in->next, "# \t");
    if (*in->next != '#' || !hd_begins_with(word, mark))
        return 0;
    long version = strtol(word + sizeof mark - 1, NULL, 10);
    return version <= 1
               ? 0
               : REFUSE(in, "this is version %ld of the format, and Heddle reads version 1", version);
}

static int read_header(reader *in)
{
    if (check_version(in))
        return HEDDLE_BAD_OPTION;
    if (!find_record(in))
        return REFUSE(in, "%s", "the file is empty");
    if (*in->next == '{' || *in->next == '[')
        return REFUSE(in, "%s", "this is JSON; a schedule is CSV, as `heddle simulate --csv FILE` writes it");
    in->separator = in->next[strcspn(in->next, ",;\t\r\n")];
    if (in->separator != ';' && in->separator != '\t')
        in->separator = ',';
    for (bool last = false; !last;) {
        const char *name = next_field(in, &last);
        if (!name)
            return REFUSE(in, "%s", "a quote is out of place");
        in->width++;
        for (int column = 0; column < COLUMNS; column++) {
            if (!hd_same_word(name, column_names[column]))
                continue;
            if (in->position[column])
                return REFUSE(in, "two columns are named '%s'", column_names[column]);
            in->position[column] = in->width;
        }
    }
    if (!in->position[WORKER] || !(in->position[TASK] || in->position[LABEL] || in->position[CODELET]))
        return REFUSE(in, "%s", "the header must name the columns 'task' and 'worker'");
    return 0;
}

/* Leaves *value alone if the file has no such column, or for an empty end, which only breaks ties. */
static int read_number(const reader *in, char *const fields[COLUMNS], enum column column, double *value)
{
    char *text = fields[column], *end;
    if (!text || (!*text && column == END))
        return 0;
    char *comma = in->separator == ';' ? strchr(text, ',') : NULL;
    if (comma)
        *comma = '.'; /* spreadsheets that separate by semicolons write decimal commas */
    *value = strtod_l(text, &end, in->numbers);
    if (end == text || *end || !isfinite(*value))
        return REFUSE(in, "the %s '%.40s' is not a number", column_names[column], text);
    return 0;
}

static int read_fields(reader *in, char *fields[COLUMNS])
{
    size_t count = 0;
    for (bool last = false; !last;) {
        char *field = next_field(in, &last);
        if (!field)
            return REFUSE(in, "%s", "a quote is out of place");
        if (++count > in->width && *field)
            return REFUSE(in, "more fields than the header's %zu", in->width);
        for (int column = 0; column < COLUMNS; column++)
            if (in->position[column] == count)
                fields[column] = field;
    }
    for (int column = 0; column < COLUMNS; column++)
        if (in->position[column] > count)
            return REFUSE(in, "the %s is missing", column_names[column]);
    return 0;
}

static bool is_set(const char *field)
{
    return field && *field && strcmp(field, "0") != 0;
}

static int read_row(reader *in, hd_schedule *schedule, int workers)
{
    char *fields[COLUMNS] = {0};
    int status = read_fields(in, fields);
    /* A trace also lists tasks that the core places, and with no worker, those that never ran. */
    if (status || is_set(fields[PARENT]) || is_set(fields[INTERNAL]) || !fields[WORKER] || !*fields[WORKER])
        return status;
    hd_schedule_row row = {.task = "", .line = in->record_line, .start = (double)in->record_line};
    for (int column = TASK; column <= CODELET && !*row.task; column++)
        if (fields[column])
            row.task = fields[column];
    if (row.task[0] == '\'' && row.task[1] && strchr("=+-@\t\r", row.task[1]))
        row.task++; /* the apostrophe only keeps a spreadsheet from running the name as a formula */
    double worker = 0;
    status = read_number(in, fields, WORKER, &worker);
    status = status ? status : read_number(in, fields, START, &row.start);
    status = status ? status : read_number(in, fields, END, &row.end);
    status = status ? status : read_number(in, fields, SERIAL, &row.serial);
    if (status)
        return status;
    if (worker < 0 || worker >= workers || worker != floor(worker))
        return REFUSE(in, "there is no worker %g; this machine has 0 to %d", worker, workers - 1);
    row.worker = (int)worker;
    return hd_array_append(schedule->rows, row) ? 0 : hd_policy_no_memory();
}

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

static int by_worker_and_time(const void *a, const void *b)
{
    const hd_schedule_row *x = a, *y = b;
    int order = x->worker != y->worker ? x->worker - y->worker : ORDER(x->start, y->start);
    if (!order)
        order = ORDER(x->end, y->end);
    return order ? order : ORDER(x->line, y->line);
}

static int by_name(const void *a, const void *b)
{
    const hd_schedule_row *x = a, *y = b;
    int order = strcmp(x->task, y->task);
    if (!order)
        order = ORDER(x->serial, y->serial);
    return order ? order : ORDER(x->line, y->line);
}

static void number_turns(hd_schedule *schedule)
{
    hd_schedule_row *rows = schedule->rows.at;
    qsort(rows, schedule->rows.count, sizeof *rows, by_worker_and_time);
    for (size_t i = 1; i < schedule->rows.count; i++)
        rows[i].turn = rows[i].worker == rows[i - 1].worker ? rows[i - 1].turn + 1 : 0;
    qsort(rows, schedule->rows.count, sizeof *rows, by_name);
}

int hd_schedule_parse(hd_schedule *schedule, const char *path, int workers)
{
    if (!hd_array_append(schedule->text, 0))
        return hd_policy_no_memory();
    reader in = {.path = path, .next = schedule->text.at, .line = 1, .record_line = 1};
    if (strlen(in.next) + 1 != schedule->text.count)
        return heddle_fail(HEDDLE_BAD_OPTION, "%s is not text in UTF-8; save it as such", path);
    if (strncmp(in.next, "\xEF\xBB\xBF", 3) == 0)
        in.next += 3;
    in.numbers = newlocale(LC_NUMERIC_MASK, "C", (locale_t)0);
    if (!in.numbers)
        return hd_policy_no_memory();
    int status = read_header(&in);
    while (!status && find_record(&in))
        status = read_row(&in, schedule, workers);
    freelocale(in.numbers);
    if (!status && schedule->rows.count > 0)
        number_turns(schedule);
    return status;
}

int hd_schedule_read(hd_schedule *schedule, const char *path, int workers)
{
    enum { CHUNK = 1 << 16 };
    FILE *file = fopen(path, "rbe");
    if (!file)
        return heddle_fail(HEDDLE_IO_ERROR, "cannot open the schedule %s: %s", path, strerror(errno));
    int status = 0;
    for (bool more = true; more;) {
        if (schedule->text.count >= LARGEST_FILE)
            status = heddle_fail(HEDDLE_BAD_OPTION, "the schedule %s is past the limit of 4 GiB", path);
        else if (!hd_array_reserve(schedule->text, CHUNK))
            status = hd_policy_no_memory();
        if (status)
            break;
        char *chunk = schedule->text.at + schedule->text.count;
        size_t length = fread(chunk, 1, CHUNK, file);
        schedule->text.count += length;
        more = length == CHUNK && !memchr(chunk, 0, length);
    }
    if (ferror(file))
        status = heddle_fail(HEDDLE_IO_ERROR, "cannot read the schedule %s: %s", path, strerror(errno));
    fclose(file);
    return status ? status : hd_schedule_parse(schedule, path, workers);
}

void hd_schedule_free(hd_schedule *schedule)
{
    free(schedule->text.at);
    free(schedule->rows.at);
}

const hd_schedule_row *hd_schedule_claim(hd_schedule *schedule, const char *task)
{
    hd_schedule_row *rows = schedule->rows.at;
    size_t first = 0;
    for (size_t end = schedule->rows.count; first < end;) {
        size_t middle = first + (end - first) / 2;
        if (strcmp(rows[middle].task, task) < 0)
            first = middle + 1;
        else
            end = middle;
    }
    if (first == schedule->rows.count)
        return NULL;
    size_t next = first + rows[first].claimed;
    if (next == schedule->rows.count || strcmp(rows[next].task, task) != 0)
        return NULL;
    rows[first].claimed++;
    return &rows[next];
}
