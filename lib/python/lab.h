/* libheddle-lab's graphs and simulations, which heddle.lab and heddle.gym dress. */
#ifndef HP_LAB_H
#define HP_LAB_H

#include "extension.h"

#include <heddle/lab.h>

typedef struct hp_graph {
    PyObject ob_base;
    heddle_graph *graph;
} hp_graph;

extern PyType_Spec hp_graph_spec, hp_episode_spec;

/* For PyArg_ParseTuple(): a heddle_lab_setup from a heddle.lab._Setup, whose strings it points into. */
int hp_to_setup(PyObject *tuple, void *place);

/* A dictionary of the figures, with the columns of the schedule under "schedule" if that is wanted. */
PyObject *hp_describe_result(const heddle_result *result, bool with_schedule);

#endif
