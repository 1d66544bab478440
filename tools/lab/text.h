/* Writing users' text and numbers into files. */
#ifndef LAB_TEXT_H
#define LAB_TEXT_H

#include <stdbool.h>
#include <stdio.h>

/* These give NULL or false after printing the error. The last takes NULL, and finds a bad path before long
 * work is done, without emptying an earlier file. */
FILE *lab_create(const char *path);
bool lab_close(FILE *file, const char *path);
bool lab_can_write(const char *path);

/* A file in memory, for what the library takes only by name. NULL with a message in heddle_error(). */
FILE *lab_create_unnamed(char path[static 32]);

void lab_write_csv(FILE *out, const char *text);
void lab_write_html(FILE *out, const char *text);
void lab_write_quoted(FILE *out, const char *text); /* for a shell, or as an option's value */

/* Short texts, which last to the end of the expression that makes them. */
typedef struct lab_word {
    char text[32];
} lab_word;

lab_word lab_exact(double number); /* reads back as the same number */
lab_word lab_bytes(double bytes);

#endif
