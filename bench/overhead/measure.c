/* Takes one kind of measurement of the runtime that it is linked with, and prints `name value` lines for
 * compare.c. A time runs from the first submission to the last completion, and is a median of five. */
#include "runtime.h"
#include "timing.h"

#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>

enum { REPEATS = 5, FLAT_TASKS = 50000, STENCIL_STEPS = 1000, SWEEP_TILES = 32, SWEEP_STEPS = 23 };

static int threads;
static bool hurried;

static long independent(void)
{
    return submit_independent(FLAT_TASKS);
}

static long chain(void)
{
    return submit_chain(FLAT_TASKS);
}

static long stencil(void)
{
    return submit_stencil(threads, STENCIL_STEPS);
}

static long cholesky(void)
{
    return submit_cholesky(MAX_TILES);
}

static long small_cholesky(void)
{
    return submit_cholesky(SWEEP_TILES);
}

/* In a hurry, a slow runtime gets a median of three. */
static double seconds_per_task(long (*graph)(void))
{
    double samples[REPEATS], spent = 0;
    size_t count = 0;
    while (count < REPEATS && !(hurried && count == 3 && spent > 0.3)) {
        double start = bench_now();
        long tasks = graph();
        runtime_wait();
        double seconds = bench_now() - start;
        samples[count++] = seconds / (double)tasks;
        spent += seconds;
    }
    return bench_median(samples, count);
}

static void measure_empty(void)
{
    printf("independent %g\n", 1e9 * seconds_per_task(independent));
    printf("chain %g\n", 1e9 * seconds_per_task(chain));
    printf("stencil %g\n", 1e9 * seconds_per_task(stencil));
    printf("cholesky %g\n", 1e9 * seconds_per_task(cholesky));
}

static void measure_quickly(void)
{
    hurried = true;
    measure_empty();
}

/* Lengthens the tasks by factors of √2 until the threads are efficient `enough`. The METG is the first
 * length at which they do useful work half of the time. */
static void sweep(const char *name, long (*graph)(void), double enough)
{
    double efficiency = 0, metg = INFINITY;
    for (int step = 0; step < SWEEP_STEPS && efficiency < enough; step++) {
        double microseconds = 0.125 * exp2(step / 2.0);
        set_task_seconds(1e-6 * microseconds);
        efficiency = 1e-6 * microseconds / (seconds_per_task(graph) * threads);
        printf("curve-%s %g %g\n", name, microseconds, efficiency);
        if (efficiency >= 0.5)
            metg = fmin(metg, microseconds);
    }
    printf("metg-%s %g\n", name, metg);
}

static void measure_metg(void)
{
    sweep("stencil", stencil, 0.5);
    sweep("cholesky", small_cholesky, 0.5);
}

static void measure_curves(void)
{
    sweep("stencil", stencil, 0.9);
    sweep("cholesky", small_cholesky, 0.9);
}

/* Cholesky graphs, one after another with no wait between them. */
static void flood(const char *name, long tasks)
{
    long submitted = 0;
    double start = bench_now();
    while (submitted < tasks)
        submitted += cholesky();
    runtime_wait();
    printf("%s-cost %g\n", name, 1e9 * (bench_now() - start) / (double)submitted);
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf("%s-peak %g\n", name, (double)usage.ru_maxrss / 1024);
}

static void measure_scale(void)
{
    flood("million", 1000000);
    flood("ten-million", 10000000);
}

static void one_task(void)
{
    submit_independent(1);
    runtime_wait();
}

static void measure_start(void)
{
    double samples[REPEATS];
    for (int i = 0; i < REPEATS; i++) {
        double start = bench_now();
        runtime_run(threads, 0, one_task);
        samples[i] = bench_now() - start;
    }
    printf("start %g\n", 1e3 * bench_median(samples, REPEATS));
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*program)(void);
    } measures[] = {{"empty", measure_empty},   {"quick", measure_quickly}, {"metg", measure_metg},
                    {"curves", measure_curves}, {"scale", measure_scale},   {"start", measure_start}};

    long wanted = argc == 3 ? strtol(argv[1], NULL, 10) : 0;
    bool valid = wanted >= 1 && wanted <= CELL_COUNT / 2;
    for (size_t i = 0; valid && i < sizeof measures / sizeof *measures; i++) {
        if (strcmp(argv[2], measures[i].name) != 0)
            continue;
        threads = (int)wanted;
        if (measures[i].program == measure_start)
            measure_start();
        else
            runtime_run(threads, CELL_COUNT, measures[i].program);
        return 0;
    }
    fprintf(stderr, "usage: %s THREADS empty|quick|metg|curves|scale|start\n", argv[0]);
    return 2;
}
