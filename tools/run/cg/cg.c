/* Conjugate gradients with a Jacobi preconditioner. Vectors are cut into bands of `tile` rows, and the matrix
 * into the sparse blocks where two bands meet. A refused submission shows at the next read or wait. */
#include "../app.h"
#include "../csr/csr.h"
#include "../host.h"
#include "../system.h"
#include "kernels.h"

#include <math.h>
#include <stdlib.h>

enum {
    ITERATIONS_A_LOOK = 8, /* the host's look at the residual drains the pipeline */
    UNTESTED_ITERATIONS = 96,
    LEAST_DEFAULT_TILE = 8192,
    MOST_SUMS = 1 << 18, /* about as many items as a large GPU runs at once */
    ROWS_A_SUM = 8,      /* at least, or the sums would cost as much as the vectors */
    FOLDED = 64,         /* how many sums each item of a fold adds up */
    MOST_FOLDS = 3,
    BYTES_AN_ENTRY = 12,
    BYTES_A_ROW = 56,    /* six vectors, and where its entries start */
    BYTES_A_BAND = 16384 /* a rough cost of its data and blocks */
};

/* The part of a band's rows that multiplies another band. It leaves out empty rows at both ends. */
typedef struct block {
    struct block *next;
    size_t row_band, column_band, first, rows;
    csr *matrix; /* stays empty on the ranks that do not own the band */
    heddle_data data;
} block;

typedef struct band {
    size_t first, rows;
    heddle_data b, d, x, r, p, q; /* d is the inverse of the diagonal */
    double *home;                 /* of b, d and x in turn; NULL on other ranks */
    block *blocks;                /* the diagonal one first */
    block *latest_reader;         /* while the blocks are built */
} band;

typedef struct solver {
    app_run *run;
    sparse_system system;
    band *bands;
    size_t band_count;
    heddle_data sums[MOST_FOLDS]; /* the partial sums, and then ever fewer */
    size_t folds;
    heddle_data rz, next_rz, pq;
    double goal;  /* for rz */
    int exponent; /* of the power of two that the present b was multiplied by */
    heddle_codelet *multiply, *kernels[CG_KERNELS];
    heddle_region *iteration;
} solver;

/* Solving */

static void begin_sum(const solver *s)
{
    app_begin_reduction(s->run, s->sums[0], HEDDLE_RESTART, s->kernels[CG_ZERO], s->kernels[CG_ADD]);
}

static void end_sum(const solver *s, heddle_data total)
{
    for (size_t i = 0; i < s->folds; i++)
        APP_SUBMIT(s->run, s->kernels[CG_FOLD], heddle_read(s->sums[i]),
                   heddle_write(i + 1 < s->folds ? s->sums[i + 1] : total));
}

static void submit_start(const solver *s)
{
    begin_sum(s);
    for (const band *v = s->bands; v < s->bands + s->band_count; v++)
        APP_SUBMIT(s->run, s->kernels[CG_BEGIN], heddle_reduce(s->sums[0]), heddle_read(v->b),
                   heddle_read(v->d), heddle_write(v->x), heddle_write(v->r), heddle_write(v->p));
    end_sum(s, s->rz);
}

/* Every iteration submits the same tasks with the same arguments, so one process can record them once. */
static int submit_iteration(void *state)
{
    const solver *s = state;
    begin_sum(s);
    for (const band *v = s->bands; v < s->bands + s->band_count; v++) {
        for (const block *a = v->blocks; a; a = a->next)
            APP_SUBMIT(s->run, s->multiply, heddle_read(a->data), heddle_read(s->bands[a->column_band].p),
                       a == v->blocks ? heddle_write(v->q) : heddle_update(v->q),
                       heddle_int((int64_t)a->first), heddle_int((int64_t)a->rows),
                       heddle_int(a != v->blocks));
        APP_SUBMIT(s->run, s->kernels[CG_DOT], heddle_reduce(s->sums[0]), heddle_read(v->p),
                   heddle_read(v->q));
    }
    end_sum(s, s->pq);

    begin_sum(s);
    for (const band *v = s->bands; v < s->bands + s->band_count; v++)
        APP_SUBMIT(s->run, s->kernels[CG_ADVANCE], heddle_reduce(s->sums[0]), heddle_update(v->r),
                   heddle_read(v->q), heddle_read(v->d), heddle_read(s->rz), heddle_read(s->pq),
                   heddle_double(s->goal));
    end_sum(s, s->next_rz);

    for (const band *v = s->bands; v < s->bands + s->band_count; v++)
        APP_SUBMIT(s->run, s->kernels[CG_REDIRECT], heddle_update(v->p), heddle_update(v->x),
                   heddle_read(v->r), heddle_read(v->d), heddle_read(s->rz), heddle_read(s->pq),
                   heddle_read(s->next_rz), heddle_double(s->goal));
    APP_SUBMIT(s->run, s->kernels[CG_FOLD], heddle_read(s->next_rz), heddle_write(s->rz));
    return 0;
}

static int bring_home(const solver *s)
{
    int status = app_wait(s->run);
    for (const band *v = s->bands; v < s->bands + s->band_count; v++)
        if (!status && v->home && !(status = heddle_acquire(s->run->rt, heddle_read(v->x), NULL)))
            status = heddle_release(s->run->rt, v->x);
    return status;
}

/* The goal assumes that x is not small. So a user's b is scaled, exactly, to about the norm of A. */
static int exponent_for(const solver *s, size_t side)
{
    double largest = 0;
    for (size_t i = 0; i < s->run->size && s->run->rhs; i++)
        largest = fmax(largest, fabs(system_rhs(&s->system, i, side)));
    return largest > 0 && isfinite(s->system.norm) ? ilogb(s->system.norm) - ilogb(largest) : 0;
}

static int load_side(solver *s, size_t side)
{
    app_run *run = s->run;
    s->exponent = exponent_for(s, side);
    for (const band *v = s->bands; v < s->bands + s->band_count; v++) {
        if (!v->home)
            continue;
        int status = heddle_acquire(run->rt, heddle_write(v->b), NULL);
        if (status || (status = heddle_acquire(run->rt, heddle_write(v->d), NULL)))
            return status;
        for (size_t i = 0; i < v->rows && run->computes; i++) {
            v->home[i] = ldexp(system_rhs(&s->system, v->first + i, side), s->exponent);
            v->home[v->rows + i] = 1 / system_diagonal(&s->system, v->first + i);
        }
        heddle_release(run->rt, v->b);
        heddle_release(run->rt, v->d);
    }
    return 0;
}

static int store_side(const solver *s, size_t side)
{
    app_run *run = s->run;
    double *x = calloc(run->tile, sizeof *x);
    int status = app_agree(run, x ? 0 : heddle_fail(HEDDLE_NO_MEMORY, "out of memory for the solution"));
    for (const band *v = s->bands; v < s->bands + s->band_count && x && !status; v++) {
        status = app_read(run, v->x, x, v->rows * sizeof *x);
        for (size_t i = 0; i < v->rows; i++)
            run->solution[(v->first + i) * run->sides + side] = ldexp(x[i], -s->exponent);
    }
    free(x);
    return status;
}

/* Adds the iterations that it takes to *total. */
static int solve_side(solver *s, size_t *total)
{
    app_run *run = s->run;
    size_t most = run->iterations ? run->iterations
                  : run->computes ? 100 + 10 * run->size
                                  : UNTESTED_ITERATIONS;
    size_t done = 0;
    double rz = INFINITY;
    submit_start(s);
    int status =
        run->ranks > 1 || s->iteration ? 0 : heddle_record(run->rt, &s->iteration, submit_iteration, s);
    while (!status && done < most && rz > s->goal) {
        for (int i = 0; i < ITERATIONS_A_LOOK && done < most && !status; i++, done++)
            status = s->iteration ? heddle_replay(run->rt, s->iteration, NULL, 0) : submit_iteration(s);
        if (!status)
            status = app_read(run, s->rz, &rz, sizeof rz);
    }
    *total += done;
    int cause = bring_home(s); /* a wait names the task that failed first */
    status = cause ? cause : status;
    if (!status && isnan(rz))
        return heddle_fail(HEDDLE_FAILED,
                           "the matrix is not positive definite, or its products overflow: "
                           "conjugate gradients broke down within %zu iterations",
                           done);
    return status;
}

/* `fill` loads the first side and `check` stores the last, so that a single one is timed without either. */
static int compute(app_run *run)
{
    solver *s = run->state;
    size_t done = 0;
    int status = solve_side(s, &done);
    for (size_t side = 1; side < run->sides && !status; side++)
        if (!(status = store_side(s, side - 1)) && !(status = app_agree(run, load_side(s, side))))
            status = solve_side(s, &done);
    run->flops = (double)done * (2 * (double)s->system.entries + 12 * (double)run->size);
    app_report(run, "iterations", json_integer((json_int_t)done));
    return status;
}

/* Setting up */

static heddle_data placed_vector(app_run *run, double *home, size_t length, size_t place, const char *name)
{
    heddle_data data = heddle_vector(run->rt, home, length, sizeof(double));
    heddle_name(run->rt, data, name);
    return app_place(run, data, place, APP_1D);
}

static void register_sums(solver *s, size_t wanted)
{
    size_t count = wanted < MOST_SUMS ? wanted : MOST_SUMS;
    do {
        s->sums[s->folds++] = placed_vector(s->run, NULL, count, 0, "sums");
        count = (count + FOLDED - 1) / FOLDED;
    } while (count > 1 && s->folds < MOST_FOLDS);
}

static block *add_block(solver *s, size_t row_band, size_t column_band, size_t first)
{
    block *a = calloc(1, sizeof *a), *diagonal = s->bands[row_band].blocks;
    if (!a)
        return NULL;
    block **link = diagonal ? &diagonal->next : &s->bands[row_band].blocks;
    *a = (block){*link, row_band, column_band, first, .matrix = csr_create()};
    *link = s->bands[column_band].latest_reader = a;
    return a->matrix ? a : NULL;
}

/* The blocks are private to each rank, since only a band's owner runs the tasks that read them. */
static int build_blocks(solver *s, size_t index)
{
    const band *v = &s->bands[index];
    const size_t tile = s->run->tile;
    bool room = add_block(s, index, index, 0);
    for (size_t i = 0; i < v->rows && room; i++) {
        system_row row;
        system_get_row(&s->system, v->first + i, &row);
        for (const matrix_entry *e = row.entries; e < row.entries + row.count && room; e++) {
            block *a = s->bands[e->row / tile].latest_reader;
            if (!a || a->row_band != index)
                a = add_block(s, index, e->row / tile, i);
            room =
                a && (!v->home || !csr_append(a->matrix, i - a->first, (uint32_t)(e->row % tile), e->value));
            if (room)
                a->rows = i - a->first + 1;
        }
    }
    if (!room)
        return heddle_fail(HEDDLE_NO_MEMORY,
                           "the problem is too large for memory; try a smaller one, or other tiles");
    for (block *a = v->blocks; a; a = a->next) {
        a->data = heddle_object(s->run->rt, &csr_layout, a->matrix);
        heddle_name(s->run->rt, a->data, "A");
    }
    return 0;
}

static int build_bands(solver *s)
{
    app_run *run = s->run;
    size_t count = (run->size + run->tile - 1) / run->tile, my_rows = 0;
    if (count > app_free_memory() / BYTES_A_BAND || !(s->bands = calloc(count, sizeof *s->bands)))
        return heddle_fail(HEDDLE_NO_MEMORY, "%zu tiles are too many for memory; use a larger --tile", count);
    s->band_count = count;
    for (size_t i = 0; i < count; i++) {
        s->bands[i].first = i * run->tile;
        s->bands[i].rows = i + 1 < count ? run->tile : run->size - i * run->tile;
        my_rows += app_mine(run, i, APP_1D) ? s->bands[i].rows : 0;
    }
    double *next_home = app_allocate(run, 3 * my_rows, sizeof(double));
    int status = next_home ? 0 : HEDDLE_NO_MEMORY;
    for (size_t i = 0; i < count && !status; i++) {
        band *v = &s->bands[i];
        if (app_mine(run, i, APP_1D)) {
            v->home = next_home;
            next_home += 3 * v->rows;
        }
        v->b = placed_vector(run, v->home, v->rows, i, "b");
        v->d = placed_vector(run, v->home ? v->home + v->rows : NULL, v->rows, i, "d");
        v->x = placed_vector(run, v->home ? v->home + 2 * v->rows : NULL, v->rows, i, "x");
        v->r = placed_vector(run, NULL, v->rows, i, "r");
        v->p = placed_vector(run, NULL, v->rows, i, "p");
        v->q = placed_vector(run, NULL, v->rows, i, "q");
        status = build_blocks(s, i);
    }
    return status;
}

/* The vectors, and a row of the Laplacian in arrays that grow by doubling. */
static double least_bytes(const app_run *run)
{
    return (double)run->size / run->ranks * (BYTES_A_ROW + 2 * (7 * BYTES_AN_ENTRY + 4));
}

static int prepare(app_run *run)
{
    solver *s = run->state;
    s->run = run;
    app_census census;
    int status = app_take_census(run, &census);
    if (!status)
        status = system_open(&s->system, run, least_bytes);
    if (status || s->system.bad_row)
        return status;
    /* Then no element of the residual is above 1e-13 of the norm. */
    s->goal = 1e-26 * s->system.norm;

    double bytes = BYTES_AN_ENTRY * (double)s->system.entries + BYTES_A_ROW * (double)run->size;
    double bands = app_suits_gpus(run, &census, bytes) ? census.gpus : census.workers;
    size_t share = (size_t)ceil((double)run->size / bands);
    if (!run->tile)
        run->tile = share > LEAST_DEFAULT_TILE ? share : LEAST_DEFAULT_TILE;
    run->tile = run->tile < run->size ? run->tile : run->size;
    register_sums(s, census.gpus > 0 ? (run->tile + ROWS_A_SUM - 1) / ROWS_A_SUM : 1);
    s->rz = placed_vector(run, NULL, 1, 0, "rz");
    s->next_rz = placed_vector(run, NULL, 1, 0, "next rz");
    s->pq = placed_vector(run, NULL, 1, 0, "pq");
    if ((status = build_bands(s)) || (status = csr_create_multiply(run->rt, &s->multiply)))
        return status;
    return cg_create_kernels(run->rt, s->kernels);
}

static int fill(app_run *run)
{
    solver *s = run->state;
    int status = system_check_diagonal(&s->system);
    return status ? status : load_side(s, 0);
}

static int check(app_run *run)
{
    const solver *s = run->state;
    int status = store_side(s, run->sides - 1);
    run->residual = system_residual(&s->system);
    run->tolerance = 1e-11;
    return status;
}

static void destroy(app_run *run)
{
    solver *s = run->state;
    for (size_t i = 0; i < s->band_count; i++) {
        for (block *a = s->bands[i].blocks, *next; a; a = next) {
            next = a->next;
            csr_free(a->matrix);
            free(a);
        }
    }
    free(s->bands);
}

const app cg_app = {.name = "cg",
                    .summary = "conjugate gradients on a sparse file, or a Laplacian with --size unknowns",
                    .takes_file = true,
                    .shape = MATRIX_SYMMETRIC,
                    .takes_iterations = true,
                    .takes_mpi = true,
                    .state_size = sizeof(solver),
                    .prepare = prepare,
                    .fill = fill,
                    .compute = compute,
                    .check = check,
                    .destroy = destroy};
