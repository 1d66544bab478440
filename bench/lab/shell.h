/* Both benchmarks use the `heddle` command as a researcher would. */
#ifndef BENCH_LAB_SHELL_H
#define BENCH_LAB_SHELL_H

#include <stdio.h>

/* Sets the variable `name`, unless it is set, to a path relative to this program's folder. */
void default_to_neighbour(const char *name, const char *relative);

/* Starts a shell line, and gives its output. */
FILE *open_shell(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Reads the rest and waits. If the line failed, the benchmark exits. */
void close_shell(FILE *output);

#endif
