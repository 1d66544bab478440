/* Users' own kinds of data. */
#include "fixture.h"

/* Its image is its count and then its items. */
typedef struct list {
    int64_t count, *items;
    int64_t first_count; /* of those that are made like it */
} list;

static atomic_int alive, copies, refusals;

static void set_count(list *l, int64_t count)
{
    if (l->count == count)
        return;
    int64_t *items = realloc(l->items, (size_t)(count + 1) * 8);
    ck_assert_ptr_nonnull(items);
    l->count = count;
    l->items = items;
}

static size_t packed_size(const void *object)
{
    return (size_t)(((const list *)object)->count + 1) * 8;
}

static void pack(const void *object, void *image)
{
    const list *l = object;
    *(int64_t *)image = l->count;
    for (int64_t i = 0; i < l->count; i++)
        ((int64_t *)image)[1 + i] = l->items[i];
}

static void unpack(void *object, const void *image)
{
    list *l = object;
    set_count(l, *(const int64_t *)image);
    for (int64_t i = 0; i < l->count; i++)
        l->items[i] = ((const int64_t *)image)[1 + i];
}

static int create(const heddle_site *site, const void *model, void **object)
{
    ck_assert_int_eq(site->kind == HEDDLE_CPU, site->memory == HEDDLE_HOST);
    if (refusals)
        return heddle_fail(HEDDLE_FAILED, "no list today");
    *object = calloc(1, sizeof(list));
    set_count(*object, ((const list *)model)->first_count);
    alive++;
    return 0;
}

static void destroy(const heddle_site *site, void *object)
{
    (void)site;
    free(((list *)object)->items);
    free(object);
    alive--;
}

static int copy_list(const heddle_site *to_site, void *to, const heddle_site *from_site, const void *from)
{
    const list *source = from;
    ck_assert((to_site->memory == HEDDLE_HOST) != (from_site->memory == HEDDLE_HOST));
    set_count(to, source->count);
    copies++;
    return test_enqueue_copy((to_site->worker >= 0 ? to_site : from_site)->queue, ((list *)to)->items,
                             source->items, (size_t)source->count * 8);
}

static const heddle_layout packed =
    HEDDLE_LAYOUT(.name = "packed", .packed_size = packed_size, .pack = pack, .unpack = unpack);
static const heddle_layout copied =
    HEDDLE_LAYOUT(.name = "copied", .packed_size = packed_size, .pack = pack, .unpack = unpack,
                  .create = create, .destroy = destroy, .copy = copy_list);

static list *list_of(const heddle_call *call, int index)
{
    return heddle_view_of(call, index).ptr;
}

/* (list, count): it gets that many ones. */
BODY(fill)
{
    list *l = list_of(call, 0);
    set_count(l, heddle_int_of(call, 1));
    for (int64_t i = 0; i < l->count; i++)
        l->items[i] = 1;
    return 0;
}

static int add_to_items(heddle_call *call)
{
    list l = *list_of(call, 0);
    const heddle_layout *layout = heddle_codelet_of(call)->user;
    if (layout == &packed && heddle_worker_of(call) > 0)
        l.items = (int64_t *)list_of(call, 0) + 1;
    for (int64_t i = 0; i < l.count; i++)
        l.items[i] += heddle_int_of(call, 1);
    return 0;
}

static heddle_codelet adder(const heddle_layout *layout)
{
    return (heddle_codelet)HEDDLE_CODELET(.name = "add", .cpu = add_to_items, .cuda = test_body,
                                          .user = (void *)layout);
}

static int64_t sum_of(heddle_data data)
{
    heddle_view view;
    int64_t sum = 0;
    assert_ok(heddle_acquire(rt, heddle_read(data), &view));
    for (int64_t i = 0; i < ((list *)view.ptr)->count; i++)
        sum += ((list *)view.ptr)->items[i];
    assert_ok(heddle_release(rt, data));
    return sum;
}

START_TEST(a_task_or_the_program_between_waits_may_change_an_objects_size)
{
    const heddle_layout *layout = _i ? &copied : &packed;
    const heddle_codelet increase = adder(layout);
    start_devices((test_config){.devices = 2, .peers = true, .delay_us = 100}, "cpus=1");
    list home = {0};
    heddle_data data = heddle_object(rt, layout, &home);
    for (int64_t count = 1; count < 2000; count *= 7) {
        SUBMIT(&fill, heddle_write(data), heddle_int(count));
        SUBMIT(&increase, heddle_update(data), heddle_int(1), on_device(0));
        SUBMIT(&increase, heddle_update(data), heddle_int(1), on_device(1));
        assert_ok(heddle_wait(rt));
        ck_assert(home.count == count && home.items[count - 1] == 3);
        set_count(&home, count + 1);
        home.items[count] = 10;
        SUBMIT(&increase, heddle_update(data), heddle_int(1), on_device(1));
        ck_assert_int_eq(sum_of(data), 4 * count + 11);
    }
    stop();
    ck_assert(alive == 0 && (copies > 0) == (layout == &copied));
    free(home.items);
}
END_TEST

START_TEST(an_object_that_changes_its_size_while_tasks_have_it_fails_by_name)
{
    start_devices((test_config){.devices = 2}, "cpus=1");
    int64_t items[4] = {0};
    list home = {2, items, 0};
    heddle_data data = named("queue", heddle_object(rt, &packed, &home));
    SUBMIT(&nothing, heddle_read(data), on_device(0));
    assert_ok(heddle_wait_in_place(rt));
    home.count = _i ? 1 : 4;
    SUBMIT(&nothing, heddle_read(data), on_device(1));
    assert_fails(heddle_wait_in_place(rt), HEDDLE_FAILED, "size of datum 'queue'");
    heddle_stop(rt);
}
END_TEST

START_TEST(objects_with_no_home_are_evicted_spilled_and_destroyed)
{
    enum { COUNT = 20 };
    const heddle_codelet increase = adder(&copied);
    const list model = {.count = 100};
    start_devices((test_config){.delay_us = 50}, "cpus=1 device-memory=12KiB host-memory=12KiB");
    heddle_data all[COUNT];
    for (int i = 0; i < COUNT; i++)
        SUBMIT(&fill, heddle_write(all[i] = heddle_object_like(rt, &copied, &model)), heddle_int(200 + i));
    for (int i = 0; i < 3 * COUNT; i++)
        SUBMIT(&increase, heddle_update(all[i % COUNT]), heddle_int(1), heddle_on_worker(i / COUNT != 1));
    for (int i = 0; i < COUNT; i++)
        ck_assert_int_eq(sum_of(all[i]), 4 * (int64_t)(200 + i));
    ck_assert_int_lt(alive, COUNT);
    for (int i = 0; i < COUNT; i++)
        assert_ok(heddle_unregister(rt, all[i]));
    stop();
    ck_assert_int_eq(alive, 0);
}
END_TEST

BODY(empty)
{
    set_count(list_of(call, 0), 0);
    return 0;
}

/* (list, scratch) */
BODY(push)
{
    list *l = list_of(call, 0);
    ck_assert(list_of(call, 1) != l && list_of(call, 1)->count == 3);
    set_count(l, l->count + 1);
    l->items[l->count - 1] = heddle_int_of(call, 2);
    return 0;
}

BODY(concatenate)
{
    list *to = list_of(call, 0);
    const list *from = list_of(call, 1);
    set_count(to, to->count + from->count);
    for (int64_t i = 0; i < from->count; i++)
        to->items[to->count - from->count + i] = from->items[i];
    return 0;
}

START_TEST(objects_are_reduced_into_and_serve_as_scratch)
{
    start("cpus=3");
    const list model = {.first_count = 3};
    list home = {0};
    heddle_data data = heddle_object(rt, &copied, &home), spare = heddle_object_like(rt, &copied, &model);
    assert_ok(heddle_begin_reduction(rt, data, HEDDLE_ACCUMULATE, &empty, &concatenate));
    for (int i = 1; i <= 100; i++)
        SUBMIT(&push, heddle_reduce(data), heddle_scratch(spare), heddle_int(i));
    ck_assert_int_eq(sum_of(data), 5050);
    stop();
    ck_assert(home.count == 100 && alive == 0);
    free(home.items);
}
END_TEST

START_TEST(a_layout_that_cannot_make_an_object_fails_the_task_by_name)
{
    start_devices((test_config){0}, "cpus=1");
    const list model = {0};
    ck_assert_uint_eq(heddle_object_like(rt, &packed, &model).serial, 0);
    assert_fails(heddle_wait(rt), HEDDLE_BAD_ARGUMENT, "`create`");
    refusals = 1;
    SUBMIT(&nothing, heddle_write(named("queue", heddle_object_like(rt, &copied, &model))),
           heddle_on_worker(_i));
    assert_fails(heddle_wait(rt), HEDDLE_FAILED, "no list today");
    assert_mentions(heddle_error(), "queue");
    stop();
}
END_TEST

static int fill_promptly(heddle_call *call)
{
    heddle_view view = heddle_view_of(call, 0);
    *element(view, 0) = *element(view, view.rows - 1) = 7;
    return 0;
}

START_TEST(what_the_program_sees_in_a_simulation_with_no_bodies_is_real)
{
    static const heddle_codelet prompt =
        HEDDLE_CODELET(.name = "prompt", .cpu = fill_promptly, .flags = HEDDLE_PROMPT);
    start("simulate=cpu=2 bodies=off");
    heddle_data object = heddle_object_like(rt, &copied, &(list){.first_count = 3});
    heddle_data array = heddle_vector(rt, NULL, 1 << 24, 8);
    heddle_view view;
    assert_ok(heddle_acquire(rt, heddle_write(object), &view));
    ck_assert_int_eq(((list *)view.ptr)->count, 3);
    assert_ok(heddle_acquire(rt, heddle_write(heddle_vector(rt, NULL, 1 << 24, 8)), &view));
    *element(view, view.rows - 1) = 1;
    SUBMIT(&prompt, heddle_write(array));
    assert_ok(heddle_acquire(rt, heddle_read(array), &view));
    ck_assert_int_eq(*element(view, view.rows - 1), 7);
    stop();
    ck_assert_int_eq(alive, 0);
}
END_TEST

DEFINE_SUITE("kinds", TIMES(a_task_or_the_program_between_waits_may_change_an_objects_size, 2),
             ONCE(what_the_program_sees_in_a_simulation_with_no_bodies_is_real),
             TIMES(an_object_that_changes_its_size_while_tasks_have_it_fails_by_name, 2),
             ONCE(objects_with_no_home_are_evicted_spilled_and_destroyed),
             ONCE(objects_are_reduced_into_and_serve_as_scratch),
             TIMES(a_layout_that_cannot_make_an_object_fails_the_task_by_name, 2))
