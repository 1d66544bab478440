/* No schedule beats the longest path with each task on its fastest worker, nor the time in which all the
 * capable workers together do the least possible work. Both use the durations after noise. */
#include "figures.h"

#include <math.h>

#include "area.h"
#include "classic.h"

typedef struct tally {
    const durations *d;
    double *finish;                        /* of each task, on the longest path to it */
    double *row;                           /* for each class: the present task's worker-seconds there */
    double *alone;                         /* for each class: one worker's time for all the tasks */
    double least_flops[1 << HEDDLE_KINDS]; /* of all tasks, and then of those with each set of barred kinds */
    area area;                             /* only where tasks differ in how much they gain from a class */
} tally;

/* Fills the row, and gives the task's duration on its fastest worker. */
static double price_task(tally *t, uint32_t task, double luck)
{
    const durations *d = t->d;
    unsigned barred = durations_barred(d, task);
    double shortest = INFINITY, on_cores = INFINITY, flops = INFINITY;
    for (size_t c = 0; c < d->classes.count; c++) {
        const worker_class *class = &d->classes.at[c];
        double seconds = barred & 1U << class->kind ? INFINITY : durations_of(d, task, class->first);
        seconds = seconds < INFINITY ? seconds * luck : INFINITY;
        shortest = fmin(shortest, seconds);
        t->alone[c] += t->row[c] = seconds * durations_width_on(d, task, class->first);
        on_cores = class->kind == HEDDLE_CPU ? fmin(on_cores, t->row[c]) : on_cores;
    }
    for (size_t c = 0; c < d->classes.count; c++) {
        /* A wide task goes at its leader's pace, whatever its members are. */
        if (durations_width_on(d, task, d->classes.at[c].first) > 1)
            t->row[c] = on_cores;
        flops = fmin(flops, t->row[c] * d->classes.at[c].rate);
    }
    t->least_flops[0] += flops;
    if (barred & d->kinds)
        t->least_flops[barred & d->kinds] += flops;
    return shortest;
}

static int add_task(tally *t, trial_outcome *outcome, uint32_t task)
{
    const graph *g = t->d->g;
    heddle_result *f = &outcome->figures;
    trial_slot slot = outcome->slots[task];
    double shortest = price_task(t, task, slot.luck), ready = 0;
    for (uint32_t e = g->tasks.at[task].first_edge; e < g->tasks.at[task + 1].first_edge; e++)
        ready = fmax(ready, t->finish[g->edges.at[e].from]);
    t->finish[task] = ready + shortest;
    double on_first = durations_of(t->d, task, 0) * (slot.luck > 0 ? slot.luck : 1);
    f->work += on_first < INFINITY ? on_first * durations_width_on(t->d, task, 0) : shortest;
    f->busy += (slot.end - slot.start) * slot.cores;
    f->critical_path = fmax(f->critical_path, t->finish[task]);
    f->makespan = fmax(f->makespan, slot.end);
    return t->area.columns ? area_add(&t->area, g->tasks.at[task].kind, t->row) : 0;
}

static double bound_by_rates(const tally *t)
{
    double bound = 0;
    for (unsigned barred = 0; barred < 1 << HEDDLE_KINDS; barred++) {
        double rate = 0;
        for (const worker_class *c = t->d->classes.at; c < t->d->classes.at + t->d->classes.count; c++)
            rate += barred & 1U << c->kind ? 0 : c->count * c->rate;
        bound = rate > 0 ? fmax(bound, t->least_flops[barred] / rate) : bound;
    }
    return bound;
}

static int bound_classic(const trial_outcome *outcome, double *bound)
{
    const durations *d = &outcome->durations;
    if (!outcome->has_classic_links || !classic_is_small(d->g, d->workers))
        return 0;
    classic c;
    classic_bounds bounds = {0};
    int status = classic_of(&c, d, outcome->shares_memory, outcome->slots);
    status = status ? status : classic_bound(&c, &bounds);
    *bound = fmax(*bound, bounds.makespan);
    classic_bounds_free(&bounds);
    classic_free(&c);
    return status;
}

static int go_through_tasks(tally *t, trial_outcome *outcome)
{
    const durations *d = t->d;
    heddle_result *f = &outcome->figures;
    int status = 0;
    for (size_t i = 0; i < d->g->order_count && !status; i++)
        status = add_task(t, outcome, d->g->order[i]);
    double alone = INFINITY;
    for (size_t c = 0; c < d->classes.count; c++)
        alone = fmin(alone, t->alone[c]);
    f->busy = f->makespan > 0 ? f->busy / f->makespan / d->workers : 0;
    f->slr = f->makespan > 0 ? f->makespan / f->critical_path : 1;
    f->speedup = f->makespan > 0 ? alone / f->makespan : 1;
    f->lower_bound = fmax(f->critical_path, bound_by_rates(t));
    if (!status && t->area.columns)
        f->lower_bound =
            fmax(f->lower_bound, area_bound(t->area.cells.at, t->area.cells.count / t->area.columns,
                                            t->area.columns, d->classes.at));
    return status ? status : bound_classic(outcome, &f->lower_bound);
}

int figures_sum_up(trial_outcome *outcome)
{
    const durations *d = &outcome->durations;
    heddle_result *f = &outcome->figures;
    tally t = {.d = d,
               .finish = calloc(d->g->tasks.count, sizeof *t.finish),
               .row = calloc(d->classes.count, sizeof *t.row),
               .alone = calloc(d->classes.count, sizeof *t.alone),
               .area.columns = d->rules.count && d->classes.count > 1 ? d->classes.count : 0};
    int status = t.finish && t.row && t.alone ? go_through_tasks(&t, outcome) : trace_no_memory();
    free(t.finish);
    free(t.row);
    free(t.alone);
    area_free(&t.area);
    if (status)
        return status;

    /* An optimal schedule adds the same numbers in another order, which can round the other way. */
    if (f->lower_bound > f->makespan * (1 + 1e-8))
        return heddle_fail(HEDDLE_FAILED,
                           "the makespan %.17g is under the lower bound %.17g, which is a bug in Heddle",
                           f->makespan, f->lower_bound);
    f->lower_bound = fmin(f->lower_bound, f->makespan);
    return figures_find_peak(outcome);
}
