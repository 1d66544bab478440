/* Bodies that are costly to enqueue, which idle cores take off a device's thread. */
#include "fixture.h"

enum { DATA = 16, COST_US = 200 };

static atomic_int in_worker_state, overlaps;

static void start_shared(const char *options)
{
    start_devices((test_config){.shares_lanes = true, .delay_us = 50}, options);
}

static int make_counter(heddle_call *call, void **value)
{
    (void)call;
    return (*value = calloc(1, sizeof(int))) ? 0 : HEDDLE_NO_MEMORY;
}

static const heddle_state counter = HEDDLE_STATE(.create = make_counter, .destroy = free);

enum manner { ASKS_NOTHING, KEEPS_TO_LANE, USES_WORKER_STATE, FAILS };

/* (data, digit, manner): as `append`. The counters are plain, for ThreadSanitizer to watch. */
static int enqueue_slowly(heddle_call *call)
{
    int64_t manner = heddle_int_of(call, 2);
    if (manner != ASKS_NOTHING)
        ++*(int *)heddle_lane_state(call, &counter);
    if (manner == USES_WORKER_STATE) {
        ++*(int *)heddle_worker_state(call, &counter);
        overlaps += in_worker_state++;
    }
    sleep_us(COST_US);
    in_worker_state -= manner == USES_WORKER_STATE;
    return manner == FAILS ? heddle_fail(HEDDLE_FAILED, "out of ink") : test_enqueue(call, append.cpu);
}

static const heddle_codelet costly = HEDDLE_CODELET(.name = "costly", .cuda = enqueue_slowly);

static uint64_t by_cores(void)
{
    return test_count(rig, TEST_LAUNCHES_BY_OTHERS, HEDDLE_ALL);
}

/* Each task also reads its neighbour's datum, so lanes must wait for each other. */
static void run_round(enum manner usual, enum manner last)
{
    int64_t homes[DATA] = {0};
    heddle_data data[DATA];
    for (int i = 0; i < DATA; i++)
        data[i] = scalar(&homes[i]);
    for (int digit = 1; digit <= 3; digit++)
        for (int i = 0; i < DATA; i++)
            SUBMIT(&costly, heddle_update(data[i]), heddle_int(digit),
                   heddle_int(digit == 3 && i % 2 ? last : usual), heddle_read(data[(i + DATA / 2) % DATA]));
    for (int i = 0; i < DATA; i++) {
        assert_ok(heddle_unregister(rt, data[i]));
        ck_assert_int_eq(homes[i], 123);
    }
}

static void run_until_cores_help(void)
{
    for (int rounds = 0; !by_cores(); rounds++) {
        ck_assert_int_lt(rounds, 200);
        run_round(KEEPS_TO_LANE, KEEPS_TO_LANE);
    }
}

START_TEST(idle_cores_enqueue_bodies_that_keep_to_their_lane)
{
    start_shared((const char *[]){"cpus=3", "cpus=1 lanes=1", "cpus=2 lanes=2 policy=eager"}[_i]);
    run_until_cores_help();
    run_round(KEEPS_TO_LANE, KEEPS_TO_LANE);
    stop();
}
END_TEST

START_TEST(other_bodies_stay_on_the_devices_thread)
{
    enum manner manner = _i ? USES_WORKER_STATE : ASKS_NOTHING;
    start_shared("cpus=3");
    run_round(manner, manner);
    run_round(manner, manner);
    ck_assert_uint_eq(by_cores(), 0);
    stop();
}
END_TEST

START_TEST(bodies_that_turn_to_the_workers_state_take_turns)
{
    start_shared("cpus=3");
    run_until_cores_help();
    for (int round = 0; round < 5; round++)
        run_round(KEEPS_TO_LANE, USES_WORKER_STATE);
    ck_assert_int_eq(overlaps, 0);
    stop();
}
END_TEST

START_TEST(the_device_goes_on_while_every_core_is_busy)
{
    gate until = {0};
    start_shared("cpus=1");
    run_until_cores_help();
    occupy(0, &until);
    uint64_t before = by_cores();
    run_round(KEEPS_TO_LANE, KEEPS_TO_LANE);
    ck_assert_uint_eq(by_cores(), before);
    until.open = true;
    stop();
}
END_TEST

START_TEST(a_failure_on_a_core_is_told_and_its_successors_are_skipped)
{
    start_shared("cpus=2 lanes=2");
    run_until_cores_help();
    for (int round = 0; round < 10; round++) {
        ending next = {0};
        heddle_data x = scalar(NULL);
        SUBMIT(&set, heddle_write(x), heddle_int(1), on_device(0));
        SUBMIT(&costly, heddle_update(x), heddle_int(2), heddle_int(FAILS));
        SUBMIT(&costly, heddle_update(x), heddle_int(3), heddle_int(KEEPS_TO_LANE), watch(&next));
        ck_assert_int_eq(heddle_wait(rt), HEDDLE_FAILED);
        assert_mentions(heddle_error(), "out of ink");
        assert_ended(next, HEDDLE_SKIPPED);
    }
    stop();
}
END_TEST

START_TEST(a_lane_that_cannot_wait_keeps_the_order)
{
    start_shared("cpus=3");
    run_until_cores_help();
    for (uint64_t nth = 1; nth < 20; nth += 3) {
        test_fail(rig, TEST_FAIL_WAIT, nth);
        run_round(KEEPS_TO_LANE, KEEPS_TO_LANE);
    }
    stop();
}
END_TEST

START_TEST(a_device_is_lost_while_cores_feed_it)
{
    start_shared("cpus=3");
    run_until_cores_help();
    test_fail(rig, TEST_LOSE_AT_LAUNCH, 1 + 5 * (uint64_t)_i);
    ending ends[2 * DATA] = {0};
    for (size_t i = 0; i < LENGTH(ends); i++)
        HEDDLE_SUBMIT(rt, &costly, heddle_write(scalar(NULL)), heddle_int(1), heddle_int(KEEPS_TO_LANE),
                      watch(&ends[i]));
    ck_assert_int_ne(heddle_wait(rt), 0);
    for (size_t i = 0; i < LENGTH(ends); i++)
        ck_assert_int_le(ends[i].calls, 1);
    heddle_stop(rt);
    ck_assert_uint_eq(test_rig_destroy(rig), 0);
}
END_TEST

DEFINE_SUITE("feeds", TIMES(idle_cores_enqueue_bodies_that_keep_to_their_lane, 3),
             TIMES(other_bodies_stay_on_the_devices_thread, 2),
             ONCE(bodies_that_turn_to_the_workers_state_take_turns),
             ONCE(the_device_goes_on_while_every_core_is_busy),
             ONCE(a_failure_on_a_core_is_told_and_its_successors_are_skipped),
             ONCE(a_lane_that_cannot_wait_keeps_the_order), TIMES(a_device_is_lost_while_cores_feed_it, 4))
