/* C = A B on tiles. The products that add into one tile of C commute. */
#include "codelets.h"
#include "tiles.h"

#include <math.h>

/* C is computed in squares of this many tiles across. A square needs only one row and column of tiles from A
 * and B at a time, so work starts after a few tiles have arrived, and goes on in a small memory. */
enum { SQUARE = 6 };

typedef struct gemm {
    tiled_matrix a, b, c;
    probe check;
} gemm;

static int prepare(app_run *run)
{
    gemm *self = run->state;
    int status = tiled_plan(run, ALL_TILES, 3, NULL);
    if (status || (status = tiled_create(&self->a, run, ALL_TILES, "A")) ||
        (status = tiled_create(&self->b, run, ALL_TILES, "B")) ||
        (status = tiled_create(&self->c, run, ALL_TILES, "C")) || (status = probe_create(&self->check, run)))
        return status;
    run->expected_tasks = self->c.rows * self->c.rows * self->c.rows;
    run->flops = 2 * pow((double)run->size, 3);
    return dense_warm_up(run, GEMM_FAMILY);
}

/* C gets numbers too, so that an earlier repetition's answer cannot pass for this one's. */
static int fill(app_run *run)
{
    const gemm *self = run->state;
    int status = tiled_fill(&self->a, NULL, 1);
    if (status || (status = tiled_fill(&self->b, NULL, 2)))
        return status;
    return tiled_fill(&self->c, NULL, 3);
}

static void submit_square(app_run *run, const gemm *self, size_t top, size_t left, size_t edge, int *priority)
{
    size_t across = self->c.rows;
    size_t bottom = top + edge < across ? top + edge : across,
           right = left + edge < across ? left + edge : across;
    for (size_t k = 0; k < across; k++, --*priority) {
        for (size_t j = left; j < right; j++)
            for (size_t i = top; i < bottom; i++) {
                heddle_data c = tile_at(&self->c, i, j);
                APP_SUBMIT(run, k ? &gemm_add_codelet : &gemm_set_codelet,
                           heddle_read(tile_at(&self->a, i, k)), heddle_read(tile_at(&self->b, k, j)),
                           k ? heddle_commute(c) : heddle_write(c), heddle_priority(*priority));
            }
        for (size_t i = top; i < bottom; i++)
            app_drop_copies(run, tile_at(&self->a, i, k));
        for (size_t j = left; j < right; j++)
            app_drop_copies(run, tile_at(&self->b, k, j));
    }
}

static int compute(app_run *run)
{
    const gemm *self = run->state;
    /* Over several ranks, one square means that each tile of A and B is sent once. With no copies to save,
     * it keeps the cores from idling while a small last square is finished. */
    size_t across = self->c.rows,
           edge = run->ranks > 1 || heddle_memory_count(run->rt) == 1 ? across : SQUARE;
    int priority = -1;
    for (size_t left = 0; left < across; left += edge)
        for (size_t top = 0; top < across; top += edge)
            submit_square(run, self, top, left, edge, &priority);
    return tiled_bring_home(&self->c);
}

/* The residual is ||A (B x) - C x|| / (||A|| ||B|| ||x||). */
static int check(app_run *run)
{
    gemm *self = run->state;
    probe *on = &self->check;
    double a_norm, b_norm;
    int status = tiled_multiply(&self->b, WHOLE, on->x, on->expected);
    if (status || (status = tiled_multiply(&self->a, WHOLE, on->expected, on->expected)) ||
        (status = tiled_multiply(&self->c, WHOLE, on->x, on->computed)) ||
        (status = tiled_norm(&self->a, WHOLE, &a_norm)) || (status = tiled_norm(&self->b, WHOLE, &b_norm)))
        return status;
    on->norm = a_norm * b_norm;
    probe_conclude(on, run);
    return 0;
}

static void destroy(app_run *run)
{
    gemm *self = run->state;
    tiled_free(&self->a);
    tiled_free(&self->b);
    tiled_free(&self->c);
    probe_free(&self->check);
}

const app gemm_app = {.name = "gemm",
                      .summary = "multiply two matrices",
                      .takes_mpi = true,
                      .state_size = sizeof(gemm),
                      .prepare = prepare,
                      .fill = fill,
                      .compute = compute,
                      .check = check,
                      .destroy = destroy};
