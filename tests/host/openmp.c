/* OpenMP's binding of threads is not a launcher's binding of the process. */
#include "run_heddle.h"

#include <sched.h>
#include <stdio.h>

static const char *const programs[] = {LINKED, LATE " libgomp.so.1", LATE " libomp.so.5"};
static const char *const settings[] = {"OMP_PROC_BIND=true",
                                       "OMP_PLACES=cores",
                                       "OMP_PLACES={$first}",
                                       "OMP_PROC_BIND=master",
                                       "GOMP_CPU_AFFINITY=$first",
                                       "KMP_AFFINITY=compact,granularity=fine",
                                       "OMP_PROC_BIND=close OMP_NUM_THREADS=1",
                                       "OMP_PROC_BIND=spread HEDDLE_BIND=off"};
enum { PROGRAMS = sizeof programs / sizeof *programs, SETTINGS = sizeof settings / sizeof *settings };

/* In a setting or a launcher, $first and $last are this process's CPUs. */
static outcome run_under(const char *setting, const char *launcher, const char *program)
{
    cpu_set_t cpus;
    ck_assert_int_eq(sched_getaffinity(0, sizeof cpus, &cpus), 0);
    int first = 0, last = CPU_SETSIZE - 1;
    while (!CPU_ISSET(first, &cpus))
        first++;
    while (!CPU_ISSET(last, &cpus))
        last--;
    return run_shell("first=%d last=%d; %s %s %s", first, last, setting, launcher, program);
}

static bool has_runtime(outcome run)
{
    if (run.status == 77)
        skip_without("libomp", "LLVM's OpenMP runtime is not installed");
    else
        assert_exit(run, 0);
    return run.status == 0;
}

START_TEST(the_variables_change_no_worker)
{
    char expected[64];
    outcome run = run_under("", "", programs[_i / SETTINGS]);
    if (!has_runtime(run))
        return;
    snprintf(expected, sizeof expected, "%s", run.out);
    run = run_under(settings[_i % SETTINGS], "", programs[_i / SETTINGS]);
    assert_exit(run, 0);
    ck_assert_str_eq(run.out, expected);
}
END_TEST

START_TEST(a_launchers_binding_still_holds)
{
    outcome run = run_under(settings[_i % SETTINGS], "taskset -c $last", programs[_i / SETTINGS]);
    if (has_runtime(run))
        ck_assert_str_eq(run.out, "1 workers on 1 CPUs\n");
}
END_TEST

DEFINE_SUITE("openmp", TIMES(the_variables_change_no_worker, PROGRAMS *SETTINGS),
             TIMES(a_launchers_binding_still_holds, PROGRAMS *SETTINGS))
