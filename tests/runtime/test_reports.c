/* No failure or refusal is lost, and each is told with its first cause. */
#include "fixture.h"

#include <heddle/kernel.h>

typedef struct victim {
    heddle_runtime *in;
    heddle_data input; /* if not null, its task is skipped for this */
    gate before_wait;
    int heard[2];
} victim;

static void *fail_and_wait_late(void *argument)
{
    victim *self = argument;
    if (self->input.serial)
        assert_ok(HEDDLE_SUBMIT(self->in, &nothing, heddle_read(self->input)));
    else
        assert_ok(HEDDLE_SUBMIT(self->in, &failing));
    pass_gate(&self->before_wait);
    self->heard[0] = heddle_wait(rt);
    self->heard[1] = heddle_wait(rt);
    return NULL;
}

START_TEST(a_thread_hears_of_its_failure_after_another_has)
{
    start_either(_i, 2, 0, "");
    victim other = {.in = _i / 2 % 2 ? new_group(rt) : rt};
    if (_i / 4)
        SUBMIT(&failing, heddle_write(other.input = scalar(NULL)));
    pthread_t thread = spawn(fail_and_wait_late, &other);
    AWAIT(other.before_wait.arrived);
    assert_fails(heddle_wait(rt), HEDDLE_FAILED, "on purpose");
    assert_ok(heddle_wait(rt));
    other.before_wait.open = true;
    pthread_join(thread, NULL);
    ck_assert_int_eq(other.heard[0], _i / 4 ? HEDDLE_SKIPPED : HEDDLE_FAILED);
    ck_assert_int_eq(other.heard[1], 0);
    stop();
}
END_TEST

static void *submit_failure(void *unused)
{
    SUBMIT(&failing);
    return unused;
}

static void *wait_well(void *unused)
{
    assert_ok(heddle_wait(rt));
    return unused;
}

START_TEST(a_new_thread_inherits_no_failure_that_was_heard)
{
    start("cpus=1");
    pthread_join(spawn(submit_failure, NULL), NULL);
    assert_fails(heddle_wait(rt), HEDDLE_FAILED, "on purpose");
    pthread_join(spawn(wait_well, NULL), NULL);
    stop();
}
END_TEST

static const heddle_codelet bodiless = HEDDLE_CODELET(.name = "bodiless");

static int failing_batch(heddle_call *const *calls, size_t count)
{
    (void)calls, (void)count;
    return heddle_fail(HEDDLE_FAILED, "the batch broke");
}

BODY(have_a_child_fail)
{
    return HEDDLE_SUBMIT(rt, &failing, heddle_update(heddle_data_of(call, 0)));
}

enum { WAYS_TO_SPOIL = 9 };

/* Has a datum of two elements marked failed, and gives a part of the cause. */
static const char *spoil(heddle_data x, int way)
{
    static const heddle_codelet batched =
        HEDDLE_CODELET(.name = "batched", .cuda = test_body, .cuda_batch = failing_batch);
    heddle_task event = new_event(), task;
    assert_ok(heddle_partition(rt, x, 1, 0, 0));
    const char *cause = "on purpose";
    if (way == 0) {
        SUBMIT(&failing, heddle_write(x), on_device(0));
    } else if (way == 1) {
        SUBMIT(&failing, heddle_write(heddle_tile(rt, x, 1, 0, 0)));
    } else if (way == 2) {
        ck_assert_int_eq(HEDDLE_SUBMIT(rt, &bodiless, heddle_write(x)), HEDDLE_NO_WORKER);
        cause = "'bodiless' was refused";
    } else if (way == 3) {
        SUBMIT(&have_a_child_fail, heddle_update(x));
    } else if (way == 4) {
        SUBMIT(&batched, heddle_write(heddle_vector(rt, NULL, 2, 8)), heddle_after(event));
        SUBMIT(&batched, heddle_write(x), heddle_after(event));
        cause = "the batch broke";
    } else if (way == 5) {
        SUBMIT(&nothing, heddle_write(x), heddle_after(event), heddle_handle(&task),
               heddle_label("unwanted"));
        assert_ok(heddle_cancel(rt, task));
        cause = "'unwanted'";
    } else if (way == 6) {
        assert_ok(heddle_begin_reduction(rt, x, HEDDLE_RESTART, &zero, &accumulate));
        for (int i = 0; i < 5; i++)
            SUBMIT(i == 3 ? &failing : &nothing, heddle_reduce(x));
    } else if (way == 7) {
        ck_assert_int_eq(heddle_begin_reduction(rt, x, HEDDLE_RESTART, &bodiless, &accumulate),
                         HEDDLE_NO_WORKER);
        ck_assert_int_eq(HEDDLE_SUBMIT(rt, &nothing, heddle_reduce(x)), HEDDLE_BAD_ARGUMENT);
        cause = "'bodiless'";
    } else {
        test_fail(rig, TEST_LOSE_AT_LAUNCH, 1);
        SUBMIT(&nothing, heddle_write(x), on_device(0));
        cause = "lost";
    }
    assert_ok(heddle_finish(rt, event, 0));
    ck_assert_int_ne(heddle_wait(rt), 0);
    return cause;
}

START_TEST(the_stop_fails_on_a_home_that_is_still_failed)
{
    start_devices((test_config){0}, "cpus=1");
    int64_t home[2] = {0};
    const char *cause = spoil(named("result", heddle_vector(rt, home, 2, 8)), _i);
    stop_with(HEDDLE_SKIPPED);
    assert_mentions(heddle_error(), "result");
    assert_mentions(heddle_error(), cause);
}
END_TEST

START_TEST(an_error_gives_the_first_cause_and_not_the_latest)
{
    start_devices((test_config){0}, "cpus=1");
    int64_t home[2] = {0};
    heddle_data x = heddle_vector(rt, home, 2, 8), last = x;
    const char *cause = spoil(x, _i);
    heddle_refuse(rt, heddle_fail(HEDDLE_IO_ERROR, "something else"));
    assert_fails(heddle_wait(rt), HEDDLE_IO_ERROR, "something else");
    for (int i = 0; i < 20; i++) {
        heddle_data next = heddle_vector(rt, NULL, 2, 8);
        SUBMIT(&copy, heddle_write(next), heddle_read(last), on_cpu());
        last = next;
    }
    assert_fails(heddle_wait(rt), HEDDLE_SKIPPED, cause);
    assert_ok(heddle_partition(rt, last, 1, 0, 0));
    assert_fails(heddle_acquire(rt, heddle_read(heddle_tile(rt, last, 1, 0, 0)), NULL), HEDDLE_SKIPPED,
                 cause);
    assert_fails(heddle_unregister(rt, x), HEDDLE_SKIPPED, cause);
    stop();
}
END_TEST

static void ignore_grant(int status, heddle_view view, void *user)
{
    (void)status, (void)view, (void)user;
}

static int refused_if_null(heddle_data data)
{
    return data.serial ? 0 : HEDDLE_BAD_ARGUMENT;
}

static int record_nothing(void *user)
{
    (void)user;
    return 0;
}

enum { BAD_CALLS = 28 };

/* One wrong call of each function that does work or changes data. */
static int bad_call(heddle_runtime *in, int which)
{
    const heddle_data none = {0};
    heddle_runtime *group;
    heddle_region *region;
    int64_t home;
    switch (which) {
    case 0:
        return refused_if_null(heddle_vector(in, &home, SIZE_MAX, 8));
    case 1:
        return refused_if_null(heddle_matrix(in, &home, 4, 4, 2, 8));
    case 2:
        return refused_if_null(heddle_register(in, 99, (heddle_view){0}));
    case 3:
        return refused_if_null(heddle_object(in, NULL, &home));
    case 4:
        return heddle_partition(in, none, 1, 0, 0);
    case 5:
        return heddle_unregister(in, none);
    case 6:
        return heddle_unregister_async(in, none);
    case 7:
        return heddle_discard(in, none);
    case 8:
        return heddle_prefetch(in, none, 0);
    case 9:
        return HEDDLE_SUBMIT(in, &nothing, heddle_read(none));
    case 10:
        return heddle_try_submit(in, &nothing, NULL, 1);
    case 11:
        return heddle_event(in, NULL);
    case 12:
        return heddle_begin_reduction(in, none, HEDDLE_RESTART, &zero, &accumulate);
    case 13:
        return heddle_record(in, &region, NULL, NULL);
    case 14:
        return heddle_replay(in, NULL, NULL, 0);
    case 15:
        return heddle_wait_task(in, (heddle_task){0});
    case 16:
        return heddle_wait_for(in, -1);
    case 17:
        return heddle_cancel(in, (heddle_task){0});
    case 18:
        return heddle_acquire(in, heddle_write(none), NULL);
    case 19:
        return heddle_acquire_async(in, heddle_write(none), 0, ignore_grant, NULL);
    case 20:
        return heddle_release(in, none);
    case 21:
        return heddle_finish(in, (heddle_task){0}, 0);
    case 22:
        return heddle_resume(in);
    case 23:
        return heddle_group_open(in, &group, (int[]){99}, 1);
    case 24:
        return HEDDLE_SPLIT(in, &nothing, heddle_tiled(heddle_write(none)));
    case 25:
        return HEDDLE_SPLIT(in, NULL, heddle_int(0));
    case 26:
        return heddle_set_out_of_date(in, none, true);
    default:
        return heddle_record(in, NULL, record_nothing, NULL);
    }
}

static int make_bad_call(void *which)
{
    bad_call(rt, *(int *)which);
    return 0;
}

static void call_badly_at_end(int status, void *which)
{
    (void)status;
    make_bad_call(which);
}

BODY(call_badly)
{
    return make_bad_call(heddle_pointer_of(call, 0));
}

static void assert_heard(int status, int which, const char *where)
{
    ck_assert_msg(status != 0, "call %d was refused in %s, and that was lost", which, where);
}

START_TEST(every_refusal_reaches_a_wait_or_the_record)
{
    static const heddle_codelet on_lane = HEDDLE_CODELET(.name = "on-lane", .cuda = call_badly_body);
    static const heddle_codelet prompt =
        HEDDLE_CODELET(.name = "prompt", .cpu = call_badly_body, .flags = HEDDLE_PROMPT);
    start_devices((test_config){0}, "cpus=1");
    for (int which = 0; which < BAD_CALLS; which++) {
        heddle_region *region;
        heddle_runtime *group = new_group(rt);
        int status = bad_call(rt, which);
        ck_assert_int_ne(status, 0);
        ck_assert_int_eq(heddle_wait(rt), status);
        ck_assert_int_eq(bad_call(group, which), status);
        assert_heard(heddle_group_close(group), which, "a group");
        if (heddle_record(rt, &region, make_bad_call, &which) == 0) { /* handles are checked at the replay */
            assert_heard(heddle_replay(rt, region, NULL, 0), which, "a record");
            assert_heard(heddle_wait(rt), which, "a replay");
        }
        assert_ok(heddle_wait(rt));
        const heddle_codelet *callers[] = {&call_badly, &on_lane, &prompt};
        for (size_t i = 0; i < LENGTH(callers); i++) {
            SUBMIT(callers[i], heddle_pointer(&which));
            assert_heard(heddle_wait(rt), which, callers[i]->name);
        }
        SUBMIT(&nothing, heddle_on_end(call_badly_at_end, &which));
        assert_heard(heddle_wait(rt), which, "a callback");
    }
    stop();
}
END_TEST

static void wait_at_end(int status, void *which)
{
    int (*const calls[])(heddle_runtime *) = {heddle_wait, heddle_wait_in_place, heddle_stop,
                                              heddle_group_close};
    (void)status;
    ck_assert_int_eq(calls[*(int *)which](rt), HEDDLE_BAD_CONTEXT);
}

START_TEST(a_refused_wait_reaches_the_next_one)
{
    start("cpus=1");
    SUBMIT(&nothing, heddle_on_end(wait_at_end, &_i));
    assert_fails(heddle_wait(rt), HEDDLE_BAD_CONTEXT, "a callback");
    stop();
}
END_TEST

START_TEST(queries_and_time_outs_fail_no_wait)
{
    start("cpus=1 window=1");
    heddle_data x = scalar(NULL);
    heddle_task event = new_event(), task;
    SUBMIT(&zero, heddle_write(x), heddle_after(event), heddle_handle(&task));
    ck_assert_int_eq(heddle_describe(rt, (heddle_data){0}, NULL, NULL), HEDDLE_BAD_HANDLE);
    ck_assert_uint_eq(heddle_tile(rt, x, 9, 0, 0).serial, 0);
    ck_assert_int_eq(heddle_try_submit(rt, &nothing, NULL, 0), HEDDLE_WINDOW_FULL);
    ck_assert_int_eq(heddle_wait_for(rt, 0), HEDDLE_TIMED_OUT);
    ck_assert_int_eq(heddle_wait_task_for(rt, task, 1e-3), HEDDLE_TIMED_OUT);
    ck_assert_int_eq(heddle_acquire_for(rt, heddle_read(x), HEDDLE_HOST, 0, NULL), HEDDLE_TIMED_OUT);
    assert_ok(heddle_finish(rt, event, 0));
    stop();
}
END_TEST

DEFINE_SUITE("reports", TIMES(a_thread_hears_of_its_failure_after_another_has, 8),
             ONCE(a_new_thread_inherits_no_failure_that_was_heard),
             TIMES(the_stop_fails_on_a_home_that_is_still_failed, WAYS_TO_SPOIL),
             TIMES(an_error_gives_the_first_cause_and_not_the_latest, WAYS_TO_SPOIL),
             ONCE(every_refusal_reaches_a_wait_or_the_record), TIMES(a_refused_wait_reaches_the_next_one, 4),
             ONCE(queries_and_time_outs_fail_no_wait))
