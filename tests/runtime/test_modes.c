/* Commuting, reducing, scratch and unordered accesses, and the check mode. */
#include "base/random.h"
#include "fixture.h"

START_TEST(a_commuting_task_overtakes_one_that_is_not_ready)
{
    start(_i ? "cpus=2 reproducible=on" : "cpus=2");
    int64_t homes[2] = {0};
    heddle_data x = scalar(&homes[0]), late = scalar(&homes[1]);
    ending second = {0};
    assert_ok(heddle_acquire(rt, heddle_write(late), NULL));
    SUBMIT(&append, heddle_commute(x), heddle_int(1), heddle_read(late));
    SUBMIT(&append, heddle_commute(x), heddle_int(2), watch(&second));
    if (_i)
        linger();
    else
        AWAIT(second.calls);
    assert_ok(heddle_release(rt, late));
    SUBMIT(&append, heddle_update(x), heddle_int(3));
    ck_assert_int_eq(value_of(x), _i ? 123 : 213);
    stop();
}
END_TEST

static int eat(heddle_call *call)
{
    int64_t *left = element(heddle_view_of(call, 0), 0), *right = element(heddle_view_of(call, 1), 0);
    int64_t before[] = {*left, *right};
    sched_yield();
    *left = before[0] + 1;
    *right = before[1] + 1;
    return 0;
}

START_TEST(dining_philosophers_neither_clash_nor_starve)
{
    static const heddle_codelet codelet = HEDDLE_CODELET(.name = "eat", .cpu = eat, .cuda = test_body);
    start_devices((test_config){.devices = 2}, "cpus=4");
    int64_t homes[5] = {0};
    heddle_data forks[5];
    for (int i = 0; i < 5; i++)
        forks[i] = scalar(&homes[i]);
    for (int i = 0; i < 1000; i++)
        SUBMIT(&codelet, heddle_commute(forks[i % 5]), heddle_commute(forks[(i + 1) % 5]),
               _i ? heddle_on_worker(i % 6) : (heddle_arg){0});
    stop();
    for (int i = 0; i < 5; i++)
        ck_assert_int_eq(homes[i], 400);
}
END_TEST

START_TEST(a_reduction_restarts_or_accumulates_as_told)
{
    start_devices((test_config){.devices = 2, .delay_us = 50}, "cpus=2");
    int64_t home[3] = {1000, 1000, 1000};
    heddle_data sum = heddle_vector(rt, home, 3, 8);
    for (int round = 1; round <= 3; round++) {
        assert_ok(
            heddle_begin_reduction(rt, sum, _i ? HEDDLE_ACCUMULATE : HEDDLE_RESTART, &zero, &accumulate));
        for (int i = 1; i <= 20; i++)
            SUBMIT(&add, heddle_reduce(sum), heddle_int(i), heddle_on_worker(i % 4));
        ck_assert_int_eq(value_of(sum), _i ? 1000 + 210 * round : 210);
    }
    stop();
}
END_TEST

START_TEST(contributions_run_side_by_side_and_the_stop_combines_them)
{
    start("cpus=3");
    int64_t home = 5;
    heddle_data sum = scalar(&home);
    gate all = {0};
    assert_ok(heddle_begin_reduction(rt, sum, HEDDLE_ACCUMULATE, &zero, &accumulate));
    for (int i = 0; i < 3; i++)
        SUBMIT(&meeting, heddle_pointer(&all), heddle_int(3), heddle_reduce(sum));
    assert_ok(heddle_wait(rt));
    SUBMIT(&add, heddle_reduce(sum), heddle_int(2));
    stop();
    ck_assert_int_eq(home, 7);
}
END_TEST

START_TEST(an_empty_reduction_gives_the_identity_and_a_closed_one_takes_no_more)
{
    start("cpus=1");
    heddle_data sum = named("total", scalar(NULL));
    ck_assert_int_eq(heddle_begin_reduction(rt, sum, HEDDLE_RESTART, NULL, &accumulate), HEDDLE_BAD_ARGUMENT);
    heddle_wait(rt);
    assert_ok(heddle_begin_reduction(rt, sum, HEDDLE_RESTART, &zero, &accumulate));
    ck_assert_int_eq(value_of(sum), 0);
    assert_fails(HEDDLE_SUBMIT(rt, &add, heddle_reduce(sum), heddle_int(1)), HEDDLE_BAD_ARGUMENT, "total");
    ck_assert_int_eq(heddle_stop(rt), HEDDLE_BAD_ARGUMENT);
}
END_TEST

START_TEST(a_reduction_works_on_devices_alone)
{
    start_devices((test_config){.devices = 3}, "cpus=0");
    heddle_data sum = heddle_matrix(rt, NULL, 3, 2, 0, 8);
    assert_ok(heddle_begin_reduction(rt, sum, HEDDLE_RESTART, &zero, &accumulate));
    for (int i = 0; i < 30; i++)
        SUBMIT(&add, heddle_reduce(sum), heddle_int(1), on_device(i % 3));
    ck_assert_int_eq(value_of(sum), 30);
    stop();
}
END_TEST

/* Partial results hold the depth of the tree of combinations below them. */
static int deepen(heddle_call *call)
{
    int64_t *into = element(heddle_view_of(call, 0), 0), from = *element(heddle_view_of(call, 1), 0);
    *into = 1 + (from > *into ? from : *into);
    return 0;
}

START_TEST(partial_results_combine_as_a_tree)
{
    static const heddle_codelet combine = HEDDLE_CODELET(.name = "deepen", .cpu = deepen);
    start("cpus=16");
    heddle_data depth = scalar(NULL);
    gate all = {0};
    assert_ok(heddle_begin_reduction(rt, depth, HEDDLE_RESTART, &zero, &combine));
    for (int i = 0; i < 16; i++)
        SUBMIT(&meeting, heddle_pointer(&all), heddle_int(16), heddle_reduce(depth));
    int64_t found = value_of(depth);
    ck_assert_msg(found >= 4 && found <= 7, "the depth is %d", (int)found);
    stop();
}
END_TEST

/* Neither associative nor commutative, so any change of order or grouping shows. */
static int scramble(heddle_call *call)
{
    bool contributes = heddle_type_of(call, 1) == HEDDLE_ARG_INT;
    int64_t *into = element(heddle_view_of(call, 0), 0);
    int64_t term = contributes ? heddle_int_of(call, 1) : *element(heddle_view_of(call, 1), 0);
    *into = (int64_t)hd_mix(3 * (uint64_t)*into + (uint64_t)term);
    if (term % 5 == 0)
        sched_yield();
    return 0;
}

START_TEST(a_reproducible_reduction_ignores_workers_and_policy)
{
    static const heddle_codelet codelet =
        HEDDLE_CODELET(.name = "scramble", .cpu = scramble, .cuda = test_body);
    static const char *const machines[] = {"reproducible=on cpus=1", "reproducible=on cpus=4",
                                           "reproducible=on cpus=3 policy=eager", "reproducible=on cpus=0"};
    int64_t results[LENGTH(machines)];
    for (size_t m = 0; m < LENGTH(machines); m++) {
        start_devices((test_config){.devices = 2}, machines[m]);
        heddle_data sum = scalar(&results[m]);
        assert_ok(heddle_begin_reduction(rt, sum, HEDDLE_RESTART, &zero, &codelet));
        for (int i = 0; i < 200; i++)
            SUBMIT(&codelet, heddle_reduce(sum), heddle_int(i));
        stop();
        ck_assert_int_eq(results[m], results[0]);
    }
}
END_TEST

static int use_scratch(heddle_call *call)
{
    heddle_view own = heddle_view_of(call, 2);
    for (size_t i = 0; i < elements_in(own); i++)
        *element(own, i) = heddle_worker_of(call);
    meeting.cpu(call);
    return own.rows != 3 || own.cols != 2 || *element(own, 5) != heddle_worker_of(call);
}

START_TEST(scratch_is_private_and_leaves_the_datum_alone)
{
    static const heddle_codelet codelet =
        HEDDLE_CODELET(.name = "scratch", .cpu = use_scratch, .cuda = test_body);
    start_devices((test_config){0}, "cpus=2");
    int64_t home[6] = {9, 9, 9, 9, 9, 9};
    heddle_data shape = heddle_matrix(rt, _i ? home : NULL, 3, 2, 0, 8);
    gate all = {0};
    for (int i = 0; i < 3; i++)
        SUBMIT(&codelet, heddle_pointer(&all), heddle_int(3), heddle_scratch(shape), heddle_on_worker(i));
    assert_ok(heddle_wait(rt));
    ck_assert_uint_eq(test_count(rig, TEST_COPIES, 0), 0);
    if (_i)
        ck_assert_int_eq(value_of(shape), 9);
    stop();
}
END_TEST

BODY(two_workspaces)
{
    *element(heddle_view_of(call, 1), 0) = 1;
    *element(heddle_view_of(call, 2), 0) = 2;
    *element(heddle_view_of(call, 0), 0) += *element(heddle_view_of(call, 1), 0);
    return 0;
}

START_TEST(a_task_may_name_one_datum_as_scratch_several_times)
{
    start("cpus=2");
    int64_t count = 0;
    heddle_data sum = scalar(&count), work = scalar(NULL);
    heddle_task go = new_event();
    for (int i = 0; i < 300; i++)
        SUBMIT(&two_workspaces, heddle_update(sum), heddle_scratch(work), heddle_scratch(work),
               heddle_scratch(work), heddle_after(go));
    assert_ok(heddle_finish(rt, go, 0));
    assert_ok(heddle_unregister(rt, work));
    ck_assert_int_eq(value_of(sum), 300);
    stop();
}
END_TEST

static int add_atomically(heddle_call *call)
{
    __atomic_fetch_add(element(heddle_view_of(call, 0), 0), 1, __ATOMIC_RELAXED);
    return 0;
}

START_TEST(an_unordered_value_follows_its_tasks)
{
    static const heddle_codelet codelet =
        HEDDLE_CODELET(.name = "count", .cpu = add_atomically, .cuda = test_body);
    start_devices((test_config){.devices = 2, .delay_us = 30}, "cpus=2");
    int64_t home = 0;
    heddle_data count = scalar(&home);
    for (int i = 0; i < 400; i++)
        SUBMIT(&codelet, heddle_unordered(count), heddle_on_worker(i % 4));
    stop();
    ck_assert_int_eq(home, 400);
}
END_TEST

START_TEST(a_write_copies_nothing_in_and_a_read_copies_once)
{
    start_devices((test_config){0}, "cpus=1");
    int64_t homes[2] = {1, 2};
    heddle_data in = scalar(&homes[0]), out = scalar(&homes[1]);
    for (int i = 0; i < 10; i++) {
        SUBMIT(&copy, heddle_write(out), heddle_read(in), on_device(0));
        SUBMIT(&nothing, heddle_read(in), on_cpu());
    }
    assert_ok(heddle_wait(rt));
    ck_assert_uint_eq(test_count(rig, TEST_COPIES_IN, 0), 1);
    stop();
    ck_assert_int_eq(homes[1], 1);
}
END_TEST

static int spoil_last_element(heddle_call *call)
{
    heddle_view view = heddle_view_of(call, 2);
    *element(view, elements_in(view) - 1) += heddle_int_of(call, 0);
    return 0;
}

START_TEST(check_mode_names_a_body_that_writes_what_it_should_read)
{
    static const heddle_codelet codelet =
        HEDDLE_CODELET(.name = "sloppy", .cpu = spoil_last_element, .cuda = test_body);
    start_devices((test_config){0}, "cpus=1 check=on");
    int64_t homes[2][12] = {{0}};
    heddle_data fine = heddle_vector(rt, homes[0], 12, 8);
    heddle_data victim = named("victim", heddle_matrix(rt, homes[1], 3, 3, 4, 8));
    SUBMIT(&codelet, heddle_int(0), heddle_read(fine), heddle_read(victim), heddle_on_worker(_i));
    assert_ok(heddle_wait(rt));
    SUBMIT(&codelet, heddle_int(1), heddle_read(fine), heddle_read(victim), heddle_on_worker(_i));
    ck_assert_int_ne(heddle_wait(rt), 0);
    assert_mentions(heddle_error(), "sloppy");
    assert_mentions(heddle_error(), "argument 2");
    assert_mentions(heddle_error(), "victim");
    assert_ok(heddle_discard(rt, victim));
    stop();
}
END_TEST

DEFINE_SUITE("modes", TIMES(a_commuting_task_overtakes_one_that_is_not_ready, 2),
             TIMES(dining_philosophers_neither_clash_nor_starve, 2),
             TIMES(a_reduction_restarts_or_accumulates_as_told, 2),
             ONCE(contributions_run_side_by_side_and_the_stop_combines_them),
             ONCE(an_empty_reduction_gives_the_identity_and_a_closed_one_takes_no_more),
             ONCE(a_reduction_works_on_devices_alone), ONCE(partial_results_combine_as_a_tree),
             ONCE(a_reproducible_reduction_ignores_workers_and_policy),
             TIMES(scratch_is_private_and_leaves_the_datum_alone, 2),
             ONCE(a_task_may_name_one_datum_as_scratch_several_times),
             ONCE(an_unordered_value_follows_its_tasks),
             ONCE(a_write_copies_nothing_in_and_a_read_copies_once),
             TIMES(check_mode_names_a_body_that_writes_what_it_should_read, 2))
