/* The files of --rhs and --solution, as the framework sees them. */
#ifndef TOOLS_RUN_SIDES_H
#define TOOLS_RUN_SIDES_H

#include "app.h"

/* Reads run->rhs_file into run->rhs, and makes room in run->solution. run->size must be known. */
int app_read_rhs(app_run *run);

/* Whether the file could be written, without touching it, so that a long run is not wasted. */
int app_may_write(const char *path);

/* Writes run->solution as a Matrix Market array, with digits enough to give each number back. */
int app_write_solution(const app_run *run, const char *path);

#endif
