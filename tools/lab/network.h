/* Which machine a graph runs on. */
#ifndef LAB_NETWORK_H
#define LAB_NETWORK_H

#include "graph.h"
#include "text.h"

#define DEFAULT_MACHINE "cpu=4"

/* The name of the machine, where `asked` is the user's choice or NULL. The result may be `buffer`. */
const char *network_name(const graph *g, const char *asked, char buffer[static 32]);
/* Says so if the graph will not run on the machine that was asked for, or will lose its delays there. */
void network_warn(const graph *g, const char *asked);
/* Whether a machine's name is a count of the given sort, such as "classic=", and nothing else. */
bool network_is_count(const char *machine, const char *sort);

/* Writes the machine file for a graph that has `links`. */
int network_write(FILE *out, const graph *g);

#endif
