/* The public calls. Each checks its arguments, and works in the C locale with no floating-point traps. */
#include <fenv.h>
#include <locale.h>
#include <math.h>

#include "network.h"
#include "optimal.h"
#include "parts.h"
#include "sweep.h"
#include "write_graph.h"

/* Gives the set-up to use, or NULL after an error. */
static const heddle_lab_setup *vet(const heddle_lab_setup *setup, bool complete, const char *function)
{
    static const heddle_lab_setup defaults = HEDDLE_LAB_SETUP(.seed = 0);
    if (!complete)
        heddle_fail(HEDDLE_BAD_ARGUMENT, "%s was given NULL for something that it needs", function);
    else if (setup && (setup->size != sizeof *setup || setup->flags & ~(uint64_t)HEDDLE_TIME_POLICY))
        heddle_fail(HEDDLE_BAD_ARGUMENT,
                    "%s needs a set-up made with HEDDLE_LAB_SETUP(), for Heddle " HEDDLE_VERSION, function);
    else
        return setup ? setup : &defaults;
    return NULL;
}

typedef struct settings {
    locale_t locale;
    fenv_t arithmetic;
} settings;

/* Graphs use infinities and NaNs for what cannot run or is not given, and so does the solver. */
static settings enter(void)
{
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0); /* a static object: it cannot fail */
    settings users = {.locale = uselocale(plain)};
    fegetenv(&users.arithmetic);
    fesetenv(FE_DFL_ENV);
    return users;
}

static int leave(settings users, int status)
{
    fesetenv(&users.arithmetic);
    freelocale(uselocale(users.locale));
    return status;
}

/* From `parts` if there are any. */
static int make_graph(heddle_graph **made, const char *source, const heddle_graph_parts *parts,
                      const heddle_lab_setup *setup, const char *function)
{
    if (made)
        *made = NULL;
    if (!(setup = vet(setup, made && (source || parts), function)))
        return HEDDLE_BAD_ARGUMENT;
    graph *g = calloc(1, sizeof *g);
    if (!g)
        return trace_no_memory();
    g->setup = setup;
    settings users = enter();
    int status = leave(users, parts ? graph_build(g, parts) : graph_load(g, source, setup->seed));
    if (status) {
        heddle_graph_free(g);
        return status;
    }
    g->setup = NULL;
    g->info = (heddle_graph_info){g->source, g->task_count, g->edge_count, g->processors, g->seeded};
    *made = g;
    return 0;
}

int heddle_graph_load(heddle_graph **made, const char *source, const heddle_lab_setup *setup)
{
    return make_graph(made, source, NULL, setup, __func__);
}

int heddle_graph_build(heddle_graph **made, const heddle_graph_parts *parts, const heddle_lab_setup *setup)
{
    return make_graph(made, NULL, parts, setup, __func__);
}

bool heddle_graph_is_generated(const char *source)
{
    return source && graph_is_generated(source);
}

int heddle_graph_sweep(const char *source, size_t most, heddle_sweep **sweep)
{
    if (sweep)
        *sweep = NULL;
    if (!vet(NULL, source && sweep, __func__))
        return HEDDLE_BAD_ARGUMENT;
    settings users = enter();
    return leave(users, sweep_expand(source, most, sweep));
}

int heddle_graph_split(const heddle_graph *g, heddle_graph_parts **parts)
{
    if (parts)
        *parts = NULL;
    return vet(NULL, g && parts, __func__) ? graph_split(g, parts) : HEDDLE_BAD_ARGUMENT;
}

int heddle_graph_write(const heddle_graph *g, const char *path, enum heddle_graph_format format,
                       int processors, const heddle_lab_setup *setup)
{
    if (!(setup = vet(setup, g, __func__)))
        return HEDDLE_BAD_ARGUMENT;
    if (format != HEDDLE_GRAPH_DOT && format != HEDDLE_GRAPH_SAGA)
        return GRAPH_ERROR("there is no format %d for graphs", format);
    if (graph_admit_processors(processors))
        return HEDDLE_BAD_ARGUMENT;
    settings users = enter();
    return leave(users, graph_write(g, path, format == HEDDLE_GRAPH_DOT, processors, setup));
}

const heddle_graph_info *heddle_graph_describe(const heddle_graph *g)
{
    return g ? &g->info : NULL;
}

const char *heddle_graph_machine(const heddle_graph *g, const char *asked)
{
    return network_name(g ? g : &(heddle_graph){0}, asked);
}

void heddle_graph_free(heddle_graph *g)
{
    if (g)
        graph_free(g);
    free(g);
}

/* The result and its schedule are one allocation. */
static int give_result(const graph *g, trial_outcome *outcome, int status, heddle_result **result)
{
    heddle_result *whole = status ? NULL : malloc(sizeof *whole + g->task_count * sizeof(heddle_slot));
    if (whole) {
        *whole = outcome->figures;
        whole->schedule = (heddle_slot *)(whole + 1);
        for (size_t i = 0; i < g->order_count; i++) {
            const graph_task *task = &g->tasks.at[g->order[i]];
            trial_slot slot = outcome->slots[g->order[i]];
            if (!task->hidden)
                whole->schedule[whole->task_count++] = (heddle_slot){graph_name(g, g->order[i]),
                                                                     g->kinds.texts.at[task->kind],
                                                                     slot.start,
                                                                     slot.end,
                                                                     slot.worker,
                                                                     slot.cores};
        }
    }
    trial_outcome_free(outcome);
    *result = whole;
    return status || whole ? status : trace_no_memory();
}

int heddle_simulate(const heddle_graph *g, const heddle_lab_setup *setup, heddle_result **result)
{
    if (result)
        *result = NULL;
    if (!(setup = vet(setup, g && result, __func__)))
        return HEDDLE_BAD_ARGUMENT;
    trial_outcome outcome;
    settings users = enter();
    return give_result(g, &outcome, leave(users, trial_simulate(g, setup, TRIAL_TRACED, &outcome)), result);
}

typedef struct simulation {
    heddle_simulation shown; /* first */
    const graph *g;
    trial *t;
    trial_outcome outcome;
} simulation;

static int close_simulation(simulation *s, int status, heddle_result **result)
{
    settings users = enter();
    status = leave(users, trial_close(s->t, status));
    if (result)
        status = give_result(s->g, &s->outcome, status, result);
    trial_outcome_free(&s->outcome);
    free(s);
    return status;
}

int heddle_simulation_open(const heddle_graph *g, const heddle_lab_setup *setup, heddle_simulation **made)
{
    if (made)
        *made = NULL;
    if (!(setup = vet(setup, g && made, __func__)))
        return HEDDLE_BAD_ARGUMENT;
    simulation *s = malloc(sizeof *s);
    if (!s)
        return trace_no_memory();
    s->g = g;
    settings users = enter();
    int status = leave(users, trial_open(&s->t, g, setup, TRIAL_TRACED, &s->outcome));
    if (status)
        return close_simulation(s, status, NULL);
    s->shown.runtime = trial_runtime(s->t);
    *made = &s->shown;
    return 0;
}

int heddle_simulation_close(heddle_simulation *shown, heddle_result **result)
{
    if (result)
        *result = NULL;
    return vet(NULL, shown, __func__) ? close_simulation((simulation *)shown, 0, result)
                                      : HEDDLE_BAD_ARGUMENT;
}

int heddle_find_optimum(const heddle_graph *g, const heddle_lab_setup *setup, double seconds,
                        heddle_result **result)
{
    if (result)
        *result = NULL;
    if (!(setup = vet(setup, g && result, __func__)))
        return HEDDLE_BAD_ARGUMENT;
    if (!(seconds > 0))
        return GRAPH_ERROR("the search for an optimum needs a number of seconds above 0, not %g", seconds);
#ifdef HAVE_SOLVER
    trial_outcome outcome;
    settings users = enter();
    return give_result(g, &outcome, leave(users, optimal_simulate(g, setup, seconds, &outcome)), result);
#else
    (void)setup;
    return heddle_fail(HEDDLE_UNSUPPORTED,
                       "this Heddle was built without Z3, which the search for an optimum needs");
#endif
}

int heddle_lab_check(const heddle_graph *g, const heddle_lab_setup *setup)
{
    if (!(setup = vet(setup, true, __func__)))
        return HEDDLE_BAD_ARGUMENT;
    settings users = enter();
    return leave(users, trial_check(g, setup));
}

void heddle_lab_free(void *made)
{
    free(made);
}
