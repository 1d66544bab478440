/* The planners give a first schedule, the solver improves on it, and `fixed` runs the result. So the figures
 * and any trace come from the engine, as for every policy. */
#include "optimal.h"

#include <math.h>

#include "command.h"
#include "solve.h"

static int run_planners(const graph *g, trial_setup setup, trial_slot *slots, trial_figures *figures,
                        solution *best)
{
    static const char *const planners[] = {"heft", "peft", "cpop"};
    setup.untraced = true;
    for (size_t i = 0; i < sizeof planners / sizeof *planners; i++) {
        setup.policy = planners[i];
        int status = trial_simulate(g, &setup, slots, figures);
        if (status)
            return status;
        if (!figures->is_classic)
            return GRAPH_ERROR("--optimal needs the classic model: classic=N, cpu=N or the graph's own "
                               "machine, with no noise "
                               "and no limit on memory");
        for (size_t place = 0; figures->makespan < best->makespan && place < g->order_count; place++)
            best->slots[place] = slots[g->order[place]];
        best->makespan = fmin(best->makespan, figures->makespan);
    }
    best->proven = best->makespan * (1 - SOLVE_TOLERANCE) <= figures->lower_bound;
    return 0;
}

static int improve(const graph *g, const trial_figures *figures, double seconds, solution *best)
{
    if (g->order_count > SOLVE_MAX_TASKS || figures->workers > SOLVE_MAX_PROCESSORS) {
        graph_warn(g,
                   "the search takes up to %d tasks on %d processors, so this is the best of the planners' "
                   "schedules",
                   SOLVE_MAX_TASKS, SOLVE_MAX_PROCESSORS);
        return 0;
    }
    classic c;
    int status = classic_of(&c, g, figures->workers, figures->shares_memory, NULL);
    status = status ? status : solve_classic(&c, seconds, best);
    classic_free(&c);
    return status;
}

static int follow(const graph *g, trial_setup setup, const solution *best, trial_slot *slots,
                  trial_figures *figures)
{
    char path[32], policy[64];
    FILE *file = lab_create_unnamed(path);
    if (!file)
        return HEDDLE_NO_MEMORY;
    for (size_t place = 0; place < g->order_count; place++)
        slots[g->order[place]] = best->slots[place];
    trial_write_schedule(file, g, slots, true);
    snprintf(policy, sizeof policy, "fixed:file=%s", path);
    setup.policy = policy;
    int status = fflush(file) ? trace_no_memory() : trial_simulate(g, &setup, slots, figures);
    fclose(file);
    return status;
}

int optimal_simulate(const graph *g, const trial_setup *setup, double seconds, trial_slot *slots,
                     trial_figures *figures, bool *proven)
{
    solution best = {calloc(g->order_count + 1, sizeof *best.slots), INFINITY, false};
    int status = best.slots ? run_planners(g, *setup, slots, figures, &best) : trace_no_memory();
    if (!status && !best.proven)
        status = improve(g, figures, seconds, &best);
    status = status ? status : follow(g, *setup, &best, slots, figures);
    free(best.slots);
    /* The model sends data from the host at time 0, but the engine only once its reader is ready. The model's
     * optimum is then just a bound. */
    *proven = !status && best.proven && figures->makespan <= best.makespan * (1 + 1e-9);
    if (!status && best.proven)
        figures->lower_bound =
            *proven ? figures->makespan : fmax(figures->lower_bound, best.makespan * (1 - SOLVE_TOLERANCE));
    return status;
}
