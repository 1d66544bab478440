/* Finds and books the workers' time for a plan's tasks. */
#include "plan.h"

#include <math.h>

#include "follower.h"

static void time_input(hd_plan *plan, heddle_job *reader, const hd_input *input, int first, int end)
{
    const hd_costs *costs = &plan->costs;
    heddle_data existing = {0};
    double made = plan->now;
    int source = HEDDLE_HOST;
    if (input->task != HD_NO_TASK) {
        const heddle_plan_task *from = &plan->tasks.at[input->task];
        if (from->worker < 0)
            return;
        made = from->end;
        source = costs->on[from->worker].memory;
    } else if (input->job) {
        const hd_step *step = heddle_job_state(input->job);
        made = step->end;
        source = costs->on[step->worker].memory;
    } else {
        existing = heddle_job_use(plan->s, reader, input->use).data;
        while (source + 1 < costs->memories && !heddle_data_is_in(plan->s, existing, source))
            source++;
    }
    for (int memory = first; memory < end; memory++) {
        bool there = memory == source || input->bytes == 0 ||
                     (existing.serial && heddle_data_is_in(plan->s, existing, memory));
        double arrival = there ? made : made + heddle_link_seconds(plan->s, source, memory, input->bytes);
        if (arrival > plan->inputs_in[memory])
            plan->inputs_in[memory] = arrival;
    }
}

/* Sets when all the inputs of a task could be in each memory from `first` up to `end`. */
static void time_inputs(hd_plan *plan, size_t index, int first, int end, double not_before)
{
    const heddle_plan_task *task = &plan->tasks.at[index];
    for (size_t i = 0; i < task->input_count; i++) /* an unbooked one ends at 0 */
        if (plan->tasks.at[task->inputs[i].task].end > not_before)
            not_before = plan->tasks.at[task->inputs[i].task].end;
    for (int memory = first; memory < end; memory++)
        plan->inputs_in[memory] = not_before;
    HD_EACH_INPUT (input, plan, index)
        time_input(plan, task->job, input, first, end);
}

static bool is_task(hd_plan *plan, size_t task)
{
    if (task >= plan->tasks.count)
        hd_plan_fault(plan, HD_NO_TASK, "named a task that is not in its plan");
    return task < plan->tasks.count;
}

static heddle_plan_slot slot_on(const hd_plan *plan, int worker, double seconds)
{
    double ready = plan->inputs_in[plan->costs.on[worker].memory];
    double start = seconds < INFINITY ? hd_gaps_find(&plan->gaps[worker], ready, seconds) : INFINITY;
    return (heddle_plan_slot){seconds, ready, start, start + seconds};
}

const heddle_plan_slot *heddle_plan_slots(heddle_plan *shown, size_t task)
{
    hd_plan *plan = (hd_plan *)shown;
    if (!is_task(plan, task))
        return plan->slots;
    hd_costs_price(&plan->costs, plan->s, plan->tasks.at[task].job);
    time_inputs(plan, task, 0, plan->costs.memories, plan->now);
    for (int worker = 0; worker < plan->costs.workers; worker++)
        plan->slots[worker] = slot_on(plan, worker, plan->costs.on[worker].seconds);
    return plan->slots;
}

static int earliest_end(hd_plan *plan, size_t task, double not_before, heddle_plan_slot *best)
{
    hd_costs *costs = &plan->costs;
    int chosen = hd_costs_price(costs, plan->s, plan->tasks.at[task].job);
    time_inputs(plan, task, 0, costs->memories, not_before);
    *best = slot_on(plan, chosen, INFINITY);
    for (int worker = 0; worker < costs->workers; worker++) {
        const hd_price *seat = &costs->on[worker];
        if (!hd_clearly_less(plan->inputs_in[seat->memory] + seat->seconds, best->end))
            continue;
        heddle_plan_slot slot = slot_on(plan, worker, seat->seconds);
        if (hd_clearly_less(slot.end, best->end)) {
            *best = slot;
            chosen = worker;
        }
    }
    return chosen;
}

static bool may_book(hd_plan *plan, size_t task, int worker, double not_before)
{
    if (!is_task(plan, task))
        return false;
    if (plan->tasks.at[task].worker >= 0)
        hd_plan_fault(plan, task, "booked a task twice");
    else if (plan->tasks.at[task].unbooked_inputs > 0 && plan->tried.count == 0)
        hd_plan_fault(plan, task, "booked a task before its inputs");
    else if (worker < HEDDLE_EARLIEST_END || worker >= plan->costs.workers)
        hd_plan_fault(plan, task, "booked a worker that does not exist");
    else if (!isfinite(not_before))
        hd_plan_fault(plan, task, "booked a time that is not finite");
    return !*plan->fault;
}

static void set_booking(hd_plan *plan, heddle_plan_task *task, int worker, double start, double end)
{
    int changed = worker < 0 ? task->worker : worker;
    plan->free_at[changed] = plan->gaps[changed].end;
    task->worker = worker;
    task->start = start;
    task->end = end;
    for (size_t i = 0; i < task->output_count; i++)
        plan->tasks.at[task->outputs[i].task].unbooked_inputs += worker < 0 ? 1 : SIZE_MAX;
}

double heddle_plan_book(heddle_plan *shown, size_t task, int worker, double not_before)
{
    hd_plan *plan = (hd_plan *)shown;
    if (!may_book(plan, task, worker, not_before))
        return INFINITY;
    heddle_plan_slot slot;
    not_before = fmax(not_before, plan->now);
    if (worker == HEDDLE_EARLIEST_END) {
        worker = earliest_end(plan, task, not_before, &slot);
    } else {
        int memory = plan->costs.on[worker].memory;
        time_inputs(plan, task, memory, memory + 1, not_before);
        slot = slot_on(plan, worker, heddle_job_seconds(plan->s, plan->tasks.at[task].job, worker, NULL));
    }
    hd_gaps *gaps = &plan->gaps[worker];
    double end = slot.end;
    if (end == INFINITY) /* placing it will tell a wrong choice from a device that was lost */
        slot = (heddle_plan_slot){.start = fmax(gaps->end, slot.ready)};
    bool on_trial = plan->tried.count > 0;
    if ((on_trial && !hd_array_append(plan->tried, (hd_tried){(uint32_t)task, hd_gaps_save(gaps)})) ||
        !hd_gaps_take(gaps, slot.start, slot.seconds, on_trial)) {
        hd_plan_fault(plan, HD_NO_TASK, "out of host memory");
        return INFINITY;
    }
    set_booking(plan, &plan->tasks.at[task], worker, slot.start, slot.start + slot.seconds);
    return end;
}

void heddle_plan_begin_trial(heddle_plan *shown)
{
    hd_plan *plan = (hd_plan *)shown;
    if (!hd_array_append(plan->tried, (hd_tried){.task = HD_NO_TASK}))
        hd_plan_fault(plan, HD_NO_TASK, "out of host memory");
}

void heddle_plan_undo(heddle_plan *shown)
{
    hd_plan *plan = (hd_plan *)shown;
    if (plan->tried.count == 0)
        hd_plan_fault(plan, HD_NO_TASK, "undid a trial that it had not begun");
    while (!*plan->fault && plan->tried.at[--plan->tried.count].task != HD_NO_TASK) {
        const hd_tried *tried = &plan->tried.at[plan->tried.count];
        heddle_plan_task *task = &plan->tasks.at[tried->task];
        hd_gaps_restore(&plan->gaps[task->worker], tried->before);
        set_booking(plan, task, -1, 0, 0);
    }
}
