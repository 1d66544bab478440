/* Arguments, codelets, and what a body can ask of its call. */
#include "fixture.h"

static heddle_data passed;

static int inspect(heddle_call *call)
{
    size_t count;
    const char *bytes = heddle_bytes_of(call, 4, &count);
    ck_assert_int_eq(heddle_int_of(call, 0), INT64_MIN);
    ck_assert_uint_eq(heddle_data_of(call, 1).serial, passed.serial);
    ck_assert_double_eq(heddle_double_of(call, 2), 2.5);
    ck_assert_ptr_eq(heddle_pointer_of(call, 3), &passed);
    ck_assert_uint_eq(count, 5);
    ck_assert_str_eq(bytes, "text");
    ck_assert_uint_eq((uintptr_t)bytes % _Alignof(max_align_t), 0);
    ck_assert_uint_eq((uintptr_t)heddle_bytes_of(call, 5, NULL) % _Alignof(max_align_t), 0);
    ck_assert_int_eq(((const char *)heddle_bytes_of(call, 5, NULL))[99999], 'z');
    static const enum heddle_arg_type types[] = {HEDDLE_ARG_INT,     HEDDLE_ARG_UPDATE, HEDDLE_ARG_DOUBLE,
                                                 HEDDLE_ARG_POINTER, HEDDLE_ARG_BYTES,  HEDDLE_ARG_BYTES,
                                                 HEDDLE_ARG_NONE};
    for (int i = 0; i < (int)LENGTH(types); i++)
        ck_assert_int_eq(heddle_type_of(call, i), types[i]);
    ck_assert_ptr_eq(heddle_codelet_of(call)->user, &passed);
    ck_assert_ptr_eq(heddle_runtime_of(call), rt);
    ck_assert_int_eq(heddle_worker_of(call), 1);
    ck_assert_int_eq(heddle_lane_of(call), 0);
    *element(heddle_view_of(call, 1), 0) = 1;
    return 0;
}

START_TEST(values_arrive_as_they_were_at_submission)
{
    static const heddle_codelet codelet = HEDDLE_CODELET(.name = "inspect", .cpu = inspect, .user = &passed);
    static char large[100000];
    start("cpus=2");
    int64_t ran = 0;
    char text[] = "text";
    gate held = {0};
    passed = scalar(&ran);
    large[99999] = 'z';
    occupy(1, &held);
    SUBMIT(&codelet, heddle_priority(1), heddle_int(INT64_MIN), (heddle_arg){0}, heddle_update(passed),
           heddle_on_worker(1), heddle_double(2.5), heddle_label("x"), heddle_pointer(&passed),
           heddle_bytes(text, sizeof text), heddle_flops(1), heddle_bytes(large, sizeof large));
    text[0] = large[99999] = 0;
    held.open = true;
    stop();
    ck_assert_int_eq(ran, 1);
}
END_TEST

static int misread(heddle_call *call)
{
    bool *zeros = heddle_pointer_of(call, 0);
    int64_t which = heddle_int_of(call, 1);
    *zeros = which == 0   ? heddle_int_of(call, 2) == 0
             : which == 1 ? heddle_double_of(call, 1) == 0
             : which == 2 ? heddle_view_of(call, 1).rows == 0
             : which == 3 ? heddle_pointer_of(call, -1) == NULL
             : which == 4 ? heddle_bytes_of(call, 0, NULL) == NULL
                          : heddle_data_of(call, 0).serial == 0;
    return 0;
}

START_TEST(a_wrong_index_or_type_fails_the_task_by_name)
{
    static const heddle_codelet codelet = HEDDLE_CODELET(.name = "misread", .cpu = misread);
    start("cpus=1");
    bool zeros = false;
    SUBMIT(&codelet, heddle_pointer(&zeros), heddle_int(_i));
    ck_assert_int_ne(heddle_wait(rt), 0);
    assert_mentions(heddle_error(), "misread");
    ck_assert(zeros);
    stop();
}
END_TEST

START_TEST(a_task_can_have_a_thousand_data)
{
    enum { COUNT = 1000 };
    static int64_t homes[COUNT];
    static heddle_arg args[COUNT + 1];
    start_devices((test_config){0}, "cpus=2");
    for (int i = 0; i < COUNT; i++) {
        heddle_data x = scalar(&homes[i]);
        SUBMIT(&set, heddle_write(x), heddle_int(i), on_cpu());
        args[i] = i ? heddle_read(x) : heddle_update(x);
    }
    args[COUNT] = _i ? on_device(0) : on_cpu();
    assert_ok(heddle_submit(rt, &accumulate, args, COUNT + 1));
    stop();
    ck_assert_int_eq(homes[0], COUNT * (COUNT - 1) / 2);
}
END_TEST

START_TEST(a_task_that_no_worker_can_run_is_refused_by_name)
{
    static const heddle_codelet codelet = HEDDLE_CODELET(.name = "only-cuda", .cuda = test_body);
    start("cpus=1");
    int64_t home = 0;
    heddle_data x = scalar(&home);
    ending refused = {0}, reader = {0};
    heddle_task handle = {1, 1, 1};
    assert_fails(HEDDLE_SUBMIT(rt, &codelet, heddle_update(x), watch(&refused), heddle_handle(&handle)),
                 HEDDLE_NO_WORKER, "only-cuda");
    ck_assert_uint_eq(handle.serial, 0);
    SUBMIT(&nothing, heddle_read(x), watch(&reader));
    assert_fails(heddle_wait(rt), HEDDLE_NO_WORKER, "only-cuda");
    assert_ended(reader, HEDDLE_SKIPPED);
    ck_assert_int_eq(refused.calls, 0);
    assert_ok(heddle_discard(rt, x));
    stop();
}
END_TEST

START_TEST(bad_arguments_are_refused_and_reported_again)
{
    static const heddle_codelet unsized = {.name = "unsized", .cpu = test_body};
    start("cpus=1");
    const heddle_arg bad[] = {{.type = 999},
                              heddle_on_worker(1),
                              heddle_on_worker(-2),
                              heddle_on_kind(77),
                              heddle_on_kind(HEDDLE_CUDA),
                              heddle_bytes(NULL, 4),
                              heddle_bytes(&rt, SIZE_MAX - 8)};
    for (size_t i = 0; i < LENGTH(bad); i++) {
        int status = HEDDLE_SUBMIT(rt, &nothing, bad[i]);
        ck_assert_msg(status != 0, "argument %zu was accepted", i);
        ck_assert_int_eq(heddle_wait(rt), status);
    }
    ck_assert_int_eq(HEDDLE_SUBMIT(rt, NULL), HEDDLE_BAD_ARGUMENT);
    ck_assert_int_eq(HEDDLE_SUBMIT(rt, &unsized), HEDDLE_BAD_ARGUMENT);
    ck_assert_int_eq(heddle_submit(rt, &nothing, NULL, 1), HEDDLE_BAD_ARGUMENT);
    ck_assert_int_eq(heddle_wait(rt), HEDDLE_BAD_ARGUMENT);
    ck_assert_uint_eq(heddle_count(rt, HEDDLE_TASKS_RUN, HEDDLE_ALL), 0);
    stop();
}
END_TEST

START_TEST(a_null_runtime_is_an_error)
{
    heddle_data data = {0};
    heddle_task task = {0};
    const int statuses[] = {HEDDLE_SUBMIT(NULL, &nothing),
                            heddle_wait(NULL),
                            heddle_wait_task(NULL, task),
                            heddle_cancel(NULL, task),
                            heddle_cancel_all(NULL),
                            heddle_discard(NULL, data),
                            heddle_release(NULL, data),
                            heddle_unregister(NULL, data),
                            heddle_acquire(NULL, heddle_read(data), NULL),
                            heddle_finish(NULL, task, 0)};
    for (size_t i = 0; i < LENGTH(statuses); i++)
        ck_assert_int_ne(statuses[i], 0);
    ck_assert_uint_eq(heddle_vector(NULL, NULL, 1, 1).serial, 0);
}
END_TEST

START_TEST(a_label_is_copied_and_names_the_task)
{
    start("cpus=1");
    gate held = {0};
    char label[] = "step %s 7";
    occupy(0, &held);
    SUBMIT(&failing, heddle_label(label));
    label[0] = 0;
    held.open = true;
    assert_fails(heddle_wait(rt), HEDDLE_FAILED, "step %s 7");
    assert_mentions(heddle_error(), "on purpose");
    stop();
}
END_TEST

START_TEST(tasks_run_where_they_are_pinned)
{
    char options[64];
    snprintf(options, sizeof options, "cpus=3 policy=%s", policy_name(_i));
    start_devices((test_config){.devices = 2}, options);
    logbook book = {0};
    for (int i = 0; i < 30; i++)
        SUBMIT(&logged, heddle_pointer(&book), heddle_int(i),
               i < 20 ? heddle_on_worker(i % 5) : heddle_on_kind(i % 2 ? HEDDLE_CUDA : HEDDLE_CPU));
    stop();
    ck_assert_int_eq(book.count, 30);
    for (int i = 0; i < 30; i++)
        if (book.entries[i] < 20)
            ck_assert_int_eq(book.workers[i], book.entries[i] % 5);
        else
            ck_assert_int_eq(book.workers[i] >= 3, book.entries[i] % 2);
}
END_TEST

static int accepts_one_worker(const heddle_call *call, int worker)
{
    return worker == heddle_int_of(call, 1) ? 0 : heddle_fail(HEDDLE_NO_WORKER, "too picky");
}

START_TEST(a_codelet_can_decline_workers)
{
    heddle_codelet picky = logged;
    picky.accepts = accepts_one_worker;
    start_devices((test_config){.devices = 3}, "cpus=1");
    logbook book = {0};
    for (int i = 0; i < 20; i++)
        SUBMIT(&picky, heddle_pointer(&book), heddle_int(i % 4));
    assert_ok(heddle_wait(rt));
    ck_assert_int_eq(book.count, 20);
    ck_assert_mem_eq(book.entries, book.workers, sizeof book.entries);
    assert_fails(HEDDLE_SUBMIT(rt, &picky, heddle_pointer(&book), heddle_int(9)), HEDDLE_NO_WORKER,
                 "too picky");
    ck_assert_int_eq(heddle_wait(rt), HEDDLE_NO_WORKER);
    stop();
}
END_TEST

static double a_second(const heddle_call *call, int worker)
{
    (void)call, (void)worker;
    return 1;
}

static double a_microsecond(const heddle_call *call, int worker)
{
    return 1e-6 * a_second(call, worker);
}

START_TEST(an_alternative_serves_where_it_is_the_only_or_the_faster_body)
{
    heddle_codelet fast = set, first = failing;
    fast.seconds = a_microsecond;
    first.seconds = a_second;
    first.alternative = &fast;
    if (_i)
        first.cpu = NULL;
    start("cpus=1");
    heddle_data x = scalar(NULL);
    SUBMIT(&first, heddle_write(x), heddle_int(4));
    ck_assert_int_eq(value_of(x), 4);
    stop();
}
END_TEST

typedef struct owner {
    int worker, lane;
    pthread_t thread;
} owner;
static atomic_int created, destroyed;

static int create_owner(heddle_call *call, void **value)
{
    owner *made = malloc(sizeof *made);
    *made = (owner){heddle_worker_of(call), heddle_lane_of(call), pthread_self()};
    *value = made;
    created++;
    return 0;
}

static void destroy_owner(void *value)
{
    destroyed += pthread_equal(((owner *)value)->thread, pthread_self()) != 0;
    free(value);
}

static int use_states(heddle_call *call)
{
    static const heddle_state of_worker = HEDDLE_STATE(.create = create_owner, .destroy = destroy_owner);
    static const heddle_state of_lane = HEDDLE_STATE(.create = create_owner, .destroy = destroy_owner);
    const owner *worker = heddle_worker_state(call, &of_worker), *lane = heddle_lane_state(call, &of_lane);
    *(atomic_int *)heddle_pointer_of(call, 0) |= 1 << (heddle_worker_of(call) + heddle_lane_of(call));
    return worker == lane || worker->worker != heddle_worker_of(call) || lane->worker != worker->worker ||
           lane->lane != heddle_lane_of(call);
}

START_TEST(state_is_made_once_and_destroyed_on_its_thread)
{
    static const heddle_codelet codelet =
        HEDDLE_CODELET(.name = "states", .cpu = use_states, .cuda = use_states);
    start_devices((test_config){0}, "cpus=2");
    atomic_int lanes_used = 0;
    for (int i = 0; i < 60; i++)
        SUBMIT(&codelet, heddle_pointer(&lanes_used), heddle_on_worker(i % 3));
    assert_ok(heddle_wait(rt));
    ck_assert_int_eq(created, 3 + __builtin_popcount((unsigned)lanes_used));
    ck_assert_int_eq(destroyed, 0);
    stop();
    ck_assert_int_eq(destroyed, created);
}
END_TEST

static int create_nothing(heddle_call *call, void **value)
{
    (void)call, (void)value;
    return heddle_fail(HEDDLE_FAILED, "no handle today");
}

static int use_missing_state(heddle_call *call)
{
    static const heddle_state state = HEDDLE_STATE(.create = create_nothing, .destroy = destroy_owner);
    return heddle_worker_state(call, &state) ? 0 : HEDDLE_FAILED;
}

START_TEST(state_that_cannot_be_made_is_null)
{
    static const heddle_codelet codelet = HEDDLE_CODELET(.name = "stateless", .cpu = use_missing_state);
    start("cpus=1");
    SUBMIT(&codelet);
    assert_fails(heddle_wait(rt), HEDDLE_FAILED, "no handle today");
    stop();
}
END_TEST

DEFINE_SUITE("submit", ONCE(values_arrive_as_they_were_at_submission),
             TIMES(a_wrong_index_or_type_fails_the_task_by_name, 6),
             TIMES(a_task_can_have_a_thousand_data, 2),
             ONCE(a_task_that_no_worker_can_run_is_refused_by_name),
             ONCE(bad_arguments_are_refused_and_reported_again), ONCE(a_null_runtime_is_an_error),
             ONCE(a_label_is_copied_and_names_the_task),
             TIMES(tasks_run_where_they_are_pinned, policy_count()), ONCE(a_codelet_can_decline_workers),
             TIMES(an_alternative_serves_where_it_is_the_only_or_the_faster_body, 2),
             ONCE(state_is_made_once_and_destroyed_on_its_thread), ONCE(state_that_cannot_be_made_is_null))
