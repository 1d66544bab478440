/* Energy, simulated and from stand-ins for the hardware's counters; and what policies are told of a job. */
#include <heddle/policy.h>
#include <heddle/sim.h>
#include <math.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>

#include "nvml_stand_in.h"
#include "suite.h"

enum { MOST_JOBS = 2000, MOST_WORKERS = 4 };

static struct {
    double seconds[MOST_WORKERS], joules[MOST_WORKERS];
    bool known;
} told[MOST_JOBS];
static int jobs;
static double spin_seconds;

static double real_time(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static void take_notes(heddle_sched *s, heddle_job *job)
{
    for (int worker = MOST_WORKERS; worker-- > 0;) {
        told[jobs].seconds[worker] = heddle_job_seconds(s, job, worker, &told[jobs].known);
        told[jobs].joules[worker] = heddle_job_joules(s, job, worker);
    }
    jobs++;
    for (double until = real_time() + spin_seconds; real_time() < until;)
        continue;
    heddle_place(s, job, HEDDLE_SHARED, 0);
}

static int do_nothing(heddle_call *call)
{
    (void)call;
    return 0;
}

static double given_seconds(const heddle_call *call, int worker)
{
    (void)worker;
    return heddle_double_of(call, 0);
}

static const heddle_policy note_taker = HEDDLE_POLICY(.name = "notes", .ready = take_notes);
static const heddle_codelet work =
    HEDDLE_CODELET(.name = "work", .cpu = do_nothing, .cuda = do_nothing, .seconds = given_seconds);

static heddle_runtime *start(const char *options, const char *path)
{
    char all[1024];
    heddle_runtime *rt;
    snprintf(all, sizeof all, "env=off models=off bodies=off %s'%s'", options, path);
    jobs = 0;
    assert_ok(heddle_start_with(&rt, &(heddle_setup)HEDDLE_SETUP(.options = all, .policy = &note_taker)));
    return rt;
}

START_TEST(a_simulated_worker_draws_its_watts)
{
    heddle_runtime *rt = start("simulate=", SAMPLES "/version2.machine");
    assert_ok(HEDDLE_SUBMIT(rt, &work, heddle_double(3), heddle_on_worker(1)));
    assert_ok(HEDDLE_SUBMIT(rt, &work, heddle_double(4), heddle_on_kind(HEDDLE_CUDA)));
    assert_ok(heddle_wait(rt));
    ck_assert_double_eq(heddle_joules(rt, 0), 4 * 1);
    ck_assert_double_eq(heddle_joules(rt, 1), 3 * 11 + 1);
    ck_assert_double_eq(heddle_joules(rt, 2), 4 * 250);
    ck_assert(isnan(heddle_joules(rt, 3)) && isnan(heddle_joules(rt, 4)) && isnan(heddle_joules(NULL, 0)));
    ck_assert_double_eq(heddle_joules(rt, HEDDLE_ALL), 1038);
    ck_assert(told[0].joules[0] == INFINITY && told[0].joules[1] == 3 * 10 && told[1].joules[2] == 4 * 200);

    assert_ok(HEDDLE_SUBMIT(rt, &work, heddle_double(5), heddle_cores(2, 2), heddle_on_kind(HEDDLE_CPU)));
    assert_ok(heddle_wait(rt));
    ck_assert_double_eq(heddle_joules(rt, HEDDLE_ALL), 1038 + 5 * (11 + 11 + 50));
    ck_assert_double_eq(told[2].joules[0], 5 * 2 * 10);
    assert_ok(heddle_stop(rt));
}
END_TEST

START_TEST(a_machine_of_version_1_has_no_energy)
{
    heddle_runtime *rt = start("simulate=", SAMPLES "/version1.machine");
    assert_ok(HEDDLE_SUBMIT(rt, &work, heddle_double(3)));
    assert_ok(heddle_wait(rt));
    ck_assert(isnan(heddle_joules(rt, HEDDLE_ALL)) && told[0].joules[0] == 0);
    assert_ok(heddle_stop(rt));
}
END_TEST

static void put(const char *folder, const char *zone, const char *name, const char *text)
{
    char path[1024];
    snprintf(path, sizeof path, "%s/%s", folder, zone);
    mkdir(path, 0700);
    snprintf(path, sizeof path, "%s/%s/%s", folder, zone, name);
    FILE *file = fopen(path, "we");
    ck_assert(file && fprintf(file, "%s\n", text) > 0 && fclose(file) == 0);
}

/* Two packages, and the zones that would count their energy twice. */
static const char *make_powercap(bool readable)
{
    static const char *const zones[][2] = {{"intel-rapl:0", "package-0"},
                                           {"intel-rapl:1", "package-1"},
                                           {"intel-rapl:0:0", "core"},
                                           {"intel-rapl:2", "psys"},
                                           {"intel-rapl-mmio:0", "package-0"}};
    const char *folder = make_folder();
    for (size_t i = 0; i < sizeof zones / sizeof *zones; i++) {
        put(folder, zones[i][0], "name", zones[i][1]);
        put(folder, zones[i][0], "max_energy_range_uj", "1000000000");
        put(folder, zones[i][0], "constraint_0_power_limit_uw", "200000000");
        if (readable)
            put(folder, zones[i][0], "energy_uj", "900000000");
    }
    return folder;
}

START_TEST(a_live_run_reads_the_packages_and_the_card)
{
    const char *folder = make_powercap(true);
    heddle_runtime *rt = start("cpus=2 cuda=1 opencl=0 powercap=", folder);
    ck_assert_int_eq(the_card.starts, 0);
    double before = heddle_joules(rt, HEDDLE_ALL);
    ck_assert_int_eq(strncmp(heddle_worker_at(rt, 2)->address, the_card.bus_id, strlen("0000:00:00.0")), 0);
    put(folder, "intel-rapl:0", "energy_uj", "910000000");
    put(folder, "intel-rapl:1", "energy_uj", "50000000"); /* it has wrapped round */
    put(folder, "intel-rapl:0:0", "energy_uj", "990000000");
    put(folder, "intel-rapl:2", "energy_uj", "990000000");
    put(folder, "intel-rapl-mmio:0", "energy_uj", "990000000");
    the_card.millijoules += 7000;
    ck_assert_double_eq_tol(heddle_joules(rt, 0), (10 + 150) / 2.0, 1e-6);
    ck_assert_double_eq_tol(heddle_joules(rt, 2), 7, 1e-6);
    ck_assert_double_eq_tol(heddle_joules(rt, HEDDLE_ALL) - before, 167, 1e-6);

    assert_ok(HEDDLE_SUBMIT(rt, &work, heddle_double(2)));
    assert_ok(heddle_wait(rt));
    ck_assert(told[0].joules[0] > 0 && told[0].joules[0] <= 2 * 400 && told[0].joules[2] == 2 * 700);
    ck_assert(isnan(heddle_policy_seconds(rt)));
    assert_ok(heddle_stop(rt));
    ck_assert_int_eq(the_card.starts, 0);
    remove_folder(folder);
}
END_TEST

/* In round 0 there are no packages, and in round 1 only their limits can be read. */
START_TEST(what_cannot_be_read_is_unknown)
{
    const char *folder = _i ? make_powercap(false) : make_folder();
    heddle_runtime *rt = start("cpus=1 cuda=1 opencl=0 powercap=", folder);
    ck_assert(isnan(heddle_joules(rt, 0)) && heddle_joules(rt, HEDDLE_ALL) == 0);
    the_card.has_counter = false;
    ck_assert(isnan(heddle_joules(rt, HEDDLE_ALL)));
    the_card.has_counter = true;
    assert_ok(HEDDLE_SUBMIT(rt, &work, heddle_double(1)));
    assert_ok(heddle_stop(rt));
    ck_assert_double_eq(told[0].joules[1], _i ? 700 : 0);
    remove_folder(folder);
}
END_TEST

static double run_many(const char *options)
{
    heddle_runtime *rt = start(options, "cpu=2,gpu=1");
    for (int i = 0; i < MOST_JOBS; i++)
        assert_ok(HEDDLE_SUBMIT(rt, &work, heddle_double(3)));
    assert_ok(heddle_wait(rt));
    double makespan = heddle_now(rt);
    assert_ok(heddle_stop(rt));
    return makespan;
}

START_TEST(estimates_can_be_wrong_or_withheld_while_durations_stay)
{
    double makespan = run_many("simulate="), mean = 0, square = 0;
    ck_assert(told[0].known && told[0].seconds[0] == 3);
    ck_assert_double_eq(run_many("estimates=0.3 simulate="), makespan);
    for (int i = 0; i < MOST_JOBS; i++) {
        const double *seconds = told[i].seconds;
        ck_assert(seconds[0] == seconds[1] && seconds[1] != seconds[2] && seconds[3] == INFINITY);
        mean += seconds[0] / 3 / MOST_JOBS;
        square += seconds[0] * seconds[0] / 9 / MOST_JOBS;
    }
    ck_assert_double_eq_tol(mean, 1, 0.02);
    ck_assert_double_eq_tol(sqrt(square - mean * mean), 0.3, 0.02);
    ck_assert_double_eq(run_many("estimates=None simulate="), makespan);
    ck_assert(!told[0].known && told[0].seconds[0] == 1 && told[0].seconds[2] == 1);
    assert_fails(heddle_start(&(heddle_runtime *){NULL}, "estimates=-1"), HEDDLE_BAD_OPTION,
                 "none, or a number");
}
END_TEST

START_TEST(the_policys_time_is_that_of_its_callbacks)
{
    heddle_runtime *rt = start("simulate=", "cpu=2");
    double began = real_time();
    ck_assert_double_eq(heddle_policy_seconds(rt), 0);
    spin_seconds = 1e-3;
    for (int i = 0; i < 10; i++)
        assert_ok(HEDDLE_SUBMIT(rt, &work, heddle_double(1000)));
    assert_ok(heddle_wait(rt));
    spin_seconds = 0;
    double seconds = heddle_policy_seconds(rt);
    ck_assert(seconds > 0.0099 && seconds <= real_time() - began);
    assert_ok(heddle_stop(rt));
}
END_TEST

DEFINE_SUITE("energy", ONCE(a_simulated_worker_draws_its_watts), ONCE(a_machine_of_version_1_has_no_energy),
             ONCE(a_live_run_reads_the_packages_and_the_card), TIMES(what_cannot_be_read_is_unknown, 2),
             ONCE(estimates_can_be_wrong_or_withheld_while_durations_stay),
             ONCE(the_policys_time_is_that_of_its_callbacks))
