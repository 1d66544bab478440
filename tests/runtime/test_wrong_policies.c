/* The core checks every decision of a policy. */
#include "fixture.h"

#include <math.h>

static bool is_victim(const heddle_job *job)
{
    return heddle_job_describe(job).label != NULL;
}

static void lose(heddle_sched *s, heddle_job *job)
{
    if (!is_victim(job))
        heddle_place(s, job, HEDDLE_SHARED, 0);
}

static void place_twice(heddle_sched *s, heddle_job *job)
{
    heddle_place(s, job, HEDDLE_SHARED, 0);
    if (is_victim(job))
        heddle_place(s, job, 0, 0);
}

static void place_on_the_device(heddle_sched *s, heddle_job *job)
{
    heddle_place(s, job, is_victim(job) ? 2 : 0, 0);
}

static void place_with_devices(heddle_sched *s, heddle_job *job)
{
    heddle_place(s, job, is_victim(job) ? HEDDLE_KIND_QUEUE(HEDDLE_CUDA) : 0, 0);
}

static void place_nowhere(heddle_sched *s, heddle_job *job)
{
    heddle_place(s, job, is_victim(job) ? 3 : 0, 0);
}

static void place_on_no_deque(heddle_sched *s, heddle_job *job)
{
    heddle_place(s, job, is_victim(job) ? HEDDLE_DEQUE(1000) : 0, 0);
}

static void place_without_a_key(heddle_sched *s, heddle_job *job)
{
    heddle_place(s, job, HEDDLE_SHARED, is_victim(job) ? NAN : 0);
}

static void (*const mistakes[])(heddle_sched *, heddle_job *) = {
    lose,          place_twice,       place_on_the_device, place_with_devices,
    place_nowhere, place_on_no_deque, place_without_a_key};

START_TEST(a_wrong_decision_names_the_policy_and_the_task)
{
    heddle_policy wrong = HEDDLE_POLICY(.name = "muddled", .ready = mistakes[_i]);
    heddle_codelet on_cpu_only = add;
    on_cpu_only.cuda = NULL;
    start_policy(&wrong, &(test_config){0}, "cpus=2 stall=1000");
    int64_t homes[2] = {0};
    heddle_data x = scalar(&homes[0]), y = scalar(&homes[1]);
    ending victim = {0}, successor = {0};
    SUBMIT(&on_cpu_only, heddle_update(x), heddle_int(1), heddle_label("the-victim"), watch(&victim));
    SUBMIT(&add, heddle_update(x), heddle_int(1), watch(&successor));
    SUBMIT(&add, heddle_update(y), heddle_int(1));
    assert_fails(heddle_wait(rt), HEDDLE_POLICY_FAULT, "muddled");
    assert_mentions(heddle_error(), "the-victim");
    ck_assert(victim.calls == 1 && successor.calls == 1);
    ck_assert_int_eq(value_of(y), 1);
    stop_with(HEDDLE_SKIPPED);
}
END_TEST

START_TEST(every_blocking_call_notices_a_lost_task)
{
    static const heddle_policy losing = HEDDLE_POLICY(.name = "losing", .ready = lose);
    start_policy(&losing, NULL, "cpus=1 window=4 stall=1000");
    int64_t home = 0;
    heddle_data x = scalar(&home);
    heddle_task task;
    SUBMIT(&add, heddle_update(x), heddle_int(1), heddle_label("lost"), heddle_handle(&task));
    if (_i == 0)
        ck_assert_int_ne(heddle_wait_task(rt, task), 0);
    if (_i == 1)
        ck_assert_int_ne(heddle_acquire(rt, heddle_read(x), NULL), 0);
    if (_i == 2)
        ck_assert_int_ne(heddle_unregister(rt, x), 0);
    for (int i = 0; _i == 3 && i < 20; i++)
        SUBMIT(&nothing, heddle_read(x));
    while (_i == 5 && heddle_wait_task_for(rt, task, 0.02) == HEDDLE_TIMED_OUT)
        continue;
    assert_fails(heddle_stop(rt), HEDDLE_POLICY_FAULT, "losing");
}
END_TEST

typedef struct hoard {
    heddle_job *jobs[128];
    int count;
} hoard;

static void hold(heddle_sched *s, heddle_job *job)
{
    hoard *held = heddle_sched_state(s);
    held->jobs[held->count++] = job;
}

static void let_go(heddle_sched *s)
{
    hoard *held = heddle_sched_state(s);
    while (held->count > 0)
        heddle_place(s, held->jobs[--held->count], HEDDLE_SHARED, 0);
}

START_TEST(a_policy_may_hold_a_chain_until_the_program_blocks)
{
    static const heddle_policy hoarding =
        HEDDLE_POLICY(.name = "hoarding", .state_size = sizeof(hoard), .ready = hold, .blocked = let_go);
    start_policy(&hoarding, NULL, _i ? "cpus=2 window=10" : "cpus=2");
    int64_t home = 0;
    heddle_data x = scalar(&home);
    for (int i = 0; i < 100; i++)
        SUBMIT(&add, heddle_update(x), heddle_int(1));
    ck_assert_int_eq(value_of(x), 100);
    stop();
}
END_TEST

static void place_too_soon(heddle_sched *s, heddle_job *job)
{
    if (is_victim(job))
        heddle_place(s, job, HEDDLE_SHARED, 0);
}

START_TEST(a_task_placed_before_it_is_ready_does_not_run_early)
{
    static const heddle_policy hasty =
        HEDDLE_POLICY(.name = "hasty", .ready = lose, .submitted = place_too_soon);
    start_policy(&hasty, NULL, "cpus=2");
    int64_t home = 0;
    heddle_data x = scalar(&home);
    assert_ok(heddle_acquire(rt, heddle_update(x), NULL));
    SUBMIT(&add, heddle_update(x), heddle_int(1), heddle_label("unready"));
    linger();
    ck_assert_int_eq(home, 0);
    assert_ok(heddle_release(rt, x));
    assert_fails(heddle_stop(rt), HEDDLE_POLICY_FAULT, "hasty");
}
END_TEST

static int inside, callbacks;

static void enter_alone(heddle_sched *s, heddle_job *job, int worker)
{
    (void)job, (void)worker;
    if (inside++)
        heddle_sched_fail(s, "two callbacks at once");
    if (++callbacks % 64 == 0)
        sched_yield();
    inside--;
}

static void place_alone(heddle_sched *s, heddle_job *job)
{
    enter_alone(s, job, 0);
    heddle_place(s, job, HEDDLE_LOCAL, 0);
}

START_TEST(callbacks_come_one_at_a_time_and_once_for_each_task)
{
    static const heddle_policy plain =
        HEDDLE_POLICY(.name = "plain", .ready = place_alone, .started = enter_alone, .ended = enter_alone);
    start_policy(&plain, &(test_config){0}, "cpus=4");
    int64_t homes[8] = {0};
    heddle_data data[8];
    for (int i = 0; i < 8; i++)
        data[i] = scalar(&homes[i]);
    for (int i = 0; i < 4000; i++)
        HEDDLE_SUBMIT(rt, &add, heddle_update(data[i % 8]), heddle_int(1));
    stop();
    ck_assert_int_eq(callbacks, 12000);
}
END_TEST

static void give_up(heddle_sched *s, heddle_job *job)
{
    (void)job;
    heddle_sched_fail(s, "out of ideas");
}

START_TEST(a_policy_can_give_up)
{
    static const heddle_policy quitter = HEDDLE_POLICY(.name = "quitter", .ready = give_up);
    start_policy(&quitter, NULL, "cpus=1");
    ending ends[2] = {{0}};
    for (int i = 0; i < 2; i++) {
        SUBMIT(&nothing, watch(&ends[i]));
        assert_fails(heddle_wait(rt), HEDDLE_POLICY_FAULT, i ? "quitter" : "out of ideas");
        assert_ended(ends[i], HEDDLE_POLICY_FAULT);
    }
    stop();
}
END_TEST

static void fill_own_state(heddle_sched *s, heddle_job *job)
{
    memset(heddle_sched_state(s), 0xff, 64);
    heddle_place(s, job, HEDDLE_SHARED, 0);
}

static void fill_job_state(heddle_sched *s, heddle_job *job)
{
    memset(heddle_job_state(job), 0xff, 64);
    heddle_place(s, job, HEDDLE_SHARED, 0);
}

START_TEST(a_forgotten_size_is_named)
{
    heddle_policy careless = HEDDLE_POLICY(.name = "careless", .ready = _i ? fill_job_state : fill_own_state);
    start_policy(&careless, NULL, "cpus=1");
    int64_t home = 0;
    SUBMIT(&add, heddle_update(scalar(&home)), heddle_int(1));
    assert_fails(heddle_wait(rt), HEDDLE_POLICY_FAULT, _i ? "job_size" : "state_size");
    stop();
    ck_assert_int_eq(home, 1);
}
END_TEST

static int start_with_state(heddle_sched *s)
{
    *(int *)heddle_sched_state(s) = 1;
    return 0;
}

START_TEST(a_forgotten_size_fails_the_start_that_needs_it)
{
    heddle_policy careless = HEDDLE_POLICY(.name = "careless", .ready = lose, .start = start_with_state);
    heddle_setup setup = HEDDLE_SETUP(.options = "cpus=1 cuda=0 opencl=0", .policy = &careless);
    assert_fails(heddle_start_with(&rt, &setup), HEDDLE_POLICY_FAULT, "state_size");
}
END_TEST

START_TEST(an_unfit_policy_is_refused_at_the_start)
{
    heddle_policy unfit = HEDDLE_POLICY(.name = "unfit", .ready = _i ? lose : NULL);
    unfit.interface_version += (uint64_t)_i;
    heddle_setup setup = HEDDLE_SETUP(.options = "cpus=1 cuda=0 opencl=0", .policy = &unfit);
    assert_fails(heddle_start_with(&rt, &setup), HEDDLE_POLICY_FAULT, _i ? "version" : "ready");
}
END_TEST

static void prefetch_to_device(heddle_sched *s, heddle_job *job)
{
    heddle_job_prefetch(s, job, HEDDLE_ALL, 1);
}

static void share(heddle_sched *s, heddle_job *job)
{
    heddle_place(s, job, HEDDLE_SHARED, 0);
}

BODY(set_after_gate)
{
    pass_gate(heddle_pointer_of(call, 2));
    return set.cpu(call);
}

START_TEST(a_prefetch_does_not_copy_what_a_core_is_still_writing)
{
    static const heddle_policy hasty =
        HEDDLE_POLICY(.name = "hasty", .submitted = prefetch_to_device, .ready = share);
    start_policy(&hasty, &(test_config){0}, "cpus=1");
    int64_t home[2] = {1, 1}, other = 0;
    heddle_data x = heddle_vector(rt, home, 2, 8), y = scalar(&other);
    gate held = {0};
    SUBMIT(&set_after_gate,
           heddle_write(_i == 1 ? heddle_slice(rt, x, (size_t[]){0}, (size_t[]){1}, NULL) : x), heddle_int(5),
           heddle_pointer(&held));
    AWAIT(held.arrived);
    if (_i == 2) /* which stands between the two */
        SUBMIT(&nothing, heddle_read(x), on_cpu());
    SUBMIT(&accumulate, heddle_update(y), heddle_update(x), on_device(0));
    AWAIT(test_count(rig, TEST_COPIES_IN, 0) > 0); /* of y */
    linger();
    held.open = true;
    ck_assert_int_eq(value_of(y), 5);
    stop();
}
END_TEST

DEFINE_SUITE("wrong policies", TIMES(a_prefetch_does_not_copy_what_a_core_is_still_writing, 3),
             TIMES(a_wrong_decision_names_the_policy_and_the_task, LENGTH(mistakes)),
             TIMES(every_blocking_call_notices_a_lost_task, 6),
             TIMES(a_policy_may_hold_a_chain_until_the_program_blocks, 2),
             ONCE(a_task_placed_before_it_is_ready_does_not_run_early),
             ONCE(callbacks_come_one_at_a_time_and_once_for_each_task), ONCE(a_policy_can_give_up),
             TIMES(a_forgotten_size_is_named, 2), ONCE(a_forgotten_size_fails_the_start_that_needs_it),
             TIMES(an_unfit_policy_is_refused_at_the_start, 2))
