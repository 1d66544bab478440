/* Groups, as the program and as bodies open them. Odd rounds are simulated. */
#include "fixture.h"

#include <heddle/kernel_language.h>

#define SUBMIT_IN(group, ...) assert_ok(HEDDLE_SUBMIT(group, __VA_ARGS__))

START_TEST(a_group_waits_for_its_own_tasks_and_those_of_groups_inside)
{
    start_either(_i, 2, 0, "");
    heddle_runtime *one = new_group(rt), *inner = new_group(one), *other = new_group(rt);
    heddle_task event = new_event();
    ending ends[3] = {0};
    SUBMIT(&nothing, heddle_after(event));
    SUBMIT_IN(other, &nothing, heddle_after(event), watch(&ends[0]));
    SUBMIT_IN(one, &nothing, watch(&ends[1]));
    SUBMIT_IN(inner, &nothing, watch(&ends[2]));
    assert_ok(heddle_wait(one));
    ck_assert_int_eq(ends[0].calls * 100 + ends[1].calls * 10 + ends[2].calls, 11);
    ck_assert_int_eq(heddle_wait_for(other, 1e-3), HEDDLE_TIMED_OUT);
    assert_fails(heddle_group_close(one), HEDDLE_BAD_CONTEXT, "closed first");
    assert_ok(heddle_group_close(inner));
    assert_fails(heddle_group_close(one), HEDDLE_BAD_CONTEXT,
                 "closed first"); /* the report of that refusal */
    assert_ok(heddle_finish(rt, event, 0));
    assert_ok(heddle_wait(rt));
    assert_ended(ends[0], 0);
    stop();
}
END_TEST

START_TEST(a_failure_stays_in_its_group_unless_it_spoils_shared_data)
{
    start_either(_i, 2, 0, "");
    heddle_runtime *one = new_group(rt), *other = new_group(rt);
    heddle_data x = scalar(NULL);
    heddle_task failed;
    SUBMIT_IN(one, &failing, heddle_write(x), heddle_handle(&failed));
    ck_assert_int_eq(heddle_wait_task(rt, failed), HEDDLE_FAILED);
    SUBMIT_IN(other, &nothing);
    assert_ok(heddle_wait(other));
    SUBMIT_IN(other, &nothing, heddle_read(x));
    assert_fails(heddle_group_close(other), HEDDLE_SKIPPED, "on purpose");
    if (_i / 2) /* it is left open, and nobody has heard */
        stop_with(HEDDLE_FAILED);
    else
        assert_fails(heddle_group_close(one), HEDDLE_FAILED, "on purpose");
    if (rt)
        stop();
}
END_TEST

START_TEST(cancelling_a_group_spares_the_others)
{
    start_either(_i, 2, 0, "");
    heddle_runtime *one = new_group(rt), *in[] = {rt, new_group(rt), one, new_group(one)};
    heddle_task event = new_event();
    ending ends[4] = {0};
    for (int i = 0; i < 4; i++)
        SUBMIT_IN(in[i], &nothing, heddle_after(event), watch(&ends[i]));
    assert_ok(heddle_cancel_all(one));
    assert_ok(heddle_finish(rt, event, 0));
    assert_ok(heddle_wait(in[1]));
    ck_assert_int_eq(heddle_wait(one), HEDDLE_CANCELLED);
    SUBMIT_IN(one, &nothing);
    assert_ok(heddle_wait(one));
    stop();
    for (int i = 0; i < 4; i++)
        assert_ended(ends[i], i < 2 ? 0 : HEDDLE_CANCELLED);
}
END_TEST

START_TEST(each_group_has_its_own_window)
{
    start_either(_i, 2, 0, "window=8");
    heddle_runtime *full = new_group(rt), *other = new_group(rt);
    heddle_arg held = heddle_after(new_event());
    int accepted = 0;
    while (accepted < 100 && heddle_try_submit(full, &nothing, &held, 1) == 0)
        accepted++;
    ck_assert_int_eq(accepted, 8);
    assert_ok(heddle_try_submit(other, &nothing, NULL, 0));
    for (int i = 0; i < 100; i++)
        SUBMIT_IN(other, &nothing);
    assert_ok(heddle_group_close(other));
    assert_ok(heddle_finish(rt, held.as.task, 0));
    stop();
}
END_TEST

BODY(log_through_children)
{
    for (int i = 0; i < 3; i++)
        SUBMIT(&logged, heddle_pointer(heddle_pointer_of(call, 0)), heddle_int(i));
    return heddle_wait(rt);
}

START_TEST(a_groups_tasks_and_their_children_keep_to_its_workers)
{
    char options[64];
    snprintf(options, sizeof options, "policy=%s", policy_name(_i / 2));
    start_either(_i, 4, 1, options);
    heddle_runtime *group, *inner;
    assert_ok(heddle_group_open(rt, &group, (int[]){1, 3}, 2));
    logbook book = {0};
    for (int i = 0; i < 10; i++) {
        SUBMIT_IN(group, &logged, heddle_pointer(&book), heddle_int(i));
        SUBMIT_IN(group, &log_through_children, heddle_pointer(&book));
    }
    assert_ok(heddle_wait(group));
    ck_assert_int_eq(book.count, 40);
    for (int i = 0; i < book.count; i++)
        ck_assert(book.workers[i] == 1 || book.workers[i] == 3);
    ck_assert_int_eq(HEDDLE_SUBMIT(group, &nothing, heddle_on_worker(0)), HEDDLE_NO_WORKER);
    ck_assert_int_eq(HEDDLE_SUBMIT(group, &nothing, heddle_cores(3, 3)), HEDDLE_NO_WORKER);
    assert_fails(heddle_group_open(group, &inner, (int[]){0}, 1), HEDDLE_BAD_ARGUMENT, "outer group");
    stop_with(HEDDLE_NO_WORKER);
}
END_TEST

static void *be_a_library(void *failures)
{
    for (int round = 0; round < 30; round++) {
        heddle_runtime *own = new_group(rt);
        int64_t home = round;
        heddle_data x = heddle_vector(own, &home, 1, 8);
        SUBMIT_IN(own, &append, heddle_update(x), heddle_int(1), on_device(0));
        SUBMIT_IN(own, failures ? &failing : &nothing);
        ck_assert_int_eq(heddle_wait(own), failures ? HEDDLE_FAILED : 0);
        ck_assert_int_eq(home, 10 * round + 1);
        assert_ok(heddle_unregister_async(own, x));
        assert_ok(heddle_group_close(own));
    }
    return NULL;
}

START_TEST(two_libraries_share_a_runtime)
{
    start_either(_i, 2, 1, "");
    pthread_t other = spawn(be_a_library, &_i);
    be_a_library(NULL);
    pthread_join(other, NULL);
    stop();
}
END_TEST

static void *add_through_own_group(void *shared)
{
    heddle_runtime *own = new_group(rt);
    for (int i = 0; i < 100; i++)
        SUBMIT_IN(own, &add, heddle_update(((heddle_data *)shared)[i % 2]), heddle_int(1));
    assert_ok(heddle_group_close(own));
    return NULL;
}

START_TEST(many_threads_share_data_across_their_groups)
{
    start_either(_i, 2, 1, "window=16");
    int64_t homes[2] = {0};
    heddle_data shared[] = {scalar(&homes[0]), scalar(&homes[1])};
    pthread_t threads[24];
    for (size_t i = 0; i < LENGTH(threads); i++)
        threads[i] = spawn(add_through_own_group, shared);
    for (size_t i = 0; i < LENGTH(threads); i++)
        pthread_join(threads[i], NULL);
    ck_assert_int_eq(homes[0], 1200); /* the last wait has handed them back */
    ck_assert_int_eq(homes[1], 1200);
    stop();
}
END_TEST

typedef struct help {
    heddle_runtime *group;
    heddle_data data;
} help;

static void *add_as_helper(void *argument)
{
    const help *given = argument;
    for (int i = 0; i < 50; i++)
        SUBMIT_IN(given->group, &add, heddle_update(given->data), heddle_int(1));
    return NULL;
}

BODY(use_helpers)
{
    help given = {new_group(rt), heddle_data_of(call, 0)};
    pthread_t helpers[] = {spawn(add_as_helper, &given), spawn(add_as_helper, &given)};
    add_as_helper(&given);
    for (size_t i = 0; i < LENGTH(helpers); i++)
        pthread_join(helpers[i], NULL);
    int status = heddle_group_close(given.group);
    ck_assert_int_eq(*element(heddle_view_of(call, 0), 0), 150);
    return status;
}

START_TEST(helper_threads_submit_into_a_bodys_place)
{
    start_either(_i, 2, 1, _i / 2 ? "window=4" : "");
    int64_t home = 0;
    heddle_data x = scalar(&home);
    SUBMIT(&use_helpers, heddle_update(x), on_cpu());
    SUBMIT(&append, heddle_update(x), heddle_int(7));
    stop();
    ck_assert_int_eq(home, 1507);
}
END_TEST

static void *wait_as_helper(void *group)
{
    assert_fails(heddle_wait(group), HEDDLE_BAD_CONTEXT, "only the body");
    assert_fails(heddle_group_close(group), HEDDLE_BAD_CONTEXT, "only the body");
    return NULL;
}

BODY(have_a_helper_wait)
{
    heddle_runtime *group = new_group(rt);
    pthread_join(spawn(wait_as_helper, group), NULL);
    ck_assert_int_eq(heddle_group_close(group), HEDDLE_BAD_CONTEXT);
    return 0;
}

START_TEST(only_the_body_waits_for_its_group)
{
    start_either(_i, 1, 0, "");
    SUBMIT(&have_a_helper_wait);
    stop();
}
END_TEST

BODY(leave_a_group_open)
{
    heddle_runtime **left = heddle_pointer_of(call, 0);
    *left = new_group(rt);
    return HEDDLE_SUBMIT(new_group(*left), &nothing, watch(heddle_pointer_of(call, 1)));
}

START_TEST(a_body_that_leaves_its_group_open_fails)
{
    start_either(_i, 2, 0, "");
    heddle_runtime *left, *inner;
    ending child = {0};
    SUBMIT(&leave_a_group_open, heddle_pointer(&left), heddle_pointer(&child));
    assert_fails(heddle_wait(rt), HEDDLE_BAD_CONTEXT, "without closing a group");
    assert_ended(child, 0);
    assert_fails(HEDDLE_SUBMIT(left, &nothing), HEDDLE_BAD_HANDLE, "has returned");
    ck_assert_int_eq(HEDDLE_SUBMIT(left, &nothing, heddle_detached()), HEDDLE_BAD_HANDLE);
    ck_assert_uint_eq(heddle_vector(left, NULL, 1, 8).serial, 0);
    ck_assert_int_eq(heddle_group_open(left, &inner, NULL, 0), HEDDLE_BAD_HANDLE);
    ck_assert_int_eq(heddle_wait(left), HEDDLE_BAD_HANDLE);
    assert_ok(heddle_cancel_all(left));
    stop_with(HEDDLE_BAD_HANDLE);
}
END_TEST

BODY(leave_children)
{
    return HEDDLE_SUBMIT(rt, &logged, heddle_pointer(heddle_pointer_of(call, 0)), heddle_int(0));
}

/* (gate, logbook): once both cores are in such a body, waits for work on the other one. */
BODY(wait_for_the_other_core)
{
    gate *both = heddle_pointer_of(call, 0);
    both->arrived++;
    AWAIT(both->arrived == 2);
    heddle_runtime *group = group_on(rt, 1 - heddle_worker_of(call));
    SUBMIT_IN(group, &leave_children, heddle_pointer(heddle_pointer_of(call, 1)));
    return heddle_group_close(group);
}

START_TEST(bodies_can_wait_for_groups_on_each_others_workers)
{
    start("cpus=2");
    gate both = {0};
    logbook book = {0};
    for (int worker = 0; worker < 2; worker++)
        SUBMIT(&wait_for_the_other_core, heddle_pointer(&both), heddle_pointer(&book),
               heddle_on_worker(worker));
    stop();
    ck_assert_int_eq(book.count, 2);
    ck_assert_int_eq(book.workers[0] + book.workers[1], 1);
}
END_TEST

static int record_additions(void *data)
{
    static heddle_codelet capturable;
    capturable = add;
    capturable.flags = HEDDLE_CAPTURABLE;
    for (int i = 0; i < 3; i++)
        HEDDLE_SUBMIT(rt, &capturable, heddle_update(*(heddle_data *)data), heddle_int(1));
    return 0;
}

static uint64_t run_by(int worker)
{
    return heddle_count(rt, HEDDLE_TASKS_RUN, worker);
}

START_TEST(a_replay_keeps_to_the_workers_of_the_group_that_it_is_made_in)
{
    start_either(_i, 2, 1, "");
    int64_t home = 0;
    heddle_data x = scalar(&home);
    heddle_region *region;
    assert_ok(heddle_record(rt, &region, record_additions, &x));
    for (int i = 0; i < 3; i++)
        assert_ok(heddle_replay(rt, region, NULL, 0));
    assert_ok(heddle_wait(rt));
    for (int worker = 2; worker >= 0; worker--) { /* on the device alone, the region becomes a graph */
        heddle_runtime *group = group_on(rt, worker);
        uint64_t elsewhere = run_by(HEDDLE_ALL) - run_by(worker);
        for (int i = 0; i < 4; i++)
            assert_ok(heddle_replay(group, region, NULL, 0));
        assert_ok(heddle_group_close(group));
        ck_assert_uint_eq(run_by(HEDDLE_ALL) - run_by(worker), elsewhere);
        ck_assert_int_eq(home, 45 - 12 * worker);
    }
    assert_ok(heddle_replay(rt, region, NULL, 0));
    stop();
    ck_assert_int_eq(home, 48);
}
END_TEST

HEDDLE_KERNEL(twice, (__global long *x), { x[get_global_id(0)] *= 2; })

START_TEST(a_kernel_is_made_and_split_through_a_group)
{
    start_either(_i, 3, 0, "");
    heddle_runtime *group = group_on(rt, 2);
    heddle_codelet *codelet;
    assert_ok(heddle_kernel_create(group, &(heddle_kernel)HEDDLE_KERNEL_OF(twice), &codelet));
    int64_t home[64];
    for (int i = 0; i < 64; i++)
        home[i] = i;
    heddle_data x = heddle_vector(group, home, 64, 8);
    assert_ok(HEDDLE_SPLIT(group, codelet, heddle_tiled(heddle_update(x))));
    assert_ok(heddle_group_close(group));
    ck_assert_uint_eq(run_by(0) + run_by(1), 0);
    SUBMIT(codelet, heddle_update(x)); /* it lasts until the stop */
    stop();
    for (int i = 0; i < 64; i++)
        ck_assert_int_eq(home[i], 4L * i);
}
END_TEST

DEFINE_SUITE("groups", TIMES(a_group_waits_for_its_own_tasks_and_those_of_groups_inside, 2),
             TIMES(a_failure_stays_in_its_group_unless_it_spoils_shared_data, 4),
             TIMES(cancelling_a_group_spares_the_others, 2), TIMES(each_group_has_its_own_window, 2),
             TIMES(a_groups_tasks_and_their_children_keep_to_its_workers, 2 * policy_count()),
             TIMES(two_libraries_share_a_runtime, 2), TIMES(many_threads_share_data_across_their_groups, 2),
             TIMES(helper_threads_submit_into_a_bodys_place, 4), TIMES(only_the_body_waits_for_its_group, 2),
             TIMES(a_body_that_leaves_its_group_open_fails, 2),
             ONCE(bodies_can_wait_for_groups_on_each_others_workers),
             TIMES(a_replay_keeps_to_the_workers_of_the_group_that_it_is_made_in, 2),
             TIMES(a_kernel_is_made_and_split_through_a_group, 2))
