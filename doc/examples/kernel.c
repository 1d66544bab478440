/* One kernel for CPU workers, CUDA and OpenCL: first as one task, and then shared among all workers. */
#include <stdio.h>

#include <heddle/kernel_language.h> /* last, since it defines names such as min and uint */

HEDDLE_KERNEL(axpy, (__global const double *x, __global double *y, double a), {
    size_t i = get_global_id(0);
    y[i] += a * x[i];
})

enum { N = 1 << 20 };

static int run(heddle_runtime *rt, double *xs, double *ys)
{
    heddle_data x = heddle_vector(rt, xs, N, sizeof *xs), y = heddle_vector(rt, ys, N, sizeof *ys);
    heddle_codelet *codelet;
    int status = heddle_kernel_create(rt, &(heddle_kernel)HEDDLE_KERNEL_OF(axpy), &codelet);
    if (status)
        return status;
    HEDDLE_SUBMIT(rt, codelet, heddle_read(x), heddle_update(y), heddle_double(2));
    HEDDLE_SPLIT(rt, codelet, heddle_tiled(heddle_read(x)), heddle_tiled(heddle_update(y)), heddle_double(3));
    return heddle_wait(rt);
}

int main(void)
{
    static double xs[N], ys[N];
    for (int i = 0; i < N; i++)
        xs[i] = i;

    heddle_runtime *rt;
    if (heddle_start(&rt, NULL) || run(rt, xs, ys) || heddle_stop(rt)) {
        fprintf(stderr, "%s\n", heddle_error());
        return 1;
    }
    printf("y[1000] = %g\n", ys[1000]);
    for (int i = 0; i < N; i++)
        if (ys[i] != 5 * xs[i])
            return 1;
    return 0;
}
