/* Gathers the graph that a planner works on. */
#include "planner.h"

#include <math.h>
#include <stdlib.h>

int hd_planner_start(heddle_sched *s)
{
    hd_planner *plan = heddle_sched_state(s);
    int status = hd_follower_start(s);
    if (status)
        return status;
    const hd_costs *costs = &plan->follower.costs;
    plan->gaps = calloc((size_t)costs->workers, sizeof *plan->gaps);
    plan->turns = calloc((size_t)costs->workers, sizeof *plan->turns);
    plan->inputs_in = calloc((size_t)costs->memories, sizeof *plan->inputs_in);
    plan->links_age = SIZE_MAX;
    bool room = plan->gaps && plan->turns && plan->inputs_in && hd_array_reserve(plan->inputs, 1);
    return room ? 0 : hd_policy_cannot_start();
}

void hd_planner_stop(heddle_sched *s)
{
    hd_planner *plan = heddle_sched_state(s);
    for (int worker = 0; plan->gaps && worker < plan->follower.costs.workers; worker++)
        free(plan->gaps[worker].nodes.at);
    free(plan->gaps);
    free(plan->turns);
    free(plan->inputs_in);
    free(plan->nodes.at);
    free(plan->inputs.at);
    free(plan->neighbours.at);
    hd_follower_stop(s);
}

void hd_planner_submitted(heddle_sched *s, heddle_job *job)
{
    hd_planner *plan = heddle_sched_state(s);
    hd_step *step = heddle_job_state(job);
    step->node = (uint32_t)plan->nodes.count;
    if (!plan->follower.failed &&
        (step->node == HD_NO_NODE || !hd_array_append(plan->nodes, (hd_node){.job = job})))
        hd_follower_give_up(s);
}

static void measure_links(hd_planner *plan, const heddle_sched *s)
{
    enum { PROBE = 1 << 30 };
    const hd_costs *costs = &plan->follower.costs;
    if (plan->links_age < (size_t)costs->memories * (size_t)costs->memories) {
        plan->links_age += plan->nodes.count; /* small plans should not each pay for every pair */
        return;
    }
    double *workers_in = plan->inputs_in, small = 0, large = 0;
    for (int memory = 0; memory < costs->memories; memory++)
        workers_in[memory] = 0;
    for (int worker = 0; worker < costs->workers; worker++)
        workers_in[costs->on[worker].memory]++;
    for (int from = 0; from < costs->memories; from++)
        for (int to = 0; to < costs->memories; to++) {
            double weight = from == to ? 0 : workers_in[from] * workers_in[to];
            if (weight > 0) {
                small += weight * heddle_link_seconds(s, from, to, 1);
                large += weight * heddle_link_seconds(s, from, to, (size_t)PROBE + 1);
            }
        }
    double pairs = fmax((double)costs->workers * (costs->workers - 1), 1);
    plan->per_byte = (large - small) / PROBE / pairs;
    plan->latency = small / pairs - plan->per_byte;
    plan->links_age = 0;
}

static bool add_input(hd_planner *plan, uint32_t reader, heddle_job *source, int use, size_t bytes)
{
    uint32_t node = HD_NO_NODE;
    if (source) {
        hd_step *step = heddle_job_state(source);
        node = step->scheduled ? HD_NO_NODE : step->node;
        if (use < 0 && !step->scheduled && step->mark == reader + 1)
            return true; /* a datum makes this edge already */
        step->mark = reader + 1;
    }
    return hd_array_append(plan->inputs, (hd_input){source, bytes, use, node});
}

static bool gather_inputs(hd_planner *plan, const heddle_sched *s, uint32_t index)
{
    hd_follower *follower = &plan->follower;
    heddle_job *job = plan->nodes.at[index].job;
    for (int i = 0, uses = heddle_job_describe(job).uses; follower->costs.memories > 1 && i < uses; i++) {
        heddle_use use = heddle_job_use(s, job, i);
        hd_producer from = hd_follower_producer(follower, use.data);
        if (use.reads && !add_input(plan, index, from.job, from.job ? from.use : i, use.bytes))
            return false;
        if (use.writes && !hd_follower_note_write(follower, use.data, (hd_producer){job, i}))
            return false;
    }
    size_t count = heddle_job_predecessors(s, job, plan->neighbours.at, plan->neighbours.room);
    if (count > plan->neighbours.room) {
        if (!hd_array_reserve(plan->neighbours, count))
            return false;
        count = heddle_job_predecessors(s, job, plan->neighbours.at, plan->neighbours.room);
    }
    for (size_t i = 0; i < count; i++)
        if (!add_input(plan, index, plan->neighbours.at[i], -1, 0))
            return false;
    return true;
}

static void gather_costs(hd_planner *plan, const heddle_sched *s, hd_node *node)
{
    hd_costs *costs = &plan->follower.costs;
    hd_costs_price(costs, s, node->job);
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
    node->mean_seconds = capable ? total / capable : 0;
}

static bool gather(hd_planner *plan, const heddle_sched *s)
{
    hd_follower *follower = &plan->follower;
    if (follower->unfinished == 0)
        follower->clock = 0;
    for (hd_gaps *gaps = plan->gaps; gaps < plan->gaps + follower->costs.workers; gaps++)
        hd_gaps_reset(gaps, follower->unfinished ? fmax(gaps->end, follower->clock) : 0);
    measure_links(plan, s);
    plan->inputs.count = 0;
    for (uint32_t index = 0; index < plan->nodes.count; index++) {
        hd_node *node = &plan->nodes.at[index];
        node->first_input = plan->inputs.count;
        if (!gather_inputs(plan, s, index))
            return false;
        node->end_input = plan->inputs.count;
        gather_costs(plan, s, node);
    }
    return true;
}

void hd_planner_blocked(heddle_sched *s, bool (*method)(hd_planner *plan, heddle_sched *s))
{
    hd_planner *plan = heddle_sched_state(s);
    if (plan->follower.failed)
        return;
    if (plan->nodes.count > 0 && !(gather(plan, s) && method(plan, s)))
        hd_follower_give_up(s);
    plan->nodes.count = 0;
    hd_follower_blocked(s);
}

void hd_plan_rank_upward(hd_planner *plan)
{
    hd_node *nodes = plan->nodes.at;
    for (size_t index = plan->nodes.count; index-- > 0;) {
        nodes[index].rank += nodes[index].mean_seconds;
        HD_EACH_EDGE (input, plan, index)
            nodes[input->node].rank =
                fmax(nodes[input->node].rank, hd_mean_transfer(plan, input) + nodes[index].rank);
    }
}
