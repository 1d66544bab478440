/* The assembly tree. A front is a dense symmetric matrix: its share of A, plus its children's updates.
 * Eliminating its pivots gives a panel of the factor, and the rest of it is the update for its parent. */
#ifndef MULTIFRONTAL_TREE_H
#define MULTIFRONTAL_TREE_H

#include "kernels.h"
#include "supernodes.h"

typedef struct front {
    int first;                             /* the step of its first pivot */
    int pivots, rest;                      /* its order is their sum */
    int parent, first_child, next_sibling; /* or NONE */
    int *rows;                             /* the step of each row of the rest, rising */
    int *places;                           /* the same rows, numbered as in the parent */
    front_entry *entries; /* A's, in the pivots' columns, by column; they end at the next front's */
} front;

typedef struct assembly_tree {
    front *fronts; /* in postorder, and then one that only marks the end of the entries */
    int count;
    int largest;            /* the order of any front */
    double flops, nonzeros; /* of the factor, without padding */
    idx_t *unknown_at;      /* the unknown that each step eliminates */
    int *all_rows;
} assembly_tree;

/* Orders and analyses the matrix. `places` and `entries` come from app_allocate(), so they can be the homes
 * of data. Free the tree whatever this returns. */
int tree_build(assembly_tree *tree, app_run *run, const sparse_system *system);
void tree_free(assembly_tree *tree);

static inline size_t order_of(const front *f)
{
    return (size_t)f->pivots + (size_t)f->rest;
}

#endif
