#include "supernodes.h"

#include <stdlib.h>

/* What a front costs beside its arithmetic, in the flops that a core could do meanwhile. */
enum { FLOPS_A_FRONT = 20000, FLOPS_AN_ASSEMBLED_ENTRY = 40 };

/* The elimination tree, indexed by step. */
typedef struct columns {
    ordered_graph *graph;
    int count;
    int *parent;
    int *length;  /* the nonzeros of a column, with its diagonal */
    int *work[4]; /* each pass gives these its own names */
} columns;

#define FOR_EACH_NEIGHBOUR(graph, step, other)                           \
    for (idx_t edge = (graph)->starts[(graph)->unknown_at[step]], other; \
         edge < (graph)->starts[(graph)->unknown_at[step] + 1] &&        \
         (other = (graph)->step_of[(graph)->neighbours[edge]], true);    \
         edge++)

/* Liu's algorithm: a step adopts the roots of the trees that its earlier neighbours are in. */
static void find_parents(const columns *c)
{
    int *shortcut = c->work[0];
    for (int step = 0; step < c->count; step++) {
        c->parent[step] = shortcut[step] = NONE;
        FOR_EACH_NEIGHBOUR(c->graph, step, other)
        {
            for (int at = (int)other, above; at != NONE && at < step; at = above) {
                above = shortcut[at];
                shortcut[at] = step;
                if (above == NONE)
                    c->parent[at] = step;
            }
        }
    }
}

static void renumber(ordered_graph *graph, const int *new_step)
{
    for (idx_t v = 0; v < graph->order; v++) {
        graph->step_of[v] = new_step[graph->step_of[v]];
        graph->unknown_at[graph->step_of[v]] = v;
    }
}

/* Each subtree gets a range of steps with its root last, and deals the rest out to its children. */
static void put_in_postorder(const columns *c)
{
    int *size = c->work[0], *new_step = c->work[1], *free_below = c->work[2], free_at_top = c->count;
    for (int step = 0; step < c->count; step++)
        size[step] = 1;
    for (int step = 0; step < c->count; step++)
        if (c->parent[step] != NONE)
            size[c->parent[step]] += size[step];
    for (int step = c->count - 1; step >= 0; step--) {
        int *end = c->parent[step] == NONE ? &free_at_top : &free_below[c->parent[step]];
        new_step[step] = free_below[step] = *end - 1;
        *end -= size[step];
    }
    renumber(c->graph, new_step);
    find_parents(c);
}

static int find_root(int *link, int at)
{
    while (link[at] != at)
        at = link[at] = link[link[at]];
    return at;
}

/* The method of Gilbert, Ng and Peyton. Row i of the factor is the union of the paths from its neighbours up
 * to i. A weight of 1 at each neighbour, and of -1 where two consecutive ones meet and above i, adds up to 1
 * over the subtree of just those columns that the row is in. */
static void count_columns(const columns *c)
{
    int *link = c->work[0], *latest = c->work[1];
    for (int step = 0; step < c->count; step++) {
        link[step] = step;
        latest[step] = NONE;
        c->length[step] = 0;
    }
    for (int step = 0; step < c->count; step++) {
        if (latest[step] == NONE) /* the row is only its diagonal */
            c->length[step]++;
        FOR_EACH_NEIGHBOUR(c->graph, step, row)
        {
            if (row < step)
                continue;
            c->length[step]++;
            if (latest[row] != NONE)
                c->length[find_root(link, latest[row])]--;
            latest[row] = step;
        }
        if (c->parent[step] != NONE) {
            link[step] = c->parent[step];
            c->length[c->parent[step]] += c->length[step] - 1;
        }
    }
}

/* Merging pads the child's columns with zeros, and spares the assembly of its update. */
static bool merging_pays(double child_pivots, double child_rest, double parent_order)
{
    double padding = parent_order - child_rest;
    double added = child_pivots * padding * (2 * child_rest + child_pivots + padding);
    return added <= FLOPS_A_FRONT + FLOPS_AN_ASSEMBLED_ENTRY * child_rest * child_rest / 2;
}

/* A supernode goes by its last column. Gives each column its supernode in `top`, and their sizes in `pivots`.
 * The longest child is tried first, since it needs the least padding. */
static void amalgamate(const columns *c, int *top, int *pivots)
{
    int *children = c->work[2], *next = c->work[3];
    for (int step = 0; step < c->count; step++)
        children[step] = NONE;
    for (int step = 0; step < c->count; step++) {
        top[step] = step;
        pivots[step] = 1;
        for (int child = children[step]; child != NONE; child = next[child])
            if (merging_pays(pivots[child], c->length[child] - 1, pivots[step] + c->length[step] - 1)) {
                pivots[step] += pivots[child];
                top[child] = step;
            }
        if (c->parent[step] == NONE)
            continue;
        int *place = &children[c->parent[step]];
        if (*place != NONE && c->length[*place] > c->length[step])
            place = &next[*place];
        next[step] = *place;
        *place = step;
    }
    for (int step = c->count - 1; step >= 0; step--)
        top[step] = top[top[step]];
}

static bool list_supernodes(const columns *c, const int *top, const int *pivots, supernodes *found)
{
    int *number = c->work[2], *new_step = c->work[3];
    for (int step = 0; step < c->count; step++)
        if (top[step] == step)
            number[step] = found->count++;
    if (!(found->at = calloc((size_t)found->count + 1, sizeof *found->at)))
        return false;
    for (int step = 0; step < c->count; step++)
        if (top[step] == step)
            found->at[number[step]] =
                (supernode){pivots[step], c->length[step] - 1,
                            c->parent[step] == NONE ? NONE : number[top[c->parent[step]]]};
    int *next_free = number;
    for (int step = 0, used = 0; step < c->count; step++)
        if (top[step] == step) {
            next_free[step] = used;
            used += pivots[step];
        }
    for (int step = 0; step < c->count; step++)
        new_step[step] = next_free[top[step]]++;
    renumber(c->graph, new_step);
    return true;
}

bool find_supernodes(ordered_graph *graph, supernodes *found)
{
    *found = (supernodes){0};
    size_t order = (size_t)graph->order;
    int *all = calloc(6 * order, sizeof *all);
    if (!all)
        return false;
    columns c = {graph, (int)order, all, all + order, {0}};
    for (size_t i = 0; i < 4; i++)
        c.work[i] = all + (2 + i) * order;
    find_parents(&c);
    put_in_postorder(&c);
    count_columns(&c);
    for (size_t step = 0; step < order; step++) {
        found->nonzeros += c.length[step];
        found->flops += (double)c.length[step] * c.length[step];
    }
    amalgamate(&c, c.work[0], c.work[1]);
    bool complete = list_supernodes(&c, c.work[0], c.work[1], found);
    free(all);
    return complete;
}
