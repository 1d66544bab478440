/* Substitution with the factor. It acquires one datum at a time, so it needs no CPU worker, and the factor
 * may have spilled. */
#include "plan.h"
#include "substitute.h"

#include <stdlib.h>
#include <string.h>

typedef struct sweep {
    const plan *plan;
    bool backward;
    size_t sides;
    double *x;     /* a row for each step */
    double *local; /* a row for each row of the present front */
    double logdet;
} sweep;

static double *row_in(const sweep *s, double *rows, size_t row)
{
    return rows + row * s->sides;
}

static void apply_block(sweep *s, heddle_view block, int top, int left)
{
    double *x_i = row_in(s, s->local, (size_t)top), *x_j = row_in(s, s->local, (size_t)left);
    if (top != left) {
        subtract_product(block, s->backward, s->backward ? x_i : x_j, s->backward ? x_j : x_i, s->sides);
        return;
    }
    substitute(block, s->backward ? LOWER_TRANSPOSED : LOWER, x_j, s->sides);
    for (size_t j = 0; j < block.cols && !s->backward; j++)
        s->logdet += 2 * log(((const double *)block.ptr)[j + j * block.ld]);
}

/* Number `turn` of [first, end), in the direction of the sweep. */
static int in_turn(const sweep *s, int first, int end, int turn)
{
    return s->backward ? end - 1 - turn : first + turn;
}

static void exchange_rows(const sweep *s, const front *f, bool into_front)
{
    for (int i = 0; i < f->pivots + f->rest; i++) {
        double *local = row_in(s, s->local, (size_t)i);
        double *global = row_in(s, s->x, (size_t)(i < f->pivots ? f->first + i : f->rows[i - f->pivots]));
        memcpy(into_front ? local : global, into_front ? global : local, s->sides * sizeof *local);
    }
}

/* `bundle` is the factor of the front's bundle, or NULL if it is tiled. */
static int apply_front(sweep *s, const piece *p, int index, double *bundle)
{
    heddle_runtime *rt = s->plan->run->rt;
    const front *f = &s->plan->tree->fronts[index];
    const cut *c = &s->plan->cuts[index];
    exchange_rows(s, f, true);
    for (int across = 0; across < c->pivot_blocks; across++) {
        int j = in_turn(s, 0, c->pivot_blocks, across);
        for (int down = 0; down < c->blocks - j; down++) {
            int i = in_turn(s, j, c->blocks, down), top = block_start(f, c, i), status = 0;
            heddle_view block = {.rows = block_size(f, c, i), .cols = block_size(f, c, j), .ld = order_of(f)};
            if (bundle)
                block.ptr = bundle + c->panel + top;
            else if ((status = heddle_acquire(rt, heddle_read(*factor_tile(p, i, j)), &block)))
                return status;
            apply_block(s, block, top, block_start(f, c, j));
            if (!bundle)
                heddle_release(rt, *factor_tile(p, i, j));
        }
    }
    exchange_rows(s, f, false);
    return 0;
}

static int apply_piece(sweep *s, const piece *p)
{
    if (p->tiled)
        return apply_front(s, p, p->first, NULL);
    heddle_view factor;
    int status = heddle_acquire(s->plan->run->rt, heddle_read(*p->factor), &factor);
    if (status)
        return status;
    for (int turn = 0; turn < p->end - p->first; turn++)
        apply_front(s, p, in_turn(s, p->first, p->end, turn), factor.ptr);
    return heddle_release(s->plan->run->rt, *p->factor);
}

int plan_solve(const plan *self, const sparse_system *system, double *logdet)
{
    const app_run *run = self->run;
    const idx_t *unknown_at = self->tree->unknown_at;
    double *x = calloc((run->size + (size_t)self->tree->largest) * run->sides, sizeof *x);
    if (!x)
        return heddle_fail(HEDDLE_NO_MEMORY, "out of memory for the solution");
    sweep s = {self, false, run->sides, x, x + run->size * run->sides, 0};
    for (size_t step = 0; step < run->size; step++)
        for (size_t side = 0; side < s.sides; side++)
            row_in(&s, x, step)[side] = system_rhs(system, (size_t)unknown_at[step], side);
    int status = 0, pieces = (int)self->piece_count;
    for (int pass = 0; pass < 2; pass++, s.backward = true)
        for (int turn = 0; turn < pieces && !status; turn++)
            status = apply_piece(&s, &self->pieces[in_turn(&s, 0, pieces, turn)]);
    for (size_t step = 0; step < run->size; step++)
        memcpy(row_in(&s, run->solution, (size_t)unknown_at[step]), row_in(&s, x, step), s.sides * sizeof *x);
    free(x);
    *logdet = s.logdet;
    return status;
}
