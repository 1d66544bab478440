/* Random programs against sequential execution. A seed fixes the program, the machine and the options.
 *
 * TEST_SEED is the first seed and TEST_SEEDS their number. To narrow a failure down, TEST_FEATURES masks
 * the bits of program_feature, TEST_LENGTH cuts the program short, TEST_PRINT=1 lists it and its errors, and
 * HEDDLE_ variables override its options. */
#include "base/random.h"
#include "fixture.h"
#include "run.h"

#include <inttypes.h>
#include <stdarg.h>

typedef struct trial {
    uint64_t seed, random;
    program *p;
    char options[320];
    bool tight; /* memory may be too short for it */
} trial;

static unsigned draw(trial *t, unsigned limit)
{
    return (unsigned)(hd_random(&t->random) % limit);
}

/* Leaving features out makes room for the others to meet. Failures hide much, so they are rarer. */
static unsigned draw_features(trial *t)
{
    unsigned features = draw(t, 4) ? draw(t, WITH_EVERYTHING + 1) : WITH_EVERYTHING;
    features |= draw(t, WITH_EVERYTHING + 1);
    if (draw(t, 3))
        features &= ~(WITH_FAILURES | WITH_CANCELLING);
    if (draw(t, 2))
        features &= ~WITH_THREADS;
    return features & (unsigned)test_setting("TEST_FEATURES", WITH_EVERYTHING);
}

static const char *draw_policy(trial *t)
{
    const char *chosen = policy_name((int)draw(t, (unsigned)policy_count() + 2));
    return draw(t, 3) ? chosen ? chosen : placer.name : "auto";
}

static HEDDLE_PRINTF(2, 3) void add_option(trial *t, const char *format, ...)
{
    size_t length = strlen(t->options);
    va_list values;
    va_start(values, format);
    vsnprintf(t->options + length, sizeof t->options - length, format, values);
    va_end(values);
}

static trial draw_trial(uint64_t seed, unsigned allowed, unsigned required)
{
    trial t = {.seed = seed, .random = hd_mix(seed)};
    unsigned features = (draw_features(&t) & allowed) | required;
    t.p = program_generate(seed, features, (int)test_setting("TEST_LENGTH", 30 + draw(&t, 500)));
    add_option(&t, "models=off policy=%s", draw_policy(&t));
    add_option(&t, " seed=%" PRIu64 " lanes=%u", seed, 1 + draw(&t, 4));
    if (draw(&t, 3))
        add_option(&t, " device-memory=%zu", t.p->largest_task * (1 + draw(&t, 3)));
    if (draw(&t, 3) == 0)
        add_option(&t, " host-memory=%zu", t.p->largest_task * (2 + draw(&t, 3)));
    if (draw(&t, 3) == 0)
        add_option(&t, " window=%u", 1 + draw(&t, 40));
    if (draw(&t, 6) == 0)
        add_option(&t, " check=on");
    if (draw(&t, 6) == 0)
        add_option(&t, " reproducible=on");
    return t;
}

static void announce(const trial *t)
{
    if (test_setting("TEST_PRINT", 0)) {
        printf("seed %" PRIu64 ", features %#x: %s\n", t->seed, t->p->features, t->options);
        program_print(t->p, stdout);
        fflush(stdout);
    }
}

static void run_trial(trial *t, const backend *devices)
{
    char why[700];
    announce(t);
    if (t->seed % 4) /* these programs seldom have a long queue */
        test_bundle_eagerly(rt);
    bool right = program_run(t->p, rt, devices, t->tight, why, sizeof why);
    ck_assert_msg(right, "TEST_SEED=%" PRIu64 " (features %#x, %s): %s", t->seed, t->p->features, t->options,
                  why);
    program_free(t->p);
    ck_assert_uint_eq(rig ? test_rig_destroy(rig) : 0, 0);
    rig = NULL;
}

static int start_trial(const trial *t)
{
    heddle_setup setup = HEDDLE_SETUP(.options = t->options, .policy = &placer);
    return rig ? test_rig_start_with(rig, &rt, &setup) : heddle_start_with(&rt, &setup);
}

static int draw_cpus(trial *t, unsigned most)
{
    return (int)test_setting("TEST_CPUS", 1 + draw(t, most));
}

START_TEST(on_cpus)
{
    trial t = draw_trial((uint64_t)_i, WITH_EVERYTHING, 0);
    add_option(&t, " cpus=%d cuda=0 opencl=0", draw_cpus(&t, 6));
    assert_ok(start_trial(&t));
    run_trial(&t, &test_backend);
}
END_TEST

START_TEST(on_test_devices)
{
    trial t = draw_trial((uint64_t)_i, WITH_EVERYTHING, 0);
    add_option(&t, " cpus=%d", draw_cpus(&t, 3));
    test_config config = {.seed = t.seed};
    config.devices = 1 + (int)draw(&t, 3);
    config.delay_us = draw(&t, 2) ? 60 : 0;
    config.peers = draw(&t, 2);
    config.wants_pinned = draw(&t, 2);
    config.opaque_buffers = draw(&t, 3) == 0;
    config.copies_on_any_lane = draw(&t, 2);
    config.shares_lanes = draw(&t, 2);
    config.flops = draw(&t, 3) ? 0 : 1e14; /* so that the cores hardly count */
    rig = test_rig_create(config);
    assert_ok(start_trial(&t));
    if (draw(&t, 2)) /* or these small data would never be cut, nor left to the cores */
        test_stage_in(rt, 8UL * (8 + draw(&t, 60)), 8UL * (2 + draw(&t, 12)));
    run_trial(&t, &test_backend);
}
END_TEST

/* The CPU bodies run on every simulated worker, in its own memory. A user's object can be only on the host.
 */
START_TEST(on_simulated_machines)
{
    trial t = draw_trial((uint64_t)_i, WITH_EVERYTHING & ~WITH_OBJECTS, 0);
    add_option(&t, " bodies=on simulate=cpu=%d", draw_cpus(&t, 6));
    add_option(&t, ",gpu=%u", _i % 50 ? draw(&t, 5) : 130); /* many memories are tracked differently */
    assert_ok(start_trial(&t));
    run_trial(&t, &test_backend);
}
END_TEST

/* Parents keep their memory while their children need more. Each run must be right or fail, and never hang.
 */
START_TEST(under_tight_caps)
{
    trial t = draw_trial((uint64_t)_i, WITH_EVERYTHING & ~(WITH_OBJECTS | WITH_FAILURES | WITH_CANCELLING),
                         WITH_CHILDREN | WITH_HOMELESS | WITH_TILES);
    t.tight = true;
    add_option(&t, " host-memory=%zu", t.p->largest_task * (2 + draw(&t, 4)) / 4);
    add_option(&t, " device-memory=%zu", t.p->largest_task * (2 + draw(&t, 4)) / 4);
    int cpus = draw_cpus(&t, 4);
    if (draw(&t, 3)) {
        add_option(&t, " cpus=%d", cpus);
        rig = test_rig_create((test_config){.seed = t.seed, .devices = 1 + (int)draw(&t, 2)});
    } else {
        add_option(&t, " bodies=on simulate=cpu=%d,gpu=%u", cpus, draw(&t, 3));
    }
    assert_ok(start_trial(&t));
    run_trial(&t, &test_backend);
}
END_TEST

/* Starting a real device is slow, so these run all their seeds in one process. */
static void run_on_real_devices(const backend *devices, const char *options, long seeds)
{
    uint64_t first = (uint64_t)test_setting("TEST_SEED", 1);
    for (uint64_t seed = first; seed < first + (uint64_t)test_setting("TEST_SEEDS", seeds); seed++) {
        trial t = draw_trial(seed, WITH_EVERYTHING, 0);
        add_option(&t, " cpus=%d %s", draw_cpus(&t, 3), options);
        int status = start_trial(&t);
        if (status == HEDDLE_NO_WORKER ||
            (status == 0 && heddle_worker_at(rt, heddle_worker_count(rt) - 1)->kind != devices->kind)) {
            ck_assert_msg(seed == first, "the device is gone at seed %" PRIu64, seed);
            skip_without(devices->kind == HEDDLE_CUDA ? "cuda" : "opencl", "there is no such device");
            program_free(t.p);
            ck_assert_int_eq(status ? 0 : heddle_stop(rt), 0);
            return;
        }
        assert_ok(status);
        run_trial(&t, devices);
    }
}

START_TEST(on_opencl)
{
    run_on_real_devices(&opencl_backend, "cuda=0 opencl=1", 8);
}
END_TEST

#ifdef WITH_CUDA_TOOLKIT
START_TEST(on_cuda)
{
    /* Holds the device's context open between the seeds. */
    heddle_runtime *keeper;
    assert_ok(heddle_start(&keeper, "cpus=1 opencl=0 models=off"));
    run_on_real_devices(&cuda_backend, "opencl=0", 40);
    assert_ok(heddle_stop(keeper));
}
END_TEST
#endif

/* The checker must itself notice a wrong result. */
START_TEST(a_wrong_run_is_noticed)
{
    program *p = program_generate(1, 0, 50);
    outcome *seen = must_allocate((size_t)p->op_count, sizeof *seen);
    for (int i = 0; i < p->op_count; i++)
        seen[i].ends = 1;
    char why[200];
    ck_assert(program_check(p, seen, NULL, why, sizeof why));
    outcome wrong[] = {{.ends = 2}, {.ends = 1, .status = HEDDLE_SKIPPED}, {.ends = 1, .has_digest = true}};
    seen[20] = wrong[_i];
    ck_assert(!program_check(p, seen, NULL, why, sizeof why));
    assert_mentions(why, "op 20");
    free(seen);
    program_free(p);
}
END_TEST

START_TEST(a_commuting_task_that_is_skipped_for_nothing_is_noticed)
{
    program *p = program_generate(1, WITH_COMMUTE, 200);
    while (p->op_count > 1 && p->ops[p->op_count - 1].uses[0].mode != USE_COMMUTE)
        p->op_count--;
    outcome *seen = must_allocate((size_t)p->op_count, sizeof *seen);
    for (int i = 0; i < p->op_count; i++)
        seen[i].ends = 1;
    seen[p->op_count - 1].status = HEDDLE_SKIPPED;
    char why[200];
    ck_assert(!program_check(p, seen, NULL, why, sizeof why));
    assert_mentions(why, "nothing in its groups had failed");
    free(seen);
    program_free(p);
}
END_TEST

static TCase *add_case(Suite *suite, const char *name)
{
    TCase *added = tcase_create(name);
    suite_add_tcase(suite, added);
    return added;
}

Suite *make_suite(void)
{
    Suite *suite = suite_create("random");
    int first = (int)test_setting("TEST_SEED", 1);
    TCase *checker = add_case(suite, "checker");
    tcase_add_loop_test(checker, a_wrong_run_is_noticed, 0, 3);
    tcase_add_test(checker, a_commuting_task_that_is_skipped_for_nothing_is_noticed);
    tcase_add_loop_test(add_case(suite, "cpu"), on_cpus, first, first + (int)test_setting("TEST_SEEDS", 100));
    tcase_add_loop_test(add_case(suite, "test-device"), on_test_devices, first,
                        first + (int)test_setting("TEST_SEEDS", 250));
    tcase_add_loop_test(add_case(suite, "simulated"), on_simulated_machines, first,
                        first + (int)test_setting("TEST_SEEDS", 200));
    tcase_add_loop_test(add_case(suite, "tight"), under_tight_caps, first,
                        first + (int)test_setting("TEST_SEEDS", 40));
    tcase_add_test(add_case(suite, "opencl"), on_opencl);
#ifdef WITH_CUDA_TOOLKIT
    tcase_add_test(add_case(suite, "cuda"), on_cuda);
#endif
    return suite;
}
