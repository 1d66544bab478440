/* What compare.c gathers from the program of each runtime. */
#ifndef OVERHEAD_RESULTS_H
#define OVERHEAD_RESULTS_H

#include <stdbool.h>
#include <stddef.h>

enum { MAX_FIGURES = 128, MAX_RUNTIMES = 16 };

/* One line of a program's output. A point of a curve has the task's length in `value`. */
typedef struct figure {
    char name[32];
    double value, efficiency;
} figure;

typedef struct results {
    const char *runtime;
    figure figures[MAX_FIGURES];
    size_t count;
} results;

/* Prints a column for each runtime, with its ratio to the first. */
void print_table(const results *all, size_t count);

/* Draws efficiency against task size as SVG. False, with errno set, if the file cannot be written. */
bool write_plot(const char *path, const results *all, size_t measured, int cores);

#endif
