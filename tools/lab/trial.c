#include "trial.h"

#include <heddle/sim.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <strings.h>

#include "classic.h"
#include "command.h"
#include "text.h"

typedef struct trial {
    const graph *g;
    heddle_runtime *rt;
    int workers;
    double *rates, cpu_rate;
    int widest;        /* the most cores that share a memory */
    double slow_share; /* the slowest core's rate over the fastest's */
    trial_slot *slots;
    double *luck;   /* of each task: the factor that noise put on its duration */
    unsigned kinds; /* of the workers */
    bool frees;     /* dead data, which costs time and so is left out where nothing could tell */
    bool has_classic_links, shares_memory;
    bool warned;
    bool choosy;              /* some task cannot run on some processor */
    heddle_codelet *codelets; /* for each set of barred kinds of worker, and each kind of task */
    heddle_task *tasks;
    heddle_data *data;
    uintptr_t next_home;
    HD_ARRAY(heddle_arg) args;
} trial;

/* A machine with fewer cores than a task asks for gives it all that it has. */
static int width_of(const trial *t, uint32_t task)
{
    int cores = t->g->tasks.at[task].cores;
    return cores <= 1 || t->widest <= 1 ? 1 : cores < t->widest ? cores : t->widest;
}

static int width_on(const trial *t, uint32_t task, int worker)
{
    int width = width_of(t, task);
    return width > 1 && heddle_worker_at(t->rt, worker)->kind == HEDDLE_CPU ? width : 1;
}

static inline double duration_on(const trial *t, uint32_t task, int worker)
{
    if (t->g->processors)
        return graph_costs(t->g, task)[worker];
    const graph_task *cost = &t->g->tasks.at[task];
    double alone =
        cost->flops > 0 ? cost->flops / t->rates[worker] : cost->seconds * (t->cpu_rate / t->rates[worker]);
    return cost->cores > 1 ? alone / width_on(t, task, worker) : alone;
}

static double task_seconds(const heddle_call *call, int worker)
{
    return duration_on(heddle_codelet_of(call)->user, (uint32_t)heddle_int_of(call, 0), worker);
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
    double planned = duration_on(t, task, worker);
    t->slots[task] = (trial_slot){start, start + seconds, worker};
    t->luck[task] = planned > 0 ? seconds / planned : 0;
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

static unsigned barred_here(const trial *t, uint32_t task)
{
    unsigned barred = t->g->tasks.at[task].barred;
    return t->kinds & ~barred ? barred : 0;
}

static const heddle_codelet *codelet_for(trial *t, uint32_t task)
{
    const graph_task *own = &t->g->tasks.at[task];
    unsigned barred = barred_here(t, task);
    if (barred != own->barred && !t->warned)
        graph_warn(t->g, "task '%s' has no body for this machine, so it and its like run on any worker",
                   graph_name(t->g, task));
    t->warned |= barred != own->barred;
    heddle_codelet *codelet = &t->codelets[barred * t->g->kinds.texts.count + own->kind];
    if (!codelet->name)
        *codelet = (heddle_codelet)HEDDLE_CODELET(.name = t->g->kinds.texts.at[own->kind],
                                                  .cpu = barred & 1 << HEDDLE_CPU ? NULL : never_called,
                                                  .cuda = barred & 1 << HEDDLE_CUDA ? NULL : never_called,
                                                  .opencl = barred & 1 << HEDDLE_OPENCL ? NULL : never_called,
                                                  .seconds = task_seconds,
                                                  .accepts = t->choosy ? has_finite_cost : NULL, .user = t);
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
    if (width_of(t, task) > 1)
        *arg++ = heddle_cores(width_of(t, task), width_of(t, task));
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

/* CPU workers come first. */
static int survey_cores(trial *t)
{
    int *sharing = calloc((size_t)heddle_memory_count(t->rt), sizeof *sharing);
    if (!sharing)
        return trace_no_memory();
    double slowest = INFINITY, fastest = 0;
    for (int core = 0; core < t->workers && heddle_worker_at(t->rt, core)->kind == HEDDLE_CPU; core++) {
        int count = ++sharing[heddle_worker_at(t->rt, core)->memory];
        t->widest = count > t->widest ? count : t->widest;
        slowest = fmin(slowest, t->rates[core]);
        fastest = fmax(fastest, t->rates[core]);
    }
    t->slow_share = slowest / fastest;
    for (uint32_t task = 0; task < t->g->tasks.count; task++) /* the papers' tasks have one core each */
        t->has_classic_links &= width_of(t, task) == 1;
    free(sharing);
    return 0;
}

static int prepare(trial *t)
{
    const graph *g = t->g;
    t->workers = heddle_worker_count(t->rt);
    if (g->processors && t->workers != g->processors)
        return heddle_fail(HEDDLE_BAD_OPTION, "%s has costs for %d processors, but the options leave %d",
                           g->source, g->processors, t->workers);
    t->rates = calloc((size_t)t->workers, sizeof *t->rates);
    t->luck = calloc(g->tasks.count, sizeof *t->luck);
    t->codelets = calloc((g->kinds.texts.count << HEDDLE_KINDS) + 1, sizeof *t->codelets);
    t->tasks = calloc(g->tasks.count, sizeof *t->tasks);
    t->data = calloc(g->data.count + 1, sizeof *t->data);
    if (!t->rates || !t->luck || !t->codelets || !t->tasks || !t->data)
        return heddle_fail(HEDDLE_NO_MEMORY, "out of memory for the simulation");
    for (int worker = 0; worker < t->workers; worker++) {
        const heddle_worker_info *info = heddle_worker_at(t->rt, worker);
        t->rates[worker] = info->flops;
        t->kinds |= 1U << info->kind;
    }
    for (size_t i = 0; i < g->costs.count; i++)
        t->choosy |= g->costs.at[i] == INFINITY;
    t->frees = heddle_memory_count(t->rt) > 1 || *heddle_option_value(t->rt, "trace");
    t->cpu_rate = heddle_worker_at(t->rt, 0)->kind == HEDDLE_CPU ? t->rates[0] : GRAPH_CORE_FLOPS;
    int status = g->processors ? 0 : survey_cores(t);
    return status ? status : heddle_watch(t->rt, note_launch, t);
}

/* Figures */

/* The workers that are left to tasks with one set of barred kinds. */
typedef struct crew {
    int fastest;
    double rate, least_flops;
} crew;

static crew crew_without(const trial *t, unsigned barred)
{
    crew found = {0};
    for (int worker = 0; worker < t->workers; worker++) {
        if (barred & 1U << heddle_worker_at(t->rt, worker)->kind)
            continue;
        found.fastest =
            found.rate == 0 || t->rates[worker] > t->rates[found.fastest] ? worker : found.fastest;
        found.rate += t->rates[worker];
    }
    return found;
}

/* The least time that one worker takes for all the tasks; INFINITY if none can run them all. */
static double sequential_time(const trial *t)
{
    double least = INFINITY;
    for (int worker = 0; worker < t->workers; worker++) {
        unsigned kind = 1U << heddle_worker_at(t->rt, worker)->kind;
        bool is_twin = worker && !t->g->processors && t->rates[worker] == t->rates[worker - 1] &&
                       kind == 1U << heddle_worker_at(t->rt, worker - 1)->kind;
        double sum = is_twin ? INFINITY : 0;
        for (size_t i = 0; i < t->g->order_count && sum < least; i++) {
            uint32_t task = t->g->order[i];
            double seconds = barred_here(t, task) & kind ? INFINITY : duration_on(t, task, worker);
            sum += seconds < INFINITY ? seconds * width_on(t, task, worker) * t->luck[task] : INFINITY;
        }
        least = fmin(least, sum);
    }
    return least;
}

static int raise_bound(const trial *t, double *bound)
{
    if (!t->has_classic_links || !classic_is_small(t->g, t->workers))
        return 0;
    classic c;
    classic_bounds bounds = {0};
    int status = classic_of(&c, t->g, t->workers, t->shares_memory, t->luck);
    status = status ? status : classic_bound(&c, &bounds);
    *bound = fmax(*bound, bounds.makespan);
    classic_bounds_free(&bounds);
    classic_free(&c);
    return status;
}

static bool is_classic(const trial *t)
{
    bool limited = false;
    for (int memory = 0; memory < heddle_memory_count(t->rt); memory++)
        limited |= heddle_memory_at(t->rt, memory)->capacity != SIZE_MAX;
    return t->has_classic_links && !limited && strtod(heddle_option_value(t->rt, "noise"), NULL) == 0;
}

/* No schedule beats the longest path with each task on its fastest worker, nor the time in which all the
 * capable workers together do the least possible number of operations. Both use the durations after noise. */
static int sum_up(const trial *t, trial_figures *f)
{
    const graph *g = t->g;
    double *finish = calloc(g->tasks.count, sizeof *finish);
    if (!finish)
        return heddle_fail(HEDDLE_NO_MEMORY, "out of memory for the simulation");
    crew crews[1 << HEDDLE_KINDS];
    for (unsigned barred = 0; barred < 1 << HEDDLE_KINDS; barred++)
        crews[barred] = crew_without(t, barred);
    double least_flops = 0, busy = 0;
    for (size_t i = 0; i < g->order_count; i++) {
        uint32_t task = g->order[i];
        crew *able = &crews[barred_here(t, task) & t->kinds];
        double shortest = duration_on(t, task, able->fastest), ready = 0;
        bool wide = width_of(t, task) > 1;
        for (int worker = 0; worker < (wide ? t->workers : g->processors); worker++)
            shortest = fmin(shortest, duration_on(t, task, worker));
        shortest *= t->luck[task];
        for (uint32_t e = g->tasks.at[task].first_edge; e < g->tasks.at[task + 1].first_edge; e++)
            ready = fmax(ready, finish[g->edges.at[e].from]);
        finish[task] = ready + shortest;
        /* A wide task goes at its leader's pace, so slower members give up less than it does. */
        double flops =
            wide ? duration_on(t, task, 0) * width_of(t, task) * t->cpu_rate * t->slow_share * t->luck[task]
                 : shortest * t->rates[able->fastest];
        least_flops += flops;
        able->least_flops += flops;
        busy += (t->slots[task].end - t->slots[task].start) * width_on(t, task, t->slots[task].worker);
        double on_first =
            duration_on(t, task, 0) * (duration_on(t, task, t->slots[task].worker) > 0 ? t->luck[task] : 1);
        f->work += on_first < INFINITY ? on_first * width_on(t, task, 0) : shortest;
        f->critical_path = fmax(f->critical_path, finish[task]);
        f->makespan = fmax(f->makespan, t->slots[task].end);
    }
    free(finish);
    f->busy = f->makespan > 0 ? busy / f->makespan / t->workers : 0;
    f->slr = f->makespan > 0 ? f->makespan / f->critical_path : 1;
    f->speedup = f->makespan > 0 ? sequential_time(t) / f->makespan : 1;
    f->lower_bound = fmax(f->critical_path, least_flops / crews[0].rate);
    for (const crew *able = crews; able < crews + (1 << HEDDLE_KINDS); able++)
        if (able->rate > 0)
            f->lower_bound = fmax(f->lower_bound, able->least_flops / able->rate);
    if (raise_bound(t, &f->lower_bound))
        return HEDDLE_NO_MEMORY;

    /* An optimal schedule adds the same numbers in another order, which can round the other way. */
    if (f->lower_bound > f->makespan * (1 + 1e-8))
        return heddle_fail(HEDDLE_FAILED,
                           "the makespan %.17g is under the lower bound %.17g, which is a bug in Heddle",
                           f->makespan, f->lower_bound);
    f->lower_bound = fmin(f->lower_bound, f->makespan);
    return 0;
}

/* Starting and stopping */

static void write_option(FILE *out, const char *name, const char *value)
{
    fprintf(out, " %s=", name);
    lab_write_quoted(out, value);
}

static void pass_warning(const char *message, void *unused)
{
    (void)unused;
    command_warn("%s", message);
}

static int start(heddle_runtime **rt, const trial_setup *setup)
{
    char *overrides = NULL;
    size_t length;
    FILE *out = open_memstream(&overrides, &length);
    if (out) {
        fprintf(out, "%s seed=%" PRIu64 " bodies=off %s", setup->options, setup->seed,
                setup->untraced ? "trace=''" : "");
        write_option(out, "simulate", setup->machine && *setup->machine ? setup->machine : DEFAULT_MACHINE);
        if (setup->noise > 0)
            write_option(out, "noise", lab_exact(setup->noise).text);
        if (setup->policy)
            write_option(out, "policy", setup->policy);
    }
    *rt = NULL;
    int status = HEDDLE_NO_MEMORY;
    if (out && fclose(out) == 0)
        status =
            heddle_start_with(rt, &(heddle_setup)HEDDLE_SETUP(.options = "window=0 models=off",
                                                              .overrides = overrides, .warn = pass_warning));
    else
        heddle_fail(status, "out of memory for the simulation");
    free(overrides);
    return status;
}

static bool is_fixed(const char *policy)
{
    return policy && strncasecmp(policy, "fixed:", strlen("fixed:")) == 0;
}

/* `fixed` is told how many tasks will come, so that it can refuse a schedule that is not this graph's. */
static int start_for(trial *t, trial_setup setup)
{
    char name[32], *strict = NULL;
    if (is_fixed(setup.policy) && asprintf(&strict, "%s:tasks=%zu", setup.policy, t->g->order_count) < 0)
        return trace_no_memory();
    setup.policy = strict ? strict : setup.policy;
    setup.machine = network_name(t->g, setup.machine, name);
    t->shares_memory = network_is_count(setup.machine, "cpu=");
    t->has_classic_links =
        t->g->processors || t->shares_memory || network_is_count(setup.machine, "classic=");
    FILE *file = t->g->links ? lab_create_unnamed(name) : NULL;
    int status = !t->g->links ? 0 : file ? network_write(file, t->g) : HEDDLE_NO_MEMORY;
    if (!status && file && fflush(file))
        status = trace_no_memory();
    status = status ? status : start(&t->rt, &setup);
    if (file)
        fclose(file);
    free(strict);
    return status;
}

/* A host with a limit has a spill file, which is the last memory. */
static void warn_of_spills(const trial *t)
{
    int last = heddle_memory_count(t->rt) - 1;
    size_t capacity = heddle_memory_at(t->rt, HEDDLE_HOST)->capacity;
    uint64_t spilled = capacity < SIZE_MAX ? heddle_count(t->rt, HEDDLE_BYTES_RECEIVED, last) : 0;
    if (spilled)
        graph_warn(t->g, "%s spill from the host's %s, which takes no simulated time",
                   lab_bytes((double)spilled).text, lab_bytes((double)capacity).text);
}

int trial_check(const graph *g, const trial_setup *setup)
{
    trial t = {.g = g ? g : &(graph){0}};
    trial_setup untraced = *setup;
    untraced.untraced = true;
    int status = start_for(&t, untraced);
    return status ? status : heddle_stop(t.rt);
}

int trial_simulate(const graph *g, const trial_setup *setup, trial_slot *slots, trial_figures *figures)
{
    trial t = {.g = g, .slots = slots, .next_home = 4096};
    int status = start_for(&t, *setup);
    if (status)
        return status;
    status = prepare(&t);
    for (size_t i = 0; i < g->order_count && !status; i++)
        status = submit_task(&t, g->order[i]);
    status = status ? status : heddle_wait_in_place(t.rt);
    if (status == HEDDLE_POLICY_FAULT && is_fixed(setup->policy))
        status = HEDDLE_BAD_ARGUMENT;
    *figures = (trial_figures){.workers = t.workers,
                               .is_classic = is_classic(&t),
                               .shares_memory = t.shares_memory,
                               .bytes_moved = heddle_count(t.rt, HEDDLE_BYTES_RECEIVED, HEDDLE_ALL)};
    warn_of_spills(&t);
    status = status ? status : sum_up(&t, figures);

    char message[4096];
    snprintf(message, sizeof message, "%s", heddle_error());
    int stopped = heddle_stop(t.rt);
    free(t.rates);
    free(t.luck);
    free(t.codelets);
    free(t.tasks);
    free(t.data);
    free(t.args.at);
    return status ? heddle_fail(status, "%s", message) : stopped;
}

void trial_write_schedule(FILE *out, const graph *g, const trial_slot *slots, bool with_hidden)
{
    fputs("task,worker,start,end\n", out);
    for (size_t i = 0; i < g->order_count; i++) {
        uint32_t task = g->order[i];
        if (g->tasks.at[task].hidden && !with_hidden)
            continue;
        lab_write_csv(out, graph_name(g, task));
        fprintf(out, ",%d,%s,%s\n", slots[task].worker, lab_exact(slots[task].start).text,
                lab_exact(slots[task].end).text);
    }
}
