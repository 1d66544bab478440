/* The process's share of the machine, topologies, and idleness. */
#include "base/topology.h"
#include "fixture.h"

#include <dirent.h>
#include <fenv.h>
#include <heddle/sim.h>
#include <math.h>
#include <sched.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

static int note_affinity(heddle_call *call)
{
    return sched_getaffinity(0, sizeof(cpu_set_t), heddle_pointer_of(call, 0));
}

static cpu_set_t affinity_of(int worker)
{
    static const heddle_codelet codelet = HEDDLE_CODELET(.name = "affinity", .cpu = note_affinity);
    cpu_set_t cpus;
    SUBMIT(&codelet, heddle_pointer(&cpus), heddle_on_worker(worker));
    assert_ok(heddle_wait(rt));
    return cpus;
}

static cpu_set_t own_affinity(void)
{
    cpu_set_t cpus;
    ck_assert_int_eq(sched_getaffinity(0, sizeof cpus, &cpus), 0);
    return cpus;
}

START_TEST(workers_stay_inside_the_affinity_mask)
{
    cpu_set_t all = own_affinity(), one;
    int last = CPU_SETSIZE - 1;
    while (!CPU_ISSET(last, &all))
        last--;
    CPU_ZERO(&one);
    CPU_SET(last, &one);
    /* A sanitizer may have a thread of its own. */
    DIR *threads = opendir("/proc/self/task");
    ck_assert_ptr_nonnull(threads);
    for (const struct dirent *thread; (thread = readdir(threads));)
        ck_assert_int_eq(sched_setaffinity((pid_t)strtol(thread->d_name, NULL, 10), sizeof one, &one), 0);
    closedir(threads);
    start(_i ? "cpus=3" : "");
    ck_assert_int_eq(heddle_worker_count(rt), _i ? 3 : 1);
    for (int worker = 0; worker < heddle_worker_count(rt); worker++) {
        cpu_set_t cpus = affinity_of(worker);
        ck_assert(CPU_EQUAL(&cpus, &one));
    }
    stop();
}
END_TEST

START_TEST(bound_workers_have_a_core_each_and_the_caller_stays_free)
{
    cpu_set_t before = own_affinity(), taken;
    CPU_ZERO(&taken);
    start("");
    for (int worker = 0; worker < heddle_worker_count(rt); worker++) {
        int core = heddle_worker_at(rt, worker)->core;
        cpu_set_t cpus = affinity_of(worker);
        if (core < 0)
            continue;
        ck_assert(CPU_ISSET(core, &cpus) && CPU_ISSET(core, &before) && !CPU_ISSET(core, &taken));
        CPU_OR(&taken, &taken, &cpus);
    }
    cpu_set_t after = own_affinity();
    ck_assert(CPU_EQUAL(&before, &after));
    stop();
}
END_TEST

/* Two processes that each bound a few workers to the first cores would pile them up. */
START_TEST(workers_are_bound_only_when_they_fill_the_share)
{
    static const char *const options[] = {"", "cpus=2", "cpus=9", "bind=off"};
    setenv("HWLOC_SYNTHETIC", "core:4 pu:1", 1);
    start(options[_i]);
    int count = heddle_worker_count(rt);
    for (int worker = 0; worker < count; worker++)
        ck_assert_int_eq(heddle_worker_at(rt, worker)->core, _i == 0 && count == 4 ? worker : -1);
    stop();
}
END_TEST

static const struct {
    const char *description;
    int cores, numa_nodes;
} machines[] = {
    {"pack:2 numa:1 core:4 pu:2", 8, 2}, {"pu:6", 6, 1}, {"pack:2 numa:2 pu:2", 8, 4}, {"pu:1", 1, 1}};

START_TEST(cores_and_numa_nodes_follow_the_topology)
{
    setenv("HWLOC_SYNTHETIC", machines[_i].description, 1);
    hd_topology topology;
    assert_ok(hd_topology_load(&topology, 0, 0));
    int cores = machines[_i].cores, usable = topology.usable;
    ck_assert(topology.cores == cores && topology.numa_nodes == machines[_i].numa_nodes);
    if (machines[_i].numa_nodes > 1)
        ck_assert_int_lt(hd_core_distance(&topology, 0, 1), hd_core_distance(&topology, 0, cores - 1));
    hd_topology_free(&topology);

    start("");
    ck_assert_int_eq(heddle_worker_count(rt), usable);
    for (int worker = 0; usable == cores && worker < cores; worker++)
        ck_assert_int_eq(heddle_worker_at(rt, worker)->numa_node, worker * machines[_i].numa_nodes / cores);
    gate all = {0};
    for (int i = 0; i < usable; i++)
        SUBMIT(&meeting, heddle_pointer(&all), heddle_int(usable));
    stop();
}
END_TEST

START_TEST(reserved_cores_come_on_top_of_those_for_devices)
{
    static const char *const options[] = {"reserve=2", "reserve=100", "reserve=2 cpus=8"};
    setenv("HWLOC_SYNTHETIC", "core:8 pu:2", 1);
    hd_topology topology;
    assert_ok(hd_topology_load(&topology, 0, 0));
    const int cpus[] = {topology.usable > 3 ? topology.usable - 3 : 1, 1, 8};
    hd_topology_free(&topology);
    start_devices((test_config){0}, options[_i]);
    ck_assert_int_eq(device_worker(0), cpus[_i]);
    stop();
}
END_TEST

static void place_by_priority(heddle_sched *s, heddle_job *job)
{
    int pinned = heddle_job_describe(job).worker;
    heddle_place(s, job, pinned >= 0 ? pinned : HEDDLE_DEQUE(heddle_job_priority(job)), 0);
}

START_TEST(a_thief_tries_its_own_numa_node_first)
{
    static const heddle_policy near =
        HEDDLE_POLICY(.name = "near", .flags = HEDDLE_STEAL_NEAREST, .ready = place_by_priority);
    setenv("HWLOC_SYNTHETIC", "pack:3 numa:1 core:2 pu:1", 1);
    start_policy(&near, NULL, "cpus=6");
    int thief = _i, neighbour = thief ^ 1;
    gate thief_held = {0}, others_held = {0};
    logbook book = {0};
    for (int worker = 0; worker < 6; worker++)
        occupy(worker, worker == thief ? &thief_held : &others_held);
    for (int worker = 0; worker < 6; worker++)
        if (worker != thief)
            SUBMIT(&logged, heddle_pointer(&book), heddle_int(worker), heddle_priority(worker));
    thief_held.open = true;
    AWAIT(book.count == 5);
    others_held.open = true;
    stop();
    ck_assert_int_eq(book.entries[0], neighbour);
}
END_TEST

static const struct {
    const char *membership, *files[3][2];
    int cpus;
} cgroups[] = {
    {"0::/a/b\n", {{"a/b/cpu.max", "max 100000\n"}}, 0},
    {"0::/a/b\n", {{"a/b/cpu.max", "300000 100000\n"}}, 3},
    {"0::/a/b\n", {{"a/b/cpu.max", "800000 100000\n"}, {"a/cpu.max", "200000 100000\n"}}, 2},
    {"0::/a\n", {{"a/cpu.max", "5000 100000\n"}}, 1},
    {"0::/seen/from/outside\n", {{"cpu.max", "400000 100000\n"}}, 4},
    {"0::/a\n", {{"a/cpu.max", "100 0\n"}, {"cpu.max", "nonsense"}}, 0},
    {"5:memory:/b\n3:cpu,cpuacct:/a\n",
     {{"cpu,cpuacct/a/cpu.cfs_quota_us", "200000\n"}, {"cpu,cpuacct/a/cpu.cfs_period_us", "100000\n"}},
     2},
    {"3:cpu,cpuacct:/a\n",
     {{"cpu,cpuacct/a/cpu.cfs_quota_us", "-1\n"}, {"cpu,cpuacct/a/cpu.cfs_period_us", "100000\n"}},
     0}};

static void write_file(const char *path, const char *text)
{
    FILE *file = fopen(path, "w");
    ck_assert_ptr_nonnull(file);
    fputs(text, file);
    fclose(file);
}

START_TEST(a_cpu_quota_is_the_least_of_a_cgroup_and_its_ancestors)
{
    static const char *const folders[] = {"a", "a/b", "cpu,cpuacct", "cpu,cpuacct/a"};
    char root[] = "/tmp/heddle-cgroup-XXXXXX";
    ck_assert(mkdtemp(root) && chdir(root) == 0);
    for (size_t i = 0; i < LENGTH(folders); i++)
        mkdir(folders[i], 0700);
    write_file("membership", cgroups[_i].membership);
    for (int i = 0; cgroups[_i].files[i][0]; i++)
        write_file(cgroups[_i].files[i][0], cgroups[_i].files[i][1]);

    int cpus = hd_cgroup_cpus(root, "membership");

    for (int i = 0; cgroups[_i].files[i][0]; i++)
        remove(cgroups[_i].files[i][0]);
    remove("membership");
    for (size_t i = LENGTH(folders); i-- > 0;)
        remove(folders[i]);
    remove(root);
    ck_assert_int_eq(cpus, cgroups[_i].cpus);
    ck_assert_int_eq(hd_cgroup_cpus(root, "membership"), 0);
}
END_TEST

/* The linker sends the library's question here, since a test cannot put itself in a cgroup. */
static int pretended_quota;
// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
int __real_hd_cgroup_cpus(const char *root, const char *membership);
int __wrap_hd_cgroup_cpus(const char *root, const char *membership);
int __wrap_hd_cgroup_cpus(const char *root, const char *membership)
{
    return pretended_quota ? pretended_quota : __real_hd_cgroup_cpus(root, membership);
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

START_TEST(a_cpu_quota_bounds_the_workers_and_leaves_them_unbound)
{
    setenv("HWLOC_SYNTHETIC", "core:8 pu:1", 1);
    pretended_quota = _i ? 100 : 3;
    start("");
    ck_assert_int_eq(heddle_worker_count(rt), _i ? 8 : 3);
    for (int worker = 0; worker < heddle_worker_count(rt); worker++)
        ck_assert_int_eq(heddle_worker_at(rt, worker)->core, _i ? worker : -1);
    stop();
}
END_TEST

static double seconds_on(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static int measure_while_asleep(heddle_call *call)
{
    double *share = heddle_pointer_of(call, 0);
    linger();
    double busy = seconds_on(CLOCK_PROCESS_CPUTIME_ID), wall = seconds_on(CLOCK_MONOTONIC);
    sleep_us(test_size(400000, 5000000));
    *share = (seconds_on(CLOCK_PROCESS_CPUTIME_ID) - busy) / (seconds_on(CLOCK_MONOTONIC) - wall);
    return 0;
}

/* The program waits meanwhile, and the other workers and the device have nothing to do. */
START_TEST(a_sleeping_task_leaves_the_cores_idle)
{
    static const heddle_codelet sleeper = HEDDLE_CODELET(.name = "sleeper", .cpu = measure_while_asleep);
    start_devices((test_config){0}, "cpus=4");
    for (int i = 0; i < 100; i++)
        SUBMIT(&nothing, heddle_on_worker(i % 5));
    double share = 1;
    if (_i) {
        SUBMIT(&sleeper, heddle_pointer(&share));
    } else {
        assert_ok(heddle_wait(rt));
        linger();
        double busy = seconds_on(CLOCK_PROCESS_CPUTIME_ID);
        sleep_us(400000);
        share = (seconds_on(CLOCK_PROCESS_CPUTIME_ID) - busy) / 0.4;
    }
    stop();
    ck_assert_double_lt(share, SANITIZED ? 0.05 : 0.01);
}
END_TEST

/* As `gfortran -ffpe-trap` has it. Where the processor cannot trap, the flags still tell. */
static void run_with_traps(int round, const char *policy)
{
    enum { FAULTS = FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW };
    char trace[] = "/tmp/heddle-traps-XXXXXX", options[128];
    close(mkstemp(trace));
    snprintf(options, sizeof options, "policy=%s trace=%s", policy, trace);
    feclearexcept(FAULTS);
    feenableexcept(FAULTS);
    start_either(round, 2, 1, options);
    int64_t sum = 0;
    heddle_data data = scalar(&sum);
    for (int i = 0; i < 6; i++)
        SUBMIT(&add, heddle_update(data), heddle_int(1), i % 2 ? on_cpu() : on_device(0));
    for (int i = 0; i < 6; i++)
        SUBMIT(&nothing, on_device(0));
    assert_ok(heddle_wait(rt));
    ck_assert(!isless(heddle_joules(rt, HEDDLE_ALL), 0));
    stop();
    unlink(trace);
    ck_assert_int_eq(sum, 6);
    ck_assert_int_eq(fetestexcept(FAULTS), 0);
}

START_TEST(a_program_may_trap_floating_point_faults)
{
    for (int i = 0; i < policy_count(); i++)
        run_with_traps(_i, policy_name(i));
    run_with_traps(_i, "dmda:alpha=0");
}
END_TEST

DEFINE_SUITE("host", TIMES(workers_stay_inside_the_affinity_mask, 2),
             TIMES(a_program_may_trap_floating_point_faults, 2),
             ONCE(bound_workers_have_a_core_each_and_the_caller_stays_free),
             TIMES(workers_are_bound_only_when_they_fill_the_share, 4),
             TIMES(cores_and_numa_nodes_follow_the_topology, LENGTH(machines)),
             TIMES(reserved_cores_come_on_top_of_those_for_devices, 3),
             TIMES(a_thief_tries_its_own_numa_node_first, 6),
             TIMES(a_cpu_quota_is_the_least_of_a_cgroup_and_its_ancestors, LENGTH(cgroups)),
             TIMES(a_cpu_quota_bounds_the_workers_and_leaves_them_unbound, 2),
             TIMES(a_sleeping_task_leaves_the_cores_idle, 2))
