/* A graph in the model of the list-scheduling papers: a table of durations, and transfers that neither
 * contend nor occupy a processor. Tasks are numbered by their place in the graph's order. */
#ifndef LAB_CLASSIC_H
#define LAB_CLASSIC_H

#include "figures.h"
#include "flow.h"

typedef struct classic {
    const graph *g;
    size_t tasks, processors;
    bool shared;     /* the processors have one memory, so no transfer takes time */
    bool equal;      /* each task takes the same time on all */
    double *seconds; /* a row for each task; INFINITY where it cannot run */
    graph_flow flow;
} classic;

/* `drawn` has the luck of each of the graph's tasks, or is NULL. Call classic_free() whatever this
 * returns. */
int classic_of(classic *c, const durations *d, bool shared, const trial_slot *drawn);
void classic_free(classic *c);

static inline double classic_seconds(const classic *c, size_t task, size_t processor)
{
    return c->seconds[task * c->processors + processor];
}

static inline double classic_delay(const classic *c, const flow_edge *edge, size_t from, size_t to)
{
    return c->shared || from == to
               ? 0
               : (double)edge->largest / GRAPH_BYTES_PER_DELAY / graph_link(c->g, (int)from, (int)to);
}

/* When a task's data from the host can be there. */
static inline double classic_release(const classic *c, size_t task)
{
    return c->shared ? 0 : (double)c->flow.initial[task].largest / GRAPH_BYTES_PER_DELAY;
}

/* Lower bounds */

typedef struct classic_bounds {
    /* As `seconds`: the least time before a task's start and after its end, if it runs on that processor. */
    double *head, *tail;
    double makespan;
} classic_bounds;

/* Whether the bounds of such a graph take little time beside its simulation. */
bool classic_is_small(const graph *g, int processors);
/* Call classic_bounds_free() whatever this returns. */
int classic_bound(const classic *c, classic_bounds *bounds);
void classic_bounds_free(classic_bounds *bounds);

#endif
