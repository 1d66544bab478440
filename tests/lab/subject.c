/* A user's program for `heddle explore`. Its argument names the mistake that it makes, if any. */
#include <heddle.h>
#include <stdio.h>
#include <string.h>

static double x[8] = {1, 2, 3, 4, 5, 6, 7, 8}, y[8], z[8], total;
static long history;

static int twice(heddle_call *call)
{
    heddle_view v = heddle_view_of(call, 0);
    for (size_t i = 0; i < v.rows; i++)
        ((double *)v.ptr)[i] = 2 * ((double *)v.ptr)[i] + 1;
    return 0;
}

static int copy(heddle_call *call)
{
    memcpy(heddle_view_of(call, 1).ptr, heddle_view_of(call, 0).ptr, sizeof x);
    return 0;
}

static int copy_x_unasked(heddle_call *call)
{
    memcpy(heddle_view_of(call, 0).ptr, x, sizeof x);
    return 0;
}

static int remember(heddle_call *call)
{
    history = 3 * history + heddle_int_of(call, 0);
    return 0;
}

static int zero(heddle_call *call)
{
    *(double *)heddle_view_of(call, 0).ptr = 0;
    return 0;
}

static int add(heddle_call *call)
{
    *(double *)heddle_view_of(call, 0).ptr += *(double *)heddle_view_of(call, 1).ptr / 3;
    return 0;
}

static int combine(heddle_call *call)
{
    *(double *)heddle_view_of(call, 0).ptr += *(double *)heddle_view_of(call, 1).ptr;
    return 0;
}

#define CODELET(body) \
    static const heddle_codelet body##_codelet = HEDDLE_CODELET(.name = #body, .cpu = body, .cuda = body)
CODELET(twice);
CODELET(copy);
CODELET(copy_x_unasked);
CODELET(remember);
CODELET(zero);
CODELET(add);
CODELET(combine);

int main(int argc, char **argv)
{
    const char *mistake = argc > 1 ? argv[1] : "";
    heddle_runtime *rt;
    if (heddle_start(&rt, NULL))
        return fprintf(stderr, "%s\n", heddle_error()), 1;
    heddle_data dx = heddle_vector(rt, x, 8, sizeof *x), dy = heddle_vector(rt, y, 8, sizeof *y);
    heddle_data dz = heddle_vector(rt, z, 8, sizeof *z), sum = heddle_vector(rt, &total, 1, sizeof total);

    heddle_arg mode = strcmp(mistake, "read") == 0    ? heddle_read(dx)
                      : strcmp(mistake, "write") == 0 ? heddle_write(dx)
                                                      : heddle_update(dx);
    HEDDLE_SUBMIT(rt, &twice_codelet, mode, heddle_label("first"), heddle_on_kind(HEDDLE_CPU));
    HEDDLE_SUBMIT(rt, &copy_codelet, heddle_read(dx), heddle_write(dy));
    if (strcmp(mistake, "undeclared") == 0)
        HEDDLE_SUBMIT(rt, &copy_x_unasked_codelet, heddle_write(dz));
    else
        HEDDLE_SUBMIT(rt, &copy_codelet, heddle_read(dx), heddle_write(dz));
    HEDDLE_SUBMIT(rt, &twice_codelet, heddle_update(dz));
    for (int i = 0; i < 3 && strcmp(mistake, "global") == 0; i++)
        HEDDLE_SUBMIT(rt, &remember_codelet, heddle_int(i));

    bool commutes = strcmp(mistake, "commute") == 0;
    if (commutes) {
        HEDDLE_SUBMIT(rt, &twice_codelet, heddle_commute(dz), heddle_read(dx));
        HEDDLE_SUBMIT(rt, &zero_codelet, heddle_commute(dz));
    }

    heddle_data inputs[] = {dx, dy, dz};
    heddle_begin_reduction(rt, sum, HEDDLE_RESTART, &zero_codelet, &combine_codelet);
    for (int i = 0; i < 6; i++)
        HEDDLE_SUBMIT(rt, &add_codelet, heddle_reduce(sum), heddle_read(inputs[i % 3]));
    for (int i = 0; i < 3; i++)
        HEDDLE_SUBMIT(rt, &add_codelet, heddle_commute(sum), heddle_read(inputs[i]));
    if (heddle_stop(rt))
        return fprintf(stderr, "%s\n", heddle_error()), 1;
    printf("%a %ld\n", total, history);
    return commutes && z[0] != 0;
}
