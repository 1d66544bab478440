/* HEFT, with a pull towards the workers that already hold a task's fellow parents. */
#include <heddle/plan.h>

static double cost(const heddle_plan *plan, size_t task, const heddle_plan_slot *slots, int worker)
{
    double apart = 0; /* seconds of copying, for children whose first parent is elsewhere */
    for (size_t i = 0; i < plan->tasks[task].output_count; i++) {
        heddle_plan_edge edge = plan->tasks[task].outputs[i];
        int other = plan->tasks[plan->tasks[edge.task].inputs[0].task].worker;
        apart += other >= 0 && other != worker ? edge.seconds : 0;
    }
    return slots[worker].end + apart / plan->workers;
}

static int plan_all(heddle_sched *s, heddle_plan *plan)
{
    (void)s;
    const size_t *order = heddle_plan_order(plan, NULL); /* by upward rank */
    for (size_t i = 0; i < plan->count; i++) {
        const heddle_plan_slot *slots = heddle_plan_slots(plan, order[i]);
        int best = 0;
        for (int worker = 1; worker < plan->workers; worker++)
            if (cost(plan, order[i], slots, worker) < cost(plan, order[i], slots, best))
                best = worker;
        heddle_plan_book(plan, order[i], best, 0);
    }
    return 0;
}

const heddle_policy heddle_plugin = HEDDLE_POLICY(.name = "together", .plan = plan_all);
