/* Tasks of several cores, whose bodies use OpenMP. Build it with -fopenmp. */
#include <heddle.h>
#include <limits.h>
#include <stdio.h>

enum { N = 1 << 20, STEPS = 10 };

static int twice_cpu(heddle_call *call)
{
    heddle_view x = heddle_view_of(call, 0);
#pragma omp parallel for /* with a thread on each of the task's cores */
    for (size_t i = 0; i < x.rows; i++)
        ((double *)x.ptr)[i] *= 2;
    return 0;
}
static const heddle_codelet twice = HEDDLE_CODELET(.name = "twice", .cpu = twice_cpu);

int main(void)
{
    static double xs[N];
    for (int i = 0; i < N; i++)
        xs[i] = 1;

    heddle_runtime *rt;
    if (heddle_start(&rt, NULL) == 0) {
        heddle_data x = heddle_vector(rt, xs, N, sizeof *xs);
        for (int step = 0; step < STEPS; step++)
            HEDDLE_SUBMIT(rt, &twice, heddle_update(x), heddle_cores(1, INT_MAX));
        if (heddle_stop(rt) == 0) {
            printf("x = %g\n", xs[N - 1]);
            return xs[N - 1] != 1 << STEPS;
        }
    }
    fprintf(stderr, "%s\n", heddle_error());
    return 1;
}
