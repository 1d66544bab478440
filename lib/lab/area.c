#include "area.h"

#include <math.h>

enum { ROUNDS = 200, MOST_CELLS = 100000 };

/* The programme's dual puts a price on each worker's time, the prices adding up to 1, and buys each task
 * where it is cheapest. Any prices give a bound, so this needs no solver, and may stop at any time: it raises
 * the price of whoever is overloaded, in ever smaller steps. */
double area_bound(const double *seconds, size_t rows, size_t columns, const worker_class *classes)
{
    double prices[GRAPH_MAX_PROCESSORS], loads[GRAPH_MAX_PROCESSORS], best = 0;
    if (columns > GRAPH_MAX_PROCESSORS)
        return 0;
    for (size_t c = 0; c < columns; c++)
        prices[c] = classes ? classes[c].rate / classes[0].rate : 1;
    for (int round = 0; round < ROUNDS && columns; round++) {
        double paid = 0, total = 0, most = 0;
        memset(loads, 0, columns * sizeof *loads);
        for (const double *row = seconds; row < seconds + rows * columns; row += columns) {
            size_t cheapest = 0;
            double least = row[0] * prices[0];
            for (size_t c = 1; c < columns; c++) {
                double cost = row[c] * prices[c];
                cheapest = cost < least ? c : cheapest;
                least = cost < least ? cost : least;
            }
            paid += least;
            loads[cheapest] += row[cheapest];
        }
        for (size_t c = 0; c < columns; c++) {
            int count = classes ? classes[c].count : 1;
            total += prices[c] * count;
            most = fmax(most, loads[c] /= count);
        }
        best = fmax(best, paid / total);
        if (most <= best)
            break;
        double step = pow(0.97, round);
        for (size_t c = 0; c < columns; c++)
            prices[c] *= exp(step * (loads[c] - paid / total) / most);
    }
    return best;
}

static bool in_proportion(const double *a, const double *b, size_t columns)
{
    double ratio = NAN;
    for (size_t c = 0; c < columns; c++) {
        double own = a[c] / b[c];
        if (isnan(own)) /* both are 0, or neither can run there */
            continue;
        ratio = isnan(ratio) ? own : ratio;
        if (!(ratio > 0 && fabs(own / ratio - 1) < 1e-10))
            return false;
    }
    return true;
}

int area_add(area *a, uint32_t kind, const double *row)
{
    if (!LIST_REACH(a->latest, kind + (size_t)1))
        return HEDDLE_NO_MEMORY;
    size_t *end = &a->latest.at[kind];
    if (!*end || !in_proportion(a->cells.at + *end - a->columns, row, a->columns)) {
        *end = a->cells.count + a->columns;
        if (!LIST_REACH(a->cells, *end))
            return HEDDLE_NO_MEMORY;
    }
    for (size_t c = 0; c < a->columns; c++)
        a->cells.at[*end - a->columns + c] += row[c];
    a->columns = a->cells.count > MOST_CELLS ? 0 : a->columns;
    return 0;
}

void area_free(area *a)
{
    free(a->cells.at);
    free(a->latest.at);
}
