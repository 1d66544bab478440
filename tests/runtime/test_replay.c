/* Recorded regions. */
#include "fixture.h"

#include <heddle/model.h>

static heddle_data x, y;
static heddle_codelet adding, appending;
static heddle_region *region;

/* x = 10 * x + parameter 0, and then y += x. */
static int submit_step(void *unused)
{
    (void)unused;
    HEDDLE_SUBMIT(rt, &appending, heddle_update(x), heddle_parameter(0, heddle_int(1)));
    return HEDDLE_SUBMIT(rt, &adding, heddle_update(y), heddle_read(x));
}

static void record_step_with(heddle_body append_body, int64_t homes[2], uint64_t flags)
{
    adding = accumulate;
    appending = append;
    appending.cpu = append_body;
    adding.flags = appending.flags = flags;
    x = named("x", scalar(&homes[0]));
    y = scalar(&homes[1]);
    assert_ok(heddle_record(rt, &region, submit_step, NULL));
}

static void record_step(int64_t homes[2], uint64_t flags)
{
    record_step_with(append.cpu, homes, flags);
}

/* A test device's kernel reads its values only when it runs, so earlier ones must end before a change. */
static int replay_with(int64_t digit)
{
    static int64_t last = 1;
    if (digit != last && adding.flags)
        assert_ok(heddle_wait(rt));
    last = digit;
    return heddle_replay(rt, region, (heddle_arg[]){heddle_int(digit)}, 1);
}

START_TEST(recording_runs_nothing_and_replays_take_their_values_and_their_turn)
{
    start_devices((test_config){.delay_us = 100}, _i ? "cpus=0" : "cpus=2");
    int64_t homes[2] = {0};
    record_step(homes, _i == 2 ? HEDDLE_CAPTURABLE : 0);
    ck_assert_int_eq(value_of(x), 0);
    assert_ok(heddle_replay(rt, region, NULL, 0));
    assert_ok(replay_with(2));
    SUBMIT(&append, heddle_update(x), heddle_int(3));
    assert_ok(replay_with(4));
    assert_ok(_i == 2 ? replay_with(1) : heddle_replay(rt, region, NULL, 0));
    assert_ok(heddle_forget(rt, region));
    stop();
    ck_assert_int_eq(homes[0], 12341);
    ck_assert_int_eq(homes[1], 1 + 12 + 1234 + 12341);
}
END_TEST

START_TEST(a_capturable_region_on_one_device_becomes_a_graph)
{
    start_devices((test_config){0}, "cpus=0");
    int64_t homes[2] = {0};
    record_step(homes, _i ? HEDDLE_CAPTURABLE : 0);
    test_fail(rig, TEST_FAIL_CAPTURE, _i == 2);
    for (int i = 0; i < 12; i++)
        assert_ok(replay_with(i < 8 ? 1 : 2));
    ck_assert_int_eq(value_of(x), 111111112222);
    assert_ok(heddle_wait(rt));
    ck_assert_uint_eq(heddle_count(rt, HEDDLE_TASKS_RUN, HEDDLE_ALL), 24);
    ck_assert_int_eq(test_count(rig, TEST_GRAPH_LAUNCHES, 0) >= 8, _i == 1);
    ck_assert_int_eq(warned_of("captured"), _i == 2);
    stop();
}
END_TEST

static void count_timings(const heddle_timing *timing, void *count)
{
    if (strcmp(timing->codelet, appending.name) == 0)
        *(unsigned *)count += timing->samples;
}

/* A run that timed less than a millisecond of work stores no models. */
static int append_slowly(heddle_call *call)
{
    sleep_us(2000);
    return append.cpu(call);
}

START_TEST(a_graph_teaches_the_models_of_its_tasks)
{
    const char *cache = make_folder();
    char options[256];
    snprintf(options, sizeof options, "cpus=0 models=on cache=%s", cache);
    start_devices((test_config){0}, options);
    int64_t homes[2] = {0};
    record_step_with(append_slowly, homes, HEDDLE_CAPTURABLE);
    for (int i = 0; i < 15; i++) {
        assert_ok(replay_with(1));
        assert_ok(heddle_wait(rt));
    }
    ck_assert_int_ge(test_count(rig, TEST_GRAPH_LAUNCHES, 0), 10);
    stop();
    unsigned timings = 0;
    assert_ok(heddle_models_visit(&(heddle_setup)HEDDLE_SETUP(.options = options), count_timings, &timings));
    remove_folder(cache);
    ck_assert_uint_ge(timings, 10);
}
END_TEST

START_TEST(a_graph_survives_the_eviction_of_its_data)
{
    start_devices((test_config){0}, "cpus=0 device-memory=1KiB");
    int64_t homes[2] = {0};
    record_step(homes, HEDDLE_CAPTURABLE);
    heddle_data large = heddle_vector(rt, NULL, 128, 8);
    for (int i = 0; i < 15; i++) {
        assert_ok(replay_with(7));
        if (i % 5 == 4) {
            assert_ok(heddle_wait(rt));
            SUBMIT(&zero, heddle_write(large));
            assert_ok(heddle_wait(rt));
        }
    }
    stop();
    ck_assert_int_eq(homes[0], 777777777777777);
}
END_TEST

START_TEST(a_replay_is_skipped_or_refused_as_its_calls_would_be)
{
    start_devices((test_config){0}, "cpus=0");
    int64_t homes[2] = {0};
    record_step(homes, _i % 2 ? HEDDLE_CAPTURABLE : 0);
    for (int i = 0; i < 4; i++)
        assert_ok(replay_with(1));
    int expected = _i < 2 ? HEDDLE_FAILED : _i < 4 ? HEDDLE_NO_VALUE : HEDDLE_BAD_HANDLE;
    if (expected == HEDDLE_FAILED)
        SUBMIT(&failing, heddle_update(x));
    else
        assert_ok(expected == HEDDLE_NO_VALUE ? heddle_discard(rt, x) : heddle_unregister(rt, x));
    ck_assert_int_eq(replay_with(1), expected == HEDDLE_FAILED ? 0 : expected);
    ck_assert_int_eq(heddle_wait(rt), expected);
    ck_assert_int_eq(heddle_unregister(rt, y), HEDDLE_SKIPPED);
    stop_with(_i < 4 ? HEDDLE_SKIPPED : 0);
}
END_TEST

static int submit_two_refusals(void *unused)
{
    (void)unused;
    HEDDLE_SUBMIT(rt, &nothing, heddle_read(x));
    return HEDDLE_SUBMIT(rt, &nothing, heddle_read(y));
}

START_TEST(a_replay_gives_its_first_refusal)
{
    start("cpus=1");
    x = named("unwritten", scalar(NULL));
    y = scalar(NULL);
    assert_ok(heddle_record(rt, &region, submit_two_refusals, NULL));
    assert_ok(heddle_unregister(rt, y));
    assert_fails(heddle_replay(rt, region, NULL, 0), HEDDLE_NO_VALUE, "unwritten");
    stop_with(HEDDLE_NO_VALUE);
}
END_TEST

static int submit_with_handle(void *task)
{
    HEDDLE_SUBMIT(rt, &nothing, heddle_handle(task));
    return 0;
}

static int wait_inside(void *unused)
{
    (void)unused;
    return heddle_wait(rt);
}

START_TEST(misuse_of_a_region_is_refused)
{
    start("cpus=1");
    heddle_task task;
    int64_t homes[2] = {0};
    assert_fails(heddle_record(rt, &region, submit_with_handle, &task), HEDDLE_UNSUPPORTED, "handle");
    ck_assert_ptr_null(region);
    ck_assert_int_eq(heddle_record(rt, &region, wait_inside, NULL), HEDDLE_BAD_CONTEXT);
    ck_assert_int_eq(heddle_replay(rt, NULL, NULL, 0), HEDDLE_BAD_HANDLE);
    ck_assert_int_eq(heddle_wait(rt), HEDDLE_BAD_HANDLE);
    record_step(homes, 0);
    heddle_arg values[] = {heddle_double(1), heddle_int(1)};
    assert_fails(heddle_replay(rt, region, values, 1), HEDDLE_BAD_ARGUMENT, "type");
    assert_fails(heddle_replay(rt, region, values, 2), HEDDLE_BAD_ARGUMENT, "parameters");
    ck_assert_int_eq(heddle_stop(rt), HEDDLE_BAD_ARGUMENT);
    ck_assert_int_eq(homes[0], 0);
}
END_TEST

static int add_bytes(heddle_call *call)
{
    *element(heddle_view_of(call, 0), 0) += *(const int64_t *)heddle_bytes_of(call, 1, NULL);
    return 0;
}

static int submit_passing_bytes(void *end)
{
    static const heddle_codelet codelet = HEDDLE_CODELET(.name = "bytes", .cpu = add_bytes);
    int64_t amount = 5;
    return HEDDLE_SUBMIT(rt, &codelet, heddle_commute(x), heddle_bytes(&amount, sizeof amount), watch(end));
}

START_TEST(a_region_keeps_its_bytes_and_callbacks)
{
    start("cpus=2 window=8");
    int64_t home = 0;
    ending end = {0};
    x = scalar(&home);
    assert_ok(heddle_record(rt, &region, submit_passing_bytes, &end));
    for (int i = 0; i < 100; i++)
        assert_ok(heddle_replay(rt, region, NULL, 0));
    stop();
    ck_assert(home == 500 && end.calls == 100);
}
END_TEST

static heddle_codelet copying;

/* Parameter 0 += parameter 1, by way of a temporary. */
static int submit_through_temporary(void *unused)
{
    (void)unused;
    heddle_data temporary = scalar(NULL);
    HEDDLE_SUBMIT(rt, &copying, heddle_write(temporary), heddle_parameter(1, heddle_read(y)));
    HEDDLE_SUBMIT(rt, &adding, heddle_parameter(0, heddle_update(x)), heddle_read(temporary));
    return heddle_unregister_async(rt, temporary);
}

static void record_through_temporary(int64_t homes[2], uint64_t flags)
{
    copying = copy;
    adding = accumulate;
    adding.flags = copying.flags = flags;
    x = scalar(&homes[0]);
    y = scalar(&homes[1]);
    assert_ok(heddle_record(rt, &region, submit_through_temporary, NULL));
}

static int replay_on(heddle_data to, heddle_data from)
{
    return heddle_replay(rt, region, (heddle_arg[]){heddle_update(to), heddle_read(from)}, 2);
}

START_TEST(a_region_takes_swapped_buffers_or_the_next_batch_and_has_temporaries)
{
    start_devices((test_config){.delay_us = 100}, _i ? "cpus=0" : "cpus=2");
    int64_t homes[2] = {1, 1}, batches[20];
    record_through_temporary(homes, _i == 2 ? HEDDLE_CAPTURABLE : 0);
    for (int i = 0; i < 10; i++)
        assert_ok(i % 2 ? replay_on(y, x) : replay_on(x, y));
    assert_ok(heddle_wait(rt));
    ck_assert(homes[0] == 89 && homes[1] == 144);
    heddle_data all = heddle_vector(rt, batches, LENGTH(batches), 8);
    for (size_t i = 0; i < LENGTH(batches); i++)
        batches[i] = (int64_t)i;
    for (size_t i = 0; i < LENGTH(batches); i++)
        assert_ok(replay_on(x, heddle_slice(rt, all, &i, (size_t[]){1}, NULL)));
    assert_ok(replay_on(x, x));
    assert_ok(heddle_forget(rt, region));
    stop();
    ck_assert_int_eq(homes[0], 2L * (89 + 190));
}
END_TEST

START_TEST(a_bad_datum_as_a_parameter_is_refused)
{
    start("cpus=1");
    int64_t homes[2] = {1, 1};
    record_through_temporary(homes, 0);
    heddle_data gone = scalar(NULL);
    assert_ok(heddle_unregister(rt, gone));
    const heddle_arg wrong[] = {heddle_int(1), heddle_read(gone), heddle_read(scalar(NULL))};
    const int expected[] = {HEDDLE_BAD_ARGUMENT, HEDDLE_BAD_HANDLE, HEDDLE_NO_VALUE};
    ck_assert_int_eq(heddle_replay(rt, region, (heddle_arg[]){heddle_update(x), wrong[_i]}, 2), expected[_i]);
    ck_assert_int_eq(heddle_stop(rt), expected[_i]);
    ck_assert_int_eq(homes[0], 1);
}
END_TEST

DEFINE_SUITE("replay", TIMES(a_region_takes_swapped_buffers_or_the_next_batch_and_has_temporaries, 3),
             TIMES(a_bad_datum_as_a_parameter_is_refused, 3),
             TIMES(recording_runs_nothing_and_replays_take_their_values_and_their_turn, 3),
             TIMES(a_capturable_region_on_one_device_becomes_a_graph, 3),
             ONCE(a_graph_teaches_the_models_of_its_tasks), ONCE(a_graph_survives_the_eviction_of_its_data),
             TIMES(a_replay_is_skipped_or_refused_as_its_calls_would_be, 6),
             ONCE(a_replay_gives_its_first_refusal), ONCE(misuse_of_a_region_is_refused),
             ONCE(a_region_keeps_its_bytes_and_callbacks))
