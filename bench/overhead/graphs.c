#include "runtime.h"
#include "timing.h"

#include <math.h>
#include <stdint.h>

cell cells[CELL_COUNT];

/* Alone on its cache lines, since every worker reads it. */
static struct {
    _Alignas(128) long count;
} multiplications;

__attribute__((noinline)) void work(void)
{
    uint64_t x = 3;
    for (long left = multiplications.count; left > 0; left--) {
        x *= x;
        __asm__ volatile("" : "+r"(x));
    }
}

static double time_one_multiplication(void)
{
    double best = INFINITY;
    multiplications.count = 10000000;
    for (int attempt = 0; attempt < 5; attempt++) {
        double start = bench_now();
        work();
        best = fmin(best, bench_now() - start);
    }
    return best / (double)multiplications.count;
}

void set_task_seconds(double seconds)
{
    static double each;
    if (each == 0)
        each = time_one_multiplication();
    multiplications.count = lround(seconds / each);
}

long submit_independent(long tasks)
{
    for (long i = 0; i < tasks; i++)
        runtime_submit(0, NULL);
    return tasks;
}

long submit_chain(long tasks)
{
    for (long i = 0; i < tasks; i++)
        runtime_submit(1, (const int[]){0});
    return tasks;
}

/* Two rows of cells take turns. A cell is computed from the three nearest in the other row. */
long submit_stencil(int width, long steps)
{
    for (long step = 0; step < steps; step++) {
        int source = step % 2 ? width : 0, target = width - source;
        for (int x = 0; x < width; x++) {
            int uses[MAX_USES] = {target + x, source + x}, count = 2;
            if (x > 0)
                uses[count++] = source + x - 1;
            if (x + 1 < width)
                uses[count++] = source + x + 1;
            runtime_submit(count, uses);
        }
    }
    return steps * width;
}

static int tile(int row, int col)
{
    return row * MAX_TILES + col;
}

/* The dependencies of a right-looking factorisation: potrf, trsm, syrk and gemm. */
long submit_cholesky(int tiles)
{
    for (int panel = 0; panel < tiles; panel++) {
        runtime_submit(1, (const int[]){tile(panel, panel)});
        for (int row = panel + 1; row < tiles; row++)
            runtime_submit(2, (const int[]){tile(row, panel), tile(panel, panel)});
        for (int row = panel + 1; row < tiles; row++) {
            runtime_submit(2, (const int[]){tile(row, row), tile(row, panel)});
            for (int col = panel + 1; col < row; col++)
                runtime_submit(3, (const int[]){tile(row, col), tile(row, panel), tile(col, panel)});
        }
    }
    return (long)tiles * (tiles + 1) * (tiles + 2) / 6;
}
