#include "tree.h"

#include <stdlib.h>

static int out_of_memory(void)
{
    heddle_fail(HEDDLE_NO_MEMORY, "the problem is too large for memory, even to analyse it");
    return HEDDLE_NO_MEMORY;
}

static int link_fronts(assembly_tree *tree, app_run *run, const supernodes *nodes, size_t entries)
{
    size_t rows = 0;
    for (int i = 0; i < nodes->count; i++)
        rows += (size_t)nodes->at[i].rest;
    tree->fronts = calloc((size_t)nodes->count + 1, sizeof *tree->fronts);
    tree->all_rows = calloc(rows + 1, sizeof *tree->all_rows);
    if (!tree->fronts || !tree->all_rows)
        return out_of_memory();
    int *places = app_allocate(run, rows, sizeof *places);
    front_entry *all_entries = app_allocate(run, entries, sizeof *all_entries);
    if (!places || !all_entries)
        return HEDDLE_NO_MEMORY;

    tree->count = nodes->count;
    size_t used = 0;
    for (int i = 0, step = 0; i < tree->count; i++) {
        supernode node = nodes->at[i];
        tree->fronts[i] = (front){step, node.pivots,           node.rest,     node.parent, NONE,
                                  NONE, tree->all_rows + used, places + used, NULL};
        step += node.pivots;
        used += (size_t)node.rest;
        if (node.pivots + node.rest > tree->largest)
            tree->largest = node.pivots + node.rest;
    }
    tree->fronts[0].entries = all_entries;
    for (int i = tree->count - 1; i >= 0; i--) {
        front *f = &tree->fronts[i];
        if (f->parent != NONE) {
            f->next_sibling = tree->fronts[f->parent].first_child;
            tree->fronts[f->parent].first_child = i;
        }
    }
    return 0;
}

typedef struct builder {
    const assembly_tree *tree;
    const ordered_graph *graph;
    const sparse_system *system;
    int *seen_by; /* for each step, 1 + the first step of the latest front that has it as a row */
    int *place;   /* and its row there */
} builder;

static void add_row(const builder *b, const front *f, int *count, int step)
{
    if (step >= f->first + f->pivots && b->seen_by[step] != f->first + 1) {
        b->seen_by[step] = f->first + 1;
        f->rows[(*count)++] = step;
    }
}

static int by_value(const void *left, const void *right)
{
    return *(const int *)left - *(const int *)right;
}

static void find_rows(const builder *b, const front *f)
{
    const front *fronts = b->tree->fronts;
    const ordered_graph *graph = b->graph;
    int count = 0;
    for (int child = f->first_child; child != NONE; child = fronts[child].next_sibling)
        for (int i = 0; i < fronts[child].rest; i++)
            add_row(b, f, &count, fronts[child].rows[i]);
    for (int step = f->first; step < f->first + f->pivots; step++) {
        idx_t v = graph->unknown_at[step];
        for (idx_t edge = graph->starts[v]; edge < graph->starts[v + 1]; edge++)
            add_row(b, f, &count, (int)graph->step_of[graph->neighbours[edge]]);
        b->place[step] = step - f->first;
    }
    qsort(f->rows, (size_t)f->rest, sizeof *f->rows, by_value);
    for (int i = 0; i < f->rest; i++)
        b->place[f->rows[i]] = f->pivots + i;
    for (int child = f->first_child; child != NONE; child = fronts[child].next_sibling)
        for (int i = 0; i < fronts[child].rest; i++)
            fronts[child].places[i] = b->place[fronts[child].rows[i]];
}

/* Gives the end of the front's entries. */
static front_entry *copy_entries(const builder *b, const front *f)
{
    const ordered_graph *graph = b->graph;
    front_entry *next = f->entries;
    for (int col = 0; col < f->pivots; col++) {
        idx_t v = graph->unknown_at[f->first + col];
        *next++ = (front_entry){col, col, system_diagonal(b->system, (size_t)v)};
        for (idx_t edge = graph->starts[v]; edge < graph->starts[v + 1]; edge++) {
            idx_t step = graph->step_of[graph->neighbours[edge]];
            if (step > f->first + col)
                *next++ = (front_entry){b->place[step], col, graph->values[edge]};
        }
    }
    return next;
}

static int fill_fronts(assembly_tree *tree, const ordered_graph *graph, const sparse_system *system)
{
    int *marks = calloc(2 * system->order, sizeof *marks);
    if (!marks)
        return out_of_memory();
    const builder b = {tree, graph, system, marks, marks + system->order};
    for (front *f = tree->fronts; f < tree->fronts + tree->count; f++) {
        find_rows(&b, f);
        f[1].entries = copy_entries(&b, f);
    }
    free(marks);
    return 0;
}

int tree_build(assembly_tree *tree, app_run *run, const sparse_system *system)
{
    ordered_graph graph;
    supernodes nodes = {0};
    int status = ordering_create(&graph, system);
    if (!status && !find_supernodes(&graph, &nodes))
        status = out_of_memory();
    if (!status)
        status = link_fronts(tree, run, &nodes, system->order + (size_t)graph.starts[graph.order] / 2);
    if (!status)
        status = fill_fronts(tree, &graph, system);
    tree->flops = nodes.flops;
    tree->nonzeros = nodes.nonzeros;
    tree->unknown_at = graph.unknown_at;
    graph.unknown_at = NULL;
    ordering_free(&graph);
    free(nodes.at);
    return status;
}

void tree_free(assembly_tree *tree)
{
    free(tree->fronts);
    free(tree->unknown_at);
    free(tree->all_rows);
}
