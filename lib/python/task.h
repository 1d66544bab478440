/* A call of a task: task.c finds what its arguments touch, and submit.c hands that to Heddle. */
#ifndef HP_TASK_H
#define HP_TASK_H

#include "body.h"

/* heddle._task sets these, and copies a task to give it other hints. */
typedef struct hp_task {
    PyObject ob_base;
    hp_body *body;
    PyObject *bind;  /* gives a call's arguments as one tuple, in the order of the body's parameters */
    PyObject *flops; /* None, a number, or a function of the arguments */
    int priority;
    int kind, worker;            /* that it is pinned to, or -1 */
    int least_cores, most_cores; /* or 0 */
} hp_task;

extern PyType_Spec hp_task_spec;

/* Submits the task of a new future. It is false with an exception set, or with none if the runtime has
 * closed or an array is `unsuited`. */
bool hp_submit(hp_future *future, const hp_task *task, const hp_body *body, double flops);

#endif
