/* Critical Path On a Processor (Topcuoglu, Hariri and Wu, 2002). */
#include "builtin.h"

#include <heddle/plan.h>
#include <math.h>

#include "plan/costs.h"

#define NO_TASK SIZE_MAX

/* What the critical path would cost one worker. */
typedef struct total {
    size_t refused;
    double seconds;
} total;

static double path_through(const heddle_plan_task *task)
{
    return task->downward + task->seconds;
}

static size_t critical_exit(const heddle_plan *plan)
{
    size_t last = 0;
    for (size_t task = 1; task < plan->count; task++)
        if (hd_clearly_less(path_through(&plan->tasks[last]), path_through(&plan->tasks[task])))
            last = task;
    return last;
}

static size_t critical_predecessor(const heddle_plan *plan, const heddle_plan_task *task)
{
    size_t earliest = NO_TASK;
    for (const heddle_plan_edge *edge = task->inputs; edge < task->inputs + task->input_count; edge++)
        if (edge->task < earliest &&
            !hd_clearly_less(path_through(&plan->tasks[edge->task]) + edge->seconds, task->downward))
            earliest = edge->task;
    return earliest;
}

/* Marks a longest path, and returns the worker that runs it fastest. If none can run all of it, that is the
 * fastest of those that can run the most. */
static int choose_worker(heddle_plan *plan, bool *critical, total *totals)
{
    for (size_t task = critical_exit(plan); task != NO_TASK;
         task = critical_predecessor(plan, &plan->tasks[task])) {
        const heddle_plan_slot *slots = heddle_plan_slots(plan, task);
        critical[task] = true;
        for (int worker = 0; worker < plan->workers; worker++)
            if (slots[worker].seconds < INFINITY)
                totals[worker].seconds += slots[worker].seconds;
            else
                totals[worker].refused++;
    }
    int best = 0;
    for (int worker = 1; worker < plan->workers; worker++)
        if (totals[worker].refused != totals[best].refused
                ? totals[worker].refused < totals[best].refused
                : hd_clearly_less(totals[worker].seconds, totals[best].seconds))
            best = worker;
    return best;
}

static int plan_cpop(heddle_sched *s, heddle_plan *plan)
{
    double *ranks = calloc(plan->count, sizeof *ranks);
    bool *critical = calloc(plan->count, sizeof *critical);
    total *totals = calloc((size_t)plan->workers, sizeof *totals);
    bool room = ranks && critical && totals;
    if (room) {
        for (size_t task = 0; task < plan->count; task++)
            ranks[task] = plan->tasks[task].upward + plan->tasks[task].downward;
        int worker = choose_worker(plan, critical, totals);
        const size_t *order = heddle_plan_order(plan, ranks);
        for (size_t i = 0; i < plan->count; i++) {
            bool bound = critical[order[i]] && heddle_job_runs_on(s, plan->tasks[order[i]].job, worker);
            heddle_plan_book(plan, order[i], bound ? worker : HEDDLE_EARLIEST_END, 0);
        }
    }
    free(ranks);
    free(critical);
    free(totals);
    return room ? 0 : hd_policy_no_memory();
}

const heddle_policy hd_policy_cpop =
    HEDDLE_POLICY(.name = "cpop", .summary = "plans the whole graph, with the critical path on one worker",
                  .plan = plan_cpop);
