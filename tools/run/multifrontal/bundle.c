/* Factorises a bundle of small subtrees on one core, front after front. */
#include "codelets.h"
#include "plan.h"

#include <string.h>

enum { ENTRIES, FACTOR, STACK, PIECE, FIRST_UPDATE };

static heddle_view dense(double *elements, size_t rows, size_t cols)
{
    return (heddle_view){.ptr = elements, .rows = rows, .cols = cols, .ld = rows};
}

static heddle_view stacked_update(const plan *all, int index, double *stack)
{
    const cut *c = &all->cuts[index];
    size_t rest = (size_t)all->tree->fronts[index].rest;
    return dense(stack + (c->stacks_downwards ? all->stack_size - c->stacked - rest * rest : c->stacked),
                 rest, rest);
}

/* Adds the columns of the children's updates that fall in `target`, whose corner is (corner, corner). */
static void add_children(const plan *all, const front *f, double *stack, heddle_view target, int corner)
{
    for (int index = f->first_child; index != NONE; index = all->tree->fronts[index].next_sibling) {
        const int *places = all->tree->fronts[index].places;
        heddle_view update = stacked_update(all, index, stack);
        for (size_t j = 0; j < update.cols && places[j] < corner + (int)target.cols; j++) {
            if (places[j] < corner)
                continue;
            const double *restrict from = (const double *)update.ptr + j * update.ld;
            double *restrict to = (double *)target.ptr + (size_t)(places[j] - corner) * target.ld;
            for (size_t i = j; i < update.rows; i++)
                to[places[i] - corner] += from[i];
        }
    }
}

/* The product overwrites the update before the children are added to it, so it never has to be cleared. */
static int factorise_fronts(heddle_call *call, const piece *p)
{
    const plan *all = p->plan;
    const front_entry *entry = heddle_view_of(call, ENTRIES).ptr;
    double *factor = heddle_view_of(call, FACTOR).ptr, *stack = heddle_view_of(call, STACK).ptr;
    for (int i = p->first, output = FIRST_UPDATE; i < p->end; i++) {
        const front *f = &all->tree->fronts[i];
        double *columns = factor + all->cuts[i].panel;
        heddle_view panel = dense(columns, order_of(f), (size_t)f->pivots);
        memset(columns, 0, panel.rows * panel.cols * sizeof *columns);
        for (const front_entry *end = entry + (f[1].entries - f->entries); entry < end; entry++)
            columns[(size_t)entry->row + (size_t)entry->col * panel.ld] = entry->value;
        add_children(all, f, stack, panel, 0);

        bool leaves = all->cuts[i].update;
        heddle_view update = leaves ? heddle_view_of(call, output++) : stacked_update(all, i, stack);
        if (leaves)
            clear_upper_triangle(update);
        int status = dense_eliminate(call, panel, update);
        if (status)
            return status;
        add_children(all, f, stack, update, f->pivots);
    }
    return 0;
}

static int bundle_cpu(heddle_call *call)
{
    const piece *p = heddle_pointer_of(call, PIECE);
    int64_t stack_bytes = (int64_t)(p->plan->stack_size * sizeof(double));
    tally_add(&p->plan->running, stack_bytes);
    int status = factorise_fronts(call, p);
    tally_add(&p->plan->running, -stack_bytes);
    return status;
}

const heddle_codelet bundle_codelet = HEDDLE_CODELET(.name = "subtrees", .cpu = bundle_cpu);
