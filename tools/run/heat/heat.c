/* The heat equation in a cube with cold walls, by explicit steps of a seven-point stencil. A task writes a
 * tile of one array, and reads a slightly larger slice of the other. Those slices overlap, and Heddle moves
 * only what is stale of each. A refused submission shows at the next wait. */
#include "../app.h"
#include "../host.h"
#include "kernels.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

enum { DEFAULT_SIZE = 128, DEFAULT_STEPS = 100, SMALL_TILE = 24, BYTES_A_TILE = 8192 };

static const double RATE = 0.125; /* a step is stable up to 1/6 */

/* Each pair of data below is of the field before an even step, and before an odd one. */
typedef struct tile {
    heddle_data inner[2], outer[2];
} tile;

/* One rank's layers of the cube. Its arrays have a further layer towards each neighbouring slab. */
typedef struct slab {
    size_t first, layers; /* its own, in the cube */
    size_t below, above;  /* 1 where it has a neighbour */
    double *home;         /* of the even array; NULL on other ranks. The odd one has none. */
    heddle_data field[2];
    heddle_data own; /* its own layers of the even array */
} slab;

/* A slab's outermost layer, and the place for it in the next one. */
typedef struct border {
    heddle_data from[2], to[2];
} border;

typedef struct cube {
    app_run *run;
    slab *slabs;
    tile *tiles;
    border *borders;
    size_t slab_count, tile_count, border_count;
    heddle_codelet *kernels[HEAT_KERNELS];
    heddle_region *two_steps;
} cube;

/* Stepping */

/* What a step has read is discarded, so it is never written back or spilled. */
static void submit_step(const cube *c, int from)
{
    for (const border *b = c->borders; b < c->borders + c->border_count; b++) {
        APP_SUBMIT(c->run, c->kernels[HEAT_COPY], heddle_read(b->from[from]), heddle_write(b->to[from]));
        app_drop_copies(c->run, b->from[from]);
    }
    for (const tile *t = c->tiles; t < c->tiles + c->tile_count; t++)
        APP_SUBMIT(c->run, c->kernels[HEAT_STEP], heddle_read(t->outer[from]), heddle_double(RATE),
                   heddle_write(t->inner[!from]));
    for (const tile *t = c->tiles; t < c->tiles + c->tile_count; t++)
        app_discard(c->run, t->inner[from]);
}

/* Every pair of steps submits the same tasks with the same arguments, so one process can record them once. */
static int submit_two_steps(void *state)
{
    submit_step(state, 0);
    submit_step(state, 1);
    return 0;
}

static void submit_last_odd_step(const cube *c)
{
    submit_step(c, 0);
    for (const tile *t = c->tiles; t < c->tiles + c->tile_count; t++) {
        APP_SUBMIT(c->run, c->kernels[HEAT_COPY], heddle_read(t->inner[1]), heddle_write(t->inner[0]));
        app_discard(c->run, t->inner[1]);
    }
}

/* Acquires this rank's slab, if it has one. `visit` may be NULL. */
static int visit_slab(const cube *c, heddle_arg (*access)(heddle_data),
                      void (*visit)(const cube *c, const slab *s, double *points, void *user), void *user)
{
    if ((size_t)c->run->rank >= c->slab_count)
        return 0;
    const slab *s = &c->slabs[c->run->rank];
    heddle_view view;
    int status = heddle_acquire(c->run->rt, access(s->own), &view);
    if (status)
        return status;
    if (visit && c->run->computes)
        visit(c, s, view.ptr, user);
    return heddle_release(c->run->rt, s->own);
}

static int compute(app_run *run)
{
    cube *c = run->state;
    int status =
        run->ranks > 1 || c->two_steps ? 0 : heddle_record(run->rt, &c->two_steps, submit_two_steps, c);
    for (size_t pair = 0; pair < run->iterations / 2 && !status; pair++)
        status = c->two_steps ? heddle_replay(run->rt, c->two_steps, NULL, 0) : submit_two_steps(c);
    if (status)
        return status;
    if (run->iterations % 2)
        submit_last_odd_step(c);
    run->flops = 9 * pow((double)run->size, 3) * (double)run->iterations;
    app_report(run, "iterations", json_integer((json_int_t)run->iterations));
    status = app_wait(run);
    return status ? status : visit_slab(c, heddle_read, NULL, NULL);
}

/* The exact answer. The field is a sum of two standing waves, and a step only scales each. The second differs
 * along every axis, so it shows a face that went to the wrong place. */

enum { WAVES = 2 };
static const int half_periods[WAVES][3] = {{1, 1, 1}, {2, 3, 4}};

typedef struct exact_field {
    double *profile[WAVES][3]; /* along each axis; the first carries the amplitude */
    double error, peak;
} exact_field;

/* The caller frees what it returns. */
static double *tabulate(exact_field *exact, size_t size, size_t steps)
{
    double *tables = malloc(sizeof *tables * WAVES * 3 * size), *next = tables;
    for (int wave = 0; wave < WAVES && tables; wave++) {
        double factor = 1;
        for (int axis = 0; axis < 3; axis++, next += size) {
            double angle = M_PI * half_periods[wave][axis] / (double)(size + 1);
            factor -= 4 * RATE * pow(sin(angle / 2), 2);
            exact->profile[wave][axis] = next;
            for (size_t i = 0; i < size; i++)
                next[i] = sin(angle * (double)(i + 1));
        }
        for (size_t i = 0; i < size; i++)
            exact->profile[wave][0][i] *= pow(factor, (double)steps);
    }
    if (!tables)
        heddle_fail(HEDDLE_NO_MEMORY, "out of memory");
    return tables;
}

static double exact_value(const exact_field *exact, size_t i, size_t j, size_t k)
{
    double sum = 0;
    for (int wave = 0; wave < WAVES; wave++)
        sum += exact->profile[wave][0][i] * exact->profile[wave][1][j] * exact->profile[wave][2][k];
    return sum;
}

static void fill_slab(const cube *c, const slab *s, double *points, void *exact)
{
    for (size_t k = s->first; k < s->first + s->layers; k++)
        for (size_t j = 0; j < c->run->size; j++)
            for (size_t i = 0; i < c->run->size; i++)
                *points++ = exact_value(exact, i, j, k);
}

static int fill(app_run *run)
{
    exact_field exact;
    double *tables = tabulate(&exact, run->size, 0);
    int status = tables ? visit_slab(run->state, heddle_write, fill_slab, &exact) : HEDDLE_NO_MEMORY;
    free(tables);
    return status;
}

static void check_slab(const cube *c, const slab *s, double *points, void *user)
{
    exact_field *exact = user;
    for (size_t k = s->first; k < s->first + s->layers; k++) {
        for (size_t j = 0; j < c->run->size; j++) {
            for (size_t i = 0; i < c->run->size; i++) {
                double expected = exact_value(exact, i, j, k), error = fabs(*points++ - expected);
                exact->error = isnan(error) ? INFINITY : fmax(exact->error, error);
                exact->peak = fmax(exact->peak, fabs(expected));
            }
        }
    }
}

/* The residual is the largest error over the largest exact value; on several ranks, their sums' ratio. */
static int check(app_run *run)
{
    exact_field exact = {0};
    double *tables = tabulate(&exact, run->size, run->iterations);
    int status = tables ? visit_slab(run->state, heddle_read, check_slab, &exact) : HEDDLE_NO_MEMORY;
    free(tables);
    double sums[2] = {exact.error, exact.peak};
    int summed = app_sum(run, sums, 2);
    run->residual = sums[0] / fmax(sums[1], DBL_MIN / DBL_EPSILON); /* a small cube cools to nothing */
    run->tolerance = 1e-14 * (double)(10 + run->iterations);
    return status ? status : summed;
}

/* Setting up */

/* The same box of both arrays of a slab. */
static void slice_both(const cube *c, const slab *s, const size_t first[3], const size_t extent[3],
                       heddle_data slices[2])
{
    for (int i = 0; i < 2; i++)
        slices[i] = app_place(c->run, heddle_slice(c->run->rt, s->field[i], first, extent, NULL),
                              (size_t)(s - c->slabs), APP_1D);
}

static void slice_layer(const cube *c, const slab *s, size_t layer, heddle_data slices[2])
{
    slice_both(c, s, (size_t[]){0, 0, layer}, (size_t[]){c->run->size, c->run->size, 1}, slices);
}

/* It has whole rows. Short runs within a large array would defeat a core's prefetcher, and make slow copies.
 */
static void add_tile(cube *c, const slab *s, const size_t corner[3])
{
    const size_t size = c->run->size, own_end[] = {size, size, s->below + s->layers},
                 end[] = {size, size, own_end[2] + s->above};
    size_t extent[3], outer_corner[3], outer_extent[3];
    for (int axis = 0; axis < 3; axis++) {
        extent[axis] = MIN(axis ? c->run->tile : size, own_end[axis] - corner[axis]);
        outer_corner[axis] = corner[axis] - (corner[axis] > 0);
        outer_extent[axis] = MIN(corner[axis] + extent[axis] + 1, end[axis]) - outer_corner[axis];
    }
    tile *t = &c->tiles[c->tile_count++];
    slice_both(c, s, corner, extent, t->inner);
    slice_both(c, s, outer_corner, outer_extent, t->outer);
}

static int build_slab(cube *c, size_t index)
{
    app_run *run = c->run;
    size_t size = run->size, first = size * index / c->slab_count, end = size * (index + 1) / c->slab_count;
    slab *s = &c->slabs[index];
    *s = (slab){first, end - first, .below = first > 0, .above = end < size};
    size_t depth = s->below + s->layers + s->above;
    if (app_mine(run, index, APP_1D) && !(s->home = app_allocate(run, size * size * depth, sizeof(double))))
        return HEDDLE_NO_MEMORY;
    for (int i = 0; i < 2; i++) {
        s->field[i] = heddle_block(run->rt, i ? NULL : s->home, size, size, depth, 0, 0, sizeof(double));
        heddle_name(run->rt, s->field[i], i ? "odd field" : "field");
    }
    s->own = heddle_slice(run->rt, s->field[0], (size_t[]){0, 0, s->below}, (size_t[]){size, size, s->layers},
                          NULL);
    for (size_t k = 0; k < s->layers; k += run->tile)
        for (size_t j = 0; j < size; j += run->tile)
            add_tile(c, s, (size_t[]){0, j, s->below + k});
    if (s->below) {
        const slab *under = s - 1;
        border *up = &c->borders[c->border_count++], *down = &c->borders[c->border_count++];
        slice_layer(c, under, under->below + under->layers - 1, up->from);
        slice_layer(c, s, 0, up->to);
        slice_layer(c, s, 1, down->from);
        slice_layer(c, under, under->below + under->layers, down->to);
    }
    return 0;
}

static int prepare(app_run *run)
{
    cube *c = run->state;
    c->run = run;
    app_census census;
    int status = app_take_census(run, &census);
    if (status)
        return status;
    run->size = run->size ? run->size : DEFAULT_SIZE;
    run->iterations = run->iterations ? run->iterations : DEFAULT_STEPS;
    double fields = 2 * pow((double)run->size, 3) * sizeof(double);
    double pieces = app_suits_gpus(run, &census, fields) ? census.gpus : 2 * census.workers;
    double cuts = fmin(ceil(sqrt(pieces)), ceil((double)run->size / SMALL_TILE));
    run->tile = run->tile ? run->tile : (size_t)ceil((double)run->size / cuts);
    run->tile = run->tile < run->size ? run->tile : run->size;

    c->slab_count = MIN((size_t)run->ranks, run->size);
    double across = ceil((double)run->size / (double)run->tile);
    double tiles = across * (across + (double)c->slab_count - 1); /* at most */
    double bytes = tiles * BYTES_A_TILE + (run->computes ? fields / run->ranks : 0);
    if (bytes > (double)app_free_memory() || fields > 0x1p59 ||
        !(c->tiles = calloc((size_t)tiles, sizeof *c->tiles)) ||
        !(c->slabs = calloc(c->slab_count, sizeof *c->slabs)) ||
        !(c->borders = calloc(2 * c->slab_count, sizeof *c->borders)))
        return heddle_fail(
            HEDDLE_NO_MEMORY,
            "the problem is too large for memory: a cube of edge %zu in tiles of edge %zu needs %.3g GiB",
            run->size, run->tile, bytes / 0x1p30);
    for (size_t i = 0; i < c->slab_count && !status; i++)
        status = build_slab(c, i);
    run->expected_tasks =
        (c->tile_count + c->border_count) * run->iterations + c->tile_count * (run->iterations % 2);
    return status ? status : heat_create_kernels(run->rt, c->kernels);
}

static void destroy(app_run *run)
{
    cube *c = run->state;
    free(c->slabs);
    free(c->tiles);
    free(c->borders);
}

const app heat_app = {.name = "heat",
                      .summary = "steps of the heat equation in a cube of edge --size",
                      .takes_iterations = true,
                      .takes_mpi = true,
                      .state_size = sizeof(cube),
                      .prepare = prepare,
                      .fill = fill,
                      .compute = compute,
                      .check = check,
                      .destroy = destroy};
