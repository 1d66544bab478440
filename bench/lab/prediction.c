/* Predicted against measured time. For each application it trains fresh models on a smaller problem with the
 * same tile, makes all the predictions, and only then runs the real thing. The speed of shared cores drifts,
 * so on them it does all that several times, and takes the median error. */
#include <jansson.h>
#include <math.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "shell.h"
#include "timing.h"

static const char usage[] = "usage: prediction small|cpu|gpu [APPLICATION...]\n"
                            "  small  CPU workers, at sizes for a few cores\n"
                            "  cpu    CPU workers, at sizes for 16 cores\n"
                            "  gpu    one CUDA device and one CPU worker\n";

typedef struct problem {
    const char *app;
    int tile, trained, size;
} problem;

enum { APPS = 4, POLICIES = 3, MOST_ROUNDS = 5 };

static const struct platform {
    const char *name, *workers;
    double tolerance;
    size_t rounds;
    const char *policies[POLICIES];
    problem problems[APPS];
} platforms[] = {
    {"small",
     "--cuda 0 --opencl 0",
     0.05,
     MOST_ROUNDS,
     {"eager", "lws", "dmda"},
     {{"cholesky", 256, 2560, 3584},
      {"lu", 256, 2048, 2816},
      {"gemm", 256, 1536, 2048},
      {"heat", 32, 160, 192}}},
    {"cpu",
     "--cuda 0 --opencl 0",
     0.05,
     MOST_ROUNDS,
     {"eager", "lws", "dmda"},
     {{"cholesky", 256, 5632, 7168},
      {"lu", 256, 4096, 5120},
      {"gemm", 256, 3072, 3840},
      {"heat", 64, 256, 320}}},
    {"gpu",
     "--cuda 1 --opencl 0 --cpus 1",
     0.10,
     1,
     {"auto", "dmda", "dmdas"},
     {{"cholesky", 1024, 16384, 20480},
      {"lu", 1024, 10240, 12288},
      {"gemm", 1024, 10240, 12288},
      {"heat", 128, 256, 384}}},
};

static double seconds_of(const problem *p, int size, const char *policy, const char *more)
{
    FILE *output =
        open_shell("\"$HEDDLE\" run %s --size %d --tile %d --policy %s --cache \"$FOLDER/%s\" --json %s",
                   p->app, size, p->tile, policy, p->app, more);
    json_t *result = json_loadf(output, 0, NULL);
    close_shell(output);
    double seconds = json_number_value(json_object_get(result, "seconds"));
    json_decref(result);
    return seconds;
}

typedef struct results {
    double measured[MOST_ROUNDS], errors[MOST_ROUNDS];
} results;

static void run_round(const struct platform *on, const problem *p, size_t round, results of_policy[POLICIES])
{
    char real[128];
    snprintf(real, sizeof real, "%s --repeat 3", on->workers);
    seconds_of(p, p->trained, on->policies[POLICIES - 1], real);
    double predicted[POLICIES];
    for (int i = 0; i < POLICIES; i++)
        predicted[i] = seconds_of(p, p->size, on->policies[i], "--simulate \"$FOLDER/machine\" --bodies off");
    for (int i = 0; i < POLICIES; i++) {
        of_policy[i].measured[round] = seconds_of(p, p->size, on->policies[i], real);
        of_policy[i].errors[round] = predicted[i] / of_policy[i].measured[round] - 1;
    }
    close_shell(open_shell("\"$HEDDLE\" model forget --all --cache \"$FOLDER/%s\"", p->app));
}

/* Returns how many predictions miss. */
static int measure(const struct platform *on, const problem *p)
{
    results of_policy[POLICIES] = {0};
    for (size_t round = 0; round < on->rounds; round++)
        run_round(on, p, round, of_policy);
    int misses = 0;
    for (int i = 0; i < POLICIES; i++) {
        results *r = &of_policy[i];
        double measured = bench_median(r->measured, on->rounds), error = bench_median(r->errors, on->rounds);
        bool within = fabs(error) <= on->tolerance;
        misses += !within;
        printf("%-9s %-6s %7d %6d %10.4f %6.1f%% %+6.1f%% %+6.1f%% %+6.1f%%%s\n", p->app, on->policies[i],
               p->trained, p->size, measured, 100 * (r->measured[on->rounds - 1] - r->measured[0]) / measured,
               100 * error, 100 * r->errors[0], 100 * r->errors[on->rounds - 1], within ? "" : "  miss");
    }
    fflush(stdout);
    return misses;
}

static bool is_wanted(const char *app, char **names)
{
    bool wanted = !*names;
    for (; *names; names++)
        wanted |= strcmp(*names, app) == 0;
    return wanted;
}

static void remove_folder(void)
{
    if (system("rm -r \"$FOLDER\"") != 0)
        fputs("the temporary folder stays\n", stderr);
}

int main(int argc, char **argv)
{
    const struct platform *on = NULL;
    for (size_t i = 0; argc > 1 && i < sizeof platforms / sizeof *platforms; i++)
        if (strcmp(argv[1], platforms[i].name) == 0)
            on = &platforms[i];
    if (!on) {
        fputs(usage, stderr);
        return 2;
    }
    char folder[] = "/tmp/heddle-prediction-XXXXXX";
    if (!mkdtemp(folder) || setenv("FOLDER", folder, 1) != 0) {
        perror(folder);
        return EXIT_FAILURE;
    }
    atexit(remove_folder);
    default_to_neighbour("HEDDLE", "../../tools/heddle");
    close_shell(open_shell("\"$HEDDLE\" info %s --models off --save \"$FOLDER/machine\"", on->workers));

    printf("%-9s %-6s %7s %6s %10s %7s %7s %7s %7s\n", "", "policy", "trained", "size", "measured", "range",
           "error", "least", "most");
    int misses = 0;
    for (int i = 0; i < APPS; i++)
        if (is_wanted(on->problems[i].app, argv + 2))
            misses += measure(on, &on->problems[i]);
    printf("%d outside %.0f%%\n", misses, 100 * on->tolerance);
    return 0;
}
