/* Slices and other views, which may overlap. */
#include "base/random.h"
#include "fixture.h"

enum { SIDE = 64 };
static int64_t home[SIDE][SIDE];

static heddle_data square(void)
{
    return named("square", heddle_matrix(rt, home, SIDE, SIDE, 0, 8));
}

static heddle_data box(heddle_data of, size_t row, size_t col, size_t rows, size_t cols)
{
    return heddle_slice(rt, of, (size_t[]){row, col}, (size_t[]){rows, cols}, NULL);
}

static uint64_t elements_received(int memory)
{
    return heddle_count(rt, HEDDLE_BYTES_RECEIVED, memory) / 8;
}

START_TEST(the_same_arguments_give_the_same_slice_which_knows_its_place)
{
    start("cpus=1");
    heddle_data whole = square(), outer = box(whole, 4, 8, 20, 30), inner = box(outer, 1, 2, 3, 4);
    ck_assert_uint_eq(box(whole, 4, 8, 20, 30).serial, outer.serial);
    ck_assert_uint_ne(box(whole, 4, 8, 20, 29).serial, outer.serial);
    heddle_view view;
    assert_ok(heddle_describe(rt, inner, &view, NULL));
    ck_assert(view.rows == 3 && view.cols == 4 && view.ld == SIDE && view.first_row == 5 &&
              view.first_col == 10);
    ck_assert_ptr_eq(view.ptr, &home[10][5]);
    assert_ok(heddle_unregister(rt, whole));
    ck_assert_int_eq(heddle_describe(rt, inner, &view, NULL), HEDDLE_BAD_HANDLE);
    stop();
}
END_TEST

START_TEST(a_slice_past_the_edge_is_refused_by_name_and_fails_the_wait)
{
    static const struct {
        size_t first[2], extent[2];
        ptrdiff_t step[2];
    } wrong[] = {{{60, 0}, {5, 1}, {1, 1}},          {{0, SIZE_MAX}, {1, 2}, {1, 1}},
                 {{0, 0}, {33, 1}, {2, 1}},          {{3, 0}, {5, 1}, {-1, 1}},
                 {{0, 0}, {2, 1}, {0, 1}},           {{0, 0}, {SIZE_MAX, 1}, {1, 1}},
                 {{0, 0}, {3, 1}, {PTRDIFF_MAX, 1}}, {{1, 0}, {3, 1}, {PTRDIFF_MIN, 1}}};
    start("cpus=1");
    ck_assert_uint_eq(heddle_slice(rt, square(), wrong[_i].first, wrong[_i].extent, wrong[_i].step).serial,
                      0);
    assert_fails(heddle_wait(rt), HEDDLE_BAD_ARGUMENT, "square");
    stop();
}
END_TEST

START_TEST(a_view_of_other_memory_or_of_an_element_twice_is_refused)
{
    start("cpus=1");
    heddle_data part = named("part", heddle_matrix(rt, &home[1][1], 8, 8, SIDE, 8));
    const heddle_tensor wrong[] = {
        {.ptr = &home[1][0], .element_size = 8, .dims = 1, .extent = {2}, .stride = {1}},
        {.ptr = &home[1][1],
         .element_size = 8,
         .dims = 1,
         .extent = {9},
         .stride = {1}}, /* into the padding */
        {.ptr = &home[1][1], .element_size = 8, .dims = 1, .extent = {9}, .stride = {SIDE + 1}},
        {.ptr = &home[1][1], .element_size = 8, .dims = 2, .extent = {2, 2}, .stride = {1, 1}},
        {.ptr = (char *)&home[1][1] + 4, .element_size = 8, .dims = 1, .extent = {1}, .stride = {1}}};
    ck_assert_uint_eq(heddle_subview(rt, part, &wrong[_i]).serial, 0);
    assert_fails(heddle_wait(rt), HEDDLE_BAD_ARGUMENT, "part");
    stop();
}
END_TEST

START_TEST(slices_are_ordered_only_where_they_overlap)
{
    start("cpus=2");
    heddle_data whole = square();
    heddle_task event = new_event(), apart;
    ending overlapping = {0};
    SUBMIT(&set, heddle_write(box(whole, 0, 0, 10, 10)), heddle_int(1), heddle_after(event));
    SUBMIT(&append, heddle_update(box(whole, 9, 9, 2, 2)), heddle_int(2), watch(&overlapping));
    SUBMIT(&set, heddle_write(box(whole, 10, 0, 50, 9)), heddle_int(3), heddle_handle(&apart));
    assert_ok(heddle_wait_task(rt, apart));
    ck_assert_int_eq(overlapping.calls, 0);
    assert_ok(heddle_finish(rt, event, 0));
    stop();
    ck_assert(home[9][9] == 12 && home[10][10] == 2 && home[0][0] == 1 && home[8][59] == 3);
}
END_TEST

START_TEST(only_the_stale_parts_move)
{
    start_devices((test_config){.opaque_buffers = _i}, "cpus=1");
    heddle_data whole = square();
    SUBMIT(&nothing, heddle_read(whole), on_device(0));
    SUBMIT(&set, heddle_write(box(whole, 5, 7, 3, 2)), heddle_int(1), on_cpu());
    SUBMIT(&nothing, heddle_read(whole), on_device(0));
    SUBMIT(&add, heddle_update(box(whole, 0, 0, 6, 8)), heddle_int(1), on_device(0));
    assert_ok(heddle_wait_in_place(rt));
    ck_assert(heddle_is_in(rt, whole, device_memory(0)) &&
              heddle_is_in(rt, box(whole, 6, 0, 2, 9), HEDDLE_HOST));
    assert_ok(heddle_wait(rt));
    ck_assert_uint_eq(elements_received(device_memory(0)), SIDE * SIDE + 6);
    ck_assert_uint_eq(elements_received(HEDDLE_HOST), 48);
    ck_assert(!heddle_is_in(rt, whole, device_memory(0)) && !heddle_is_in(rt, whole, 2));
    ck_assert(home[7][5] == 2 && home[8][5] == 1 && home[0][0] == 1);
    stop();
}
END_TEST

/* (inside, the same with one more column on each side) */
static int add_neighbours(heddle_call *call)
{
    heddle_view to = heddle_view_of(call, 0), from = heddle_view_of(call, 1);
    for (size_t i = 0; i < elements_in(to); i++)
        *element(to, i) = *element(from, i) + *element(from, i + 2 * from.rows) + 1;
    return 0;
}

START_TEST(a_stencil_on_two_devices_exchanges_only_its_halos)
{
    static const heddle_codelet stencil =
        HEDDLE_CODELET(.name = "stencil", .cpu = add_neighbours, .cuda = test_body);
    enum { HALF = SIDE / 2 - 1, STEPS = 10, WARM = 4 };
    static int64_t other[SIDE][SIDE], expected[2][SIDE];
    start_devices((test_config){.devices = 2, .peers = true, .delay_us = 50, .seed = (uint64_t)_i}, "cpus=1");
    heddle_data grids[] = {square(), heddle_matrix(rt, other, SIDE, SIDE, 0, 8)};
    uint64_t before = 0;
    for (int step = 0; step < STEPS; step++) {
        for (size_t d = 0; d < 2; d++)
            SUBMIT(&stencil, heddle_write(box(grids[1 - step % 2], 0, 1 + d * HALF, SIDE, HALF)),
                   heddle_read(box(grids[step % 2], 0, d * HALF, SIDE, HALF + 2)), on_device((int)d));
        for (int col = 1; col < SIDE - 1; col++)
            expected[1 - step % 2][col] = expected[step % 2][col - 1] + expected[step % 2][col + 1] + 1;
        if (step == WARM - 1) {
            assert_ok(heddle_wait_in_place(rt));
            before = elements_received(device_memory(0));
        }
    }
    assert_ok(heddle_wait_in_place(rt));
    /* The fixed edge comes once more, when the slices move into one block. */
    ck_assert_uint_le(elements_received(device_memory(0)) - before, (STEPS - WARM + 2UL) * SIDE);
    stop();
    for (int col = 0; col < SIDE; col++)
        ck_assert_int_eq(home[col][col], expected[0][col]);
}
END_TEST

START_TEST(rows_and_columns_take_turns_on_any_worker)
{
    start_either(_i, 1, 2, _i / 2 ? "device-memory=4KiB" : "");
    heddle_data whole = square();
    for (int round = 1; round <= 4; round++)
        for (size_t i = 0; i < SIDE; i++)
            SUBMIT(&append, heddle_update(round % 2 ? box(whole, i, 0, 1, SIDE) : box(whole, 0, i, SIDE, 1)),
                   heddle_int(round), heddle_on_worker((int)((i / 8 + (size_t)round) % 3)));
    ck_assert_int_eq(value_of(whole), 1234);
    stop();
}
END_TEST

static int increment_line(heddle_call *call)
{
    heddle_tensor line = heddle_tensor_of(call, 0);
    for (ptrdiff_t i = 0; i < (ptrdiff_t)line.extent[0]; i++)
        ((int64_t *)line.ptr)[i * line.stride[0]] += 1 + i;
    return 0;
}

START_TEST(a_view_that_is_no_box_copies_only_its_own_elements)
{
    static const heddle_codelet codelet =
        HEDDLE_CODELET(.name = "line", .cpu = increment_line, .cuda = test_body);
    /* The diagonal, the other diagonal backwards, every third element, and a run across columns. */
    static const struct {
        ptrdiff_t start, stride;
    } lines[] = {{0, SIDE + 1}, {(ptrdiff_t)SIDE * (SIDE - 1), 1 - SIDE}, {2, 3}, {SIDE / 2, 1}};
    start_devices((test_config){0}, "cpus=1");
    int64_t *first = (int64_t *)home + lines[_i].start;
    heddle_data line = heddle_subview(
        rt, square(),
        &(heddle_tensor){
            .ptr = first, .element_size = 8, .dims = 1, .extent = {SIDE}, .stride = {lines[_i].stride}});
    SUBMIT(&codelet, heddle_update(line), on_device(0));
    assert_ok(heddle_wait(rt));
    ck_assert_uint_eq(test_count(rig, TEST_BYTES_COPIED, 0), 2UL * SIDE * 8);
    for (ptrdiff_t i = 0; i < SIDE; i++)
        first[i * lines[_i].stride] -= 1 + i;
    ck_assert_mem_eq(home, (int64_t[SIDE][SIDE]){{0}}, sizeof home);
    stop();
}
END_TEST

/* The view goes by way of its home, which must not take what the device has yet to write. */
START_TEST(a_view_that_is_no_box_waits_for_a_writer_on_its_own_device)
{
    start_devices((test_config){.delay_us = 2000, .seed = (uint64_t)_i}, "cpus=1");
    int64_t sum[SIDE / 2] = {0};
    heddle_data whole = square(), total = heddle_matrix(rt, sum, 1, SIDE / 2, 0, 8);
    heddle_data sparse =
        heddle_slice(rt, whole, (size_t[]){0, 0}, (size_t[]){1, SIDE / 2}, (ptrdiff_t[]){1, 2});
    for (int i = 0; i < 10; i++) {
        SUBMIT(&add, heddle_update(whole), heddle_int(1), on_device(0));
        SUBMIT(&accumulate, heddle_update(total), heddle_read(sparse), on_device(0));
    }
    ck_assert_int_eq(value_of(total), 55);
    stop();
}
END_TEST

/* Adds the left half of argument 1 to each half of argument 0, and then strays if it is told to. */
BODY(split)
{
    heddle_data to = heddle_data_of(call, 0), from = box(heddle_data_of(call, 1), 0, 0, 4, 4);
    for (size_t half = 0; half < 2; half++)
        HEDDLE_SUBMIT(rt, &accumulate, heddle_update(box(to, 0, 4 * half, 4, 4)), heddle_read(from),
                      heddle_on_worker((int)half));
    if (heddle_int_of(call, 2) == 1)
        HEDDLE_SUBMIT(rt, &nothing, heddle_update(from));
    if (heddle_int_of(call, 2) == 2)
        HEDDLE_SUBMIT(rt, &nothing, heddle_read(*(heddle_data *)heddle_pointer_of(call, 3)));
    return 0;
}

START_TEST(a_child_may_use_any_slice_of_what_its_parent_declared_and_no_other)
{
    start_devices((test_config){0}, "cpus=1");
    heddle_data whole = square(), to = box(whole, 0, 0, 4, 8), beyond = box(whole, 3, 0, 2, 1);
    SUBMIT(&set, heddle_write(whole), heddle_int(3), on_device(0));
    SUBMIT(&split, heddle_update(to), heddle_read(box(whole, 8, 0, 4, 8)), heddle_int(_i),
           heddle_pointer(&beyond));
    if (_i)
        assert_fails(heddle_wait(rt), HEDDLE_BAD_ARGUMENT, _i == 1 ? "only reads it" : "neither declared");
    else
        ck_assert_int_eq(value_of(to), 6);
    stop_with(_i ? HEDDLE_SKIPPED : 0);
}
END_TEST

START_TEST(a_failure_reaches_the_elements_that_it_spoilt_and_no_others)
{
    start("cpus=2");
    heddle_data whole = square();
    ending touching = {0}, beside = {0};
    SUBMIT(&failing, heddle_update(box(whole, 0, 0, 4, 4)));
    SUBMIT(&set, heddle_write(box(whole, 2, 0, 8, 8)), heddle_int(1));
    SUBMIT(&nothing, heddle_read(box(whole, 1, 3, 4, 4)), watch(&touching));
    SUBMIT(&nothing, heddle_read(box(whole, 2, 0, 4, 20)), watch(&beside));
    ck_assert_int_eq(heddle_wait(rt), HEDDLE_FAILED);
    assert_ended(touching, HEDDLE_SKIPPED);
    assert_ended(beside, 0);
    SUBMIT(&set, heddle_write(box(whole, 0, 0, 2, 4)), heddle_int(1));
    stop();
}
END_TEST

enum { SMALL = 12 };

static int add_to_any_matrix(heddle_call *call)
{
    heddle_tensor t = heddle_tensor_of(call, 0);
    int64_t *first = t.buffer ? (int64_t *)((char *)t.buffer + t.offset) : t.ptr;
    for (ptrdiff_t j = 0; j < (ptrdiff_t)t.extent[1]; j++)
        for (ptrdiff_t i = 0; i < (ptrdiff_t)t.extent[0]; i++)
            first[i * t.stride[0] + j * t.stride[1]] += heddle_int_of(call, 1);
    return 0;
}
static const heddle_codelet add_anyhow =
    HEDDLE_CODELET(.name = "add", .cpu = add_to_any_matrix, .cuda = test_body);

/* Adds to random slices on random workers, and to `expected`. */
static void add_at_random(heddle_data whole, uint64_t *random, int64_t expected[SMALL][SMALL])
{
    for (int64_t task = 1; task <= 60; task++) {
        size_t first[2], extent[2];
        ptrdiff_t step[2];
        for (int d = 0; d < 2; d++) {
            step[d] = 1 + (hd_random(random) % 6 == 0);
            first[d] = hd_random(random) % SMALL;
            extent[d] = 1 + hd_random(random) % ((SMALL - 1 - first[d]) / (size_t)step[d] + 1);
        }
        bool reads = hd_random(random) % 3 == 0;
        HEDDLE_SUBMIT(rt, reads ? &nothing : &add_anyhow,
                      (reads ? heddle_read : heddle_update)(heddle_slice(rt, whole, first, extent, step)),
                      heddle_int(task), heddle_on_worker((int)(hd_random(random) % 3)));
        for (size_t i = 0; i < extent[0] * extent[1] && !reads; i++)
            expected[first[1] + i / extent[0] * (size_t)step[1]]
                    [first[0] + i % extent[0] * (size_t)step[0]] += task;
    }
}

START_TEST(slices_of_a_home_on_a_device_come_back_to_it)
{
    uint64_t random = (uint64_t)_i;
    int64_t expected[SMALL][SMALL] = {{0}};
    start_devices(
        (test_config){
            .devices = 2, .seed = random, .delay_us = 30, .peers = _i % 2, .opaque_buffers = _i / 2 % 2},
        "cpus=1");
    /* An acquired replica stands in for an array that the program allocated there. */
    heddle_data lender = heddle_matrix(rt, NULL, SMALL + 1, SMALL, 0, 8);
    heddle_view lent;
    SUBMIT(&zero, heddle_write(lender));
    assert_ok(heddle_acquire_in(rt, heddle_update(lender), device_memory(0), &lent));
    lent.rows = SMALL;
    heddle_data whole = heddle_register(rt, device_memory(0), lent);
    add_at_random(whole, &random, expected);
    assert_ok(heddle_wait(rt));
    assert_ok(heddle_unregister(rt, whole));
    for (size_t i = 0; i < elements_in(lent); i++)
        ck_assert_int_eq(*element(lent, i), expected[i / SMALL][i % SMALL]);
    assert_ok(heddle_release(rt, lender));
    stop();
}
END_TEST

/* Each element is right or is said not to be. */
START_TEST(a_failed_copy_or_a_lost_device_spoils_no_slice_in_silence)
{
    static const enum test_fault faults[] = {TEST_FAIL_COPY, TEST_FAIL_COPY_LATE, TEST_FAIL_ALLOCATE,
                                             TEST_LOSE_AT_LAUNCH};
    uint64_t random = (uint64_t)_i;
    int64_t values[SMALL][SMALL] = {{0}}, expected[SMALL][SMALL] = {{0}};
    start_devices((test_config){.devices = 2, .seed = random, .delay_us = 30, .peers = _i / 4 % 2},
                  _i / 8 % 2 ? "cpus=1 device-memory=4KiB" : "cpus=1");
    heddle_data whole = heddle_matrix(rt, _i / 16 % 2 ? NULL : values, SMALL, SMALL, 0, 8);
    SUBMIT(&zero, heddle_write(whole), on_cpu());
    test_fail(rig, faults[_i % 4], 1 + hd_random(&random) % (_i % 4 < 2 ? 60 : 10));
    add_at_random(whole, &random, expected);
    ck_assert(heddle_wait(rt) == 0 || test_count(rig, TEST_INJECTED, HEDDLE_ALL));
    for (size_t i = 0; i < LENGTH(values) * SMALL; i++) {
        heddle_data one = box(whole, i % SMALL, i / SMALL, 1, 1);
        heddle_view view;
        if (heddle_acquire(rt, heddle_read(one), &view)) {
            ck_assert(test_count(rig, TEST_INJECTED, HEDDLE_ALL));
            continue;
        }
        ck_assert_int_eq(*element(view, 0), expected[i / SMALL][i % SMALL]);
        assert_ok(heddle_release(rt, one));
    }
    heddle_stop(rt);
    ck_assert_uint_eq(test_rig_destroy(rig), 0);
}
END_TEST

/* The discarded column lies between the view's own. */
START_TEST(a_view_that_is_no_box_keeps_its_value_beside_a_gap)
{
    start("cpus=1");
    heddle_data whole = square(),
                even = heddle_slice(rt, whole, (size_t[]){0, 0}, (size_t[]){1, 2}, (ptrdiff_t[]){1, 2});
    heddle_task go = new_event();
    SUBMIT(&set, heddle_write(even), heddle_int(5), heddle_after(go));
    assert_ok(heddle_discard(rt, box(whole, 0, 1, 1, 1)));
    if (_i)
        ck_assert_int_eq(heddle_acquire_for(rt, heddle_write(even), HEDDLE_HOST, 0, &(heddle_view){0}),
                         HEDDLE_TIMED_OUT);
    assert_ok(heddle_begin_reduction(rt, even, HEDDLE_ACCUMULATE, &zero, &accumulate));
    assert_ok(heddle_finish(rt, go, 0));
    assert_ok(heddle_wait(rt));
    ck_assert(home[0][0] == 5 && home[2][0] == 5);
    stop();
}
END_TEST

/* Each try for the whole array's room frees the scratch of the last try. That must not count as news, or the
 * second task would try again for ever, and the first one's end would never come. */
START_TEST(a_task_that_waits_for_room_beside_a_slice_lets_time_pass)
{
    enum { KIB = 1024 };
    start_either(1, 1, 1, "device-memory=64KiB");
    heddle_data whole = heddle_matrix(rt, home, SIDE, 24, 0, 8); /* 12 KiB */
    heddle_data left = box(whole, 0, 0, SIDE, 16), right = box(whole, 0, 1, SIDE, 16);
    heddle_arg large = heddle_scratch(heddle_vector(rt, NULL, 44, KIB)),
               small = heddle_scratch(heddle_vector(rt, NULL, 4, KIB));
    heddle_arg on_gpu = heddle_on_kind(HEDDLE_CUDA);
    SUBMIT(&set, heddle_write(left), heddle_int(3), on_gpu);
    SUBMIT(&add, heddle_update(right), heddle_int(4), on_gpu);
    assert_ok(heddle_wait(rt));
    SUBMIT(&nothing, large, small, small, small, on_gpu, heddle_flops(1e15));
    ck_assert_int_eq(heddle_wait_for(rt, 0.01), HEDDLE_TIMED_OUT);
    SUBMIT(&nothing, small, small, small, heddle_read(box(whole, 0, 20, SIDE, 2)), on_gpu);
    assert_ok(heddle_wait(rt));
    ck_assert(home[0][0] == 3 && home[1][0] == 7);
    stop();
}
END_TEST

START_TEST(an_alias_overlaps_and_is_not_ordered)
{
    start("cpus=2");
    const heddle_tensor column = {.ptr = home[1], .element_size = 8, .dims = 1, .extent = {SIDE}};
    heddle_data whole = square(), alias = heddle_alias(rt, HEDDLE_HOST, &column);
    ck_assert_uint_eq(heddle_register_tensor(rt, HEDDLE_HOST, &column).serial, 0);
    assert_fails(heddle_wait(rt), HEDDLE_BAD_ARGUMENT, "overlaps");
    heddle_task event = new_event();
    SUBMIT(&append, heddle_update(whole), heddle_int(2), heddle_after(event));
    SUBMIT(&append, heddle_update(alias), heddle_int(1));
    assert_ok(heddle_unregister(rt, alias));
    assert_ok(heddle_finish(rt, event, 0));
    stop();
    ck_assert(home[1][0] == 12 && home[0][0] == 2);
}
END_TEST

DEFINE_SUITE("slices", ONCE(the_same_arguments_give_the_same_slice_which_knows_its_place),
             TIMES(a_slice_past_the_edge_is_refused_by_name_and_fails_the_wait, 8),
             TIMES(a_view_of_other_memory_or_of_an_element_twice_is_refused, 5),
             ONCE(slices_are_ordered_only_where_they_overlap), TIMES(only_the_stale_parts_move, 2),
             TIMES(a_stencil_on_two_devices_exchanges_only_its_halos, 3),
             TIMES(rows_and_columns_take_turns_on_any_worker, 4),
             TIMES(a_view_that_is_no_box_copies_only_its_own_elements, 4),
             TIMES(a_view_that_is_no_box_waits_for_a_writer_on_its_own_device, 3),
             TIMES(a_child_may_use_any_slice_of_what_its_parent_declared_and_no_other, 3),
             ONCE(a_failure_reaches_the_elements_that_it_spoilt_and_no_others),
             TIMES(slices_of_a_home_on_a_device_come_back_to_it, (int)test_size(16, 1000)),
             TIMES(a_failed_copy_or_a_lost_device_spoils_no_slice_in_silence, (int)test_size(64, 3000)),
             TIMES(a_view_that_is_no_box_keeps_its_value_beside_a_gap, 2),
             ONCE(a_task_that_waits_for_room_beside_a_slice_lets_time_pass),
             ONCE(an_alias_overlaps_and_is_not_ordered))
