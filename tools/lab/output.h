/* The files that the laboratory's subcommands write. */
#ifndef LAB_OUTPUT_H
#define LAB_OUTPUT_H

#include "formats/text.h"

/* These give NULL or false after printing the error. The last takes NULL, and finds a bad path before long
 * work is done, without emptying an earlier file. */
FILE *lab_create(const char *path);
bool lab_close(FILE *file, const char *path);
bool lab_can_write(const char *path);

#endif
