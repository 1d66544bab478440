/* How much longer a run of 10 microsecond tasks takes when it is traced.
 *
 * Usage: slowdown [OPTIONS [PAIRS]], such as `slowdown cpus=8 9`. Runs with and without a trace alternate.
 * Each is timed from the first submission to the end of heddle_stop(), which writes the last of the trace. */
#include "timing.h"

#include <heddle.h>

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum { TASKS_A_WORKER = 10000, MOST_PAIRS = 99 };
static const double task_seconds = 10e-6;

static int spin(heddle_call *call)
{
    (void)call;
    for (double end = bench_now() + task_seconds; bench_now() < end;)
        continue;
    return 0;
}

static const heddle_codelet work = HEDDLE_CODELET(.name = "work", .cpu = spin);

/* Each graph has about `tasks` tasks, and no more data than that. */
static void independent(heddle_runtime *rt, const heddle_data *data, int tasks)
{
    (void)data;
    for (int i = 0; i < tasks; i++)
        HEDDLE_SUBMIT(rt, &work, heddle_int(i));
}

static void stencil(heddle_runtime *rt, const heddle_data *data, int tasks)
{
    int width = 4 * heddle_worker_count(rt);
    for (int step = 0; step < tasks / width; step++) {
        const heddle_data *from = data + (step % 2 ? width : 0), *to = data + (step % 2 ? 0 : width);
        for (int i = 0; i < width; i++)
            HEDDLE_SUBMIT(rt, &work, heddle_read(from[(i + width - 1) % width]), heddle_read(from[i]),
                          heddle_read(from[(i + 1) % width]), heddle_write(to[i]));
    }
}

static int cholesky_order(int tasks)
{
    int n = 1;
    while ((long)n * (n + 1) * (n + 2) / 6 < tasks)
        n++;
    return n;
}

static void cholesky(heddle_runtime *rt, const heddle_data *data, int tasks)
{
    int n = cholesky_order(tasks);
    for (int k = 0; k < n; k++) {
        HEDDLE_SUBMIT(rt, &work, heddle_update(data[k * n + k]));
        for (int i = k + 1; i < n; i++)
            HEDDLE_SUBMIT(rt, &work, heddle_read(data[k * n + k]), heddle_update(data[i * n + k]));
        for (int i = k + 1; i < n; i++)
            for (int j = k + 1; j <= i; j++)
                HEDDLE_SUBMIT(rt, &work, heddle_read(data[i * n + k]), heddle_read(data[j * n + k]),
                              heddle_update(data[i * n + j]));
    }
}

typedef void graph(heddle_runtime *rt, const heddle_data *data, int tasks);

static void give_up(const char *reason)
{
    fprintf(stderr, "slowdown: %s\n", reason);
    exit(1);
}

static double time_run(graph *submit, const char *options, const char *trace, uint64_t *submitted)
{
    char overrides[256];
    snprintf(overrides, sizeof overrides, "cuda=0 opencl=0 models=off trace='%s'", trace);
    heddle_runtime *rt;
    if (heddle_start_with(&rt, &(heddle_setup)HEDDLE_SETUP(.options = options, .overrides = overrides)))
        give_up(heddle_error());
    int tasks = TASKS_A_WORKER * heddle_worker_count(rt);
    size_t order = (size_t)cholesky_order(tasks), count = order * order + 8 * (size_t)heddle_worker_count(rt);
    double *cells = calloc(count, sizeof *cells);
    heddle_data *data = calloc(count, sizeof *data);
    if (!cells || !data)
        give_up("out of memory");
    for (size_t i = 0; i < count; i++)
        data[i] = heddle_vector(rt, &cells[i], 1, sizeof *cells);

    double start = bench_now();
    submit(rt, data, tasks);
    *submitted = heddle_count(rt, HEDDLE_TASKS_SUBMITTED, HEDDLE_ALL);
    if (heddle_stop(rt))
        give_up(heddle_error());
    double seconds = bench_now() - start;
    free(cells);
    free(data);
    return seconds;
}

static void compare(const char *name, graph *submit, const char *options, size_t pairs)
{
    char path[64];
    snprintf(path, sizeof path, "slowdown-%ld.trace", (long)getpid());
    double plain[MOST_PAIRS], ratios[MOST_PAIRS];
    uint64_t tasks = 0;
    struct stat file = {0};
    for (size_t i = 0; i < pairs; i++) {
        plain[i] = time_run(submit, options, "", &tasks);
        ratios[i] = time_run(submit, options, path, &tasks) / plain[i];
        if (stat(path, &file) || unlink(path))
            give_up("no trace was written");
    }
    double median = bench_median(ratios, pairs);
    printf("%-12s %8llu %10.1f %+9.2f%% %+7.1f%% %+7.1f%% %13.1f\n", name, (unsigned long long)tasks,
           1e3 * bench_median(plain, pairs), 100 * (median - 1), 100 * (ratios[0] - 1),
           100 * (ratios[pairs - 1] - 1), (double)file.st_size / (double)tasks);
}

int main(int argc, char **argv)
{
    const char *options = argc > 1 ? argv[1] : "";
    long pairs = argc > 2 ? strtol(argv[2], NULL, 10) : 9;
    if (pairs < 1 || pairs > MOST_PAIRS)
        give_up("PAIRS is from 1 to 99");
    printf("%-12s %8s %10s %10s %8s %8s %13s\n", "graph", "tasks", "plain, ms", "slowdown", "least", "most",
           "bytes a task");
    compare("independent", independent, options, (size_t)pairs);
    compare("stencil", stencil, options, (size_t)pairs);
    compare("cholesky", cholesky, options, (size_t)pairs);
    return 0;
}
