/* How long `heddle simulate` takes for a Cholesky graph on eight GPUs, from its start to its exit, beside the
 * time that StarPU takes to run as many empty tasks on this machine's cores. */
#include <math.h>
#include <sched.h>
#include <stdbool.h>
#include <string.h>
#include <unistd.h>

#include "shell.h"
#include "timing.h"

enum { REPEATS = 3, SMALL = 83, LARGE = 181 }; /* tiles across, for 98,770 and 1,004,731 tasks */

static double simulation_seconds(const char *policy, int tiles, int repeats)
{
    double samples[REPEATS];
    for (int i = 0; i < repeats; i++) {
        double start = bench_now();
        close_shell(open_shell("\"$HEDDLE\" simulate cholesky:tiles=%d --machine cpu=8,gpu=8 --policy %s",
                               tiles, policy));
        samples[i] = bench_now() - start;
    }
    return bench_median(samples, (size_t)repeats);
}

/* NAN if its program is not built. */
static double starpu_seconds_per_task(void)
{
    const char *program = getenv("STARPU_OVERHEAD");
    cpu_set_t share;
    if (!program || access(program, X_OK) != 0 || sched_getaffinity(0, sizeof share, &share) != 0)
        return NAN;
    double nanoseconds = NAN;
    FILE *output = open_shell("\"$STARPU_OVERHEAD\" %d quick", CPU_COUNT(&share));
    for (char line[128]; fgets(line, sizeof line, output);)
        if (strncmp(line, "cholesky ", 9) == 0)
            nanoseconds = strtod(line + 9, NULL);
    close_shell(output);
    return 1e-9 * nanoseconds;
}

int main(int argc, char **argv)
{
    bool quick = argc == 2 && strcmp(argv[1], "--quick") == 0;
    if (argc > 1 && !quick) {
        fputs("usage: speed [--quick]\n  --quick  one run of a million tasks, not the median of three\n",
              stderr);
        return 2;
    }
    default_to_neighbour("HEDDLE", "../../tools/heddle");
    default_to_neighbour("STARPU_OVERHEAD", "../overhead/overhead-starpu");
    double starpu = starpu_seconds_per_task() * LARGE * (LARGE + 1) * (LARGE + 2) / 6;
    if (isnan(starpu))
        puts("StarPU's benchmark is not built");
    else
        printf("StarPU, a million empty tasks at its rate on a Cholesky graph: %.2f s\n", starpu);
    printf("%-8s %12s %12s %14s %16s\n", "policy", "100,000 (s)", "million (s)", "growth (<= 15)",
           "to StarPU (<= 1)");
    static const char *const policies[] = {"dmda", "heft"};
    for (size_t p = 0; p < sizeof policies / sizeof *policies; p++) {
        double small = simulation_seconds(policies[p], SMALL, REPEATS),
               large = simulation_seconds(policies[p], LARGE, quick ? 1 : REPEATS);
        printf("%-8s %12.3f %12.3f %14.1f %16.2f\n", policies[p], small, large, large / small,
               large / starpu);
    }
    return 0;
}
