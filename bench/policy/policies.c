/* Measures `auto` against the other policies on the applications of `heddle run`, and what a first run and
 * the CPU cores cost it on a GPU. Every answer is checked. Models go to a cache of their own, which starts
 * empty. */
#include "measure.h"
#include "timing.h"

#include <ftw.h>
#include <heddle/model.h>
#include <heddle/policy.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#ifdef HAVE_CUDA
#include <cuda_runtime_api.h>
#endif

static const char usage[] = "Usage: policies PART [APPLICATION | POLICY]...\n"
                            "  simulated  auto against the rest on 8 cores with 1, 2, 4 and 8 GPUs\n"
                            "  cpu        the same on this machine's cores\n"
                            "  gpu        the same on its cores and GPUs\n"
                            "  first      Cholesky with no stored models, and with the cores beside the GPU\n"
                            "  answers    every policy once on small problems, on the cores and GPUs\n"
                            "Naming applications, or policies, leaves the others out.\n";

#define X(name) extern const app name##_app;
APPLICATIONS
#undef X
#define X(name) &name##_app,
static const app *const apps[] = {APPLICATIONS NULL};
#undef X

enum { RUNS = 5 };
enum place { SIMULATED, CORES, GPU, SMALL, PLACES };

typedef struct problem {
    size_t size, tile, iterations;
} problem;

static const struct {
    const char *app;
    problem at[PLACES];
} workloads[] = {
    {"cholesky", {{32768, 1024, 0}, {4096, 256, 0}, {16384, 1024, 0}, {1000, 128, 0}}},
    {"lu", {{16384, 512, 0}, {3072, 128, 0}, {8192, 512, 0}, {1000, 128, 0}}},
    {"gemm", {{16384, 1024, 0}, {2048, 256, 0}, {8192, 1024, 0}, {700, 128, 0}}},
    {"cg", {{1 << 22, 1 << 18, 50}, {1 << 18, 1 << 14, 0}, {1 << 18, 1 << 16, 0}, {4096, 1024, 0}}},
    {"heat", {{512, 128, 50}, {128, 32, 50}, {256, 128, 50}, {48, 16, 9}}},
    {"fft", {{65536, 1024, 0}, {4096, 128, 0}, {16384, 512, 0}, {256, 16, 0}}}};

static char cache[] = "/tmp/heddle-policies-XXXXXX";
static char *const *names;
static bool failed;

static const app *find_app(const char *name)
{
    const app *const *each = apps;
    while (*each && strcmp((*each)->name, name) != 0)
        each++;
    return *each;
}

static bool is_policy(const char *name)
{
    int i = 0;
    while (heddle_policy_at(i) && strcmp(heddle_policy_at(i)->name, name) != 0)
        i++;
    return heddle_policy_at(i);
}

static bool is_wanted(const char *name)
{
    bool others_named = false;
    for (char *const *each = names; *each; each++) {
        if (strcmp(*each, name) == 0)
            return true;
        others_named = others_named || is_policy(*each) == is_policy(name);
    }
    return !others_named && strcmp(name, "fixed") != 0;
}

static bool open_run(app_run *run, const app *which, problem shape, const char *machine, const char *policy)
{
    char options[256];
    snprintf(options, sizeof options, "%s policy=%s cache=%s", machine, policy, cache);
    *run = (app_run){.app = which,
                     .transport = &app_one_process,
                     .size = shape.size,
                     .tile = shape.tile,
                     .iterations = shape.iterations};
    if (app_open(run, options) == 0)
        return true;
    printf("\nFAILED to start %s with %s: %s\n", which->name, options, heddle_error());
    failed = true;
    return false;
}

static void close_run(app_run *run)
{
    failed = app_close(run) || failed;
    json_decref(run->reported);
}

/* False after a failure or a wrong answer. */
static bool measure(app_run *run, app_sample *sample)
{
    int status = app_measure(run, sample);
    if (!status && run->computes && !(sample->residual <= run->tolerance))
        status = heddle_fail(HEDDLE_FAILED, "the residual is %g", sample->residual);
    if (status)
        printf("\nFAILED %s under %s: %s\n", run->app->name, heddle_option_value(run->rt, "policy"),
               heddle_error());
    failed = failed || status;
    return !status;
}

static double time_once(app_run *run)
{
    app_sample sample;
    return measure(run, &sample) ? sample.seconds : INFINITY;
}

/* The median after a warm-up. A policy that is plainly slower than `rival` is left after fewer runs. */
static double time_policy(const app *which, problem shape, const char *machine, const char *policy,
                          double rival)
{
    app_run run;
    double times[RUNS] = {INFINITY};
    size_t count = 0;
    if (open_run(&run, which, shape, machine, policy)) {
        times[0] = time_once(&run);
        /* A simulation always gives the same time. */
        bool contends = run.computes && times[0] < 3 * rival + 0.3;
        for (double least = INFINITY; contends && count < RUNS; count++) {
            times[count] = time_once(&run);
            least = fmin(least, times[count]);
            contends = least < (count == 0 ? 1.5 : 1.15) * rival;
        }
    }
    close_run(&run);
    return bench_median(times, count ? count : 1);
}

/* The best of several noisy times is too good, and a shared host drifts, so the winner meets `auto` afresh,
 * run by run. Gives the medians after a warm-up. */
static void rematch(const app *which, problem shape, const char *machine, const char *winner, double *own,
                    double *best)
{
    app_run runs[2];
    double times[2][1 + RUNS];
    bool opened = open_run(&runs[0], which, shape, machine, "auto");
    opened = open_run(&runs[1], which, shape, machine, winner) && opened;
    for (int i = 0; i <= RUNS; i++)
        for (int side = 0; side < 2; side++)
            times[side][i] = opened ? time_once(&runs[side]) : INFINITY;
    close_run(&runs[0]);
    close_run(&runs[1]);
    *own = bench_median(times[0] + 1, RUNS);
    *best = bench_median(times[1] + 1, RUNS);
    printf("; in turn: auto %.4g, %s %.4g", *own * 1e3, winner, *best * 1e3);
}

static void compare(const app *which, problem shape, const char *machine)
{
    double own = time_policy(which, shape, machine, "auto", INFINITY), best = INFINITY;
    const char *winner = "none";
    printf("    ms: auto %.4g", own * 1e3);
    for (int i = 0; heddle_policy_at(i); i++) {
        const char *name = heddle_policy_at(i)->name;
        if (strcmp(name, "auto") == 0 || !is_wanted(name))
            continue;
        double seconds = time_policy(which, shape, machine, name, fmin(best, 1.5 * own));
        printf(", %s %.4g", name, seconds * 1e3);
        fflush(stdout);
        if (seconds < best) {
            best = seconds;
            winner = name;
        }
    }
    if (!strstr(machine, "simulate") && best < INFINITY)
        rematch(which, shape, machine, winner, &own, &best);
    printf("\n%-8s %7zu/%-6zu %-22s auto is %.3f of %s\n", which->name, shape.size, shape.tile, machine,
           best / own, winner);
}

static void check_answers(const app *which, problem shape, const char *machine)
{
    printf("%-8s right, with these tasks on cores/devices, under", which->name);
    for (int i = 0; heddle_policy_at(i); i++) {
        const char *name = heddle_policy_at(i)->name;
        if (!is_wanted(name))
            continue;
        app_run run;
        app_sample sample;
        if (open_run(&run, which, shape, machine, name) && measure(&run, &sample))
            printf(" %s %.0f/%.0f", name, sample.tasks[HEDDLE_CPU], sample.tasks[HEDDLE_CUDA]);
        close_run(&run);
        fflush(stdout);
    }
    putchar('\n');
}

static void compare_all(enum place place, const char *machine)
{
    for (size_t i = 0; i < sizeof workloads / sizeof *workloads; i++)
        if (find_app(workloads[i].app) && is_wanted(workloads[i].app) &&
            !(place == CORES && find_app(workloads[i].app)->needs_device))
            (place == SMALL ? check_answers : compare)(find_app(workloads[i].app), workloads[i].at[place],
                                                       machine);
}

static void forget_models(void)
{
    char options[64];
    snprintf(options, sizeof options, "cache=%s", cache);
    const heddle_setup setup = HEDDLE_SETUP(.overrides = options);
    heddle_models_forget(&setup, NULL, NULL);
}

/* The first run of a new runtime. */
static double time_fresh(problem shape, const char *machine)
{
    app_run run;
    double seconds =
        open_run(&run, find_app("cholesky"), shape, machine, "auto") ? time_once(&run) : INFINITY;
    close_run(&run);
    return seconds;
}

static void compare_first_runs(void)
{
    const problem shape = {.size = 32768};
    double first[RUNS], later[RUNS], alone[RUNS];
    time_fresh(shape, "cpus=0 models=off"); /* loads the vendor's kernels, which outlive the runtime */
    for (int i = 0; i < RUNS && !failed; i++) {
        forget_models();
        first[i] = time_fresh(shape, "");
        later[i] = time_fresh(shape, "");
        alone[i] = time_fresh(shape, "cpus=0");
        printf("    ms: first %.1f, later %.1f, GPU alone %.1f\n", first[i] * 1e3, later[i] * 1e3,
               alone[i] * 1e3);
        fflush(stdout);
    }
    if (!failed)
        printf("a first run is %.3f of a later one\nwith the cores it is %.3f of the GPU alone\n",
               bench_median(later, RUNS) / bench_median(first, RUNS),
               bench_median(alone, RUNS) / bench_median(later, RUNS));
}

/* Keeps the context, and so the kernels that the vendor's libraries have loaded, from run to run. */
static bool hold_gpu(void)
{
#ifdef HAVE_CUDA
    if (cudaFree(NULL) == cudaSuccess)
        return true;
#endif
    fputs("policies: this part needs a CUDA device\n", stderr);
    failed = true;
    return false;
}

static bool run_part(const char *part)
{
    if (strcmp(part, "simulated") == 0) {
        for (int gpus = 1; gpus <= 8; gpus *= 2) {
            char machine[64];
            snprintf(machine, sizeof machine, "simulate=cpu=8+gpu=%d bodies=off", gpus);
            compare_all(SIMULATED, machine);
        }
    } else if (strcmp(part, "cpu") == 0) {
        compare_all(CORES, "cuda=0 opencl=0");
    } else if (strcmp(part, "gpu") == 0) {
        if (hold_gpu())
            compare_all(GPU, "opencl=0");
    } else if (strcmp(part, "answers") == 0) {
        if (hold_gpu())
            compare_all(SMALL, "cpus=3 opencl=0");
    } else if (strcmp(part, "first") == 0) {
        if (hold_gpu())
            compare_first_runs();
    } else {
        return false;
    }
    return true;
}

static int remove_entry(const char *path, const struct stat *about, int type, struct FTW *place)
{
    (void)about;
    (void)type;
    (void)place;
    return remove(path);
}

int main(int argc, char **argv)
{
    bool understood = argc > 1;
    for (int i = 2; i < argc; i++)
        understood = understood && (find_app(argv[i]) || is_policy(argv[i]));
    names = argv + 2;
    if (!mkdtemp(cache)) {
        perror(cache);
        return EXIT_RUN_FAILED;
    }
    understood = understood && run_part(argv[1]);
    nftw(cache, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    if (!understood)
        fputs(usage, stderr);
    return !understood ? EXIT_BAD_INPUT : failed ? EXIT_RUN_FAILED : EXIT_OK;
}
