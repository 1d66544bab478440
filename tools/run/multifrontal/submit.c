/* The tasks of the factorisation, in the order of the sequential algorithm: fronts in postorder, and the
 * block columns of each from the left. Earlier columns have the higher priority, so workers go ahead to other
 * branches, and make more temporaries, only when they would otherwise be idle. */
#include "codelets.h"
#include "plan.h"

/* Temporaries */

static void count_as_made(int status, void *user)
{
    (void)status;
    update_tile *tile = user;
    tally_add(tile->tally, tile->bytes);
}

static void count_all_as_made(int status, void *user)
{
    const piece *p = user;
    for (int i = p->first; i < p->end; i++)
        if (p->plan->cuts[i].update)
            count_as_made(status, p->plan->cuts[i].update);
}

static void let_go(int status, void *user)
{
    (void)status;
    update_tile *tile = user;
    if (atomic_fetch_sub_explicit(&tile->holders, 1, memory_order_relaxed) == 1)
        tally_add(tile->tally, -tile->bytes);
}

static update_tile *make_update(plan *self, int index, int i, int j)
{
    const front *f = &self->tree->fronts[index];
    const cut *c = &self->cuts[index];
    update_tile *tile = update_tile_at(c, i, j);
    size_t rows = block_size(f, c, i), cols = block_size(f, c, j);
    tile->data = heddle_matrix(self->run->rt, NULL, rows, cols, 0, sizeof(double));
    tile->bytes = (int64_t)(rows * cols * sizeof(double));
    tile->tally = &self->running;
    atomic_store_explicit(&tile->holders, 1, memory_order_relaxed);
    char name[64];
    snprintf(name, sizeof name, "U%d(%d,%d)", index, i, j);
    heddle_name(self->run->rt, tile->data, name);
    tally_add(&self->in_order, tile->bytes);
    return tile;
}

static void free_update(plan *self, update_tile *tile)
{
    heddle_unregister_async(self->run->rt, tile->data);
    tally_add(&self->in_order, -tile->bytes);
    let_go(0, tile);
}

/* Bundles */

static void submit_bundle(plan *self, piece *p, heddle_arg priority)
{
    enum { FIXED = 7 };
    heddle_arg args[FIXED + MOST_BUNDLED_UPDATES] = {heddle_read(p->entries),
                                                     heddle_write(*p->factor),
                                                     heddle_scratch(self->stack),
                                                     heddle_pointer(p),
                                                     heddle_flops(p->flops),
                                                     heddle_on_end(count_all_as_made, p),
                                                     priority};
    size_t count = FIXED;
    for (int i = p->first; i < p->end; i++)
        if (self->cuts[i].update)
            args[count++] = heddle_write(make_update(self, i, 1, 1)->data);
    heddle_submit(self->run->rt, &bundle_codelet, args, count);
    int64_t stack_bytes = self->run->computes ? (int64_t)(self->stack_size * sizeof(double)) : 0;
    tally_add(&self->in_order, stack_bytes);
    tally_add(&self->in_order, -stack_bytes);
}

/* Tiled fronts */

/* One block column of a tiled front. */
typedef struct column {
    plan *plan;
    const piece *piece;
    const front *front;
    const cut *cut;
    int j;
    heddle_arg priority;
} column;

static heddle_data tile_in(const column *col, int i)
{
    return col->j < col->cut->pivot_blocks ? *factor_tile(col->piece, i, col->j)
                                           : update_tile_at(col->cut, i, col->j)->data;
}

static int block_of(const front *f, const cut *c, int row)
{
    return row < f->pivots ? row / c->pivot_edge : c->pivot_blocks + (row - f->pivots) / c->rest_edge;
}

/* Consecutive rows of a child's update that lie in one of its blocks, and go to one block of its parent. */
typedef struct stretch {
    int first, end;
    int from, from_start, to; /* the child's block and its first row in the update; the parent's block */
    bool ends_block;          /* the child's */
} stretch;

static stretch stretch_at(const column *col, int child, int first)
{
    const front *f = &col->plan->tree->fronts[child];
    const cut *c = &col->plan->cuts[child];
    stretch s = {first, first, .from = block_of(f, c, f->pivots + first),
                 .to = block_of(col->front, col->cut, f->places[first])};
    s.from_start = block_start(f, c, s.from) - f->pivots;
    int block_end = block_start(f, c, s.from + 1) - f->pivots,
        limit = block_start(col->front, col->cut, s.to + 1);
    for (int high = block_end; s.end < high;) {
        int middle = s.end + (high - s.end) / 2;
        if (f->places[middle] < limit)
            s.end = middle + 1;
        else
            high = middle;
    }
    s.ends_block = s.end == block_end;
    return s;
}

/* It goes before all other tasks, since it frees a temporary, and its target is likely to be in a cache. */
static void submit_extend_add(const column *col, const cut *child, stretch rows, stretch cols)
{
    update_tile *tile = update_tile_at(child, rows.from, cols.from);
    atomic_fetch_add_explicit(&tile->holders, 1, memory_order_relaxed);
    HEDDLE_SUBMIT(col->plan->run->rt, col->plan->kernels.extend_add, heddle_update(tile_in(col, rows.to)),
                  heddle_int(block_start(col->front, col->cut, rows.to)),
                  heddle_int(block_start(col->front, col->cut, cols.to)), heddle_read(tile->data),
                  heddle_int(rows.from_start), heddle_int(cols.from_start), heddle_read(child->places),
                  heddle_int(rows.first), heddle_int(cols.first), heddle_int(rows.end - rows.first),
                  heddle_int(cols.end - cols.first), heddle_on_end(let_go, tile), heddle_priority(1));
    if (rows.ends_block && cols.ends_block)
        free_update(col->plan, tile);
}

static void add_children(const column *col)
{
    const front *fronts = col->plan->tree->fronts;
    int limit = block_start(col->front, col->cut, col->j + 1);
    for (int child = col->front->first_child; child != NONE; child = fronts[child].next_sibling) {
        cut *c = &col->plan->cuts[child];
        while (c->assembled < fronts[child].rest && fronts[child].places[c->assembled] < limit) {
            stretch cols = stretch_at(col, child, c->assembled), rows;
            for (int first = cols.first; first < fronts[child].rest; first = rows.end) {
                rows = stretch_at(col, child, first);
                submit_extend_add(col, c, rows, cols);
            }
            c->assembled = cols.end;
        }
    }
}

/* Near the root, all else waits for the chain of tasks down the diagonal. Those may use the cores that are
 * idle. */
static heddle_arg cores_for(const column *col, bool on_the_chain)
{
    int most = dense_useful_cores(block_size(col->front, col->cut, col->j));
    return col->piece->near_root && on_the_chain && most > 1 ? heddle_cores(1, most)
                                                             : (heddle_arg){.type = HEDDLE_ARG_NONE};
}

/* Subtracts the product of rows i and j of the panel's block column k. Where that is the first thing to reach
 * a tile of the update, it makes the tile. So no temporary exists before its front's turn. */
static void submit_product(const column *col, int i, int k)
{
    heddle_runtime *rt = col->plan->run->rt;
    bool in_panel = col->j < col->cut->pivot_blocks, makes = !in_panel && k == 0;
    heddle_arg counted = {.type = HEDDLE_ARG_NONE};
    if (makes)
        counted = heddle_on_end(count_as_made, make_update(col->plan, col->piece->first, i, col->j));
    heddle_arg target = (makes ? heddle_write : heddle_update)(tile_in(col, i));
    heddle_arg row_j = heddle_read(*factor_tile(col->piece, col->j, k));
    if (i == col->j)
        HEDDLE_SUBMIT(rt, makes ? &syrk_negate_codelet : &syrk_codelet, row_j, target, counted, col->priority,
                      cores_for(col, in_panel && k == i - 1));
    else
        HEDDLE_SUBMIT(rt, makes ? &gemm_negate_transposed_codelet : &gemm_subtract_transposed_codelet,
                      heddle_read(*factor_tile(col->piece, i, k)), row_j, target, counted, col->priority);
}

static void submit_panel_column(const column *col)
{
    heddle_runtime *rt = col->plan->run->rt;
    int j = col->j, blocks = col->cut->blocks;
    for (int i = j; i < blocks; i++)
        HEDDLE_SUBMIT(rt, col->plan->kernels.load, heddle_write(tile_in(col, i)),
                      heddle_int(block_start(col->front, col->cut, i)),
                      heddle_int(block_start(col->front, col->cut, j)), heddle_read(col->piece->entries),
                      col->priority);
    add_children(col);
    for (int k = 0; k < j; k++)
        for (int i = j; i < blocks; i++)
            submit_product(col, i, k);
    HEDDLE_SUBMIT(rt, &potrf_codelet, heddle_update(tile_in(col, j)), col->priority, cores_for(col, true));
    for (int i = j + 1; i < blocks; i++)
        HEDDLE_SUBMIT(rt, &trsm_codelet, heddle_read(tile_in(col, j)), heddle_update(tile_in(col, i)),
                      col->priority, cores_for(col, i == j + 1 && i < col->cut->pivot_blocks));
}

/* The children go in after the first product, and not after the last, so that they are freed sooner. */
static void submit_update_column(const column *col)
{
    for (int k = 0; k < col->cut->pivot_blocks; k++) {
        for (int i = col->j; i < col->cut->blocks; i++)
            submit_product(col, i, k);
        if (k == 0)
            add_children(col);
    }
}

void plan_submit(plan *self)
{
    atomic_store_explicit(&self->running.peak, 0, memory_order_relaxed);
    for (int i = 0; i < self->tree->count; i++)
        self->cuts[i].assembled = 0;
    int rank = 0;
    for (piece *p = self->pieces; p < self->pieces + self->piece_count; p++) {
        if (!p->tiled) {
            submit_bundle(self, p, heddle_priority(--rank));
            continue;
        }
        const cut *c = &self->cuts[p->first];
        for (int j = 0; j < c->blocks; j++) {
            const column col = {self, p, &self->tree->fronts[p->first], c, j, heddle_priority(--rank)};
            (j < c->pivot_blocks ? submit_panel_column : submit_update_column)(&col);
        }
    }
}
