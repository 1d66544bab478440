/* Machine files and the simulated driver. */
#include <heddle/sim.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/random.h"
#include "sim/machine.h"
#include "sim/timeline.h"
#include "suite.h"

#define SAMPLE SAMPLES "/version1.machine"
#define HEAD "heddle-machine 1\nmemory host\n"
#define CORE "worker c kind=cpu flops=1G\n"

static heddle_runtime *start(const char *machine, const char *more)
{
    char options[1024];
    heddle_runtime *rt;
    snprintf(options, sizeof options, "env=off models=off policy=eager simulate='%s' %s", machine, more);
    assert_ok(heddle_start(&rt, options));
    return rt;
}

static int add_one(heddle_call *call)
{
    *(double *)heddle_view_of(call, 0).ptr += 1;
    return 0;
}

static const heddle_codelet increment = HEDDLE_CODELET(.name = "increment", .cpu = add_one, .cuda = add_one);

static void note_span(const heddle_call *call, double start, double seconds, void *user)
{
    double *span = (double *)user + 2 * heddle_int_of(call, 1);
    span[0] = start;
    span[1] = seconds;
}

/* When each of two workers can start on a gigabyte of its own, which the worker `from` holds. */
static void fetch_gigabytes(const char *machine, int from, int first, int second, double starts[2])
{
    heddle_runtime *rt = start(machine, "");
    heddle_data data[2];
    double spans[2][2];
    for (int i = 0; i < 2; i++) {
        data[i] = heddle_vector(rt, NULL, 1000000000, 1);
        assert_ok(
            HEDDLE_SUBMIT(rt, &increment, heddle_write(data[i]), heddle_flops(1), heddle_on_worker(from)));
    }
    assert_ok(heddle_wait(rt));
    double origin = heddle_now(rt);
    assert_ok(heddle_watch(rt, note_span, spans));
    for (int i = 0; i < 2; i++)
        assert_ok(HEDDLE_SUBMIT(rt, &increment, heddle_read(data[i]), heddle_int(i), heddle_flops(1),
                                heddle_on_worker(i ? second : first)));
    assert_ok(heddle_stop(rt));
    starts[0] = fmin(spans[0][0], spans[1][0]) - origin;
    starts[1] = fmax(spans[0][0], spans[1][0]) - origin;
}

START_TEST(the_sample_of_version_1_still_loads)
{
    heddle_runtime *rt = start(SAMPLE, "");
    ck_assert_int_eq(heddle_worker_count(rt), 6);
    const heddle_worker_info *core = heddle_worker_at(rt, 1), *card = heddle_worker_at(rt, 5);
    ck_assert(core->kind == HEDDLE_CPU && core->memory == HEDDLE_HOST && core->flops == 1e10);
    ck_assert(card->kind == HEDDLE_CUDA && card->flops == 1e12 && card->features & HEDDLE_SIMULATED);
    ck_assert_str_eq(card->name, "card3");
    ck_assert_str_eq(card->identity, "a \"made up\" card");
    ck_assert_uint_eq(heddle_memory_at(rt, card->memory)->capacity, (size_t)2 << 30);
    assert_ok(heddle_stop(rt));
}
END_TEST

static const struct {
    const char *machine;
    int from, first, second;
    double starts[2];
} transfers[] = {{SAMPLE, 0, 2, 4, {1.001005, 1.001005}},          /* on two buses */
                 {SAMPLE, 0, 2, 3, {1.001005, 2.001005}},          /* on one */
                 {SAMPLE, 2, 3, 4, {0.250005, 0.250005}},          /* between peers */
                 {"cpu=3", 0, 1, 2, {0, 0}},                       /* in one memory */
                 {"nodes=3,cpu=2", 2, 0, 4, {0.080002, 0.160002}}, /* out of one node */
                 {"nodes=3,cpu=2", 2, 3, 4, {0, 0.080002}},        /* within a node */
                 {"classic=3", 0, 1, 2, {1e9 / 1048576, 1e9 / 1048576}}};

START_TEST(copies_contend_only_where_they_share_a_bus)
{
    double starts[2];
    fetch_gigabytes(transfers[_i].machine, transfers[_i].from, transfers[_i].first, transfers[_i].second,
                    starts);
    ck_assert_double_eq_tol(starts[0], transfers[_i].starts[0], 1e-7);
    ck_assert_double_eq_tol(starts[1], transfers[_i].starts[1], 1e-7);
}
END_TEST

START_TEST(bookings_agree_with_a_calendar)
{
    enum { DAYS = 4000 };
    bool taken[DAYS] = {false};
    hd_bookings bookings = {0};
    uint64_t random = (uint64_t)_i;
    for (int now = 0; now < 1000; now += (int)(hd_random(&random) % 8)) {
        int start = now + (int)(hd_random(&random) % 60), days = 1 + (int)(hd_random(&random) % 5),
            day = start;
        double end;
        assert_ok(hd_book(&bookings, now, start, days, &end));
        for (; days; day++) {
            days -= !taken[day];
            taken[day] = true;
        }
        ck_assert_double_eq(end, day);
    }
    ck_assert_uint_lt(bookings.count, 64);
    free(bookings.at);
}
END_TEST

START_TEST(a_prediction_touches_no_data)
{
    size_t bytes = 1 << 20;
    void *forbidden = mmap(NULL, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    heddle_runtime *rt = start("cpu=1,gpu=1", "");
    heddle_data x = heddle_vector(rt, forbidden, bytes, 1);
    for (int i = 0; i < 4; i++)
        assert_ok(
            HEDDLE_SUBMIT(rt, &increment, heddle_update(x), heddle_flops(1e12), heddle_on_worker(i % 2)));
    assert_ok(heddle_wait(rt));
    ck_assert_double_eq_tol(heddle_now(rt), 2 * (50 + 1) + 3 * (10e-6 + (double)bytes / 16e9), 1e-3);
    assert_ok(heddle_stop(rt));
    munmap(forbidden, bytes);
}
END_TEST

START_TEST(bodies_give_the_sequential_result)
{
    char more[64];
    snprintf(more, sizeof more, "bodies=on policy=shuffle seed=%d", _i);
    heddle_runtime *rt = start(_i % 2 ? "nodes=2,cpu=2,gpu=1" : SAMPLE, more);
    double counts[5] = {0};
    heddle_data data[5];
    for (int i = 0; i < 5; i++)
        data[i] = heddle_vector(rt, &counts[i], 1, sizeof(double));
    for (int i = 0; i < 200; i++)
        assert_ok(HEDDLE_SUBMIT(rt, &increment, heddle_update(data[i % 5]), heddle_read(data[(i + 2) % 5])));
    assert_ok(heddle_wait(rt));
    for (int worker = 0; worker < heddle_worker_count(rt); worker++)
        ck_assert_uint_gt(heddle_count(rt, HEDDLE_TASKS_RUN, worker), 0);
    assert_ok(heddle_stop(rt));
    for (int i = 0; i < 5; i++)
        ck_assert_double_eq(counts[i], 40);
}
END_TEST

START_TEST(noise_has_the_spread_asked_for)
{
    enum { TASKS = 4000 };
    static double spans[TASKS][2];
    heddle_runtime *rt = start("cpu=2", "noise=0.3");
    assert_ok(heddle_watch(rt, note_span, spans));
    for (int i = 0; i < TASKS; i++)
        assert_ok(HEDDLE_SUBMIT(rt, &increment, heddle_int(0), heddle_int(i), heddle_flops(20e9)));
    assert_ok(heddle_stop(rt));
    double mean = 0, square = 0;
    for (int i = 0; i < TASKS; i++) {
        mean += spans[i][1] / TASKS;
        square += spans[i][1] * spans[i][1] / TASKS;
    }
    ck_assert_double_eq_tol(mean, 1, 0.02);
    ck_assert_double_eq_tol(sqrt(square - mean * mean), 0.3, 0.02);
}
END_TEST

START_TEST(every_preset_starts_and_says_where_it_comes_from)
{
    for (int i = 0; heddle_preset_at(i); i++) {
        const heddle_preset *preset = heddle_preset_at(i);
        ck_assert(strcmp(preset->source, "measured") == 0 || strcmp(preset->source, "data sheet") == 0);
        heddle_runtime *rt = start(preset->name, "");
        ck_assert_int_ge(heddle_worker_count(rt), 4);
        assert_ok(heddle_stop(rt));
    }
}
END_TEST

/* Anything that grew with the square of the workers or the memories would take more than this. */
START_TEST(a_machine_of_26000_cores_takes_little_memory)
{
    struct rusage before, after;
    getrusage(RUSAGE_SELF, &before);
    heddle_runtime *rt = start(_i ? "classic=26000" : "nodes=500,cpu=52", "policy=lws bodies=off");
    heddle_data x = heddle_vector(rt, NULL, 1 << 20, 1);
    assert_ok(HEDDLE_SUBMIT(rt, &increment, heddle_write(x), heddle_on_worker(25999)));
    for (int i = 0; i < 3; i++)
        assert_ok(HEDDLE_SUBMIT(rt, &increment, heddle_read(x)));
    assert_ok(heddle_stop(rt));
    getrusage(RUSAGE_SELF, &after);
    ck_assert(SANITIZED || after.ru_maxrss - before.ru_maxrss < 640L * 1024);
}
END_TEST

START_TEST(a_saved_machine_has_the_same_workers_and_links)
{
    char path[] = "/tmp/heddle-machine-XXXXXX";
    close(mkstemp(path));
    heddle_runtime *original = NULL;
    assert_ok(heddle_start(&original, _i ? "env=off models=off simulate='" SAMPLE "'"
                                         : "env=off models=off cuda=0 opencl=0"));
    assert_fails(heddle_save_machine(original, "/absent/machine"), HEDDLE_IO_ERROR, "/absent/machine");
    assert_ok(heddle_save_machine(original, path));
    heddle_runtime *copy = start(path, "");
    ck_assert_int_eq(heddle_worker_count(copy), heddle_worker_count(original));
    for (int worker = 0; worker < heddle_worker_count(copy); worker++) {
        const heddle_worker_info *a = heddle_worker_at(original, worker), *b = heddle_worker_at(copy, worker);
        ck_assert_str_eq(a->identity, b->identity);
        ck_assert(a->kind == b->kind && a->memory == b->memory && fabs(a->flops / b->flops - 1) < 1e-3);
    }
    if (_i) {
        double starts[2];
        fetch_gigabytes(path, 0, 1, 2, starts);
        ck_assert_double_eq_tol(starts[1], 1.001, 1e-3);
    } else {
        assert_fails(heddle_watch(original, note_span, NULL), HEDDLE_UNSUPPORTED, "simulation");
    }
    assert_ok(heddle_stop(copy));
    assert_ok(heddle_stop(original));
    unlink(path);
}
END_TEST

START_TEST(a_file_may_be_saved_in_any_usual_way)
{
    hd_sim_machine machine;
    assert_ok(hd_sim_machine_parse(&machine,
                                   strdup("\xef\xbb\xbf# mine\r\n\r\nHeddle-Machine\t1\r\nMEMORY Host\r"
                                          "  Worker c  Kind=CPU Count=3 memory=host FLOPS=2.5e9 # three")));
    ck_assert(machine.worker_count == 3 && machine.workers[0].flops == 2.5e9);
    hd_sim_machine_free(&machine);
}
END_TEST

START_TEST(a_bad_machine_is_refused_with_its_line)
{
    static const char *const files[][2] = {
        {"", "no workers"},
        {"memory host\n", "line 1: a machine file begins"},
        {"heddle-machine 3\n", "version 3"},
        {HEAD "worker c kind=cpu flops=1 idle=5W\n", "needs busy="},
        {HEAD "worker c kind=cpu flops=1 idle=5W busy=4W\n", "under idle"},
        {"heddle-machine 1\n" CORE, "memory host"},
        {HEAD "wroker c\n", "worker"},
        {HEAD "worker c kind=cpu\n", "line 3: this worker needs flops="},
        {HEAD "worker c kind=gpu flops=1G\n", "cuda"},
        {HEAD "worker c kind=cpu flop=1G\n", "flops"},
        {HEAD "worker c kind=cpu flops=1,5G\n", "not a number"},
        {HEAD "worker c kind=cpu flops=0\n", "not between"},
        {HEAD "worker c kind=cpu flops=1 G\n", "no spaces"},
        {HEAD "worker c kind=cpu flops=1 flops=2\n", "twice"},
        {HEAD "worker c kind=cpu flops=1 count=9999999\n", "at most"},
        {HEAD "worker c kind=cpu flops=1 identity=\"x\n", "quote"},
        {HEAD CORE CORE, "line 4: worker 'c' is declared twice"},
        {HEAD CORE "memory far\n", "'far' needs a worker"},
        {HEAD "memory far\nworker c kind=cpu flops=1 memory=far\n", "'far' needs a link"},
        {HEAD CORE "link host far bandwidth=1\n", "no memory 'far'"},
        {HEAD CORE "link host host bandwidth=10Gb/s\n", "not a number"},
        {HEAD CORE "link host host bandwidth=1 via=pci\n", "no bus 'pci'"}};
    static const char *const names[][2] = {{"cpu=0", "no workers"},        {"cpu=two", "whole number"},
                                           {"cpu=1,cpu=2", "twice"},       {"classic=2,gpu=1", "no other"},
                                           {"nodes=9999,cpu=999", "most"}, {"laptp", "laptop"}};
    hd_sim_machine machine;
    for (size_t i = 0; i < sizeof files / sizeof *files; i++) {
        assert_fails(hd_sim_machine_parse(&machine, strdup(files[i][0])), HEDDLE_BAD_OPTION, files[i][1]);
        hd_sim_machine_free(&machine);
    }
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        assert_fails(hd_sim_machine_load(&machine, names[i][0]), HEDDLE_BAD_OPTION, names[i][1]);
        hd_sim_machine_free(&machine);
    }
}
END_TEST

DEFINE_SUITE("machine", ONCE(the_sample_of_version_1_still_loads),
             TIMES(copies_contend_only_where_they_share_a_bus, sizeof transfers / sizeof *transfers),
             TIMES(bookings_agree_with_a_calendar, 5), ONCE(a_prediction_touches_no_data),
             TIMES(bodies_give_the_sequential_result, 4), ONCE(noise_has_the_spread_asked_for),
             ONCE(every_preset_starts_and_says_where_it_comes_from),
             TIMES(a_machine_of_26000_cores_takes_little_memory, 2),
             TIMES(a_saved_machine_has_the_same_workers_and_links, 2),
             ONCE(a_file_may_be_saved_in_any_usual_way), ONCE(a_bad_machine_is_refused_with_its_line))
