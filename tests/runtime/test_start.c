/* Errors, options, and what a runtime says of its machine. */
#include "fixture.h"

START_TEST(every_status_has_its_text)
{
#define CHECK_TEXT(code, text) ck_assert_str_eq(heddle_status_text(code), text);
    HEDDLE_STATUSES(CHECK_TEXT)
    ck_assert_ptr_nonnull(heddle_status_text(-1));
    ck_assert_ptr_nonnull(heddle_status_text(1000));
}
END_TEST

static void *fail_elsewhere(void *unused)
{
    heddle_fail(HEDDLE_FAILED, "theirs");
    return unused;
}

START_TEST(each_thread_has_its_own_message)
{
    ck_assert_int_eq(heddle_fail(HEDDLE_IO_ERROR, "mine %d", 7), HEDDLE_IO_ERROR);
    pthread_join(spawn(fail_elsewhere, NULL), NULL);
    ck_assert_str_eq(heddle_error(), "mine 7");
    heddle_fail(HEDDLE_FAILED, "because %s", heddle_error());
    ck_assert_str_eq(heddle_error(), "because mine 7");
}
END_TEST

static const struct {
    const char *options, *advice;
} bad_options[] = {{"polcy=eager", "'policy'"},
                   {"policy=eagre", "'eager'"},
                   {"policy=zzzzzz", "lws"},
                   {"cpus=many", "many"},
                   {"cpus=-2", "cpus"},
                   {"cpus=99999999999", "cpus"},
                   {"bind=perhaps", "off"},
                   {"lanes=0", "lanes"},
                   {"device-memory=8MiX", "8MiX"},
                   {"require=fp46", "fp64"},
                   {"cpus", "cpus"},
                   {"spill='/tmp", "quot"},
                   {"policy=eager:x=1", "eager"},
                   {"stall=nan", "stall"}};

START_TEST(a_bad_option_is_explained)
{
    rt = (heddle_runtime *)&rt;
    assert_fails(heddle_start(&rt, bad_options[_i].options), HEDDLE_BAD_OPTION, bad_options[_i].advice);
    ck_assert_ptr_null(rt);
}
END_TEST

START_TEST(options_take_commas_spaces_and_quotes)
{
    start("cpus=3,window=7  devices='a, b' spill=\"/tmp/x y\"");
    ck_assert_int_eq(heddle_worker_count(rt), 3);
    ck_assert_str_eq(heddle_option_value(rt, "window"), "7");
    ck_assert_str_eq(heddle_option_value(rt, "devices"), "a, b");
    ck_assert_str_eq(heddle_option_value(rt, "spill"), "/tmp/x y");
    ck_assert_str_eq(heddle_option_value(rt, "policy"), "auto");
    ck_assert_ptr_null(heddle_option_value(rt, "colour"));
    stop();
}
END_TEST

START_TEST(every_default_is_a_valid_value)
{
    char options[4096] = "";
    int count = 0;
    for (const heddle_option *option; (option = heddle_option_at(count)); count++) {
        ck_assert_uint_gt(strlen(option->help), 0);
        size_t length = strlen(options);
        snprintf(options + length, sizeof options - length, "%s='%s' ", option->name, option->fallback);
    }
    ck_assert_int_gt(count, 10);
    ck_assert_ptr_null(heddle_option_at(-1));
    heddle_setup setup = HEDDLE_SETUP(.options = options, .overrides = "cuda=0 opencl=0 models=off");
    assert_ok(heddle_start_with(&rt, &setup));
    stop();
}
END_TEST

START_TEST(overrides_beat_the_environment_which_beats_the_program)
{
    static const struct {
        const char *options, *overrides;
        int workers;
    } cases[] = {{"cpus=1", NULL, 2}, {"cpus=1 env=off", NULL, 1}, {"cpus=1", "cpus=3", 3}, {NULL, NULL, 2}};
    setenv("HEDDLE_CPUS", "2", 1);
    setenv("HEDDLE_DEVICE_MEMORY", "8MiB", 1);
    rig = test_rig_create((test_config){0});
    heddle_setup setup = HEDDLE_SETUP(.options = cases[_i].options, .overrides = cases[_i].overrides);
    assert_ok(test_rig_start_with(rig, &rt, &setup));
    ck_assert_int_eq(device_worker(0), cases[_i].workers);
    ck_assert_uint_eq(heddle_memory_at(rt, device_memory(0))->capacity, (_i == 1 ? 64 : 8) << 20);
    stop();
}
END_TEST

START_TEST(a_bad_variable_is_named)
{
    setenv("HEDDLE_WINDOW", "wide", 1);
    assert_fails(heddle_start(&rt, NULL), HEDDLE_BAD_OPTION, "HEDDLE_WINDOW");
}
END_TEST

START_TEST(a_start_needs_a_worker_and_sound_arguments)
{
    ck_assert_int_eq(heddle_start(&rt, "cpus=0 cuda=0 opencl=0"), HEDDLE_NO_WORKER);
    ck_assert_int_eq(heddle_start(NULL, NULL), HEDDLE_BAD_ARGUMENT);
    heddle_setup unsized = {.options = "cpus=1"};
    ck_assert_int_eq(heddle_start_with(&rt, &unsized), HEDDLE_BAD_ARGUMENT);
    ck_assert_ptr_null(rt);
}
END_TEST

START_TEST(workers_and_memories_are_described)
{
    start_devices((test_config){.devices = 2, .capacity = 1 << 20}, "cpus=2 lanes=3");
    ck_assert_int_eq(heddle_worker_count(rt), 4);
    ck_assert_int_eq(heddle_memory_count(rt), 3);
    for (int i = 0; i < 4; i++) {
        const heddle_worker_info *worker = heddle_worker_at(rt, i);
        ck_assert_int_eq(worker->kind, i < 2 ? HEDDLE_CPU : HEDDLE_CUDA);
        ck_assert_int_eq(worker->memory, i < 2 ? HEDDLE_HOST : i - 1);
        ck_assert_int_eq(worker->lanes, i < 2 ? 1 : 3);
        ck_assert_double_gt(worker->flops, 0);
    }
    ck_assert_str_eq(heddle_worker_at(rt, 0)->identity, heddle_worker_at(rt, 1)->identity);
    ck_assert_uint_eq(heddle_memory_at(rt, HEDDLE_HOST)->capacity, SIZE_MAX);
    ck_assert_uint_eq(heddle_memory_at(rt, 2)->capacity, 1 << 20);
    ck_assert(!heddle_worker_at(rt, 4) && !heddle_worker_at(rt, -1));
    ck_assert(!heddle_memory_at(rt, 3) && !heddle_memory_at(rt, -1));
    stop();
}
END_TEST

static const struct {
    const char *options, *skipped;
    int used;
} selections[] = {{"cpus=1 cuda=1", "test1", 1},
                  {"cpus=1 devices=test1", "test0", 1},
                  {"cpus=1 require=spirv", "test0", 0}};

START_TEST(a_device_that_is_left_out_has_a_reason)
{
    start_devices((test_config){.devices = 2}, selections[_i].options);
    ck_assert_int_eq(heddle_worker_count(rt), 1 + selections[_i].used);
    const char *reason = NULL;
    assert_mentions(heddle_skipped_at(rt, 0, &reason), selections[_i].skipped);
    ck_assert_uint_gt(strlen(reason), 0);
    ck_assert_ptr_null(heddle_skipped_at(rt, 2 - selections[_i].used, &reason));
    stop();
}
END_TEST

START_TEST(a_device_that_does_not_open_is_skipped)
{
    rig = test_rig_create((test_config){.devices = 2});
    test_fail(rig, TEST_FAIL_OPEN, 1);
    assert_ok(test_rig_start(rig, &rt, "cpus=1 models=off"));
    const char *reason;
    ck_assert_int_eq(heddle_worker_count(rt), 2);
    assert_mentions(heddle_skipped_at(rt, 0, &reason), "test0");
    stop();
}
END_TEST

static double score_by_digit(const heddle_worker_info *device, void *scores)
{
    const char *digit = strstr(device->name, "test");
    return digit ? ((const double *)scores)[digit[4] - '0'] : 0;
}

START_TEST(a_score_ranks_and_skips_devices)
{
    double scores[] = {1, -1, 5};
    rig = test_rig_create((test_config){.devices = 3});
    heddle_setup setup =
        HEDDLE_SETUP(.options = _i ? "cpus=1 cuda=1" : "cpus=1", .score = score_by_digit, .user = scores);
    assert_ok(test_rig_start_with(rig, &rt, &setup));
    ck_assert_int_eq(heddle_worker_count(rt), _i ? 2 : 3);
    assert_mentions(heddle_worker_at(rt, 1)->name, "test2");
    stop();
}
END_TEST

START_TEST(counters_and_the_clock_advance)
{
    start_devices((test_config){0}, "cpus=2");
    double before = heddle_now(rt);
    int64_t home[32] = {0};
    heddle_data x = heddle_vector(rt, home, 32, sizeof *home);
    for (int i = 0; i < 5; i++)
        SUBMIT(&add, heddle_update(x), heddle_int(1), heddle_on_worker(i < 3 ? 1 : 2));
    assert_ok(heddle_wait(rt));
    ck_assert_uint_eq(heddle_count(rt, HEDDLE_TASKS_SUBMITTED, 0), 5);
    ck_assert_uint_eq(heddle_count(rt, HEDDLE_TASKS_ENDED, 0), 5);
    ck_assert_uint_eq(heddle_count(rt, HEDDLE_TASKS_RUN, 0), 0);
    ck_assert_uint_eq(heddle_count(rt, HEDDLE_TASKS_RUN, 1), 3);
    ck_assert_uint_eq(heddle_count(rt, HEDDLE_TASKS_RUN, HEDDLE_ALL), 5);
    ck_assert_uint_eq(heddle_count(rt, HEDDLE_TASKS_RUN, 99), 0);
    ck_assert_uint_eq(heddle_count(rt, HEDDLE_LAUNCHES, 2), 2);
    ck_assert_uint_eq(heddle_count(rt, HEDDLE_BYTES_RECEIVED, 1), sizeof home);
    ck_assert_uint_eq(heddle_count(rt, HEDDLE_COPIES_RECEIVED, 1), 1);
    ck_assert_uint_ge(heddle_count(rt, HEDDLE_BYTES_HELD, 1), sizeof home);
    ck_assert_uint_eq(heddle_count(rt, HEDDLE_ALLOCATIONS, 1), test_count(rig, TEST_ALLOCATIONS, 0));
    ck_assert_double_ge(before, 0);
    ck_assert_double_gt(heddle_now(rt), before);
    stop();
}
END_TEST

START_TEST(two_runtimes_live_side_by_side)
{
    start("cpus=1");
    heddle_runtime *first = rt;
    gate held = {0};
    occupy(0, &held);
    start("cpus=1");
    SUBMIT(&failing);
    ck_assert_int_eq(heddle_stop(rt), HEDDLE_FAILED);
    held.open = true;
    assert_ok(heddle_stop(first));
}
END_TEST

START_TEST(there_can_be_256_workers)
{
    start("cpus=256");
    gate all = {0};
    for (int i = 0; i < 256; i++)
        SUBMIT(&nothing, heddle_on_worker(i));
    for (int i = 0; i < 40; i++)
        SUBMIT(&meeting, heddle_pointer(&all), heddle_int(40));
    assert_ok(heddle_wait(rt));
    for (int i = 0; i < 256; i++)
        ck_assert_uint_ge(heddle_count(rt, HEDDLE_TASKS_RUN, i), 1);
    stop();
}
END_TEST

DEFINE_SUITE("start", ONCE(every_status_has_its_text), ONCE(each_thread_has_its_own_message),
             TIMES(a_bad_option_is_explained, LENGTH(bad_options)),
             ONCE(options_take_commas_spaces_and_quotes), ONCE(every_default_is_a_valid_value),
             TIMES(overrides_beat_the_environment_which_beats_the_program, 4), ONCE(a_bad_variable_is_named),
             ONCE(a_start_needs_a_worker_and_sound_arguments), ONCE(workers_and_memories_are_described),
             TIMES(a_device_that_is_left_out_has_a_reason, LENGTH(selections)),
             ONCE(a_device_that_does_not_open_is_skipped), TIMES(a_score_ranks_and_skips_devices, 2),
             ONCE(counters_and_the_clock_advance), ONCE(two_runtimes_live_side_by_side),
             ONCE(there_can_be_256_workers))
