#include "plan.h"
#include "host.h"

#include <stdlib.h>

enum {
    LINE = 64 / sizeof(double),
    BYTES_A_TILE = 512,     /* a generous guess at what the runtime keeps for a datum */
    BUNDLES_A_CORE = 16,    /* so that the last to end holds nobody up for long */
    LEAST_BUNDLE = 1 << 20, /* in flops; less would not repay a task */
    LARGEST_BUNDLED = 1024, /* the order of a front; larger ones gain from tiles that fit in a cache */
    MOST_BUNDLED_TILES = 4  /* across a front, so that a small --tile makes small tasks */
};

static int out_of_memory(void)
{
    heddle_fail(HEDDLE_NO_MEMORY, "out of memory");
    return HEDDLE_NO_MEMORY;
}

static size_t host_cap(const plan *self)
{
    return heddle_memory_at(self->run->rt, HEDDLE_HOST)->capacity;
}

/* The largest tile with which the largest front alone keeps the workers busy, and that suits every memory. */
static size_t choose_tile(const plan *self)
{
    enum { SMALLEST = 32, TILES_IN_MEMORY = 32 };
    const heddle_runtime *rt = self->run->rt;
    double gpus = 0, room = (double)host_cap(self);
    for (int i = 0; i < heddle_worker_count(rt); i++) {
        const heddle_worker_info *worker = heddle_worker_at(rt, i);
        gpus += worker->kind != HEDDLE_CPU && !(worker->features & HEDDLE_ON_HOST_CORES);
        room = fmin(room, (double)heddle_memory_at(rt, worker->memory)->capacity);
    }
    double tile = gpus > 0 ? 2048 : 512, across = 4 * sqrt(gpus > 0 ? gpus : heddle_worker_count(rt));
    while (tile > (gpus > 0 ? 256 : 128) && self->tree->largest < tile * across)
        tile /= 2;
    while (tile > SMALLEST && TILES_IN_MEMORY * tile * tile * sizeof(double) > room)
        tile /= 2;
    return (size_t)tile;
}

/* Pieces */

/* Totals over a subtree or a bundle. */
typedef struct weight {
    double flops, elements; /* the latter of its fronts, which bounds all that a bundle's task holds */
    size_t largest;
} weight;

static void add_weight(weight *sum, weight more)
{
    sum->flops += more.flops;
    sum->elements += more.elements;
    sum->largest = more.largest > sum->largest ? more.largest : sum->largest;
}

static weight weight_of(const front *f)
{
    double order = (double)order_of(f), rest = f->rest;
    return (weight){(order * order * order - rest * rest * rest) / 3, order * order, order_of(f)};
}

/* With no core there are no bundles. */
static bool fits_a_bundle(const plan *self, weight w)
{
    return self->cores > 0 && w.largest <= LARGEST_BUNDLED &&
           w.largest <= MOST_BUNDLED_TILES * self->run->tile &&
           w.flops <= fmax(LEAST_BUNDLE, self->tree->flops / self->cores / BUNDLES_A_CORE) &&
           w.elements * sizeof(double) <= (double)host_cap(self) / 2;
}

/* In postorder a subtree's fronts are consecutive, and so are those of neighbouring subtrees. */
static void list_pieces(plan *self, weight *subtrees)
{
    const front *fronts = self->tree->fronts;
    for (int i = 0; i < self->tree->count; i++) {
        add_weight(&subtrees[i], weight_of(&fronts[i]));
        if (fronts[i].parent != NONE)
            add_weight(&subtrees[fronts[i].parent], subtrees[i]);
    }
    piece *open = NULL;
    weight bundled = {0};
    for (int i = 0, first = 0, updates = 0; i < self->tree->count; i++) {
        bool tiled = !fits_a_bundle(self, subtrees[i]);
        if (!tiled && fronts[i].parent != NONE && fits_a_bundle(self, subtrees[fronts[i].parent]))
            continue;
        add_weight(&bundled, subtrees[i]);
        if (!open || tiled || open->tiled || updates == MOST_BUNDLED_UPDATES ||
            !fits_a_bundle(self, bundled)) {
            open = &self->pieces[self->piece_count++];
            *open =
                (piece){self, first, .tiled = tiled,
                        .near_root = self->cores > 1 && subtrees[i].flops * self->cores > self->tree->flops};
            bundled = subtrees[i];
            updates = 0;
        }
        open->end = first = i + 1;
        open->flops = bundled.flops;
        updates += fronts[i].rest > 0;
    }
}

static size_t in_lines(size_t elements)
{
    return (elements + LINE - 1) / LINE * LINE;
}

/* Cuts rows into blocks of nearly equal size, in whole cache lines, and gives their number. */
static int cut_rows(size_t rows, size_t tile, int *edge)
{
    size_t blocks = (rows + tile - 1) / tile, even = blocks ? in_lines((rows + blocks - 1) / blocks) : 1;
    *edge = (int)(even < tile ? even : tile);
    return (int)blocks;
}

static void cut_front(const front *f, cut *c, size_t tile)
{
    c->pivot_blocks = cut_rows((size_t)f->pivots, tile, &c->pivot_edge);
    c->blocks = c->pivot_blocks + cut_rows((size_t)f->rest, tile, &c->rest_edge);
}

/* A front's update is made while its children's are still there. So alternate levels of the tree use the two
 * ends of the stack, and nothing is ever moved. Gives the elements of the bundle's factor. */
static size_t lay_out_bundle(plan *self, const piece *p)
{
    const front *fronts = self->tree->fronts;
    for (int i = p->end - 1; i >= p->first; i--)
        self->cuts[i].stacks_downwards =
            fronts[i].parent != NONE && !self->cuts[fronts[i].parent].stacks_downwards;
    size_t factor = 0, used[2] = {0, 0};
    for (int i = p->first; i < p->end; i++) {
        const front *f = &fronts[i];
        cut *c = &self->cuts[i];
        cut_front(f, c, LARGEST_BUNDLED);
        c->panel = factor;
        factor += order_of(f) * (size_t)f->pivots;
        c->stacked = used[c->stacks_downwards];
        if (f->parent < p->end)
            used[c->stacks_downwards] += in_lines((size_t)f->rest * (size_t)f->rest);
        if (used[0] + used[1] > self->stack_size)
            self->stack_size = used[0] + used[1];
        if (f->first_child != NONE)
            used[!c->stacks_downwards] = self->cuts[f->first_child].stacked;
    }
    return factor;
}

/* Data */

/* Cuts every front, and gives the elements of the factor, with room to start each datum on a cache line. */
static double cut_fronts(plan *self, double *tiles)
{
    double elements = 0;
    for (const piece *p = self->pieces; p < self->pieces + self->piece_count; p++) {
        if (!p->tiled) {
            elements += (double)lay_out_bundle(self, p) + LINE;
            continue;
        }
        const front *f = &self->tree->fronts[p->first];
        cut *c = &self->cuts[p->first];
        cut_front(f, c, self->run->tile);
        for (int j = 0; j < c->pivot_blocks; j++)
            elements += (double)block_size(f, c, j) * ((double)order_of(f) - block_start(f, c, j)) +
                        (double)LINE * (c->blocks - j);
        *tiles += (double)c->blocks * (c->blocks + 1) / 2;
    }
    return elements;
}

/* `*home` may be NULL, and otherwise moves on. */
static heddle_data register_factor(const plan *self, double **home, size_t rows, size_t cols,
                                   const char *name)
{
    heddle_data data = heddle_matrix(self->run->rt, *home, rows, cols, 0, sizeof **home);
    heddle_name(self->run->rt, data, name);
    if (*home)
        *home += in_lines(rows * cols);
    return data;
}

static bool register_piece(plan *self, piece *p, double **home)
{
    const front *f = &self->tree->fronts[p->first], *last = &self->tree->fronts[p->end - 1];
    const cut *c = &self->cuts[p->first];
    p->entries =
        heddle_vector(self->run->rt, f->entries, (size_t)(last[1].entries - f->entries), sizeof *f->entries);
    heddle_name(self->run->rt, p->entries, "A");
    if (!(p->factor = calloc(p->tiled ? (size_t)c->blocks * (size_t)c->pivot_blocks : 1, sizeof *p->factor)))
        return false;
    char name[64];
    if (!p->tiled) {
        snprintf(name, sizeof name, "L%d to L%d", p->first, p->end - 1);
        size_t elements = self->cuts[p->end - 1].panel + order_of(last) * (size_t)last->pivots;
        *p->factor = register_factor(self, home, elements, 1, name);
        return true;
    }
    for (int j = 0; j < c->pivot_blocks; j++)
        for (int i = j; i < c->blocks; i++) {
            snprintf(name, sizeof name, "L%d(%d,%d)", p->first, i, j);
            *factor_tile(p, i, j) =
                register_factor(self, home, block_size(f, c, i), block_size(f, c, j), name);
        }
    return true;
}

/* For the fronts whose parent is in another piece. */
static bool prepare_updates(plan *self, const piece *p)
{
    for (int i = p->first; i < p->end; i++) {
        const front *f = &self->tree->fronts[i];
        cut *c = &self->cuts[i];
        if (f->parent < p->end)
            continue;
        size_t across = (size_t)(c->blocks - c->pivot_blocks);
        if (!(c->update = calloc(across * (across + 1) / 2 + 1, sizeof *c->update)))
            return false;
        c->places = heddle_vector(self->run->rt, f->places, (size_t)f->rest, sizeof *f->places);
        heddle_name(self->run->rt, c->places, "places");
    }
    return true;
}

/* Under --host-memory the factor has no home, so that it can spill. */
static int register_data(plan *self)
{
    app_run *run = self->run;
    bool has_home = host_cap(self) == SIZE_MAX || !run->computes;
    double tiles = 0, elements = cut_fronts(self, &tiles), largest = self->tree->largest;
    double handles = tiles * BYTES_A_TILE, memory = (double)app_free_memory();
    /* The largest front and its children's updates are there at once. */
    double values = has_home && run->computes ? (elements + largest * largest) * sizeof(double) : 0;
    if (handles + values > memory)
        return heddle_fail(HEDDLE_NO_MEMORY,
                           "the factor is too large for memory: it needs %.3g GiB, and %.3g GiB are free; %s",
                           (handles + values) / 0x1p30, memory / 0x1p30,
                           handles > values ? "try a larger --tile" : "--host-memory lets it spill to disk");
    double *home = has_home ? app_allocate(run, (size_t)elements, sizeof *home) : NULL;
    if (has_home && !home)
        return HEDDLE_NO_MEMORY;
    for (piece *p = self->pieces; p < self->pieces + self->piece_count; p++)
        if (!register_piece(self, p, &home) || !prepare_updates(self, p))
            return out_of_memory();
    self->stack = heddle_vector(run->rt, NULL, self->stack_size, sizeof(double));
    return heddle_name(run->rt, self->stack, "stack");
}

int plan_create(plan *self, app_run *run, const assembly_tree *tree)
{
    *self = (plan){run, tree, .stack_size = LINE};
    for (int i = 0; i < heddle_worker_count(run->rt); i++)
        self->cores += heddle_worker_at(run->rt, i)->kind == HEDDLE_CPU;
    if (!run->tile)
        run->tile = choose_tile(self);
    self->cuts = calloc((size_t)tree->count, sizeof *self->cuts);
    self->pieces = calloc((size_t)tree->count, sizeof *self->pieces);
    weight *subtrees = calloc((size_t)tree->count, sizeof *subtrees);
    bool room = self->cuts && self->pieces && subtrees;
    if (room)
        list_pieces(self, subtrees);
    free(subtrees);
    int status = room ? register_data(self) : out_of_memory();
    return status ? status : assembly_create_kernels(run->rt, &self->kernels);
}

void plan_free(plan *self)
{
    for (int i = 0; self->cuts && i < self->tree->count; i++)
        free(self->cuts[i].update);
    for (size_t i = 0; i < self->piece_count; i++)
        free(self->pieces[i].factor);
    free(self->cuts);
    free(self->pieces);
}
