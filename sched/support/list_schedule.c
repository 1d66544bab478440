/* Turns a ranked graph into a schedule, and hands it to the follower. */
#include "planner.h"

#include <math.h>
#include <stdlib.h>

/* A planned node. Ordered by all three fields, these respect dependencies even among jobs that take no time.
 */
typedef struct booking {
    double start, end;
    uint32_t node;
} booking;

static int by_time(const void *a, const void *b)
{
    const booking *x = a, *y = b;
    if (x->start != y->start)
        return x->start < y->start ? -1 : 1;
    if (x->end != y->end)
        return x->end < y->end ? -1 : 1;
    return x->node < y->node ? -1 : 1;
}

/* Sets when all the inputs of a node could be in each memory. */
static void time_inputs(hd_planner *plan, const heddle_sched *s, const hd_node *node)
{
    const hd_costs *costs = &plan->follower.costs;
    for (int memory = 0; memory < costs->memories; memory++)
        plan->inputs_in[memory] = 0;
    for (size_t i = node->first_input; i < node->end_input; i++) {
        const hd_input *input = &plan->inputs.at[i];
        heddle_data existing = {0};
        double made = plan->follower.clock;
        int source = HEDDLE_HOST;
        if (input->node != HD_NO_NODE) {
            made = plan->nodes.at[input->node].end;
            source = costs->on[plan->nodes.at[input->node].worker].memory;
        } else if (input->job) {
            const hd_step *step = heddle_job_state(input->job);
            made = step->end;
            source = costs->on[step->worker].memory;
        } else {
            existing = heddle_job_use(s, node->job, input->use).data;
            while (source + 1 < costs->memories && !heddle_data_is_in(s, existing, source))
                source++;
        }
        for (int memory = 0; memory < costs->memories; memory++) {
            bool there = memory == source || input->bytes == 0 ||
                         (existing.serial && heddle_data_is_in(s, existing, memory));
            double arrival = there ? made : made + heddle_link_seconds(s, source, memory, input->bytes);
            if (arrival > plan->inputs_in[memory])
                plan->inputs_in[memory] = arrival;
        }
    }
}

static bool book(hd_planner *plan, heddle_sched *s, uint32_t index, hd_penalty penalty, const void *context)
{
    hd_costs *costs = &plan->follower.costs;
    hd_node *node = &plan->nodes.at[index];
    int fastest = hd_costs_price(costs, s, node->job);
    time_inputs(plan, s, node);
    double best = INFINITY;
    node->worker = -1;
    for (int worker = 0; worker < costs->workers; worker++) {
        const hd_seat *seat = &costs->on[worker];
        double ready = plan->inputs_in[seat->memory];
        double cost = seat->seconds + (penalty ? penalty(plan, index, worker, context) : 0);
        if (!hd_clearly_less(ready + cost, best))
            continue;
        double start = hd_gaps_find(&plan->gaps[worker], ready, seat->seconds);
        if (hd_clearly_less(start + cost, best)) {
            best = start + cost;
            node->worker = worker;
            node->start = start;
        }
    }
    if (node->worker < 0) { /* nobody can run it any more, as when a device is lost: the core will say so */
        node->worker = fastest;
        node->start = fmax(plan->gaps[fastest].end, plan->inputs_in[costs->on[fastest].memory]);
    }
    double seconds = best < INFINITY ? costs->on[node->worker].seconds : 0;
    node->end = node->start + seconds;
    return hd_gaps_take(&plan->gaps[node->worker], node->start, seconds);
}

/* The edges, turned round: the successors of node i are to[first[i]] up to to[first[i + 1]]. */
typedef struct successors {
    size_t *first;
    uint32_t *to, *unplanned; /* the latter counts each node's edges from unplanned nodes */
} successors;

static void turn_edges(const hd_planner *plan, successors *edges)
{
    for (size_t index = 0; index < plan->nodes.count; index++)
        HD_EACH_EDGE (input, plan, index) {
            edges->first[input->node]++;
            edges->unplanned[index]++;
        }
    for (size_t index = 0; index < plan->nodes.count; index++)
        edges->first[index + 1] += edges->first[index];
    for (size_t index = 0; index < plan->nodes.count; index++)
        HD_EACH_EDGE (input, plan, index)
            edges->to[--edges->first[input->node]] = (uint32_t)index;
}

/* Single precision makes ranks equal that differ only by rounding, and submission order then decides. */
static bool enlist(hd_heap *list, const hd_planner *plan, uint32_t index)
{
    return hd_heap_push(list, (hd_heap_entry){.key = -(float)plan->nodes.at[index].rank, .order = index});
}

static bool book_all(hd_planner *plan, heddle_sched *s, hd_penalty penalty, const void *context)
{
    size_t count = plan->nodes.count;
    successors edges = {calloc(count + 1, sizeof *edges.first),
                        calloc(plan->inputs.count + 1, sizeof *edges.to),
                        calloc(count, sizeof *edges.unplanned)};
    hd_heap list = {0};
    bool room = edges.first && edges.to && edges.unplanned;
    if (room)
        turn_edges(plan, &edges);
    for (uint32_t index = 0; room && index < count; index++)
        room = edges.unplanned[index] > 0 || enlist(&list, plan, index);
    while (room && list.count > 0) {
        uint32_t index = (uint32_t)hd_heap_take(&list, 0).order;
        room = book(plan, s, index, penalty, context);
        for (size_t i = edges.first[index]; room && i < edges.first[index + 1]; i++)
            room = --edges.unplanned[edges.to[i]] > 0 || enlist(&list, plan, edges.to[i]);
    }
    free(list.at);
    free(edges.first);
    free(edges.to);
    free(edges.unplanned);
    return room;
}

static bool hand_over(hd_planner *plan, heddle_sched *s, const hd_node *node)
{
    hd_step *step = heddle_job_state(node->job);
    step->start = node->start;
    step->end = node->end;
    step->worker = node->worker;
    step->turn = plan->turns[node->worker]++;
    for (size_t i = node->first_input; i < node->end_input; i++) {
        const hd_input *input = &plan->inputs.at[i];
        if (input->job && input->use >= 0 &&
            !hd_follower_deliver(&plan->follower, (hd_producer){input->job, input->use}, node->worker))
            return false;
    }
    hd_follower_add(s, node->job);
    return !plan->follower.failed;
}

bool hd_plan_nodes(hd_planner *plan, heddle_sched *s, hd_penalty penalty, const void *context)
{
    size_t count = plan->nodes.count;
    booking *order = book_all(plan, s, penalty, context) ? malloc(count * sizeof *order) : NULL;
    if (!order)
        return false;
    for (uint32_t index = 0; index < count; index++)
        order[index] = (booking){plan->nodes.at[index].start, plan->nodes.at[index].end, index};
    qsort(order, count, sizeof *order, by_time);
    bool room = true;
    for (size_t i = 0; room && i < count; i++)
        room = hand_over(plan, s, &plan->nodes.at[order[i].node]);
    free(order);
    return room;
}
