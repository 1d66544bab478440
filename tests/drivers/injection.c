/* The test device's own controls, on which the tests of failure depend. */
#include "subject.h"
#include "test_device.h"

static uint32_t host_value = 5;
static hd_copy inward;

static void open_rig(void)
{
    ck_assert(subject_open(SUBJECT_TEST));
    inward =
        (hd_copy){{.buffer = &host_value}, {.device = device, .buffer = subject_buffer(device, 4)}, 4, 1, 1};
}

static uint32_t device_value(void)
{
    uint32_t value;
    download(&value, inward.to.buffer, 0, sizeof value);
    return value;
}

START_TEST(only_the_nth_operation_fails)
{
    test_fail(rig, TEST_FAIL_COPY, 3);
    for (int i = 1; i <= 5; i++)
        ck_assert_int_eq(device->driver->copy(device, HD_LANE_IN, &inward), i == 3 ? HEDDLE_DEVICE_FAULT : 0);
    assert_ok(await(record(HD_LANE_IN)));
    ck_assert_uint_eq(test_count(rig, TEST_INJECTED, HEDDLE_ALL), 1);
    ck_assert_uint_eq(test_count(rig, TEST_COPIES_IN, 0), 4);
    ck_assert_uint_eq(test_count(rig, TEST_PAGEABLE_COPIES, 0), 4);
    ck_assert_uint_eq(test_count(rig, TEST_COPIES, 1), 0);
}
END_TEST

START_TEST(a_dropped_copy_fails_the_next_event_and_leaves_the_poison)
{
    test_fail(rig, TEST_FAIL_COPY_LATE, 1);
    assert_ok(device->driver->copy(device, HD_LANE_IN, &inward));
    device->driver->drain(device, HD_LANE_IN);
    assert_fails(await(record(HD_LANE_IN)), HEDDLE_DEVICE_FAULT, "injected");
    assert_ok(await(record(HD_LANE_IN)));
    ck_assert_uint_eq(device_value(), UINT32_MAX);
}
END_TEST

START_TEST(capacity_can_shrink)
{
    void *buffer;
    test_set_capacity(rig, 0, 1000);
    subject_buffer(device, 996);
    assert_fails(device->driver->allocate(device, 1, &buffer), HEDDLE_NO_MEMORY, "test0");
    subject_buffer(neighbour, 2000);
    ck_assert_uint_eq(test_count(rig, TEST_PEAK_BYTES, 0), 1000);
}
END_TEST

START_TEST(a_lost_device_fails_what_is_pending_and_what_follows)
{
    step pending = {inward.to.buffer, .addend = 1};
    assert_ok(launch_steps(HD_LANE_COMPUTE, &pending, 1, NULL));
    void *event = record(HD_LANE_COMPUTE);
    test_lose(rig, 0);
    assert_fails(await(event), HEDDLE_DEVICE_FAULT, "lost");
    ck_assert(device->lost && !neighbour->lost);
    assert_fails(launch_steps(HD_LANE_COMPUTE, &pending, 1, NULL), HEDDLE_DEVICE_FAULT, "lost");
    assert_fails(device->driver->copy(device, HD_LANE_IN, &inward), HEDDLE_DEVICE_FAULT, "lost");
}
END_TEST

Suite *make_suite(void)
{
    Suite *suite = suite_create("test device");
    TCase *tests = tcase_create("injection");
    tcase_add_checked_fixture(tests, open_rig, subject_close);
    tcase_add_test(tests, only_the_nth_operation_fails);
    tcase_add_test(tests, a_dropped_copy_fails_the_next_event_and_leaves_the_poison);
    tcase_add_test(tests, capacity_can_shrink);
    tcase_add_test(tests, a_lost_device_fails_what_is_pending_and_what_follows);
    suite_add_tcase(suite, tests);
    return suite;
}
