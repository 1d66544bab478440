/* A symmetric matrix as a graph, and an order of elimination that makes little fill. */
#ifndef MULTIFRONTAL_ORDERING_H
#define MULTIFRONTAL_ORDERING_H

#include "system.h"

#include <metis.h>

typedef struct ordered_graph {
    idx_t order;
    idx_t *starts;     /* unknown v has the edges from starts[v] up to starts[v + 1] */
    idx_t *neighbours; /* for each edge */
    double *values;    /* likewise */
    idx_t *unknown_at; /* the unknown that each step eliminates */
    idx_t *step_of;    /* its inverse */
} ordered_graph;

/* Orders by METIS's nested dissection, which gives the same answer each time. Free the graph whatever this
 * returns. */
int ordering_create(ordered_graph *graph, const sparse_system *system);
void ordering_free(ordered_graph *graph);

#endif
