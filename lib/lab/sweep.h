/* A generator whose parameters have lists of values, such as "layered:tasks=20,40:ccr=0.1,1,10". */
#ifndef LAB_SWEEP_H
#define LAB_SWEEP_H

#include <heddle/lab.h>

/* As heddle_graph_sweep(). */
int sweep_expand(const char *source, size_t most, heddle_sweep **made);

#endif
