/* `heddle run fft`: --size complex FFTs of length 1024 in single precision, --tile of them to a task. */
#include "app.h"
#include "transform.h"

#include <complex.h>
#include <math.h>
#include <stdlib.h>

enum { LENGTH = TRANSFORM_LENGTH, DEFAULT_SIZE = 4096, LARGEST_DEFAULT_TILE = 1024, TASKS_PER_WORKER = 4 };

/* A direct DFT costs a hundred times the FFT, so only this many transforms are checked in every bin. Each of
 * the others is checked in a few, and for its energy, to which all bins add. */
enum { WHOLLY_CHECKED = 256, SAMPLED_BINS = 2 };

typedef struct fft_state {
    transform transform;
    point *home;
    heddle_data signals;
    double complex roots[LENGTH];
    double *worst; /* the error that each checking thread has seen */
} fft_state;

static point input_at(size_t index)
{
    return (point){(float)app_random(1, index), (float)app_random(2, index)};
}

static size_t tile_count(const app_run *run)
{
    return (run->size + run->tile - 1) / run->tile;
}

static int prepare(app_run *run)
{
    fft_state *state = run->state;
    if (!run->size)
        run->size = DEFAULT_SIZE;
    if (!run->tile) {
        size_t share = run->size / (TASKS_PER_WORKER * (size_t)heddle_worker_count(run->rt)) + 1;
        run->tile = share < LARGEST_DEFAULT_TILE ? share : LARGEST_DEFAULT_TILE;
    }
    if (run->tile > run->size)
        run->tile = run->size;
    run->expected_tasks = tile_count(run);
    run->flops = TRANSFORM_FLOPS * (double)run->size;
    run->tolerance = 1e-5;
    for (int k = 0; k < LENGTH; k++)
        state->roots[k] = cexp(-2 * M_PI * I * k / LENGTH);

    int status = transform_open(&state->transform, run->rt);
    if (status)
        return status;
    state->home = app_allocate(run, run->size, LENGTH * sizeof(point));
    if (!state->home)
        return HEDDLE_NO_MEMORY;
    state->signals = heddle_matrix(run->rt, state->home, LENGTH, run->size, 0, sizeof(point));
    heddle_name(run->rt, state->signals, "signals");
    return heddle_partition(run->rt, state->signals, 0, run->tile, 0);
}

static void fill_signal(void *user, size_t signal, size_t thread)
{
    (void)thread;
    fft_state *state = user;
    for (size_t index = signal * LENGTH; index < (signal + 1) * LENGTH; index++)
        state->home[index] = input_at(index);
}

static int fill(app_run *run)
{
    fft_state *state = run->state;
    int status = heddle_acquire(run->rt, heddle_write(state->signals), NULL);
    if (status)
        return status;
    if (run->computes)
        app_parallel(run->size, fill_signal, state);
    return heddle_release(run->rt, state->signals);
}

static int compute(app_run *run)
{
    fft_state *state = run->state;
    return transform_and_fetch(&state->transform, state->signals, tile_count(run));
}

static double energy_of(const point *signal)
{
    double sum = 0;
    for (size_t n = 0; n < LENGTH; n++)
        sum += (double)signal[n].re * signal[n].re + (double)signal[n].im * signal[n].im;
    return sum;
}

static double complex direct_bin(const fft_state *state, const point *input, size_t bin)
{
    double re = 0, im = 0;
    for (size_t n = 0; n < LENGTH; n++) {
        double complex root = state->roots[n * bin % LENGTH];
        re += input[n].re * creal(root) - input[n].im * cimag(root);
        im += input[n].re * cimag(root) + input[n].im * creal(root);
    }
    return re + I * im;
}

/* Keeps a NaN, which fmax() would drop. */
static void raise_to(double *worst, double error)
{
    if (error > *worst || isnan(error))
        *worst = error;
}

/* A bin's error is relative to the root mean square of the bins. */
static void check_signal(void *user, size_t signal, size_t thread)
{
    const app_run *run = user;
    const fft_state *state = run->state;
    const point *output = state->home + signal * LENGTH;
    point input[LENGTH];
    for (size_t n = 0; n < LENGTH; n++)
        input[n] = input_at(signal * LENGTH + n);
    double energy = energy_of(input), worst = fabs(energy_of(output) / (LENGTH * energy) - 1);
    bool whole =
        signal % (((run->size - 1) / WHOLLY_CHECKED + 1) | 1) == 0; /* an odd step suits all threads */
    for (size_t i = 0; i < (whole ? LENGTH : SAMPLED_BINS); i++) {
        size_t bin = (signal * SAMPLED_BINS + i) % LENGTH;
        double complex error = output[bin].re + I * output[bin].im - direct_bin(state, input, bin);
        raise_to(&worst, cabs(error) / sqrt(energy));
    }
    raise_to(&state->worst[thread], worst);
}

static int check(app_run *run)
{
    fft_state *state = run->state;
    state->worst = calloc(app_thread_count(), sizeof *state->worst);
    if (!state->worst)
        return heddle_fail(HEDDLE_NO_MEMORY, "out of memory");
    int status = heddle_acquire(run->rt, heddle_read(state->signals), NULL);
    if (!status) {
        app_parallel(run->size, check_signal, run);
        status = heddle_release(run->rt, state->signals);
    }
    run->residual = 0;
    for (size_t thread = 0; thread < app_thread_count(); thread++)
        raise_to(&run->residual, state->worst[thread]);
    free(state->worst);
    return status;
}

const app fft_app = {.name = "fft",
                     .summary = "complex FFTs of length 1024, by one portable kernel with local memory",
                     .needs_device = true,
                     .state_size = sizeof(fft_state),
                     .prepare = prepare,
                     .fill = fill,
                     .compute = compute,
                     .check = check};
