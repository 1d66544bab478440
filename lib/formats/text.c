#include "text.h"

#include <ctype.h>
#include <errno.h>
#include <heddle.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

FILE *lab_create_unnamed(char path[static 32])
{
    int descriptor = memfd_create("heddle", MFD_CLOEXEC);
    FILE *file = descriptor >= 0 ? fdopen(descriptor, "w") : NULL;
    if (!file)
        heddle_fail(HEDDLE_NO_MEMORY, "cannot make a file in memory: %s", strerror(errno));
    snprintf(path, 32, "/proc/self/fd/%d", descriptor);
    return file;
}

void lab_write_csv(FILE *out, const char *text)
{
    /* A spreadsheet would take these for the start of a formula, quoted or not. */
    bool formula = *text && strchr("=+-@\t\r", *text);
    /* A reader would take the first for a comment, and trim the others. */
    bool fragile = *text && (strchr("# ", *text) || strchr(" \t", text[strlen(text) - 1]));
    if (!formula && !fragile && !strpbrk(text, ",;\"\r\n")) {
        fputs(text, out);
        return;
    }
    fputs(formula ? "\"'" : "\"", out);
    for (; *text; text++) {
        if (*text == '"')
            fputc('"', out);
        fputc(*text, out);
    }
    fputc('"', out);
}

void lab_write_html(FILE *out, const char *text)
{
    for (; *text; text++) {
        if (strchr("<>&\"'", *text))
            fprintf(out, "&#%d;", *text);
        else /* XML, and so an exported plot, may hold no control characters. */
            fputc((unsigned char)*text < ' ' && *text != '\n' ? ' ' : *text, out);
    }
}

void lab_write_quoted(FILE *out, const char *text)
{
    bool plain = *text != 0;
    for (const char *c = text; *c; c++)
        plain &= isalnum((unsigned char)*c) || strchr("_-+./", *c);
    fputs(plain ? "" : "'", out);
    for (; *text; text++)
        fprintf(out, *text == '\'' ? "%c\"'\"'" : "%c", *text);
    fputs(plain ? "" : "'", out);
}

void lab_write_option(FILE *out, const char *name, const char *value)
{
    fprintf(out, " %s=", name);
    lab_write_quoted(out, value);
}

void lab_write_slot(FILE *out, const char *task, int worker, double start, double end)
{
    lab_write_csv(out, task);
    fprintf(out, ",%d,%s,%s\n", worker, lab_exact(start).text, lab_exact(end).text);
}

lab_word lab_exact(double number)
{
    lab_word word;
    snprintf(word.text, sizeof word.text, "%.15g", number);
    if (strtod(word.text, NULL) != number)
        snprintf(word.text, sizeof word.text, "%.17g", number);
    return word;
}

lab_word lab_bytes(double bytes)
{
    static const char *const units[] = {"B", "kB", "MB", "GB", "TB", "PB", "EB"};
    size_t unit = 0;
    for (; bytes >= 999.5 && unit + 1 < sizeof units / sizeof *units; unit++)
        bytes /= 1000;
    lab_word word;
    snprintf(word.text, sizeof word.text, "%.3g %s", bytes, units[unit]);
    return word;
}
