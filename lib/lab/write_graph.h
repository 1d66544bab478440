/* Writes any graph with its costs, as DOT or as SAGA's JSON, for other tools to take. */
#ifndef LAB_WRITE_GRAPH_H
#define LAB_WRITE_GRAPH_H

#include "graph.h"

/* As heddle_graph_write(). */
int graph_write(const graph *g, const char *path, bool as_dot, int processors, const heddle_lab_setup *setup);

#endif
