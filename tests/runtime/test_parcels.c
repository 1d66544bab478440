/* Small values that cross the link on the lane of their task. */
#include "fixture.h"

enum { STEPS = 50 };

static void start_carrying(const char *options)
{
    start_devices((test_config){.copies_on_any_lane = true, .wants_pinned = true, .delay_us = 50}, options);
}

static uint64_t count(enum test_counter counter)
{
    return test_count(rig, counter, HEDDLE_ALL);
}

/* The event holds the tasks back until each has its successor. */
START_TEST(a_core_and_a_device_take_turns_with_one_event_a_turn)
{
    int64_t home[3][4] = {{0, 0, -1, -1}, {0, 0, -1, -1}, {0, 0, -1, -1}};
    start_carrying("cpus=1");
    heddle_data x = heddle_matrix(rt, _i ? home : NULL, 2, 3, _i ? 4 : 0, sizeof **home);
    heddle_task go = new_event();
    SUBMIT(&set, heddle_write(x), heddle_int(0), on_cpu(), heddle_after(go));
    for (int step = 0; step < STEPS; step++) {
        SUBMIT(&add, heddle_update(x), heddle_int(1), on_device(0));
        SUBMIT(&add, heddle_update(x), heddle_int(100), on_cpu());
    }
    assert_ok(heddle_finish(rt, go, 0));
    ck_assert_int_eq(value_of(x), 101L * STEPS);
    ck_assert_int_eq(home[1][2], -1);
    ck_assert_uint_eq(count(TEST_EVENTS), STEPS);
    ck_assert_uint_eq(count(TEST_PAGEABLE_COPIES), 0);
    ck_assert_uint_eq(heddle_count(rt, HEDDLE_COPIES_RECEIVED, HEDDLE_HOST), STEPS);
    ck_assert_uint_eq(heddle_count(rt, HEDDLE_COPIES_RECEIVED, device_memory(0)), STEPS);
    stop();
}
END_TEST

START_TEST(several_outputs_share_a_parcel)
{
    int64_t homes[2][20] = {0};
    start_carrying("cpus=1");
    heddle_data x = heddle_vector(rt, homes[0], 3, sizeof(int64_t)),
                y = heddle_vector(rt, homes[1], 20, sizeof(int64_t));
    SUBMIT(&set, heddle_write(y), heddle_int(7), on_cpu());
    for (int step = 1; step <= STEPS; step++) {
        SUBMIT(&add, heddle_update(x), heddle_int(1), heddle_update(y), on_device(0));
        ck_assert_int_eq(value_of(x), step);
        SUBMIT(&add, heddle_update(y), heddle_int(1), heddle_update(x), on_cpu());
        ck_assert_int_eq(value_of(y), 7 + step);
    }
    stop();
}
END_TEST

/* The core's task only follows the first writer, whose parcel is out of date by the time that it arrives. */
START_TEST(a_later_writer_on_the_device_wins)
{
    int64_t home = 0;
    start_carrying("cpus=1");
    heddle_data x = scalar(&home);
    for (int step = 1; step <= STEPS; step++) {
        heddle_task first, go = new_event();
        SUBMIT(&add, heddle_update(x), heddle_int(1), on_device(0), heddle_after(go), heddle_handle(&first));
        SUBMIT(&nothing, heddle_after(first), on_cpu());
        SUBMIT(&add, heddle_update(x), heddle_int(100), on_device(0));
        assert_ok(heddle_finish(rt, go, 0));
        assert_ok(heddle_wait_in_place(rt));
        ck_assert_int_eq(value_of(x), 101L * step);
    }
    stop();
}
END_TEST

START_TEST(a_parcel_that_fails_gives_an_error_or_the_right_value)
{
    int64_t home = 5;
    start_carrying("cpus=1");
    heddle_data x = scalar(&home);
    heddle_task go = new_event();
    SUBMIT(&add, heddle_update(x), heddle_int(1), on_device(0), heddle_after(go));
    SUBMIT(&add, heddle_update(x), heddle_int(100), on_cpu());
    test_fail(rig, _i / 2 ? TEST_FAIL_COPY_LATE : TEST_FAIL_COPY, 1 + (uint64_t)_i % 2);
    assert_ok(heddle_finish(rt, go, 0));
    bool is_copied_again = _i == 1; /* the way out was refused, and the device still has the value */
    ck_assert_int_eq(heddle_wait(rt), is_copied_again ? 0 : HEDDLE_DEVICE_FAULT);
    ck_assert_uint_eq(count(TEST_INJECTED), 1);
    if (is_copied_again)
        ck_assert_int_eq(home, 106);
    stop_with(is_copied_again ? 0 : HEDDLE_SKIPPED);
}
END_TEST

DEFINE_SUITE("parcels", TIMES(a_core_and_a_device_take_turns_with_one_event_a_turn, 2),
             ONCE(several_outputs_share_a_parcel), ONCE(a_later_writer_on_the_device_wins),
             TIMES(a_parcel_that_fails_gives_an_error_or_the_right_value, 4))
