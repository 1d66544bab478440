/* The graphs that every runtime is measured on. */
#ifndef OVERHEAD_GRAPHS_H
#define OVERHEAD_GRAPHS_H

#include <stdalign.h>

enum { MAX_TILES = 64, CELL_COUNT = MAX_TILES * MAX_TILES, MAX_USES = 4 };

/* A datum of one double, on cache lines of its own. */
typedef struct cell {
    alignas(128) double value;
} cell;
extern cell cells[CELL_COUNT];

/* The body of every task: arithmetic that touches no memory, for as long as set_task_seconds() says. */
void work(void);
void set_task_seconds(double seconds);

/* Each submits a graph and returns how many tasks it has. */
long submit_independent(long tasks);
long submit_chain(long tasks);
long submit_stencil(int width, long steps);
long submit_cholesky(int tiles);

#endif
