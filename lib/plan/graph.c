/* Builds the graph that a planner works on, and ranks its tasks. */
#include "plan.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

int hd_plan_start(hd_plan *plan, const heddle_sched *s)
{
    int status = hd_costs_start(&plan->costs, s);
    if (status)
        return status;
    size_t workers = (size_t)plan->costs.workers;
    plan->gaps = calloc(workers, sizeof *plan->gaps);
    plan->free_at = calloc(workers, sizeof *plan->free_at);
    plan->slots = calloc(workers, sizeof *plan->slots);
    plan->inputs_in = calloc((size_t)plan->costs.memories, sizeof *plan->inputs_in);
    plan->links_age = SIZE_MAX;
    return plan->gaps && plan->free_at && plan->slots && plan->inputs_in ? 0 : hd_policy_no_memory();
}

#define RELEASE(array) (free((array).at), memset(&(array), 0, sizeof(array)))

void hd_plan_clear(hd_plan *plan)
{
    RELEASE(plan->tasks);
    RELEASE(plan->inputs);
    RELEASE(plan->end_of_inputs);
    RELEASE(plan->edges);
    RELEASE(plan->order);
    RELEASE(plan->tried);
}

void hd_plan_stop(hd_plan *plan)
{
    hd_plan_clear(plan);
    for (int worker = 0; plan->gaps && worker < plan->costs.workers; worker++)
        hd_gaps_free(&plan->gaps[worker]);
    free(plan->gaps);
    free(plan->free_at);
    free(plan->slots);
    free(plan->inputs_in);
    free(plan->costs.on);
}

void hd_plan_fault(hd_plan *plan, size_t task, const char *what)
{
    if (*plan->fault)
        return;
    if (task >= plan->tasks.count) {
        snprintf(plan->fault, sizeof plan->fault, "%s", what);
        return;
    }
    heddle_job_info info = heddle_job_describe(plan->tasks.at[task].job);
    snprintf(plan->fault, sizeof plan->fault, "%s: task '%.200s' (number %" PRIu64 ")", what,
             info.label ? info.label : info.codelet->name, info.serial);
}

static void measure_links(hd_plan *plan)
{
    enum { PROBE = 1 << 30 };
    const hd_costs *costs = &plan->costs;
    double *workers_in = plan->inputs_in, small = 0, large = 0;
    for (int memory = 0; memory < costs->memories; memory++)
        workers_in[memory] = 0;
    for (int worker = 0; worker < costs->workers; worker++)
        workers_in[costs->on[worker].memory]++;
    for (int from = 0; from < costs->memories; from++)
        for (int to = 0; to < costs->memories; to++) {
            double weight = from == to ? 0 : workers_in[from] * workers_in[to];
            if (weight > 0) {
                small += weight * heddle_link_seconds(plan->s, from, to, 1);
                large += weight * heddle_link_seconds(plan->s, from, to, (size_t)PROBE + 1);
            }
        }
    double pairs = fmax((double)costs->workers * (costs->workers - 1), 1);
    plan->per_byte = (large - small) / PROBE / pairs;
    plan->latency = small / pairs - plan->per_byte;
    plan->links_age = 0;
}

void hd_plan_open(hd_plan *plan, heddle_sched *s, double now)
{
    plan->s = s;
    plan->now = now;
    *plan->fault = '\0';
    for (int worker = 0; worker < plan->costs.workers; worker++) {
        plan->free_at[worker] = fmax(plan->free_at[worker], now);
        hd_gaps_reset(&plan->gaps[worker], plan->free_at[worker]);
    }
    /* Small plans should not each pay for every pair. */
    if (plan->links_age >= (size_t)plan->costs.memories * (size_t)plan->costs.memories)
        measure_links(plan);
}

bool hd_plan_add_task(hd_plan *plan, heddle_job *job)
{
    hd_costs *costs = &plan->costs;
    hd_costs_price(costs, plan->s, job);
    double total = 0;
    int capable = 0;
    for (int worker = 0; worker < costs->workers; worker++) {
        double seconds = costs->on[worker].seconds;
        if (seconds < plan->gaps[worker].shortest)
            plan->gaps[worker].shortest = seconds;
        if (seconds < INFINITY) {
            total += seconds;
            capable++;
        }
    }
    plan->links_age++;
    heddle_plan_task task = {.job = job, .seconds = capable ? total / capable : 0, .worker = -1};
    return plan->tasks.count < HD_NO_TASK && hd_array_append(plan->tasks, task) &&
           hd_array_append(plan->end_of_inputs, plan->inputs.count) && hd_array_append(plan->order, 0);
}

/* fmax() is a call, which shows when it is made for every edge. */
static double longer(double a, double b)
{
    return a > b ? a : b;
}

static bool add_edge(hd_plan *plan, uint32_t from, size_t bytes)
{
    heddle_plan_task *reader = &plan->tasks.at[plan->tasks.count - 1];
    size_t *latest = &plan->order.at[from];
    if (*latest <= plan->edges.count - reader->input_count) {
        if (!hd_array_append(plan->edges, (heddle_plan_edge){.task = from}))
            return false;
        *latest = plan->edges.count;
        reader->input_count++;
        plan->tasks.at[from].output_count++;
    }
    heddle_plan_edge *edge = &plan->edges.at[*latest - 1];
    edge->bytes += bytes;
    if (bytes > 0)
        edge->seconds = longer(edge->seconds, plan->latency + plan->per_byte * (double)bytes);
    return true;
}

bool hd_plan_add_input(hd_plan *plan, hd_input input)
{
    if (input.task != HD_NO_TASK && !add_edge(plan, input.task, input.bytes))
        return false;
    if (input.task != HD_NO_TASK && input.use < 0)
        return true; /* its edge says it all */
    if (!hd_array_append(plan->inputs, input))
        return false;
    plan->end_of_inputs.at[plan->tasks.count - 1]++;
    return true;
}

bool hd_plan_close(hd_plan *plan)
{
    size_t edges = plan->edges.count, count = plan->tasks.count;
    if (!hd_array_reserve(plan->edges, edges + 1) || !hd_array_reserve(plan->inputs, 1))
        return false;
    heddle_plan_task *tasks = plan->tasks.at;
    heddle_plan_edge *inputs = plan->edges.at, *outputs = inputs + edges;
    for (size_t index = 0; index < count; index++) {
        heddle_plan_task *task = &tasks[index];
        task->inputs = inputs;
        task->outputs = outputs;
        task->unbooked_inputs = task->input_count;
        plan->order.at[index] = (size_t)(outputs - plan->edges.at); /* where its next output goes */
        outputs += task->output_count;
        for (; inputs < task->inputs + task->input_count; inputs++) {
            const heddle_plan_task *from = &tasks[inputs->task];
            plan->edges.at[plan->order.at[inputs->task]++] =
                (heddle_plan_edge){index, inputs->bytes, inputs->seconds};
            task->downward = longer(task->downward, from->downward + from->seconds + inputs->seconds);
        }
    }
    for (heddle_plan_task *task = tasks + count; task-- > tasks;) {
        for (const heddle_plan_edge *edge = task->outputs; edge < task->outputs + task->output_count; edge++)
            task->upward = longer(task->upward, edge->seconds + tasks[edge->task].upward);
        task->upward += task->seconds;
    }
    plan->shown = (heddle_plan){tasks, count, plan->free_at, plan->costs.workers};
    return true;
}

/* Single precision makes ranks equal that differ only by rounding. */
static bool enlist(hd_heap *list, const hd_plan *plan, const double *ranks, size_t task)
{
    double rank = ranks ? ranks[task] : plan->tasks.at[task].upward;
    return hd_heap_push(list, (hd_heap_entry){.key = -(float)rank, .order = task});
}

const size_t *heddle_plan_order(heddle_plan *shown, const double *ranks)
{
    hd_plan *plan = (hd_plan *)shown;
    const heddle_plan_task *tasks = plan->tasks.at;
    size_t count = plan->tasks.count, *order = plan->order.at;
    uint32_t *unlisted = malloc(count * sizeof *unlisted); /* inputs of each task */
    hd_heap list = {0};
    bool room = unlisted;
    for (size_t task = 0; task < count; task++) {
        order[task] = task; /* which is safe to use after a fault */
        if (ranks && isnan(ranks[task]))
            hd_plan_fault(plan, task, "gave a rank that is not a number");
        if (room && !(unlisted[task] = (uint32_t)tasks[task].input_count))
            room = enlist(&list, plan, ranks, task);
    }
    while (room && list.count > 0) {
        const heddle_plan_task *task = &tasks[ *order++ = hd_heap_take(&list, 0).order];
        for (size_t i = 0; room && i < task->output_count; i++)
            room = --unlisted[task->outputs[i].task] > 0 || enlist(&list, plan, ranks, task->outputs[i].task);
    }
    if (!room)
        hd_plan_fault(plan, HD_NO_TASK, "out of host memory");
    free(list.at);
    free(unlisted);
    return plan->order.at;
}
