/* What lies behind a heddle_plan: graph.c builds and ranks the graph, and book.c fills the workers' time. */
#ifndef HD_PLAN_H
#define HD_PLAN_H

#include <heddle/plan.h>

#include "costs.h"
#include "gaps.h"

#define HD_NO_TASK UINT32_MAX

/* A datum that a task reads, or with no bytes, a bare dependency. */
typedef struct hd_input {
    heddle_job *job; /* that it comes from, or NULL if the value exists already */
    size_t bytes;
    int use;       /* of that job, or with none, of the reader; -1 for a bare dependency */
    uint32_t task; /* that job's number, or HD_NO_TASK if an earlier plan has left its times in its hd_step */
} hd_input;

/* A booking within a trial, or with HD_NO_TASK, the trial's beginning. */
typedef struct hd_tried {
    uint32_t task;
    hd_gaps_mark before;
} hd_tried;

typedef struct hd_plan {
    heddle_plan shown; /* first, so that the one leads to the other */
    heddle_sched *s;
    hd_costs costs;
    HD_ARRAY(heddle_plan_task) tasks;
    HD_ARRAY(hd_input) inputs;
    HD_ARRAY(size_t) end_of_inputs;   /* by task */
    HD_ARRAY(heddle_plan_edge) edges; /* all tasks' inputs, and then all their outputs */
    HD_ARRAY(size_t) order; /* by task; until the graph is closed, 1 + its latest edge to a reader */
    HD_ARRAY(hd_tried) tried;
    hd_gaps *gaps;            /* by worker */
    double *free_at;          /* by worker */
    heddle_plan_slot *slots;  /* by worker */
    double *inputs_in;        /* by memory, for the task in hand */
    double now;               /* nothing starts earlier */
    double latency, per_byte; /* of a copy, as a mean over pairs of workers */
    size_t links_age;         /* tasks planned since those were measured */
    char fault[400];          /* the first, or empty */
} hd_plan;

/* Returns 0, or fails with HEDDLE_NO_MEMORY. Call the second either way. */
int hd_plan_start(hd_plan *plan, const heddle_sched *s);
void hd_plan_stop(hd_plan *plan);

/* A graph is built in these steps, of which three are false if memory is short. Each worker is free from its
 * `free_at`, or from `now` if that is later. An input belongs to the task added last. */
void hd_plan_open(hd_plan *plan, heddle_sched *s, double now);
bool hd_plan_add_task(hd_plan *plan, heddle_job *job);
bool hd_plan_add_input(hd_plan *plan, hd_input input);
bool hd_plan_close(hd_plan *plan);
/* Frees the graph, and keeps the workers' `free_at`. */
void hd_plan_clear(hd_plan *plan);

/* Keeps the first fault. `task` may be HD_NO_TASK. */
void hd_plan_fault(hd_plan *plan, size_t task, const char *what);

#define HD_EACH_INPUT(input, plan, task)                                                                \
    for (const hd_input *input = (plan)->inputs.at + ((task) ? (plan)->end_of_inputs.at[(task)-1] : 0); \
         input < (plan)->inputs.at + (plan)->end_of_inputs.at[task]; input++)

#endif
