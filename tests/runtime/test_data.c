/* Registration, handles, layouts, acquires and data with no home. */
#include "base/random.h"
#include "fixture.h"

START_TEST(a_datum_is_described_as_it_was_registered)
{
    static int64_t home[4][50];
    start("cpus=1");
    const heddle_data data[] = {heddle_vector(rt, home[0], 5, 8), heddle_matrix(rt, home[1], 3, 4, 0, 8),
                                heddle_matrix(rt, home[2], 3, 4, 5, 4),
                                heddle_block(rt, home[3], 2, 3, 4, 3, 11, 8)};
    static const size_t shapes[][6] = {
        {5, 1, 1, 5, 5, 8}, {3, 4, 1, 3, 12, 8}, {3, 4, 1, 5, 20, 4}, {2, 3, 4, 3, 11, 8}};
    for (int i = 0; i < 4; i++) {
        heddle_view view;
        const heddle_layout *layout = (const heddle_layout *)&view;
        assert_ok(heddle_describe(rt, data[i], &view, &layout));
        const size_t shape[] = {view.rows, view.cols, view.layers, view.ld, view.plane, view.element_size};
        ck_assert_int_eq(memcmp(shape, shapes[i], sizeof shape), 0);
        ck_assert_ptr_eq(view.ptr, home[i]);
        ck_assert(!layout && !view.buffer && !view.reserved[0] && !view.reserved[3]);
    }
    stop();
}
END_TEST

START_TEST(a_bad_range_is_refused_and_reported_again)
{
    static int64_t home[100];
    start("cpus=1");
    heddle_data kept = heddle_vector(rt, home + 20, 20, 8);
    size_t huge = SIZE_MAX / 4;
    const struct {
        int64_t *home;
        size_t rows, cols, layers, ld, plane, element_size;
    } bad[] = {{home + 20, 20, 1, 1, 0, 0, 8},
               {home + 39, 5, 1, 1, 0, 0, 8},
               {home + 10, 11, 1, 1, 0, 0, 8},
               {home, 100, 1, 1, 0, 0, 8},
               {home + 25, 1, 1, 1, 0, 0, 1},
               {home, 2, 3, 1, 15, 0, 8},
               {home + 50, huge, 1, 1, 0, 0, 8},
               {NULL, huge, huge, 1, 0, 0, 1},
               {home + 50, 1, 9, 1, huge, 0, 8},
               {home + 50, 1, 1, 9, 1, huge, 8},
               {home + 50, SIZE_MAX - 9, 1, 1, 0, 0, 1},
               {home + 50, 4, 2, 1, 3, 0, 8},
               {home + 50, 2, 2, 2, 2, 3, 8},
               {home + 50, 1, 1, 1, 0, 0, 0}};
    for (size_t i = 0; i < LENGTH(bad); i++) {
        heddle_data x = heddle_block(rt, bad[i].home, bad[i].rows, bad[i].cols, bad[i].layers, bad[i].ld,
                                     bad[i].plane, bad[i].element_size);
        ck_assert_msg(x.serial == 0, "range %zu was accepted", i);
        ck_assert_int_eq(heddle_wait(rt), HEDDLE_BAD_ARGUMENT);
    }
    assert_ok(heddle_unregister(rt, kept));
    ck_assert_uint_ne(heddle_vector(rt, home, 100, 8).serial, 0);
    stop();
}
END_TEST

/* Blocks of one array interleave in memory, so only an exact test tells whether they overlap. */
START_TEST(registrations_are_refused_exactly_when_they_share_an_element)
{
    enum { SIDE = 12 };
    static int64_t home[SIDE][SIDE][SIDE];
    static bool taken[SIDE][SIDE][SIDE];
    uint64_t random = (uint64_t)_i;
    start("cpus=1");
    for (int attempt = 0; attempt < 300; attempt++) {
        size_t first[3], extent[3];
        for (int d = 0; d < 3; d++) {
            extent[d] = 1 + hd_random(&random) % 4;
            first[d] = hd_random(&random) % (SIDE + 1 - extent[d]);
        }
        heddle_data x = heddle_block(rt, &home[first[2]][first[1]][first[0]], extent[0], extent[1], extent[2],
                                     SIDE, (size_t)SIDE * SIDE, 8);
        bool clashes = false;
        for (size_t i = 0; i < extent[0] * extent[1] * extent[2]; i++) {
            bool *flag = &taken[first[2] + i / extent[0] / extent[1]][first[1] + i / extent[0] % extent[1]]
                               [first[0] + i % extent[0]];
            clashes |= *flag;
            *flag |= x.serial != 0;
        }
        ck_assert_int_eq(x.serial == 0, clashes);
    }
    ck_assert_int_eq(heddle_stop(rt), HEDDLE_BAD_ARGUMENT);
}
END_TEST

START_TEST(data_of_no_size_works)
{
    start_devices((test_config){0}, "cpus=1");
    int64_t home = 5;
    const heddle_data empty[] = {heddle_vector(rt, &home, 0, 8), heddle_matrix(rt, &home, 3, 0, 0, 8),
                                 heddle_matrix(rt, NULL, 0, 3, 0, 8)};
    for (size_t i = 0; i < LENGTH(empty); i++) {
        SUBMIT(&set, heddle_write(empty[i]), heddle_int(1), on_cpu());
        SUBMIT(&add, heddle_update(empty[i]), heddle_int(1), on_device(0));
        assert_ok(heddle_acquire(rt, heddle_read(empty[i]), NULL));
        assert_ok(heddle_release(rt, empty[i]));
        assert_ok(heddle_partition(rt, empty[i], 2, 2, 0));
    }
    ck_assert_uint_eq(test_count(rig, TEST_COPIES, 0), 0);
    stop();
    ck_assert_int_eq(home, 5);
}
END_TEST

static void never_granted(int status, heddle_view view, void *user)
{
    (void)view, (void)user;
    ck_abort_msg("granted with %d", status);
}

START_TEST(a_null_stale_or_foreign_handle_touches_nothing)
{
    int64_t homes[3] = {0};
    heddle_data handles[4] = {{0}};
    start("cpus=1");
    heddle_runtime *other = rt;
    handles[1] = scalar(&homes[0]);
    start("cpus=1");
    handles[2] = scalar(&homes[1]);
    assert_ok(heddle_unregister(rt, handles[2]));
    assert_ok(heddle_wait(rt));
    heddle_data live = scalar(&homes[2]);
    ck_assert_uint_eq(live.slot, handles[2].slot);
    handles[3] = (heddle_data){live.runtime, UINT32_MAX - 1, live.serial};

    heddle_data bad = handles[_i];
    heddle_view view;
    const int statuses[] = {HEDDLE_SUBMIT(rt, &add, heddle_update(bad), heddle_int(1)),
                            heddle_acquire(rt, heddle_write(bad), &view),
                            heddle_acquire_async(rt, heddle_write(bad), HEDDLE_HOST, never_granted, NULL),
                            heddle_release(rt, bad),
                            heddle_discard(rt, bad),
                            heddle_prefetch(rt, bad, HEDDLE_HOST),
                            heddle_partition(rt, bad, 1, 1, 1),
                            heddle_name(rt, bad, "x"),
                            heddle_describe(rt, bad, &view, NULL),
                            heddle_begin_reduction(rt, bad, HEDDLE_RESTART, &zero, &accumulate),
                            heddle_unregister(rt, bad),
                            heddle_unregister_async(rt, bad)};
    for (size_t i = 0; i < LENGTH(statuses); i++)
        ck_assert_msg(statuses[i] == HEDDLE_BAD_HANDLE, "call %zu gave %d", i, statuses[i]);
    ck_assert_uint_eq(heddle_tile(rt, bad, 0, 0, 0).serial, 0);
    ck_assert_int_eq(heddle_wait(rt), HEDDLE_BAD_HANDLE);
    ck_assert_int_eq(value_of(live), 0);
    stop();
    assert_ok(heddle_stop(other));
    ck_assert(!homes[0] && !homes[1] && !homes[2]);
}
END_TEST

START_TEST(reading_what_has_no_value_names_task_and_datum)
{
    start("cpus=1");
    int64_t home = 0;
    heddle_data x = named("void", scalar(_i ? &home : NULL));
    if (_i == 2) {
        assert_ok(heddle_begin_reduction(rt, x, HEDDLE_RESTART, &zero, &accumulate));
        SUBMIT(&add, heddle_reduce(x), heddle_int(1));
    }
    if (_i)
        assert_ok(heddle_discard(rt, x));
    assert_fails(heddle_acquire(rt, heddle_read(x), NULL), HEDDLE_NO_VALUE, "void");
    assert_fails(HEDDLE_SUBMIT(rt, &nothing, heddle_read(x), heddle_label("first")), HEDDLE_NO_VALUE, "void");
    assert_mentions(heddle_error(), "first");
    assert_fails(heddle_begin_reduction(rt, x, HEDDLE_ACCUMULATE, &zero, &accumulate), HEDDLE_NO_VALUE,
                 "void");
    heddle_arg (*const readers[])(heddle_data) = {heddle_read, heddle_update, heddle_commute,
                                                  heddle_unordered};
    for (size_t i = 0; i < LENGTH(readers); i++) {
        assert_ok(heddle_discard(rt, x));
        assert_fails(HEDDLE_SUBMIT(rt, &nothing, readers[i](x), heddle_label("reader")), HEDDLE_NO_VALUE,
                     "void");
        assert_mentions(heddle_error(), "reader");
        ck_assert_int_eq(heddle_wait(rt), HEDDLE_NO_VALUE);
    }
    SUBMIT(&set, heddle_write(x), heddle_int(3));
    ck_assert_int_eq(value_of(x), 3);
    stop();
}
END_TEST

START_TEST(a_datum_with_no_home_counts_exactly_on_random_devices)
{
    start_devices((test_config){.devices = 3, .delay_us = 20, .peers = _i % 2, .wants_pinned = _i / 2},
                  "cpus=1");
    heddle_data count = scalar(NULL);
    uint64_t random = (uint64_t)_i;
    SUBMIT(&zero, heddle_write(count), on_device(1));
    for (int i = 0; i < 1000; i++)
        SUBMIT(&add, heddle_update(count), heddle_int(1), heddle_on_worker((int)(hd_random(&random) % 4)));
    ck_assert_int_eq(value_of(count), 1000);
    stop();
}
END_TEST

START_TEST(a_datum_with_no_home_gets_memory_where_it_is_first_written)
{
    start_devices((test_config){0}, "cpus=1");
    heddle_data x = heddle_vector(rt, NULL, 1000, 8);
    ck_assert_uint_eq(heddle_count(rt, HEDDLE_BYTES_HELD, HEDDLE_ALL), 0);
    SUBMIT(&set, heddle_write(x), heddle_int(1), on_device(0));
    assert_ok(heddle_wait(rt));
    ck_assert_uint_eq(heddle_count(rt, HEDDLE_BYTES_HELD, HEDDLE_HOST), 0);
    assert_ok(heddle_unregister(rt, x));
    ck_assert_uint_eq(test_count(rig, TEST_COPIES, 0), 0);
    stop();
}
END_TEST

START_TEST(acquire_unregister_and_stop_bring_data_home)
{
    start_devices((test_config){.delay_us = 2000}, "cpus=1");
    int64_t home[3][4] = {{0}};
    heddle_data x = heddle_matrix(rt, home, 2, 3, 4, 8);
    SUBMIT(&add, heddle_update(x), heddle_int(7), on_device(0));
    heddle_view view = {.ptr = home};
    if (_i == 0)
        assert_ok(heddle_acquire(rt, heddle_read(x), &view));
    if (_i == 1)
        assert_ok(heddle_unregister(rt, x));
    if (_i == 2)
        assert_ok(heddle_unregister_async(rt, x) || heddle_wait(rt));
    if (_i == 3)
        stop();
    ck_assert_ptr_eq(view.ptr, home);
    for (int i = 0; i < 12; i++)
        ck_assert_int_eq(home[i / 4][i % 4], i % 4 < 2 ? 7 : 0);
    if (rt)
        stop();
}
END_TEST

START_TEST(what_the_program_writes_under_an_acquire_reaches_devices)
{
    start_devices((test_config){0}, "cpus=1");
    int64_t home = 0;
    heddle_data x = scalar(&home);
    SUBMIT(&add, heddle_update(x), heddle_int(1), on_device(0));
    assert_ok(heddle_acquire(rt, _i ? heddle_write(x) : heddle_update(x), NULL));
    ending later = {0};
    SUBMIT(&append, heddle_update(x), heddle_int(3), on_device(0), watch(&later));
    linger();
    ck_assert_int_eq(later.calls, 0);
    home = _i ? 2 : home + 1;
    assert_ok(heddle_release(rt, x));
    ck_assert_int_ne(heddle_release(rt, x), 0);
    ck_assert_int_eq(value_of(x), 23);
    stop_with(HEDDLE_BAD_ARGUMENT);
}
END_TEST

START_TEST(readers_share_a_datum_with_read_acquires)
{
    start("cpus=1");
    int64_t home = 0;
    heddle_data x = scalar(&home);
    ending reader = {0}, writer = {0};
    assert_ok(heddle_acquire(rt, heddle_read(x), NULL));
    assert_ok(heddle_acquire(rt, heddle_read(x), NULL));
    SUBMIT(&nothing, heddle_read(x), watch(&reader));
    SUBMIT(&nothing, heddle_write(x), watch(&writer));
    AWAIT(reader.calls);
    assert_ok(heddle_release(rt, x));
    linger();
    ck_assert_int_eq(writer.calls, 0);
    stop(); /* releases the other */
    assert_ended(writer, 0);
}
END_TEST

START_TEST(an_acquire_takes_only_plain_modes_and_real_memories)
{
    start("cpus=1");
    int64_t home = 0;
    heddle_data x = scalar(&home);
    ck_assert_int_eq(heddle_acquire(rt, heddle_commute(x), NULL), HEDDLE_BAD_ARGUMENT);
    ck_assert_int_eq(heddle_acquire(rt, heddle_int(1), NULL), HEDDLE_BAD_ARGUMENT);
    ck_assert_int_eq(heddle_acquire_in(rt, heddle_read(x), 1, NULL), HEDDLE_BAD_ARGUMENT);
    ck_assert_int_eq(heddle_acquire_async(rt, heddle_read(x), HEDDLE_HOST, NULL, NULL), HEDDLE_BAD_ARGUMENT);
    ck_assert_int_eq(heddle_prefetch(rt, x, -1), HEDDLE_BAD_ARGUMENT);
    ck_assert_int_eq(heddle_release(rt, x), HEDDLE_BAD_ARGUMENT);
    heddle_stop(rt);
}
END_TEST

START_TEST(a_datum_can_be_acquired_on_a_device)
{
    start_devices((test_config){.delay_us = 500}, "cpus=1");
    int64_t home = 4;
    heddle_data x = scalar(&home);
    heddle_view view;
    assert_ok(heddle_acquire_in(rt, heddle_update(x), device_memory(0), &view));
    ck_assert_ptr_ne(view.ptr, &home);
    *element(view, 0) *= 2;
    assert_ok(heddle_release(rt, x));
    stop();
    ck_assert_int_eq(home, 8);
}
END_TEST

static void keep_value(int status, heddle_view view, void *value)
{
    *(_Atomic int64_t *)value = status ? -status : *element(view, 0);
}

START_TEST(the_non_blocking_forms_keep_their_place_in_the_order)
{
    start("cpus=2");
    int64_t home = 0;
    _Atomic int64_t seen = 0;
    heddle_data x = scalar(&home);
    gate held = {0};
    ending later = {0};
    SUBMIT(&gated, heddle_pointer(&held), heddle_update(x));
    SUBMIT(&append, heddle_update(x), heddle_int(1));
    assert_ok(heddle_acquire_async(rt, heddle_read(x), HEDDLE_HOST, keep_value, (void *)&seen));
    SUBMIT(&append, heddle_update(x), heddle_int(2), watch(&later));
    ck_assert_int_eq(seen, 0);
    held.open = true;
    AWAIT(atomic_load(&seen) == 1);
    linger();
    ck_assert_int_eq(later.calls, 0);
    assert_ok(heddle_release(rt, x));
    assert_ok(heddle_unregister_async(rt, x));
    ck_assert_int_eq(heddle_name(rt, x, "gone"), HEDDLE_BAD_HANDLE);
    assert_ok(heddle_wait(rt));
    ck_assert_int_eq(home, 12);
    stop();
}
END_TEST

static void write_slowly(int status, heddle_view view, void *arrived)
{
    ((gate *)arrived)->arrived++;
    linger();
    *element(view, 0) = status ? -1 : 1;
}

START_TEST(the_stop_lets_a_grant_callback_return_before_it_releases)
{
    start("cpus=2");
    int64_t home = 0;
    heddle_data x = scalar(&home);
    gate held = {0}, callback = {0};
    SUBMIT(&gated, heddle_pointer(&held), heddle_update(x));
    assert_ok(heddle_acquire_async(rt, heddle_update(x), HEDDLE_HOST, write_slowly, &callback));
    SUBMIT(&append, heddle_update(x), heddle_int(2));
    held.open = true;
    AWAIT(callback.arrived);
    stop();
    ck_assert_int_eq(home, 12);
}
END_TEST

START_TEST(a_home_can_be_on_a_device)
{
    start_devices((test_config){.devices = 2}, "cpus=1");
    /* An acquired replica stands in for an array that the program allocated there. */
    heddle_data lender = heddle_matrix(rt, NULL, 4, 4, 0, 8);
    heddle_view lent;
    assert_ok(heddle_acquire_in(rt, heddle_write(lender), device_memory(0), &lent));
    for (size_t i = 0; i < 16; i++)
        *element(lent, i) = 1;
    heddle_view part = lent;
    part.rows = 3;
    heddle_data x = heddle_register(rt, device_memory(0), part);
    SUBMIT(&append, heddle_update(x), heddle_int(2), on_cpu());
    SUBMIT(&append, heddle_update(x), heddle_int(3), on_device(1));
    assert_ok(heddle_unregister(rt, x));
    for (size_t i = 0; i < 16; i++)
        ck_assert_int_eq(*element(lent, i), i % 4 < 3 ? 123 : 1);
    stop();
}
END_TEST

typedef struct two_parts {
    int64_t *head, *tail;
} two_parts;

static size_t parts_size(const void *object)
{
    (void)object;
    return 2 * sizeof(int64_t);
}

static void pack_parts(const void *object, void *image)
{
    const two_parts *parts = object;
    memcpy(image, (const int64_t[]){*parts->head, *parts->tail}, parts_size(object));
}

static void unpack_parts(void *object, const void *image)
{
    *((two_parts *)object)->head = ((const int64_t *)image)[0];
    *((two_parts *)object)->tail = ((const int64_t *)image)[1];
}

static int add_head_to_tail(heddle_call *call)
{
    heddle_view view = heddle_view_of(call, 0);
    int64_t *image = view.ptr;
    two_parts parts = heddle_worker_of(call) == 0 ? *(two_parts *)view.ptr : (two_parts){image, image + 1};
    *parts.tail += *parts.head;
    return view.rows * view.element_size != parts_size(NULL);
}

START_TEST(an_object_travels_packed)
{
    static const heddle_layout layout =
        HEDDLE_LAYOUT(.name = "parts", .packed_size = parts_size, .pack = pack_parts, .unpack = unpack_parts);
    static const heddle_layout incomplete = HEDDLE_LAYOUT(.name = "incomplete", .packed_size = parts_size);
    static const heddle_codelet codelet =
        HEDDLE_CODELET(.name = "add", .cpu = add_head_to_tail, .cuda = test_body);
    start_devices((test_config){.devices = 2, .wants_pinned = _i}, "cpus=1");
    int64_t head = 3, tail = 100;
    two_parts object = {&head, &tail};
    ck_assert_uint_eq(heddle_object(rt, &incomplete, &object).serial, 0);
    ck_assert_int_eq(heddle_wait(rt), HEDDLE_BAD_ARGUMENT);
    heddle_data x = heddle_object(rt, &layout, &object);
    heddle_view view;
    const heddle_layout *told;
    assert_ok(heddle_describe(rt, x, &view, &told));
    ck_assert(told == &layout && view.ptr == &object);
    for (int i = 0; i < 9; i++)
        SUBMIT(&codelet, heddle_update(x), heddle_on_worker(i % 3));
    assert_ok(heddle_unregister(rt, x));
    ck_assert_int_eq(tail, 127);
    ck_assert_int_eq(heddle_partition(rt, heddle_object(rt, &layout, &object), 1, 1, 1), HEDDLE_UNSUPPORTED);
    heddle_wait(rt);
    stop();
}
END_TEST

DEFINE_SUITE("data", ONCE(a_datum_is_described_as_it_was_registered),
             ONCE(a_bad_range_is_refused_and_reported_again),
             TIMES(registrations_are_refused_exactly_when_they_share_an_element, 4),
             ONCE(data_of_no_size_works), TIMES(a_null_stale_or_foreign_handle_touches_nothing, 4),
             TIMES(reading_what_has_no_value_names_task_and_datum, 3),
             TIMES(a_datum_with_no_home_counts_exactly_on_random_devices, 4),
             ONCE(a_datum_with_no_home_gets_memory_where_it_is_first_written),
             TIMES(acquire_unregister_and_stop_bring_data_home, 4),
             TIMES(what_the_program_writes_under_an_acquire_reaches_devices, 2),
             ONCE(readers_share_a_datum_with_read_acquires),
             ONCE(an_acquire_takes_only_plain_modes_and_real_memories),
             ONCE(a_datum_can_be_acquired_on_a_device),
             ONCE(the_non_blocking_forms_keep_their_place_in_the_order),
             ONCE(the_stop_lets_a_grant_callback_return_before_it_releases), ONCE(a_home_can_be_on_a_device),
             TIMES(an_object_travels_packed, 2))
