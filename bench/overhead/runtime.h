/* What each measured runtime provides. One with_NAME.c is linked with the graphs and measure.c. */
#ifndef OVERHEAD_RUNTIME_H
#define OVERHEAD_RUNTIME_H

#include "graphs.h"

/* Starts `threads` workers, registers the first `cell_count` cells, calls `program`, and stops. */
void runtime_run(int threads, int cell_count, void (*program)(void));

/* Submits a task that calls work(). It updates the first of the `count` cells named and reads the others. */
void runtime_submit(int count, const int *uses);

void runtime_wait(void);

#endif
