/* The rates of the generated factorisations' kernels on the workers of the preset h100, as shares of those
 * workers' nominal rates. doc/performance.md says how each was measured. */
#include "durations.h"

#include <math.h>

enum { SMALLEST_TILE = 256, TILES = 4 }; /* each is twice the last */

#define CORE "Xeon, model 143"
#define CARD "CUDA NVIDIA H100 80GB HBM3"
#define TFLOPS(a, b, c, d)                     \
    {                                          \
        (a) / 54, (b) / 54, (c) / 54, (d) / 54 \
    }

static const struct measurement {
    const char *identity, *kernel;
    double shares[TILES];
} measurements[] = {
    {CORE, "syrk", {1.01, 0.98, 0.95, 0.97}},
    {CORE, "trsm", {0.30, 0.39, 0.53, 0.65}},
    {CORE, "potrf", {0.42, 0.45, 0.50, 0.53}},
    {CORE, "getrf", {0.38, 0.40, 0.51, 0.64}},
    {CARD, "gemm", TFLOPS(2.88, 23.8, 55.3, 62.9)},
    {CARD, "syrk", TFLOPS(3.05, 11.1, 54.6, 60.3)},
    {CARD, "trsm", TFLOPS(0.319, 1.16, 4.5, 17.1)},
    {CARD, "potrf", TFLOPS(0.212, 0.845, 3.21, 6.16)},
    {CARD, "getrf", TFLOPS(0.0901, 0.212, 0.793, 2.45)},
};

/* Straight lines between the measurements on logarithmic scales, and level ones beyond them. */
static double share_at(const struct measurement *m, double tile)
{
    double place = fmin(fmax(log2(tile / SMALLEST_TILE), 0), TILES - 1);
    int below = place < TILES - 1 ? (int)place : TILES - 2;
    return m->shares[below] * pow(m->shares[below + 1] / m->shares[below], place - below);
}

int durations_from_measurements(durations *d, const heddle_runtime *rt)
{
    for (size_t i = 0; d->g->tile > 0 && i < sizeof measurements / sizeof *measurements; i++) {
        const struct measurement *m = &measurements[i];
        duration_rule rule = {.type = RULE_SHARE, .value = share_at(m, d->g->tile)};
        uint32_t kind;
        for (size_t c = 0; c < d->classes.count && trace_names_find(&d->g->kinds, m->kernel, &kind); c++)
            if (strcmp(heddle_worker_at(rt, d->classes.at[c].first)->identity, m->identity) == 0 &&
                !durations_set(d, kind, c, rule))
                return HEDDLE_NO_MEMORY;
    }
    return 0;
}
