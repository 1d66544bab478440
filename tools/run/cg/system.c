#include "system.h"

#include <math.h>

#include "../host.h"

enum { DEFAULT_ORDER = 64 * 64 * 64 };
/* The vectors, and a row of the Laplacian in arrays that grow by doubling. */
enum { BYTES_A_ROW = 7 * 8 + 2 * (7 * 12 + 4) };

static void generate_row(const cg_system *system, size_t index, cg_row *row)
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

void cg_system_row(const cg_system *system, size_t index, cg_row *row)
{
    if (system->edge) {
        generate_row(system, index, row);
        return;
    }
    size_t first = sparse_matrix_seek(&system->file, 0, index);
    row->count = sparse_matrix_seek(&system->file, 0, index + 1) - first;
    row->entries = row->count ? system->file.entries + first : NULL;
}

double cg_system_diagonal(const cg_system *system, size_t index)
{
    cg_row row;
    cg_system_row(system, index, &row);
    for (size_t i = 0; i < row.count; i++)
        if (row.entries[i].row == index)
            return row.entries[i].value;
    return 0;
}

double cg_system_residual(const cg_system *system, size_t index, const double *x)
{
    cg_row row;
    cg_system_row(system, index, &row);
    double sum = 0;
    for (size_t i = 0; i < row.count; i++) {
        size_t place = row.entries[i].row;
        sum += row.entries[i].value * (1 + app_random(1, place) - (x ? x[place] : 0));
    }
    return sum;
}

/* It stops at a bad diagonal, so a file that only claims a huge order costs nothing. */
static void survey(cg_system *system)
{
    for (size_t index = 0; index < system->order; index++) {
        if (!(cg_system_diagonal(system, index) > 0)) {
            system->bad_row = index + 1;
            return;
        }
        cg_row row;
        cg_system_row(system, index, &row);
        double sum = 0;
        for (size_t i = 0; i < row.count; i++)
            sum += fabs(row.entries[i].value);
        system->norm = fmax(system->norm, sum);
        system->entries += row.count;
    }
}

int cg_system_open(cg_system *system, app_run *run)
{
    system->file = run->matrix;
    if (!run->file) {
        run->size = run->size ? run->size : DEFAULT_ORDER;
        if (run->size > UINT32_MAX || run->size / (size_t)run->ranks * BYTES_A_ROW > app_free_memory())
            return heddle_fail(HEDDLE_NO_MEMORY,
                               "the problem is too large for memory: %zu unknowns need %.3g GiB", run->size,
                               (double)run->size * BYTES_A_ROW / 0x1p30);
        system->edge = 1;
        while (system->edge * system->edge * system->edge < run->size)
            system->edge++;
    }
    system->order = run->size;
    survey(system);
    return 0;
}
