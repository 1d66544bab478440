/* The peer of `heddle run multifrontal`: CHOLMOD's supernodal factorisation of the same matrix, in the same
 * order, on a threaded BLAS. That module is under the GPL, so this is a program of its own, and never
 * installed. */
#include "host.h"
#include "ordering.h"
#include "timing.h"

#include <string.h>
#include <suitesparse/cholmod.h>

enum { ROUNDS = 3 };

typedef SuiteSparse_long index_t;

static double no_bytes(const app_run *run)
{
    (void)run;
    return 0;
}

static cholmod_sparse *lower_triangle(const sparse_system *system, cholmod_common *common)
{
    cholmod_sparse *a = cholmod_l_allocate_sparse(system->order, system->order, system->entries, true, true,
                                                  -1, CHOLMOD_REAL, common);
    if (!a)
        return NULL;
    index_t *starts = a->p, *rows = a->i, count = 0;
    for (size_t col = 0; col < system->order; col++) {
        system_row column;
        system_get_row(system, col, &column);
        for (const matrix_entry *entry = column.entries; entry < column.entries + column.count; entry++)
            if (entry->row >= col) {
                rows[count] = entry->row;
                ((double *)a->x)[count++] = entry->value;
            }
        starts[col + 1] = count;
    }
    return a;
}

static cholmod_factor *analyse(cholmod_sparse *a, const ordered_graph *graph, cholmod_common *common)
{
    index_t *order = calloc(a->nrow, sizeof *order);
    for (size_t step = 0; order && step < a->nrow; step++)
        order[step] = graph->unknown_at[step];
    common->supernodal = CHOLMOD_SUPERNODAL;
    common->nmethods = 1;
    common->method[0].ordering = CHOLMOD_GIVEN;
    cholmod_factor *l = order ? cholmod_l_analyze_p(a, order, NULL, 0, common) : NULL;
    free(order);
    return l;
}

static double log_determinant(const cholmod_factor *l)
{
    const index_t *first_col = l->super, *first_row = l->pi, *first_value = l->px;
    double sum = 0;
    for (size_t s = 0; s < l->nsuper; s++)
        for (index_t j = 0; j < first_col[s + 1] - first_col[s]; j++)
            sum += 2 * log(((double *)l->x)[first_value[s] + j + j * (first_row[s + 1] - first_row[s])]);
    return sum;
}

/* The first round only allocates the factor, which `heddle run` does not time either. */
static int measure(const sparse_system *system, const ordered_graph *graph)
{
    cholmod_common common;
    cholmod_l_start(&common);
    cholmod_sparse *a = lower_triangle(system, &common);
    cholmod_factor *l = a ? analyse(a, graph, &common) : NULL;
    double seconds[1 + ROUNDS];
    bool right = l;
    for (int round = 0; round <= ROUNDS && right; round++) {
        double began = bench_now();
        right = cholmod_l_factorize(a, l, &common) && common.status == CHOLMOD_OK;
        seconds[round] = bench_now() - began;
    }
    if (right) {
        double median = bench_median(seconds + 1, ROUNDS);
        printf("CHOLMOD, size %zu\n  %-16s %.4g s, %.1f GFLOP/s\n  %-16s %.0f\n  %-16s %.12g\n",
               system->order, "time", median, common.fl / 1e9 / median, "factor_nonzeros", common.lnz,
               "log-determinant", log_determinant(l));
    }
    int status = right ? 0 : heddle_fail(HEDDLE_FAILED, "CHOLMOD gave status %d", common.status);
    cholmod_l_free_factor(&l, &common);
    cholmod_l_free_sparse(&a, &common);
    cholmod_l_finish(&common);
    return status;
}

int main(int argc, char **argv)
{
    app_run run = {0};
    if (argc == 2)
        run.file = argv[1];
    else if (argc == 3 && strcmp(argv[1], "--size") == 0)
        run.size = strtoul(argv[2], NULL, 10);
    if (!run.file && (run.size < 1 || run.size > INT32_MAX)) {
        fputs("usage: cholmod FILE.mtx | --size N\n", stderr);
        return EXIT_BAD_INPUT;
    }
    int status = run.file ? app_read_matrix(run.file, MATRIX_SYMMETRIC, &run.matrix) : 0;
    if (run.file)
        run.size = run.matrix.order;
    sparse_system system = {0};
    ordered_graph graph = {0};
    if (status || (status = system_open(&system, &run, no_bytes)) ||
        (status = system_check_diagonal(&system)) || (status = ordering_create(&graph, &system)) ||
        (status = measure(&system, &graph)))
        fprintf(stderr, "cholmod: %s\n", heddle_error());
    ordering_free(&graph);
    sparse_matrix_free(&run.matrix);
    free(run.solution);
    return status ? EXIT_RUN_FAILED : EXIT_OK;
}
