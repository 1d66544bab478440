/* Dependencies, priorities, waits, the window and stall reports. */
#include "fixture.h"

static const struct {
    heddle_arg (*first)(heddle_data), (*second)(heddle_data);
    bool ordered;
} pairs[] = {{heddle_read, heddle_read, false},       {heddle_read, heddle_write, true},
             {heddle_read, heddle_update, true},      {heddle_write, heddle_read, true},
             {heddle_write, heddle_write, true},      {heddle_update, heddle_update, true},
             {heddle_read, heddle_commute, true},     {heddle_commute, heddle_read, true},
             {heddle_commute, heddle_commute, true},  {heddle_commute, heddle_write, true},
             {heddle_update, heddle_scratch, false},  {heddle_scratch, heddle_update, false},
             {heddle_scratch, heddle_scratch, false}, {heddle_unordered, heddle_unordered, false}};

START_TEST(two_accesses_are_ordered_only_if_they_conflict)
{
    start("cpus=2");
    int64_t home = 0;
    heddle_data x = scalar(&home);
    gate held = {0};
    ending second = {0};
    SUBMIT(&gated, heddle_pointer(&held), pairs[_i].first(x));
    AWAIT(held.arrived);
    SUBMIT(&nothing, pairs[_i].second(x), watch(&second));
    if (pairs[_i].ordered) {
        linger();
        ck_assert_int_eq(second.calls, 0);
    } else {
        AWAIT(second.calls);
    }
    held.open = true;
    stop();
    assert_ended(second, 0);
}
END_TEST

START_TEST(a_datum_named_twice_merges_its_modes)
{
    start_devices((test_config){0}, "cpus=2");
    int64_t home = 21;
    heddle_data x = scalar(&home);
    SUBMIT(&accumulate, heddle_write(x), heddle_read(x), on_device(0));
    SUBMIT(&accumulate, heddle_read(x), heddle_update(x), on_cpu());
    ck_assert_int_eq(value_of(x), 84);
    stop();
}
END_TEST

START_TEST(an_explicit_predecessor_comes_first)
{
    start("cpus=2");
    gate held = {0};
    heddle_task first;
    ending second = {0};
    SUBMIT(&gated, heddle_pointer(&held), heddle_handle(&first));
    SUBMIT(&nothing, heddle_after(first), heddle_after(first), watch(&second));
    linger();
    ck_assert_int_eq(second.calls, 0);
    held.open = true;
    stop();
    assert_ended(second, 0);
}
END_TEST

START_TEST(a_task_that_ended_long_ago_is_a_satisfied_predecessor)
{
    start("cpus=2");
    heddle_task old;
    SUBMIT(&nothing, heddle_handle(&old));
    assert_ok(heddle_wait(rt));
    int64_t home = 0;
    heddle_data x = scalar(&home);
    /* Whichever task takes the old one's slot stays unfinished. */
    assert_ok(heddle_acquire(rt, heddle_update(x), NULL));
    for (int i = 0; i < 5000; i++)
        HEDDLE_SUBMIT(rt, &add, heddle_update(x), heddle_int(1));
    ending late = {0};
    SUBMIT(&nothing, heddle_after(old), watch(&late));
    AWAIT(late.calls);
    assert_ended(late, 0);
    assert_ok(heddle_wait_task(rt, old));
    assert_ok(heddle_cancel(rt, old));
    stop();
    ck_assert_int_eq(home, 5000);
}
END_TEST

START_TEST(a_null_future_or_foreign_task_is_no_predecessor)
{
    start("cpus=1");
    heddle_runtime *other = rt;
    heddle_task tasks[3] = {{0}};
    SUBMIT(&nothing, heddle_handle(&tasks[1]));
    start("cpus=1");
    SUBMIT(&nothing, heddle_handle(&tasks[2]));
    tasks[2].serial += 1000000;
    ck_assert_int_eq(heddle_wait_task(rt, tasks[_i]), HEDDLE_BAD_HANDLE);
    ck_assert_int_eq(heddle_cancel(rt, tasks[_i]), HEDDLE_BAD_HANDLE);
    ck_assert_int_eq(HEDDLE_SUBMIT(rt, &nothing, heddle_after(tasks[_i])), HEDDLE_BAD_HANDLE);
    ck_assert_int_eq(heddle_stop(rt), HEDDLE_BAD_HANDLE);
    assert_ok(heddle_stop(other));
}
END_TEST

START_TEST(higher_priorities_run_sooner)
{
    static const int priorities[] = {0, -2, 5, 1, 9, -1};
    static const char *const options[] = {"cpus=1", "cpus=1 policy=lws", "cpus=1 policy=prio"};
    start(options[_i]);
    gate held = {0};
    logbook book = {0};
    occupy(0, &held);
    for (size_t i = 0; i < LENGTH(priorities); i++)
        SUBMIT(&logged, heddle_pointer(&book), heddle_int(priorities[i]), heddle_priority(priorities[i]));
    held.open = true;
    stop();
    ck_assert_str_eq(log_text(&book), "9 5 1 0 -1 -2");
}
END_TEST

static int offered[4], offers;

/* Tells the jobs apart by their priorities, and puts the last one first. */
static void share_out(heddle_sched *s, heddle_job *job)
{
    offered[offers++] = heddle_job_priority(job);
    heddle_place(s, job, HEDDLE_SHARED, offers == LENGTH(offered) ? -1 : 0);
}

START_TEST(what_a_worker_shares_runs_by_key_and_then_by_arrival)
{
    static const heddle_policy sharing = HEDDLE_POLICY(.name = "sharing", .ready = share_out);
    offers = 0;
    start_policy(&sharing, NULL, "cpus=1");
    int64_t home = 0;
    heddle_data x = scalar(&home);
    gate held = {0};
    logbook book = {0};
    SUBMIT(&gated, heddle_pointer(&held), heddle_update(x));
    for (int i = 1; i <= 3; i++)
        SUBMIT(&logged, heddle_pointer(&book), heddle_int(i), heddle_read(x), heddle_priority(i));
    held.open = true;
    stop();
    char expected[40];
    snprintf(expected, sizeof expected, "%d %d %d", offered[3], offered[1], offered[2]);
    ck_assert_str_eq(log_text(&book), expected);
}
END_TEST

static int take_turn(heddle_call *call)
{
    int64_t *turn = heddle_pointer_of(call, 0);
    return (*turn)++ != heddle_int_of(call, 1);
}

/* More arrive than the part of the queue that needs no lock can hold, and more as that part drains. */
START_TEST(a_long_shared_queue_keeps_the_order_of_arrival)
{
    enum { TASKS = 40000 };
    static const heddle_codelet in_turn = HEDDLE_CODELET(.name = "in turn", .cpu = take_turn);
    start("cpus=1 policy=eager window=0");
    gate held = {0};
    int64_t turn = 0;
    occupy(0, &held);
    for (int i = 0; i < TASKS; i++) {
        SUBMIT(&in_turn, heddle_pointer(&turn), heddle_int(i));
        held.open = i >= TASKS / 2;
    }
    stop();
    ck_assert_int_eq(turn, TASKS);
}
END_TEST

START_TEST(a_released_task_does_not_overtake_a_higher_priority)
{
    start("cpus=1");
    int64_t home = 0;
    heddle_data x = scalar(&home);
    gate held = {0};
    logbook book = {0};
    SUBMIT(&gated, heddle_pointer(&held), heddle_update(x));
    AWAIT(held.arrived);
    SUBMIT(&logged, heddle_pointer(&book), heddle_int(-1), heddle_read(x), heddle_priority(-1));
    SUBMIT(&logged, heddle_pointer(&book), heddle_int(0));
    held.open = true;
    stop();
    ck_assert_str_eq(log_text(&book), "0 -1");
}
END_TEST

START_TEST(waiting_for_one_task_does_not_wait_for_another)
{
    start("cpus=2");
    gate held = {0};
    heddle_task wanted;
    ending end = {0};
    occupy(0, &held);
    SUBMIT(&nothing, heddle_handle(&wanted), watch(&end));
    assert_ok(heddle_wait_task(rt, wanted));
    assert_ended(end, 0);
    held.open = true;
    stop();
}
END_TEST

static atomic_int waits_done;

static void *wait_and_count(void *unused)
{
    if (heddle_wait(rt) == 0)
        waits_done++;
    return unused;
}

START_TEST(a_wait_covers_only_what_was_submitted_before_it)
{
    start("cpus=2");
    gate early = {0}, late = {0};
    occupy(0, &early);
    pthread_t waiters[] = {spawn(wait_and_count, NULL), spawn(wait_and_count, NULL)};
    sleep_us(300000);
    occupy(1, &late);
    ck_assert_int_eq(waits_done, 0);
    early.open = true;
    AWAIT(waits_done == 2);
    late.open = true;
    for (int i = 0; i < 2; i++)
        pthread_join(waiters[i], NULL);
    stop();
}
END_TEST

static heddle_data pair[2];
enum { PER_THREAD = 2000 };

/* If two submissions took their data in different orders, these would form a cycle. */
static void *submit_crosswise(void *first)
{
    int i = *(int *)first;
    for (int left = PER_THREAD; left > 0; left--)
        HEDDLE_SUBMIT(rt, &add, heddle_update(pair[i]), heddle_int(1), heddle_update(pair[1 - i]));
    return NULL;
}

START_TEST(submissions_from_many_threads_are_atomic)
{
    start(_i ? "cpus=2 window=16" : "cpus=2");
    int64_t homes[2] = {0};
    int firsts[] = {0, 1, 0, 1};
    pthread_t threads[4];
    for (int i = 0; i < 2; i++)
        pair[i] = scalar(&homes[i]);
    for (int i = 0; i < 4; i++)
        threads[i] = spawn(submit_crosswise, &firsts[i]);
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
    stop();
    ck_assert(homes[0] == homes[1] && homes[0] / 2 == PER_THREAD);
}
END_TEST

START_TEST(a_full_window_blocks_the_submitter)
{
    start(_i ? "cpus=1 window=0" : "cpus=1 window=50");
    int64_t homes[2] = {0};
    int first = 0;
    gate held = {0};
    for (int i = 0; i < 2; i++)
        pair[i] = scalar(&homes[i]);
    occupy(0, &held);
    pthread_t submitter = spawn(submit_crosswise, &first);
    uint64_t expected = _i ? PER_THREAD + 1 : 50;
    AWAIT(heddle_count(rt, HEDDLE_TASKS_SUBMITTED, 0) >= expected);
    linger();
    ck_assert_uint_le(heddle_count(rt, HEDDLE_TASKS_SUBMITTED, 0), expected + 1);
    held.open = true;
    pthread_join(submitter, NULL);
    stop();
    ck_assert_int_eq(homes[0], PER_THREAD);
}
END_TEST

START_TEST(the_window_spares_a_thread_that_holds_an_acquire)
{
    start("cpus=1 window=8");
    int64_t home = 0;
    heddle_data x = scalar(&home);
    assert_ok(heddle_acquire(rt, heddle_update(x), NULL));
    for (int i = 0; i < 100; i++)
        SUBMIT(&add, heddle_update(x), heddle_int(1));
    ck_assert_int_eq(home, 0);
    assert_ok(heddle_release(rt, x));
    ck_assert_int_eq(value_of(x), 100);
    stop();
}
END_TEST

static void submit_many(int status, void *data)
{
    for (int i = 0; i < 100 && status == 0; i++)
        HEDDLE_SUBMIT(rt, &add, heddle_update(*(heddle_data *)data), heddle_int(1));
}

START_TEST(the_window_spares_a_callback)
{
    start("cpus=1 window=4");
    int64_t home = 0;
    heddle_data x = scalar(&home);
    SUBMIT(&nothing, heddle_on_end(submit_many, &x));
    stop();
    ck_assert_int_eq(home, 100);
}
END_TEST

static void *release_when_reported(void *data)
{
    AWAIT(warned_of("the-held-one") && warned_of("the-waiting-one"));
    heddle_release(rt, *(heddle_data *)data);
    return NULL;
}

START_TEST(a_stall_on_an_acquire_is_reported_and_not_failed)
{
    start("cpus=1 stall=0.05");
    int64_t home = 0;
    heddle_data x = named("the-held-one", scalar(&home));
    assert_ok(heddle_acquire(rt, heddle_read(x), NULL));
    SUBMIT(&add, heddle_update(x), heddle_int(1), heddle_label("the-waiting-one"));
    pthread_t releaser = spawn(release_when_reported, &x);
    assert_ok(heddle_wait(rt));
    pthread_join(releaser, NULL);
    stop();
    ck_assert_int_eq(home, 1);
}
END_TEST

static int sleep_long(heddle_call *call)
{
    (void)call;
    sleep_us(200000);
    return 0;
}

START_TEST(a_long_task_is_no_stall)
{
    static const heddle_codelet slow = HEDDLE_CODELET(.name = "slow", .cpu = sleep_long, .cuda = test_body);
    start_devices((test_config){0}, "cpus=1 stall=0.02");
    SUBMIT(&slow, heddle_on_worker(_i));
    stop();
    ck_assert(!warned_of("\n"));
}
END_TEST

/* Each round finds the workers spinning, about to sleep or asleep. A lost wake-up hangs it. */
START_TEST(a_sleeping_worker_is_always_woken)
{
    start_devices((test_config){0}, "cpus=3");
    long rounds = test_size(3000, 200000);
    for (long i = 0; i < rounds; i++) {
        ending end = {0};
        HEDDLE_SUBMIT(rt, &nothing, watch(&end), i % 3 ? (heddle_arg){0} : heddle_on_worker((int)(i % 4)));
        if (i % 2 == 0) {
            AWAIT(end.calls);
        } else if (heddle_wait(rt) || end.calls != 1) {
            ck_abort_msg("round %ld: the wait did not cover the task", i);
        }
        for (double until = heddle_now(rt) + 1e-6 * (double)(i % 97); heddle_now(rt) < until;)
            continue;
    }
    stop();
}
END_TEST

/* Slots are reused in turn, and the core concludes from them which tasks have ended. Neither a table that
 * grows in mid-turn nor a slot that a refused task left may make it forget a task that is still running. */
START_TEST(a_slow_task_is_followed_however_many_pass_it)
{
    static const heddle_codelet bodiless = HEDDLE_CODELET(.name = "bodiless");
    start("cpus=3 window=0");
    int64_t home = 0, other_home = 0;
    heddle_data x = scalar(&home), other = scalar(&other_home);
    gate slow = {0}, burst = {0};
    heddle_task last;
    for (int i = 0; i < 20; i++)
        SUBMIT(&nothing, heddle_handle(&last));
    assert_ok(heddle_wait(rt));
    if (_i)
        ck_assert_int_eq(HEDDLE_SUBMIT(rt, &bodiless), HEDDLE_NO_WORKER);
    SUBMIT(&gated, heddle_pointer(&slow), heddle_read(x));
    SUBMIT(&gated, heddle_pointer(&burst), heddle_update(other));
    for (int i = 0; i < (_i ? 1 : 70); i++)
        SUBMIT(&nothing, heddle_update(other), heddle_handle(&last));
    burst.open = true;
    for (int i = 0; i < 500; i++) {
        assert_ok(heddle_wait_task(rt, last));
        SUBMIT(&nothing, heddle_handle(&last));
    }
    ending overwrite = {0};
    SUBMIT(&nothing, heddle_write(x), watch(&overwrite));
    linger();
    ck_assert_int_eq(overwrite.calls, 0);
    slow.open = true;
    ck_assert_int_eq(heddle_wait(rt), _i ? HEDDLE_NO_WORKER : 0);
    assert_ended(overwrite, 0);
    stop();
}
END_TEST

DEFINE_SUITE("order", TIMES(a_slow_task_is_followed_however_many_pass_it, 2),
             TIMES(two_accesses_are_ordered_only_if_they_conflict, LENGTH(pairs)),
             ONCE(a_datum_named_twice_merges_its_modes), ONCE(an_explicit_predecessor_comes_first),
             ONCE(a_task_that_ended_long_ago_is_a_satisfied_predecessor),
             TIMES(a_null_future_or_foreign_task_is_no_predecessor, 3),
             TIMES(higher_priorities_run_sooner, 3), ONCE(a_long_shared_queue_keeps_the_order_of_arrival),
             ONCE(a_released_task_does_not_overtake_a_higher_priority),
             ONCE(what_a_worker_shares_runs_by_key_and_then_by_arrival),
             ONCE(waiting_for_one_task_does_not_wait_for_another),
             ONCE(a_wait_covers_only_what_was_submitted_before_it),
             TIMES(submissions_from_many_threads_are_atomic, 2), TIMES(a_full_window_blocks_the_submitter, 2),
             ONCE(the_window_spares_a_thread_that_holds_an_acquire), ONCE(the_window_spares_a_callback),
             ONCE(a_stall_on_an_acquire_is_reported_and_not_failed), TIMES(a_long_task_is_no_stall, 2),
             ONCE(a_sleeping_worker_is_always_woken))
