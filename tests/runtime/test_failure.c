/* How failure spreads and heals, and cancelling. */
#include "base/random.h"
#include "fixture.h"

START_TEST(failure_follows_what_is_read_and_explicit_edges_only)
{
    start_devices((test_config){0}, "cpus=2");
    heddle_arg where = _i % 2 ? on_device(0) : on_cpu();
    int64_t homes[4] = {1, 2, 3, 4};
    heddle_data input = scalar(&homes[0]), bad = scalar(&homes[1]), derived = scalar(&homes[2]),
                other = scalar(&homes[3]);
    ending ends[6] = {{0}};
    heddle_task culprit;
    SUBMIT(&failing, heddle_read(input), heddle_update(bad), heddle_handle(&culprit), watch(&ends[0]), where);
    /* A failure that is long past must spread as far as one that is yet to come. */
    if (_i >= 2)
        AWAIT(ends[0].calls);
    SUBMIT(&copy, heddle_write(derived), heddle_read(bad), watch(&ends[1]), where);
    SUBMIT(&nothing, heddle_read(derived), watch(&ends[2]), where);
    SUBMIT(&nothing, heddle_after(culprit), watch(&ends[3]), where);
    SUBMIT(&add, heddle_update(input), heddle_int(10), watch(&ends[4]), where);
    SUBMIT(&add, heddle_update(other), heddle_int(10), watch(&ends[5]), where);
    assert_fails(heddle_wait(rt), HEDDLE_FAILED, "on purpose");
    for (int i = 0; i < 6; i++)
        assert_ended(ends[i], i == 0 ? HEDDLE_FAILED : i < 4 ? HEDDLE_SKIPPED : 0);
    assert_ok(heddle_wait(rt));
    ck_assert_int_eq(heddle_acquire(rt, heddle_read(derived), NULL), HEDDLE_SKIPPED);
    ck_assert_int_ne(heddle_release(rt, derived), 0);
    ck_assert_int_eq(heddle_unregister(rt, bad), HEDDLE_SKIPPED);
    ck_assert_int_eq(heddle_name(rt, bad, "gone"), HEDDLE_BAD_HANDLE);
    ck_assert(value_of(input) == 11 && value_of(other) == 14);
    heddle_wait(rt);
    stop_with(HEDDLE_SKIPPED);
}
END_TEST

START_TEST(a_whole_write_or_a_discard_heals)
{
    start("cpus=2");
    int64_t home = 0;
    heddle_data x = scalar(&home);
    SUBMIT(&failing, heddle_write(x));
    if (_i == 1) {
        assert_ok(heddle_discard(rt, x));
        ck_assert_int_eq(heddle_acquire(rt, heddle_read(x), NULL), HEDDLE_NO_VALUE);
    }
    if (_i == 2) {
        assert_ok(heddle_acquire(rt, heddle_write(x), NULL));
        home = 4;
        assert_ok(heddle_release(rt, x));
    } else {
        SUBMIT(&set, heddle_write(x), heddle_int(4));
    }
    SUBMIT(&add, heddle_update(x), heddle_int(1));
    ck_assert_int_eq(value_of(x), 5);
    ck_assert_int_ne(heddle_wait(rt), 0);
    stop();
}
END_TEST

static int return_value(heddle_call *call)
{
    return (int)heddle_int_of(call, 0);
}
static const heddle_codelet returning = HEDDLE_CODELET(.name = "returning", .cpu = return_value);

static int leave_a_message(heddle_call *call)
{
    (void)call;
    heddle_fail(HEDDLE_FAILED, "old news");
    return 0;
}

START_TEST(a_wait_reports_the_first_failure_once)
{
    static const heddle_codelet chatty = HEDDLE_CODELET(.name = "chatty", .cpu = leave_a_message);
    start("cpus=1");
    heddle_task first;
    SUBMIT(&chatty);
    assert_ok(heddle_wait(rt));
    SUBMIT(&returning, heddle_int(_i ? -7 : 4242), heddle_handle(&first));
    ck_assert_int_eq(heddle_wait_task(rt, first), HEDDLE_FAILED);
    SUBMIT(&failing);
    assert_fails(heddle_wait(rt), HEDDLE_FAILED, "returning");
    ck_assert_ptr_null(strstr(heddle_error(), "old news"));
    assert_ok(heddle_wait(rt));
    SUBMIT(&failing);
    assert_fails(heddle_stop(rt), HEDDLE_FAILED, "on purpose");
}
END_TEST

START_TEST(work_skipped_for_an_old_failure_never_passes_for_success)
{
    start("cpus=1");
    heddle_data x = scalar(NULL);
    SUBMIT(&failing, heddle_write(x));
    ck_assert_int_eq(heddle_wait(rt), HEDDLE_FAILED);
    SUBMIT(&nothing, heddle_read(x));
    ck_assert_int_eq(heddle_stop(rt), HEDDLE_SKIPPED);
}
END_TEST

START_TEST(a_task_keeps_its_outcome_after_its_slot_is_reused)
{
    start("cpus=2");
    heddle_task failed, skipped;
    ending late = {0};
    SUBMIT(&failing, heddle_handle(&failed));
    SUBMIT(&nothing, heddle_after(failed), heddle_handle(&skipped));
    ck_assert_int_eq(heddle_wait(rt), HEDDLE_FAILED);
    for (int i = 0; i < 20000; i++)
        HEDDLE_SUBMIT(rt, &nothing);
    assert_ok(heddle_wait(rt));
    ck_assert_int_eq(heddle_wait_task(rt, failed), HEDDLE_FAILED);
    ck_assert_int_eq(heddle_wait_task(rt, skipped), HEDDLE_SKIPPED);
    SUBMIT(&nothing, heddle_after(failed), watch(&late));
    heddle_stop(rt);
    assert_ended(late, HEDDLE_SKIPPED);
}
END_TEST

START_TEST(a_failure_frees_those_that_wait_for_its_exclusion)
{
    start_devices((test_config){0}, "cpus=3");
    int64_t homes[2] = {0};
    heddle_data x = scalar(&homes[0]), y = scalar(&homes[1]);
    static ending ends[40];
    ending reader = {0};
    for (int i = 0; i < 40; i++)
        SUBMIT(i == 7 ? &failing : &add, heddle_commute(x), heddle_int(1), heddle_on_worker((i + _i) % 4),
               watch(&ends[i]));
    SUBMIT(&nothing, heddle_read(x), watch(&reader));
    SUBMIT(&add, heddle_update(y), heddle_int(1));
    ck_assert_int_eq(heddle_wait(rt), HEDDLE_FAILED);
    for (int i = 0; i < 40; i++)
        ck_assert_int_eq(ends[i].calls, 1);
    assert_ended(reader, HEDDLE_SKIPPED);
    ck_assert_int_eq(value_of(y), 1);
    stop_with(HEDDLE_SKIPPED);
}
END_TEST

START_TEST(a_failure_in_any_part_of_a_reduction_spoils_it)
{
    start("cpus=2");
    int64_t home = 0;
    heddle_data sum = scalar(&home);
    assert_ok(heddle_begin_reduction(rt, sum, HEDDLE_ACCUMULATE, _i == 0 ? &failing : &zero,
                                     _i == 1 ? &failing : &accumulate));
    for (int i = 0; i < 10; i++)
        SUBMIT(_i == 2 && i == 4 ? &failing : &add, heddle_reduce(sum), heddle_int(1));
    ck_assert_int_eq(heddle_acquire(rt, heddle_read(sum), NULL), HEDDLE_SKIPPED);
    ck_assert_int_eq(heddle_wait(rt), HEDDLE_FAILED);
    assert_ok(heddle_begin_reduction(rt, sum, HEDDLE_RESTART, &zero, &accumulate));
    SUBMIT(&add, heddle_reduce(sum), heddle_int(3));
    ck_assert_int_eq(value_of(sum), 3);
    stop();
}
END_TEST

START_TEST(cancelling_stops_only_what_has_not_started)
{
    start("cpus=1");
    int64_t homes[3] = {0};
    heddle_data x = scalar(&homes[0]), y = scalar(&homes[1]), z = scalar(&homes[2]);
    gate held = {0};
    ending ends[5] = {{0}};
    heddle_task tasks[4];
    SUBMIT(&nothing, heddle_handle(&tasks[0]), watch(&ends[0]));
    assert_ok(heddle_wait(rt));
    SUBMIT(&gated, heddle_pointer(&held), heddle_update(x), heddle_handle(&tasks[1]), watch(&ends[1]));
    AWAIT(held.arrived);
    SUBMIT(&add, heddle_update(x), heddle_int(1), heddle_handle(&tasks[2]), watch(&ends[2]));
    SUBMIT(&add, heddle_update(y), heddle_int(1), heddle_handle(&tasks[3]), watch(&ends[3]));
    for (int i = 0; i < 8; i++)
        assert_ok(_i ? heddle_cancel_all(rt) : heddle_cancel(rt, tasks[i % 4]));
    SUBMIT(&add, heddle_update(z), heddle_int(1), watch(&ends[4]));
    held.open = true;
    ck_assert_int_eq(heddle_wait(rt), HEDDLE_CANCELLED);
    for (int i = 0; i < 5; i++)
        assert_ended(ends[i], i == 2 || i == 3 ? HEDDLE_CANCELLED : 0);
    ck_assert_int_eq(heddle_wait_task(rt, tasks[3]), HEDDLE_CANCELLED);
    ck_assert_int_eq(heddle_acquire(rt, heddle_read(y), NULL), HEDDLE_SKIPPED);
    ck_assert(homes[0] == 0 && homes[1] == 0 && value_of(z) == 1);
    heddle_stop(rt);
}
END_TEST

START_TEST(the_follower_of_a_cancelled_event_names_it)
{
    start("cpus=1");
    heddle_task event;
    assert_ok(heddle_event(rt, &event));
    SUBMIT(&nothing, heddle_after(event));
    if (_i)
        assert_ok(heddle_cancel(rt, event));
    assert_fails(heddle_stop(rt), HEDDLE_SKIPPED, "an event (number 1) was cancelled");
}
END_TEST

START_TEST(cancelling_never_recalls_issued_work)
{
    start_devices((test_config){0}, "cpus=1");
    int64_t home = 0;
    heddle_data x = scalar(&home);
    gate held = {0};
    SUBMIT(&gated, heddle_pointer(&held), heddle_update(x), on_device(0));
    SUBMIT(&add, heddle_update(x), heddle_int(1), on_device(0));
    AWAIT(test_count(rig, TEST_LAUNCHES, 0) == 2);
    assert_ok(heddle_cancel_all(rt));
    held.open = true;
    stop();
    ck_assert_int_eq(home, 1);
}
END_TEST

enum { CROWD = 600 };

static int count_run(heddle_call *call)
{
    ++*(atomic_int *)heddle_pointer_of(call, 0);
    return 0;
}

/* Tasks are caught waiting for data, exclusion, memory and copies, queued, issued and running. */
START_TEST(each_task_ends_once_whatever_state_cancelling_finds_it_in)
{
    static const heddle_codelet codelet =
        HEDDLE_CODELET(.name = "count", .cpu = count_run, .cuda = test_body);
    static heddle_arg (*const modes[])(heddle_data) = {heddle_read, heddle_write, heddle_write,
                                                       heddle_commute};
    static int64_t homes[24][128];
    static ending ends[CROWD];
    static atomic_int runs[CROWD];
    static heddle_task tasks[CROWD];
    uint64_t random = (uint64_t)_i;
    start_devices((test_config){.devices = 2, .seed = random, .delay_us = 50},
                  "cpus=2 device-memory=4KiB window=64");
    heddle_data data[LENGTH(homes)];
    for (size_t i = 0; i < LENGTH(homes); i++)
        data[i] = heddle_vector(rt, homes[i], 128, 8);
    for (int i = 0; i < CROWD; i++) {
        uint64_t draw = hd_random(&random);
        SUBMIT(&codelet, heddle_pointer(&runs[i]), modes[draw % 4](data[draw / 4 % LENGTH(homes)]),
               heddle_on_worker((int)(draw >> 62)), heddle_handle(&tasks[i]), watch(&ends[i]));
        if (i % 5 == 4)
            assert_ok(heddle_cancel(rt, tasks[i - (int)(hd_random(&random) % (i < 60 ? 4 : 60))]));
        if (i % 200 == 199)
            assert_ok(heddle_cancel_all(rt));
    }
    ck_assert_int_eq(heddle_wait(rt), HEDDLE_CANCELLED);
    for (int i = 0; i < CROWD; i++) {
        ck_assert_int_eq(ends[i].calls, 1);
        /* A commuting task may have been issued before its neighbour was cancelled. */
        if (ends[i].status != HEDDLE_SKIPPED)
            ck_assert_int_eq(runs[i], ends[i].status == 0);
    }
    ck_assert_uint_eq(heddle_count(rt, HEDDLE_TASKS_ENDED, 0), CROWD);
    stop_with(HEDDLE_SKIPPED);
}
END_TEST

static const enum test_fault device_faults[] = {TEST_FAIL_ALLOCATE,  TEST_FAIL_PIN,    TEST_FAIL_COPY,
                                                TEST_FAIL_COPY_LATE, TEST_FAIL_LAUNCH, TEST_FAIL_RECORD,
                                                TEST_LOSE_AT_LAUNCH};

/* Returns whether the fault struck. A datum may be lost, but never wrong, and a loss is always reported. */
static bool survive(enum test_fault fault, uint64_t nth)
{
    enum { DATA = 4, TASKS = 24, ELEMENTS = 1024 };
    static int64_t homes[DATA][ELEMENTS];
    memset(homes, 0, sizeof homes);
    start_devices((test_config){.devices = 2, .seed = nth, .peers = nth % 2, .wants_pinned = true},
                  "cpus=1 device-memory=24KiB");
    test_fail(rig, fault, nth);
    heddle_data data[DATA];
    ending ends[TASKS] = {{0}};
    for (int i = 0; i < DATA; i++)
        data[i] = heddle_vector(rt, homes[i], ELEMENTS, 8);
    int refusals = 0;
    for (int i = 0; i < TASKS; i++) {
        heddle_data out = data[i % DATA];
        refusals += HEDDLE_SUBMIT(rt, &add, i % DATA ? heddle_update(out) : heddle_commute(out),
                                  heddle_int(1), heddle_read(data[i % DATA == 3 ? 2 : 3]),
                                  heddle_on_worker(i / 2 % 3), watch(&ends[i])) != 0;
    }
    bool reported = heddle_wait(rt) != 0, all_done = true;
    for (int i = 0; i < TASKS; i++) {
        refusals -= ends[i].calls == 0;
        all_done &= ends[i].calls == 1 && ends[i].status == 0;
        ck_assert_int_le(ends[i].calls, 1);
    }
    ck_assert_msg(refusals == 0 && (reported || all_done), "fault number %d", (int)nth);
    for (int i = 0; i < DATA; i++) {
        bool kept = heddle_unregister(rt, data[i]) == 0;
        ck_assert_msg(!kept || (homes[i][0] == TASKS / DATA && homes[i][ELEMENTS - 1] == TASKS / DATA),
                      "fault number %d left datum %d wrong", (int)nth, i);
        ck_assert(kept || test_count(rig, TEST_INJECTED, HEDDLE_ALL));
    }
    heddle_stop(rt);
    bool struck = test_count(rig, TEST_INJECTED, HEDDLE_ALL) > 0;
    ck_assert_msg(test_rig_destroy(rig) == 0, "fault number %d left a leak or a violation", (int)nth);
    return struck;
}

START_TEST(the_nth_operation_of_a_device_fails_for_every_n)
{
    uint64_t nth = 1;
    while (survive(device_faults[_i], nth))
        nth++;
    ck_assert_uint_gt(nth, 1);
}
END_TEST

START_TEST(a_failed_launch_or_copy_skips_its_dependants_and_the_rest_finish)
{
    start_devices((test_config){0}, "cpus=1");
    int64_t homes[2] = {0};
    heddle_data x = scalar(&homes[0]), y = scalar(&homes[1]);
    ending victim = {0}, neighbour = {0}, reader = {0}, unrelated = {0};
    gate held = {0};
    SUBMIT(&gated, heddle_pointer(&held), heddle_update(x), heddle_update(y), on_cpu());
    SUBMIT(&add, heddle_commute(x), heddle_int(1), on_device(0), watch(&victim));
    SUBMIT(&add, heddle_commute(x), heddle_int(1), on_cpu(), watch(&neighbour));
    SUBMIT(&nothing, heddle_read(x), watch(&reader));
    SUBMIT(&add, heddle_update(y), heddle_int(1), on_cpu(), watch(&unrelated));
    test_fail(rig, _i ? TEST_FAIL_COPY : TEST_FAIL_LAUNCH, 1);
    held.open = true;
    ck_assert_int_eq(heddle_wait(rt), HEDDLE_DEVICE_FAULT);
    assert_ended(victim, HEDDLE_DEVICE_FAULT);
    ck_assert_int_eq(neighbour.calls, 1);
    assert_ended(reader, HEDDLE_SKIPPED);
    assert_ended(unrelated, 0);
    SUBMIT(&add, heddle_update(y), heddle_int(1), on_device(0));
    ck_assert_int_eq(value_of(y), 2);
    stop_with(HEDDLE_SKIPPED);
}
END_TEST

START_TEST(losing_a_device_fails_only_what_was_valid_only_there)
{
    start_devices((test_config){.devices = 2}, "cpus=1");
    int64_t homes[2] = {1, 2};
    heddle_data shared = scalar(&homes[0]), running = scalar(&homes[1]),
                only_there = named("marooned", scalar(NULL));
    gate held = {0};
    ending ends[3] = {{0}};
    SUBMIT(&copy, heddle_write(only_there), heddle_read(shared), on_device(0));
    assert_ok(heddle_wait(rt));
    SUBMIT(&gated, heddle_pointer(&held), heddle_update(running), on_device(0), watch(&ends[0]));
    AWAIT(held.arrived);
    test_lose(rig, 0);
    held.open = true;
    assert_fails(heddle_wait(rt), HEDDLE_DEVICE_FAULT, "test0");
    assert_ended(ends[0], HEDDLE_DEVICE_FAULT);
    SUBMIT(&nothing, heddle_read(only_there), on_cpu(), watch(&ends[1]));
    ck_assert_int_ne(heddle_wait(rt), 0);
    ck_assert_int_ne(ends[1].status, 0);
    ck_assert_int_eq(heddle_acquire(rt, heddle_read(only_there), NULL), HEDDLE_SKIPPED);
    heddle_wait(rt);
    for (int i = 0; i < 50; i++)
        SUBMIT(&add, heddle_update(shared), heddle_int(1), heddle_on_kind(HEDDLE_CUDA));
    ck_assert_int_eq(value_of(shared), 51);
    stop_with(HEDDLE_SKIPPED);
}
END_TEST

START_TEST(losing_a_device_fails_the_data_whose_home_is_there)
{
    start_devices((test_config){0}, "cpus=1");
    heddle_view view;
    heddle_data storage = heddle_vector(rt, NULL, 2, 8);
    assert_ok(heddle_acquire_in(rt, heddle_write(storage), device_memory(0), &view));
    view.rows = view.ld = view.plane = 1;
    heddle_data resident = named("resident", heddle_register(rt, device_memory(0), view));
    if (_i) /* its value is on the host too, or only there */
        SUBMIT(&nothing, _i == 1 ? heddle_read(resident) : heddle_update(resident), on_cpu());
    AWAIT(heddle_count(rt, HEDDLE_TASKS_RUN, 0) == (_i > 0));
    gate held = {0};
    SUBMIT(&gated, heddle_pointer(&held), on_device(0));
    AWAIT(held.arrived);
    test_lose(rig, 0);
    held.open = true;
    assert_ok(heddle_release(rt, storage));
    ck_assert_int_eq(heddle_wait(rt), HEDDLE_DEVICE_FAULT);
    view.ptr = (int64_t *)view.ptr + 1;
    heddle_data late = heddle_register(rt, device_memory(0), view);
    assert_fails(heddle_acquire(rt, heddle_read(resident), NULL), HEDDLE_SKIPPED, "resident");
    ck_assert_int_eq(heddle_acquire(rt, heddle_read(late), NULL), HEDDLE_SKIPPED);
    ck_assert_int_ne(heddle_unregister(rt, resident), 0);
    heddle_stop(rt);
    ck_assert_uint_eq(test_rig_destroy(rig), 0);
}
END_TEST

DEFINE_SUITE("failure", TIMES(failure_follows_what_is_read_and_explicit_edges_only, 4),
             TIMES(a_whole_write_or_a_discard_heals, 3), TIMES(a_wait_reports_the_first_failure_once, 2),
             ONCE(work_skipped_for_an_old_failure_never_passes_for_success),
             ONCE(a_task_keeps_its_outcome_after_its_slot_is_reused),
             TIMES(a_failure_frees_those_that_wait_for_its_exclusion, 2),
             TIMES(a_failure_in_any_part_of_a_reduction_spoils_it, 3),
             TIMES(cancelling_stops_only_what_has_not_started, 2),
             TIMES(the_follower_of_a_cancelled_event_names_it, 2), ONCE(cancelling_never_recalls_issued_work),
             TIMES(each_task_ends_once_whatever_state_cancelling_finds_it_in, (int)test_size(4, 200)),
             TIMES(the_nth_operation_of_a_device_fails_for_every_n, LENGTH(device_faults)),
             TIMES(a_failed_launch_or_copy_skips_its_dependants_and_the_rest_finish, 2),
             TIMES(losing_a_device_fails_the_data_whose_home_is_there, 3),
             ONCE(losing_a_device_fails_only_what_was_valid_only_there))
