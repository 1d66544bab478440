/* Critical Path On a Processor (Topcuoglu, Hariri and Wu, 2002). */
#include "builtin.h"

#include <math.h>
#include <stdlib.h>

#include "support/planner.h"

typedef struct path_node {
    double downward; /* the longest path from an entry to its start */
    bool critical;
} path_node;

typedef struct critical_path {
    path_node *nodes;
    int worker;
} critical_path;

/* Adds the downward ranks to the upward ones, and returns the exit of a longest path. */
static uint32_t rank_downward(hd_planner *plan, path_node *path)
{
    hd_node *nodes = plan->nodes.at;
    uint32_t last = 0;
    for (uint32_t index = 0; index < plan->nodes.count; index++) {
        HD_EACH_EDGE (input, plan, index)
            path[index].downward =
                fmax(path[index].downward, path[input->node].downward + nodes[input->node].mean_seconds +
                                               hd_mean_transfer(plan, input));
        nodes[index].rank += path[index].downward;
        if (hd_clearly_less(path[last].downward + nodes[last].mean_seconds,
                            path[index].downward + nodes[index].mean_seconds))
            last = index;
    }
    return last;
}

static uint32_t critical_predecessor(const hd_planner *plan, const path_node *path, uint32_t index)
{
    uint32_t earliest = HD_NO_NODE;
    HD_EACH_EDGE (input, plan, index) {
        double arrival = path[input->node].downward + plan->nodes.at[input->node].mean_seconds +
                         hd_mean_transfer(plan, input);
        if (input->node < earliest && !hd_clearly_less(arrival, path[index].downward))
            earliest = input->node;
    }
    return earliest;
}

/* Marks the path that ends at `last`, and returns the worker that runs it fastest. If none can run all of it,
 * that is the fastest of those that can run the most. */
static int choose_worker(hd_planner *plan, const heddle_sched *s, path_node *path, uint32_t last)
{
    hd_costs *costs = &plan->follower.costs;
    struct {
        size_t refused;
        double seconds;
    } *totals = calloc((size_t)costs->workers, sizeof *totals);
    if (!totals)
        return -1;
    for (uint32_t index = last; index != HD_NO_NODE; index = critical_predecessor(plan, path, index)) {
        path[index].critical = true;
        hd_costs_price(costs, s, plan->nodes.at[index].job);
        for (int worker = 0; worker < costs->workers; worker++)
            if (costs->on[worker].seconds < INFINITY)
                totals[worker].seconds += costs->on[worker].seconds;
            else
                totals[worker].refused++;
    }
    int best = 0;
    for (int worker = 1; worker < costs->workers; worker++)
        if (totals[worker].refused != totals[best].refused
                ? totals[worker].refused < totals[best].refused
                : hd_clearly_less(totals[worker].seconds, totals[best].seconds))
            best = worker;
    free(totals);
    return best;
}

static double keep_on_path(const hd_planner *plan, uint32_t node, int worker, const void *context)
{
    const critical_path *path = context;
    bool bound = path->nodes[node].critical && plan->follower.costs.on[path->worker].seconds < INFINITY;
    return bound && worker != path->worker ? INFINITY : 0;
}

static bool plan_cpop(hd_planner *plan, heddle_sched *s)
{
    critical_path path = {.nodes = calloc(plan->nodes.count, sizeof *path.nodes)};
    if (!path.nodes)
        return false;
    hd_plan_rank_upward(plan);
    path.worker = choose_worker(plan, s, path.nodes, rank_downward(plan, path.nodes));
    bool planned = path.worker >= 0 && hd_plan_nodes(plan, s, keep_on_path, &path);
    free(path.nodes);
    return planned;
}

static void blocked(heddle_sched *s)
{
    hd_planner_blocked(s, plan_cpop);
}

const heddle_policy hd_policy_cpop =
    HEDDLE_POLICY(.name = "cpop", .summary = "plans the whole graph, with the critical path on one worker",
                  .blocked = blocked, HD_PLANNER_CALLBACKS);
