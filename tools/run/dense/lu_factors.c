#include "lu_factors.h"
#include "substitute.h"

#include <cblas.h>

/* A panel from its diagonal down. Its pivots count from 1 there. */
typedef struct panel {
    heddle_view l;
    const int *pivots;
    size_t first; /* row and column */
} panel;

/* Visits the first `count` panels. */
static int each_panel(const tiled_matrix *a, const heddle_data *pivots, size_t count, bool backward,
                      void (*visit)(panel p, void *user), void *user)
{
    heddle_runtime *rt = a->run->rt;
    int status = 0;
    for (size_t turn = 0; turn < count && !status; turn++) {
        size_t k = backward ? count - 1 - turn : turn, first = k * a->run->tile;
        heddle_view columns, chosen;
        if ((status = heddle_acquire(rt, heddle_read(pivots[k]), &chosen)))
            break;
        if (!(status = heddle_acquire(rt, heddle_read(tile_at(a, 0, k)), &columns))) {
            visit((panel){rows_of(columns, first, columns.rows - first), chosen.ptr, first}, user);
            heddle_release(rt, tile_at(a, 0, k));
        }
        heddle_release(rt, pivots[k]);
    }
    return status;
}

static void multiply(panel p, void *user)
{
    double *y = (double *)user + p.first;
    const double *l = p.l.ptr;
    int width = (int)p.l.cols, ld = (int)p.l.ld;
    cblas_dgemv(CblasColMajor, CblasNoTrans, (int)p.l.rows - width, width, 1, l + width, ld, y, 1, 1,
                y + width, 1);
    cblas_dtrmv(CblasColMajor, CblasLower, CblasNoTrans, CblasUnit, width, l, ld, y, 1);
    for (int i = width - 1; i >= 0; i--)
        if (p.pivots[i] - 1 != i)
            cblas_dswap(1, y + i, 1, y + p.pivots[i] - 1, 1);
}

int lu_multiply_lower(const tiled_matrix *a, const heddle_data *pivots, double *y)
{
    return each_panel(a, pivots, a->cols, true, multiply, y);
}

static void solve(panel p, void *user)
{
    const app_run *run = user;
    size_t sides = run->sides, width = p.l.cols;
    double *x = run->solution + p.first * sides;
    for (size_t i = 0; i < width; i++)
        if ((size_t)p.pivots[i] - 1 != i)
            cblas_dswap((int)sides, x + i * sides, 1, x + ((size_t)p.pivots[i] - 1) * sides, 1);
    substitute_unit(p.l, x, sides);
    subtract_product(rows_of(p.l, width, p.l.rows - width), false, x, x + width * sides, sides);
}

int lu_solve_lower(const tiled_matrix *a, const heddle_data *pivots)
{
    return each_panel(a, pivots, a->cols, false, solve, a->run);
}

typedef struct followed_row {
    size_t place; /* where it is in the present panel */
    double *entries;
} followed_row;

static void follow(panel p, void *user)
{
    followed_row *row = user;
    size_t at = row->place - p.first;
    for (size_t j = 0; j < p.l.cols && j < at; j++)
        row->entries[p.first + j] = ((const double *)p.l.ptr)[at + j * p.l.ld];
    for (size_t i = p.l.cols; i-- > 0;) {
        size_t other = (size_t)p.pivots[i] - 1;
        at = at == i ? other : at == other ? i : at;
    }
    row->place = p.first + at;
}

int lu_row_of_lower(const tiled_matrix *a, const heddle_data *pivots, size_t index, double *row)
{
    return each_panel(a, pivots, index / a->run->tile + 1, true, follow, &(followed_row){index, row});
}
