/* Scales a matrix to a norm of 1, tile by tile. */
#include <heddle.h>
#include <math.h>
#include <stdio.h>

enum { N = 1000, TILE = 256, TILES = (N + TILE - 1) / TILE };

static int squares_cpu(heddle_call *call)
{
    heddle_view a = heddle_view_of(call, 0);
    double *x = a.ptr, *sum = heddle_view_of(call, 1).ptr;
    for (size_t j = 0; j < a.cols; j++)
        for (size_t i = 0; i < a.rows; i++)
            *sum += x[i + j * a.ld] * x[i + j * a.ld];
    return 0;
}

static int scale_cpu(heddle_call *call)
{
    heddle_view a = heddle_view_of(call, 0);
    double *x = a.ptr, factor = heddle_double_of(call, 1);
    for (size_t j = 0; j < a.cols; j++)
        for (size_t i = 0; i < a.rows; i++)
            x[i + j * a.ld] *= factor;
    return 0;
}

static int zero_cpu(heddle_call *call)
{
    *(double *)heddle_view_of(call, 0).ptr = 0;
    return 0;
}

static int add_cpu(heddle_call *call)
{
    *(double *)heddle_view_of(call, 0).ptr += *(double *)heddle_view_of(call, 1).ptr;
    return 0;
}

static const heddle_codelet squares = HEDDLE_CODELET(.name = "squares", .cpu = squares_cpu);
static const heddle_codelet scale = HEDDLE_CODELET(.name = "scale", .cpu = scale_cpu);
static const heddle_codelet zero = HEDDLE_CODELET(.name = "zero", .cpu = zero_cpu);
static const heddle_codelet add = HEDDLE_CODELET(.name = "add", .cpu = add_cpu);

/* A submission that is refused also fails heddle_stop(), so only the calls that give a value are checked. */
static void normalise(heddle_runtime *rt, double *values)
{
    heddle_data a = heddle_matrix(rt, values, N, N, 0, sizeof *values);
    heddle_data sum = heddle_vector(rt, NULL, 1, sizeof(double)); /* no home: a temporary */
    heddle_partition(rt, a, TILE, TILE, 0);

    heddle_begin_reduction(rt, sum, HEDDLE_RESTART, &zero, &add);
    for (size_t j = 0; j < TILES; j++)
        for (size_t i = 0; i < TILES; i++)
            HEDDLE_SUBMIT(rt, &squares, heddle_read(heddle_tile(rt, a, i, j, 0)), heddle_reduce(sum));

    heddle_view view;
    if (heddle_acquire(rt, heddle_read(sum), &view)) /* waits for the tasks that write it */
        return;
    double norm = sqrt(*(double *)view.ptr);
    heddle_release(rt, sum);

    printf("the norm was %g\n", norm);
    HEDDLE_SUBMIT(rt, &scale, heddle_update(a), heddle_double(1 / norm)); /* the whole, after its tiles */
}

int main(void)
{
    static double values[N * N];
    for (int i = 0; i < N * N; i++)
        values[i] = 3;

    heddle_runtime *rt;
    if (heddle_start(&rt, NULL) == 0) {
        normalise(rt, values);
        if (heddle_stop(rt) == 0)
            return fabs(values[N * N - 1] * N - 1) > 1e-12;
    }
    fprintf(stderr, "%s\n", heddle_error());
    return 1;
}
