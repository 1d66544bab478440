#include "matrix_market.h"

#include <errno.h>
#include <float.h>
#include <heddle.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/array.h"

enum { LONGEST_LINE = 1024, MOST_FIELDS = 5, LARGEST_ORDER = INT32_MAX };
enum symmetry { GENERAL, SYMMETRIC, SKEW };

typedef struct reader {
    FILE *file;
    const char *name;
    size_t line;
    char text[LONGEST_LINE + 1];
    char *fields[MOST_FIELDS];
    size_t field_count; /* may exceed MOST_FIELDS; 0 at the end of the file */
    bool is_array;
    enum symmetry symmetry;
    size_t declared, room;
    sparse_matrix *matrix;
} reader;

HEDDLE_PRINTF(3, 4) static int reject(const reader *in, size_t line, const char *format, ...)
{
    char cause[512];
    va_list args;
    va_start(args, format);
    vsnprintf(cause, sizeof cause, format, args);
    va_end(args);
    heddle_fail(HEDDLE_BAD_ARGUMENT, "%s, line %zu: %s", in->name, line, cause);
    return HEDDLE_BAD_ARGUMENT;
}

/* Reads up to LF, CRLF or CR. A comment may be of any length, and is kept only while the banner is sought. */
static int read_line(reader *in, bool keep_comment, bool *at_end)
{
    size_t length = 0;
    bool in_comment = false;
    int c = getc_unlocked(in->file);
    *at_end = c == EOF;
    in->line += c != EOF || in->line == 0;
    for (; c != EOF && c != '\n' && c != '\r'; c = getc_unlocked(in->file)) {
        if (c == 0)
            return reject(in, in->line,
                          "this is not plain text; unpack the file, or save it as ASCII or UTF-8");
        if (c == 0xa0 && length && in->text[length - 1] == '\xc2') { /* a no-break space, from a web page */
            in->text[length - 1] = ' ';
            continue;
        }
        in_comment |= c == '%' || c == '#';
        if (length == LONGEST_LINE && !in_comment)
            return reject(in, in->line, "the line is longer than %d characters", LONGEST_LINE);
        if (length < LONGEST_LINE && (keep_comment || !in_comment))
            in->text[length++] = (char)c;
    }
    in->text[length] = 0;
    if (c == '\r' && (c = getc_unlocked(in->file)) != '\n' && c != EOF)
        ungetc(c, in->file);
    if (ferror(in->file))
        return heddle_fail(HEDDLE_IO_ERROR, "cannot read %s: %s", in->name, strerror(errno));
    return 0;
}

/* Splits the next line that holds anything. Commas separate only on a line that they alone divide, since
 * "1 2 3,5" has a decimal comma. */
static int read_fields(reader *in, bool keep_comment)
{
    bool at_end = false;
    for (in->field_count = 0; !in->field_count && !at_end;) {
        int status = read_line(in, keep_comment, &at_end);
        if (status)
            return status;
        char *text = in->text, *rest;
        if (in->line == 1 && strncmp(text, "\xef\xbb\xbf", 3) == 0)
            text += 3;
        text += strspn(text, " \t");
        const char *separators = text[strcspn(text, " \t;,")] == ',' ? " \t\f\v," : " \t\f\v;";
        for (char *field = strtok_r(text, separators, &rest); field;
             field = strtok_r(NULL, separators, &rest))
            if (in->field_count++ < MOST_FIELDS)
                in->fields[in->field_count - 1] = field;
    }
    return 0;
}

static bool is(const char *word, const char *keyword)
{
    return strcasecmp(word, keyword) == 0;
}

/* Comments may come before the banner, which may have one percent sign or two. */
static int find_banner(reader *in)
{
    do {
        int status = read_fields(in, true);
        if (status)
            return status;
        if (!in->field_count || (in->fields[0][0] != '%' && in->fields[0][0] != '#'))
            return reject(
                in, in->line,
                "%s; a Matrix Market file begins like '%%%%MatrixMarket matrix coordinate real general'",
                in->field_count ? "the header is missing" : "the file is empty");
    } while (!is(in->fields[0] + strspn(in->fields[0], "%"), "MatrixMarket"));
    return 0;
}

static int read_banner(reader *in)
{
    int status = find_banner(in);
    if (status)
        return status;
    if (in->field_count < 5 || !is(in->fields[1], "matrix"))
        return reject(in, in->line, "the header must be '%%%%MatrixMarket matrix FORMAT FIELD SYMMETRY'");
    const char *format = in->fields[2], *field = in->fields[3], *symmetry = in->fields[4];
    in->is_array = is(format, "array");
    if (!in->is_array && !is(format, "coordinate"))
        return reject(in, in->line, "the format is '%.40s', not coordinate or array", format);
    if (is(field, "pattern"))
        return reject(in, in->line, "a pattern matrix has no values; a real or integer one is needed");
    if (!is(field, "real") && !is(field, "double") && !is(field, "integer") && !is(field, "unsigned-integer"))
        return reject(in, in->line, "the values are '%.40s', not real or integer", field);
    if (is(symmetry, "symmetric") || is(symmetry, "hermitian"))
        in->symmetry = SYMMETRIC;
    else if (is(symmetry, "skew-symmetric"))
        in->symmetry = SKEW;
    else if (!is(symmetry, "general"))
        return reject(in, in->line, "the symmetry is '%.40s', not general, symmetric or skew-symmetric",
                      symmetry);
    return 0;
}

/* Takes C's and Fortran's decimal forms: 1.5e3, 1.5D+03. */
static int parse_number(const reader *in, size_t index, double *number)
{
    char *text = in->fields[index], *end;
    if (strchr(text, ','))
        return reject(in, in->line, "'%.40s' has a comma; write numbers with a decimal point and no grouping",
                      text);
    char *exponent = strpbrk(text, "dD"), letter = 0;
    if (exponent) {
        letter = *exponent;
        *exponent = 'e';
    }
    *number = strtod(text, &end);
    if (exponent)
        *exponent = letter;
    if (end == text || *end || strpbrk(text, "xX"))
        return reject(in, in->line, "'%.40s' is not a number", text);
    if (!isfinite(*number))
        return reject(in, in->line, "'%.40s' is not a finite number in double precision", text);
    return 0;
}

/* Some tools write every column as a real, so 3.0e+00 is a whole number too. */
static int parse_whole(const reader *in, size_t index, const char *what, double *number)
{
    int status = parse_number(in, index, number);
    if (!status && *number != floor(*number))
        return reject(in, in->line, "the %s '%.40s' is not a whole number", what, in->fields[index]);
    return status;
}

static int read_size(reader *in, enum matrix_shape shape, size_t memory)
{
    int status = read_fields(in, false);
    if (status)
        return status;
    if (!in->field_count)
        return reject(in, in->line, "the file is truncated: it ends before the size line");
    if (in->field_count != (in->is_array ? 2 : 3))
        return reject(in, in->line, "the size line must be '%s', but it has %zu fields",
                      in->is_array ? "ROWS COLUMNS" : "ROWS COLUMNS ENTRIES", in->field_count);
    double sizes[3] = {0};
    for (size_t i = 0; i < in->field_count; i++)
        if ((status = parse_whole(in, i, "size", &sizes[i])))
            return status;
    double order = sizes[0], count = sizes[2];
    if (order < 1 || sizes[1] < 1 || count < 0)
        return reject(in, in->line, "the matrix is empty, or a size is negative");
    if (order != sizes[1] && (shape != MATRIX_RECTANGULAR || in->symmetry != GENERAL))
        return reject(in, in->line, "the matrix is %.15g by %.15g, not square", order, sizes[1]);
    if (in->is_array)
        count = in->symmetry == GENERAL ? order * sizes[1]
                                        : order * (order + (in->symmetry == SKEW ? -1 : 1)) / 2;
    /* Sorting takes a second copy. */
    double bytes = count * (in->symmetry == GENERAL ? 2 : 4) * sizeof(matrix_entry);
    if (fmax(order, sizes[1]) > LARGEST_ORDER || bytes >= (double)memory)
        return reject(in, in->line, "a matrix of order %.15g with %.15g entries is too large for memory",
                      fmax(order, sizes[1]), count);
    in->matrix->order = (size_t)order;
    in->matrix->cols = (size_t)sizes[1];
    in->matrix->size_line = in->line;
    in->declared = (size_t)count;
    return 0;
}

static int append(reader *in, size_t row, size_t col, double value, size_t line)
{
    sparse_matrix *matrix = in->matrix;
    if (matrix->count == in->room)
        matrix->entries = hd_array_grown(matrix->entries, &in->room, in->room + 1, sizeof *matrix->entries);
    if (matrix->count == in->room)
        return reject(in, line, "the matrix is too large for memory");
    matrix->entries[matrix->count++] = (matrix_entry){(uint32_t)row, (uint32_t)col, value, line};
    return 0;
}

static int parse_index(const reader *in, size_t index, const char *what, size_t most, size_t *place)
{
    double number = 0;
    int status = parse_whole(in, index, what, &number);
    if (status)
        return status;
    if (number < 1 || number > (double)most)
        return reject(in, in->line, "the %s %.15g is out of range; indices run from 1 to %zu", what, number,
                      most);
    *place = (size_t)number - 1;
    return 0;
}

/* In an array file `row` and `col` are given; otherwise the line has them. */
static int parse_entry(reader *in, size_t row, size_t col)
{
    size_t wanted = in->is_array ? 1 : 3;
    if (in->field_count != wanted)
        return reject(
            in, in->line, "%s: expected '%s', but found %zu field%s",
            feof(in->file) && in->field_count < wanted ? "the file is truncated" : "malformed entry",
            in->is_array ? "VALUE" : "ROW COLUMN VALUE", in->field_count, in->field_count == 1 ? "" : "s");
    int status = in->is_array ? 0 : parse_index(in, 0, "row index", in->matrix->order, &row);
    if (!status && !in->is_array)
        status = parse_index(in, 1, "column index", in->matrix->cols, &col);
    double value = 0;
    if (!status)
        status = parse_number(in, wanted - 1, &value);
    if (status || value == 0)
        return status;
    if (in->symmetry == SKEW && row == col)
        return reject(in, in->line, "a skew-symmetric matrix has only zeros on its diagonal");
    return append(in, row, col, value, in->line);
}

static int read_entries(reader *in)
{
    size_t col = 0, row = in->symmetry == SKEW;
    for (size_t done = 0;; done++) {
        int status = read_fields(in, false);
        if (status || (!in->field_count && done == in->declared))
            return status;
        if (!in->field_count)
            return reject(in, in->line, "the file is truncated: it ends after %zu of the %zu entries", done,
                          in->declared);
        if (done == in->declared)
            return reject(in, in->line, "there are more entries than the %zu that line %zu announces", done,
                          in->matrix->size_line);
        if ((status = parse_entry(in, row, col)))
            return status;
        if (++row == in->matrix->order) {
            col++;
            row = in->symmetry == GENERAL ? 0 : col + (in->symmetry == SKEW);
        }
    }
}

static uint64_t place_of(size_t row, size_t col)
{
    return (uint64_t)col << 32 | row;
}

static int by_place_and_line(const void *left, const void *right)
{
    const matrix_entry *a = left, *b = right;
    uint64_t x = place_of(a->row, a->col), y = place_of(b->row, b->col);
    return x != y ? (x > y) - (x < y) : (a->line > b->line) - (a->line < b->line);
}

size_t sparse_matrix_seek(const sparse_matrix *matrix, size_t row, size_t col)
{
    size_t low = 0, high = matrix->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (place_of(matrix->entries[middle].row, matrix->entries[middle].col) < place_of(row, col))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* An entry that the file lacks is 0, on line 0. */
static matrix_entry entry_at(const sparse_matrix *matrix, uint32_t row, uint32_t col)
{
    size_t i = sparse_matrix_seek(matrix, row, col);
    if (i < matrix->count && matrix->entries[i].row == row && matrix->entries[i].col == col)
        return matrix->entries[i];
    return (matrix_entry){row, col, 0, 0};
}

/* Sorts, and adds repeated entries together as MATLAB and SciPy do. */
static int merge_repeats(const reader *in)
{
    sparse_matrix *matrix = in->matrix;
    if (!matrix->count)
        return 0;
    qsort(matrix->entries, matrix->count, sizeof *matrix->entries, by_place_and_line);
    matrix_entry *last = matrix->entries;
    for (const matrix_entry *next = last + 1; next < matrix->entries + matrix->count; next++) {
        if (next->row != last->row || next->col != last->col) {
            *++last = *next;
            continue;
        }
        last->value += next->value;
        if (!isfinite(last->value))
            return reject(in, next->line, "the sum of this entry and its repeats overflows");
        if (!matrix->repeated_line || next->line < matrix->repeated_line)
            matrix->repeated_line = next->line;
    }
    matrix->count = (size_t)(last - matrix->entries) + 1;
    return 0;
}

/* Either triangle may be stored. An entry on both sides could mean the value or half of it. */
static int add_mirror_images(reader *in)
{
    sparse_matrix *matrix = in->matrix;
    size_t stored = matrix->count;
    for (size_t i = 0; i < stored; i++) {
        matrix_entry entry = matrix->entries[i];
        size_t twin = entry.row < entry.col ? entry_at(matrix, entry.col, entry.row).line : 0;
        if (twin)
            return reject(in, entry.line,
                          "entry (%u, %u) mirrors line %zu, but the header says that one triangle is stored; "
                          "if both are, write 'general' there",
                          entry.row + 1, entry.col + 1, twin);
    }
    for (size_t i = 0; i < stored; i++) {
        matrix_entry entry = matrix->entries[i];
        double value = in->symmetry == SKEW ? -entry.value : entry.value;
        int status = entry.row == entry.col ? 0 : append(in, entry.col, entry.row, value, entry.line);
        if (status)
            return status;
    }
    return merge_repeats(in);
}

/* Allows the rounding that a product such as B'B leaves, and names the earliest line at fault. */
static int check_symmetry(const reader *in)
{
    const sparse_matrix *matrix = in->matrix;
    const matrix_entry *first = NULL;
    for (size_t i = 0; i < matrix->count; i++) {
        const matrix_entry *entry = &matrix->entries[i];
        double gap = fabs(entry->value - entry_at(matrix, entry->col, entry->row).value);
        if (gap == 0 || (first && first->line <= entry->line))
            continue;
        double scale = sqrt(fabs(entry_at(matrix, entry->row, entry->row).value)) *
                       sqrt(fabs(entry_at(matrix, entry->col, entry->col).value));
        if (gap > 16 * DBL_EPSILON * fmax(scale, fabs(entry->value)))
            first = entry;
    }
    if (!first)
        return 0;
    matrix_entry twin = entry_at(matrix, first->col, first->row);
    char where[64] = "absent";
    if (twin.line)
        snprintf(where, sizeof where, "%.16g, on line %zu", twin.value, twin.line);
    return reject(in, first->line, "the matrix is not symmetric: entry (%u, %u) is %.16g, but (%u, %u) is %s",
                  first->row + 1, first->col + 1, first->value, twin.row + 1, twin.col + 1, where);
}

int matrix_market_read(FILE *file, const char *name, enum matrix_shape shape, size_t memory,
                       sparse_matrix *matrix)
{
    *matrix = (sparse_matrix){0};
    reader in = {.file = file, .name = name, .matrix = matrix};
    int status = read_banner(&in);
    if (!status)
        status = read_size(&in, shape, memory);
    if (!status)
        status = read_entries(&in);
    if (!status)
        status = merge_repeats(&in);
    if (!status && in.symmetry != GENERAL)
        status = add_mirror_images(&in);
    if (!status && shape == MATRIX_SYMMETRIC && in.symmetry != SYMMETRIC)
        status = check_symmetry(&in);
    return status;
}

void sparse_matrix_free(sparse_matrix *matrix)
{
    free(matrix->entries);
    *matrix = (sparse_matrix){0};
}
