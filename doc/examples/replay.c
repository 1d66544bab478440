/* Integrates an oscillator for one radian, with a time step that is recorded once and replayed. */
#include <stdio.h>

#include <heddle/kernel_language.h>

HEDDLE_KERNEL(axpy, (__global const double *x, __global double *y, double a), {
    size_t i = get_global_id(0);
    y[i] += a * x[i];
})

struct oscillator {
    heddle_runtime *rt;
    heddle_codelet *axpy;
    heddle_data x, v;
};

static int step(void *user)
{
    const struct oscillator *o = user;
    heddle_arg kick = heddle_parameter(0, heddle_double(0)), drift = heddle_parameter(1, heddle_double(0));
    HEDDLE_SUBMIT(o->rt, o->axpy, heddle_read(o->x), heddle_update(o->v), kick);
    HEDDLE_SUBMIT(o->rt, o->axpy, heddle_read(o->v), heddle_update(o->x), drift);
    return 0;
}

static int integrate(heddle_runtime *rt, double *x, double *v, double dt)
{
    struct oscillator o = {rt, NULL, heddle_vector(rt, x, 1, sizeof *x), heddle_vector(rt, v, 1, sizeof *v)};
    if (heddle_kernel_create(rt, &(heddle_kernel)HEDDLE_KERNEL_OF(axpy), &o.axpy))
        return 1;
    heddle_region *region;
    int status = heddle_record(rt, &region, step, &o); /* runs nothing */
    for (int i = 0; i < 1000 && !status; i++)
        status = heddle_replay(rt, region, (heddle_arg[]){heddle_double(-dt), heddle_double(dt)}, 2);
    return status;
}

int main(void)
{
    double x = 1, v = 0;
    heddle_runtime *rt;
    if (heddle_start(&rt, NULL) || integrate(rt, &x, &v, 0.001) || heddle_stop(rt)) {
        fprintf(stderr, "%s\n", heddle_error());
        return 1;
    }
    printf("x = %.3f\n", x);
    return !(fabs(x - cos(1.0)) < 1e-3);
}
