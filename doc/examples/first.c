/* Two tasks, of which the second needs what the first writes. */
#include <heddle.h>
#include <stdio.h>

static int axpy_cpu(heddle_call *call)
{
    heddle_view x = heddle_view_of(call, 0), y = heddle_view_of(call, 1);
    for (size_t i = 0; i < y.rows; i++)
        ((double *)y.ptr)[i] += heddle_double_of(call, 2) * ((double *)x.ptr)[i];
    return 0; /* anything else fails the task */
}
static const heddle_codelet axpy = HEDDLE_CODELET(.name = "axpy", .cpu = axpy_cpu);

int main(void)
{
    double xs[] = {1, 2, 3}, ys[] = {10, 20, 30};
    heddle_runtime *rt;
    if (heddle_start(&rt, NULL) == 0) {
        heddle_data x = heddle_vector(rt, xs, 3, sizeof *xs), y = heddle_vector(rt, ys, 3, sizeof *ys);
        HEDDLE_SUBMIT(rt, &axpy, heddle_read(x), heddle_update(y), heddle_double(2));
        HEDDLE_SUBMIT(rt, &axpy, heddle_read(y), heddle_update(x), heddle_double(-1));
        if (heddle_stop(rt) == 0) { /* waits, brings the data home, and reports any failure */
            printf("x = %g %g %g\n", xs[0], xs[1], xs[2]);
            return 0;
        }
    }
    fprintf(stderr, "%s\n", heddle_error());
    return 1;
}
