/* The plain C that portable kernels are compared with. The build gives this file -O3, so that it vectorises.
 */
#include "bench.h"

__attribute__((noinline)) static void axpy(size_t count, const double *restrict x, double *restrict y,
                                           double a)
{
    for (size_t i = 0; i < count; i++)
        y[i] += a * x[i];
}

__attribute__((noinline)) static void stencil(const problem *work, const double *restrict x,
                                              double *restrict y, double a)
{
    size_t ld = work->rows, plane = ld * work->cols;
    for (size_t k = 1; k + 1 < work->layers; k++)
        for (size_t j = 1; j + 1 < work->cols; j++)
            for (size_t i = 1, n = 1 + j * ld + k * plane; i + 1 < ld; i++, n++)
                y[n] = x[n] + a * (x[n - 1] + x[n + 1] + x[n - ld] + x[n + ld] + x[n - plane] + x[n + plane]);
}

void run_plain_loops(void *work, int repeats)
{
    const problem *own = work;
    for (int i = 0; i < repeats; i++) {
        if (own->stencil)
            stencil(own, own->x, own->y, 0.125);
        else
            axpy(own->rows, own->x, own->y, 0.125);
    }
}
