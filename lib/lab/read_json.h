/* The readers of the formats that are JSON. */
#ifndef LAB_READ_JSON_H
#define LAB_READ_JSON_H

#include <jansson.h>
#include <math.h>

#include "graph.h"

int graph_read_wfformat(graph *g, const json_t *workflow);
/* Without a network, costs are seconds and sizes are delays. */
int graph_read_saga(graph *g, const json_t *task_graph, const json_t *network);

/* NAN if it is neither a number nor the text of one. */
static inline double graph_json_number(const json_t *value)
{
    double number = json_number_value(value);
    bool found = json_is_number(value) ||
                 (json_is_string(value) && graph_parse_number(json_string_value(value), &number));
    return found ? number : NAN;
}

#endif
