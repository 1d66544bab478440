/* How long each task of a graph takes on each worker of a machine: the graph's own cost, unless a table has a
 * rule for that kind of task on that class of worker. */
#ifndef LAB_DURATIONS_H
#define LAB_DURATIONS_H

#include <heddle/model.h>

#include "graph.h"

/* Neighbouring workers on which every task takes the same time. */
typedef struct worker_class {
    int first, count;
    int kind;
    double rate;
} worker_class;

typedef struct duration_rule {
    enum {
        RULE_NONE,
        RULE_SECONDS, /* `value` on one core, or INFINITY where it cannot run */
        RULE_SHARE,   /* it runs at `value` times the worker's rate */
        RULE_TIMINGS  /* the nearest in size of `count` timings, from `first` on */
    } type;
    double value;
    size_t first, count;
} duration_rule;

/* It does not need the runtime that it was made from. */
typedef struct durations {
    const graph *g;
    int workers;
    unsigned kinds;   /* a bit for each that there are workers of */
    int widest;       /* the most cores that a task can have */
    double cpu_rate;  /* at which the graph's seconds hold */
    bool choosy;      /* some task cannot run on some worker */
    bool wide;        /* some task has several cores here */
    bool plain;       /* none has, and there are no rules */
    bool by_identity; /* workers of one identity are in one class */
    double *rates;    /* of each worker */
    int *class_of;    /* each worker */
    HD_ARRAY(worker_class) classes;
    HD_ARRAY(duration_rule) rules; /* rows, with a rule for each class */
    struct duration_row {
        size_t end;    /* of its rules, or 0 if it has none */
        unsigned able; /* kinds of worker that the rules give it a duration for, even without a body */
    } * rows;          /* for each kind of task */
    HD_ARRAY(heddle_timing) timings; /* without their names */
} durations;

/* Call durations_free() whatever this returns. */
int durations_open(durations *d, const graph *g, const heddle_runtime *rt, const heddle_lab_setup *setup);
void durations_free(durations *d);

/* On one worker, by the graph alone. */
static inline double durations_own(const durations *d, uint32_t task, int worker)
{
    if (d->g->processors)
        return graph_costs(d->g, task)[worker];
    const graph_task *own = &d->g->tasks.at[task];
    return own->flops > 0 ? own->flops / d->rates[worker] : own->seconds * (d->cpu_rate / d->rates[worker]);
}

double durations_in_general(const durations *d, uint32_t task, int worker);

/* Policies ask this a dozen times for each task. */
static inline double durations_of(const durations *d, uint32_t task, int worker)
{
    return d->plain ? durations_own(d, task, worker) : durations_in_general(d, task, worker);
}

/* A machine with fewer cores than a task asks for gives it all that it has. */
static inline int durations_width(const durations *d, uint32_t task)
{
    int cores = d->wide ? d->g->tasks.at[task].cores : 1;
    return cores <= 1 ? 1 : cores < d->widest ? cores : d->widest;
}

static inline int durations_width_on(const durations *d, uint32_t task, int worker)
{
    int width = durations_width(d, task);
    return width > 1 && d->classes.at[d->class_of[worker]].kind == HEDDLE_CPU ? width : 1;
}

/* The kinds of worker that a task lacks a body for; none if that would leave it no worker. */
static inline unsigned durations_barred(const durations *d, uint32_t task)
{
    const graph_task *own = &d->g->tasks.at[task];
    unsigned barred = own->barred ? own->barred & ~d->rows[own->kind].able : 0;
    return d->kinds & ~barred ? barred : 0;
}

/* For the sources of rules */

static inline bool durations_set(durations *d, uint32_t kind, size_t class, duration_rule rule)
{
    struct duration_row *row = &d->rows[kind];
    size_t end = row->end ? row->end : d->rules.count + d->classes.count;
    if (!LIST_REACH(d->rules, end))
        return false;
    row->end = end;
    d->rules.at[end - d->classes.count + class] = rule;
    bool cannot = rule.type == RULE_SECONDS && rule.value > GRAPH_MAX_COST;
    d->choosy |= cannot;
    row->able |= cannot ? 0 : 1U << d->classes.at[class].kind;
    return true;
}

/* A file's table. Its columns can tell equal workers apart, so it is read before the classes are made. */
typedef struct duration_table {
    const char *path;
    trace_names columns, kinds;
    HD_ARRAY(double) cells; /* a row for each kind; NAN where one is empty */
    int *column_of;         /* each worker, or -1 */
    bool *is_used;          /* each column; one that is for no worker may hold any text */
} duration_table;

/* Call duration_table_free() whatever this returns. */
int duration_table_read(duration_table *table, const heddle_runtime *rt, const char *path);
void duration_table_free(duration_table *table);

int durations_from_table(durations *d, const duration_table *table, const heddle_lab_setup *setup);
int durations_from_models(durations *d, const heddle_runtime *rt, const heddle_lab_setup *setup);
int durations_from_measurements(durations *d, const heddle_runtime *rt);

#endif
