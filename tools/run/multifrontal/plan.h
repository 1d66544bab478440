/* How the assembly tree is cut into tasks and data. Small subtrees are bundled, and one task on a core
 * factorises a whole bundle. Every other front is cut into tiles, which any worker can take. */
#ifndef MULTIFRONTAL_PLAN_H
#define MULTIFRONTAL_PLAN_H

#include "tree.h"

#include <stdatomic.h>

/* The bytes of temporaries that hold a value. */
typedef struct tally {
    _Atomic int64_t live, peak;
} tally;

/* A tile of an update. It has no home, and is registered only from its first writer to its last reader. */
typedef struct update_tile {
    heddle_data data;
    int64_t bytes;
    atomic_int
        holders; /* the readers that have not ended, and the submitter until it has submitted them all */
    tally *tally;
} update_tile;

/* A front's rows, and alike its columns, in blocks: first those of the pivots, and then those of the rest. A
 * bundled front has one of each at most. */
typedef struct cut {
    int pivot_blocks, blocks;
    int pivot_edge, rest_edge; /* of all blocks but the last of each sort */
    /* The lower triangle of tiles, row after row. NULL unless the parent is tiled, as is `places`. */
    update_tile *update;
    heddle_data places;
    int assembled; /* while submitting: the columns of the update that the parent has taken */
    /* In a bundle, in elements: where the panel lies in its factor, and the update in its stack. */
    size_t panel, stacked;
    bool stacks_downwards;
} cut;

/* A bundle, or one tiled front. */
typedef struct piece {
    struct plan *plan;
    int first, end; /* its fronts */
    bool tiled;
    bool near_root; /* the tree has fewer branches here than there are cores */
    double flops;
    heddle_data entries;
    heddle_data *factor; /* a bundle's panels in one vector, or the tiles of a panel: see factor_tile() */
} piece;

enum { MOST_BUNDLED_UPDATES = 16 };

typedef struct plan {
    app_run *run;
    const assembly_tree *tree;
    cut *cuts; /* for each front */
    piece *pieces;
    size_t piece_count;
    int cores;
    heddle_data stack; /* the shape of a bundle's scratch */
    size_t stack_size; /* in elements */
    assembly_kernels kernels;
    tally running, in_order; /* as the tasks end, and as they are submitted */
} plan;

/* Settles run->tile and registers the data that last. Free the plan whatever this returns. */
int plan_create(plan *self, app_run *run, const assembly_tree *tree);
void plan_free(plan *self);

/* Submits the factorisation. A refused submission shows at the next wait. */
void plan_submit(plan *self);

/* Solves for run->solution on the host, and gives the log-determinant of A. */
int plan_solve(const plan *self, const sparse_system *system, double *logdet);

/* entries, factor, the stack as scratch, the piece, and then each update that leaves the bundle */
extern const heddle_codelet bundle_codelet;

/* The first row of a block, or for `blocks` the front's order. */
static inline int block_start(const front *f, const cut *c, int block)
{
    if (block < c->pivot_blocks)
        return block * c->pivot_edge;
    return f->pivots + (block < c->blocks ? (block - c->pivot_blocks) * c->rest_edge : f->rest);
}

static inline size_t block_size(const front *f, const cut *c, int block)
{
    return (size_t)(block_start(f, c, block + 1) - block_start(f, c, block));
}

static inline heddle_data *factor_tile(const piece *p, int i, int j)
{
    return &p->factor[(size_t)i + (size_t)j * (size_t)p->plan->cuts[p->first].blocks];
}

/* Blocks are numbered as in the whole front. */
static inline update_tile *update_tile_at(const cut *c, int i, int j)
{
    size_t row = (size_t)(i - c->pivot_blocks);
    return &c->update[row * (row + 1) / 2 + (size_t)(j - c->pivot_blocks)];
}

static inline void tally_add(tally *t, int64_t bytes)
{
    int64_t live = atomic_fetch_add_explicit(&t->live, bytes, memory_order_relaxed) + bytes;
    int64_t peak = atomic_load_explicit(&t->peak, memory_order_relaxed);
    while (live > peak && !atomic_compare_exchange_weak_explicit(&t->peak, &peak, live, memory_order_relaxed,
                                                                 memory_order_relaxed))
        continue;
}

#endif
