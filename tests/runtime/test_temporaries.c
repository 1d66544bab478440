/* The window on memory, and the return of memory that lies idle. */
#include "fixture.h"

enum { MIB = 1 << 20, COUNT = 200 };
enum { MOST_LIVE = 24 }; /* of 2 MiB: the window has 16, and gives a few more whenever nothing runs */

/* Temporaries that were made and are not used up yet. */
static atomic_int live, most_live;

static int make_body(heddle_call *call)
{
    int now = ++live;
    for (int most = most_live; now > most && !atomic_compare_exchange_weak(&most_live, &most, now);)
        continue;
    *element(heddle_view_of(call, 0), 0) = 1;
    return 0;
}
static const heddle_codelet make = HEDDLE_CODELET(.name = "make", .cpu = make_body, .cuda = test_body);

static int use_up_body(heddle_call *call)
{
    *element(heddle_view_of(call, 0), 0) += *element(heddle_view_of(call, 1), 0);
    live--;
    return 0;
}
static const heddle_codelet use_up = HEDDLE_CODELET(.name = "use", .cpu = use_up_body, .cuda = test_body);

/* Every maker is ready at once and comes first by priority, while the users form a chain. */
static int submit_pairs(heddle_runtime *in, heddle_data sum, size_t bytes, int count, bool discards)
{
    for (int i = 0; i < count; i++) {
        heddle_data temporary = heddle_vector(in, NULL, bytes / 8 + (size_t)i % 7, 8);
        HEDDLE_SUBMIT(in, &make, heddle_write(temporary), heddle_priority(5));
        HEDDLE_SUBMIT(in, &use_up, heddle_update(sum), heddle_read(temporary));
        (discards ? heddle_discard : heddle_unregister_async)(in, temporary);
    }
    return 0;
}

static void run_paused(size_t bytes, int count, bool discards)
{
    int64_t sum = 0;
    assert_ok(heddle_pause(rt));
    submit_pairs(rt, scalar(&sum), bytes, count, discards);
    assert_ok(heddle_resume(rt));
    assert_ok(heddle_wait(rt));
    ck_assert_int_eq(sum, count);
}

START_TEST(no_policy_lets_temporaries_pile_up)
{
    char options[64];
    snprintf(options, sizeof options, "policy=%s window=10000", policy_name(_i / 2));
    start_either(_i, 2, 0, options);
    run_paused(2UL * MIB, COUNT, _i % 4 < 2);
    ck_assert_int_le(most_live, MOST_LIVE);
    stop();
}
END_TEST

START_TEST(a_cap_holds_writers_back_before_anything_spills_or_is_evicted)
{
    if (_i % 2)
        start_devices((test_config){0},
                      _i / 2 ? "cpus=0 device-memory=1MiB window=0" : "cpus=0 device-memory=1MiB");
    else
        start(_i / 2 ? "cpus=2 policy=prio host-memory=1MiB window=0"
                     : "cpus=2 policy=prio host-memory=1MiB");
    run_paused(MIB / 16, COUNT, false);
    ck_assert_uint_eq(heddle_count(rt, HEDDLE_EVICTIONS, HEDDLE_ALL), 0);
    stop();
}
END_TEST

START_TEST(lifting_the_window_of_tasks_lifts_that_on_memory)
{
    start_either(1, 1, 0, "policy=prio window=0");
    run_paused(MIB, 50, false);
    ck_assert_int_eq(most_live, 50);
    stop();
}
END_TEST

START_TEST(what_the_order_of_submission_needs_is_always_granted)
{
    enum { MANY = 80 };
    start_either(_i, 2, 0, "");
    int64_t total = 0;
    heddle_data sum = scalar(&total), all[MANY];
    for (int i = 0; i < MANY; i++)
        SUBMIT(&make, heddle_write(all[i] = heddle_vector(rt, NULL, MIB / 8, 8)));
    for (int i = MANY; i-- > 0;) {
        SUBMIT(&use_up, heddle_update(sum), heddle_read(all[i]));
        assert_ok(heddle_unregister_async(rt, all[i]));
    }
    stop();
    ck_assert_int_eq(total, MANY);
}
END_TEST

/* The users wait for an event, which the program signals only after a later maker has run. */
START_TEST(a_maker_gets_its_memory_when_nothing_else_can_run)
{
    start_either(_i, 2, 0, "");
    int64_t total = 0;
    heddle_data sum = scalar(&total);
    heddle_task event = new_event(), last;
    SUBMIT(&nothing, heddle_update(sum), heddle_after(event));
    submit_pairs(rt, sum, 2UL * MIB, 40, false);
    SUBMIT(&make, heddle_write(heddle_vector(rt, NULL, MIB, 8)), heddle_handle(&last));
    assert_ok(heddle_wait_task(rt, last));
    assert_ok(heddle_finish(rt, event, 0));
    stop();
    ck_assert_int_eq(total, 40);
}
END_TEST

BODY(pairs)
{
    return submit_pairs(rt, heddle_data_of(call, 0), 2UL * MIB, COUNT, false);
}

START_TEST(a_bodys_and_a_groups_temporaries_are_bounded_too)
{
    start_either(_i, 2, 0, "policy=prio");
    int64_t total = 0;
    if (_i / 2)
        SUBMIT(&pairs, heddle_update(scalar(&total)));
    else
        submit_pairs(new_group(rt), scalar(&total), 2UL * MIB, COUNT, false);
    stop();
    ck_assert_int_eq(total, COUNT);
    ck_assert_int_le(most_live, MOST_LIVE);
}
END_TEST

START_TEST(tasks_that_wait_for_memory_can_be_cancelled)
{
    start_either(_i, 2, 0, "");
    int64_t total = 0;
    heddle_data sum = scalar(&total);
    assert_ok(heddle_pause(rt));
    submit_pairs(rt, sum, 2UL * MIB, 100, false);
    assert_ok(heddle_cancel_all(rt));
    assert_ok(heddle_resume(rt));
    ck_assert_int_eq(heddle_wait(rt), HEDDLE_CANCELLED);
    SUBMIT(&zero, heddle_write(sum));
    submit_pairs(rt, sum, 2UL * MIB, 100, false);
    stop();
    ck_assert_int_eq(total, 100);
    ck_assert_int_le(most_live, MOST_LIVE);
}
END_TEST

START_TEST(mixed_sizes_reuse_a_few_allocations_which_go_back_when_idle)
{
    start_devices((test_config){.capacity = 1024UL * MIB}, _i ? "cpus=0" : "cpus=1");
    int64_t total = 0;
    heddle_data sum = scalar(&total);
    for (size_t i = 0; i < 1000; i++)
        submit_pairs(rt, sum, 8 + i * 7919 % 997 * 512, 1, false);
    assert_ok(heddle_unregister(rt, sum));
    assert_ok(heddle_wait(rt));
    ck_assert_int_eq(total, 1000);
    ck_assert_uint_lt(heddle_count(rt, HEDDLE_ALLOCATIONS, HEDDLE_ALL), 50);
    AWAIT(heddle_count(rt, HEDDLE_BYTES_HELD, HEDDLE_ALL) == 0 && test_count(rig, TEST_BYTES_HELD, 0) == 0);
    stop();
}
END_TEST

START_TEST(pinning_can_be_undone)
{
    static int64_t home[1 << 16];
    start_devices((test_config){.wants_pinned = true, .delay_us = 500}, "cpus=1");
    assert_ok(heddle_pin(rt, home, sizeof home));
    heddle_data data = heddle_vector(rt, home, LENGTH(home), 8);
    for (int i = 0; i < 10; i++)
        SUBMIT(&add, heddle_update(data), heddle_int(1), heddle_on_worker(i % 2));
    assert_ok(heddle_unpin(rt, home));
    assert_ok(heddle_pin(rt, home, sizeof home / 2));
    assert_ok(heddle_unpin(rt, home));
    ck_assert_int_eq(value_of(data), 10);
    ck_assert_uint_eq(test_count(rig, TEST_PAGEABLE_COPIES, 0), 0);
    stop();
}
END_TEST

DEFINE_SUITE("temporaries", TIMES(no_policy_lets_temporaries_pile_up, 2 * policy_count()),
             TIMES(a_cap_holds_writers_back_before_anything_spills_or_is_evicted, 4),
             ONCE(lifting_the_window_of_tasks_lifts_that_on_memory),
             TIMES(what_the_order_of_submission_needs_is_always_granted, 2),
             TIMES(a_maker_gets_its_memory_when_nothing_else_can_run, 2),
             TIMES(a_bodys_and_a_groups_temporaries_are_bounded_too, 4),
             TIMES(tasks_that_wait_for_memory_can_be_cancelled, 2),
             TIMES(mixed_sizes_reuse_a_few_allocations_which_go_back_when_idle, 2),
             ONCE(pinning_can_be_undone))
