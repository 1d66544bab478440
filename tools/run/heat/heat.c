/* The heat equation in a cube with cold walls, by explicit steps of a seven-point stencil. Tiles exchange
 * only their faces, so little crosses between memories. A refused submission shows at the next wait. */
#include "../app.h"
#include "../host.h"
#include "kernels.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

enum { DEFAULT_SIZE = 128, DEFAULT_STEPS = 100, SMALL_TILE = 48, BYTES_A_TILE = 8192, FACES = 6 };

static const double RATE = 0.125; /* a step is stable up to 1/6 */

typedef struct tile {
    size_t corner[3], shape[3];
    double *home;         /* NULL on other ranks */
    heddle_data field[2]; /* before an even step and before an odd one; the latter has no home */
    heddle_data faces[FACES];
    heddle_data halo[FACES]; /* the neighbours' faces, or the wall */
} tile;

typedef struct cube {
    app_run *run;
    tile *tiles;
    size_t count;
    heddle_codelet *kernels[HEAT_KERNELS];
    heddle_region *two_steps;
} cube;

/* Stepping */

#define SIX(access, data)                                                                          \
    access((data)[0]), access((data)[1]), access((data)[2]), access((data)[3]), access((data)[4]), \
        access((data)[5])

/* What a step has read is discarded, so it is never written back or spilled. */
static void submit_step(const cube *c, int from)
{
    const heddle_arg edge = heddle_int((int64_t)c->run->tile);
    for (const tile *t = c->tiles; t < c->tiles + c->count; t++)
        APP_SUBMIT(c->run, c->kernels[HEAT_FACES], heddle_read(t->field[from]), SIX(heddle_write, t->faces),
                   edge);
    for (const tile *t = c->tiles; t < c->tiles + c->count; t++) {
        APP_SUBMIT(c->run, c->kernels[HEAT_STEP], heddle_read(t->field[from]), SIX(heddle_read, t->halo),
                   edge, heddle_double(RATE), heddle_write(t->field[!from]));
        app_discard(c->run, t->field[from]);
    }
    for (const tile *t = c->tiles; t < c->tiles + c->count; t++)
        for (int face = 0; face < FACES; face++)
            app_discard(c->run, t->faces[face]);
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
    for (const tile *t = c->tiles; t < c->tiles + c->count; t++) {
        APP_SUBMIT(c->run, c->kernels[HEAT_COPY], heddle_read(t->field[1]), heddle_write(t->field[0]));
        app_discard(c->run, t->field[1]);
    }
}

/* Acquires each of this rank's tiles in turn. `visit` may be NULL. */
static int visit_tiles(const cube *c, heddle_arg (*access)(heddle_data),
                       void (*visit)(const cube *c, const tile *t, void *user), void *user)
{
    for (const tile *t = c->tiles; t < c->tiles + c->count; t++) {
        if (!t->home)
            continue;
        int status = heddle_acquire(c->run->rt, access(t->field[0]), NULL);
        if (status)
            return status;
        if (visit)
            visit(c, t, user);
        heddle_release(c->run->rt, t->field[0]);
    }
    return 0;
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
    return status ? status : visit_tiles(c, heddle_read, NULL, NULL);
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

static double exact_value(const exact_field *exact, const tile *t, size_t i, size_t j, size_t k)
{
    double sum = 0;
    for (int wave = 0; wave < WAVES; wave++)
        sum += exact->profile[wave][0][t->corner[0] + i] * exact->profile[wave][1][t->corner[1] + j] *
               exact->profile[wave][2][t->corner[2] + k];
    return sum;
}

static void fill_tile(const cube *c, const tile *t, void *exact)
{
    double *next = t->home;
    for (size_t k = 0; k < t->shape[2] && c->run->computes; k++)
        for (size_t j = 0; j < t->shape[1]; j++)
            for (size_t i = 0; i < t->shape[0]; i++)
                *next++ = exact_value(exact, t, i, j, k);
}

static int fill(app_run *run)
{
    exact_field exact;
    double *tables = tabulate(&exact, run->size, 0);
    int status = tables ? visit_tiles(run->state, heddle_write, fill_tile, &exact) : HEDDLE_NO_MEMORY;
    free(tables);
    return status;
}

static void check_tile(const cube *c, const tile *t, void *user)
{
    (void)c;
    exact_field *exact = user;
    const double *next = t->home;
    for (size_t k = 0; k < t->shape[2]; k++) {
        for (size_t j = 0; j < t->shape[1]; j++) {
            for (size_t i = 0; i < t->shape[0]; i++) {
                double expected = exact_value(exact, t, i, j, k), error = fabs(*next++ - expected);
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
    int status = tables ? visit_tiles(run->state, heddle_read, check_tile, &exact) : HEDDLE_NO_MEMORY;
    free(tables);
    double sums[2] = {exact.error, exact.peak};
    int summed = app_sum(run, sums, 2);
    run->residual = sums[0] / fmax(sums[1], DBL_MIN / DBL_EPSILON); /* a small cube cools to nothing */
    run->tolerance = 1e-14 * (double)(10 + run->iterations);
    return status ? status : summed;
}

/* Setting up */

static size_t volume(const tile *t)
{
    return t->shape[0] * t->shape[1] * t->shape[2];
}

static void register_tile(app_run *run, tile *t, size_t index)
{
    for (int i = 0; i < 2; i++) {
        heddle_data field = heddle_block(run->rt, i ? NULL : t->home, t->shape[0], t->shape[1], t->shape[2],
                                         0, 0, sizeof(double));
        heddle_name(run->rt, field, i ? "odd field" : "field");
        t->field[i] = app_place(run, field, index, APP_1D);
    }
    for (int i = 0; i < FACES; i++) {
        heddle_data face = heddle_vector(run->rt, NULL, run->tile * run->tile, sizeof(double));
        heddle_name(run->rt, face, "face");
        t->faces[i] = app_place(run, face, index, APP_1D);
    }
}

static int build_tiles(cube *c, size_t across)
{
    app_run *run = c->run;
    const size_t strides[3] = {1, across, across * across};
    size_t face = run->tile * run->tile, my_points = 0;
    for (size_t n = 0; n < c->count; n++) {
        tile *t = &c->tiles[n];
        for (int axis = 0; axis < 3; axis++) {
            t->corner[axis] = n / strides[axis] % across * run->tile;
            t->shape[axis] =
                t->corner[axis] + run->tile < run->size ? run->tile : run->size - t->corner[axis];
        }
        my_points += app_mine(run, n, APP_1D) ? volume(t) : 0;
    }
    double *next_home = app_allocate(run, face + my_points, sizeof(double));
    if (!next_home)
        return HEDDLE_NO_MEMORY;
    heddle_data wall = heddle_vector(run->rt, next_home, face, sizeof(double)); /* each rank has its own */
    heddle_name(run->rt, wall, "wall");
    next_home += face;
    for (size_t n = 0; n < c->count; n++) {
        if (app_mine(run, n, APP_1D)) {
            c->tiles[n].home = next_home;
            next_home += volume(&c->tiles[n]);
        }
        register_tile(run, &c->tiles[n], n);
    }
    for (size_t n = 0; n < c->count; n++) {
        for (size_t axis = 0; axis < 3; axis++) {
            size_t place = n / strides[axis] % across, low = 2 * axis, high = low + 1;
            c->tiles[n].halo[low] = place > 0 ? c->tiles[n - strides[axis]].faces[high] : wall;
            c->tiles[n].halo[high] = place + 1 < across ? c->tiles[n + strides[axis]].faces[low] : wall;
        }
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
    double cuts = fmin(ceil(cbrt(pieces)), ceil((double)run->size / SMALL_TILE));
    run->tile = run->tile ? run->tile : (size_t)ceil((double)run->size / cuts);
    run->tile = run->tile < run->size ? run->tile : run->size;

    size_t across = (run->size + run->tile - 1) / run->tile;
    double tiles = pow((double)across, 3),
           points = 2 * pow((double)run->size, 3) + tiles * FACES * pow((double)run->tile, 2);
    double bytes = tiles * BYTES_A_TILE + (run->computes ? points * sizeof(double) / run->ranks : 0);
    if (bytes > (double)app_free_memory() || points > 0x1p56 ||
        !(c->tiles = calloc((size_t)tiles, sizeof *c->tiles)))
        return heddle_fail(
            HEDDLE_NO_MEMORY,
            "the problem is too large for memory: a cube of edge %zu in tiles of edge %zu needs %.3g GiB",
            run->size, run->tile, bytes / 0x1p30);
    c->count = (size_t)tiles;
    run->expected_tasks = c->count * (2 * run->iterations + run->iterations % 2);
    status = build_tiles(c, across);
    return status ? status : heat_create_kernels(run->rt, c->kernels);
}

static void destroy(app_run *run)
{
    free(((cube *)run->state)->tiles);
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
