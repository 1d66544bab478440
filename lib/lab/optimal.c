/* The planners give a first schedule, the solver improves on it, and `fixed` runs the result. So the figures
 * and any trace come from the engine, as for every policy. */
#include "optimal.h"

#include <math.h>

#include "formats/text.h"
#include "solve.h"

static int run_planners(const graph *g, heddle_lab_setup setup, trial_outcome *outcome, solution *best)
{
    static const char *const planners[] = {"heft", "peft", "cpop"};
    for (size_t i = 0; i < sizeof planners / sizeof *planners; i++) {
        setup.policy = planners[i];
        trial_outcome_free(outcome);
        int status = trial_simulate(g, &setup, TRIAL_SILENT, outcome);
        if (status)
            return status;
        if (!outcome->is_classic)
            return GRAPH_ERROR(
                "the search for an optimum needs the classic model: classic=N, cpu=N or the graph's "
                "own machine, with tasks of one core, no noise and no limit on memory");
        for (size_t place = 0; outcome->figures.makespan < best->makespan && place < g->order_count; place++)
            best->slots[place] = outcome->slots[g->order[place]];
        best->makespan = fmin(best->makespan, outcome->figures.makespan);
    }
    best->proven = best->makespan * (1 - SOLVE_TOLERANCE) <= outcome->figures.lower_bound;
    return 0;
}

static int improve(const trial_outcome *planned, const heddle_lab_setup *setup, double seconds,
                   solution *best)
{
    const graph *g = planned->durations.g;
    if (g->order_count > SOLVE_MAX_TASKS || planned->figures.workers > SOLVE_MAX_PROCESSORS) {
        lab_warn(setup, g,
                 "the search takes up to %d tasks on %d processors, so this is the best of the planners' "
                 "schedules",
                 SOLVE_MAX_TASKS, SOLVE_MAX_PROCESSORS);
        return 0;
    }
    classic c;
    int status = classic_of(&c, &planned->durations, planned->shares_memory, NULL);
    status = status ? status : solve_classic(&c, seconds, best);
    classic_free(&c);
    return status;
}

static int follow(const graph *g, heddle_lab_setup setup, const solution *best, trial_outcome *outcome)
{
    char path[32], policy[64];
    FILE *file = lab_create_unnamed(path);
    if (!file)
        return HEDDLE_NO_MEMORY;
    fputs(LAB_SCHEDULE_HEAD, file);
    for (size_t place = 0; place < g->order_count; place++) {
        trial_slot slot = best->slots[place];
        lab_write_slot(file, graph_name(g, g->order[place]), slot.worker, slot.start, slot.end);
    }
    snprintf(policy, sizeof policy, "fixed:file=%s", path);
    setup.policy = policy;
    trial_outcome_free(outcome);
    int status = fflush(file) ? trace_no_memory() : trial_simulate(g, &setup, TRIAL_TRACED, outcome);
    fclose(file);
    return status;
}

int optimal_simulate(const graph *g, const heddle_lab_setup *setup, double seconds, trial_outcome *outcome)
{
    heddle_lab_setup built_in = *setup;
    built_in.own_policy = NULL;
    *outcome = (trial_outcome){0};
    solution best = {calloc(g->order_count + 1, sizeof *best.slots), INFINITY, false};
    int status = best.slots ? run_planners(g, built_in, outcome, &best) : trace_no_memory();
    if (!status && !best.proven)
        status = improve(outcome, setup, seconds, &best);
    status = status ? status : follow(g, built_in, &best, outcome);
    free(best.slots);
    heddle_result *f = &outcome->figures;
    /* The model sends data from the host at time 0, but the engine only once its reader is ready. The model's
     * optimum is then just a bound. */
    if (!status && best.proven && f->makespan <= best.makespan * (1 + 1e-9))
        f->optimum = f->lower_bound = f->makespan;
    else if (!status && best.proven)
        f->lower_bound = fmax(f->lower_bound, best.makespan * (1 - SOLVE_TOLERANCE));
    return status;
}
