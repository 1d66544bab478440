/* Smooths a row-major grid in uneven strips whose halos overlap, and then lists the points that are still
 * hot.
 */
#include <heddle.h>
#include <stdio.h>

enum { ROWS = 100, COLS = 80, STEPS = 10 };

static double *at(const heddle_tensor *t, size_t i, size_t j)
{
    return (double *)t->ptr + (ptrdiff_t)i * t->stride[0] + (ptrdiff_t)j * t->stride[1];
}

/* The input has one more row above and below. */
static int smooth_cpu(heddle_call *call)
{
    heddle_tensor out = heddle_tensor_of(call, 0), in = heddle_tensor_of(call, 1);
    for (size_t i = 0; i < out.extent[0]; i++)
        for (size_t j = 0; j < out.extent[1]; j++)
            *at(&out, i, j) = (*at(&in, i, j) + *at(&in, i + 1, j) + *at(&in, i + 2, j)) / 3;
    return 0;
}

static int select_cpu(heddle_call *call)
{
    heddle_tensor grid = heddle_tensor_of(call, 1);
    size_t count = 0;
    for (size_t i = 0; i < grid.extent[0]; i++)
        count += *at(&grid, i, 0) > 0.1;
    int status = heddle_resize(call, 0, &count);
    size_t *rows = heddle_view_of(call, 0).ptr; /* after the resizing */
    for (size_t i = 0; i < grid.extent[0] && !status; i++)
        if (*at(&grid, i, 0) > 0.1)
            *rows++ = i;
    return status;
}

static const heddle_codelet smooth = HEDDLE_CODELET(.name = "smooth", .cpu = smooth_cpu);
static const heddle_codelet select_hot = HEDDLE_CODELET(.name = "select", .cpu = select_cpu);

static heddle_data strip(heddle_runtime *rt, heddle_data grid, size_t from, size_t to)
{
    return heddle_slice(rt, grid, (size_t[]){from, 0}, (size_t[]){to - from, COLS}, NULL);
}

int main(void)
{
    static double a[2][ROWS][COLS];
    static const size_t cut[] = {1, 20, 50, ROWS - 1};
    heddle_runtime *rt;
    if (heddle_start(&rt, NULL)) {
        fprintf(stderr, "%s\n", heddle_error());
        return 1;
    }
    a[0][50][0] = 1;
    heddle_data grid[2];
    for (int k = 0; k < 2; k++) {
        heddle_tensor home = {.ptr = a[k],
                              .element_size = sizeof(double),
                              .dims = 2,
                              .extent = {ROWS, COLS},
                              .stride = {COLS, 1}};
        grid[k] = heddle_register_tensor(rt, HEDDLE_HOST, &home);
    }
    for (int step = 0; step < STEPS; step++) {
        heddle_data from = grid[step % 2], to = grid[1 - step % 2];
        for (int s = 0; s < 3; s++)
            HEDDLE_SUBMIT(rt, &smooth, heddle_write(strip(rt, to, cut[s], cut[s + 1])),
                          heddle_read(strip(rt, from, cut[s] - 1, cut[s + 1] + 1)));
    }
    heddle_tensor guess = {
        .element_size = sizeof(size_t), .dims = 1, .flags = HEDDLE_RESIZABLE, .extent = {10}};
    heddle_data hot = heddle_register_tensor(rt, HEDDLE_HOST, &guess);
    HEDDLE_SUBMIT(rt, &select_hot, heddle_write(hot), heddle_read(grid[0]));

    heddle_view list = {0};
    if (heddle_acquire(rt, heddle_read(hot), &list) == 0) {
        printf("%zu rows are hot\n", list.rows);
        heddle_release(rt, hot);
    }
    if (heddle_stop(rt)) {
        fprintf(stderr, "%s\n", heddle_error());
        return 1;
    }
    return list.rows != 5;
}
