/* List scheduling of a whole graph. Whenever the program blocks, the jobs submitted since the last plan are
 * planned after those. A planner ranks the nodes and may steer each to a worker; the rest is here. */
#ifndef HD_SCHED_PLANNER_H
#define HD_SCHED_PLANNER_H

#include "follower.h"
#include "gaps.h"

#define HD_NO_NODE UINT32_MAX /* of a job in an earlier plan */

/* A datum that a node reads from another job, or with a `use` of -1, a bare dependency. */
typedef struct hd_input {
    heddle_job *job; /* NULL if the value exists already; `use` is then the reader's own */
    size_t bytes;
    int use;
    uint32_t node;
} hd_input;

/* Nodes are numbered in submission order, so that inputs come from lower numbers. */
typedef struct hd_node {
    heddle_job *job;
    size_t first_input, end_input;
    double mean_seconds; /* over the workers that can run it */
    double rank;         /* of the nodes whose inputs are planned, the highest goes next */
    double start, end;
    int worker;
} hd_node;

typedef struct hd_planner {
    hd_follower follower;
    HD_ARRAY(hd_node) nodes;
    HD_ARRAY(hd_input) inputs;
    HD_ARRAY(heddle_job *) neighbours;
    hd_gaps *gaps;            /* by worker */
    uint64_t *turns;          /* by worker: how many jobs it has been given */
    double *inputs_in;        /* by memory, for the node in hand */
    double latency, per_byte; /* of a copy, as a mean over pairs of workers */
    size_t links_age;         /* nodes planned since those were measured */
} hd_planner;

/* What choosing a worker for a node adds to its finish there; INFINITY rules the worker out. */
typedef double (*hd_penalty)(const hd_planner *plan, uint32_t node, int worker, const void *context);

/* Callbacks. A planner's `blocked` passes a function that ranks the nodes and calls hd_plan_nodes(). */
int hd_planner_start(heddle_sched *s);
void hd_planner_stop(heddle_sched *s);
void hd_planner_submitted(heddle_sched *s, heddle_job *job);
void hd_planner_blocked(heddle_sched *s, bool (*method)(hd_planner *plan, heddle_sched *s));

#define HD_PLANNER_CALLBACKS                                                              \
    .state_size = sizeof(hd_planner), .start = hd_planner_start, .stop = hd_planner_stop, \
    .submitted = hd_planner_submitted, .ready = hd_follower_ready, HD_FOLLOWER_CALLBACKS

/* Sets each rank to the longest path from the node's start to an exit, in mean costs. */
void hd_plan_rank_upward(hd_planner *plan);
/* Gives each node in turn the worker with the least finish plus `penalty`, which may be NULL, inserting it
 * into a gap where one fits. False if memory is short. */
bool hd_plan_nodes(hd_planner *plan, heddle_sched *s, hd_penalty penalty, const void *context);

static inline double hd_mean_transfer(const hd_planner *plan, const hd_input *input)
{
    return input->bytes > 0 ? plan->latency + plan->per_byte * (double)input->bytes : 0;
}

/* Loops over the inputs of a node that come from other nodes of this plan. */
#define HD_EACH_EDGE(input, plan, to)                                                  \
    for (const hd_input *input = (plan)->inputs.at + (plan)->nodes.at[to].first_input; \
         input < (plan)->inputs.at + (plan)->nodes.at[to].end_input; input++)          \
        if (input->node != HD_NO_NODE)

#endif
