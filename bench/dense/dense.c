/* Runs the dense applications of `heddle run`, host to host, beside what limits them on this machine. */
#include "yardsticks.h"

#include "measure.h"
#include "timing.h"

#include <string.h>
#include <unistd.h>

extern const app cholesky_app, gemm_app, lu_app;

enum { MOST_REPEATS = 99, PEAK_GEMM_ORDER = 8192 };

static const char usage[] =
    "Usage: dense [--repeat N] APPLICATION:SIZE[:TILE[:OPTIONS]]...\n"
    "  APPLICATION is cholesky, gemm or lu. A TILE of 0 is the default one. OPTIONS go to the runtime.\n"
    "  With a GPU:    dense cholesky:32768 cholesky:32768:1024:device-memory=1GiB gemm:32768\n"
    "  On the cores:  dense cholesky:8192:128:cuda=0,opencl=0\n";

typedef struct trial {
    const app *app;
    size_t size, tile;
    const char *options;
} trial;

static bool parse_trial(const char *text, trial *parsed)
{
    const app *const apps[] = {&cholesky_app, &gemm_app, &lu_app};
    *parsed = (trial){.options = ""};
    size_t length = strcspn(text, ":");
    for (size_t i = 0; i < sizeof apps / sizeof *apps; i++)
        if (strlen(apps[i]->name) == length && strncmp(text, apps[i]->name, length) == 0)
            parsed->app = apps[i];
    if (!parsed->app || !text[length])
        return false;
    char *rest;
    parsed->size = strtoul(text + length + 1, &rest, 10);
    if (*rest == ':')
        parsed->tile = strtoul(rest + 1, &rest, 10);
    if (*rest == ':')
        parsed->options = rest + 1;
    return parsed->size > 0 && parsed->size < 1 << 24 && (*rest == ':' || !*rest);
}

/* Enough for the usual tiles. An application that needs more allocates it itself. */
static size_t bytes_for(trial one)
{
    size_t entries = one.app == &cholesky_app ? one.size * (one.size + 4096) / 2 : one.size * one.size;
    return (one.app == &gemm_app ? 3 : 1) * (entries * sizeof(double) + (1 << 20));
}

static void print_ratio(double rate, const char *limit, double limit_rate)
{
    if (limit_rate > 0)
        printf("  %.3f of %s (%.1f GFLOP/s)\n", rate / limit_rate, limit, limit_rate / 1e9);
}

static void compare_on_gpu(trial one, double rate)
{
#ifdef HAVE_CUDA
    static trial last;
    static double resident;
    if (one.app != last.app || one.size != last.size)
        resident = one.app == &gemm_app ? resident_gemm((int)one.size)
                   : one.app == &lu_app ? resident_getrf((int)one.size)
                                        : resident_potrf((int)one.size);
    last = one;
    print_ratio(rate, one.app == &gemm_app ? "resident DGEMM" : "resident cuSOLVER", resident);
    if (one.app == &gemm_app)
        print_ratio(rate, "DGEMM at its peak", resident_gemm(PEAK_GEMM_ORDER));
#else
    (void)one, (void)rate;
#endif
}

static void compare_on_cores(trial one, double rate, int threads, int repeats)
{
    print_ratio(rate, "the ceiling", cpu_ceiling((int)one.tile, threads));
    /* Priorities can slow an OpenMP runtime down, so it is tried both ways. */
    for (int with = 1; with >= 0 && one.app == &cholesky_app; with--)
        print_ratio(rate, with ? "OpenMP tasks with the same priorities" : "OpenMP tasks with none",
                    openmp_cholesky((int)one.size, (int)one.tile, threads, repeats, with));
}

/* Prints each run and gives the median rate, or 0 after a failure. */
static double run_repeatedly(app_run *run, int repeats)
{
    double rates[MOST_REPEATS];
    app_sample sample = {0};
    for (int i = 0; i < repeats; i++) {
        if (app_measure(run, &sample))
            return 0;
        if (!(sample.residual <= run->tolerance)) {
            heddle_fail(HEDDLE_FAILED, "the residual is %g", sample.residual);
            return 0;
        }
        rates[i] = run->flops / sample.seconds;
        printf(" %.1f", rates[i] / 1e9);
        fflush(stdout);
    }
    double median = bench_median(rates, (size_t)repeats);
    printf(", median %.1f GFLOP/s\n  residual %.1e; %.0f tasks on cpu and %.0f on devices, in %.0f launches; "
           "%.2f GB moved\n",
           median / 1e9, sample.residual, sample.tasks[HEDDLE_CPU],
           sample.tasks[HEDDLE_CUDA] + sample.tasks[HEDDLE_OPENCL], sample.launches,
           sample.bytes_moved / 1e9);
    return median;
}

static bool run_trial(trial one, int repeats, void *pinned, size_t pinned_bytes)
{
    app_run run = {.app = one.app,
                   .transport = &app_one_process,
                   .size = one.size,
                   .tile = one.tile,
                   .lent = pinned,
                   .lent_bytes = pinned ? pinned_bytes : 0};
    int status = app_open(&run, one.options), workers[HEDDLE_KINDS] = {0};
    one.tile = run.tile;
    printf("%s, size %zu, tile %zu%s%s:", one.app->name, one.size, one.tile, *one.options ? ", " : "",
           one.options);
    double rate = status ? 0 : run_repeatedly(&run, repeats);
    if (rate == 0)
        printf(" failed: %s\n", heddle_error());
    for (int i = 0; !status && i < heddle_worker_count(run.rt); i++)
        workers[heddle_worker_at(run.rt, i)->kind]++;
    status = app_close(&run);
    json_decref(run.reported);
    if (rate == 0 || status)
        return false;
    if (workers[HEDDLE_CUDA] || workers[HEDDLE_OPENCL])
        compare_on_gpu(one, rate);
    else
        compare_on_cores(one, rate, workers[HEDDLE_CPU], repeats);
    fflush(stdout);
    return true;
}

/* OpenMP ignores priorities unless a variable allows them, and it reads that as it loads. */
static void allow_openmp_priorities(char **argv)
{
    if (getenv("OMP_MAX_TASK_PRIORITY"))
        return;
    setenv("OMP_MAX_TASK_PRIORITY", "1000000", 1);
    execv("/proc/self/exe", argv);
    perror("dense: cannot start again with OMP_MAX_TASK_PRIORITY");
    exit(EXIT_RUN_FAILED);
}

int main(int argc, char **argv)
{
    allow_openmp_priorities(argv);
    bool has_repeats = argc > 2 && strcmp(argv[1], "--repeat") == 0;
    int first = has_repeats ? 3 : 1;
    long repeats = has_repeats ? strtol(argv[2], NULL, 10) : 3;
    bool understood = first < argc && repeats >= 1 && repeats <= MOST_REPEATS;
    size_t bytes = 0;
    trial one;
    for (int i = first; i < argc && understood; i++)
        if ((understood = parse_trial(argv[i], &one)) && bytes_for(one) > bytes)
            bytes = bytes_for(one);
    if (!understood) {
        fputs(usage, stderr);
        return EXIT_BAD_INPUT;
    }

    void *pinned = NULL;
#ifdef HAVE_CUDA
    pinned = pinned_memory(bytes);
#endif
    int exit_status = EXIT_OK;
    for (int i = first; i < argc; i++)
        if (!parse_trial(argv[i], &one) || !run_trial(one, (int)repeats, pinned, bytes))
            exit_status = EXIT_RUN_FAILED;
    return exit_status;
}
