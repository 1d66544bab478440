/* Early issue, lanes, status words, prefetch, overlap, pinning and batches. */
#include "fixture.h"

static void place_on_last_worker(heddle_sched *s, heddle_job *job)
{
    heddle_place(s, job, heddle_worker_count(heddle_sched_runtime(s)) - 1, -heddle_job_priority(job));
}
static const heddle_policy only_when_ready =
    HEDDLE_POLICY(.name = "when-ready", .ready = place_on_last_worker);

static uint64_t launches(void)
{
    return test_count(rig, TEST_LAUNCHES, HEDDLE_ALL);
}

START_TEST(a_chain_is_issued_early_on_one_lane)
{
    start_devices((test_config){0}, "cpus=0");
    heddle_data x = scalar(NULL);
    gate held = {0};
    SUBMIT(&zero, heddle_write(x));
    SUBMIT(&gated, heddle_pointer(&held), heddle_update(x));
    /* Successors come both before and after their predecessor is issued. */
    if (_i)
        AWAIT(held.arrived);
    for (int i = 1; i <= 4; i++)
        SUBMIT(&append, heddle_update(x), heddle_int(i));
    AWAIT(launches() == 6);
    ck_assert_uint_eq(test_count(rig, TEST_WAITS, 0), 0);
    held.open = true;
    ck_assert_int_eq(value_of(x), 1234);
    stop();
}
END_TEST

START_TEST(a_policy_without_an_early_callback_sees_only_ready_tasks)
{
    start_policy(&only_when_ready, &(test_config){0}, "cpus=0");
    heddle_data x = scalar(NULL);
    gate held = {0};
    SUBMIT(&gated, heddle_pointer(&held), heddle_write(x));
    SUBMIT(&nothing, heddle_read(x));
    AWAIT(held.arrived);
    linger();
    ck_assert_uint_eq(launches(), 1);
    held.open = true;
    stop();
}
END_TEST

START_TEST(lanes_run_side_by_side_and_a_join_waits_for_each)
{
    start_devices((test_config){0}, "cpus=0 lanes=4");
    int64_t homes[3] = {0, 1, 2};
    heddle_data sum = scalar(&homes[0]), parts[] = {scalar(&homes[1]), scalar(&homes[2])};
    gate held[2] = {{0}};
    for (int i = 0; i < 2; i++) {
        SUBMIT(&gated, heddle_pointer(&held[i]), heddle_update(parts[i]));
        SUBMIT(&append, heddle_update(parts[i]), heddle_int(0));
    }
    /* In the later rounds the device refuses to make one lane wait for the other. */
    test_fail(rig, TEST_FAIL_WAIT, _i / 2);
    AWAIT(held[0].arrived && held[1].arrived);
    SUBMIT(&accumulate, heddle_update(sum), heddle_read(parts[0]), heddle_read(parts[1]));
    AWAIT(launches() == 5 || test_count(rig, TEST_INJECTED, 0));
    held[_i % 2].open = true;
    linger();
    held[1 - _i % 2].open = true;
    ck_assert_int_eq(value_of(sum), 30);
    stop();
}
END_TEST

START_TEST(work_in_flight_is_bounded)
{
    start_devices((test_config){0}, "cpus=0 window=0");
    heddle_data x = scalar(NULL);
    gate held = {0};
    SUBMIT(&gated, heddle_pointer(&held), heddle_write(x));
    for (int i = 0; i < 5000; i++)
        HEDDLE_SUBMIT(rt, &nothing, heddle_update(x), heddle_flops(_i ? 1e11 : 0));
    AWAIT(held.arrived);
    linger();
    ck_assert_uint_lt(launches(), _i ? 20 : 1000);
    held.open = true;
    stop();
}
END_TEST

START_TEST(an_urgent_task_passes_those_in_flight)
{
    start_devices((test_config){0}, "cpus=0 lanes=3");
    gate held = {0};
    ending urgent = {0};
    for (int i = 0; i < 4; i++)
        SUBMIT(&gated, heddle_pointer(&held));
    AWAIT(launches() == 4);
    SUBMIT(&nothing, heddle_priority(5), watch(&urgent));
    AWAIT(urgent.calls);
    held.open = true;
    stop();
}
END_TEST

static int fail_after_gate(heddle_call *call)
{
    pass_gate(heddle_pointer_of(call, 0));
    return 77;
}

START_TEST(a_status_word_fails_its_task_and_holds_back_successors_unless_speculative)
{
    heddle_codelet risky =
        HEDDLE_CODELET(.name = "risky", .cpu = fail_after_gate, .cuda = test_body_with_status,
                       .flags = _i ? HEDDLE_SPECULATIVE : 0);
    start_devices((test_config){0}, "cpus=0");
    heddle_data x = scalar(NULL), y = scalar(NULL), z = scalar(NULL);
    gate held = {0};
    ending ends[3] = {{0}};
    SUBMIT(&risky, heddle_pointer(&held), heddle_write(x), watch(&ends[0]));
    SUBMIT(&copy, heddle_write(y), heddle_read(x), watch(&ends[1]));
    SUBMIT(&copy, heddle_write(z), heddle_read(y), watch(&ends[2]));
    AWAIT(held.arrived && launches() >= (_i ? 3 : 1));
    linger();
    held.open = true;
    assert_fails(heddle_wait(rt), HEDDLE_FAILED, "77");
    ck_assert_uint_eq(launches(), _i ? 3 : 1);
    for (int i = 0; i < 3; i++)
        assert_ended(ends[i], i ? HEDDLE_SKIPPED : HEDDLE_FAILED);
    ck_assert_int_eq(heddle_acquire(rt, heddle_read(z), NULL), HEDDLE_SKIPPED);
    heddle_wait(rt);
    stop();
}
END_TEST

/* Touches the device's memory from the host, which is right only once all before it has run. */
static int append_at_once(heddle_call *call)
{
    test_synchronise(call);
    return append.cpu(call);
}

START_TEST(a_blocking_body_starts_after_its_predecessors_have_ended)
{
    static const heddle_codelet blocking =
        HEDDLE_CODELET(.name = "blocking", .cuda = append_at_once, .flags = HEDDLE_BLOCKING);
    start_devices((test_config){.delay_us = 500}, "cpus=0");
    int64_t home = 1;
    heddle_data x = scalar(&home);
    gate held = {0};
    SUBMIT(&gated, heddle_pointer(&held), heddle_update(x));
    SUBMIT(&blocking, heddle_update(x), heddle_int(2));
    SUBMIT(&append, heddle_update(x), heddle_int(3));
    AWAIT(held.arrived);
    linger();
    ck_assert_uint_eq(launches(), 1);
    held.open = true;
    ck_assert_int_eq(value_of(x), 123);
    stop();
}
END_TEST

static double an_hour(const heddle_call *call, int worker)
{
    (void)call, (void)worker;
    return 3600;
}

START_TEST(placing_a_task_prefetches_its_inputs)
{
    heddle_codelet lengthy = gated;
    lengthy.seconds = an_hour;
    start_policy(&only_when_ready, &(test_config){0}, "cpus=0 lanes=1");
    int64_t homes[8] = {0};
    gate held = {0};
    for (int i = 0; i < 4; i++)
        SUBMIT(&lengthy, heddle_pointer(&held));
    AWAIT(held.arrived);
    for (int i = 0; i < 8; i++)
        SUBMIT(&lengthy, heddle_pointer(&held), heddle_read(scalar(&homes[i])));
    AWAIT(test_count(rig, TEST_COPIES_IN, 0) == 8);
    ck_assert_uint_le(launches(), 4);
    held.open = true;
    stop();
}
END_TEST

START_TEST(a_hint_fetches_the_value_that_earlier_tasks_leave)
{
    start_devices((test_config){0}, "cpus=1");
    int64_t home = 0;
    heddle_data x = scalar(&home);
    gate held = {0};
    SUBMIT(&gated, heddle_pointer(&held), heddle_update(x), on_cpu());
    SUBMIT(&add, heddle_update(x), heddle_int(1), on_cpu());
    assert_ok(heddle_prefetch(rt, x, device_memory(0)));
    held.open = true;
    AWAIT(test_count(rig, TEST_COPIES_IN, 0) == 1);
    SUBMIT(&append, heddle_update(x), heddle_int(2), on_device(0));
    ck_assert_int_eq(value_of(x), 12);
    ck_assert_uint_eq(test_count(rig, TEST_COPIES_IN, 0), 1);
    stop();
}
END_TEST

START_TEST(copies_both_ways_overlap_a_kernel)
{
    start_devices((test_config){.wants_pinned = true}, "cpus=1 lanes=1");
    int64_t homes[2] = {1, 2};
    heddle_data result = scalar(&homes[0]), input = scalar(&homes[1]);
    gate held = {0};
    SUBMIT(&add, heddle_update(result), heddle_int(10), on_device(0));
    assert_ok(heddle_wait(rt));
    occupy(device_worker(0), &held);
    heddle_view view;
    assert_ok(heddle_acquire_in(rt, heddle_read(input), device_memory(0), &view));
    ck_assert(*element(view, 0) == 2 && value_of(result) == 11);
    held.open = true;
    stop();
}
END_TEST

START_TEST(a_finished_result_goes_home_while_the_link_is_idle)
{
    start_devices((test_config){0}, "cpus=1");
    int64_t home = 0;
    heddle_data x = scalar(&home);
    assert_ok(heddle_acquire(rt, heddle_update(x), NULL));
    for (int i = 0; i < 50; i++)
        SUBMIT(&add, heddle_update(x), heddle_int(1), on_device(0));
    assert_ok(heddle_release(rt, x));
    AWAIT(test_count(rig, TEST_COPIES_OUT, 0) > 0);
    ck_assert_int_eq(value_of(x), 50);
    ck_assert_uint_eq(test_count(rig, TEST_COPIES_OUT, 0), 1);
    stop();
}
END_TEST

START_TEST(a_write_back_never_overwrites_a_later_result)
{
    start_devices((test_config){.seed = (uint64_t)_i, .delay_us = 200}, "cpus=1");
    static int64_t home[4096];
    heddle_data x = heddle_vector(rt, home, LENGTH(home), 8);
    for (int i = 0; i < 100; i++) {
        SUBMIT(&set, heddle_write(x), heddle_int(-1), on_device(0));
        assert_ok(heddle_wait(rt));
        SUBMIT(&set, heddle_write(x), heddle_int(i), heddle_on_worker(i % 2));
        sleep_us(i % 3 * 150L);
        ck_assert_int_eq(value_of(x), i);
    }
    stop();
}
END_TEST

START_TEST(devices_copy_directly_where_they_can)
{
    start_devices((test_config){.devices = 2, .peers = _i}, "cpus=1");
    heddle_data x = heddle_vector(rt, NULL, 100, 8);
    SUBMIT(&set, heddle_write(x), heddle_int(1), on_device(0));
    SUBMIT(&append, heddle_update(x), heddle_int(2), on_device(1));
    assert_ok(heddle_wait(rt));
    ck_assert_uint_eq(test_count(rig, TEST_PEER_COPIES, HEDDLE_ALL), _i);
    ck_assert_uint_eq(heddle_count(rt, HEDDLE_COPIES_RECEIVED, HEDDLE_HOST), !_i);
    ck_assert_int_eq(value_of(x), 12);
    stop();
}
END_TEST

START_TEST(copies_use_pinned_memory)
{
    enum { SIDE = 512, TILE = 128 };
    static int64_t home[SIDE][SIDE];
    start_devices((test_config){.wants_pinned = true}, "cpus=1");
    if (_i)
        assert_ok(heddle_pin(rt, home, sizeof home));
    uint64_t pins = test_count(rig, TEST_PINS, HEDDLE_ALL);
    ck_assert_uint_eq(pins, _i);
    heddle_data whole = heddle_matrix(rt, home, SIDE, SIDE, 0, 8);
    assert_ok(heddle_partition(rt, whole, TILE, TILE, 0));
    for (size_t i = 0; i < 16; i++)
        SUBMIT(&add, heddle_update(heddle_tile(rt, whole, i % 4, i / 4, 0)), heddle_int(1), on_device(0));
    ck_assert_int_eq(value_of(whole), 1);
    ck_assert_uint_eq(test_count(rig, TEST_PAGEABLE_COPIES, 0), 0);
    ck_assert_uint_le(test_count(rig, TEST_PINS, HEDDLE_ALL),
                      _i ? pins : 5); /* staging slabs double, up to 16 tiles */
    stop();
}
END_TEST

START_TEST(host_temporaries_are_pinned_unless_that_takes_the_devices_memory)
{
    start_devices((test_config){.wants_pinned = true, .kind = _i ? HEDDLE_OPENCL : HEDDLE_CUDA}, "cpus=1");
    heddle_data x = heddle_vector(rt, NULL, 100, 8);
    SUBMIT(&set, heddle_write(x), heddle_int(1), on_cpu());
    ck_assert_int_eq(value_of(x), 1);
    ck_assert_uint_eq(test_count(rig, TEST_PINS, HEDDLE_ALL), !_i);
    heddle_view view;
    assert_ok(heddle_acquire_in(rt, heddle_read(x), device_memory(0), &view));
    ck_assert_int_eq(*element(view, 0), 1);
    ck_assert_uint_eq(test_count(rig, TEST_PAGEABLE_COPIES, 0), 0);
    stop();
}
END_TEST

static atomic_int largest_batch;

/* Fails a batch whose tasks differ in value or shape, or write one replica, or have a value below 0. */
static int strict_batch(heddle_call *const *calls, size_t count)
{
    if ((int)count > largest_batch)
        largest_batch = (int)count;
    for (size_t i = 1; i < count; i++) {
        if (heddle_int_of(calls[i], 1) != heddle_int_of(calls[0], 1) ||
            heddle_view_of(calls[i], 0).rows != heddle_view_of(calls[0], 0).rows)
            return heddle_fail(HEDDLE_FAILED, "unlike tasks");
        for (size_t other = 0; other < i; other++)
            if (heddle_view_of(calls[i], 0).ptr == heddle_view_of(calls[other], 0).ptr)
                return heddle_fail(HEDDLE_FAILED, "one replica twice");
    }
    return heddle_int_of(calls[0], 1) < 0 ? heddle_fail(HEDDLE_FAILED, "negative")
                                          : test_batch_body(calls, count);
}

/* Keeps the device's thread in a body, so that tasks pile up. */
static heddle_codelet start_piling_up(const char *options, gate *until)
{
    start_devices((test_config){0}, options);
    stall_device(until);
    heddle_codelet batched = add;
    batched.cuda_batch = strict_batch;
    return batched;
}

START_TEST(like_independent_tasks_become_one_launch)
{
    enum { DATA = 32 };
    static int64_t homes[DATA][2];
    gate held = {0};
    heddle_codelet batched = start_piling_up(_i ? "cpus=0" : "cpus=0 batch=off", &held);
    for (int i = 0; i < DATA; i++) {
        heddle_data x = heddle_vector(rt, homes[i], 1 + i % 2, 8);
        for (int round = 0; round < 3; round++)
            SUBMIT(&batched, _i == 2 ? heddle_commute(x) : heddle_update(x), heddle_int(1 + i / 2 % 2));
    }
    held.open = true;
    assert_ok(heddle_wait(rt));
    ck_assert_uint_eq(heddle_count(rt, HEDDLE_TASKS_RUN, 0), 1 + 3 * DATA);
    ck_assert_uint_eq(heddle_count(rt, HEDDLE_LAUNCHES, 0), launches());
    if (_i)
        ck_assert_uint_le(launches(), 3 * DATA / 2);
    else
        ck_assert_int_eq(largest_batch, 0);
    stop();
    for (int i = 0; i < DATA; i++)
        ck_assert_int_eq(homes[i][0], 3L * (1 + i / 2 % 2));
}
END_TEST

START_TEST(a_batch_fails_together)
{
    gate held = {0};
    heddle_codelet batched = start_piling_up("cpus=0", &held);
    int64_t homes[8] = {0};
    ending ends[8] = {{0}};
    for (int i = 0; i < 8; i++)
        SUBMIT(&batched, heddle_update(scalar(&homes[i])), heddle_int(-1), watch(&ends[i]));
    held.open = true;
    assert_fails(heddle_wait(rt), HEDDLE_FAILED, "negative");
    int failed = 0;
    for (int i = 0; i < 8; i++)
        failed += ends[i].status == HEDDLE_FAILED;
    ck_assert(largest_batch > 1 && failed >= largest_batch);
    stop_with(HEDDLE_SKIPPED);
}
END_TEST

/* Gives the simulated seconds that it takes to read each of two data on a device. */
static double read_on(const heddle_data data[2], int first, int second)
{
    double before = heddle_now(rt);
    SUBMIT(&nothing, heddle_read(data[0]), on_device(first));
    SUBMIT(&nothing, heddle_read(data[1]), on_device(second));
    assert_ok(heddle_wait(rt));
    return heddle_now(rt) - before;
}

START_TEST(peers_that_hold_the_same_data_share_the_sending)
{
    start("simulate=cpu=1,gpu=4 cuda=auto");
    heddle_data data[2];
    for (int i = 0; i < 2; i++)
        SUBMIT(&nothing, heddle_write(data[i] = heddle_vector(rt, NULL, 1 << 30, 1)), on_device(0));
    double over_one_link = read_on(data, 1, 1);
    ck_assert_double_lt(read_on(data, 2, 3), 0.6 * over_one_link);
    stop();
}
END_TEST

/* The tasks become ready once their device is known to be lost. One has no CPU body, and one must not use it.
 */
START_TEST(no_core_runs_what_only_a_lost_device_could)
{
    static const heddle_codelet only_there = HEDDLE_CODELET(.name = "only there", .cuda = test_body);
    char options[128];
    snprintf(options, sizeof options, "cpus=2 policy=%s", policy_name(_i));
    start_devices((test_config){0}, options);
    logbook book = {0};
    ending ends[3] = {0};
    heddle_task go = new_event();
    SUBMIT(&only_there, heddle_after(go), watch(&ends[0]));
    SUBMIT(&logged, heddle_pointer(&book), heddle_int(1), heddle_on_kind(HEDDLE_CUDA), heddle_after(go),
           watch(&ends[1]));
    test_lose(rig, 0);
    SUBMIT(&nothing, on_device(0), watch(&ends[2]));
    AWAIT(ends[2].calls);
    assert_ok(heddle_finish(rt, go, 0));
    ck_assert_int_ne(heddle_wait(rt), 0);
    for (size_t i = 0; i < LENGTH(ends); i++) {
        ck_assert_int_eq(ends[i].calls, 1);
        ck_assert_int_eq(ends[i].status, HEDDLE_DEVICE_FAULT);
    }
    ck_assert_int_eq(book.count, 0);
    stop();
}
END_TEST

DEFINE_SUITE("devices", TIMES(no_core_runs_what_only_a_lost_device_could, policy_count()),
             TIMES(a_chain_is_issued_early_on_one_lane, 2),
             ONCE(a_policy_without_an_early_callback_sees_only_ready_tasks),
             TIMES(lanes_run_side_by_side_and_a_join_waits_for_each, 4), TIMES(work_in_flight_is_bounded, 2),
             ONCE(an_urgent_task_passes_those_in_flight),
             TIMES(a_status_word_fails_its_task_and_holds_back_successors_unless_speculative, 2),
             ONCE(a_blocking_body_starts_after_its_predecessors_have_ended),
             ONCE(placing_a_task_prefetches_its_inputs),
             ONCE(a_hint_fetches_the_value_that_earlier_tasks_leave), ONCE(copies_both_ways_overlap_a_kernel),
             ONCE(a_finished_result_goes_home_while_the_link_is_idle),
             TIMES(a_write_back_never_overwrites_a_later_result, 2),
             TIMES(devices_copy_directly_where_they_can, 2), TIMES(copies_use_pinned_memory, 2),
             TIMES(host_temporaries_are_pinned_unless_that_takes_the_devices_memory, 2),
             TIMES(like_independent_tasks_become_one_launch, 3), ONCE(a_batch_fails_together),
             ONCE(peers_that_hold_the_same_data_share_the_sending))
