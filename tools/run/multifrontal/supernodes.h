/* Groups the columns of the factor into supernodes, in time and memory near those of the matrix itself. */
#ifndef MULTIFRONTAL_SUPERNODES_H
#define MULTIFRONTAL_SUPERNODES_H

#include "ordering.h"

enum { NONE = -1 };

/* Consecutive steps whose columns are stored as if they had the same rows below the diagonal. */
typedef struct supernode {
    int pivots, rest; /* its columns, and its rows below them */
    int parent;       /* or NONE */
} supernode;

typedef struct supernodes {
    supernode *at; /* in postorder; the caller frees it */
    int count;
    double flops, nonzeros; /* of the factor itself, without the zeros that supernodes add */
} supernodes;

/* Changes the graph's order to one with the same fill, in which the supernodes follow each other. False if
 * memory is short. */
bool find_supernodes(ordered_graph *graph, supernodes *found);

#endif
