/* Short tasks of one codelet, which a device launches several at a time. Each keeps its own outcome. */
#include "fixture.h"

enum { DATA = 64 };
enum fate { SUCCEEDS, BODY_FAILS, KERNEL_FAILS, FATES };

static heddle_data data[DATA];
static atomic_int calls, bundled;

/* (data, amount, fate). It keeps to its lane and is slow, so idle cores call it where the device allows. */
static int meet_fate(heddle_call *call)
{
    calls++;
    bundled += test_launch_size(call) > 1;
    ck_assert_int_ge(heddle_lane_of(call), 0);
    sleep_us(20);
    int64_t fate = heddle_int_of(call, 2);
    if (fate == BODY_FAILS)
        return heddle_fail(HEDDLE_FAILED, "out of ink");
    if (fate == KERNEL_FAILS)
        ck_assert_ptr_nonnull(test_status(call));
    return test_enqueue(call, fate == KERNEL_FAILS ? failing.cpu : add.cpu);
}

static double predicted = 1e-6;

static double as_predicted(const heddle_call *call, int worker)
{
    (void)call, (void)worker;
    return predicted;
}

static const heddle_codelet tiny = HEDDLE_CODELET(.name = "tiny", .cuda = meet_fate, .seconds = as_predicted);

/* Leaves the data on the device, and its thread in a body, so that tasks pile up. */
static void start_piling_up(bool shares_lanes, gate *until)
{
    start_devices((test_config){.shares_lanes = shares_lanes}, "cpus=2");
    for (int i = 0; i < DATA; i++)
        SUBMIT(&set, heddle_write(data[i] = scalar(NULL)), heddle_int(0), on_device(0));
    assert_ok(heddle_wait_in_place(rt));
    stall_device(until);
}

START_TEST(a_task_of_a_bundle_fails_alone)
{
    gate held = {0};
    ending firsts[DATA] = {{0}}, seconds[DATA] = {{0}};
    start_piling_up(_i, &held);
    for (int i = 0; i < DATA; i++)
        SUBMIT(&tiny, heddle_update(data[i]), heddle_int(i), heddle_int(i % FATES), watch(&firsts[i]));
    for (int i = 0; i < DATA; i++)
        SUBMIT(&tiny, heddle_update(data[i]), heddle_int(100), heddle_int(SUCCEEDS), watch(&seconds[i]));
    held.open = true;
    ck_assert_int_eq(heddle_wait(rt), HEDDLE_FAILED);
    for (int i = 0; i < DATA; i++) {
        assert_ended(firsts[i], i % FATES ? HEDDLE_FAILED : 0);
        assert_ended(seconds[i], i % FATES ? HEDDLE_SKIPPED : 0);
        if (i % FATES == SUCCEEDS)
            ck_assert_int_eq(value_of(data[i]), 100 + i);
    }
    ck_assert_int_gt(bundled, DATA / 2);
    ck_assert_int_eq(calls, DATA + (DATA + FATES - 1) / FATES);
    ck_assert_uint_eq(heddle_count(rt, HEDDLE_LAUNCHES, device_worker(0)), DATA + 1 + (unsigned)calls);
    stop();
}
END_TEST

START_TEST(few_or_long_tasks_go_alone)
{
    gate held = {0};
    const int count = _i ? DATA : 4;
    predicted = _i ? 100e-6 : predicted;
    start_piling_up(false, &held);
    for (int i = 0; i < count; i++)
        SUBMIT(&tiny, heddle_update(data[i]), heddle_int(1), heddle_int(SUCCEEDS));
    held.open = true;
    stop();
    ck_assert_int_eq(calls, count);
    ck_assert_int_eq(bundled, 0);
}
END_TEST

START_TEST(a_device_is_lost_in_a_bundle)
{
    gate held = {0};
    ending ends[DATA] = {{0}};
    start_piling_up(_i, &held);
    for (int i = 0; i < DATA; i++)
        SUBMIT(&tiny, heddle_update(data[i]), heddle_int(1), heddle_int(SUCCEEDS), watch(&ends[i]));
    test_fail(rig, TEST_LOSE_AT_LAUNCH, 4);
    held.open = true;
    ck_assert_int_eq(heddle_wait(rt), HEDDLE_DEVICE_FAULT);
    for (int i = 0; i < DATA; i++) {
        ck_assert_int_eq(ends[i].calls, 1);
        ck_assert_int_ne(ends[i].status, 0);
    }
    stop();
}
END_TEST

DEFINE_SUITE("bundles", TIMES(a_task_of_a_bundle_fails_alone, 2), TIMES(few_or_long_tasks_go_alone, 2),
             TIMES(a_device_is_lost_in_a_bundle, 2))
