/* Predict Earliest Finish Time (Arabnejad and Barbosa, 2014).
 *
 * The optimistic cost table holds, for a node that runs in a memory, the least time from its end to the end
 * of the graph if no worker were ever busy. Workers that share a memory would have equal entries. */
#include "builtin.h"

#include <math.h>
#include <stdlib.h>

#include "support/planner.h"

static double optimistic_cost(const hd_planner *plan, uint32_t node, int worker, const void *table)
{
    const hd_costs *costs = &plan->follower.costs;
    return ((const double *)table)[(size_t)node * (size_t)costs->memories + (size_t)costs->on[worker].memory];
}

/* Ranks a node whose row is complete, and raises the rows of its predecessors. */
static void spread_row(hd_planner *plan, const heddle_sched *s, double *table, uint32_t index)
{
    hd_costs *costs = &plan->follower.costs;
    size_t memories = (size_t)costs->memories;
    double *from_start = table + plan->nodes.count * memories; /* by memory: the node itself, and the rest */
    double least = INFINITY, total = 0;
    hd_costs_price(costs, s, plan->nodes.at[index].job);
    for (size_t memory = 0; memory < memories; memory++)
        from_start[memory] = INFINITY;
    for (int worker = 0; worker < costs->workers; worker++) {
        const hd_seat *seat = &costs->on[worker];
        double rest = optimistic_cost(plan, index, worker, table);
        from_start[seat->memory] = fmin(from_start[seat->memory], seat->seconds + rest);
        least = fmin(least, seat->seconds + rest);
        total += rest;
    }
    plan->nodes.at[index].rank = total / costs->workers;
    if (least == INFINITY)
        return;
    HD_EACH_EDGE (input, plan, index) {
        double *row = table + input->node * memories, elsewhere = least + hd_mean_transfer(plan, input);
        for (size_t memory = 0; memory < memories; memory++)
            row[memory] = fmax(row[memory], fmin(from_start[memory], elsewhere));
    }
}

static bool plan_peft(hd_planner *plan, heddle_sched *s)
{
    double *table = calloc(plan->nodes.count + 1, (size_t)plan->follower.costs.memories * sizeof *table);
    if (!table)
        return false;
    for (size_t index = plan->nodes.count; index-- > 0;)
        spread_row(plan, s, table, (uint32_t)index);
    bool planned = hd_plan_nodes(plan, s, optimistic_cost, table);
    free(table);
    return planned;
}

static void blocked(heddle_sched *s)
{
    hd_planner_blocked(s, plan_peft);
}

const heddle_policy hd_policy_peft =
    HEDDLE_POLICY(.name = "peft",
                  .summary = "plans the whole graph, looking ahead with an optimistic cost table",
                  .blocked = blocked, HD_PLANNER_CALLBACKS);
