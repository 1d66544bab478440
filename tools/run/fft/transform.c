#include "transform.h"

#include <heddle/kernel_language.h>

/* CPU workers cannot run its barriers, but this compiler can check its text. */
#include "fft.cl" // NOLINT(bugprone-suspicious-include)
HEDDLE_EMBED(fft_source, "fft.cl")

_Static_assert((int)FFT_LENGTH == TRANSFORM_LENGTH, "the kernel is written for one length");

static void group_for_each_column(const heddle_call *call, size_t range[3])
{
    (void)call;
    range[0] = range[1] * FFT_ITEMS;
    range[1] = 1;
}

static double flops(const heddle_call *call)
{
    return TRANSFORM_FLOPS * (double)heddle_view_of(call, 0).cols;
}

int transform_open(transform *self, heddle_runtime *rt)
{
    static const heddle_kernel kernel =
        HEDDLE_INIT(heddle_kernel, .name = "fft", .source = &fft_source, .launch = HEDDLE_GROUPS,
                    .group = {FFT_ITEMS}, .range = group_for_each_column);
    int status = heddle_kernel_create(rt, &kernel, &self->codelet);
    if (status)
        return status;
    self->rt = rt;
    self->codelet->flops = flops;
    for (int k = 0; k < FFT_ITEMS; k++) {
        double angle = -2 * M_PI * k / FFT_LENGTH;
        self->root_values[k] = (point){(float)cos(angle), (float)sin(angle)};
    }
    self->roots = heddle_vector(rt, self->root_values, FFT_ITEMS, sizeof(point));

    heddle_kernel_info info = HEDDLE_KERNEL_INFO();
    for (int worker = 0; worker < heddle_worker_count(rt); worker++)
        if (!(status = heddle_kernel_describe(self->codelet, worker, &info)))
            break;
    return status;
}

int transform_and_fetch(const transform *self, heddle_data signals, size_t tiles)
{
    int status =
        HEDDLE_SPLIT(self->rt, self->codelet, heddle_tiled(heddle_update(signals)), heddle_read(self->roots));
    /* Each tile then goes home as soon as it is done, while later ones still arrive. */
    for (size_t tile = 0; tile < tiles && !status; tile++)
        status = heddle_prefetch(self->rt, heddle_tile(self->rt, signals, 0, tile, 0), HEDDLE_HOST);
    if (!status)
        status = heddle_wait_in_place(self->rt);
    for (size_t tile = 0; tile < tiles && !status; tile++) {
        heddle_data data = heddle_tile(self->rt, signals, 0, tile, 0);
        if (!(status = heddle_acquire(self->rt, heddle_read(data), NULL)))
            status = heddle_release(self->rt, data);
    }
    return status;
}
