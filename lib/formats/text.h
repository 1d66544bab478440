/* Writing users' text and numbers into files. */
#ifndef FORMATS_TEXT_H
#define FORMATS_TEXT_H

#include <stdbool.h>
#include <stdio.h>

/* A file in memory, for what the library takes only by name. NULL with a message in heddle_error(). */
FILE *lab_create_unnamed(char path[static 32]);

void lab_write_csv(FILE *out, const char *text);
void lab_write_html(FILE *out, const char *text);
void lab_write_quoted(FILE *out, const char *text); /* for a shell, or as an option's value */
void lab_write_option(FILE *out, const char *name, const char *value); /* after a space */

/* A schedule as CSV, which the policy `fixed` can follow. */
#define LAB_SCHEDULE_HEAD "task,worker,start,end\n"
void lab_write_slot(FILE *out, const char *task, int worker, double start, double end);

/* Short texts, which last to the end of the expression that makes them. */
typedef struct lab_word {
    char text[32];
} lab_word;

lab_word lab_exact(double number); /* reads back as the same number */
lab_word lab_bytes(double bytes);

#endif
