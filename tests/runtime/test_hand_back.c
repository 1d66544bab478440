/* What the program may do with its arrays after a wait. */
#include "fixture.h"

START_TEST(an_array_can_be_read_and_refilled_after_each_wait)
{
    start_either(_i, 1, 2, _i / 2 ? "check=on" : "");
    int64_t in = 0, out = 0;
    heddle_data x = scalar(&in), y = scalar(&out);
    for (int round = 1; round < 6; round++) {
        in = round;
        out = 100;
        SUBMIT(&accumulate, heddle_update(y), heddle_read(x), on_device(0));
        SUBMIT(&accumulate, heddle_update(y), heddle_read(x), on_device(1));
        assert_ok(round % 2 ? heddle_wait(rt) : heddle_wait_for(rt, 100));
        ck_assert_int_eq(out, 100 + 2 * round);
    }
    in = out = 7;
    stop();
    ck_assert_int_eq(in + out, 14);
}
END_TEST

START_TEST(waiting_in_place_keeps_data_on_the_device)
{
    start_either(_i, 1, 1, "");
    int64_t home = 0;
    heddle_data x = scalar(&home);
    for (int round = 0; round < 5; round++) {
        SUBMIT(&add, heddle_update(x), heddle_int(1), on_device(0));
        assert_ok(heddle_wait_in_place(rt));
    }
    ck_assert_uint_eq(heddle_count(rt, HEDDLE_COPIES_RECEIVED, device_memory(0)), 1);
    assert_ok(heddle_wait(rt));
    ck_assert_int_eq(home, 5);
    stop();
}
END_TEST

START_TEST(a_refill_reaches_tiles_and_their_parent)
{
    start_either(_i, 1, 2, _i / 2 ? "check=on" : "");
    int64_t home[4] = {0};
    heddle_data whole = heddle_vector(rt, home, 4, 8);
    assert_ok(heddle_partition(rt, whole, 2, 0, 0));
    /* Every order of the whole and its two tiles. */
    for (int round = 0; round < 18; round++) {
        int part = round % 2 ? round / 6 : round / 2 % 3;
        for (int i = 0; i < 4; i++)
            home[i] = round;
        SUBMIT(&add, heddle_update(part == 2 ? whole : heddle_tile(rt, whole, (size_t)part, 0, 0)),
               heddle_int(100), on_device(round % 2));
        assert_ok(heddle_wait(rt));
        for (int i = 0; i < 4; i++)
            ck_assert_int_eq(home[i], round + (part == 2 || part == i / 2 ? 100 : 0));
    }
    stop();
}
END_TEST

START_TEST(a_home_on_a_device_is_handed_back_too)
{
    start_devices((test_config){.devices = 2}, "cpus=1");
    heddle_view home;
    assert_ok(heddle_acquire_in(rt, heddle_write(scalar(NULL)), device_memory(0), &home));
    heddle_data x = heddle_register(rt, device_memory(0), home), seen = scalar(NULL);
    for (int round = 1; round < 5; round++) {
        heddle_arg away = round % 2 ? on_cpu() : on_device(1);
        *element(home, 0) = round;
        SUBMIT(&append, heddle_update(x), heddle_int(7), away);
        SUBMIT(&copy, heddle_write(seen), heddle_read(x), on_cpu());
        assert_ok(heddle_wait(rt));
        ck_assert_int_eq(*element(home, 0), 10 * round + 7);
        ck_assert_int_eq(value_of(seen), 10 * round + 7);
    }
    stop();
}
END_TEST

static void contribute(heddle_data sum, int count)
{
    for (int i = 0; i < count; i++)
        SUBMIT(&add, heddle_reduce(sum), heddle_int(1), heddle_on_worker(i % heddle_worker_count(rt)));
}

START_TEST(an_open_reduction_is_folded_in_and_stays_open)
{
    start_either(_i, 2, _i / 2 % 2, _i / 4 ? "check=on" : "");
    int64_t home = 55;
    heddle_data sum = scalar(&home);
    assert_ok(heddle_begin_reduction(rt, sum, HEDDLE_RESTART, &zero, &accumulate));
    for (int count = 0, total = 0; count < 12; count++) {
        contribute(sum, count);
        assert_ok(heddle_wait(rt));
        ck_assert_int_eq(home, total += count);
    }
    home = 1000;
    contribute(sum, 9);
    stop();
    ck_assert_int_eq(home, 1009);
}
END_TEST

BODY(refill_own_arrays)
{
    int64_t own[2], total = 0;
    heddle_data x = heddle_vector(rt, own, 2, 8), sum = scalar(&total);
    assert_ok(heddle_partition(rt, x, 1, 0, 0));
    assert_ok(heddle_begin_reduction(rt, sum, HEDDLE_ACCUMULATE, &zero, &accumulate));
    for (int round = 1; round < 5; round++) {
        own[0] = own[1] = round;
        SUBMIT(&append, heddle_update(round % 2 ? x : heddle_tile(rt, x, 1, 0, 0)), heddle_int(3),
               on_device(0));
        contribute(sum, 5);
        assert_ok(heddle_wait(rt));
        ck_assert_int_eq(own[1], 10 * round + 3);
        ck_assert_int_eq(total, 5L * round);
    }
    assert_ok(heddle_unregister_async(rt, x));
    assert_ok(heddle_unregister_async(rt, sum));
    return heddle_wait(rt);
}

START_TEST(a_body_gets_back_what_it_registered)
{
    start_either(_i, 2, 1, _i / 2 ? "check=on" : "");
    SUBMIT(&refill_own_arrays, on_cpu());
    stop();
}
END_TEST

BODY(register_and_leave)
{
    return HEDDLE_SUBMIT(rt, &set, heddle_write(scalar(heddle_pointer_of(call, 0))), heddle_int(8),
                         on_device(0));
}

START_TEST(the_program_gets_back_what_a_body_left_registered)
{
    start_either(_i, 1, 1, "");
    int64_t home = 0;
    SUBMIT(&register_and_leave, heddle_pointer(&home), on_cpu());
    assert_ok(heddle_wait(rt));
    ck_assert_int_eq(home, 8);
    stop();
}
END_TEST

START_TEST(a_refill_counts_once_a_read_acquire_is_released)
{
    start_either(_i, 1, 1, _i / 2 ? "check=on" : "");
    int64_t home = 1;
    heddle_data x = scalar(&home);
    SUBMIT(&append, heddle_update(x), heddle_int(2), on_device(0));
    assert_ok(heddle_acquire_in(rt, heddle_read(x), device_memory(0), NULL));
    assert_ok(heddle_wait(rt));
    ck_assert_int_eq(home, 12);
    assert_ok(heddle_release(rt, x));
    home = 3;
    SUBMIT(&append, heddle_update(x), heddle_int(4), on_device(0));
    stop();
    ck_assert_int_eq(home, 34);
}
END_TEST

static void *refill_and_wait(void *in)
{
    int64_t home;
    heddle_data x = scalar(&home);
    for (int round = 0; round < 100; round++) {
        home = round;
        assert_ok(HEDDLE_SUBMIT(in, &append, heddle_update(x), heddle_int(1), on_device(0)));
        assert_ok(heddle_wait(in));
        ck_assert_int_eq(home, 10 * round + 1);
    }
    assert_ok(heddle_unregister(in, x));
    return NULL;
}

START_TEST(threads_that_wait_at_once_each_get_their_arrays)
{
    start_either(_i, 1, 1, _i / 4 ? "check=on" : "");
    pthread_t others[] = {spawn(refill_and_wait, _i / 2 % 2 ? new_group(rt) : rt),
                          spawn(refill_and_wait, _i / 2 % 2 ? new_group(rt) : rt)};
    refill_and_wait(rt);
    for (size_t i = 0; i < LENGTH(others); i++)
        pthread_join(others[i], NULL);
    stop();
}
END_TEST

START_TEST(check_mode_names_a_home_that_changed_while_tasks_had_it)
{
    start_either(_i, 1, 1, "check=on");
    int64_t home[2] = {0};
    heddle_data whole = named("grid", heddle_vector(rt, home, 2, 8));
    assert_ok(heddle_partition(rt, whole, 1, 0, 0));
    heddle_data used = _i / 2 % 2 ? heddle_tile(rt, whole, 1, 0, 0) : whole;
    SUBMIT(&nothing, _i / 4 % 2 ? heddle_update(used) : heddle_read(used), _i / 8 ? on_device(0) : on_cpu());
    assert_ok(heddle_wait_in_place(rt));
    /* A result may be on its way home, so this fetches it first. */
    assert_ok(heddle_acquire(rt, heddle_read(used), NULL));
    assert_ok(heddle_release(rt, used));
    home[1] = 5;
    if (_i / 16)
        SUBMIT(&nothing, heddle_read(whole), on_device(0));
    assert_fails(heddle_wait(rt), HEDDLE_FAILED, "the program changed the home of");
    assert_mentions(heddle_error(), "grid");
    assert_ok(heddle_discard(rt, whole));
    stop();
}
END_TEST

START_TEST(check_mode_allows_each_rightful_change)
{
    start_either(_i, 1, 1, "check=on");
    int64_t home[2] = {0};
    heddle_data x = heddle_vector(rt, home, 2, 8);
    home[0] = 1; /* before the first task */
    assert_ok(heddle_partition(rt, x, 1, 0, 0));
    SUBMIT(&add, heddle_update(x), heddle_int(1), on_device(0));
    assert_ok(heddle_acquire(rt, heddle_update(heddle_tile(rt, x, 0, 0, 0)), NULL));
    home[0] = 2;
    assert_ok(heddle_release(rt, heddle_tile(rt, x, 0, 0, 0)));
    SUBMIT(&add, heddle_update(heddle_tile(rt, x, 0, 0, 0)), heddle_int(1), on_device(0));
    assert_ok(heddle_wait(rt));
    home[0] = home[1] = 3;
    if (_i / 2 == 1)
        assert_ok(heddle_partition(rt, x, 2, 0, 0));
    if (_i / 2 == 2)
        assert_ok(heddle_discard(rt, x));
    assert_ok(heddle_unregister(rt, x));
    stop();
}
END_TEST

DEFINE_SUITE("hand-back", TIMES(an_array_can_be_read_and_refilled_after_each_wait, 4),
             TIMES(waiting_in_place_keeps_data_on_the_device, 2),
             TIMES(a_refill_reaches_tiles_and_their_parent, 4), ONCE(a_home_on_a_device_is_handed_back_too),
             TIMES(an_open_reduction_is_folded_in_and_stays_open, 8),
             TIMES(a_body_gets_back_what_it_registered, 4),
             TIMES(the_program_gets_back_what_a_body_left_registered, 2),
             TIMES(a_refill_counts_once_a_read_acquire_is_released, 4),
             TIMES(threads_that_wait_at_once_each_get_their_arrays, 8),
             TIMES(check_mode_names_a_home_that_changed_while_tasks_had_it, 32),
             TIMES(check_mode_allows_each_rightful_change, 6))
