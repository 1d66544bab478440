/* Children, waits in bodies, deferred ends and end callbacks. */
#include "fixture.h"

static int fibonacci_body(heddle_call *call)
{
    int64_t n = heddle_int_of(call, 1), parts[2] = {n, 0};
    if (n >= 2) {
        heddle_data data[] = {scalar(&parts[0]), scalar(&parts[1])};
        for (int i = 0; i < 2; i++)
            HEDDLE_SUBMIT(rt, heddle_codelet_of(call), heddle_write(data[i]), heddle_int(n - 1 - i));
        for (int i = 0; i < 2; i++)
            heddle_unregister_async(rt, data[i]);
        int status = heddle_wait(rt);
        if (status)
            return status;
    }
    *element(heddle_view_of(call, 0), 0) = parts[0] + parts[1];
    return 0;
}

START_TEST(a_waiting_body_helps_its_descendants)
{
    static const heddle_codelet fibonacci = HEDDLE_CODELET(.name = "fibonacci", .cpu = fibonacci_body);
    static const char *const options[] = {"cpus=1", "cpus=4", "cpus=1 window=2 policy=eager"};
    start(options[_i]);
    heddle_data result = scalar(NULL);
    SUBMIT(&fibonacci, heddle_write(result), heddle_int(15));
    ck_assert_int_eq(value_of(result), 610);
    stop();
}
END_TEST

/* (data, gate, worker): appends 1 at the gate, and has children append 2 and 3. */
static int append_through_children(heddle_call *call)
{
    heddle_data x = heddle_data_of(call, 0);
    pass_gate(heddle_pointer_of(call, 1));
    *element(heddle_view_of(call, 0), 0) = 1;
    HEDDLE_SUBMIT(rt, &append, heddle_update(x), heddle_int(2),
                  heddle_on_worker((int)heddle_int_of(call, 2)));
    return HEDDLE_SUBMIT(rt, &append, heddle_update(x), heddle_int(3));
}

START_TEST(children_take_their_parents_place_in_the_order)
{
    static const heddle_codelet parent = HEDDLE_CODELET(.name = "parent", .cpu = append_through_children);
    start_devices((test_config){.delay_us = 1000}, "cpus=2");
    int64_t home = 0;
    heddle_data x = scalar(&home);
    gate held = {0};
    SUBMIT(&parent, heddle_update(x), heddle_pointer(&held), heddle_int(_i));
    SUBMIT(&append, heddle_update(x), heddle_int(4));
    assert_ok(heddle_unregister_async(rt, x));
    held.open = true;
    stop();
    ck_assert_int_eq(home, 1234);
}
END_TEST

static int leave_gated_child(heddle_call *call)
{
    return HEDDLE_SUBMIT(rt, &gated, heddle_pointer(heddle_pointer_of(call, 0)));
}

START_TEST(a_parent_ends_after_its_children)
{
    static const heddle_codelet parent = HEDDLE_CODELET(.name = "parent", .cpu = leave_gated_child);
    start("cpus=2");
    gate held = {0};
    ending end = {0};
    SUBMIT(&parent, heddle_pointer(&held), watch(&end));
    AWAIT(held.arrived);
    linger();
    ck_assert_int_eq(end.calls, 0);
    held.open = true;
    stop();
    assert_ended(end, 0);
}
END_TEST

static int double_after_device_children(heddle_call *call)
{
    heddle_data whole = heddle_data_of(call, 0);
    bool by_tiles = heddle_int_of(call, 1);
    if (heddle_int_of(call, 1) == 2)
        heddle_partition(rt, whole, 2, 0, 0);
    for (size_t i = 0; i < (by_tiles ? 2 : 1); i++)
        HEDDLE_SUBMIT(rt, &add, heddle_update(by_tiles ? heddle_tile(rt, whole, i, 0, 0) : whole),
                      heddle_int(3), on_device(0));
    int status = heddle_wait(rt);
    for (size_t i = 0; i < 4; i++)
        *element(heddle_view_of(call, 0), i) *= 2;
    return status;
}

START_TEST(a_wait_in_a_body_covers_only_descendants_and_refreshes_its_views)
{
    static const heddle_codelet parent =
        HEDDLE_CODELET(.name = "parent", .cpu = double_after_device_children);
    start_devices((test_config){.delay_us = 500}, "cpus=2");
    int64_t home[4] = {1, 1, 1, 1};
    heddle_data x = heddle_vector(rt, home, 4, 8);
    if (_i == 1)
        assert_ok(heddle_partition(rt, x, 2, 0, 0));
    gate unrelated = {0};
    occupy(0, &unrelated);
    SUBMIT(&parent, heddle_update(x), heddle_int(_i), heddle_on_worker(1));
    SUBMIT(&add, heddle_update(x), heddle_int(1), on_device(0));
    ck_assert_int_eq(value_of(x), 9);
    unrelated.open = true;
    stop();
}
END_TEST

static int add_to_a_tile_and_stay(heddle_call *call)
{
    heddle_data whole = heddle_data_of(call, 0);
    int status = HEDDLE_SUBMIT(rt, &add, heddle_update(heddle_tile(rt, whole, 1, 0, 0)), heddle_int(3));
    pass_gate(heddle_pointer_of(call, 1));
    return status ? status : HEDDLE_SUBMIT(rt, &add, heddle_update(whole), heddle_int(10));
}

START_TEST(the_program_may_cut_anew_what_a_running_body_has_used_by_tiles)
{
    static const heddle_codelet parent = HEDDLE_CODELET(.name = "parent", .cpu = add_to_a_tile_and_stay);
    start("cpus=2");
    int64_t home[4] = {0};
    heddle_data x = heddle_vector(rt, home, 4, 8);
    gate held = {0};
    assert_ok(heddle_partition(rt, x, 2, 0, 0));
    SUBMIT(&parent, heddle_update(x), heddle_pointer(&held));
    AWAIT(held.arrived);
    assert_ok(heddle_partition(rt, x, 3, 0, 0));
    SUBMIT(&add, heddle_update(heddle_tile(rt, x, 1, 0, 0)), heddle_int(100));
    held.open = true;
    stop();
    const int64_t expected[] = {10, 10, 13, 113};
    for (int i = 0; i < 4; i++)
        ck_assert_int_eq(home[i], expected[i]);
}
END_TEST

static int submit_given_access(heddle_call *call)
{
    const heddle_arg *access = heddle_pointer_of(call, 0);
    *(int *)heddle_pointer_of(call, 1) = HEDDLE_SUBMIT(rt, &nothing, *access);
    return 0;
}

START_TEST(a_child_may_not_use_more_than_its_parent)
{
    static const heddle_codelet parent = HEDDLE_CODELET(.name = "parent", .cpu = submit_given_access);
    start("cpus=1");
    int64_t homes[2] = {0};
    heddle_data declared = named("declared", scalar(&homes[0])), other = named("other", scalar(&homes[1]));
    heddle_arg accesses[] = {heddle_read(other), heddle_write(declared), heddle_commute(declared)};
    int status = 0;
    SUBMIT(&parent, heddle_pointer(&accesses[_i]), heddle_pointer(&status), heddle_read(declared));
    ck_assert_int_ne(heddle_wait(rt), 0);
    assert_mentions(heddle_error(), _i ? "declared" : "other");
    ck_assert_int_ne(status, 0);
    ck_assert(value_of(declared) == 0 && value_of(other) == 0);
    stop();
}
END_TEST

static int fail_through_child(heddle_call *call)
{
    HEDDLE_SUBMIT(rt, &failing, heddle_update(heddle_data_of(call, 0)));
    int *waited = heddle_pointer_of(call, 1);
    if (waited)
        *waited = heddle_wait(rt);
    return 0;
}

START_TEST(a_childs_failure_reaches_what_follows_its_parent)
{
    static const heddle_codelet parent = HEDDLE_CODELET(.name = "parent", .cpu = fail_through_child);
    start("cpus=2");
    int64_t home = 0;
    heddle_data x = scalar(&home);
    int waited = 0;
    ending reader = {0};
    SUBMIT(&parent, heddle_update(x), heddle_pointer(_i ? &waited : NULL));
    SUBMIT(&nothing, heddle_read(x), watch(&reader));
    ck_assert_int_ne(heddle_wait(rt), 0);
    ck_assert_int_eq(waited, _i ? HEDDLE_FAILED : 0);
    assert_ended(reader, HEDDLE_SKIPPED);
    stop_with(HEDDLE_SKIPPED);
}
END_TEST

static heddle_data target;
static heddle_task earlier;
static atomic_int refusals;

static void try_to_block(bool may_wait)
{
    refusals += may_wait || heddle_wait(rt) == HEDDLE_BAD_CONTEXT;
    refusals += heddle_wait_task(rt, earlier) == HEDDLE_BAD_CONTEXT;
    refusals += heddle_acquire(rt, heddle_read(target), NULL) == HEDDLE_BAD_CONTEXT;
    refusals += heddle_unregister(rt, target) == HEDDLE_BAD_CONTEXT;
    refusals += heddle_stop(rt) == HEDDLE_BAD_CONTEXT;
}

static void block_when_granted(int status, heddle_view view, void *user)
{
    (void)status, (void)view, (void)user;
    try_to_block(false);
    heddle_release(rt, target);
}

static int block_in_body(heddle_call *call)
{
    bool on_host = heddle_worker_of(call) == 0;
    try_to_block(on_host);
    if (heddle_acquire_async(rt, heddle_read(target), HEDDLE_HOST, block_when_granted, NULL) !=
        HEDDLE_BAD_CONTEXT)
        refusals = -100;
    if (!on_host && HEDDLE_SUBMIT(rt, &nothing) != HEDDLE_BAD_CONTEXT)
        refusals = -200;
    return 0;
}

static void block_at_end(int status, void *user)
{
    (void)status, (void)user;
    try_to_block(false);
}

START_TEST(blocking_in_a_body_or_callback_is_refused)
{
    static const heddle_codelet blocker =
        HEDDLE_CODELET(.name = "blocker", .cpu = block_in_body, .cuda = block_in_body);
    start_devices((test_config){0}, "cpus=1");
    int64_t home = 0;
    target = scalar(&home);
    SUBMIT(&nothing, heddle_handle(&earlier));
    if (_i < 2)
        SUBMIT(&blocker, heddle_update(target), heddle_on_worker(_i));
    else if (_i == 2)
        SUBMIT(&nothing, heddle_update(target), heddle_on_end(block_at_end, NULL));
    else
        assert_ok(heddle_acquire_async(rt, heddle_update(target), HEDDLE_HOST, block_when_granted, NULL));
    heddle_stop(rt);
    ck_assert_int_eq(refusals, 5);
}
END_TEST

typedef struct deferral {
    heddle_task task;
    heddle_view view;
    atomic_bool made;
    bool finish_at_once;
} deferral;

static int defer_body(heddle_call *call)
{
    deferral *later = heddle_pointer_of(call, 0);
    later->view = heddle_view_of(call, 1);
    later->task = heddle_defer(call);
    if (later->finish_at_once)
        return heddle_finish(rt, later->task, 0);
    later->made = true;
    return 0;
}
static const heddle_codelet deferring =
    HEDDLE_CODELET(.name = "deferring", .cpu = defer_body, .cuda = defer_body);

START_TEST(a_deferred_task_frees_its_worker_and_keeps_its_data)
{
    start("cpus=1");
    heddle_data x = scalar(NULL);
    deferral later = {0};
    ending end = {0}, successor = {0}, unrelated = {0};
    SUBMIT(&deferring, heddle_pointer(&later), heddle_write(x), watch(&end));
    SUBMIT(&add, heddle_update(x), heddle_int(1), watch(&successor));
    AWAIT(later.made);
    SUBMIT(&nothing, watch(&unrelated));
    AWAIT(unrelated.calls);
    ck_assert_int_eq(end.calls + successor.calls, 0);
    *element(later.view, 0) = 41;
    assert_ok(heddle_finish(rt, later.task, _i ? heddle_fail(HEDDLE_IO_ERROR, "the wire broke") : 0));
    if (_i) {
        assert_fails(heddle_wait(rt), HEDDLE_IO_ERROR, "the wire broke");
        assert_ended(successor, HEDDLE_SKIPPED);
    } else {
        ck_assert_int_eq(value_of(x), 42);
    }
    ck_assert_int_ne(heddle_finish(rt, later.task, 0), 0);
    stop_with(HEDDLE_BAD_HANDLE);
    assert_ended(end, _i ? HEDDLE_IO_ERROR : 0);
}
END_TEST

START_TEST(a_task_can_be_finished_before_its_body_returns)
{
    start("cpus=1");
    deferral later = {.finish_at_once = true};
    ending end = {0};
    SUBMIT(&deferring, heddle_pointer(&later), heddle_write(scalar(NULL)), watch(&end));
    stop();
    assert_ended(end, 0);
}
END_TEST

START_TEST(only_a_cpu_body_defers_and_only_a_deferred_task_is_finished)
{
    start_devices((test_config){0}, "cpus=1");
    gate held = {0};
    heddle_task running;
    SUBMIT(&gated, heddle_pointer(&held), heddle_handle(&running), on_cpu());
    AWAIT(held.arrived);
    ck_assert_int_ne(heddle_finish(rt, running, 0), 0);
    held.open = true;
    assert_fails(heddle_wait(rt), HEDDLE_BAD_HANDLE, "is not deferred");
    deferral later = {0};
    SUBMIT(&deferring, heddle_pointer(&later), heddle_write(scalar(NULL)), on_device(0));
    ck_assert_int_ne(heddle_wait(rt), 0);
    assert_mentions(heddle_error(), "deferring");
    ck_assert_uint_eq(later.task.serial, 0);
    stop();
}
END_TEST

static void *finish_when_reported(void *later)
{
    AWAIT(((deferral *)later)->made && warned_of("the-deferred-one"));
    heddle_finish(rt, ((deferral *)later)->task, 0);
    return NULL;
}

START_TEST(a_stall_on_a_deferred_task_is_reported_and_not_failed)
{
    start("cpus=1 stall=0.05");
    deferral later = {0};
    SUBMIT(&deferring, heddle_pointer(&later), heddle_write(scalar(NULL)), heddle_label("the-deferred-one"));
    pthread_t finisher = spawn(finish_when_reported, &later);
    assert_ok(heddle_wait(rt));
    pthread_join(finisher, NULL);
    stop();
}
END_TEST

START_TEST(a_prompt_task_needs_no_free_worker)
{
    heddle_codelet prompt = logged;
    prompt.flags = HEDDLE_PROMPT;
    start_devices((test_config){0}, _i ? "cpus=0" : "cpus=1");
    gate held = {0};
    logbook book = {0};
    if (_i == 0)
        occupy(0, &held);
    heddle_data x = scalar(NULL);
    SUBMIT(&zero, heddle_write(x), on_device(0));
    SUBMIT(&prompt, heddle_pointer(&book), heddle_int(1), heddle_read(x));
    AWAIT(book.count == 1);
    held.open = true;
    stop();
    ck_assert_int_eq(book.workers[0], -1);
}
END_TEST

static void log_slowly(int status, void *book)
{
    linger();
    /* This would deadlock under the runtime's locks. */
    heddle_unregister_async(rt, scalar(NULL));
    log_entry(book, 1 + status, 0);
}

START_TEST(an_end_callback_precedes_successors_and_waits)
{
    start_devices((test_config){0}, "cpus=2");
    heddle_data x = scalar(NULL);
    logbook book = {0};
    heddle_task last;
    SUBMIT(&nothing, heddle_write(x), heddle_on_end(log_slowly, &book), heddle_on_worker(_i ? 2 : 0));
    SUBMIT(&logged, heddle_pointer(&book), heddle_int(2), heddle_read(x), heddle_on_end(log_slowly, &book),
           heddle_on_worker(1), heddle_handle(&last));
    assert_ok(_i ? heddle_wait_task(rt, last) : heddle_wait(rt));
    ck_assert_str_eq(log_text(&book), "1 2 1");
    stop();
}
END_TEST

DEFINE_SUITE("bodies", TIMES(a_waiting_body_helps_its_descendants, 3),
             TIMES(children_take_their_parents_place_in_the_order, 3), ONCE(a_parent_ends_after_its_children),
             TIMES(a_wait_in_a_body_covers_only_descendants_and_refreshes_its_views, 3),
             ONCE(the_program_may_cut_anew_what_a_running_body_has_used_by_tiles),
             TIMES(a_child_may_not_use_more_than_its_parent, 3),
             TIMES(a_childs_failure_reaches_what_follows_its_parent, 2),
             TIMES(blocking_in_a_body_or_callback_is_refused, 4),
             TIMES(a_deferred_task_frees_its_worker_and_keeps_its_data, 2),
             ONCE(a_task_can_be_finished_before_its_body_returns),
             ONCE(only_a_cpu_body_defers_and_only_a_deferred_task_is_finished),
             ONCE(a_stall_on_a_deferred_task_is_reported_and_not_failed),
             TIMES(a_prompt_task_needs_no_free_worker, 2),
             TIMES(an_end_callback_precedes_successors_and_waits, 2))
