/* A graph from a program's arrays, and back. */
#ifndef LAB_PARTS_H
#define LAB_PARTS_H

#include "graph.h"

/* As graph_load(). */
int graph_build(graph *g, const heddle_graph_parts *parts);
/* The parts and their arrays are one allocation. */
int graph_split(const graph *g, heddle_graph_parts **parts);

#endif
