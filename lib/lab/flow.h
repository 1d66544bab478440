/* A finished graph as the scheduling papers have it: what each task gets from each other one. */
#ifndef LAB_FLOW_H
#define LAB_FLOW_H

#include "graph.h"

/* All that passes between two tasks, which are given as places in the graph's order. */
typedef struct flow_edge {
    uint32_t from, to;
    uint64_t bytes, largest; /* of all its data, and of one. A classic machine copies them side by side. */
} flow_edge;

typedef struct graph_flow {
    HD_ARRAY(flow_edge) edges; /* by `to` */
    size_t *first;             /* where each task's begin, and one more for the end */
    flow_edge *initial;        /* for each task, what it gets from the host's memory */
    bool shares;               /* some value has several readers, so one copy may serve them all */
} graph_flow;

static inline double flow_delay(const flow_edge *edge)
{
    return (double)edge->bytes / GRAPH_BYTES_PER_DELAY;
}

/* Call flow_free() whatever this returns. */
int flow_of(graph_flow *flow, const graph *g);
void flow_free(graph_flow *flow);

#endif
