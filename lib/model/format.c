/* The text of a model file. Numbers are whole, so that the locale cannot change them, and names are
 * percent-encoded, so that each is one word. */
#include "model/store.h"

#include "base/words.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { VERSION = 1, MOST_WORDS = 7 };
static const char *const kind_names[] = {"task", "to-device", "to-host"};

static void print_name(FILE *file, const char *name)
{
    for (const unsigned char *c = (const unsigned char *)name; *c; c++)
        if (*c <= ' ' || *c == '%' || *c == 0x7f)
            fprintf(file, "%%%02X", *c);
        else
            fputc(*c, file);
    fputc('\n', file);
}

void hd_sheet_print(FILE *file, const char *identity, const heddle_timing *timings, size_t count)
{
    fprintf(file, "heddle-models %d\nidentity ", VERSION);
    print_name(file, identity);
    fputs("# kind shape bytes flops samples nanoseconds codelet\n", file);
    for (const heddle_timing *timing = timings; timing < timings + count; timing++) {
        fprintf(file, "%s %016" PRIx64 " %" PRIu64 " %.0f %u %.0f%s", kind_names[timing->kind], timing->shape,
                timing->bytes, ceil(timing->flops), timing->samples, fmax(timing->seconds * 1e9, 1),
                *timing->codelet ? " " : "");
        print_name(file, timing->codelet);
    }
    fputs("end\n", file);
}

static bool decode_name(char *name)
{
    char *out = name;
    for (const char *in = name; *in; in++) {
        if (*in != '%') {
            *out++ = *in;
            continue;
        }
        if (!isxdigit((unsigned char)in[1]) || !isxdigit((unsigned char)in[2]))
            return false;
        long code = strtol((const char[]){in[1], in[2], 0}, NULL, 16);
        if (code == 0)
            return false;
        *out++ = (char)code;
        in += 2;
    }
    *out = 0;
    return true;
}

static bool parse_number(const char *word, int base, uint64_t *number)
{
    char *end;
    errno = 0;
    *number = strtoull(word, &end, base);
    return isxdigit((unsigned char)*word) && !*end && !errno;
}

/* Cuts the next line that is neither blank nor a comment into words. Returns how many, or 0 at the end. */
static int next_line(char **cursor, const char *words[MOST_WORDS], char **last)
{
    for (char *line; (line = strsep(cursor, "\r\n"));) {
        int count = 0;
        for (char *word; (word = strsep(&line, " \t"));) {
            if (!*word)
                continue;
            if (count < MOST_WORDS)
                words[count] = *last = word;
            count++;
        }
        if (count > 0 && *words[0] != '#')
            return count;
    }
    return 0;
}

static bool parse_timing(heddle_timing *timing, const char *words[MOST_WORDS], int count, char *last)
{
    uint64_t flops, samples, nanoseconds;
    timing->kind = HEDDLE_TIMING_TASK;
    while (!hd_same_word(words[0], kind_names[timing->kind]))
        if (++timing->kind > HEDDLE_TIMING_TO_HOST)
            return false;
    if (count < MOST_WORDS - 1 || count > MOST_WORDS || !parse_number(words[1], 16, &timing->shape) ||
        !parse_number(words[2], 10, &timing->bytes) || !parse_number(words[3], 10, &flops) ||
        !parse_number(words[4], 10, &samples) || !parse_number(words[5], 10, &nanoseconds))
        return false;
    timing->flops = (double)flops;
    timing->samples = (unsigned)samples;
    timing->seconds = (double)nanoseconds * 1e-9;
    timing->codelet = count == MOST_WORDS ? last : "";
    return samples > 0 && samples == timing->samples && (count < MOST_WORDS || decode_name(last));
}

hd_sheet_state hd_sheet_parse(hd_sheet *sheet, size_t length)
{
    const char *words[MOST_WORDS];
    char *cursor = sheet->text, *last;
    uint64_t version;
    if (strlen(cursor) != length)
        return HD_SHEET_DAMAGED;
    if (strncmp(cursor, "\xEF\xBB\xBF", 3) == 0)
        cursor += 3;
    if (next_line(&cursor, words, &last) != 2 || !hd_same_word(words[0], "heddle-models") ||
        !parse_number(words[1], 10, &version))
        return HD_SHEET_DAMAGED;
    if (version != VERSION)
        return HD_SHEET_FOREIGN;
    int count = next_line(&cursor, words, &last);
    if (count < 1 || count > 2 || !hd_same_word(words[0], "identity") || !decode_name(last))
        return HD_SHEET_DAMAGED;
    sheet->identity = count == 2 ? last : "";

    size_t room = length / 14 + 1, used = 0; /* no line of a timing is shorter */
    sheet->timings = malloc((room < HD_STORE_TIMINGS ? room : HD_STORE_TIMINGS) * sizeof *sheet->timings);
    if (!sheet->timings) {
        errno = ENOMEM;
        return HD_SHEET_UNREADABLE;
    }
    while ((count = next_line(&cursor, words, &last)) > 1) {
        heddle_timing timing = {.identity = sheet->identity};
        if (used == room || used == HD_STORE_TIMINGS || !parse_timing(&timing, words, count, last))
            return HD_SHEET_DAMAGED;
        sheet->timings[used++] = timing;
    }
    if (count == 0 || !hd_same_word(words[0], "end") || next_line(&cursor, words, &last) != 0)
        return HD_SHEET_DAMAGED;
    sheet->count = used;
    return HD_SHEET_GOOD;
}
