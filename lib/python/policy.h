/* Policies and planners that are Python classes. Their methods run under Heddle's locks and take the GIL, so
 * with such a policy no thread may call Heddle while it holds the GIL. */
#ifndef HP_POLICY_H
#define HP_POLICY_H

#include "base/list.h"
#include "extension.h"

#include <heddle/plan.h>

enum hp_callback {
    HP_START,
    HP_STOP,
    HP_SUBMITTED,
    HP_READY,
    HP_IDLE,
    HP_STARTED,
    HP_ENDED,
    HP_BLOCKED,
    HP_PLAN,
    HP_CALLBACKS
};

typedef struct hp_policy {
    PyObject ob_base;
    atomic_bool in_use; /* by a run; the rest holds only meanwhile */
    heddle_policy table;
    PyObject *name;
    PyObject *methods[HP_CALLBACKS]; /* bound, or NULL where the class has none */
    hd_list jobs;                    /* the objects of those that have not ended */
    _Atomic(PyObject *) error;       /* what a method raised, until the program gets it */
} hp_policy;

/* The callback that this thread is in, or zeros. */
typedef struct hp_turn {
    hp_policy *policy;
    heddle_sched *sched;
    heddle_plan *plan;
} hp_turn;
extern _Thread_local hp_turn hp_this_turn;

extern PyType_Spec hp_policy_spec, hp_job_spec, hp_plan_spec;

/* These take NULL or None for no policy. The first readies one for a run that this thread is about to start.
 */
bool hp_begin_run(PyObject *policy, const heddle_policy **table);
void hp_end_run(PyObject *policy);
/* If a method has raised an exception, raises that in place of any other, and gives true. */
bool hp_raise_policy_error(PyObject *policy);

/* A tuple for each worker: its name, kind, memory and flops. */
PyObject *hp_describe_workers(heddle_runtime *rt);

/* job.c */

/* The one object for a job, as a borrowed reference. It stays valid in the same way as the job. */
PyObject *hp_job_object(heddle_job *job);
/* Ends that, if there is one. It takes the GIL if need be. */
void hp_forget_job(hp_policy *policy, heddle_job *job);
void hp_forget_jobs(hp_policy *policy);

/* What an agent is shown of a job: a row of these for each worker. doc/research.md defines them. */
enum {
    HP_RUNS_THERE,
    HP_SECONDS,
    HP_FETCH_SECONDS,
    HP_START_IN,
    HP_END_IN,
    HP_CRITICAL_PATH,
    HP_SUCCESSORS,
    HP_FEATURES
};
/* `table` is room for a forecast for each worker. */
void hp_observe(heddle_sched *s, heddle_job *job, heddle_forecast *table, float *rows);
PyObject *hp_new_observation(int workers);

/* plan.c */

PyObject *hp_new_plan(void);

#endif
