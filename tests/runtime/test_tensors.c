/* Arrays of any dimension, those whose tasks decide their size, and those with a first value. */
#include "base/random.h"
#include "entries.h"
#include "fixture.h"

static int add_numbers(heddle_call *call)
{
    heddle_tensor tensor = heddle_tensor_of(call, 0);
    for (size_t i = 0; i < entries(&tensor); i++)
        *entry(&tensor, i) += (int64_t)i + 1;
    return 0;
}
static const heddle_codelet number = HEDDLE_CODELET(.name = "number", .cpu = add_numbers, .cuda = test_body);

START_TEST(eight_dimensions_with_any_strides_cross_a_link_and_spare_their_padding)
{
    static int64_t home[4096];
    start_devices((test_config){.opaque_buffers = _i % 2, .wants_pinned = _i / 2}, "cpus=1");
    heddle_tensor tensor = {.ptr = &home[1000],
                            .element_size = 8,
                            .dims = HEDDLE_MAX_DIMS,
                            .extent = {2, 3, 2, 1, 2, 2, 3, 2},
                            .stride = {1500, -30, 2, 77777, -700, 5, 100, 11}};
    heddle_data data = heddle_register_tensor(rt, HEDDLE_HOST, &tensor);
    SUBMIT(&number, heddle_update(data), on_device(0));
    SUBMIT(&number, heddle_update(data), on_cpu());
    SUBMIT(&number, heddle_update(data), on_device(0));
    stop();
    for (size_t i = 0; i < entries(&tensor); i++)
        *entry(&tensor, i) -= 3 * ((int64_t)i + 1);
    ck_assert_mem_eq(home, (int64_t[4096]){0}, sizeof home);
}
END_TEST

enum { SPAN = 600 };

static heddle_tensor random_view(uint64_t *random, int64_t *home)
{
    heddle_tensor view = {.ptr = home + SPAN / 4 + hd_random(random) % 100,
                          .element_size = 8,
                          .dims = 1 + (uint32_t)(hd_random(random) % 3)};
    for (uint32_t d = 0; d < view.dims; d++) {
        view.extent[d] = 1 + hd_random(random) % 4;
        view.stride[d] = (1 + (ptrdiff_t)(hd_random(random) % 16)) * (hd_random(random) % 4 ? 1 : -1);
    }
    return view;
}

/* Whatever view is accepted must have distinct elements of the array, and be ordered against all others. */
START_TEST(any_view_that_is_accepted_gives_the_sequential_result)
{
    int64_t home[SPAN] = {0}, expected[SPAN] = {0};
    bool owned[SPAN] = {0};
    uint64_t random = (uint64_t)_i;
    start_devices((test_config){.devices = 2, .seed = random, .opaque_buffers = _i % 2}, "cpus=1");
    ptrdiff_t row = 5 + _i / 2 % 2, plane = 4 * row + _i / 4 % 2;
    heddle_tensor whole = {
        .ptr = home + SPAN / 4, .element_size = 8, .dims = 3, .extent = {4, 5, 5}, .stride = {row, 1, plane}};
    heddle_data data = heddle_register_tensor(rt, HEDDLE_HOST, &whole);
    for (size_t i = 0; i < entries(&whole); i++)
        owned[entry(&whole, i) - home] = true;
    int accepted = 0;
    for (int round = 0; round < 200; round++) {
        heddle_tensor view = random_view(&random, home);
        heddle_data part = heddle_subview(rt, data, &view);
        bool seen[SPAN] = {0};
        for (size_t i = 0; part.serial && i < entries(&view); i++) {
            ptrdiff_t place = entry(&view, i) - home;
            if (!owned[place] || seen[place])
                ck_abort_msg("the view of round %d has element %td", round, place);
            seen[place] = true;
            expected[place] += (int64_t)i + 1;
        }
        if (part.serial)
            SUBMIT(&number, heddle_update(part), heddle_on_worker(accepted++ % 3));
    }
    stop_with(HEDDLE_BAD_ARGUMENT);
    ck_assert_int_gt(accepted, 10);
    ck_assert_mem_eq(home, expected, sizeof home);
}
END_TEST

START_TEST(a_bad_tensor_is_refused_with_its_cause)
{
    static int64_t home[16];
    const struct {
        heddle_tensor tensor;
        const char *cause;
    } wrong[] = {{{.ptr = home, .element_size = 8, .dims = HEDDLE_MAX_DIMS + 1}, "dimensions"},
                 {{.ptr = home, .dims = 1, .extent = {4}}, "element"},
                 {{.ptr = home, .element_size = 8, .dims = 2, .extent = {4, 2}, .stride = {1, 3}}, "overlap"},
                 {{.ptr = home, .element_size = 8, .dims = 2, .extent = {4, 2}, .stride = {1, 0}}, "overlap"},
                 {{.element_size = 8, .dims = 2, .extent = {SIZE_MAX / 4, 4}}, "overflow"},
                 {{.ptr = home, .element_size = 8, .dims = 1, .flags = HEDDLE_RESIZABLE}, "home"},
                 {{.element_size = 8, .dims = 1, .flags = 2}, "flag"}};
    start("cpus=1");
    ck_assert_uint_eq(heddle_register_tensor(rt, HEDDLE_HOST, &wrong[_i].tensor).serial, 0);
    assert_fails(heddle_wait(rt), HEDDLE_BAD_ARGUMENT, wrong[_i].cause);
    stop();
}
END_TEST

START_TEST(a_body_that_asks_for_a_view_of_a_row_major_array_fails_by_name)
{
    int64_t home[2][3] = {{0}};
    start("cpus=1");
    heddle_data rows = heddle_register_tensor(
        rt, HEDDLE_HOST,
        &(heddle_tensor){.ptr = home, .element_size = 8, .dims = 2, .extent = {2, 3}, .stride = {3, 1}});
    SUBMIT(&add, heddle_update(rows), heddle_int(1));
    ck_assert_int_ne(heddle_wait(rt), 0);
    assert_mentions(heddle_error(), "heddle_tensor_of");
    stop_with(HEDDLE_SKIPPED);
}
END_TEST

static heddle_data resizable(void)
{
    return named(
        "factor",
        heddle_register_tensor(
            rt, HEDDLE_HOST,
            &(heddle_tensor){.element_size = 8, .dims = 2, .flags = HEDDLE_RESIZABLE, .extent = {4, 4}}));
}

static int resize_to_values(heddle_call *call)
{
    return heddle_resize(call, 0, (size_t[]){(size_t)heddle_int_of(call, 2), (size_t)heddle_int_of(call, 3)});
}

/* Sets the elements that lie past the old extents. */
static int fill_new(heddle_call *call)
{
    heddle_view view = heddle_view_of(call, 0);
    for (size_t i = 0; i < elements_in(view); i++)
        if (i % view.rows >= (size_t)heddle_int_of(call, 4) ||
            i / view.rows >= (size_t)heddle_int_of(call, 5))
            *element(view, i) = heddle_int_of(call, 1);
    return 0;
}

static int resize_on_core(heddle_call *call)
{
    int status = resize_to_values(call);
    return status ? status : fill_new(call);
}

static int resize_on_device(heddle_call *call)
{
    int status = resize_to_values(call);
    return status ? status : test_enqueue(call, fill_new);
}

static void submit_resize(heddle_arg access, int value, int64_t rows, int64_t cols, int old_rows,
                          int old_cols, int worker)
{
    static const heddle_codelet codelet =
        HEDDLE_CODELET(.name = "resize", .cpu = resize_on_core, .cuda = resize_on_device);
    SUBMIT(&codelet, access, heddle_int(value), heddle_int(rows), heddle_int(cols), heddle_int(old_rows),
           heddle_int(old_cols), heddle_on_worker(worker));
}

START_TEST(later_tasks_see_the_size_that_a_task_chose_and_an_update_keeps_what_fits)
{
    start_devices((test_config){.devices = 2, .delay_us = 200, .seed = (uint64_t)_i}, "cpus=1");
    heddle_data factor = resizable();
    heddle_task event = new_event();
    SUBMIT(&zero, heddle_write(factor), heddle_after(event));
    submit_resize(heddle_write(factor), 1, 30, 2, 0, 0, _i % 3);
    SUBMIT(&append, heddle_update(factor), heddle_int(2), heddle_on_worker(_i / 3));
    submit_resize(heddle_update(factor), 5, 3, 50, 30, 2, (_i + 1) % 3);
    SUBMIT(&append, heddle_update(factor), heddle_int(3), heddle_on_worker(_i / 3));
    assert_ok(heddle_finish(rt, event, 0));
    heddle_view view;
    assert_ok(heddle_acquire(rt, heddle_read(factor), &view));
    ck_assert(view.rows == 3 && view.cols == 50);
    for (size_t i = 0; i < elements_in(view); i++)
        ck_assert_int_eq(*element(view, i), i < 6 ? 123 : 53);
    assert_ok(heddle_release(rt, factor));
    stop();
}
END_TEST

START_TEST(a_size_may_be_zero_and_grow_again_through_eviction_and_spill)
{
    enum { COUNT = 12 };
    start_devices((test_config){0}, "cpus=1 device-memory=24KiB host-memory=24KiB");
    heddle_data all[COUNT];
    for (int i = 0; i < COUNT; i++)
        submit_resize(heddle_write(all[i] = resizable()), 0, 7, 0, 0, 0, i % 2);
    for (int i = 0; i < COUNT; i++)
        submit_resize(heddle_update(all[i]), i, 1 + i, 80, 0, 0, 1 - i % 2);
    for (int i = 0; i < COUNT; i++)
        SUBMIT(&add, heddle_update(all[i]), heddle_int(1), heddle_on_worker(i % 2));
    for (int i = 0; i < COUNT; i++)
        ck_assert_int_eq(value_of(all[i]), i + 1);
    ck_assert_uint_gt(heddle_count(rt, HEDDLE_EVICTIONS, HEDDLE_ALL), 0);
    stop();
}
END_TEST

START_TEST(a_resizing_that_cannot_be_fails_its_task)
{
    start_devices((test_config){.capacity = 1 << 20}, "cpus=1");
    heddle_data data = _i ? resizable() : named("factor", heddle_matrix(rt, NULL, 4, 4, 0, 8));
    SUBMIT(&zero, heddle_write(data));
    submit_resize(_i == 1 ? heddle_read(data) : heddle_update(data), 0, _i == 2 ? INT64_MAX : 1000, 1000, 0,
                  0, _i == 3);
    ck_assert_int_eq(heddle_wait(rt), _i == 3 ? HEDDLE_NO_MEMORY : HEDDLE_BAD_ARGUMENT);
    assert_mentions(heddle_error(), "factor");
    stop();
}
END_TEST

START_TEST(what_has_no_value_is_initialised_where_it_is_first_read)
{
    start_either(_i, 1, 1, "");
    heddle_data whole = heddle_vector(rt, NULL, 10, 8),
                middle = heddle_slice(rt, whole, (size_t[]){3}, (size_t[]){4}, NULL);
    assert_ok(heddle_set_initialiser(rt, whole, &zero));
    SUBMIT(&add, heddle_update(middle), heddle_int(5), on_device(0));
    SUBMIT(&add, heddle_update(whole), heddle_int(1));
    ck_assert_int_eq(value_of(middle), 6);
    ck_assert_int_eq(value_of(heddle_slice(rt, whole, (size_t[]){7}, (size_t[]){3}, NULL)), 1);
    assert_ok(heddle_discard(rt, whole));
    ck_assert_int_eq(value_of(whole), 0);
    assert_ok(heddle_discard(rt, middle));
    assert_ok(heddle_set_initialiser(rt, whole, NULL));
    ck_assert_int_eq(HEDDLE_SUBMIT(rt, &nothing, heddle_read(whole)), HEDDLE_NO_VALUE);
    stop_with(HEDDLE_NO_VALUE);
}
END_TEST

DEFINE_SUITE("tensors", TIMES(eight_dimensions_with_any_strides_cross_a_link_and_spare_their_padding, 4),
             TIMES(any_view_that_is_accepted_gives_the_sequential_result, (int)test_size(16, 1000)),
             TIMES(a_bad_tensor_is_refused_with_its_cause, 7),
             ONCE(a_body_that_asks_for_a_view_of_a_row_major_array_fails_by_name),
             TIMES(later_tasks_see_the_size_that_a_task_chose_and_an_update_keeps_what_fits, 9),
             ONCE(a_size_may_be_zero_and_grow_again_through_eviction_and_spill),
             TIMES(a_resizing_that_cannot_be_fails_its_task, 4),
             TIMES(what_has_no_value_is_initialised_where_it_is_first_read, 2))
