/* Time limits, events, pauses and hooks. Odd rounds are simulated. */
#include "fixture.h"

#include <math.h>
#include <semaphore.h>

START_TEST(a_wait_gives_up_at_its_limit_and_can_be_made_again)
{
    start_either(_i, 1, 0, "");
    heddle_task event = new_event(), task;
    SUBMIT(&failing, heddle_after(event), heddle_handle(&task));
    for (int i = 0; i < 2; i++) {
        ck_assert_int_eq(heddle_wait_for(rt, i * 1e-3), HEDDLE_TIMED_OUT);
        ck_assert_int_eq(heddle_wait_task_for(rt, task, i * 1e-3), HEDDLE_TIMED_OUT);
        ck_assert_int_eq(heddle_wait_task_for(rt, event, i * 1e-3), HEDDLE_TIMED_OUT);
    }
    assert_ok(heddle_finish(rt, event, 0));
    assert_ok(heddle_wait_task_for(rt, event, 0));
    AWAIT(heddle_wait_task_for(rt, task, 0) == HEDDLE_FAILED);
    assert_fails(heddle_wait_for(rt, 100), HEDDLE_FAILED, "on purpose");
    assert_fails(heddle_wait_for(rt, NAN), HEDDLE_BAD_ARGUMENT, "seconds");
    stop_with(HEDDLE_BAD_ARGUMENT);
}
END_TEST

static double ten_seconds(const heddle_call *call, int worker)
{
    (void)call, (void)worker;
    return 10;
}

START_TEST(a_simulated_limit_is_on_the_virtual_clock)
{
    start("simulate=cpu=1");
    heddle_codelet slow = nothing;
    slow.seconds = ten_seconds;
    SUBMIT(&slow);
    ck_assert_int_eq(heddle_wait_for(rt, 4), HEDDLE_TIMED_OUT);
    ck_assert_double_eq_tol(heddle_now(rt), 4, 1e-3);
    assert_ok(heddle_wait_for(rt, 7));
    ck_assert_double_eq_tol(heddle_now(rt), 10, 1e-3);
    stop();
}
END_TEST

START_TEST(an_acquire_that_times_out_has_no_effect)
{
    heddle_arg (*const modes[])(heddle_data) = {heddle_read, heddle_write, heddle_update};
    start_either(_i, 1, 1, "");
    int64_t home[2] = {1, 1};
    heddle_data x = heddle_vector(rt, home, 2, 8);
    assert_ok(heddle_partition(rt, x, 1, 0, 0));
    heddle_task event = new_event();
    heddle_view view;
    SUBMIT(&append, heddle_update(x), heddle_int(2), heddle_after(event), on_device(0));
    heddle_data part = _i / 6 ? heddle_tile(rt, x, 0, 0, 0) : x;
    ck_assert_int_eq(heddle_acquire_for(rt, modes[_i / 2 % 3](part), HEDDLE_HOST, 1e-3, &view),
                     HEDDLE_TIMED_OUT);
    ck_assert_ptr_null(view.ptr);
    SUBMIT(&append, heddle_update(x), heddle_int(3), on_device(0));
    assert_ok(heddle_finish(rt, event, 0));
    ck_assert_int_eq(value_of(x), 123);
    stop();
}
END_TEST

BODY(times_out)
{
    return heddle_fail(HEDDLE_TIMED_OUT, "its own file timed out");
}

START_TEST(a_failure_never_passes_for_a_time_limit)
{
    start_either(_i, 1, 0, "");
    SUBMIT(&times_out);
    assert_fails(heddle_wait_for(rt, 1e3), HEDDLE_FAILED, "its own file");
    heddle_task event = new_event();
    assert_ok(heddle_finish(rt, event, heddle_fail(HEDDLE_TIMED_OUT, "nobody answered")));
    ck_assert_int_eq(heddle_wait_task_for(rt, event, 1e3), HEDDLE_FAILED);
    heddle_wait(rt);
    heddle_refuse(rt, heddle_fail(HEDDLE_WINDOW_FULL, "a library dropped a task"));
    assert_fails(heddle_wait_for(rt, 1e3), HEDDLE_FAILED, "a library");
    stop();
}
END_TEST

START_TEST(polls_that_time_out_do_not_fill_the_window)
{
    start_either(_i, 1, 0, "window=16");
    heddle_data x = scalar(NULL);
    heddle_task event = new_event(), task;
    SUBMIT(&zero, heddle_write(x), heddle_after(event), heddle_handle(&task));
    for (int i = 0; i < 20; i++) {
        ck_assert_int_eq(heddle_wait_task_for(rt, task, 1e-6), HEDDLE_TIMED_OUT);
        ck_assert_int_eq(
            heddle_acquire_for(rt, i % 2 ? heddle_read(x) : heddle_update(x), HEDDLE_HOST, 0, NULL),
            HEDDLE_TIMED_OUT);
    }
    assert_ok(heddle_try_submit(rt, &nothing, NULL, 0));
    assert_ok(heddle_finish(rt, event, 0));
    assert_ok(heddle_acquire_for(rt, heddle_update(x), HEDDLE_HOST, 100, NULL));
    stop();
}
END_TEST

START_TEST(an_acquire_with_no_time_succeeds_on_an_idle_datum)
{
    start_either(_i, 1, 1, "");
    heddle_data x = heddle_vector(rt, NULL, 2, 8);
    heddle_view view;
    assert_ok(heddle_partition(rt, x, 1, 0, 0));
    SUBMIT(&set, heddle_write(x), heddle_int(4), on_device(0));
    assert_ok(heddle_wait_in_place(rt));
    assert_ok(heddle_acquire_for(rt, heddle_read(x), HEDDLE_HOST, 0, &view));
    ck_assert_int_eq(*element(view, 1), 4);
    stop();
}
END_TEST

START_TEST(a_submission_that_would_block_has_no_effect)
{
    start_either(_i, 1, 0, "window=4");
    int64_t home = 0;
    heddle_task event = new_event();
    ending end = {0};
    heddle_arg args[] = {heddle_update(scalar(&home)), heddle_int(1), heddle_after(event), watch(&end)};
    for (int i = 0; i < 10; i++)
        ck_assert_int_eq(heddle_try_submit(rt, &add, args, LENGTH(args)), i < 4 ? 0 : HEDDLE_WINDOW_FULL);
    assert_ok(heddle_finish(rt, event, 0));
    AWAIT(heddle_try_submit(rt, &add, args, LENGTH(args)) == 0);
    stop();
    ck_assert_int_eq(home, 5);
    ck_assert_int_eq(end.calls, 5);
}
END_TEST

START_TEST(an_event_passes_its_outcome_on_however_late_it_is_followed)
{
    start_either(_i, 1, 0, "");
    heddle_task event = new_event();
    ending early = {0}, late = {0};
    assert_ok(heddle_wait(rt)); /* which does not cover the event */
    SUBMIT(&nothing, heddle_after(event), watch(&early));
    int how = _i / 2;
    assert_ok(how == 2 ? heddle_cancel(rt, event)
                       : heddle_finish(rt, event, how ? heddle_fail(HEDDLE_IO_ERROR, "no input") : 0));
    SUBMIT(&nothing, heddle_after(event), watch(&late));
    int status = heddle_wait(rt);
    ck_assert_int_eq(status != 0, how != 0);
    if (how == 1)
        assert_fails(status, HEDDLE_IO_ERROR, "no input");
    assert_ended(early, how ? HEDDLE_SKIPPED : 0);
    assert_ended(late, how ? HEDDLE_SKIPPED : 0);
    ck_assert_int_eq(heddle_finish(rt, event, 0), HEDDLE_BAD_HANDLE);
    stop_with(HEDDLE_BAD_HANDLE);
}
END_TEST

START_TEST(the_stop_cancels_events_and_ends_pauses)
{
    start_either(_i, 1, 0, "");
    ending follower = {0}, other = {0};
    heddle_task event = new_event();
    assert_ok(heddle_pause(rt));
    assert_ok(heddle_pause(rt));
    SUBMIT(&nothing, watch(&other));
    if (_i / 2)
        SUBMIT(&nothing, heddle_after(event), watch(&follower));
    stop_with(_i / 2 ? HEDDLE_SKIPPED : 0);
    assert_ended(other, 0);
    ck_assert_int_eq(follower.status, _i / 2 ? HEDDLE_SKIPPED : 0);
}
END_TEST

START_TEST(no_task_starts_until_each_pause_is_over)
{
    start_either(_i, 2, 1, "");
    logbook book = {0};
    assert_ok(heddle_pause(rt));
    assert_ok(heddle_pause(rt));
    for (int worker = 0; worker < 3; worker++)
        SUBMIT(&logged, heddle_pointer(&book), heddle_int(0), heddle_on_worker(worker));
    SUBMIT(&logged, heddle_pointer(&book), heddle_int(0), heddle_cores(2, 2));
    assert_ok(heddle_resume(rt));
    ck_assert_int_eq(heddle_wait_for(rt, 0.02), HEDDLE_TIMED_OUT);
    assert_fails(heddle_wait(rt), HEDDLE_BAD_CONTEXT, "resume it first");
    ck_assert_int_eq(book.count, 0);
    assert_ok(heddle_resume(rt));
    assert_fails(heddle_wait(rt), HEDDLE_BAD_CONTEXT, "resume it first");
    ck_assert_int_eq(book.count, 4);
    stop();
}
END_TEST

static void *pause_briefly_and_wait(void *resumed)
{
    assert_ok(heddle_pause(rt));
    SUBMIT(&nothing);
    assert_ok(heddle_resume(rt));
    ((gate *)resumed)->arrived++;
    assert_ok(heddle_wait(rt));
    return NULL;
}

START_TEST(a_thread_may_wait_through_anothers_pause)
{
    start_either(_i, 1, 0, "");
    gate resumed = {0};
    assert_ok(heddle_pause(rt));
    pthread_t other = spawn(pause_briefly_and_wait, &resumed);
    AWAIT(resumed.arrived);
    linger();
    assert_ok(heddle_resume(rt));
    pthread_join(other, NULL);
    stop();
}
END_TEST

/* No task is left, but these calls would add some of their own. */
START_TEST(a_paused_thread_never_waits_for_a_reduction_or_for_tiles)
{
    start_either(_i, 2, 1, "");
    int64_t home[2] = {0};
    heddle_data x = heddle_vector(rt, home, 2, 8);
    assert_ok(heddle_partition(rt, x, 1, 0, 0));
    bool reduces = _i / 2 % 2;
    if (reduces)
        assert_ok(heddle_begin_reduction(rt, x, HEDDLE_ACCUMULATE, &zero, &accumulate));
    for (int i = 0; i < 4; i++)
        SUBMIT(&add, reduces ? heddle_reduce(x) : heddle_update(x), heddle_int(1), on_device(0));
    assert_ok(heddle_wait_in_place(rt));
    assert_ok(heddle_pause(rt));
    int status = _i / 4 == 0   ? heddle_wait(rt)
                 : _i / 4 == 1 ? heddle_wait_for(rt, 0.01)
                               : heddle_acquire(rt, heddle_read(heddle_tile(rt, x, 0, 0, 0)), NULL);
    if (status == 0)
        ck_assert_int_eq(home[0], 4);
    else
        ck_assert_int_eq(status, _i / 4 == 1 ? HEDDLE_TIMED_OUT : HEDDLE_BAD_CONTEXT);
    stop_with(status == HEDDLE_BAD_CONTEXT ? status : 0);
    ck_assert_int_eq(home[1], 4);
}
END_TEST

START_TEST(a_full_window_never_blocks_a_program_that_owes_something)
{
    char options[64];
    snprintf(options, sizeof options, "window=8 policy=%s", policy_name(_i / 8));
    start_either(_i, 2, 1, options);
    heddle_runtime *in = _i / 4 % 2 ? new_group(rt) : rt;
    bool pauses = _i / 2 % 2;
    int64_t home = 0;
    heddle_data x = scalar(&home);
    heddle_task event = new_event();
    assert_ok(pauses ? heddle_finish(rt, event, 0) || heddle_pause(rt) : 0);
    for (int i = 0; i < 150; i++)
        assert_ok(HEDDLE_SUBMIT(in, &add, heddle_update(x), heddle_int(1), heddle_after(event)));
    ck_assert_int_eq(home, 0);
    assert_ok(pauses ? heddle_resume(rt) : heddle_finish(rt, event, 0));
    stop();
    ck_assert_int_eq(home, 150);
}
END_TEST

static void post(int status, void *semaphore)
{
    (void)status;
    sem_post(semaphore);
}

START_TEST(every_policy_runs_tasks_while_the_program_blocks_elsewhere)
{
    char options[64];
    snprintf(options, sizeof options, "cpus=2 policy=%s", policy_name(_i));
    start_devices((test_config){0}, options);
    sem_t done;
    sem_init(&done, 0, 0);
    int64_t home = 0;
    heddle_data x = scalar(&home);
    for (int round = 0; round < 2; round++) {
        for (int i = 0; i < 5; i++)
            SUBMIT(&add, heddle_update(x), heddle_int(1), heddle_on_end(i == 4 ? post : NULL, &done));
        ck_assert_int_eq(sem_wait(&done), 0);
    }
    stop();
    ck_assert_int_eq(home, 10);
}
END_TEST

START_TEST(only_its_own_flag_makes_a_codelet_prompt)
{
    start("cpus=1");
    for (uint64_t flags = 0; flags <= HEDDLE_PROMPT; flags++) {
        heddle_codelet flagged = logged;
        flagged.flags = flags;
        logbook book = {0};
        SUBMIT(&flagged, heddle_pointer(&book), heddle_int(0));
        assert_ok(heddle_wait(rt));
        ck_assert_int_eq(book.workers[0], flags == HEDDLE_PROMPT ? -1 : 0);
    }
    heddle_codelet unknown = nothing, longer[2] = {nothing};
    unknown.flags = (uint64_t)1 << 40;
    longer->size += 8;
    ck_assert_int_eq(HEDDLE_SUBMIT(rt, &unknown), HEDDLE_BAD_ARGUMENT);
    ck_assert_int_eq(HEDDLE_SUBMIT(rt, longer), HEDDLE_BAD_ARGUMENT);
    stop_with(HEDDLE_BAD_ARGUMENT);
}
END_TEST

static _Thread_local int hooked_worker = -1;
static atomic_int starts, stops;

static int on_start(heddle_runtime *starting, int worker, void *failing_worker)
{
    ck_assert_ptr_nonnull(heddle_worker_at(starting, worker));
    if (worker == *(int *)failing_worker)
        return heddle_fail(HEDDLE_IO_ERROR, "no licence");
    hooked_worker = worker;
    starts++;
    return 0;
}

static void on_stop(heddle_runtime *stopping, int worker, void *user)
{
    (void)stopping, (void)user;
    stops += hooked_worker == worker;
}

static int see_hook(heddle_call *call)
{
    return hooked_worker != heddle_worker_of(call);
}

START_TEST(hooks_run_on_each_workers_thread_and_can_fail_the_start)
{
    static const heddle_codelet hooked = HEDDLE_CODELET(.name = "hooked", .cpu = see_hook, .cuda = see_hook);
    heddle_setup setup = HEDDLE_SETUP(.options = "cpus=2 models=off", .worker_start = on_start,
                                      .worker_stop = on_stop, .user = &_i);
    rig = test_rig_create((test_config){0});
    int status = test_rig_start_with(rig, &rt, &setup);
    if (_i < 3) {
        assert_fails(status, HEDDLE_IO_ERROR, "no licence");
        ck_assert_uint_eq(test_rig_destroy(rig), 0);
    } else {
        assert_ok(status);
        ck_assert_int_eq(starts, 3);
        for (int worker = 0; worker < 3; worker++)
            SUBMIT(&hooked, heddle_on_worker(worker));
        stop();
    }
    ck_assert_int_eq(stops, starts);
}
END_TEST

static ending unregistered;

static void use_a_datum_of_the_programs(void *datum)
{
    heddle_arg then = watch(&unregistered);
    SUBMIT(&add, heddle_update(*(heddle_data *)datum), heddle_int(2));
    assert_ok(heddle_unregister_then(rt, *(heddle_data *)datum, then.as.end.callback, then.as.end.user));
}

BODY(acts_as_a_callback)
{
    return heddle_as_callback(rt, use_a_datum_of_the_programs, heddle_pointer_of(call, 0));
}

START_TEST(a_body_may_act_as_a_callback_on_data_that_it_did_not_declare)
{
    start_either(_i, 1, 0, "");
    int64_t home = 1;
    heddle_data x = scalar(&home);
    heddle_task parent;
    SUBMIT(&acts_as_a_callback, heddle_pointer(&x), heddle_handle(&parent));
    assert_ok(heddle_wait_task(rt, parent));
    assert_ok(heddle_wait(rt));
    assert_ended(unregistered, 0);
    ck_assert_int_eq(home, 3);
    assert_fails(heddle_as_callback(rt, NULL, NULL), HEDDLE_BAD_ARGUMENT, "needs a function");
    stop_with(HEDDLE_BAD_ARGUMENT);
}
END_TEST

DEFINE_SUITE("control", TIMES(a_body_may_act_as_a_callback_on_data_that_it_did_not_declare, 2),
             TIMES(a_wait_gives_up_at_its_limit_and_can_be_made_again, 2),
             ONCE(a_simulated_limit_is_on_the_virtual_clock),
             TIMES(an_acquire_that_times_out_has_no_effect, 12),
             TIMES(a_failure_never_passes_for_a_time_limit, 2),
             TIMES(polls_that_time_out_do_not_fill_the_window, 2),
             TIMES(an_acquire_with_no_time_succeeds_on_an_idle_datum, 2),
             TIMES(a_submission_that_would_block_has_no_effect, 2),
             TIMES(an_event_passes_its_outcome_on_however_late_it_is_followed, 6),
             TIMES(the_stop_cancels_events_and_ends_pauses, 4),
             TIMES(no_task_starts_until_each_pause_is_over, 2),
             TIMES(a_thread_may_wait_through_anothers_pause, 2),
             TIMES(a_paused_thread_never_waits_for_a_reduction_or_for_tiles, 12),
             TIMES(a_full_window_never_blocks_a_program_that_owes_something, 8 * policy_count()),
             TIMES(every_policy_runs_tasks_while_the_program_blocks_elsewhere, policy_count()),
             ONCE(only_its_own_flag_makes_a_codelet_prompt),
             TIMES(hooks_run_on_each_workers_thread_and_can_fail_the_start, 4))
