#include "system.h"
#include "host.h"

#include <stdlib.h>

enum { DEFAULT_ORDER = 64 * 64 * 64 };

static void generate_row(const sparse_system *system, size_t index, system_row *row)
{
    const size_t edge = system->edge, strides[3] = {edge * edge, edge, 1};
    matrix_entry *next = row->generated;
    for (int axis = 0; axis < 3; axis++)
        if (index / strides[axis] % edge > 0)
            *next++ = (matrix_entry){.row = (uint32_t)(index - strides[axis]), .value = -1};
    *next++ = (matrix_entry){.row = (uint32_t)index, .value = 6};
    for (int axis = 2; axis >= 0; axis--)
        if (index / strides[axis] % edge < edge - 1 && index + strides[axis] < system->order)
            *next++ = (matrix_entry){.row = (uint32_t)(index + strides[axis]), .value = -1};
    row->entries = row->generated;
    row->count = (size_t)(next - row->generated);
}

void system_get_row(const sparse_system *system, size_t index, system_row *row)
{
    if (system->edge) {
        generate_row(system, index, row);
        return;
    }
    size_t first = sparse_matrix_seek(&system->run->matrix, 0, index);
    row->count = sparse_matrix_seek(&system->run->matrix, 0, index + 1) - first;
    row->entries = row->count ? system->run->matrix.entries + first : NULL;
}

double system_diagonal(const sparse_system *system, size_t index)
{
    system_row row;
    system_get_row(system, index, &row);
    for (size_t i = 0; i < row.count; i++)
        if (row.entries[i].row == index)
            return row.entries[i].value;
    return 0;
}

double system_rhs(const sparse_system *system, size_t index, size_t side)
{
    if (system->run->rhs)
        return system->run->rhs[index * system->run->sides + side];
    system_row row;
    system_get_row(system, index, &row);
    double sum = 0;
    for (size_t i = 0; i < row.count; i++)
        sum += row.entries[i].value * (1 + app_random(1, row.entries[i].row));
    return sum;
}

double system_residual(const sparse_system *system)
{
    const app_run *run = system->run;
    double worst = 0;
    for (size_t side = 0; side < run->sides; side++) {
        double error = 0;
        for (size_t index = 0; index < system->order; index++) {
            system_row row;
            system_get_row(system, index, &row);
            double left = system_rhs(system, index, side);
            for (size_t i = 0; i < row.count; i++)
                left -= row.entries[i].value * run->solution[row.entries[i].row * run->sides + side];
            error = app_larger(error, fabs(left));
        }
        worst = app_larger(worst, app_backward_error(run, side, error, system->norm));
    }
    return worst;
}

/* It stops at a bad diagonal, so a file that only claims a huge order costs nothing. */
static void survey(sparse_system *system)
{
    for (size_t index = 0; index < system->order; index++) {
        if (!(system_diagonal(system, index) > 0)) {
            system->bad_row = index + 1;
            return;
        }
        system_row row;
        system_get_row(system, index, &row);
        double sum = 0;
        for (size_t i = 0; i < row.count; i++)
            sum += fabs(row.entries[i].value);
        system->norm = fmax(system->norm, sum);
        system->entries += row.count;
    }
}

int system_open(sparse_system *system, app_run *run, double (*least_bytes)(const app_run *run))
{
    system->run = run;
    if (!run->file) {
        run->size = run->size ? run->size : DEFAULT_ORDER;
        if (least_bytes(run) > (double)app_free_memory())
            return heddle_fail(HEDDLE_NO_MEMORY,
                               "the problem is too large for memory: %zu unknowns need at least %.3g GiB",
                               run->size, least_bytes(run) / 0x1p30);
        system->edge = 1;
        while (system->edge * system->edge * system->edge < run->size)
            system->edge++;
    }
    system->order = run->size;
    survey(system);
    if (run->rhs || system->bad_row)
        return 0;
    run->sides = 1;
    run->solution = calloc(run->size, sizeof *run->solution);
    return run->solution ? 0 : heddle_fail(HEDDLE_NO_MEMORY, "out of memory");
}

int system_check_diagonal(const sparse_system *system)
{
    if (!system->bad_row)
        return 0;
    return heddle_fail(HEDDLE_FAILED, "the matrix is not positive definite: diagonal entry %zu is %g",
                       system->bad_row, system_diagonal(system, system->bad_row - 1));
}
