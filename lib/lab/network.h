/* Which machine a graph runs on. */
#ifndef LAB_NETWORK_H
#define LAB_NETWORK_H

#include "formats/text.h"
#include "graph.h"

#define DEFAULT_MACHINE "cpu=4"

/* As heddle_graph_machine(). */
const char *network_name(const graph *g, const char *asked);
/* Says so if the graph will not run on the machine that was asked for, or will lose its delays there. */
void network_warn(const graph *g, const heddle_lab_setup *setup);
/* Whether a machine's name is a count of the given sort, such as "classic=", and nothing else. */
bool network_is_count(const char *machine, const char *sort);

/* Writes the machine file for a graph that has `links`. */
int network_write(FILE *out, const graph *g);

#endif
