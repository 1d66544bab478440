/* Predict Earliest Finish Time (Arabnejad and Barbosa, 2014).
 *
 * The optimistic cost table holds, for a task that runs in a memory, the least time from its end to the end
 * of the graph if no worker were ever busy. Workers that share a memory would have equal entries. */
#include "builtin.h"

#include <heddle/plan.h>
#include <math.h>

#include "plan/costs.h"

static int start(heddle_sched *s)
{
    return hd_costs_start(heddle_sched_state(s), s);
}

/* Raises the rows of a task's predecessors from its own, which is complete, and returns its rank. */
static double spread_row(heddle_sched *s, const heddle_plan *plan, double *table, size_t index)
{
    hd_costs *costs = heddle_sched_state(s);
    const heddle_plan_task *task = &plan->tasks[index];
    size_t memories = (size_t)costs->memories;
    double *from_start = table + plan->count * memories; /* by memory: the task itself, and the rest */
    double least = INFINITY, total = 0;
    hd_costs_price(costs, s, task->job);
    for (size_t memory = 0; memory < memories; memory++)
        from_start[memory] = INFINITY;
    for (const hd_price *seat = costs->on; seat < costs->on + costs->workers; seat++) {
        double rest = table[index * memories + (size_t)seat->memory];
        from_start[seat->memory] = fmin(from_start[seat->memory], seat->seconds + rest);
        least = fmin(least, seat->seconds + rest);
        total += rest;
    }
    for (size_t i = 0; least < INFINITY && i < task->input_count; i++) {
        double *row = table + task->inputs[i].task * memories, elsewhere = least + task->inputs[i].seconds;
        for (size_t memory = 0; memory < memories; memory++)
            row[memory] = fmax(row[memory], fmin(from_start[memory], elsewhere));
    }
    return total / costs->workers;
}

static int best_worker(const hd_costs *costs, const heddle_plan_slot *slots, const double *row)
{
    int best = 0;
    for (int worker = 1; worker < costs->workers; worker++)
        if (hd_clearly_less(slots[worker].end + row[costs->on[worker].memory],
                            slots[best].end + row[costs->on[best].memory]))
            best = worker;
    return best;
}

static int plan_peft(heddle_sched *s, heddle_plan *plan)
{
    const hd_costs *costs = heddle_sched_state(s);
    size_t memories = (size_t)costs->memories;
    double *table = calloc(plan->count + 1, memories * sizeof *table);
    double *ranks = calloc(plan->count, sizeof *ranks);
    bool room = table && ranks;
    if (room) {
        for (size_t task = plan->count; task-- > 0;)
            ranks[task] = spread_row(s, plan, table, task);
        const size_t *order = heddle_plan_order(plan, ranks);
        for (size_t i = 0; i < plan->count; i++) {
            int worker = best_worker(costs, heddle_plan_slots(plan, order[i]), table + order[i] * memories);
            heddle_plan_book(plan, order[i], worker, 0);
        }
    }
    free(table);
    free(ranks);
    return room ? 0 : hd_policy_no_memory();
}

const heddle_policy hd_policy_peft =
    HEDDLE_POLICY(.name = "peft",
                  .summary = "plans the whole graph, looking ahead with an optimistic cost table",
                  .state_size = sizeof(hd_costs), .start = start, .stop = hd_costs_stop_policy,
                  .plan = plan_peft);
