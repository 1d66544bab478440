/* P A P' = L L' for a sparse symmetric positive definite matrix, by the multifrontal method. Only the
 * numerical factorisation is timed. */
#include "codelets.h"
#include "plan.h"

#include <float.h>

typedef struct multifrontal {
    sparse_system system;
    assembly_tree tree;
    plan plan;
} multifrontal;

/* The factor of a cube has more than 2 n^(4/3) entries, once it is large enough to matter. This spares the
 * minutes that it would take to order a hopeless one. */
static double least_bytes(const app_run *run)
{
    enum { BYTES_TO_ORDER_A_ROW = 512 };
    double order = (double)run->size;
    bool resident = run->computes && heddle_memory_at(run->rt, HEDDLE_HOST)->capacity == SIZE_MAX;
    return fmax(BYTES_TO_ORDER_A_ROW * order, resident ? 2 * pow(order, 4.0 / 3) * sizeof(double) : 0);
}

static void report_count(app_run *run, const char *key, double count)
{
    app_report(run, key, json_integer((json_int_t)count));
}

static int prepare(app_run *run)
{
    multifrontal *self = run->state;
    int status = system_open(&self->system, run, least_bytes);
    if (status || self->system.bad_row || (status = tree_build(&self->tree, run, &self->system)) ||
        (status = plan_create(&self->plan, run, &self->tree)))
        return status;
    run->flops = self->tree.flops;
    report_count(run, "fronts", self->tree.count);
    report_count(run, "factor_nonzeros", self->tree.nonzeros);
    return dense_warm_up(run, CHOLESKY_FAMILY);
}

/* The tasks write all of the factor, and only read A. */
static int fill(app_run *run)
{
    const multifrontal *self = run->state;
    return system_check_diagonal(&self->system);
}

static int compute(app_run *run)
{
    plan *tasks = &((multifrontal *)run->state)->plan;
    plan_submit(tasks);
    int status = heddle_wait(run->rt);
    report_count(run, "peak_temporaries",
                 (double)atomic_load_explicit(&tasks->running.peak, memory_order_relaxed));
    report_count(run, "peak_in_order",
                 (double)atomic_load_explicit(&tasks->in_order.peak, memory_order_relaxed));
    return status == HEDDLE_FAILED ? app_explain(status, "the matrix is not positive definite") : status;
}

static int check(app_run *run)
{
    const multifrontal *self = run->state;
    double logdet;
    int status = plan_solve(&self->plan, &self->system, &logdet);
    if (status)
        return status;
    app_report(run, "logdet", command_json_number(logdet));
    run->residual = system_residual(&self->system);
    run->tolerance = ((double)run->size + 100) * DBL_EPSILON;
    return 0;
}

static void destroy(app_run *run)
{
    multifrontal *self = run->state;
    plan_free(&self->plan);
    tree_free(&self->tree);
}

const app multifrontal_app = {.name = "multifrontal",
                              .summary = "sparse Cholesky of a file, or of a Laplacian with --size unknowns",
                              .takes_file = true,
                              .shape = MATRIX_SYMMETRIC,
                              .state_size = sizeof(multifrontal),
                              .prepare = prepare,
                              .fill = fill,
                              .compute = compute,
                              .check = check,
                              .destroy = destroy};
