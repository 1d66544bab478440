#include "trial.h"

#include <heddle/policy.h>
#include <heddle/sim.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <strings.h>

#include "network.h"

struct trial {
    const graph *g;
    heddle_lab_setup setup;
    trial_outcome *outcome;
    const durations *d; /* the outcome's */
    heddle_runtime *rt;
    bool frees;               /* dead data, which costs time and so is left out where nothing could tell */
    heddle_codelet *codelets; /* for each set of barred kinds of worker, and each kind of task */
    heddle_task *tasks;
    heddle_data *data;
    uintptr_t next_home;
    HD_ARRAY(heddle_arg) args;
};

static double task_seconds(const heddle_call *call, int worker)
{
    const trial *t = heddle_codelet_of(call)->user;
    return durations_of(t->d, (uint32_t)heddle_int_of(call, 0), worker);
}

static int has_finite_cost(const heddle_call *call, int worker)
{
    return task_seconds(call, worker) < INFINITY
               ? 0
               : heddle_fail(HEDDLE_NO_WORKER, "its cost there is infinite");
}

static int never_called(heddle_call *call)
{
    (void)call;
    return heddle_fail(HEDDLE_UNSUPPORTED, "the tasks of a graph file have no bodies");
}

static void note_launch(const heddle_call *call, double start, double seconds, void *user)
{
    trial *t = user;
    if (heddle_codelet_of(call)->user != t)
        return;
    uint32_t task = (uint32_t)heddle_int_of(call, 0);
    int worker = heddle_worker_of(call);
    double planned = durations_of(t->d, task, worker);
    t->outcome->slots[task] =
        (trial_slot){start, start + seconds, worker, durations_width_on(t->d, task, worker),
                     planned > 0 ? seconds / planned : 0};
}

/* Submission */

/* A simulation never touches a home, so it only needs an address of its own. */
static heddle_data datum_for(trial *t, uint32_t datum)
{
    const graph_datum *d = &t->g->data.at[datum];
    if (!t->data[datum].serial) {
        t->data[datum] = heddle_vector(t->rt, d->initial ? (void *)t->next_home : NULL, d->bytes, 1);
        t->next_home += d->initial ? (d->bytes / 4096 + 1) * 4096 : 0;
    }
    return t->data[datum];
}

static const heddle_codelet *codelet_for(trial *t, uint32_t task)
{
    const graph_task *own = &t->g->tasks.at[task];
    unsigned barred = durations_barred(t->d, task);
    heddle_codelet *codelet = &t->codelets[barred * t->g->kinds.texts.count + own->kind];
    if (!codelet->name)
        *codelet = (heddle_codelet)HEDDLE_CODELET(.name = t->g->kinds.texts.at[own->kind],
                                                  .cpu = barred & 1 << HEDDLE_CPU ? NULL : never_called,
                                                  .cuda = barred & 1 << HEDDLE_CUDA ? NULL : never_called,
                                                  .opencl = barred & 1 << HEDDLE_OPENCL ? NULL : never_called,
                                                  .seconds = task_seconds,
                                                  .accepts = t->d->choosy ? has_finite_cost : NULL, .user = t,
                                                  .flags = t->d->by_identity ? HEDDLE_BY_IDENTITY : 0);
    return codelet;
}

static int submit_task(trial *t, uint32_t task)
{
    const graph *g = t->g;
    const graph_task *own = &g->tasks.at[task];
    if (!LIST_REACH(t->args,
                    4 + (size_t)(own[1].first_use - own->first_use) + own[1].first_edge - own->first_edge))
        return HEDDLE_NO_MEMORY;
    heddle_arg *arg = t->args.at;
    *arg++ = heddle_int(task);
    *arg++ = heddle_label(graph_name(g, task));
    *arg++ = heddle_handle(&t->tasks[task]);
    int width = durations_width(t->d, task);
    if (width > 1)
        *arg++ = heddle_cores(width, width);
    for (uint32_t u = own->first_use; u < own[1].first_use; u++) {
        graph_use use = g->uses.at[u];
        heddle_data data = datum_for(t, use.datum);
        if (!data.serial)
            return HEDDLE_BAD_ARGUMENT;
        *arg++ = !use.writes ? heddle_read(data) : use.reads ? heddle_update(data) : heddle_write(data);
    }
    for (uint32_t e = own->first_edge; e < own[1].first_edge; e++)
        if (!g->edges.at[e].implied)
            *arg++ = heddle_after(t->tasks[g->edges.at[e].from]);
    int status = heddle_submit(t->rt, codelet_for(t, task), t->args.at, (size_t)(arg - t->args.at));

    for (uint32_t u = own->first_use; t->frees && u < own[1].first_use && !status; u++) {
        uint32_t datum = g->uses.at[u].datum;
        if (g->data.at[datum].initial || g->data.at[datum].last_user != task || !t->data[datum].serial)
            continue;
        status = heddle_unregister_async(t->rt, t->data[datum]);
        t->data[datum].serial = 0;
    }
    return status;
}

static int prepare(trial *t)
{
    const graph *g = t->g;
    trial_outcome *outcome = t->outcome;
    outcome->slots = calloc(g->tasks.count, sizeof *outcome->slots);
    t->codelets = calloc((g->kinds.texts.count << HEDDLE_KINDS) + 1, sizeof *t->codelets);
    t->tasks = calloc(g->tasks.count, sizeof *t->tasks);
    t->data = calloc(g->data.count + 1, sizeof *t->data);
    if (!outcome->slots || !t->codelets || !t->tasks || !t->data)
        return trace_no_memory();
    trace_prefer_huge_pages(outcome->slots, g->tasks.count * sizeof *outcome->slots);
    t->frees = heddle_memory_count(t->rt) > 1 || *heddle_option_value(t->rt, "trace");
    outcome->has_classic_links &= !t->d->wide; /* the papers' tasks have one core each */
    outcome->is_classic =
        outcome->has_classic_links && strtod(heddle_option_value(t->rt, "noise"), NULL) == 0;
    for (int memory = 0; memory < heddle_memory_count(t->rt); memory++)
        outcome->is_classic &= heddle_memory_at(t->rt, memory)->capacity == SIZE_MAX;
    if (t->setup.flags & HEDDLE_TIME_POLICY)
        heddle_policy_seconds(t->rt);
    return heddle_watch(t->rt, note_launch, t);
}

/* Starting and stopping */

static bool is_fixed(const trial *t)
{
    return t->setup.policy && strncasecmp(t->setup.policy, "fixed:", strlen("fixed:")) == 0;
}

/* `fixed` is told how many tasks will come, so that it can refuse a schedule that is not this graph's. */
static void write_options(FILE *out, const trial *t, const char *machine, enum trial_mode mode)
{
    const heddle_lab_setup *setup = &t->setup;
    const char *policy = setup->policy && *setup->policy ? setup->policy
                         : setup->own_policy             ? setup->own_policy->name
                                                         : NULL;
    fprintf(out, "%s seed=%" PRIu64 " bodies=off %s", setup->options ? setup->options : "", setup->seed,
            mode == TRIAL_TRACED ? "" : "trace=''");
    lab_write_option(out, "simulate", machine);
    if (policy)
        lab_write_option(out, "policy", policy);
    if (is_fixed(t))
        fprintf(out, ":tasks=%zu", t->g->order_count);
}

static int start_on(trial *t, const char *machine, enum trial_mode mode)
{
    char *overrides = NULL;
    size_t length;
    FILE *out = open_memstream(&overrides, &length);
    if (out)
        write_options(out, t, machine, mode);
    heddle_setup setup = HEDDLE_SETUP(.options = "window=0 models=off", .policy = t->setup.own_policy,
                                      .warn = t->setup.warn, .user = t->setup.user);
    int status = out && fclose(out) == 0 ? 0 : trace_no_memory();
    setup.overrides = overrides;
    status = status ? status : heddle_start_with(&t->rt, &setup);
    free(overrides);
    return status;
}

static void ignore(const char *message, void *user)
{
    (void)message, (void)user;
}

/* Call stop() whatever this returns. */
static int start(trial *t, const graph *g, const heddle_lab_setup *setup, enum trial_mode mode,
                 trial_outcome *outcome)
{
    *t = (trial){.g = g, .setup = *setup, .outcome = outcome, .d = &outcome->durations, .next_home = 4096};
    t->setup.warn = mode == TRIAL_SILENT ? ignore : setup->warn;
    const char *machine = network_name(g, setup->machine);
    *outcome = (trial_outcome){.shares_memory = network_is_count(machine, "cpu=")};
    outcome->has_classic_links =
        g->processors || outcome->shares_memory || network_is_count(machine, "classic=");
    network_warn(g, &t->setup);
    char path[32];
    FILE *file = g->links ? lab_create_unnamed(path) : NULL;
    int status = !g->links ? 0 : file ? network_write(file, g) : HEDDLE_NO_MEMORY;
    if (!status && file && fflush(file))
        status = trace_no_memory();
    status = status ? status : start_on(t, file ? path : machine, mode);
    if (file)
        fclose(file);
    return status ? status : durations_open(&outcome->durations, g, t->rt, &t->setup);
}

/* Keeps the first error and its message. */
static int stop(trial *t, int status)
{
    char message[4096];
    snprintf(message, sizeof message, "%s", heddle_error());
    int stopped = t->rt ? heddle_stop(t->rt) : 0;
    free(t->codelets);
    free(t->tasks);
    free(t->data);
    free(t->args.at);
    return status ? heddle_fail(status, "%s", message) : stopped;
}

/* A host with a limit has a spill file, which is the last memory. */
static void warn_of_spills(const trial *t)
{
    int last = heddle_memory_count(t->rt) - 1;
    size_t capacity = heddle_memory_at(t->rt, HEDDLE_HOST)->capacity;
    uint64_t spilled = capacity < SIZE_MAX ? heddle_count(t->rt, HEDDLE_BYTES_RECEIVED, last) : 0;
    if (spilled)
        lab_warn(&t->setup, t->g, "%s spill from the host's %s, which takes no simulated time",
                 lab_bytes((double)spilled).text, lab_bytes((double)capacity).text);
}

int trial_check(const graph *g, const heddle_lab_setup *setup)
{
    trial t;
    trial_outcome outcome;
    const graph nothing = {.source = (char[]){"the machine"}};
    int status = stop(&t, start(&t, g ? g : &nothing, setup, TRIAL_UNTRACED, &outcome));
    trial_outcome_free(&outcome);
    return status;
}

static int submit_graph(trial *t)
{
    int status = prepare(t);
    for (size_t i = 0; i < t->g->order_count && !status; i++)
        status = submit_task(t, t->g->order[i]);
    return status;
}

static int run(trial *t)
{
    int status = heddle_wait_in_place(t->rt);
    if (status)
        return status == HEDDLE_POLICY_FAULT && is_fixed(t) ? HEDDLE_BAD_ARGUMENT : status;
    t->outcome->figures = (heddle_result){
        .optimum = NAN,
        .joules = heddle_joules(t->rt, HEDDLE_ALL),
        .policy_seconds = t->setup.flags & HEDDLE_TIME_POLICY ? heddle_policy_seconds(t->rt) : NAN,
        .bytes_moved = heddle_count(t->rt, HEDDLE_BYTES_RECEIVED, HEDDLE_ALL),
        .workers = t->d->workers};
    warn_of_spills(t);
    return 0;
}

int trial_open(trial **made, const graph *g, const heddle_lab_setup *setup, enum trial_mode mode,
               trial_outcome *outcome)
{
    *outcome = (trial_outcome){0};
    if (!(*made = malloc(sizeof **made)))
        return trace_no_memory();
    int status = start(*made, g, setup, mode, outcome);
    return status ? status : submit_graph(*made);
}

int trial_close(trial *t, int status)
{
    if (!t)
        return status;
    trial_outcome *outcome = t->outcome;
    status = stop(t, status ? status : run(t));
    free(t);
    return status ? status : figures_sum_up(outcome);
}

heddle_runtime *trial_runtime(const trial *t)
{
    return t->rt;
}

int trial_simulate(const graph *g, const heddle_lab_setup *setup, enum trial_mode mode,
                   trial_outcome *outcome)
{
    trial *t;
    int status = trial_open(&t, g, setup, mode, outcome);
    return trial_close(t, status);
}

void trial_outcome_free(trial_outcome *outcome)
{
    durations_free(&outcome->durations);
    free(outcome->slots);
    *outcome = (trial_outcome){0};
}
